// What goes wrong in a simulated world. Every draw depends only on the seed and on what it is about, so two
// policies meet the same faults.
#pragma once

#include "base/containers/vec.h"
#include "model/loop/observation.h"
#include "model/pool/cluster.h"
#include "model/workflow/graph.h"

typedef enum {
    FAULT_RUNTIMES,
    FAULT_TASK_FAILS,
    FAULT_OUT_OF_MEMORY,
    FAULT_STRAGGLER,
    FAULT_NODE_DIES, // from here on, each is about one node
    FAULT_NODE_JOINS,
    FAULT_NEVER_WAKES,
    FAULT_WAKES_LATE,
    FAULT_OVERDRAWS,
    FAULT_OTHER_LOAD,
    FAULT_METER_SILENT,
} FaultKind;

typedef struct {
    FaultKind kind;
    const Yaml *place;
    uint32_t node;                      // for a fault of a node
    const char *node_names, *task_kind; // for a fault of tasks: shell patterns, or NULL for any
    int64_t from_us, until_us;
    double chance;
    double amount; // a factor, a share, seconds, bytes or cores, as the kind has it
    double noise;
} Fault;

typedef struct {
    VEC(Fault) of_tasks, of_nodes;
    uint64_t seed;
} Faults;

typedef struct {
    uint64_t task; // unique across workflows
    uint32_t number;
    const char *kind, *node;
    int64_t start_us;
    double memory_bytes; // what it may take
} Trial;

typedef struct {
    double factor; // on its runtime
    Outcome outcome;
    double peak_memory_bytes;
} Fate;

// `stated` may be NULL, and is borrowed.
int faults_read(Faults *faults, const Yaml *stated, const Cluster *cluster, uint64_t seed, Error *error);
// Refuses a fault of a kind of task that the graph lacks.
int faults_check_kinds(const Faults *faults, const Graph *graph, Error *error);
void faults_free(Faults *faults);
Fate faults_decide(const Faults *faults, const Trial *trial);
