// What the controller finds and asks for. Records store these numbers, so new kinds go at the end.
#pragma once

#include <stdbool.h>

#include "base/containers/vec.h"
#include "base/index.h"
#include "base/microseconds.h"

// Each comment says what `seen` and `expected` hold.
typedef enum {
    FOUND_NO_LEVER,          // nothing here trades time for energy
    FOUND_NEW_TASKS,         // tasks that arrived
    FOUND_BETTER_PLAN,       // forecast joules of the new plan, and of the old
    FOUND_BOTTLENECK,        // `task`: seconds of path from it to the end, and of work a core that is left
    FOUND_IMBALANCE,         // `node`: tasks that wait, and cores that stand free
    FOUND_DEADLINE_AT_RISK,  // forecast end and deadline, in seconds from the start
    FOUND_DEADLINE_TOO_SOON, // the nearest deadline in reach, and the one asked for
    FOUND_BUDGET_TOO_SMALL,  // the least joules in reach, and those asked for
    FOUND_CAP_TOO_LOW,       // the least watts at which the work can go on, and the cap
    FOUND_SPARE_CAPACITY,    // `node`: seconds until it is needed (infinite if never), and those that repay a
                             // cycle
    FOUND_DEMAND_AHEAD,      // `node`: seconds until it is needed, and its boot time
    FOUND_NODE_JOINED,       // `node`
    FOUND_NODE_LOST,         // `node`
    FOUND_NODE_LATE,         // `node`: seconds since it was told to wake, and its boot time
    FOUND_NODE_SHARED,       // `node`: cores that other users hold, and all its cores
    FOUND_NODE_OVERDRAWS,    // `node`: watts
    FOUND_METER_SILENT,      // `node`: seconds since its last reading, and between its readings
    FOUND_TASK_FAILED,       // `task` on `node`: attempts made, and allowed
    FOUND_OUT_OF_MEMORY,     // `task` on `node`: MiB that it had, and will get
    FOUND_STRAGGLER,         // `task` on `node`: seconds that it has run, and should take
    FOUND_RUNTIMES_DRIFT,    // runtimes as a multiple of the earlier run's, and 1
    FOUND_NODE_SLOW,         // `node`: how many times as long its tasks take, and 1
} FindingKind;

typedef struct {
    uint32_t kind;                 // a FindingKind
    uint32_t workflow, task, node; // NO_INDEX where it is about none
    double seen, expected;
} Finding;

typedef enum {
    ACTION_RUN,        // `task` may run on `node` (NO_INDEX: any), at `priority`, with `amount` MiB
    ACTION_SWITCH_OFF, // drain `node`, halt it and cut its power
    ACTION_SWITCH_ON,
    ACTION_SET_STEP, // run `node` at frequency step `amount`
    ACTION_AVOID,    // no more work goes to `node`; engines that only run what they are told need do nothing
    ACTION_FINISH,   // `workflow` has nothing left to run; `amount` is 1 if it succeeded
} ActionKind;

typedef enum {
    REASON_FIRST_FIT,     // the first node with room, in the policy's order
    REASON_CRITICAL_PATH, // the longest path to the end starts here; `value` is its seconds
    REASON_LEAST_ENERGY,  // it adds the fewest joules here; `value` is how many
    REASON_SOONEST_END,   // anywhere slower would put the goal at risk; `value` is its seconds here
    REASON_PROBE,         // this type of node has not been timed yet
    REASON_RETRY,         // `value` is the attempt's number
    REASON_NOT_NEEDED,    // the plan has no work for it for `value` seconds (infinite if never)
    REASON_IDLE_TIMEOUT,  // idle for `value` seconds
    REASON_NEEDED_SOON,   // the plan has work for it in `value` seconds
    REASON_QUEUE_WAITS,   // `value` tasks wait
    REASON_POWER_CAP,     // to stay under `value` watts
    REASON_TIME_TO_SPARE, // the goal leaves time and the node stays on regardless; `value` is the MHz
    REASON_FULL_SPEED,    // time is short, or the node can sleep afterwards; `value` is the MHz
    REASON_UNRELIABLE,    // the node draws too much, is slow or fails tasks
    REASON_NOTHING_LEFT,  // `value` tasks failed or could not run
    REASON_LONGEST_CHAIN, // the same as REASON_CRITICAL_PATH, while its kind has no time yet
    REASON_GAP_REPAYS,    // idle for `value` seconds, after which such gaps have tended to repay a boot
    REASON_JOBS_WAIT,     // `value` queued jobs have no room
    REASON_JOBS_SOON,     // queued jobs can start in `value` seconds
    REASON_HINT,          // a user's forecast wants it in `value` seconds
    REASON_HINT_OVER,     // the forecast that kept it on wants it no longer
    REASON_WARM,          // `value` idle nodes are kept ready
    REASON_BRIEF,         // its kind is brief, so it stands in line for the next free core
    REASON_JOBS_STUCK,    // jobs have spurned the nodes that were on for `value` seconds
} Reason;

typedef struct {
    uint16_t kind;                 // an ActionKind
    uint16_t reason;               // a Reason
    uint32_t finding;              // the finding of the same step that led to it, or NO_INDEX
    uint32_t workflow, task, node; // NO_INDEX where it is about none
    uint32_t attempt;              // from 1
    uint32_t amount;
    int32_t priority; // higher goes first
    double value;
} Action;

// The result of one step. Tasks that cannot run because of a failure get no action.
typedef struct {
    VEC(Finding) findings;
    VEC(Action) actions;
    int64_t next_step_us; // when the controller wants a call even if nothing happens; may be now, or NEVER_US
} Decisions;

// What an engine can and cannot do, for the planner to plan with.
typedef struct {
    bool can_switch;      // nodes that have `may_switch`
    bool can_set_step;    // frequencies
    bool must_restore;    // nodes go back on at the end, and those boots count
    bool real_time;       // planning must come in slices, so as not to hold up dispatch
    bool has_queue;       // a batch system, which can hold a task until any node has room
    bool wakes_nodes;     // that queue may bring an absent node up for a task that waits in it
    uint32_t brief_queue; // brief tasks that it can hold for each core, to start the moment that one is free
} EngineTraits;
