// Reads meters, each in a thread of its own, so that a slow or dead one holds up nothing else.
#pragma once

#include "meter/track.h"

typedef struct Sampler Sampler;

// Called with the lock held, for each channel as it appears. The track stays where it is, and its limits are
// for this function to set.
typedef void TrackAdded(void *context, const Meter *meter, Track *track);

// It takes the meters.
Sampler *sampler_start(Meters *meters, TrackAdded *added, void *context, Error *error);
void sampler_stop(Sampler *sampler);

// Tracks may be used only between these two.
void sampler_lock(Sampler *sampler);
void sampler_unlock(Sampler *sampler);

// Waits a bounded time for the first reading of each meter that is not on this machine.
void sampler_await_first(Sampler *sampler);
// Has every meter read at once, or only those on this machine, and waits a bounded time for them. The
// readings of this machine's meters count as taken at `time_us`.
void sampler_read_now(Sampler *sampler, int64_t time_us, bool only_machine);
// With the lock held: why the meter's last read failed, or "".
const char *sampler_fault(const Sampler *sampler, const Meter *meter);
