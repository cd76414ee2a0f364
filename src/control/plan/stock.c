#include "control/plan/stock.h"

#include "control/numbers.h"

// Tasks that truly end together free their room together, whatever rounding has done to their times.
#define SAME_INSTANT_US 1000

typedef struct {
    const Graph *graph;
    uint32_t task, base; // `base` is the number of its workflow's task 0
    uint32_t kind, node, unmet;
    Resources needs;
    int64_t arrived_us, wait_us;
    uint32_t workflow; // counted from the oldest
} StockTask;

struct Stock {
    const Cluster *cluster;
    uint32_t task_count, group_count;
    StockTask *tasks;
    Pool pool;
    Heap ready, running;
};

Stock *stock_create(const Knowledge *knowledge, uint32_t task_count)
{
    Stock *stock = NEW(Stock, 1);
    *stock = (Stock){.cluster = knowledge->setup.cluster,
                     .group_count = (uint32_t)knowledge->runtimes.groups.count,
                     .tasks = NEW(StockTask, task_count)};
    for (uint32_t workflow = knowledge->oldest; workflow < knowledge->admitted; workflow++) {
        const Flow *flow = &knowledge->flows.items[workflow];
        for (uint32_t task = 0, base = stock->task_count; flow->graph && task < flow->graph->task_count;
             task++) {
            TaskRef ref = {workflow, task};
            bool works = needs_of(knowledge, ref)->role == ROLE_WORK;
            stock->tasks[stock->task_count++] = (StockTask){flow->graph,
                                                            task,
                                                            base,
                                                            works ? kind_of(knowledge, ref) : 0,
                                                            0,
                                                            0,
                                                            resources_of(knowledge, ref),
                                                            flow->arrived_us,
                                                            us_from_seconds(wait_of(knowledge, ref)),
                                                            workflow - knowledge->oldest};
        }
    }
    pool_init(&stock->pool, stock->cluster);
    for (uint32_t i = 0; i < stock->pool.count; i++) {
        const Host *real = &knowledge->pool.hosts[i];
        Host *host = &stock->pool.hosts[i];
        host->group = real->group;
        host->lag = real->lag;
        host->draw = real->draw;
        host->other_cores = real->other_cores;
        host->state = real->state == NODE_ABSENT ? NODE_ABSENT : NODE_ON;
        pool_refresh(&stock->pool, host);
    }
    return stock;
}

void stock_destroy(Stock *stock)
{
    if (!stock)
        return;
    free(stock->tasks);
    pool_free(&stock->pool);
    vec_free(&stock->ready);
    vec_free(&stock->running);
    free(stock);
}

static void start_what_fits(Stock *stock, const float *work, const Future *future, int64_t now_us,
                            int64_t *gate_us, Part *parts)
{
    Pool *pool = &stock->pool;
    for (FitCursor cursor = {0}; stock->ready.count && stock->ready.items[0].key <= now_us;) {
        uint32_t number = (uint32_t)stock->ready.items[0].value;
        StockTask *task = &stock->tasks[number];
        Host *host = isnan(work[number]) ? NULL : pool_first_fit(pool, &cursor, task->needs);
        int64_t end_us = now_us + task->wait_us;
        if (host) {
            pool_take(pool, host, task->needs);
            double seconds = work[number] * future->paces[task->kind * stock->group_count + host->group];
            uint32_t crowd =
                (uint32_t)least(host->used.cores + (double)stock->ready.count, host->node->cores);
            if (parts)
                parts[task->workflow].joules +=
                    host_seconds(host, seconds, crowd) * host_task_watts(host, task->needs);
            end_us = (now_us > *gate_us ? now_us : *gate_us);
            if (stock->cluster->starts_per_s > 0)
                *gate_us = end_us + (int64_t)(1e6 / stock->cluster->starts_per_s);
            end_us +=
                (int64_t)(1e6 *
                          least(stock->cluster->start_delay_s + host_seconds(host, seconds, crowd), 1e9));
        } else if (!isnan(work[number]) && stock->running.count) {
            return;
        }
        task->node = host ? node_of(pool, host) : NO_INDEX;
        heap_pop(&stock->ready);
        heap_push(&stock->running, end_us, number);
    }
}

static void finish(Stock *stock, uint32_t number, int64_t now_us)
{
    const StockTask *task = &stock->tasks[number];
    const Lists *children = &task->graph->children;
    if (task->node != NO_INDEX)
        pool_give_back(&stock->pool, &stock->pool.hosts[task->node], task->needs);
    for (uint32_t i = children->start[task->task]; i < children->start[task->task + 1]; i++)
        if (--stock->tasks[task->base + children->items[i]].unmet == 0)
            heap_push(&stock->ready, now_us, task->base + children->items[i]);
}

void stock_forecast(Stock *stock, const float *work, Future *future, Part *parts)
{
    for (uint32_t number = 0; number < stock->task_count; number++) {
        StockTask *task = &stock->tasks[number];
        task->unmet = lists_length(&task->graph->parents, task->task);
        if (task->unmet == 0)
            heap_push(&stock->ready, task->arrived_us, number);
    }
    int64_t now_us = 0, gate_us = 0;
    double joules = 0;
    while (stock->ready.count || stock->running.count) {
        int64_t next_us = stock->running.count ? stock->running.items[0].key : stock->ready.items[0].key;
        if (parts && stock->ready.count && stock->ready.items[0].key > now_us &&
            stock->ready.items[0].key < next_us)
            next_us = stock->ready.items[0].key;
        next_us = next_us > now_us ? next_us : now_us;
        joules += stock->pool.watts * us_to_seconds(next_us - now_us);
        now_us = next_us;
        while (stock->running.count && stock->running.items[0].key <= now_us + SAME_INSTANT_US) {
            uint32_t number = (uint32_t)heap_pop(&stock->running).value;
            finish(stock, number, now_us);
            if (parts)
                parts[stock->tasks[number].workflow].end_s = us_to_seconds(now_us);
        }
        start_what_fits(stock, work, future, now_us, &gate_us, parts);
    }
    future->stock_s = us_to_seconds(now_us);
    future->stock_j = joules;
}
