// The power of a pool's nodes during a run: the controller's requests go to a switchboard, and its news comes
// back as observations.
#pragma once

#include "model/loop/decision.h"
#include "model/loop/observation.h"
#include "service/resume/aside.h"
#include "switch/switchboard.h"

// A zeroed PoolPower switches nothing, and may be restored and closed.
typedef struct {
    Switchboard *board;
    const Cluster *cluster;
    const Aside *aside;
    int wake_fd;
    uint64_t *said;    // for each node, a hash of the last reason that the user was given
    bool *is_expected; // for each node, whether its first news goes without saying if it is "on"
    Observations unreported;
} PoolPower;

// The setup's `on_kept` and `context` are filled in here.
int power_open(PoolPower *power, SwitchboardSetup setup, const Aside *aside, Error *error);
// Takes ACTION_SWITCH_ON and ACTION_SWITCH_OFF. In doubt, a node is reported as staying on.
void power_act(PoolPower *power, const Action *action, bool is_in_doubt);
// Appends the news, with no times. It never waits.
void power_take(PoolPower *power, Observations *seen);
// Puts the nodes back, adds the joules of that, and closes. A write to `wake_fd` ends the wait. If it fails,
// the rest is left to the guardian.
int power_restore(PoolPower *power, double *joules, Error *error);
// Leaves the nodes to the guardian, or to a successor.
void power_close(PoolPower *power);
