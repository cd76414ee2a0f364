// What a batch system's queue asks of a pool, with no graph behind it: jobs, and users' forecasts.
#pragma once

#include "base/arena.h"
#include "base/containers/vec.h"
#include "model/pool/cluster.h"

// Jobs of one shape. One that spans nodes counts once for each piece.
typedef struct {
    uint64_t key; // the same in every survey
    uint32_t count;
    uint32_t cores, gpus, memory_mib; // of each
    bool is_alone;                    // each needs a node to itself
    bool is_gang;                     // they are pieces that start together
    bool is_apart;                    // no two may share a node
    const uint64_t *nodes;            // a set of those that may run them; NULL for all
    uint64_t first;                   // tells which job is first in line
    double from_s;                    // when they can start; 0 if they wait now
} Want;

// Cores that a user expects to need from a time on.
typedef struct {
    uint64_t user;
    uint32_t node, type; // one of them is NO_INDEX
    uint32_t cores;
    double from_s;
} Hint;

// A job that runs. Its texts are in the queue's arena, and are "" where there is none.
typedef struct {
    uint64_t key; // the same in every survey
    const char *user, *account;
    double start_unix_s;
    double cores, watts; // that it adds to idle nodes, if it keeps its cores busy
} RunningJob;

// Times are on the steward's clock. A zeroed Queue is empty.
typedef struct {
    VEC(Want) wants;
    VEC(Hint) hints;
    VEC(RunningJob) running;
    bool is_partial;        // not all of it could be read
    uint64_t job_count;     // that do not run
    uint32_t refused_hints; // that are stale, too long or no hint at all
    Arena arena;
} Queue;

static inline void queue_free(Queue *queue)
{
    vec_free(&queue->wants);
    vec_free(&queue->hints);
    vec_free(&queue->running);
    arena_free(&queue->arena);
    *queue = (Queue){0};
}
