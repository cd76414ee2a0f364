#include "model/pool/slots.h"
#include "service/rerun/passage.h"

// An attempt on a node.
typedef struct {
    int64_t start_us, end_us;
    uint32_t task, node;
} Stay;

typedef struct {
    Passages *all;
    VEC(Stay) stays; // in order of start
} Reader;

static int take_attempt(void *context, const ImportedAttempt *attempt)
{
    Reader *reader = context;
    const Graph *graph = &reader->all->logged->graph;
    const Observation *end = &attempt->end;
    if (end->task >= graph->task_count ||
        (end->node != NO_INDEX && end->node >= reader->all->own->node_count))
        return -1;
    Passage *passage = &reader->all->passages[end->task];
    if (passage->start_us == NO_TIME)
        *passage = (Passage){.ready_us = attempt->ready_us,
                             .held_us = attempt->start_us,
                             .start_us = attempt->start_us,
                             .node = end->node};
    int64_t span_us = end->time_us - attempt->start_us;
    passage->busy_us += span_us;
    passage->success_us = end->code == OUTCOME_SUCCEEDED ? span_us : passage->success_us;
    passage->load_s +=
        end->usage.cpu_s >= 0 ? end->usage.cpu_s : graph->needs[end->task].cores * us_to_seconds(span_us);
    passage->released_us =
        attempt->released_us > passage->released_us ? attempt->released_us : passage->released_us;
    if (end->node != NO_INDEX)
        vec_push(&reader->stays, (Stay){attempt->start_us, end->time_us, end->task, end->node});
    return 0;
}

static void follow_edges(Passages *all)
{
    const Graph *graph = &all->logged->graph;
    for (uint32_t place = 0; place < graph->task_count; place++) {
        uint32_t task = graph->order[place];
        Passage *passage = &all->passages[task];
        for (uint32_t i = graph->parents.start[task]; i < graph->parents.start[task + 1]; i++) {
            int64_t released_us = all->passages[graph->parents.items[i]].released_us;
            passage->after_us = released_us > passage->after_us ? released_us : passage->after_us;
        }
        if (passage->start_us == NO_TIME)
            passage->released_us = passage->after_us;
    }
}

static void find_holds(const Reader *reader)
{
    const Passages *all = reader->all;
    Heap *busy = NEW(Heap, all->own->node_count);
    for (const Stay *stay = reader->stays.items; stay < reader->stays.items + reader->stays.count; stay++) {
        Passage *passage = &all->passages[stay->task];
        uint32_t size = all->own->nodes[stay->node].cores, cores = all->logged->graph.needs[stay->task].cores;
        int64_t from_us =
            passage->ready_us == NO_TIME && all->has_edges ? passage->after_us : passage_ready_us(passage);
        from_us = slots_take(&busy[stay->node], size, cores, from_us);
        slots_hold(&busy[stay->node], size, cores, stay->end_us);
        if (stay->start_us == passage->start_us && from_us < passage->held_us)
            passage->held_us = from_us;
    }
    for (uint32_t node = 0; node < all->own->node_count; node++)
        vec_free(&busy[node]);
    free(busy);
}

int passages_read(Passages *all, StoredRun *run, Error *error)
{
    uint32_t count = all->logged->graph.task_count;
    all->passages = NEW(Passage, count);
    for (uint32_t task = 0; task < count; task++)
        all->passages[task] = (Passage){.ready_us = NO_TIME, .start_us = NO_TIME, .node = NO_INDEX};
    Reader reader = {.all = all};
    int result = stored_imported_attempts(run, take_attempt, &reader, error);
    if (result == 0) {
        follow_edges(all);
        find_holds(&reader);
    }
    vec_free(&reader.stays);
    return result;
}

Heap passages_in_order(const Passages *all)
{
    Heap order = {0};
    for (uint32_t task = 0; task < all->logged->graph.task_count; task++)
        if (all->passages[task].start_us != NO_TIME)
            heap_push(&order, passage_ready_us(&all->passages[task]), task);
    return order;
}
