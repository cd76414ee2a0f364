// Watches one run of a program from a thread of its own: through its hooks and regions, and until a hook is
// called, through perf events.
#pragma once

#include "model/profile/profile.h"
#include "profiler/objects.h"
#include "profiler/sightings.h"

typedef struct {
    bool only_samples; // even if the program has hooks
    double rate_hz;    // 0 for the usual
    const char *event; // to count in regions; or NULL
} WatchOptions;

// The node's joules so far, for the program's windows. It is called in the watcher's thread.
typedef double JoulesSoFar(void *context, int64_t now_us, double busy_cores);

typedef struct Watcher Watcher;

// The calling thread must start the program, and no other.
Watcher *watcher_create(const WatchOptions *options, Objects *objects, JoulesSoFar *joules, void *context,
                        Error *error);
void watcher_destroy(Watcher *watcher);
// What the program must be started with.
char *const *watcher_environment(const Watcher *watcher);

// Each of these returns at once. The timelines run from one to the other, and the first is their time 0.
void watcher_begin(Watcher *watcher, int64_t start_us);
void watcher_end(Watcher *watcher, int64_t end_us);

// Each is NULL if the program showed none, and belongs to the watcher.
typedef struct {
    Sightings *functions, *regions;
} Watched;

// Waits for the thread, and gives the profile its method and notes.
Watched watcher_finish(Watcher *watcher, Profile *profile);
