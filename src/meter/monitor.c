#include "meter/monitor.h"

#include <math.h>
#include <string.h>

#include "base/system/clock.h"
#include "meter/coverage.h"
#include "meter/sampler.h"

#define HOLD_US (120 * SECOND_US) // for a meter to come back, so that a gap is filled from both its sides
#define SERIES_STEP_US 100000
#define PEAK_WINDOW_S 0.5 // a counter's steps make shorter windows jump
#define MOST_PART_WATTS 3000.0
#define MOST_TIMES_BUSY 20

typedef struct {
    int64_t start_us, end_us;
    double model_j;
    CpuUse cpu;
} Window;

// What is kept of one source.
typedef struct {
    ComponentTotal total;
    bool in_outage;
    double begun_j; // the track's total at the beginning
    Series series;
} Tally;

typedef struct {
    VEC(Source) sources;
    VEC(Tally) tallies; // one for each source
    VEC(Window) windows;
    int64_t cut_us;
    Coverage coverage;
    bool off;
    double model_watts; // in the last window without a gap
    double unseen_j;    // modelled for want of any channel
    double seconds;
} Watch;

struct Monitor {
    Sampler *sampler;
    const Cluster *cluster;
    const MeterChoice *choices;
    Watch *watches;
    SpanListener listener;
    bool ended;
};

static bool covers_whole(const Channel *channel)
{
    return channel->component == COMPONENT_NODE || channel->component == COMPONENT_BATTERY;
}

// Of two supplies one may rest, and so may any part.
static void allow_zero(const Watch *watch)
{
    size_t wholes = 0;
    for (size_t i = 0; i < watch->sources.count; i++)
        wholes += watch->sources.items[i].track->channel.component == COMPONENT_NODE &&
                  watch->sources.items[i].meter->named;
    for (size_t i = 0; i < watch->sources.count; i++) {
        Track *track = watch->sources.items[i].track;
        track->is_off = watch->off && covers_whole(&track->channel);
        track->may_be_zero = watch->off || wholes > 1 || !covers_whole(&track->channel);
    }
}

static double most_watts(const Node *node, const MeterChoice *choice, const Meter *meter,
                         const Channel *channel)
{
    if (choice->most_watts > 0 && (!choice->named || choice->named == meter))
        return choice->most_watts;
    if (channel->component == COMPONENT_NODE && !node->watts_assumed)
        return fmin(MOST_TIMES_BUSY * node_on_watts(node, node->cores, node->gpus, 0), MOST_NODE_WATTS);
    bool is_chip = channel->component == COMPONENT_PACKAGE || channel->component == COMPONENT_DRAM ||
                   channel->component == COMPONENT_GPU;
    return is_chip ? MOST_PART_WATTS : MOST_NODE_WATTS;
}

static void add_track(void *context, const Meter *meter, Track *track)
{
    Monitor *monitor = context;
    uint32_t node = track->channel.node;
    Watch *watch = &monitor->watches[node];
    track->listener = monitor->listener;
    track->most_watts =
        most_watts(&monitor->cluster->nodes[node], &monitor->choices[node], meter, &track->channel);
    vec_push(&watch->sources, (Source){meter, track, false, false});
    vec_push(&watch->tallies,
             (Tally){.total.peak_watts = NAN, .series = {.node = node, .channel = track->channel.name}});
    allow_zero(watch);
}

Monitor *monitor_start(MeterSet *set, const Cluster *cluster, Error *error)
{
    Monitor *monitor = NEW(Monitor, 1);
    *monitor =
        (Monitor){.cluster = cluster, .choices = set->choices, .watches = NEW(Watch, cluster->node_count)};
    for (uint32_t node = 0; node < cluster->node_count; node++)
        monitor->watches[node].off = set->nodes_may_be_off;
    monitor->sampler = sampler_start(&set->meters, add_track, monitor, error);
    if (monitor->sampler)
        return monitor;
    monitor_stop(monitor);
    return NULL;
}

void monitor_stop(Monitor *monitor)
{
    if (!monitor)
        return;
    sampler_stop(monitor->sampler);
    for (Watch *watch = monitor->watches; watch < monitor->watches + monitor->cluster->node_count; watch++) {
        for (size_t i = 0; i < watch->tallies.count; i++) {
            vec_free(&watch->tallies.items[i].series.times_us);
            vec_free(&watch->tallies.items[i].series.watts);
        }
        vec_free(&watch->sources);
        vec_free(&watch->tallies);
        vec_free(&watch->windows);
    }
    free(monitor->watches);
    free(monitor);
}

