#include "service/profile/profiler.h"

#include <string.h>

#include "model/energy/comparison.h"
#include "service/profile/sharing.h"

#define GPU_ENERGY "(GPU)"
#define CLOSE_POLL_S 0.001   // between reads of a counter while its step is due
#define NOTABLE_OTHERS 0.1   // of the program's CPU time
#define NOTABLE_OPEN 0.05    // of the energy
#define NOTABLE_BLUR_S 0.001 // the variance of sampled time, for each second of the run

enum {
    MOST_STEPS = 1 << 17
};

typedef struct {
    const Track *track;
    Trace trace;
} Heard;

typedef struct {
    Bench *bench;
    const Trial *trial;
    const Algebra *algebra;
    Objects objects;
    Watcher *watcher;
    VEC(Heard) heard;
    int64_t asked_us;
    double modelled_j, told_j; // for the program's windows
} Profiler;

static void hear_span(void *context, const Track *track, const Span *span)
{
    Profiler *profiler = context;
    size_t at = 0;
    while (at < profiler->heard.count && profiler->heard.items[at].track != track)
        at++;
    if (at == profiler->heard.count)
        vec_push(&profiler->heard, (Heard){.track = track});
    Trace *trace = &profiler->heard.items[at].trace;
    if (!span->is_gap)
        trace_add(trace, (Step){us_to_seconds(span->start_us), us_to_seconds(span->end_us), span->joules},
                  track->channel.is_counter);
    if (trace->steps.count < MOST_STEPS)
        return;
    Steps joined =
        trace_join(trace, 4 * (us_to_seconds(span->end_us) - trace->steps.items[0].start_s) / MOST_STEPS);
    vec_free(&trace->steps);
    trace->steps = joined;
}

static double model_watts(const void *node, double busy_cores)
{
    return node_on_watts(node, fmin(busy_cores, ((const Node *)node)->cores), 0, 0);
}

static double joules_so_far(void *context, int64_t now_us, double busy_cores)
{
    Profiler *profiler = context;
    bool covers_host;
    double joules = monitor_joules_so_far(profiler->bench->monitor, 0, now_us, &covers_host);
    profiler->modelled_j +=
        model_watts(profiler->bench->node, busy_cores) * us_to_seconds(now_us - profiler->asked_us);
    profiler->asked_us = now_us;
    return profiler->told_j = fmax(profiler->told_j, covers_host ? joules : joules + profiler->modelled_j);
}

static void on_edge(void *context, bool begins, int64_t time_us)
{
    Profiler *profiler = context;
    if (begins)
        profiler->asked_us = time_us;
    (begins ? watcher_begin : watcher_end)(profiler->watcher, time_us);
}

static bool covers(const ComponentTotal *total, const char *what)
{
    return strcmp(total->covers, what) == 0;
}

// Release its steps.
static Supply supply_of(const Profiler *profiler, const ComponentTotal *total, Profile *profile)
{
    Supply supply = {profile_part(profile, component_label(total), total->counted), total->counted,
                     .joules = total->joules};
    const Heard *heard = profiler->heard.items;
    size_t at = 0;
    while (at < profiler->heard.count && (strcmp(heard[at].track->channel.name, total->name) != 0 ||
                                          !covers(total, component_name(heard[at].track->channel.component))))
        at++;
    if (at == profiler->heard.count)
        return supply;
    supply.trace.poll_s = heard[at].track->channel.is_counter ? CLOSE_POLL_S : 0;
    double origin_s = us_to_seconds(profiler->trial->start_us);
    for (size_t i = 0; i < heard[at].trace.steps.count; i++) {
        Step step = heard[at].trace.steps.items[i];
        if (step.joules > 0 || !heard[at].track->channel.is_counter)
            vec_push(&supply.trace.steps,
                     (Step){step.start_s - origin_s, step.end_s - origin_s, step.joules});
    }
    return supply;
}

// A meter of the whole node sees its GPUs too.
static void take_out_gpus(const Profiler *profiler, Sharer *sharer, Supply *whole, Profile *profile)
{
    const ComponentTotals *totals = &profiler->trial->components;
    double share = whole->counted ? whole->joules / profiler->trial->energy.total_j : 1;
    for (size_t i = 0; i < totals->count; i++) {
        if (!covers(&totals->items[i], "gpu") || !component_stands_alone(totals, i) ||
            totals->items[i].counted)
            continue;
        Supply gpu = supply_of(profiler, &totals->items[i], profile);
        double joules = fmin(share * gpu.joules, whole->joules);
        trace_subtract(&whole->trace, &gpu.trace, share);
        whole->joules -= joules;
        sharer_set_aside(sharer, whole, GPU_ENERGY, joules);
        vec_free(&gpu.trace.steps);
    }
}

static Attribution attribute_modelled(const Profiler *profiler, const Scene *scene, double joules)
{
    const Trial *trial = profiler->trial;
    const Node *node = profiler->bench->node;
    double above_idle_j = fmax(0, joules - node->idle_watts * trial->seconds);
    double others_j =
        trial->other_cpu_s > 0 ? above_idle_j * trial->other_cpu_s / (trial->other_cpu_s + trial->cpu_s) : 0;
    Attribution attribution = attribute_by_model(scene, model_watts, node, joules - others_j);
    attribution.others_j = others_j;
    return attribution;
}

