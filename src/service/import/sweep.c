#include "base/containers/heap.h"
#include "service/import/study.h"

typedef struct {
    Study *study;
    const Visitor *visitor;
    void *context;
    Occupancy *nodes;
    VEC(Running) running;
    Indices unused;
    Heap ends;
    uint32_t last_chosen;
} Sweep;

uint32_t running_node(const Study *study, const Running *running, uint32_t index)
{
    const Lists *sites = &study->site_nodes;
    return index == 0 ? running->first_node : sites->items[sites->start[running->job.site] + index];
}

static void settle(Sweep *sweep, uint32_t node, int64_t time_us)
{
    Occupancy *held = &sweep->nodes[node];
    if (time_us > held->settled_us) {
        sweep->visitor->stretch(sweep->context, node, held, time_us);
        held->settled_us = time_us;
    }
}

static void move(Sweep *sweep, const Running *running, int64_t time_us, int sign)
{
    for (uint32_t i = 0; i < running->node_count; i++) {
        uint32_t node = running_node(sweep->study, running, i);
        settle(sweep, node, time_us);
        Occupancy *held = &sweep->nodes[node];
        held->cores += sign * running->each.cores;
        held->gpus += sign * running->each.gpus;
        held->load = fmax(held->load + sign * running->each.load, 0);
        held->billed_w += sign * running->each.billed_w;
        held->billed += (uint32_t)sign * running->each.billed;
        // Rounding must leave nothing behind on an empty node.
        if ((held->jobs += (uint32_t)sign) == 0)
            *held = (Occupancy){.settled_us = held->settled_us};
    }
}

// For a job that names no node: the next with room, or else simply the next.
static uint32_t choose_node(Sweep *sweep, double cores)
{
    const Cluster *cluster = sweep->study->cluster;
    for (uint32_t tried = 0; tried <= cluster->node_count; tried++) {
        uint32_t node = sweep->last_chosen;
        if (sweep->nodes[node].cores + cores <= cluster->nodes[node].cores)
            break;
        sweep->last_chosen = (node + 1) % cluster->node_count;
    }
    return sweep->last_chosen;
}

static Running describe(Sweep *sweep, const Job *job)
{
    Running running = {.job = *job, .first_node = NO_INDEX};
    Job *own = &running.job;
    if (job->state > JOB_RUNNING)
        return running;
    int64_t first_us = sweep->study->log.first_us;
    own->ready_us = job->ready_us == NO_TIME ? NO_TIME : job->ready_us - first_us;
    own->submit_us = job->submit_us == NO_TIME ? own->ready_us : job->submit_us - first_us;
    own->start_us -= first_us;
    own->end_us -= first_us;
    own->released_us -= first_us;
    double seconds = us_to_seconds(job->end_us - job->start_us);
    double load = seconds > 0 && job->usage.cpu_s >= 0 ? fmin(job->usage.cpu_s / seconds, 1e8) : NAN;
    double cores = job->cores ? job->cores : fmax(round(load), 1);
    const Lists *sites = &sweep->study->site_nodes;
    running.node_count = job->site == NO_INDEX ? 1 : lists_length(sites, job->site);
    if (running.node_count > 0)
        running.first_node =
            job->site == NO_INDEX ? choose_node(sweep, cores) : sites->items[sites->start[job->site]];
    // Cores that are only guessed from the load are no more than the node has, if that is known yet.
    if (!job->cores && running.node_count == 1 && sweep->study->cluster->nodes[running.first_node].cores > 0)
        cores = fmin(cores, sweep->study->cluster->nodes[running.first_node].cores);
    double share = running.node_count ? 1.0 / running.node_count : 1;
    bool is_billed = job->billed_j > 0 && seconds > 0;
    running.each = (Occupancy){.cores = cores * share,
                               .gpus = job->gpus * share,
                               .load = (isnan(load) ? cores : load) * share,
                               .billed_w = is_billed ? job->billed_j / seconds * share : 0,
                               .billed = is_billed};
    return running;
}

static void begin(Sweep *sweep, const Job *job, const char *name)
{
    Running running = describe(sweep, job);
    move(sweep, &running, running.job.start_us, 1);
    if (sweep->visitor->begin)
        sweep->visitor->begin(sweep->context, &running, name);
    if (job->state > JOB_RUNNING)
        return;
    if (sweep->unused.count == 0) {
        vec_push(&sweep->unused, (uint32_t)sweep->running.count);
        vec_push(&sweep->running, running);
    }
    uint32_t slot = sweep->unused.items[--sweep->unused.count];
    sweep->running.items[slot] = running;
    heap_push(&sweep->ends, running.job.end_us, slot);
}

static int end_until(Sweep *sweep, int64_t time_us, Error *error)
{
    while (sweep->ends.count > 0 && sweep->ends.items[0].key <= time_us) {
        uint32_t slot = (uint32_t)heap_pop(&sweep->ends).value;
        const Running *running = &sweep->running.items[slot];
        move(sweep, running, running->job.end_us, -1);
        vec_push(&sweep->unused, slot);
        if (sweep->visitor->end && sweep->visitor->end(sweep->context, running, error) < 0)
            return -1;
    }
    return 0;
}

int sweep_run(Study *study, const Visitor *visitor, void *context, Error *error)
{
    Sweep sweep = {.study = study, .visitor = visitor, .context = context};
    sweep.nodes = NEW(Occupancy, study->cluster->node_count);
    Job job;
    const char *name;
    int more = job_log_rewind(&study->log, error);
    while (more == 0 && (more = job_log_next(&study->log, &job, &name, error)) > 0) {
        more =
            end_until(&sweep, job.state > JOB_RUNNING ? NEVER_US : job.start_us - study->log.first_us, error);
        begin(&sweep, &job, name);
    }
    more = more < 0 ? -1 : end_until(&sweep, NEVER_US, error);
    for (uint32_t node = 0; node < study->cluster->node_count; node++)
        settle(&sweep, node, study->window_us);
    free(sweep.nodes);
    vec_free(&sweep.running);
    vec_free(&sweep.unused);
    vec_free(&sweep.ends);
    return more;
}
