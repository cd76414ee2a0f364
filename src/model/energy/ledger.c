#include "model/energy/ledger.h"

#include <math.h>
#include <string.h>

#include "model/energy/measurement.h"
#include "model/energy/shares.h"

typedef struct {
    double joules; // of its attempts that have ended
    double mark_j; // task_mark() when the running attempt started
    uint32_t node; // of the running attempt, plus 1; 0 if none runs
} TaskEntry;

typedef struct {
    const Graph *graph;
    TaskEntry *tasks;
    double *kind_j;
    const float *loads;
    double joules; // of its attempts that have ended; all that is kept once it is closed
    uint32_t running;
} WorkflowEntry;

typedef struct {
    Account modelled;
    bool was_down; // the node was not on throughout
} Window;

typedef struct {
    Account measured;
    VEC(Window) windows; // cut, and not yet measured
    bool was_down;       // in the open window, as is this:
    CpuUse held;
    Shares shares;
} Metered;

typedef struct {
    Account account; // as modelled; on a metered node, only its open window
    Metered *metered;
    int64_t settled_us;
    NodeState state;
    uint32_t step, cores, gpus;
    double load, other_cores;
    double core_j, gpu_j; // what one core and one GPU would have been charged, in use since the start
} NodeEntry;

struct Ledger {
    const Cluster *cluster;
    NodeEntry *nodes;
    uint32_t node_count;
    VEC(WorkflowEntry) workflows;
    uint64_t ends;
};

Ledger *ledger_create(const Cluster *cluster)
{
    Ledger *ledger = NEW(Ledger, 1);
    ledger->cluster = cluster;
    ledger->nodes = NEW(NodeEntry, cluster->node_count);
    ledger->node_count = cluster->node_count;
    return ledger;
}

void ledger_destroy(Ledger *ledger)
{
    if (!ledger)
        return;
    for (size_t i = 0; i < ledger->workflows.count; i++) {
        free(ledger->workflows.items[i].tasks);
        free(ledger->workflows.items[i].kind_j);
    }
    vec_free(&ledger->workflows);
    for (uint32_t i = 0; i < ledger->node_count; i++) {
        Metered *metered = ledger->nodes[i].metered;
        if (metered) {
            vec_free(&metered->windows);
            shares_free(&metered->shares);
        }
        free(metered);
    }
    free(ledger->nodes);
    free(ledger);
}

void ledger_add_workflow(Ledger *ledger, const Graph *graph)
{
    vec_push(&ledger->workflows, (WorkflowEntry){graph, NEW(TaskEntry, graph->task_count),
                                                 NEW(double, graph->kind_count), NULL, 0, 0});
}

void ledger_set_loads(Ledger *ledger, uint32_t workflow, const float *loads)
{
    ledger->workflows.items[workflow].loads = loads;
}

void ledger_close_workflow(Ledger *ledger, uint32_t workflow)
{
    WorkflowEntry *entry = &ledger->workflows.items[workflow];
    free(entry->tasks);
    free(entry->kind_j);
    *entry = (WorkflowEntry){.joules = entry->joules};
}

static void settle_node(Ledger *ledger, uint32_t index, int64_t time_us)
{
    NodeEntry *entry = &ledger->nodes[index];
    if (time_us <= entry->settled_us)
        return;
    const Node *node = &ledger->cluster->nodes[index];
    double seconds = us_to_seconds(time_us - entry->settled_us), busy = entry->load + entry->other_cores;
    entry->settled_us = time_us;
    bool switching = entry->state == NODE_HALTING || entry->state == NODE_BOOTING;
    *(switching ? &entry->account.boots_j : &entry->account.idle_j) +=
        node_rest_watts(node, entry->state) * seconds;
    if (entry->metered) {
        entry->metered->was_down |= entry->state != NODE_ON;
        entry->metered->held.tasks_s += entry->cores * seconds;
        entry->metered->held.others_s += entry->other_cores * seconds;
    }
    if (entry->state != NODE_ON || busy <= 0)
        return;
    double core_j = (node_on_watts(node, busy, 0, entry->step) - node->idle_watts) * seconds / busy;
    double gpu_j = node->gpu_watts * seconds;
    entry->core_j += core_j;
    entry->gpu_j += gpu_j;
    entry->account.tasks_j += core_j * entry->load + gpu_j * entry->gpus;
    entry->account.others_j += core_j * entry->other_cores;
}

