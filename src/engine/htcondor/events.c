#include "engine/htcondor/events.h"

void events_open(Events *events, char *path, int watch_fd)
{
    *events = (Events){.tail = tail_open(path, watch_fd), .log = {.path = path}};
}

int events_read(Events *events, CondorVisitor *visit, void *context, Error *error)
{
    TailNews news;
    while ((news = tail_read(&events->tail, &events->block, error)) > TAIL_NOTHING) {
        if (news == TAIL_AFRESH) {
            condor_log_free(&events->log);
            events->log = (CondorLog){.path = events->tail.path};
        }
        if (condor_log_feed(&events->log, events->block.items, events->block.count, visit, context, error) <
            0)
            return -1;
    }
    return news == TAIL_FAILED ? -1 : 0;
}

void events_close(Events *events)
{
    condor_log_free(&events->log);
    tail_close(&events->tail);
    vec_free(&events->block);
}
