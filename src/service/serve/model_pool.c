#include "service/serve/model_pool.h"

#include <string.h>

#include "base/containers/heap.h"
#include "base/hash.h"

// An event's value is a running piece, or this added to a node that has finished halting or booting.
#define EVENT_SWITCHED (UINT64_C(1) << 32)

typedef struct {
    uint64_t turn;
    uint32_t job;
    int64_t runtime_us;
} Waiting;

// The jobs of one shape that wait, from `first` on.
typedef struct {
    JobShape shape;
    VEC(Waiting) jobs;
    size_t first;
} Line;

typedef struct {
    uint32_t node;
    JobShape shape;
} Piece;

typedef struct {
    Berth berth;
    bool boots_next; // it was asked for while halting
    uint64_t boots;
    int64_t settled_us;
    double watts;
} Machine;

struct ModelPool {
    ModelPoolSetup setup;
    Machine *machines;
    Berth *berths; // as the steward is shown them
    VEC(Line) lines;
    VEC(Piece) pieces;
    VEC(uint32_t) unused_pieces;
    Heap events;
    Queue queue;
    int64_t now_us, look_us;
    uint64_t turns, free_cores;
    double watts;
    ModelPoolTotals totals;
};

static void settle(ModelPool *pool, uint32_t index)
{
    Machine *machine = &pool->machines[index];
    NodeState state = machine->berth.state;
    double seconds = us_to_seconds(pool->now_us - machine->settled_us);
    double rest_watts = node_rest_watts(&pool->setup.cluster->nodes[index], state);
    Account *energy = &pool->totals.energy;
    *(state == NODE_HALTING || state == NODE_BOOTING ? &energy->boots_j : &energy->idle_j) +=
        rest_watts * seconds;
    energy->tasks_j += (machine->watts - rest_watts) * seconds;
    energy->total_j += machine->watts * seconds;
    machine->settled_us = pool->now_us;
}

// The steward looks at whole multiples of its interval, but need not while nothing changes.
static void look_by(ModelPool *pool, int64_t time_us)
{
    int64_t interval_us = us_from_seconds(pool->setup.interval_s);
    if (pool->setup.steward && time_us < pool->look_us - interval_us)
        pool->look_us = (time_us / interval_us + 1) * interval_us;
}

static void set_berth(ModelPool *pool, uint32_t index, Berth berth)
{
    const Node *node = &pool->setup.cluster->nodes[index];
    Machine *machine = &pool->machines[index];
    settle(pool, index);
    pool->free_cores -= machine->berth.state == NODE_ON ? machine->berth.free_cores : 0;
    pool->free_cores += berth.state == NODE_ON ? berth.free_cores : 0;
    berth.is_in_use = berth.free_cores < node->cores;
    machine->berth = berth;
    pool->watts -= machine->watts;
    machine->watts = berth.state == NODE_ON ? node_on_watts(node, node->cores - berth.free_cores,
                                                            node->gpus - berth.free_gpus, 0)
                                            : node_rest_watts(node, berth.state);
    pool->watts += machine->watts;
    look_by(pool, pool->now_us);
}

ModelPool *model_pool_create(const ModelPoolSetup *setup)
{
    uint32_t count = setup->cluster->node_count;
    ModelPool *pool = NEW(ModelPool, 1);
    *pool = (ModelPool){
        .setup = *setup, .machines = NEW(Machine, count), .berths = NEW(Berth, count), .look_us = NEVER_US};
    for (uint32_t i = 0; i < count; i++)
        set_berth(pool, i, berth_empty(&setup->cluster->nodes[i], NODE_ON));
    return pool;
}

void model_pool_destroy(ModelPool *pool)
{
    for (size_t i = 0; i < pool->lines.count; i++)
        vec_free(&pool->lines.items[i].jobs);
    steward_destroy(pool->setup.steward);
    vec_free(&pool->lines);
    vec_free(&pool->pieces);
    vec_free(&pool->unused_pieces);
    vec_free(&pool->events);
    queue_free(&pool->queue);
    free(pool->machines);
    free(pool->berths);
    free(pool);
}