void monitor_await(Monitor *monitor)
{
    sampler_await_first(monitor->sampler);
}

bool monitor_watches(const Monitor *monitor, uint32_t node)
{
    sampler_lock(monitor->sampler);
    bool watched = monitor->choices[node].named || monitor->watches[node].sources.count > 0;
    sampler_unlock(monitor->sampler);
    return watched;
}

void monitor_set_on(Monitor *monitor, uint32_t node, bool on)
{
    sampler_lock(monitor->sampler);
    monitor->watches[node].off = !on;
    allow_zero(&monitor->watches[node]);
    sampler_unlock(monitor->sampler);
}

void monitor_begin(Monitor *monitor, int64_t time_us)
{
    sampler_read_now(monitor->sampler, time_us, true);
    sampler_lock(monitor->sampler);
    monitor->ended = false;
    for (Watch *watch = monitor->watches; watch < monitor->watches + monitor->cluster->node_count; watch++) {
        watch->cut_us = time_us;
        for (size_t i = 0; i < watch->tallies.count; i++) {
            watch->tallies.items[i].total = (ComponentTotal){.peak_watts = NAN};
            watch->tallies.items[i].in_outage = false;
            watch->tallies.items[i].begun_j = track_joules_at(watch->sources.items[i].track, time_us);
            if (watch->seconds > 0)
                watch->sources.items[i].track->readings = 0;
        }
        watch->unseen_j = watch->seconds = 0;
    }
    sampler_unlock(monitor->sampler);
}

void monitor_cut(Monitor *monitor, uint32_t node, int64_t time_us, double model_j, CpuUse cpu)
{
    Watch *watch = &monitor->watches[node];
    vec_push(&watch->windows, (Window){watch->cut_us, time_us, model_j, cpu});
    watch->cut_us = time_us;
}

void monitor_end(Monitor *monitor, int64_t time_us)
{
    sampler_read_now(monitor->sampler, time_us, false);
    monitor->ended = true;
}

static bool is_ready(const Monitor *monitor, uint32_t node, const Window *window)
{
    const Watch *watch = &monitor->watches[node];
    int64_t age_us = clock_steady_us() - window->end_us;
    if (monitor->choices[node].named && watch->sources.count == 0)
        return monitor->ended || age_us > HOLD_US;
    for (size_t i = 0; i < watch->sources.count && !monitor->ended; i++) {
        const Source *source = &watch->sources.items[i];
        bool matters = source->counted || (watch->coverage == COVERAGE_NONE && source->meter->named);
        if (source->track->last_us < window->end_us &&
            age_us < (matters ? HOLD_US : source->track->patience_us))
            return false;
    }
    return true;
}

// Takes the window from a track in steps, which make its series.
static Portion take_window(Track *track, Series *series, const Window *window)
{
    Portion whole = {.peak_watts = NAN};
    for (int64_t start_us = window->start_us, end_us; start_us < window->end_us; start_us = end_us) {
        end_us = start_us + SERIES_STEP_US;
        for (size_t i = 0; i < track->spans.count && track->spans.items[i].start_us <= start_us; i++)
            end_us = track->spans.items[i].end_us > end_us ? track->spans.items[i].end_us : end_us;
        if (end_us + SERIES_STEP_US / 2 > window->end_us || track->spans.count == 0)
            end_us = window->end_us;
        Portion step = track_take(track, start_us, end_us);
        whole = (Portion){whole.measured_j + step.measured_j, whole.guessed_j + step.guessed_j,
                          whole.gap_s + step.gap_s, whole.outage_s + step.outage_s,
                          fmax(whole.peak_watts, step.peak_watts)};
        if (track->channel.component < COMPONENT_GPU_TASKS) {
            vec_push(&series->times_us, end_us);
            vec_push(&series->watts,
                     step.gap_s > 0 ? NAN : step.measured_j / us_to_seconds(end_us - start_us));
        }
    }
    return whole;
}