// Kernels run late, so the function that waits for a GPU is not the one that gave it work.
static void add_component(const Profiler *profiler, Sharer *sharer, const ComponentTotal *total,
                          Profile *profile)
{
    bool is_functions = sharer->tree == &profile->functions;
    Supply supply = supply_of(profiler, total, profile);
    if (is_functions && !component_is_modelled(total) && (covers(total, "node") || covers(total, "battery")))
        take_out_gpus(profiler, sharer, &supply, profile);
    if (is_functions && covers(total, "gpu"))
        sharer_set_aside(sharer, &supply, GPU_ENERGY, supply.joules);
    else if (component_is_modelled(total))
        sharer_add(sharer, &supply, attribute_modelled(profiler, &sharer->scene, supply.joules));
    else
        sharer_add(sharer, &supply,
                   attribute(profiler->algebra, &sharer->scene, &supply.trace, supply.joules));
    vec_free(&supply.trace.steps);
}

static void mark_others(const Trial *trial, Timeline *timeline)
{
    for (size_t i = 0, at = 0; i < timeline->slices.count; i++) {
        Slice *slice = &timeline->slices.items[i];
        while (at + 1 < trial->moments.count && trial->moments.items[at].time_s < slice->end_s)
            at++;
        slice->others_s = (float)(trial->moments.items[at].other_cores * (slice->end_s - slice->start_s));
    }
}

static void fill_tree(Profiler *profiler, Sightings *sightings, CallTree *tree, Profile *profile)
{
    if (!sightings)
        return;
    mark_others(profiler->trial, &sightings->timeline);
    Sharer sharer = sharer_create(sightings, &profiler->objects, tree);
    const ComponentTotals *totals = &profiler->trial->components;
    for (size_t i = 0; i < totals->count; i++)
        if (component_stands_alone(totals, i))
            add_component(profiler, &sharer, &totals->items[i], profile);
    sharer_free(&sharer);
}

// Whether much is unresolved that the looks, and not the meter, may have been too slow for.
static bool wants_quicker_looks(const Sightings *sightings, const CallTree *tree, const Trial *trial)
{
    if (!sightings || trial->energy.basis == BASIS_MODELLED)
        return false;
    const Timeline *timeline = &sightings->timeline;
    double blur = 0, *joules = NEW(double, tree->routines.count), open_j = 0;
    for (size_t i = 0; i < timeline->presences.count; i++)
        blur += pow(timeline->presences.items[i].blur_s, 2);
    for (size_t i = 0; i < tree->paths.count; i++)
        joules[tree->paths.items[i].routine] += tree->paths.items[i].own.joules;
    for (size_t i = 0; i < tree->routines.count; i++)
        if (tree->routines.items[i].margin_j > RESOLVED_WITHIN * joules[i])
            open_j += joules[i];
    free(joules);
    return open_j > NOTABLE_OPEN * trial->energy.total_j && blur > NOTABLE_BLUR_S * trial->seconds;
}

static void fill_profile(Profiler *profiler, Profile *profile)
{
    const Trial *trial = profiler->trial;
    Watched watched = watcher_finish(profiler->watcher, profile);
    fill_tree(profiler, watched.functions, &profile->functions, profile);
    fill_tree(profiler, watched.regions, &profile->regions, profile);
    if (wants_quicker_looks(watched.functions, &profile->functions, trial) ||
        wants_quicker_looks(watched.regions, &profile->regions, trial))
        profile_note(profile, "some functions or regions come and go between samples; a higher --rate or a "
                              "longer run may resolve them");
    if (names_find(&profile->functions.texts, GPU_ENERGY) != NO_INDEX && !watched.regions)
        profile_note(profile,
                     "GPU kernels run late, so their energy goes to no function; mark regions to divide it");
    if (trial->energy.basis != BASIS_MODELLED &&
        trial->other_cpu_s > NOTABLE_OTHERS * fmax(trial->cpu_s, 1) &&
        names_find(&profile->functions.texts, OTHER_PROCESSES) == NO_INDEX)
        profile_note(
            profile,
            "other processes were busy too, and what they drew could not be told apart and is included");
}

int profiler_run(Bench *bench, const WatchOptions *options, char *const *argv, Trial *trial, Profile *profile,
                 Error *error)
{
    *trial = (Trial){0};
    Profiler profiler = {bench, trial, .algebra = algebra_load(error)};
    if (profiler.algebra && objects_open(&profiler.objects, error) == 0)
        profiler.watcher = watcher_create(options, &profiler.objects, joules_so_far, &profiler, error);
    int status = -1;
    if (profiler.watcher) {
        bench->observer = (BenchObserver){watcher_environment(profiler.watcher), on_edge, &profiler};
        monitor_listen(bench->monitor, (SpanListener){hear_span, &profiler});
        status = bench_run(bench, argv, trial, error);
        monitor_listen(bench->monitor, (SpanListener){0});
        bench->observer = (BenchObserver){0};
    }
    if (status == 0) {
        profile->event = options->event ? arena_copy_text(&profile->arena, options->event) : NULL;
        fill_profile(&profiler, profile);
    }
    watcher_destroy(profiler.watcher);
    objects_close(&profiler.objects);
    for (size_t i = 0; i < profiler.heard.count; i++)
        vec_free(&profiler.heard.items[i].trace.steps);
    vec_free(&profiler.heard);
    return status;
}
