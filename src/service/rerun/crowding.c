// Files come from one submit host, so tasks that stage at the same time slow one another. The crowd is the
// sum, over the running tasks, of the share of its time that each one's kind spends staging. For each kind,
// a straight line gives its time from the crowd that it met.
#include "service/rerun/passage.h"

// A slope is believed only from this many tasks, and if it is this many standard errors above 0.
#define LEAST_TASKS 10
#define LEAST_STANDARD_ERRORS 3

typedef struct {
    double count, staging_s, crowd, seconds; // sums
    double crowd_spread, spread, product;    // sums of the products of deviations
} Kind;

static bool shows_staging(const Passages *all, const Passage *passage)
{
    return passage_used_a_node(passage) && passage->ready_us != NO_TIME && !all->has_other_users;
}

static int64_t span_of(const Passage *passage)
{
    return passage->start_us - passage->held_us + passage->busy_us;
}

static void measure_crowds(const Passages *all, Crowding *crowding)
{
    uint32_t count = all->logged->graph.task_count;
    Heap changes = {0};
    for (uint32_t task = 0; task < count; task++) {
        const Passage *passage = &all->passages[task];
        if (crowding[task].weight > 0 && span_of(passage) > 0) {
            heap_push(&changes, passage->held_us, task);
            heap_push(&changes, passage->held_us + span_of(passage), task);
        }
    }
    double *marks = NEW(double, count), crowd = 0, area = 0;
    for (int64_t time_us = 0; changes.count > 0;) {
        HeapItem change = heap_pop(&changes);
        const Passage *passage = &all->passages[change.value];
        Crowding *own = &crowding[change.value];
        area += crowd * (double)(change.key - time_us);
        time_us = change.key;
        bool begins = time_us == passage->held_us;
        crowd += begins ? own->weight : -own->weight;
        if (begins)
            marks[change.value] = area;
        else
            own->seen = (float)((area - marks[change.value]) / (double)span_of(passage));
    }
    free(marks);
    vec_free(&changes);
}

// Seconds for each unit of the crowd. With no crowd at all, a task still takes no less than no time.
static double slope_of(const Kind *kind)
{
    if (kind->count < LEAST_TASKS || kind->crowd_spread <= 1e-6 * kind->count)
        return 0;
    double slope = kind->product / kind->crowd_spread;
    double variance = fmax(kind->spread - slope * kind->product, 0) / (kind->count - 2) / kind->crowd_spread;
    return slope > LEAST_STANDARD_ERRORS * sqrt(variance) ? fmin(slope, kind->seconds / kind->crowd) : 0;
}

static void add_deviations(Kind *kind, double crowd, double seconds)
{
    crowd -= kind->crowd / kind->count;
    seconds -= kind->seconds / kind->count;
    kind->crowd_spread += crowd * crowd;
    kind->spread += seconds * seconds;
    kind->product += crowd * seconds;
}

uint32_t crowding_learn(const Passages *all, Crowding *crowding)
{
    const Graph *graph = &all->logged->graph;
    Kind *kinds = NEW(Kind, graph->kind_count);
    Indices tasks = {0};
    for (uint32_t task = 0; task < graph->task_count; task++) {
        const Passage *passage = &all->passages[task];
        if (!shows_staging(all, passage) || span_of(passage) == 0)
            continue;
        Kind *kind = &kinds[graph->needs[task].kind];
        kind->count++;
        kind->staging_s += us_to_seconds(passage->start_us - passage->held_us);
        kind->seconds += us_to_seconds(span_of(passage));
        vec_push(&tasks, task);
    }
    const uint32_t *end = tasks.items + tasks.count;
    for (const uint32_t *task = tasks.items; task < end; task++) {
        const Kind *kind = &kinds[graph->needs[*task].kind];
        crowding[*task].weight = (float)(kind->staging_s / kind->seconds);
    }
    measure_crowds(all, crowding);
    for (const uint32_t *task = tasks.items; task < end; task++)
        kinds[graph->needs[*task].kind].crowd += crowding[*task].seen;
    for (const uint32_t *task = tasks.items; task < end; task++)
        add_deviations(&kinds[graph->needs[*task].kind], crowding[*task].seen,
                       us_to_seconds(span_of(&all->passages[*task])));
    uint32_t slowed = 0;
    for (const uint32_t *task = tasks.items; task < end; task++) {
        const Kind *kind = &kinds[graph->needs[*task].kind];
        Crowding *own = &crowding[*task];
        double slope = slope_of(kind);
        own->cost =
            (float)(slope / (kind->seconds / kind->count + slope * (own->seen - kind->crowd / kind->count)));
        // Only moving files is slowed, and a task's output is taken to need no longer than its input did.
        const Passage *passage = &all->passages[*task];
        double moving = 2 * (double)(passage->start_us - passage->held_us) / (double)span_of(passage);
        own->cost = own->cost * own->seen > moving ? (float)(moving / own->seen) : own->cost;
        // An inferred order holds the tasks to the log's pace already, so a larger crowd would count twice.
        own->most = all->has_edges ? INFINITY : own->seen;
        slowed += slope > 0;
    }
    vec_free(&tasks);
    free(kinds);
    return slowed;
}