static void add_to_tally(Tally *tally, const Portion *portion, double filled_j, double seconds)
{
    ComponentTotal *total = &tally->total;
    total->joules += portion->measured_j + filled_j;
    total->modelled_j += filled_j;
    total->peak_watts = fmax(total->peak_watts, portion->peak_watts);
    if (portion->gap_s == 0 && seconds >= PEAK_WINDOW_S)
        total->peak_watts = fmax(total->peak_watts, portion->measured_j / seconds);
    total->outages += portion->outage_s > 0 && !tally->in_outage;
    total->outage_s += portion->outage_s;
    tally->in_outage = portion->outage_s > 0;
}

static size_t count_host_sources(const Watch *watch)
{
    size_t count = 0;
    for (size_t i = 0; i < watch->sources.count; i++)
        count += watch->sources.items[i].counted &&
                 watch->sources.items[i].track->channel.component != COMPONENT_GPU;
    return count;
}

// A gap gets the readings on either side of it, moved by as much as the node's own model has moved since.
static double fill_gap(const Watch *watch, const Node *node, const Source *source, const Portion *portion,
                       double model_watts)
{
    if (portion->gap_s == 0)
        return 0;
    if (!source->counted || source->track->channel.component == COMPONENT_GPU)
        return isnan(portion->guessed_j) ? 0 : portion->guessed_j;
    double share_s = portion->gap_s / (double)count_host_sources(watch);
    if (!(portion->guessed_j > 0))
        return model_watts * share_s;
    bool follows_model = !node->watts_assumed && watch->model_watts > 0;
    return fmax(portion->guessed_j + (follows_model ? (model_watts - watch->model_watts) * share_s : 0), 0);
}

static Measurement measure(Watch *watch, const Node *node, const Window *window)
{
    Measurement result = {window->start_us, window->end_us, window->cpu, .joules = 0};
    double seconds = us_to_seconds(window->end_us - window->start_us),
           model_watts = seconds > 0 ? window->model_j / seconds : 0;
    for (size_t i = 0; i < watch->sources.count; i++) {
        const Source *source = &watch->sources.items[i];
        Portion portion = take_window(source->track, &watch->tallies.items[i].series, window);
        double filled_j = fill_gap(watch, node, source, &portion, model_watts),
               joules = portion.measured_j + filled_j;
        add_to_tally(&watch->tallies.items[i], &portion, filled_j, seconds);
        Component component = source->track->channel.component;
        result.joules += source->counted ? joules : 0;
        result.modelled_j += source->counted ? filled_j : 0;
        result.gpu_j += source->counted && component == COMPONENT_GPU ? joules : 0;
        result.gpu_tasks_j += component == COMPONENT_GPU_TASKS ? joules : 0;
        result.gpu_others_j += component == COMPONENT_GPU_OTHERS ? joules : 0;
    }
    result.is_partial = watch->coverage != COVERAGE_WHOLE;
    if (result.modelled_j == 0)
        watch->model_watts = model_watts;
    if (watch->coverage <= COVERAGE_GPUS) {
        result.joules += window->model_j;
        result.modelled_j += window->model_j;
        watch->unseen_j += window->model_j;
    }
    watch->seconds += seconds;
    return result;
}

bool monitor_next(Monitor *monitor, uint32_t node, Measurement *measurement)
{
    Watch *watch = &monitor->watches[node];
    const MeterChoice *choice = &monitor->choices[node];
    sampler_lock(monitor->sampler);
    bool ready = watch->windows.count > 0 && is_ready(monitor, node, watch->windows.items);
    // The choice then stands, so that one figure covers the same things from start to end.
    if (ready && watch->coverage <= COVERAGE_GPUS)
        watch->coverage =
            coverage_choose(watch->sources.items, watch->sources.count, choice->sum, choice->named);
    if (ready) {
        *measurement = measure(watch, &monitor->cluster->nodes[node], watch->windows.items);
        memmove(watch->windows.items, watch->windows.items + 1, --watch->windows.count * sizeof(Window));
    }
    sampler_unlock(monitor->sampler);
    return ready;
}

void monitor_listen(Monitor *monitor, SpanListener listener)
{
    sampler_lock(monitor->sampler);
    monitor->listener = listener;
    for (Watch *watch = monitor->watches; watch < monitor->watches + monitor->cluster->node_count; watch++)
        for (size_t i = 0; i < watch->sources.count; i++)
            watch->sources.items[i].track->listener = listener;
    sampler_unlock(monitor->sampler);
}

