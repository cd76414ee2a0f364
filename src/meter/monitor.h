// Each node's energy, window by window, from whatever its meters give. A window is held back until the
// readings that cover it are in. What no meter saw is filled from the model, and marked so. Times are on the
// steady clock.
#pragma once

#include "meter/track.h"
#include "model/energy/components.h"
#include "model/energy/measurement.h"

typedef struct Monitor Monitor;

// What the settings say of one node's meter.
typedef struct {
    const Meter *named;     // NULL if they name none
    const char *const *sum; // the channels to add, up to a NULL; NULL to go by what each covers
    double most_watts;      // 0 if not stated
} MeterChoice;

typedef struct {
    Meters meters;
    MeterChoice *choices;  // for each node
    Error hint;            // what the user could fix to get a meter on this machine, if its kind is set
    bool nodes_may_be_off; // so 0 W is believed until monitor_set_on() says otherwise
    Arena arena;
} MeterSet;

// Mean watts over stretches of a tenth of a second or more, each with its end. A gap is NAN.
typedef struct {
    uint32_t node;
    const char *channel;
    VEC(int64_t) times_us;
    VEC(double) watts;
} Series;

// It takes the set's meters. The rest of the set, and the cluster, are borrowed.
Monitor *monitor_start(MeterSet *set, const Cluster *cluster, Error *error);
void monitor_stop(Monitor *monitor);
// Waits a bounded time for each meter's first reading; monitor_begin() does for those on this machine.
void monitor_await(Monitor *monitor);
// Whether any meter reads the node, well or not.
bool monitor_watches(const Monitor *monitor, uint32_t node);
// A node that is off may read 0 W.
void monitor_set_on(Monitor *monitor, uint32_t node, bool on);

// Starts every node's first window, and the totals afresh.
void monitor_begin(Monitor *monitor, int64_t time_us);
// Ends the node's window and starts its next. `model_j` is what the model expects for it.
void monitor_cut(Monitor *monitor, uint32_t node, int64_t time_us, double model_j, CpuUse cpu);
// Gets every meter's last word, up to that time. From then on no window is held back.
void monitor_end(Monitor *monitor, int64_t time_us);
// Takes the node's oldest window, if it is ready.
bool monitor_next(Monitor *monitor, uint32_t node, Measurement *measurement);

// Sets who hears of every channel's spans. Calls come one at a time, and none to the old listener after this.
void monitor_listen(Monitor *monitor, SpanListener listener);
// What the node's meters have measured since the beginning, carried on to this moment at their last watts.
// `covers_host` is set to whether that is more than GPUs. Any thread may ask.
double monitor_joules_so_far(Monitor *monitor, uint32_t node, int64_t now_us, bool *covers_host);

// Appends the totals of the node's windows that have been taken. Their texts live in `arena`.
void monitor_totals(Monitor *monitor, uint32_t node, Arena *arena, ComponentTotals *totals);
// Hands over each series that has grown since the last call. It stops at the first failure.
typedef int SeriesTaker(void *context, const Series *series, Error *error);
int monitor_drain_series(Monitor *monitor, SeriesTaker *take, void *context, Error *error);
