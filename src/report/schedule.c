#include "report/schedule.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "model/loop/observation.h"
#include "report/export/sheet.h"

static void write_name(FILE *file, const char *name)
{
    Text cell = {0};
    text_add_csv_cell(&cell, name);
    fprintf(file, "%s,", text_string(&cell));
    vec_free(&cell);
}

static void write_event(FILE *file, const Span *span)
{
    static const char *const outcomes[] = {
        [OUTCOME_SUCCEEDED] = "run",
        [OUTCOME_FAILED] = "failed",
        [OUTCOME_OUT_OF_MEMORY] = "out-of-memory",
        [OUTCOME_LOST] = "lost",
    };
    static const char *const states[] = {
        [NODE_HALTING] = "shutdown", [NODE_BOOTING] = "boot", [NODE_ABSENT] = "absent"};
    if (span->kind == SPAN_STEP)
        fprintf(file, "step-%u,", span->code);
    else
        fprintf(file, "%s,", (span->kind == SPAN_STATE ? states : outcomes)[span->code]);
}

static void write_task(FILE *file, const Span *span, const Workflow *const *workflows, size_t count)
{
    const char *name =
        span->kind == SPAN_ATTEMPT ? names_at(&workflows[span->workflow]->task_names, span->task) : "";
    char *numbered = count > 1 && *name ? text_format("%u:%s", span->workflow + 1, name) : NULL;
    write_name(file, numbered ? numbered : name);
    free(numbered);
}

void schedule_write(const Schedule *schedule, const Workflow *const *workflows, size_t count,
                    const Cluster *cluster, FILE *file)
{
    fputs("event,node,task,start_s,end_s\n", file);
    for (size_t i = 0; i < schedule->count; i++) {
        const Span *span = &schedule->items[i];
        write_event(file, span);
        write_name(file, cluster->nodes[span->node].name);
        write_task(file, span, workflows, count);
        fprintf(file, "%" PRId64 ".%06" PRId64 ",%" PRId64 ".%06" PRId64 "\n", span->start_us / SECOND_US,
                span->start_us % SECOND_US, span->end_us / SECOND_US, span->end_us % SECOND_US);
    }
}
