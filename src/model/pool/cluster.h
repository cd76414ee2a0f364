// The nodes that work may run on, and the model of their speed and power.
#pragma once

#include <stdbool.h>

#include "base/index.h"
#include "base/yaml/yaml.h"

typedef enum {
    NODE_ON,
    NODE_HALTING,
    NODE_OFF,
    NODE_BOOTING,
    NODE_ABSENT, // dead, or not yet joined; draws `off_watts`
} NodeState;

typedef struct {
    const char *kind;
    double speed;
} KindSpeed;

typedef struct {
    double load; // the share of cores in use, from 0 to 1
    double watts;
} CurvePoint;

typedef struct {
    double mhz;
    double speed; // relative to the fastest step
    double busy_watts;
} FrequencyStep;

typedef struct {
    const char *name;
    uint32_t type;
    uint32_t cores, gpus;
    uint32_t memory_mib; // 0 if not stated, which is no limit

    double speed; // NAN if not stated
    const KindSpeed *task_speeds;
    uint32_t task_speed_count;
    double task_overhead_s;
    double full_slowdown;     // how many times longer a task takes with every core in use; 1 by default
    double bandwidth_bytes_s; // for staging a task's files; 0 if data moves at no cost

    double idle_watts, busy_watts, off_watts;
    bool watts_assumed;      // the settings state none, so they come from node_assume_watts()
    bool watts_disclaimed;   // the settings themselves say that they are assumed
    double gpu_watts;        // added by each GPU in use
    const CurvePoint *curve; // ascending from load 0 (idle_watts) to 1 (busy_watts); none for a straight line
    uint32_t curve_count;
    const FrequencyStep *steps; // fastest first; step 0 is what the figures above describe
    uint32_t step_count;
    double boot_s, boot_watts, shutdown_s, shutdown_watts;

    bool may_switch; // the settings give it a switch (or it is simulated), and it is not `never_off`
    bool never_off;
    const Yaml *meter, *power_switch; // for those layers to read; NULL if not stated
} Node;

typedef struct {
    Node *nodes;
    uint32_t node_count;
    const char **type_names;
    uint32_t type_count;
    double start_delay_s; // from a request to the task's start, in the batch system
    double starts_per_s;  // the most tasks that it starts a second; 0 for no limit
} Cluster;

// For a node whose watts nobody has stated. docs/reference/settings.md says where these come from.
#define ASSUMED_IDLE_WATTS_A_CORE 2.5
#define ASSUMED_BUSY_WATTS_A_CORE 10.0
#define ASSUMED_BOOT_S 120.0 // of a real node, until a boot has been seen

// A node with nothing stated but its name and cores.
Node node_plain(const char *name, uint32_t cores);
void node_assume_watts(Node *node);
// The speed for a kind of task; NAN if the settings state none.
double node_speed(const Node *node, const char *kind);
// How many times longer tasks take with `busy_cores` in use than with one.
double node_slowdown(const Node *node, double busy_cores);
// The draw of a node that is on. `step` is 0 for a node without frequency steps.
double node_on_watts(const Node *node, double busy_cores, double busy_gpus, uint32_t step);
// The most that it draws in any state.
double node_peak_watts(const Node *node);
// The draw of a node that runs nothing.
double node_rest_watts(const Node *node, NodeState state);
// The idle draw of the nodes that can be slowed down but not switched off. It is spent however long a run
// takes, so only the watts above it say whether slowing down saves anything.
double cluster_standing_watts(const Cluster *cluster);
const char *node_state_name(NodeState state);