void ledger_settle(Ledger *ledger, uint32_t node, int64_t time_us)
{
    if (node != NO_INDEX)
        settle_node(ledger, node, time_us);
    else
        for (uint32_t i = 0; i < ledger->cluster->node_count; i++)
            settle_node(ledger, i, time_us);
}

static double load_of(const WorkflowEntry *workflow, uint32_t task)
{
    return workflow->loads ? (double)workflow->loads[task] : workflow->graph->needs[task].cores;
}

static double task_mark(const NodeEntry *entry, const WorkflowEntry *workflow, uint32_t task)
{
    return entry->core_j * load_of(workflow, task) + entry->gpu_j * workflow->graph->needs[task].gpus;
}

static void end_task(Ledger *ledger, const Observation *seen)
{
    WorkflowEntry *workflow = &ledger->workflows.items[seen->workflow];
    TaskEntry *task = &workflow->tasks[seen->task];
    uint64_t number = ledger->ends++;
    if (!task->node)
        return;
    const TaskNeeds *needs = &workflow->graph->needs[seen->task];
    NodeEntry *entry = &ledger->nodes[task->node - 1];
    settle_node(ledger, task->node - 1, seen->time_us);
    double joules = task_mark(entry, workflow, seen->task) - task->mark_j;
    task->joules += joules;
    workflow->joules += joules;
    workflow->running--;
    workflow->kind_j[needs->kind] += joules;
    entry->cores -= needs->cores;
    entry->load = entry->cores ? fmax(entry->load - load_of(workflow, seen->task), 0) : 0;
    entry->gpus -= needs->gpus;
    task->node = 0;
    if (entry->metered)
        shares_end(&entry->metered->shares, &(SettledAttempt){number, seen->workflow, seen->task, joules, 0},
                   seen->time_us, seen->usage.cpu_s);
}

static void start_task(Ledger *ledger, const Observation *seen)
{
    WorkflowEntry *workflow = &ledger->workflows.items[seen->workflow];
    const TaskNeeds *needs = &workflow->graph->needs[seen->task];
    NodeEntry *entry = &ledger->nodes[seen->node];
    workflow->running += !workflow->tasks[seen->task].node;
    workflow->tasks[seen->task].node = seen->node + 1;
    workflow->tasks[seen->task].mark_j = task_mark(entry, workflow, seen->task);
    entry->cores += needs->cores;
    entry->load += load_of(workflow, seen->task);
    entry->gpus += needs->gpus;
    if (entry->metered)
        shares_start(&entry->metered->shares, seen->workflow, seen->task, needs, seen->time_us);
}

void ledger_observe(Ledger *ledger, const Observation *observation)
{
    if (observation->kind == OBSERVED_TASK_ENDED) {
        end_task(ledger, observation);
        return;
    }
    if (observation->node >= ledger->cluster->node_count)
        return;
    NodeEntry *entry = &ledger->nodes[observation->node];
    settle_node(ledger, observation->node, observation->time_us);
    if (observation->kind == OBSERVED_TASK_STARTED)
        start_task(ledger, observation);
    else if (observation->kind == OBSERVED_NODE_STATE)
        entry->state = observation->code;
    else if (observation->kind == OBSERVED_NODE_STEP)
        entry->step = observation->code;
    else if (observation->kind == OBSERVED_NODE_SAMPLE && !isnan(observation->sample.other_cores))
        entry->other_cores = observation->sample.other_cores;
}

static Account open_window(const NodeEntry *entry)
{
    Account window = entry->account;
    window.total_j = window.tasks_j + window.idle_j + window.boots_j + window.others_j;
    window.basis = window.total_j > 0 || !entry->metered ? BASIS_MODELLED : BASIS_UNKNOWN;
    return window;
}

void ledger_meter_node(Ledger *ledger, uint32_t node)
{
    ledger->nodes[node].metered = NEW(Metered, 1);
}

double ledger_cut(Ledger *ledger, uint32_t node, int64_t time_us, CpuUse *held)
{
    NodeEntry *entry = &ledger->nodes[node];
    Metered *metered = entry->metered;
    settle_node(ledger, node, time_us);
    Account window = open_window(entry);
    vec_push(&metered->windows, (Window){window, metered->was_down});
    *held = metered->held;
    entry->account = (Account){0};
    metered->held = (CpuUse){0};
    metered->was_down = false;
    return window.total_j;
}

void ledger_abandon_running(Ledger *ledger, uint32_t node, int64_t time_us)
{
    shares_abandon_running(&ledger->nodes[node].metered->shares, time_us);
}

