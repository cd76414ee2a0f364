#include "model/ledger.h"

#include <math.h>

typedef struct {
    double joules; // of its attempts that have ended
    double mark_j; // task_mark() when the running attempt started
    uint32_t node; // of the running attempt, plus 1; 0 if none runs
} TaskEntry;

typedef struct {
    const Graph *graph;
    TaskEntry *tasks;
    double *kind_j;
} WorkflowEntry;

typedef struct {
    Account account;
    int64_t settled_us;
    NodeState state;
    uint32_t step, cores, gpus;
    double other_cores;
    double core_j, gpu_j; // what one core and one GPU would have been charged, in use since the start
} NodeEntry;

struct Ledger {
    const Cluster *cluster;
    NodeEntry *nodes;
    VEC(WorkflowEntry) workflows;
};

Ledger *ledger_create(const Cluster *cluster)
{
    Ledger *ledger = NEW(Ledger, 1);
    ledger->cluster = cluster;
    ledger->nodes = NEW(NodeEntry, cluster->node_count);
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
    free(ledger->nodes);
    free(ledger);
}

void ledger_add_workflow(Ledger *ledger, const Graph *graph)
{
    vec_push(&ledger->workflows,
             (WorkflowEntry){graph, NEW(TaskEntry, graph->task_count), NEW(double, graph->kind_count)});
}

static void settle_node(Ledger *ledger, uint32_t index, int64_t time_us)
{
    NodeEntry *entry = &ledger->nodes[index];
    if (time_us <= entry->settled_us)
        return;
    const Node *node = &ledger->cluster->nodes[index];
    double seconds = us_to_seconds(time_us - entry->settled_us), busy = entry->cores + entry->other_cores;
    entry->settled_us = time_us;
    bool switching = entry->state == NODE_HALTING || entry->state == NODE_BOOTING;
    *(switching ? &entry->account.boots_j : &entry->account.idle_j) +=
        node_rest_watts(node, entry->state) * seconds;
    if (entry->state != NODE_ON || busy <= 0)
        return;
    double core_j = (node_on_watts(node, busy, 0, entry->step) - node->idle_watts) * seconds / busy;
    double gpu_j = node->gpu_watts * seconds;
    entry->core_j += core_j;
    entry->gpu_j += gpu_j;
    entry->account.tasks_j += core_j * entry->cores + gpu_j * entry->gpus;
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

static double task_mark(const NodeEntry *entry, const TaskNeeds *needs)
{
    return entry->core_j * needs->cores + entry->gpu_j * needs->gpus;
}

static void end_task(Ledger *ledger, const Observation *seen)
{
    WorkflowEntry *workflow = &ledger->workflows.items[seen->workflow];
    TaskEntry *task = &workflow->tasks[seen->task];
    if (!task->node)
        return;
    const TaskNeeds *needs = &workflow->graph->needs[seen->task];
    NodeEntry *entry = &ledger->nodes[task->node - 1];
    settle_node(ledger, task->node - 1, seen->time_us);
    double joules = task_mark(entry, needs) - task->mark_j;
    task->joules += joules;
    workflow->kind_j[needs->kind] += joules;
    entry->cores -= needs->cores;
    entry->gpus -= needs->gpus;
    task->node = 0;
}

static void start_task(Ledger *ledger, const Observation *seen)
{
    WorkflowEntry *workflow = &ledger->workflows.items[seen->workflow];
    const TaskNeeds *needs = &workflow->graph->needs[seen->task];
    NodeEntry *entry = &ledger->nodes[seen->node];
    workflow->tasks[seen->task].node = seen->node + 1;
    workflow->tasks[seen->task].mark_j = task_mark(entry, needs);
    entry->cores += needs->cores;
    entry->gpus += needs->gpus;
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

Account ledger_account(const Ledger *ledger, uint32_t node)
{
    Account sum = {.basis = BASIS_MODELLED};
    uint32_t end = node == NO_INDEX ? ledger->cluster->node_count : node + 1;
    for (uint32_t i = node == NO_INDEX ? 0 : node; i < end; i++) {
        const Account *account = &ledger->nodes[i].account;
        sum.tasks_j += account->tasks_j;
        sum.idle_j += account->idle_j;
        sum.boots_j += account->boots_j;
        sum.others_j += account->others_j;
        sum.own_j += account->own_j;
    }
    sum.total_j = sum.tasks_j + sum.idle_j + sum.boots_j + sum.others_j + sum.own_j;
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
                     ? node_on_watts(model, entry->cores + entry->other_cores, entry->gpus, entry->step)
                     : node_rest_watts(model, entry->state);
    }
    return watts;
}

double ledger_task_joules(const Ledger *ledger, uint32_t workflow, uint32_t task)
{
    return ledger->workflows.items[workflow].tasks[task].joules;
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
