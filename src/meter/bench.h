// Runs commands under the meters of this machine, for `measure` and for the task wrapper.
#pragma once

#include <signal.h>

#include "meter/machine/activity.h"
#include "meter/monitor.h"

// Someone who watches the command more closely. A zeroed one is nobody.
typedef struct {
    char *const *environment;                                     // for the command
    void (*on_edge)(void *context, bool begins, int64_t time_us); // of the trial; it must return at once
    void *context;
} BenchObserver;

typedef struct {
    Monitor *monitor; // of a cluster whose node 0 is this machine
    const Node *node;
    Arena *arena; // for the texts of trials
    // Called about once a second while a command runs. May be NULL.
    void (*on_tick)(void *context);
    void *context;
    BenchObserver observer;

    Activity activity;
    sigset_t awaited, original;
} Bench;

// Set the fields above first. Until it is closed, signals that ask for an end are held, and passed on to
// commands.
void bench_open(Bench *bench);
void bench_close(Bench *bench);
// It fails only if the command cannot be started; the trial then has the exit status that a shell would give.
int bench_run(Bench *bench, char *const *argv, Trial *trial, Error *error);
// A signal that came while no command ran, or 0.
int bench_pending_signal(const Bench *bench);
void trial_free(Trial *trial);
