#include "model/workflow/priors.h"

#include <math.h>

#include "base/memory.h"

// A shorter time is mostly rounding, and would swamp a mean of logarithms.
#define LEAST_SECONDS 1e-3

enum {
    FITTING_SWEEPS = 100
};

typedef struct {
    double sum, weight;
} Mean;

// A timing with its names looked up. Kinds past the workflow's own belong to other workflows.
typedef struct {
    uint32_t task, kind;
    uint32_t untimed_type; // the type of node, if its speed is yet to be fitted
    double seconds;        // at speed 1, or else on that type
} Sample;

typedef VEC(Sample) Samples;

static void mean_add(Mean *mean, double value)
{
    mean->sum += value;
    mean->weight++;
}

static double mean_of(Mean mean)
{
    return mean.weight > 0 ? mean.sum / mean.weight : NAN;
}

static double log_seconds(double seconds)
{
    return log(fmax(seconds, LEAST_SECONDS));
}

static double *unknowns(size_t count)
{
    double *values = NEW(double, count);
    for (size_t i = 0; i < count; i++)
        values[i] = NAN;
    return values;
}

// Takes a node's overhead and speed out of a timing. A type that the cluster lacks counts as speed 1.
static void remove_node(Sample *sample, const Node *node, const char *kind)
{
    double speed = node_speed(node, kind);
    sample->seconds = fmax(sample->seconds - node->task_overhead_s, 0) * (isnan(speed) ? 1 : speed);
    if (isnan(speed))
        sample->untimed_type = node->type;
}

static Samples look_up(const Workflow *workflow, const Cluster *cluster, const Timing *timings, size_t count,
                       Names *kinds)
{
    Names types = {0};
    VEC(const Node *) examples = {0};
    for (uint32_t i = 0; i < cluster->node_count; i++)
        if (names_intern(&types, cluster->type_names[cluster->nodes[i].type]) == examples.count)
            vec_push(&examples, &cluster->nodes[i]);
    for (uint32_t kind = 0; kind < workflow->graph.kind_count; kind++)
        names_intern(kinds, workflow->graph.kind_names[kind]);

    Samples samples = {0};
    for (const Timing *timing = timings; timing < timings + count; timing++) {
        if (!isfinite(timing->seconds) || timing->seconds < 0)
            continue;
        Sample sample = {NO_INDEX, names_intern(kinds, timing->kind), NO_INDEX, timing->seconds};
        // Generated workflows reuse names such as ID001, so a task is the same only if its kind is.
        uint32_t task = timing->task ? names_find(&workflow->task_names, timing->task) : NO_INDEX;
        if (task != NO_INDEX && workflow->graph.needs[task].kind == sample.kind)
            sample.task = task;
        uint32_t type = timing->node_type ? names_find(&types, timing->node_type) : NO_INDEX;
        if (type < examples.count)
            remove_node(&sample, examples.items[type], timing->kind);
        vec_push(&samples, sample);
    }
    vec_free(&examples);
    names_free(&types);
    return samples;
}

// A type whose speed stays unknown counts as speed 1.
static double work_of(const Sample *sample, const double *type_speed)
{
    bool fitted = sample->untimed_type != NO_INDEX && !isnan(type_speed[sample->untimed_type]);
    return sample->seconds * (fitted ? type_speed[sample->untimed_type] : 1);
}

// The mean logarithm of each kind's work.
static Mean *kind_means(const Samples *samples, size_t kind_count, const double *type_speed)
{
    Mean *means = NEW(Mean, kind_count);
    for (size_t i = 0; i < samples->count; i++)
        mean_add(&means[samples->items[i].kind], log_seconds(work_of(&samples->items[i], type_speed)));
    return means;
}

static int by_kind_and_type(const void *left, const void *right)
{
    const Sample *a = left, *b = right;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    return (a->untimed_type > b->untimed_type) - (a->untimed_type < b->untimed_type);
}

// One typical sample for each kind on each type. A kind that ran on one type alone compares nothing.
static Samples comparisons(const Samples *samples)
{
    Sample *sorted = memory_copy(samples->items, samples->count, sizeof *sorted);
    qsort(sorted, samples->count, sizeof *sorted, by_kind_and_type);
    Samples typical = {0};
    for (size_t first = 0, end = 0; first < samples->count; first = end) {
        Mean mean = {0};
        for (; end < samples->count && by_kind_and_type(&sorted[first], &sorted[end]) == 0; end++)
            mean_add(&mean, log_seconds(sorted[end].seconds));
        Sample sample = sorted[first];
        sample.seconds = exp(mean_of(mean));
        if ((first > 0 && sorted[first - 1].kind == sample.kind) ||
            (end < samples->count && sorted[end].kind == sample.kind))
            vec_push(&typical, sample);
    }
    free(sorted);
    return typical;
}

// Fits log seconds = kind's work - type's speed, by turns. A type that was compared with none stays unknown.
static double *fit_speeds(const Samples *samples, size_t kind_count, uint32_t type_count)
{
    double *speed = unknowns(type_count);
    bool one_type = true;
    for (size_t i = 1; i < samples->count; i++)
        one_type &= samples->items[i].untimed_type == samples->items[0].untimed_type;
    if (one_type) {
        // It is then the measure of all work.
        if (samples->count > 0 && samples->items[0].untimed_type != NO_INDEX)
            speed[samples->items[0].untimed_type] = 1;
        return speed;
    }
    Samples typical = comparisons(samples);
    for (int sweep = 0; sweep < FITTING_SWEEPS; sweep++) {
        Mean *work = kind_means(&typical, kind_count, speed), *gaps = NEW(Mean, type_count);
        for (size_t i = 0; i < typical.count; i++) {
            const Sample *sample = &typical.items[i];
            if (sample->untimed_type != NO_INDEX)
                mean_add(&gaps[sample->untimed_type],
                         mean_of(work[sample->kind]) - log_seconds(sample->seconds));
        }
        for (uint32_t type = 0; type < type_count; type++)
            speed[type] = exp(mean_of(gaps[type]));
        free(work);
        free(gaps);
    }
    vec_free(&typical);
    return speed;
}

Priors priors_learn(const Workflow *workflow, const Cluster *cluster, const Timing *timings, size_t count)
{
    if (count == 0)
        return (Priors){0};
    const Graph *graph = &workflow->graph;
    Names kinds = {0};
    Samples samples = look_up(workflow, cluster, timings, count, &kinds);
    Priors priors = {
        .task_s = unknowns(graph->task_count),
        .kind_s = unknowns(graph->kind_count),
        .type_speed = fit_speeds(&samples, kinds.list.count, cluster->type_count),
    };
    // Each run counts as much as all before it together.
    for (size_t i = 0; i < samples.count; i++) {
        const Sample *sample = &samples.items[i];
        if (sample->task == NO_INDEX)
            continue;
        double *known = &priors.task_s[sample->task], work = work_of(sample, priors.type_speed);
        *known = isnan(*known) ? work : (*known + work) / 2;
    }
    Mean *means = kind_means(&samples, kinds.list.count, priors.type_speed);
    for (uint32_t kind = 0; kind < graph->kind_count; kind++)
        priors.kind_s[kind] = exp(mean_of(means[kind]));
    free(means);
    vec_free(&samples);
    names_free(&kinds);
    return priors;
}

void priors_free(Priors *priors)
{
    free(priors->task_s);
    free(priors->kind_s);
    free(priors->type_speed);
    *priors = (Priors){0};
}
