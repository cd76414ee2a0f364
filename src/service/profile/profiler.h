// Runs one command under the meters and the watcher, and joins what the two saw.
#pragma once

#include "meter/bench.h"
#include "profiler/watcher.h"

// As bench_run(). It fills an empty profile, whose trees each add up to the trial's energy.
int profiler_run(Bench *bench, const WatchOptions *options, char *const *argv, Trial *trial, Profile *profile,
                 Error *error);
