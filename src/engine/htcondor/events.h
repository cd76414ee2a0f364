// Follows one of HTCondor's event logs.
#pragma once

#include "engine/batch/tail.h"
#include "model/condor_log.h"

typedef struct {
    Tail tail;
    CondorLog log;
    Text block;
} Events;

// It takes `path`. `watch_fd` is as for a Tail.
void events_open(Events *events, char *path, int watch_fd);
// Visits every event that is new and whole.
int events_read(Events *events, CondorVisitor *visit, void *context, Error *error);
void events_close(Events *events);

// Whether a job that was running no longer is, and has gone back to wait in the queue.
static inline bool event_is_interruption(const CondorEvent *event)
{
    return event->kind == CONDOR_EVICTED || event->kind == CONDOR_SHADOW_EXCEPTION ||
           event->kind == CONDOR_RECONNECT_FAILED;
}
