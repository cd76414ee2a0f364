// The kinds of meter that a node's settings can name, apart from those that are found on this machine.
#pragma once

#include "base/yaml/fields.h"
#include "meter/meter.h"

typedef struct {
    const char *name;
    const char *const *device_keys; // up to a NULL. Nodes that agree in these share one meter
    const char *const *node_keys;   // these pick the node's part of the device
    size_t size;                    // of its state
    const MeterOps *ops;
    // Neither of these touches the device.
    int (*set_up)(Meter *meter, const Yaml *map, Error *error);
    int (*add_node)(Meter *meter, const Yaml *map, uint32_t node, Error *error);
} MeterKind;

extern const MeterKind snmp_meter, ipmi_meter, redfish_meter, shelly_meter, tasmota_meter, prometheus_meter,
    command_meter, serial_meter, wattsup_meter, slurm_meter;

#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define NO_KEYS ((const char *const[]){NULL})

// What a raw value of 1 stands for.
typedef struct {
    double scale; // in watts, or for a counter in joules
    bool is_counter;
} MeterUnit;

// Reads W, mW, 0.1W, kWh and the like. It leaves `unit` as it is if the member is NULL.
int field_meter_unit(const Yaml *member, MeterUnit *unit, Error *error);
// One value or a list of them, up to a NULL. It leaves `texts` as it is if the member is NULL.
int field_texts(Arena *arena, const Yaml *member, const char *const **texts, Error *error);
// A counter of watt-minutes or more moves seldom.
Channel channel_in_unit(const char *name, Component component, uint32_t node, MeterUnit unit);
// For a device that serves one node and gives its watts as channel 0.
int add_whole_node(Meter *meter, const Yaml *map, uint32_t node, Error *error);