// Where a node booted, halted or was off, the measurement is split in the model's proportions.
static Account scaled(const Account *modelled, const Measurement *measurement)
{
    double scale = modelled->total_j > 0 ? measurement->joules / modelled->total_j : 0;
    Account account = {scale * modelled->tasks_j,     0, scale * modelled->boots_j,
                       scale * modelled->others_j,    0, measurement->joules,
                       measurement_basis(measurement)};
    account.idle_j = fmax(account.total_j - account.tasks_j - account.boots_j - account.others_j, 0);
    return account;
}

void ledger_measure(Ledger *ledger, uint32_t node, const Measurement *measurement, SettledAttempts *settled)
{
    Metered *metered = ledger->nodes[node].metered;
    Window window = metered->windows.items[0];
    memmove(metered->windows.items, metered->windows.items + 1, --metered->windows.count * sizeof window);
    Account account = window.was_down ? scaled(&window.modelled, measurement)
                                      : measurement_share_out(measurement, &ledger->cluster->nodes[node]);
    double gpu_j = fmin(measurement->gpu_tasks_j, account.tasks_j);
    size_t first = settled->count;
    double unclaimed_j = shares_add_window(
        &metered->shares,
        (Pot){measurement->start_us, measurement->end_us, account.tasks_j - gpu_j, gpu_j, 0, 0}, settled);
    // What wattflow's descendants used while no task ran is the launcher's doing.
    account.tasks_j -= unclaimed_j;
    account.own_j += unclaimed_j;
    account_add(&metered->measured, &account);
    for (size_t i = first; i < settled->count; i++) {
        const SettledAttempt *attempt = &settled->items[i];
        WorkflowEntry *workflow = &ledger->workflows.items[attempt->workflow];
        workflow->joules = fmax(workflow->joules - attempt->modelled_j, 0) + attempt->joules;
        if (!workflow->graph)
            continue;
        double *task_j = &workflow->tasks[attempt->task].joules,
               *kind_j = &workflow->kind_j[workflow->graph->needs[attempt->task].kind];
        *task_j = fmax(*task_j - attempt->modelled_j, 0) + attempt->joules;
        *kind_j = fmax(*kind_j - attempt->modelled_j, 0) + attempt->joules;
    }
}

Account ledger_account(const Ledger *ledger, uint32_t node)
{
    Account sum = {0};
    uint32_t end = node == NO_INDEX ? ledger->cluster->node_count : node + 1;
    for (uint32_t i = node == NO_INDEX ? 0 : node; i < end; i++) {
        const Metered *metered = ledger->nodes[i].metered;
        Account open = open_window(&ledger->nodes[i]);
        account_add(&sum, &open);
        if (metered)
            account_add(&sum, &metered->measured);
        for (size_t window = 0; metered && window < metered->windows.count; window++)
            account_add(&sum, &metered->windows.items[window].modelled);
    }
    return sum;
}

double ledger_watts(const Ledger *ledger, uint32_t node)
{
    double watts = 0;
    uint32_t end = node == NO_INDEX ? ledger->cluster->node_count : node + 1;
    for (uint32_t i = node == NO_INDEX ? 0 : node; i < end; i++) {
        const NodeEntry *entry = &ledger->nodes[i];
        const Node *model = &ledger->cluster->nodes[i];
        watts += entry->state == NODE_ON
                     ? node_on_watts(model, entry->load + entry->other_cores, entry->gpus, entry->step)
                     : node_rest_watts(model, entry->state);
    }
    return watts;
}

double ledger_task_joules(const Ledger *ledger, uint32_t workflow, uint32_t task)
{
    return ledger->workflows.items[workflow].tasks[task].joules;
}

double ledger_workflow_joules(const Ledger *ledger, uint32_t workflow)
{
    const WorkflowEntry *entry = &ledger->workflows.items[workflow];
    double joules = entry->joules;
    for (uint32_t task = 0, left = entry->running; left; task++)
        if (entry->tasks[task].node) {
            joules += task_mark(&ledger->nodes[entry->tasks[task].node - 1], entry, task) -
                      entry->tasks[task].mark_j;
            left--;
        }
    return joules;
}

double ledger_kind_joules(const Ledger *ledger, uint32_t workflow, uint32_t kind)
{
    return ledger->workflows.items[workflow].kind_j[kind];
}

const char *energy_basis_name(EnergyBasis basis)
{
    static const char *const names[] = {"unknown", "modelled", "measured", "mixed"};
    return names[basis];
}
