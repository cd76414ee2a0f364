// The loop that every engine runs under: observe, decide, record, act.
#pragma once

#include "control/controller.h"
#include "engine/engine.h"

typedef struct {
    int64_t now_us;
    const Observations *seen;
    const Decisions *decisions;
    double wall_s; // that deciding took; NAN unless the engine runs in real time
} Step;

typedef struct {
    Controller *controller;
    Engine *engine;
    // Sees each step before the engine acts on it, so that a success is recorded before its children start.
    // May be NULL.
    int (*on_step)(void *context, const Step *step, Error *error);
    void *context;
    // Adds the workflows that arrive by `now_us`, and tells when the next does, or NEVER_US. May be NULL.
    int (*admit)(void *context, int64_t now_us, int64_t *next_us, Error *error);
} Loop;

// Runs until every workflow has come and finished.
int loop_run(const Loop *loop, Error *error);
