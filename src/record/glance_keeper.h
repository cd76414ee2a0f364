// Follows a run's steps, to say at any time how it stands.
#pragma once

#include "model/loop/decision.h"
#include "model/summary.h"
#include "model/workflow/workflow.h"
#include "record/glance.h"

typedef struct GlanceKeeper GlanceKeeper;

// The cluster is borrowed.
GlanceKeeper *glance_keeper_create(const Cluster *cluster);
void glance_keeper_destroy(GlanceKeeper *keeper);
// The workflow is borrowed as the controller borrows its graph: until its ACTION_FINISH.
void glance_keeper_add_workflow(GlanceKeeper *keeper, const Workflow *workflow);
// Each observation and decision costs O(1).
void glance_keeper_step(GlanceKeeper *keeper, int64_t now_us, const Observations *seen,
                        const Decisions *decisions);
// Appends an encoded Glance, unless there has been no step. Its watts are the mean since the last call.
void glance_keeper_tell(GlanceKeeper *keeper, const Summary *summary, double left_s, Bytes *bytes);
