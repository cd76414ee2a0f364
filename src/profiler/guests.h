// Looks from outside at the call trees that the runtime keeps in each profiled process.
#pragma once

#include <dirent.h>
#include <sched.h>

#include "profiler/events.h"
#include "profiler/sightings.h"

// Set the first two fields, and zero the rest.
typedef struct {
    DIR *folder;
    const CountedEvent *event; // to count in regions; or NULL
    Sightings functions, regions;
    VEC(struct Guest) list;
    bool has_functions, has_regions, has_overflowed, has_missed;
    size_t thread_count, running_count; // at the last look
} Guests;

// Sees where each thread is now.
void guests_look(Guests *guests);
// Takes out of the set the CPUs on which their threads are running.
void guests_strike_busy_cpus(const Guests *guests, cpu_set_t *cpus);
// Adds a slice to both timelines, for what the last look saw.
void guests_cut(Guests *guests, double start_s, double end_s);
// Takes the counts of the processes that are still there. The sightings stay.
void guests_finish(Guests *guests);