static void occupy(ModelPool *pool, Piece piece, bool takes)
{
    Berth berth = pool->machines[piece.node].berth;
    berth.free_cores += takes ? -piece.shape.cores : piece.shape.cores;
    berth.free_gpus += takes ? -piece.shape.gpus : piece.shape.gpus;
    berth.free_memory_mib += takes ? -piece.shape.memory_mib : piece.shape.memory_mib;
    set_berth(pool, piece.node, berth);
}

static void start_piece(ModelPool *pool, Piece piece, int64_t runtime_us)
{
    if (pool->unused_pieces.count == 0) {
        vec_push(&pool->unused_pieces, (uint32_t)pool->pieces.count);
        vec_push(&pool->pieces, piece);
    }
    uint32_t index = pool->unused_pieces.items[--pool->unused_pieces.count];
    pool->pieces.items[index] = piece;
    occupy(pool, piece, true);
    heap_push(&pool->events, pool->now_us + runtime_us, index);
}

static bool fits(const ModelPool *pool, JobShape shape, uint32_t node)
{
    const Berth *berth = &pool->machines[node].berth;
    if (shape.spans)
        return pool->free_cores >= shape.cores;
    return berth->state == NODE_ON && berth->free_cores >= shape.cores && berth->free_gpus >= shape.gpus &&
           berth->free_memory_mib >= shape.memory_mib;
}

static void start(ModelPool *pool, JobShape shape, Waiting job, uint32_t node)
{
    if (!shape.spans)
        start_piece(pool, (Piece){node, shape}, job.runtime_us);
    for (uint32_t i = 0, left = shape.cores; shape.spans && left; i++) {
        const Berth *berth = &pool->machines[i].berth;
        uint32_t cores = berth->state != NODE_ON ? 0 : berth->free_cores < left ? berth->free_cores : left;
        if (cores)
            start_piece(pool, (Piece){i, {.cores = cores}}, job.runtime_us);
        left -= cores;
    }
    pool->setup.on_start(pool->setup.context, job.job, pool->now_us);
}

static void drop_first(ModelPool *pool, Line *line)
{
    size_t left = line->jobs.count - ++line->first;
    if (left == 0) {
        vec_free(&line->jobs);
        *line = pool->lines.items[--pool->lines.count];
    } else if (line->first > left) {
        memmove(line->jobs.items, line->jobs.items + line->first, left * sizeof(Waiting));
        line->jobs.count = left;
        line->first = 0;
    }
}

static void fill(ModelPool *pool, uint32_t node)
{
    for (;;) {
        Line *best = NULL;
        for (size_t i = 0; i < pool->lines.count; i++) {
            Line *line = &pool->lines.items[i];
            if (fits(pool, line->shape, node) &&
                (!best || line->jobs.items[line->first].turn < best->jobs.items[best->first].turn))
                best = line;
        }
        if (!best)
            return;
        start(pool, best->shape, best->jobs.items[best->first], node);
        drop_first(pool, best);
    }
}

static uint64_t key_of(JobShape shape)
{
    return hash_mix(hash_mix((uint64_t)shape.cores << 32 | shape.gpus) + shape.memory_mib);
}

void model_pool_submit(ModelPool *pool, uint32_t job, JobShape shape, int64_t runtime_us)
{
    Waiting waiting = {pool->turns++, job, runtime_us};
    size_t at = 0;
    while (at < pool->lines.count && key_of(pool->lines.items[at].shape) != key_of(shape))
        at++;
    for (uint32_t node = 0; at == pool->lines.count && node < pool->setup.cluster->node_count; node++)
        if (fits(pool, shape, node)) {
            start(pool, shape, waiting, node);
            return;
        }
    if (at == pool->lines.count)
        vec_push(&pool->lines, (Line){.shape = shape});
    vec_push(&pool->lines.items[at].jobs, waiting);
    look_by(pool, pool->now_us);
}

static void begin_switch(ModelPool *pool, uint32_t index, NodeState state)
{
    const Node *node = &pool->setup.cluster->nodes[index];
    set_berth(pool, index, berth_empty(node, state));
    heap_push(&pool->events,
              pool->now_us + us_from_seconds(state == NODE_BOOTING ? node->boot_s : node->shutdown_s),
              EVENT_SWITCHED + index);
    pool->machines[index].boots += state == NODE_BOOTING;
    pool->machines[index].boots_next = false;
}

