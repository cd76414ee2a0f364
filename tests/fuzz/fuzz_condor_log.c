// HTCondor's event log, which must read alike whole and in pieces.
#include <string.h>

#include "base/hash.h"
#include "harness.h"
#include "model/condor_log.h"

static int add_event(void *context, const CondorEvent *event, Error *error)
{
    (void)error;
    uint64_t *digest = context;
    int64_t numbers[] = {event->kind, event->cluster, event->line, event->time_us, event->exit_status};
    *digest = hash_bytes(*digest, numbers, sizeof numbers);
    const char *texts[] = {event->dag_node, event->host, event->address, event->reason};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *digest = hash_bytes(*digest, texts[i], strlen(texts[i]));
    return 0;
}

static uint64_t read_in_pieces(const char *bytes, size_t size, size_t piece)
{
    CondorLog log = {.path = "log"};
    Error error;
    uint64_t digest = 0;
    int result = 0;
    for (size_t at = 0; at < size && result == 0; at += piece)
        result = condor_log_feed(&log, bytes + at, piece < size - at ? piece : size - at, add_event, &digest,
                                 &error);
    if (result == 0)
        result = condor_log_end(&log, add_event, &digest, &error);
    condor_log_free(&log);
    return digest + (result < 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *bytes = (const char *)data;
    harness_require(read_in_pieces(bytes, size, size) == read_in_pieces(bytes, size, 1 + size % 37),
                    "a log reads alike in pieces");
    return 0;
}
