#include "report/runs.h"

#include <stdio.h>

#include "base/printable.h"
#include "base/units.h"

#define ROW "%-20s  %-8s  %-9s  %13s  %10s  %10s  %-8s  "

void runs_to_table(const Summaries *runs, Text *text)
{
    text_add_format(text, ROW "NAME\n", "RUN", "VERB", "STATE", "TASKS", "TIME", "ENERGY", "BASIS");
    Text cells = {0};
    for (size_t i = 0; i < runs->count; i++) {
        const Summary *run = &runs->items[i];
        char tasks[32];
        snprintf(tasks, sizeof tasks, "%u/%u", run->done, run->tasks);
        bool is_known = run->energy.basis != BASIS_UNKNOWN;
        cells.count = 0;
        text_add_format(&cells, ROW "%s", run->run, run->verb, run_state_name(run->state), tasks,
                        units_show(run->makespan_s, QUANTITY_SECONDS).text,
                        is_known ? units_show(run->energy.total_j, QUANTITY_JOULES).text : "-",
                        energy_basis_name(run->energy.basis), run->name);
        text_add_printable(text, text_string(&cells));
        text_add_char(text, '\n');
    }
    vec_free(&cells);
}
