// Follows a run's steps, to say at any time how it stands.
#pragma once

#include "model/decision.h"
#include "model/summary.h"
#include "model/workflow.h"
#include "record/glance.h"

typedef struct Lookout Lookout;

// The cluster is borrowed.
Lookout *lookout_create(const Cluster *cluster);
void lookout_destroy(Lookout *lookout);
// The workflow is borrowed as the controller borrows its graph: until its ACTION_FINISH.
void lookout_add_workflow(Lookout *lookout, const Workflow *workflow);
// Each observation and decision costs O(1).
void lookout_step(Lookout *lookout, int64_t now_us, const Observations *seen, const Decisions *decisions);
// Appends an encoded Glance, unless there has been no step. Its watts are the mean since the last call.
void lookout_tell(Lookout *lookout, const Summary *summary, double left_s, Bytes *bytes);
