// Each task's way through the batch system, shared by the files of this folder.
#pragma once

#include "base/containers/heap.h"
#include "record/imported.h"
#include "service/rerun/rerun.h"

// Its attempts count as one. The times come in this order, but for `after_us`.
typedef struct {
    int64_t after_us;    // when the last task that it waits for let it go
    int64_t ready_us;    // it was submitted; NO_TIME if the log does not say
    int64_t held_us;     // its cores were free for it, so that the rest of its wait was staging
    int64_t start_us;    // of its first attempt; NO_TIME if it has none
    int64_t released_us; // its post script ended
    int64_t busy_us;     // that all its attempts ran for
    int64_t success_us;  // the part of that which succeeded
    double load_s;       // core-seconds of work
    uint32_t node;       // of its first attempt; NO_INDEX for the submit host
} Passage;

typedef struct {
    const Workflow *logged;
    const Cluster *own;
    bool has_edges;
    bool has_other_users; // whose jobs were in the same queue
    Passage *passages;
} Passages;

// passages.c
int passages_read(Passages *all, StoredRun *run, Error *error);
// The tasks that ran, by the time at which they were ready, or else started. Pop it and release it.
Heap passages_in_order(const Passages *all);

// crowding.c: how much slower each task is for the others that are staging. Returns how many tasks are.
uint32_t crowding_learn(const Passages *all, Crowding *crowding);

static inline int64_t passage_ready_us(const Passage *passage)
{
    return passage->ready_us == NO_TIME ? passage->start_us : passage->ready_us;
}

static inline bool passage_used_a_node(const Passage *passage)
{
    return passage->start_us != NO_TIME && passage->node != NO_INDEX;
}
