#include "cli/arrivals.h"
#include "cli/live.h"
#include "cli/site.h"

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
    if (!arguments_get(arguments, "engine") && !request.jobs && !request.profiled_kind)
        request.engine.batch = batch_engine_implied();
    if (request.engine.batch && request.jobs)
        return error_set(error, ERROR_INPUT, "--jobs is for this machine; on a pool, use --max-nodes");
    if (request.engine.batch && request.profiled_kind)
        return error_set(error, ERROR_INPUT, "--profile works only on this machine, and not with --engine");
    Arrivals arrivals;
    Aim aim = {0};
    request.arrivals = &arrivals;
    request.aim = arguments_get(arguments, "minimise") ? &aim : NULL;
    int status = arrivals_from_arguments(&arrivals, arguments, error) < 0 ||
                         aim_from_arguments(&aim, arguments, error) < 0
                     ? -1
                     : live_perform(arguments, &request, error);
    site_free(&aim.site);
    arrivals_free(&arrivals);
    return status;
}

const Verb verb_run = {
    .name = "run",
    .summary = "run a workflow on this machine or a pool, and see what it cost",
    .operands = "WORKFLOW...",
    .most_operands = SIZE_MAX,
    .description =
        "Checks the workflow, then runs it in the folder of its file and keeps a record. It goes on\n"
        "with what does not depend on a failure. After a failure, Ctrl-C or a crash, --resume continues.",
    .example = "wattflow run montage.dag -j 8",
    .options = {options, engine_options, live_options, goal_options, controller_options, arrival_options,
                RATE_OPTIONS},
    .run = run,
};
