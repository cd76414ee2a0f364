#include "control/knowledge.h"

#include "control/numbers.h"

#define LATENESS_MEMORY 0.8 // the weight that a node's earlier tasks keep when another is counted
#define TELLING_SECONDS 5.0 // a shorter task says little about its node

void knowledge_init(Knowledge *knowledge, const ControllerSetup *setup)
{
    const Cluster *cluster = setup->cluster;
    *knowledge =
        (Knowledge){.setup = *setup, .overhead_s = INFINITY, .end_s = NAN, .stock_s = NAN, .stock_j = NAN};
    Pool *pool = &knowledge->pool;
    pool_init(pool, cluster);
    if (setup->goal.power_cap_w > 0)
        pool->cap_watts = setup->goal.power_cap_w;
    if (setup->goal.max_nodes >= 1)
        pool->most_in_use = (uint32_t)least(setup->goal.max_nodes, pool->count);

    uint32_t *groups = NEW(uint32_t, pool->count);
    runtimes_init(&knowledge->runtimes, cluster, groups);
    knowledge->nodes = NEW(NodeRecord, pool->count);
    for (uint32_t i = 0; i < pool->count; i++) {
        pool->hosts[i].group = groups[i];
        knowledge->overhead_s =
            least(knowledge->overhead_s, cluster->nodes[i].task_overhead_s + cluster->start_delay_s);
        pool->hosts[i].may_sleep = setup->traits.can_switch && cluster->nodes[i].may_switch;
        knowledge->nodes[i] =
            (NodeRecord){.boot_s = cluster->nodes[i].boot_s, .measured_draw = 1, .sampled_us = -1};
    }
    free(groups);
}

void flow_release(Flow *flow)
{
    for (uint32_t i = 0; flow->graph && i < flow->graph->throttle_count; i++)
        vec_free(&flow->throttles[i].parked);
    arena_free(&flow->arena);
    flow->graph = NULL;
}

void knowledge_free(Knowledge *knowledge)
{
    for (size_t i = 0; i < knowledge->flows.count; i++)
        flow_release(&knowledge->flows.items[i]);
    vec_free(&knowledge->flows);
    pool_free(&knowledge->pool);
    free(knowledge->nodes);
    runtimes_free(&knowledge->runtimes);
    vec_free(&knowledge->queue);
    vec_free(&knowledge->fresh);
    vec_free(&knowledge->attempts);
    vec_free(&knowledge->failures);
    vec_free(&knowledge->touched_nodes);
    vec_free(&knowledge->idle_flows);
    vec_free(&knowledge->boot_limits);
    vec_free(&knowledge->decisions.findings);
    vec_free(&knowledge->decisions.actions);
}

void knowledge_add_flow(Knowledge *knowledge, const Graph *graph, const Goal *goal, const Priors *priors)
{
    Flow flow = {.graph = graph,
                 .goal = *goal,
                 .final_task = NO_INDEX,
                 .is_frame = true,
                 .least_priority = INT32_MAX,
                 .most_priority = INT32_MIN,
                 .stock_j = NAN,
                 .stock_markup = INFINITY};
    flow.tasks = ARENA_NEW(&flow.arena, TaskState, graph->task_count);
    flow.kinds = ARENA_NEW(&flow.arena, uint32_t, graph->kind_count);
    flow.features = ARENA_NEW(&flow.arena, float, graph->task_count);
    flow.throttles = ARENA_NEW(&flow.arena, Throttle, graph->throttle_count);
    for (uint32_t task = 0; task < graph->task_count; task++) {
        const TaskNeeds *needs = &graph->needs[task];
        flow.tasks[task] = (TaskState){.unmet = lists_length(&graph->parents, task),
                                       .node = NO_INDEX,
                                       .memory_mib = needs->memory_mib,
                                       .seconds = NAN};
        flow.task_count += needs->role != ROLE_JOIN;
        flow.is_frame &= needs->role != ROLE_WORK;
        flow.least_priority = (int32_t)least(flow.least_priority, needs->priority);
        flow.most_priority = (int32_t)most(flow.most_priority, needs->priority);
        if (needs->is_final)
            flow.final_task = task;
    }
    runtimes_add_graph(&knowledge->runtimes, graph, priors ? priors : &(Priors){0}, flow.kinds,
                       flow.features);
    vec_push(&knowledge->flows, flow);
    knowledge->flows_left++;
    knowledge->frames += flow.is_frame;
    knowledge->task_count += flow.task_count;
}

void knowledge_settle(Knowledge *knowledge, uint32_t node)
{
    NodeRecord *record = &knowledge->nodes[node];
    const Host *host = &knowledge->pool.hosts[node];
    double seconds = us_to_seconds(knowledge->now_us - record->settled_us);
    record->clock_s += host->plain ? seconds : seconds * host->lag / host_pace(host, host->used.cores);
    record->model_j += seconds * host->watts / host->draw;
    record->settled_us = knowledge->now_us;
}

void knowledge_want(Knowledge *knowledge, uint32_t node)
{
    NodeRecord *record = &knowledge->nodes[node];
    if (record->is_spare)
        gaps_add(&record->gaps, us_to_seconds(knowledge->now_us - record->spare_from_us));
    record->is_spare = false;
}

double attempt_seconds(Knowledge *knowledge, const Attempt *attempt)
{
    if (!attempt->started)
        return 0;
    knowledge_settle(knowledge, attempt->node);
    double overhead_s = knowledge->pool.hosts[attempt->node].node->task_overhead_s;
    return most(knowledge->nodes[attempt->node].clock_s - attempt->start_clock_s - overhead_s, 0);
}

double believed_seconds(const Knowledge *knowledge, const Attempt *attempt)
{
    const float *paces = runtimes_paces(&knowledge->runtimes, kind_of(knowledge, attempt->ref));
    return work_of(knowledge, attempt->ref) * paces[knowledge->pool.hosts[attempt->node].group];
}

void knowledge_note_lateness(Knowledge *knowledge, const Attempt *attempt, double seconds)
{
    const KindModel *kind = &knowledge->runtimes.kinds.items[kind_of(knowledge, attempt->ref)];
    double believed = believed_seconds(knowledge, attempt);
    if (kind->spread > 0.3 || kind->spread_of_level > 0.2 || believed < TELLING_SECONDS)
        return;
    Lateness *own = &knowledge->nodes[attempt->node].lateness, before = *own;
    *own = (Lateness){LATENESS_MEMORY * before.sum + log((seconds + 1) / (believed + 1)),
                      LATENESS_MEMORY * before.count + 1};
    knowledge->lateness.sum += own->sum - before.sum;
    knowledge->lateness.count += own->count - before.count;
}

void knowledge_fit(Knowledge *knowledge)
{
    VEC(Unfinished) unfinished = {0};
    for (size_t i = 0; i < knowledge->attempts.count; i++) {
        const Attempt *attempt = &knowledge->attempts.items[i];
        double seconds = attempt->node == NO_INDEX ? 0 : attempt_seconds(knowledge, attempt);
        if (seconds <= 0)
            continue;
        const Host *host = &knowledge->pool.hosts[attempt->node];
        vec_push(&unfinished, (Unfinished){kind_of(knowledge, attempt->ref), host->group,
                                           feature_of(knowledge, attempt->ref), seconds / host->lag});
    }
    runtimes_fit(&knowledge->runtimes, unfinished.items, unfinished.count);
    vec_free(&unfinished);
}