double monitor_joules_so_far(Monitor *monitor, uint32_t node, int64_t now_us, bool *covers_host)
{
    const Watch *watch = &monitor->watches[node];
    const MeterChoice *choice = &monitor->choices[node];
    sampler_lock(monitor->sampler);
    Coverage coverage =
        watch->coverage > COVERAGE_GPUS
            ? watch->coverage
            : coverage_choose(watch->sources.items, watch->sources.count, choice->sum, choice->named);
    double joules = 0;
    for (size_t i = 0; i < watch->sources.count; i++)
        if (watch->sources.items[i].counted)
            joules +=
                track_joules_at(watch->sources.items[i].track, now_us) - watch->tallies.items[i].begun_j;
    sampler_unlock(monitor->sampler);
    *covers_host = coverage > COVERAGE_GPUS;
    return joules;
}

static ComponentTotal total_of(const Source *source, const Tally *tally, double seconds, Arena *arena)
{
    const Track *track = source->track;
    ComponentTotal total = tally->total;
    total.node = track->channel.node;
    total.name = arena_copy_text(arena, track->channel.name);
    total.meter = arena_copy_text(arena, source->meter->ops->name);
    total.covers = component_name(track->channel.component);
    total.counted = source->counted && (track->alive || total.joules > 0);
    total.readings = track->readings;
    if (!track->alive && !total.counted)
        total.joules = NAN;
    total.peak_watts = track->alive ? fmax(total.peak_watts, total.joules / seconds) : NAN;
    total.fault = total.outages && *track->fault ? arena_copy_text(arena, track->fault) : NULL;
    return total;
}

// A misspelt name would otherwise make the total too small without a word.
static void add_missing_parts(const Watch *watch, uint32_t node, const char *const *sum, Arena *arena,
                              ComponentTotals *totals)
{
    for (; sum && *sum && watch->sources.count > 0; sum++) {
        size_t i = 0;
        while (i < watch->sources.count && strcmp(watch->sources.items[i].track->channel.name, *sum) != 0)
            i++;
        if (i == watch->sources.count)
            vec_push(totals,
                     (ComponentTotal){
                         node, arena_copy_text(arena, *sum), MISSING_PART, "sensor", .joules = NAN,
                         .peak_watts = NAN, .outages = 1, .outage_s = watch->seconds,
                         .fault = "'sum' names it, but no channel has that name, so the total lacks it"});
    }
}

void monitor_totals(Monitor *monitor, uint32_t node, Arena *arena, ComponentTotals *totals)
{
    const Watch *watch = &monitor->watches[node];
    const Meter *named = monitor->choices[node].named;
    bool named_is_shown = false;
    sampler_lock(monitor->sampler);
    for (size_t i = 0; i < watch->sources.count; i++) {
        const Source *source = &watch->sources.items[i];
        named_is_shown |= source->meter == named;
        if (!source->is_mirror && source->track->channel.component < COMPONENT_GPU_TASKS)
            vec_push(totals, total_of(source, &watch->tallies.items[i], watch->seconds, arena));
    }
    if (named && !named_is_shown) {
        const char *kind = arena_copy_text(arena, named->ops->name),
                   *fault = sampler_fault(monitor->sampler, named);
        vec_push(totals,
                 (ComponentTotal){node, kind, kind, "node", .joules = NAN, .peak_watts = NAN, .outages = 1,
                                  .outage_s = watch->seconds,
                                  .fault = arena_copy_text(arena, *fault ? fault : "no reading came")});
    }
    add_missing_parts(watch, node, monitor->choices[node].sum, arena, totals);
    if (watch->unseen_j > 0) {
        vec_push(totals, component_of_model(node, watch->unseen_j));
        totals->items[totals->count - 1].covers = watch->coverage == COVERAGE_GPUS ? "host" : "node";
    }
    sampler_unlock(monitor->sampler);
}

int monitor_drain_series(Monitor *monitor, SeriesTaker *take, void *context, Error *error)
{
    int result = 0;
    sampler_lock(monitor->sampler);
    for (Watch *watch = monitor->watches; watch < monitor->watches + monitor->cluster->node_count; watch++)
        for (size_t i = 0; i < watch->tallies.count; i++) {
            Series *series = &watch->tallies.items[i].series;
            if (result == 0 && take && series->watts.count > 0 && !watch->sources.items[i].is_mirror)
                result = take(context, series, error);
            series->watts.count = series->times_us.count = 0;
        }
    sampler_unlock(monitor->sampler);
    return result;
}
