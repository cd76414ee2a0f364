#include <string.h>

#include "cli/live.h"

enum {
    MOST_JOBS = 4096
};

static const Option options[] = {
    {"engine", 0, "NAME", "where tasks run: local (default) or htcondor"},
    {"jobs", 'j', "N", "use N cores of this machine (default: all that this process may use)"},
    {"files", 0, "HOW", "shared with the nodes, or transfer them (default: as the pool says)"},
    {"resume", 0, NULL, "run only what earlier runs here left undone or out of date"},
    {"fresh", 0, NULL, "run everything, even over an unfinished run"},
    {0},
};

static int read_engine(const Arguments *arguments, RunRequest *request, Error *error)
{
    const char *engine = arguments_get(arguments, "engine"), *files = arguments_get(arguments, "files");
    request->engine = engine && strcasecmp(engine, "local") != 0 ? engine : NULL;
    if (request->engine && request->jobs)
        return error_set(error, ERROR_INPUT, "--jobs is for this machine; on a pool, use --max-nodes");
    if (!files)
        return 0;
    if (!request->engine)
        return error_set(error, ERROR_INPUT, "--files is for a pool, which --engine names");
    request->files = strcasecmp(files, "shared") == 0 ? FILES_SHARED : FILES_TRANSFERRED;
    if (request->files == FILES_TRANSFERRED && strcasecmp(files, "transfer") != 0)
        return error_set(error, ERROR_INPUT, "--files is 'shared' or 'transfer', not '%s'", files);
    return 0;
}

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
                          .mode = resume  ? START_RESUMING
                                  : fresh ? START_AFRESH
                                          : START_IF_FINISHED};
    return read_engine(arguments, &request, error) < 0 ? -1 : live_perform(arguments, &request, error);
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
    .options = {options, live_options, goal_options, controller_options},
    .run = run,
};
