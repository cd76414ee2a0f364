#include "cli/live.h"

enum {
    MOST_JOBS = 4096
};

static const Option options[] = {
    {"jobs", 'j', "N", "use N cores of this machine (default: all that this process may use)"},
    {"resume", 0, NULL, "run only what earlier runs here left undone or out of date"},
    {"fresh", 0, NULL, "run everything, even over an unfinished run"},
    {"profile", 0, "KIND", "also find the energy of each function in the tasks of that kind"},
    {0},
};

static int run(const Arguments *arguments, Error *error)
{
    bool resume = arguments_get(arguments, "resume"), fresh = arguments_get(arguments, "fresh");
    double jobs = 0;
    if (resume && fresh)
        return error_set(error, ERROR_INPUT, "--resume cannot go with --fresh");
    if (arguments_positive(arguments, "jobs", QUANTITY_COUNT, &jobs, error) < 0)
        return -1;
    if (jobs > MOST_JOBS)
        return error_set(error, ERROR_INPUT, "--jobs is at most %d", MOST_JOBS);
    RunRequest request = {.jobs = (uint32_t)jobs,
                          .profiled_kind = arguments_get(arguments, "profile"),
                          .mode = resume  ? START_RESUMING
                                  : fresh ? START_AFRESH
                                          : START_IF_FINISHED};
    if (engine_from_arguments(&request.engine, arguments, error) < 0)
        return -1;
    if (request.engine.batch && request.jobs)
        return error_set(error, ERROR_INPUT, "--jobs is for this machine; on a pool, use --max-nodes");
    if (request.engine.batch && request.profiled_kind)
        return error_set(error, ERROR_INPUT, "--profile works only on this machine, and not with --engine");
    return live_perform(arguments, &request, error);
}

const Verb verb_run = {
    .name = "run",
    .summary = "run a workflow on this machine or a pool, and see what it cost",
    .operands = "WORKFLOW",
    .least_operands = 1,
    .most_operands = 1,
    .description =
        "Checks the workflow, then runs it in the folder of its file and keeps a record. It goes on\n"
        "with what does not depend on a failure. After a failure, Ctrl-C or a crash, --resume continues.",
    .example = "wattflow run montage.dag -j 8",
    .options = {options, engine_options, live_options, goal_options, controller_options},
    .run = run,
};
