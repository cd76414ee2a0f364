#include "service/run/stop.h"

#include <stdio.h>

#include "cli/verb.h"
#include "report/summary.h"

static int run(const Arguments *arguments, Error *error)
{
    Arena arena = {0};
    Summary summary = {0};
    Text text = {0};
    int status = stop_run(arguments->operands[0], &arena, &summary, error);
    if (status == 0 && arguments->json)
        print_json(summary_to_json(&summary));
    else if (status == 0)
        summary_to_text(&summary, &text);
    print_text(&text);
    arena_free(&arena);
    return status;
}

const Verb verb_stop = {
    .name = "stop",
    .summary = "end a run that is going on in the background",
    .operands = "[RUN]",
    .most_operands = 1,
    .description =
        "Does what Ctrl-C would, and waits until the nodes are as they were found. The tasks of 'run' are\n"
        "ended, and --resume continues them; a steered DAG goes on alone. RUN may be left out if only one is "
        "live.",
    .example = "wattflow stop last",
    .run = run,
};
