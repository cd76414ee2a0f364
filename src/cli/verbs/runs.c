#include "report/runs.h"

#include <stdio.h>

#include "cli/verb.h"
#include "report/summary.h"

static const Option options[] = {
    {"last", 'n', "N", "only the newest N"},
    {0},
};

// One run a line, which is several times quicker than building them all into one tree.
static void print_as_json(const Summaries *runs)
{
    fputs("{\"runs\": [", stdout);
    for (size_t i = 0; i < runs->count; i++) {
        Json *json = summary_to_json(&runs->items[i]);
        printf("%s\n%s", i ? "," : "", json_to_text(json, false));
        json_free(json);
    }
    puts("]}");
}

static int run(const Arguments *arguments, Error *error)
{
    double most = UINT32_MAX;
    Arena arena = {0};
    Summaries runs = {0};
    Text table = {0};
    int status = arguments_positive(arguments, "last", QUANTITY_COUNT, &most, error);
    if (status == 0)
        status = store_list((size_t)most, &arena, &runs, error);
    if (status == 0 && arguments->json)
        print_as_json(&runs);
    else if (status == 0 && runs.count == 0)
        text_add(&table, "No run is stored yet. 'wattflow run WORKFLOW' makes one.\n");
    else if (status == 0)
        runs_to_table(&runs, &table);
    print_text(&table);
    vec_free(&runs);
    arena_free(&arena);
    return status;
}

const Verb verb_runs = {
    .name = "runs",
    .summary = "list the stored runs",
    .operands = "",
    .description =
        "Lists finished and live runs, the newest last. An id starts with the run's date and time in UTC.",
    .example = "wattflow runs -n 10",
    .options = {options},
    .run = run,
};
