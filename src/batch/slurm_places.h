// Which of a cluster's nodes a Slurm job may run on.
#pragma once

#include "batch/queue.h"

typedef struct {
    uint32_t node;
    const char *partition, *features;
} SlurmSeat;

// Every node in every partition, asleep or not. A zeroed one is empty.
typedef struct {
    VEC(SlurmSeat) seats;
    Names choosy_jobs;            // that exclude nodes
    VEC(const char *) exclusions; // of each
    Text table, job_table;
} SlurmPlaces;

// As squeue prints them; "" for none.
typedef struct {
    const char *partitions, *features, *required, *excluded;
} SlurmWishes;

int slurm_places_read(SlurmPlaces *places, const QueueReading *reading, Error *error);
void slurm_places_free(SlurmPlaces *places);
// The list of nodes that a job, or its array, excludes; or "".
const char *slurm_places_excluded(const SlurmPlaces *places, const char *job);
// The set lies in the queue's arena.
const uint64_t *slurm_places_find(const SlurmPlaces *places, QueueReading *reading, SlurmWishes wishes);
