// What `serve` asks of a batch system about everybody's jobs, and how a user leaves a hint there. As in
// batch.h, each call blocks for a bounded time, and a reading that fails may have a part of the queue.
#pragma once

#include <math.h>

#include "batch/batch.h"
#include "batch/host_index.h"
#include "model/pool/hint.h"

#define QUEUE_TIMEOUT_S 60
#define HINT_TIMEOUT_S 20
#define HINT_JOB_LIFE_S 86400 // after which the batch system removes one that a dead run left

// The caller sets the first five, and zeroes the rest.
typedef struct {
    const Cluster *cluster;
    const HostIndex *hosts;
    double now_s; // on the steward's clock
    Queue *queue;
    bool only_running; // the caller needs no more, though it may get it
    double now_unix_s;
    Names shapes; // numbered as the queue's wants
} QueueReading;

struct BatchQueue {
    int (*read)(QueueReading *reading, Error *error);
    // A hint rides on a held job that runs nothing. `job` is its id, and empty if there is none yet.
    int (*submit_hint)(const char *hint, Text *job, Error *error);
    int (*change_hint)(const char *job, const char *hint, Error *error);
    int (*remove_hint)(const char *job, Error *error);
};

extern const BatchQueue htcondor_queue, slurm_queue;

// Fails for a system that has none.
const BatchQueue *batch_queue_of(const BatchSystem *system, Error *error);
int batch_queue_read(const BatchSystem *system, QueueReading *reading, Error *error);

// For the systems. Adds jobs to the want of their shape, of which `place` says in the system's own words
// where they may run. Returns the want if it is new, for its `nodes` to be set; else NULL.
Want *queue_add(QueueReading *reading, Want jobs, double from_unix_s, const char *place);
// Notes a running job, whose texts are copied. Its cores and `gpus` are spread evenly over the named hosts.
void queue_add_running(QueueReading *reading, RunningJob job, uint32_t gpus, const char *const *hosts,
                       size_t host_count);
void queue_add_hint(QueueReading *reading, const char *user, const char *text);
// An empty set, in the queue's arena.
uint64_t *queue_new_set(QueueReading *reading);
// What a tool printed for a count; 0 if it is none.
uint32_t queue_count(const char *text);
