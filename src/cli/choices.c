#include "cli/choices.h"

#include <string.h>

#define DEFAULT_IDLE_TIMEOUT_S 300

const Option goal_options[] = {
    {"deadline", 0, "TIME", "least energy that ends within this time, such as 90m"},
    {"slowdown", 0, "PERCENT", "least energy, at most this much slower than stock (default 5%)"},
    {"budget", 0, "ENERGY", "as fast as this much energy allows, such as 2kWh"},
    {"save", 0, "PERCENT", "as fast as saving this share of stock's energy allows"},
    {"power-cap", 0, "WATTS", "never draw more than this, boots included"},
    {"max-nodes", 0, "N", "use at most this many nodes at once"},
    {"fastest", 0, NULL, "give up no time for energy"},
    {0},
};

const Option controller_options[] = {
    {"cluster", 0, "FILE", "the settings, with the nodes (default ./wattflow.yml)"},
    {"policy", 0, "NAME", "how to place tasks and switch nodes (default adaptive)"},
    {"idle-timeout", 0, "TIME", "with --policy timeout: how long an idle node stays on (default 5m)"},
    {"seed", 0, "N", "the seed of every random choice (default 0)"},
    {0},
};

const Option engine_options[] = {
    {"engine", 0, "NAME", "where tasks run: local (default), htcondor, slurm or sbatch"},
    {"files", 0, "HOW", "shared with a pool's nodes, or transfer them (default: as the pool says)"},
    {0},
};

int engine_from_arguments(EngineChoice *engine, const Arguments *arguments, Error *error)
{
    const char *name = arguments_get(arguments, "engine"), *files = arguments_get(arguments, "files");
    *engine = (EngineChoice){0};
    if (name && strcasecmp(name, "local") != 0 && !(engine->batch = batch_engine_find(name, error)))
        return -1;
    if (!files)
        return 0;
    if (!engine->batch)
        return error_set(error, ERROR_INPUT, "--files is for a pool, which --engine names");
    engine->files = strcasecmp(files, "shared") == 0 ? FILES_SHARED : FILES_TRANSFERRED;
    if (engine->files == FILES_TRANSFERRED && strcasecmp(files, "transfer") != 0)
        return error_set(error, ERROR_INPUT, "--files is 'shared' or 'transfer', not '%s'", files);
    return 0;
}

static int read_goal(Goal *goal, const Arguments *arguments, Error *error)
{
    *goal = GOAL_UNSTATED;
    goal->fastest = arguments_get(arguments, "fastest") != NULL;
    if (arguments_positive(arguments, "deadline", QUANTITY_SECONDS, &goal->deadline_s, error) < 0 ||
        arguments_quantity(arguments, "slowdown", QUANTITY_FRACTION, &goal->slowdown, error) < 0 ||
        arguments_positive(arguments, "budget", QUANTITY_JOULES, &goal->budget_j, error) < 0 ||
        arguments_quantity(arguments, "save", QUANTITY_FRACTION, &goal->save, error) < 0 ||
        arguments_positive(arguments, "power-cap", QUANTITY_WATTS, &goal->power_cap_w, error) < 0 ||
        arguments_positive(arguments, "max-nodes", QUANTITY_COUNT, &goal->max_nodes, error) < 0)
        return -1;
    if (goal->save >= 1)
        return error_set(error, ERROR_INPUT, "--save must be less than 100%%");
    return 0;
}

int choices_from_arguments(Choices *choices, const Arguments *arguments, Error *error)
{
    *choices = (Choices){
        .cluster_path = arguments_get(arguments, "cluster"),
        .policy = arguments_get(arguments, "policy"),
        .idle_timeout_s = DEFAULT_IDLE_TIMEOUT_S,
    };
    bool tries_timeout =
        arguments_get(arguments, "compare") || (choices->policy && strcmp(choices->policy, "timeout") == 0);
    if (arguments_get(arguments, "idle-timeout") && !tries_timeout)
        return error_set(error, ERROR_INPUT,
                         "--idle-timeout needs --policy timeout; no other policy has one");
    double seed = 0;
    if (read_goal(&choices->goal, arguments, error) < 0 ||
        arguments_quantity(arguments, "idle-timeout", QUANTITY_SECONDS, &choices->idle_timeout_s, error) <
            0 ||
        arguments_quantity(arguments, "seed", QUANTITY_COUNT, &seed, error) < 0)
        return -1;
    choices->seed = (uint64_t)seed;
    return 0;
}