static void end_switch(ModelPool *pool, uint32_t index)
{
    const Machine *machine = &pool->machines[index];
    if (machine->boots_next) {
        begin_switch(pool, index, NODE_BOOTING);
        return;
    }
    set_berth(pool, index,
              berth_empty(&pool->setup.cluster->nodes[index],
                          machine->berth.state == NODE_BOOTING ? NODE_ON : NODE_OFF));
    fill(pool, index);
}

static Want want_of(const Line *line)
{
    JobShape shape = line->shape;
    double count = (double)(line->jobs.count - line->first) * (shape.spans ? shape.cores : 1);
    return (Want){.key = key_of(shape),
                  .count = (uint32_t)fmin(count, UINT32_MAX),
                  .cores = shape.spans ? 1 : shape.cores,
                  .gpus = shape.gpus,
                  .memory_mib = shape.memory_mib,
                  .is_gang = shape.spans,
                  .first = line->jobs.items[line->first].turn};
}

static void look(ModelPool *pool)
{
    pool->queue.wants.count = 0;
    for (size_t i = 0; i < pool->lines.count; i++)
        vec_push(&pool->queue.wants, want_of(&pool->lines.items[i]));
    for (uint32_t i = 0; i < pool->setup.cluster->node_count; i++) {
        pool->berths[i] = pool->machines[i].berth;
        pool->berths[i].state = pool->machines[i].boots_next ? NODE_BOOTING : pool->berths[i].state;
    }
    const Decisions *decisions =
        steward_step(pool->setup.steward, us_to_seconds(pool->now_us), pool->berths, &pool->queue);
    pool->look_us = NEVER_US;
    look_by(pool, decisions->next_step_us);
    for (size_t i = 0; i < decisions->actions.count; i++) {
        const Action *action = &decisions->actions.items[i];
        Machine *machine = &pool->machines[action->node];
        if (machine->berth.state == NODE_HALTING)
            machine->boots_next = true;
        else
            begin_switch(pool, action->node, action->kind == ACTION_SWITCH_ON ? NODE_BOOTING : NODE_HALTING);
    }
}

int64_t model_pool_next_us(const ModelPool *pool)
{
    return pool->events.count && pool->events.items[0].key < pool->look_us ? pool->events.items[0].key
                                                                           : pool->look_us;
}

void model_pool_advance(ModelPool *pool, int64_t until_us)
{
    while (pool->now_us < until_us || model_pool_next_us(pool) <= until_us) {
        int64_t next_us = model_pool_next_us(pool) < until_us ? model_pool_next_us(pool) : until_us;
        if (next_us > pool->now_us)
            pool->totals.peak_w = fmax(pool->totals.peak_w, pool->watts);
        pool->now_us = next_us;
        while (pool->events.count && pool->events.items[0].key <= next_us) {
            uint64_t event = heap_pop(&pool->events).value;
            if (event >= EVENT_SWITCHED) {
                end_switch(pool, (uint32_t)event);
                continue;
            }
            Piece piece = pool->pieces.items[event];
            vec_push(&pool->unused_pieces, (uint32_t)event);
            occupy(pool, piece, false);
            fill(pool, piece.node);
        }
        if (pool->look_us <= next_us)
            look(pool);
    }
}

bool model_pool_is_busy(const ModelPool *pool)
{
    return pool->pieces.count > pool->unused_pieces.count ||
           (pool->lines.count && model_pool_next_us(pool) != NEVER_US);
}

ModelPoolTotals model_pool_totals(ModelPool *pool)
{
    pool->totals.boots = 0;
    for (uint32_t i = 0; i < pool->setup.cluster->node_count; i++) {
        settle(pool, i);
        uint64_t boots = pool->machines[i].boots;
        pool->totals.boots += boots;
        pool->totals.most_boots = boots > pool->totals.most_boots ? boots : pool->totals.most_boots;
    }
    pool->totals.energy.basis = BASIS_MODELLED;
    return pool->totals;
}
