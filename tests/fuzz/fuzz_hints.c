// The forecasts of demand that any user of a pool may leave for `serve`.
#include <string.h>

#include "harness.h"
#include "model/pool/hint.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *types[] = {"small"};
    Cluster cluster = {.type_names = types, .type_count = 1};
    Names nodes = {0};
    names_intern(&nodes, "n1");
    HintContext context = {&cluster, &nodes, 1700000000, 0};
    Queue queue = {0};
    char *text = memory_checked(strndup((const char *)data, size));
    // The same user leaves it on three jobs.
    for (int i = 0; i < 3; i++)
        hint_read(text, 1, &context, &queue);
    harness_require(queue.hints.count <= MOST_HINTS_A_USER, "one user's hints are limited");
    for (size_t i = 0; i < queue.hints.count; i++) {
        const Hint *hint = &queue.hints.items[i];
        harness_require(hint->cores > 0 && hint->from_s >= 0 && (hint->node == 0) != (hint->type == 0),
                        "a hint asks for cores of one node or one type");
    }
    free(text);
    queue_free(&queue);
    names_free(&nodes);
    return 0;
}
