// A source of power or energy readings: one table of functions for each kind.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/containers/vec.h"
#include "base/error.h"

// What a channel covers, which decides what it may be added to.
typedef enum {
    COMPONENT_NODE,     // all that the node draws
    COMPONENT_PLATFORM, // the board, as RAPL's psys sees it
    COMPONENT_PACKAGE,
    COMPONENT_DRAM,
    COMPONENT_GPU,
    COMPONENT_BATTERY, // the whole laptop, but slow
    COMPONENT_RAIL,    // one of several supplies that do not overlap
    COMPONENT_SENSOR,  // may overlap anything
    COMPONENT_CORE,    // inside a package
    COMPONENT_UNCORE,  // inside a package
    // No components, but the parts of GPUs' energy that went to wattflow's descendants and to other
    // processes.
    COMPONENT_GPU_TASKS,
    COMPONENT_GPU_OTHERS,
} Component;

typedef struct {
    const char *name;
    Component component;
    uint32_t node;
    bool is_counter;     // its values are joules so far; otherwise watts
    double range_j;      // where the counter wraps; 0 if it does not
    bool coarse;         // the counter may stand still for minutes between its steps
    const char *mirrors; // an earlier channel that may be the very same counter, or NULL
} Channel;

typedef struct {
    uint32_t channel;
    int64_t time_us; // on the steady clock; 0 for the time of the read
    double value;    // NAN if the channel has none
} Reading;

typedef struct Meter Meter;

typedef struct {
    const char *name;
    // Appends readings, and may add channels. It runs in a thread of its own, so it may block, but not once
    // `stop_fd` is readable. It may fill `error` and still succeed, to say why a reading is NAN.
    int (*read)(Meter *meter, int stop_fd, Error *error);
    void (*close)(Meter *meter); // may be NULL
    bool on_machine;             // a read takes next to no time
    bool streams;                // a read waits for the device, which sets the pace
} MeterOps;

// The first member of each meter's own state.
struct Meter {
    const MeterOps *ops;
    int64_t interval_us;
    bool times_steps;  // someone needs to know just when its counters move
    bool never_blocks; // it reads the processor's own registers, so any thread may ask
    bool named; // the settings name it, so its nodes' figures rest on it and on nothing that was merely found
    VEC(Channel) channels;
    VEC(Reading) readings;
    Arena arena;
};

typedef VEC(Meter *) Meters;

#define MACHINE_INTERVAL_US 100000
#define NETWORK_INTERVAL_US 1000000

// `size` is that of the kind's own state, which is zeroed.
void *meter_create(const MeterOps *ops, size_t size);
void meter_destroy(Meter *meter);
// Copies the names, and returns the channel's number.
uint32_t meter_add_channel(Meter *meter, Channel channel);
// The same, unless the node already has a channel of that name.
uint32_t meter_channel(Meter *meter, Channel channel);
void meter_report(Meter *meter, uint32_t channel, double value);
const char *component_name(Component component);
// By the names of RAPL's zones and their usual variants: package-1, dram, psys, gpu0, total.
Component component_guess(const char *name, Component otherwise);
