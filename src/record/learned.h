// Which stored runs a workflow can learn from. A small index names the latest few, so the cost of learning
// does not grow with the number of runs. It is only a hint: nothing fails for want of it.
#pragma once

#include "record/store.h"

// The timings of the inner workflows of runs that have been read, so that a run is read once however many it
// has. A zeroed one is empty.
typedef struct {
    Names entries;        // of an index; a run's bare id says that it has been read
    VEC(Timings) timings; // for each of those
    Arena arena;
} Lessons;

void lessons_free(Lessons *lessons);

// Notes that a real run has timed some tasks of its workflow of that number.
void learned_note(const Workflow *workflow, uint32_t number, const Cluster *cluster, const char *run_id);
// From the latest runs in the same folder, else from those of the same commands elsewhere. The speeds of
// nodes also come from the latest runs of any workflow on these types of node.
Priors learned_priors(Lessons *lessons, const Workflow *workflow, const Cluster *cluster);
