#include "service/run/stop.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "engine/local/survivors.h"
#include "record/stored.h"

enum {
    GLANCE_GAP_US = 50000
};

static const char *only_live_run(Arena *arena, Error *error)
{
    Summaries runs = {0};
    const char *found = NULL;
    size_t count = 0;
    int result = store_list(SIZE_MAX, arena, &runs, error);
    for (size_t i = 0; i < runs.count; i++) {
        count += runs.items[i].state == RUN_GOING;
        found = runs.items[i].state == RUN_GOING ? runs.items[i].run : found;
    }
    vec_free(&runs);
    if (result == 0 && count == 0)
        error_set(error, ERROR_INPUT, "no run is going on");
    else if (count > 1)
        error_set(error, ERROR_INPUT, "%zu runs are going on; name one from 'wattflow runs'", count);
    return count == 1 ? found : NULL;
}

static int send_signal(StoredRun *run, Error *error)
{
    const Summary *summary = stored_summary(run);
    const char *recorded = stored_text(run, "process");
    if (summary->state != RUN_GOING)
        return error_set(error, ERROR_INPUT, "run %s is not going on: it has %s", summary->run,
                         summary->state == RUN_STOPPED ? "been stopped" : run_state_name(summary->state));
    pid_t pid = recorded ? (pid_t)strtol(recorded, NULL, 10) : 0;
    char *actual = process_identity(pid);
    bool is_here = pid > 0 && strcmp(actual, recorded) == 0;
    free(actual);
    if (!is_here)
        return error_set(error, ERROR_INPUT,
                         "run %s cannot be stopped from here; use the machine that it was started on",
                         summary->run);
    return kill(pid, SIGTERM) == 0
               ? 0
               : error_from_errno(error, ERROR_FAILED, "cannot stop run %s", summary->run);
}

int stop_run(const char *name, Arena *arena, Summary *summary, Error *error)
{
    name = name ? name : only_live_run(arena, error);
    StoredRun *run = name ? stored_open(name, error) : NULL;
    int result = run ? send_signal(run, error) : -1;
    while (result == 0 && store_is_live(run->folder))
        usleep(GLANCE_GAP_US);
    if (result == 0)
        result = store_read_totals(run->folder, arena, summary, NULL, error);
    stored_close(run);
    return result;
}
