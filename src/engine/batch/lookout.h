// Watches a pool from a thread of its own: what other users hold, and which nodes have died or come back. A
// batch system can take many minutes to notice a dead node, so the nodes in use are asked directly.
#pragma once

#include "batch/batch.h"
#include "model/loop/decision.h"
#include "model/loop/observation.h"
#include "model/pool/cluster.h"

typedef struct Lookout Lookout;

typedef struct {
    const BatchSystem *system;
    const Cluster *cluster; // borrowed
    const char *user;       // whose jobs are ours; borrowed
    int wake_fd;            // an eventfd, written to when there is news
    bool may_adopt;         // some of the jobs that run already may be ours
} LookoutSetup;

// The survey gives its first news. A node that it lacks is reported absent, unless it has `may_switch`.
Lookout *lookout_start(const LookoutSetup *setup, const BatchSurvey *survey, Error *error);
void lookout_stop(Lookout *lookout);

// Appends the news, with no times. It never waits.
void lookout_take(Lookout *lookout, Observations *seen);
// What the controller asks, and what others observe. A node that is being switched is not watched until it is
// seen to be on or absent.
void lookout_hear_action(Lookout *lookout, const Action *action);
void lookout_hear(Lookout *lookout, const Observation *observation);
