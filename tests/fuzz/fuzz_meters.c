// What meters print, and the task wrapper's report on one of two attempts that overlap.
#include <string.h>

#include "harness.h"
#include "meter/relay.h"
#include "meter/stream/lines.h"

static void read_lines(const uint8_t *data, size_t size)
{
    char *text = memory_checked(strndup((const char *)data, size));
    Lines lines = {0};
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        if ((size % 4 ? lines_parse : lines_parse_wattsup)(&lines, line))
            harness_require(lines.values.count <= lines.columns.count, "each value has a column");
    lines_free(&lines);
    free(text);
}

static void see(Relay *relay, ObservationKind kind, uint32_t task, int64_t second)
{
    relay_cut(relay, 0, second * SECOND_US, 10, (CpuUse){0});
    relay_observe(relay, &(Observation){.time_us = second * SECOND_US, .kind = (uint16_t)kind, .task = task},
                  true);
}

static void read_report(const uint8_t *data, size_t size)
{
    Relay *relay = relay_create(1);
    see(relay, OBSERVED_TASK_STARTED, 0, 1);
    see(relay, OBSERVED_TASK_STARTED, 1, 2);
    see(relay, OBSERVED_TASK_ENDED, 1, 3);
    relay_keep_report(relay, 0, 0, (const char *)data, size);
    see(relay, OBSERVED_TASK_ENDED, 0, 4);
    int windows = 0;
    for (Measurement window; relay_next(relay, 0, &window); windows++)
        harness_require(window.modelled_j >= 0 && window.modelled_j <= window.joules && window.joules < 1e5,
                        "no report makes a window impossible");
    harness_require(windows == 4, "every window comes out");
    relay_destroy(relay);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_lines(data, size);
    read_report(data, size);
    return 0;
}
