// The state of a simulated world, shared by the files of this folder.
#pragma once

#include "base/containers/heap.h"
#include "engine/sim/faults.h"
#include "engine/sim/sim.h"

// Events of the same microsecond happen in this order. Each comment says what the event's index is.
typedef enum {
    EVENT_TASK_ENDS,  // an attempt
    EVENT_FAULT_ENDS, // a fault of a node
    EVENT_FAULT_BEGINS,
    EVENT_SWITCHED,     // a node
    EVENT_TASK_ARRIVES, // an attempt, which has waited out the batch system's delay
    EVENT_METERS_READ,
} EventKind;

typedef enum {
    STAGE_WAITING,
    STAGE_REQUESTED,
    STAGE_DONE,
} TaskStage;

typedef struct {
    const Workflow *workflow;
    uint32_t *parents_left;
    uint8_t *stages; // a TaskStage for each task
} Flow;

typedef struct {
    int64_t cores, gpus, memory_mib;
} Room;

typedef struct {
    uint32_t workflow, task, number;
    uint32_t asked_node, node; // NO_INDEX for any, and for none yet
    uint32_t position;         // in its host's `running`
    int32_t priority;
    Outcome outcome; // fixed when it starts
    Room room;
    int64_t end_us;          // NEVER_US unless it runs
    int64_t working_from_us; // overhead and staging come first, and take the same time at any pace
    double work_s;           // left at `working_from_us`, at a pace of 1
    double pace;             // at which its end was planned
    Usage usage;
    size_t span;
} Attempt;

typedef struct {
    NodeState state;
    bool draining;
    uint32_t step;
    Room used;     // by the attempts that run here
    Room promised; // to the attempts that asked for this node, running or not
    VEC(uint32_t) running;
    Heap queue;
    double watts; // its part of the world's
    double pace;  // of work, relative to one task alone at the fastest step
    int64_t state_from_us, state_until_us;
    size_t state_span, step_span; // NO_SPAN if none is open

    uint32_t absences, silences, other_cores; // from the faults in force
    double overdraw, late_s;
    bool has_meter;
    double metered_j;
    int64_t metered_us;
} Host;

#define NO_SPAN SIZE_MAX

typedef struct {
    Engine engine;
    SimSetup setup;
    Cluster cluster;    // the truth as it stands, in the order of the told nodes
    const Node *stated; // the same before any fault
    Host *hosts;
    Faults faults;
    Ledger *ledger;
    VEC(Flow) flows;
    VEC(Attempt) attempts;
    VEC(uint32_t) unused_attempts, newly_ready;
    Heap events;
    Heap any_node_queue;
    Observations unreported;
    Schedule schedule;
    int64_t now_us, next_admission_us;
    uint32_t queued_ever;
    uint32_t busy_nodes, booting_nodes, peak_nodes;
    double watts, peak_w;
    double crowd, noticed_crowd; // as it is, and as the running tasks were last timed for
    bool has_meters;
    uint32_t idle_waits;      // in a row, with nothing under way
    uint32_t timeless_waits;  // since time last passed or a task started
    uint32_t fruitless_boots; // since a task started
    Arena arena;
} World;

// world.c
void world_plan(World *world, int64_t time_us, EventKind kind, uint32_t index);
// Stamps the observation with the time, and gives it to the ledger and the controller.
void world_observe(World *world, Observation observation);
void world_update_watts(World *world, uint32_t node);
size_t world_open_span(World *world, Span span);
void world_close_span(World *world, size_t *span);

// flows.c: the graph's progress
int flows_add(World *world, const Workflow *workflow, Error *error);
void flows_complete(World *world, uint32_t workflow, uint32_t task);
void flows_release(World *world, uint32_t workflow);
// NAN unless every size is declared.
double flows_file_bytes(const Workflow *workflow, const Lists *files, uint32_t task);

// batch.c: requests, and the queues in which they wait for room. An `index` is an attempt's.
int batch_submit(World *world, const Action *action, Error *error);
void batch_admit(World *world, uint32_t index);
void batch_fill(World *world, uint32_t node);
void batch_lose_queue(World *world, uint32_t node);

// attempts.c: tasks as they run
void attempt_start(World *world, uint32_t index, uint32_t node);
void attempt_end(World *world, uint32_t index, Outcome outcome);
// For a task that takes time but needs no node.
void attempt_start_aside(World *world, uint32_t index);
// Moves its end, if its pace has changed.
void attempt_retime(World *world, uint32_t index);
// Moves the ends of a node's tasks, after a change in its load or frequency.
void attempts_retime(World *world, uint32_t node);

// crowd.c
// How many times longer the attempt takes than its runtime.
double crowd_stretch(const World *world, const Attempt *attempt);
void crowd_change(World *world, const Attempt *attempt, int sign);

// hosts.c: power states, frequencies, meters and the faults of nodes
void hosts_begin(World *world);
int host_switch_off(World *world, uint32_t node, Error *error);
int host_switch_on(World *world, uint32_t node, Error *error);
int host_set_step(World *world, uint32_t node, uint32_t step, Error *error);
void host_finish_switch(World *world, uint32_t node);
// Starts what fits there, or halts a draining node that is empty.
void host_review(World *world, uint32_t node);
void host_apply_fault(World *world, const Fault *fault, bool begins);
void hosts_read_meters(World *world);

static inline void room_add(Room *room, Room change, int sign)
{
    room->cores += sign * change.cores;
    room->gpus += sign * change.gpus;
    room->memory_mib += sign * change.memory_mib;
}

static inline bool room_fits(const Node *node, Room taken, Room wanted)
{
    room_add(&taken, wanted, 1);
    return taken.cores <= node->cores && taken.gpus <= node->gpus &&
           (node->memory_mib == 0 || taken.memory_mib <= node->memory_mib);
}

static inline bool room_fits_somewhere(const Cluster *cluster, Room wanted)
{
    for (uint32_t node = 0; node < cluster->node_count; node++)
        if (room_fits(&cluster->nodes[node], (Room){0}, wanted))
            return true;
    return false;
}
