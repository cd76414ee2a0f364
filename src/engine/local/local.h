// The engine that runs tasks on this machine, through the launcher.
#pragma once

#include "engine/engine.h"
#include "model/pool/cluster.h"

typedef struct {
    const Node *node;        // this machine, as node 0; borrowed
    int lock_fd;             // the launcher holds it until its last task has ended
    const char *roster_path; // see survivors.h; borrowed
    const char *run_id;
    int wake_fd; // an eventfd; waiting ends early, and empties it, once it is written to
    OutputKeeper *on_output;
    void *context;
} LocalSetup;

extern const EngineTraits local_traits;

// Time starts with the first wait. Destroying the engine kills whatever the tasks left running.
Engine *local_create(const LocalSetup *setup, Error *error);
// The most tasks that the limit on open files lets it run at once.
uint32_t local_most_tasks(void);
