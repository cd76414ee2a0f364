#include "meter/relay.h"

#include <string.h>

#include "base/text.h"
#include "meter/bench.h"
#include "meter/wrapper_report.h"

enum {
    MOST_REPORT_BYTES = 64 << 20 // two weeks of one task
};

typedef struct {
    int64_t start_us, end_us;
    double watts;
} Stretch;

typedef VEC(Stretch) Stretches;

typedef struct {
    Measurement measurement; // as modelled
    Stretches seen;          // from the report that covers most of it
} Window;

typedef struct {
    uint32_t workflow, task;
    int64_t start_us;
} Running;

typedef struct {
    VEC(Window) windows;
    size_t taken;
    VEC(Running) running;
    int64_t cut_us;
    ComponentTotals components; // summed over reports, which overlap in time, so only their proportions hold
    double reported_j, measured_j, modelled_j;
    uint32_t attempts, reports;
    double unreported_s; // of the attempts that brought none
    Series series;
} Watch;

typedef struct {
    uint32_t workflow, task;
    Text text;
} Report;

struct Relay {
    Watch *watches;
    uint32_t node_count;
    VEC(Report) reports;
    Arena arena; // for the components' names
    bool ended;
};

Relay *relay_create(uint32_t node_count)
{
    Relay *relay = NEW(Relay, 1);
    *relay = (Relay){NEW(Watch, node_count), .node_count = node_count};
    for (uint32_t node = 0; node < node_count; node++)
        relay->watches[node].series = (Series){.node = node, .channel = "node"};
    return relay;
}

void relay_destroy(Relay *relay)
{
    if (!relay)
        return;
    for (Watch *watch = relay->watches; watch < relay->watches + relay->node_count; watch++) {
        for (size_t i = 0; i < watch->windows.count; i++)
            vec_free(&watch->windows.items[i].seen);
        vec_free(&watch->windows);
        vec_free(&watch->running);
        vec_free(&watch->components);
        vec_free(&watch->series.times_us);
        vec_free(&watch->series.watts);
    }
    for (size_t i = 0; i < relay->reports.count; i++)
        vec_free(&relay->reports.items[i].text);
    vec_free(&relay->reports);
    arena_free(&relay->arena);
    free(relay->watches);
    free(relay);
}

static Report *find_report(const Relay *relay, uint32_t workflow, uint32_t task)
{
    for (size_t i = 0; i < relay->reports.count; i++)
        if (relay->reports.items[i].workflow == workflow && relay->reports.items[i].task == task)
            return &relay->reports.items[i];
    return NULL;
}

void relay_keep_report(Relay *relay, uint32_t workflow, uint32_t task, const char *bytes, size_t length)
{
    if (!find_report(relay, workflow, task))
        vec_push(&relay->reports, (Report){.workflow = workflow, .task = task});
    Text *text = &find_report(relay, workflow, task)->text;
    if (text->count < MOST_REPORT_BYTES)
        text_add_bytes(text, bytes, length);
}

void relay_cut(Relay *relay, uint32_t node, int64_t time_us, double model_j, CpuUse cpu)
{
    Watch *watch = &relay->watches[node];
    vec_push(&watch->windows,
             (Window){.measurement = {watch->cut_us, time_us, cpu, model_j, .modelled_j = model_j}});
    watch->cut_us = time_us;
}

static int64_t length_of(const Stretches *stretches)
{
    int64_t length_us = 0;
    for (size_t i = 0; i < stretches->count; i++)
        length_us += stretches->items[i].end_us - stretches->items[i].start_us;
    return length_us;
}

// The node's clock is not ours, so the report is laid in the middle of the time that the attempt was seen to
// take.
static void lay_over_windows(Watch *watch, const Trial *trial, int64_t start_us, int64_t end_us)
{
    int64_t origin_us = (start_us + end_us - us_from_seconds(trial->seconds)) / 2;
    size_t left = trial->moments.count;
    for (size_t i = watch->windows.count; i-- > watch->taken;) {
        Window *window = &watch->windows.items[i];
        const Measurement *bounds = &window->measurement;
        if (bounds->end_us <= start_us)
            return;
        Stretches seen = {0}; // the latest first
        for (; left > 0; left--) {
            const Moment *moment = &trial->moments.items[left - 1];
            int64_t from_us = origin_us + (left > 1 ? us_from_seconds(moment[-1].time_s) : 0),
                    to_us = origin_us + us_from_seconds(moment->time_s);
            Stretch inside = {from_us > bounds->start_us ? from_us : bounds->start_us,
                              to_us < bounds->end_us ? to_us : bounds->end_us, moment->watts};
            if (inside.end_us > inside.start_us && inside.watts >= 0 && inside.watts < MOST_NODE_WATTS)
                vec_push(&seen, inside);
            if (from_us < bounds->start_us)
                break;
        }
        if (length_of(&seen) > length_of(&window->seen)) {
            vec_free(&window->seen);
            window->seen = seen;
        } else {
            vec_free(&seen);
        }
    }
}

static void add_components(Relay *relay, Watch *watch, const Trial *trial)
{
    watch->reports++;
    watch->reported_j += trial->energy.total_j;
    for (size_t i = 0; i < trial->components.count; i++) {
        const ComponentTotal *part = &trial->components.items[i];
        size_t place = 0;
        while (place < watch->components.count &&
               strcmp(watch->components.items[place].name, part->name) != 0)
            place++;
        if (place == watch->components.count)
            vec_push(&watch->components,
                     (ComponentTotal){watch->series.node, arena_copy_text(&relay->arena, part->name),
                                      arena_copy_text(&relay->arena, part->meter),
                                      arena_copy_text(&relay->arena, part->covers), .peak_watts = NAN});
        ComponentTotal *total = &watch->components.items[place];
        total->counted |= part->counted;
        total->joules += isnan(part->joules) ? 0 : part->joules;
        total->peak_watts = fmax(total->peak_watts, part->peak_watts);
    }
}

static bool read_report(Relay *relay, Watch *watch, const Text *text, int64_t start_us, int64_t end_us)
{
    Arena arena = {0};
    Trial trial;
    bool is_measured = wrapper_report_parse(text->items, text->count, &arena, &trial, &(Error){0}) == 0 &&
                       trial.energy.basis == BASIS_MEASURED && trial.energy.total_j > 0;
    if (is_measured) {
        lay_over_windows(watch, &trial, start_us, end_us);
        add_components(relay, watch, &trial);
    }
    trial_free(&trial);
    arena_free(&arena);
    return is_measured;
}

static void end_attempt(Relay *relay, const Observation *end, const Report *report)
{
    Watch *watch = &relay->watches[end->node];
    for (size_t i = 0; i < watch->running.count; i++) {
        Running running = watch->running.items[i];
        if (running.workflow != end->workflow || running.task != end->task)
            continue;
        watch->running.items[i] = watch->running.items[--watch->running.count];
        watch->attempts++;
        if (!report || !read_report(relay, watch, &report->text, running.start_us, end->time_us))
            watch->unreported_s += us_to_seconds(end->time_us - running.start_us);
        return;
    }
}

void relay_observe(Relay *relay, const Observation *observation, bool is_relayed)
{
    if (observation->kind == OBSERVED_TASK_STARTED && is_relayed)
        vec_push(&relay->watches[observation->node].running,
                 (Running){observation->workflow, observation->task, observation->time_us});
    if (observation->kind != OBSERVED_TASK_ENDED)
        return;
    Report *report = find_report(relay, observation->workflow, observation->task);
    if (is_relayed)
        end_attempt(relay, observation, report);
    if (report) {
        vec_free(&report->text);
        *report = relay->reports.items[--relay->reports.count];
    }
}

void relay_end(Relay *relay)
{
    relay->ended = true;
}

static void add_point(Series *series, int64_t time_us, double watts)
{
    vec_push(&series->times_us, time_us);
    vec_push(&series->watts, watts);
}

static Measurement measure(Watch *watch, const Window *window)
{
    Measurement result = window->measurement;
    int64_t told_us = result.start_us;
    double seen_j = 0;
    for (size_t i = window->seen.count; i-- > 0; told_us = window->seen.items[i].end_us) {
        const Stretch *stretch = &window->seen.items[i];
        if (stretch->start_us > told_us)
            add_point(&watch->series, stretch->start_us, NAN);
        add_point(&watch->series, stretch->end_us, stretch->watts);
        seen_j += stretch->watts * us_to_seconds(stretch->end_us - stretch->start_us);
    }
    if (told_us < result.end_us)
        add_point(&watch->series, result.end_us, NAN);
    if (window->seen.count > 0)
        result.modelled_j *= 1 - (double)length_of(&window->seen) / (double)(result.end_us - result.start_us);
    result.joules = seen_j + result.modelled_j;
    watch->measured_j += seen_j;
    watch->modelled_j += result.modelled_j;
    return result;
}

bool relay_next(Relay *relay, uint32_t node, Measurement *measurement)
{
    Watch *watch = &relay->watches[node];
    if (watch->taken == watch->windows.count)
        return false;
    Window *window = &watch->windows.items[watch->taken];
    for (size_t i = 0; i < watch->running.count && !relay->ended; i++)
        if (watch->running.items[i].start_us < window->measurement.end_us)
            return false;
    *measurement = measure(watch, window);
    vec_free(&window->seen);
    if (2 * ++watch->taken >= watch->windows.count) {
        watch->windows.count -= watch->taken;
        memmove(watch->windows.items, watch->windows.items + watch->taken,
                watch->windows.count * sizeof *window);
        watch->taken = 0;
    }
    return true;
}

void relay_totals(const Relay *relay, uint32_t node, Arena *arena, ComponentTotals *totals)
{
    const Watch *watch = &relay->watches[node];
    for (size_t i = 0; i < watch->components.count; i++) {
        ComponentTotal total = watch->components.items[i];
        total.joules *= watch->measured_j / watch->reported_j;
        vec_push(totals, total);
    }
    if (watch->reports < watch->attempts) {
        char *fault =
            text_format_in(arena, "%u of %u attempts brought no reading; try 'wattflow doctor' on that node",
                           watch->attempts - watch->reports, watch->attempts);
        vec_push(totals, (ComponentTotal){node, "wrapper", "wrapper", "node", .joules = NAN,
                                          .peak_watts = NAN, .outages = watch->attempts - watch->reports,
                                          .outage_s = watch->unreported_s, .fault = fault});
    }
    if (watch->modelled_j > 0)
        vec_push(totals, component_of_model(node, watch->modelled_j));
}

int relay_drain_series(Relay *relay, SeriesTaker *take, void *context, Error *error)
{
    for (Watch *watch = relay->watches; watch < relay->watches + relay->node_count; watch++) {
        if (take(context, &watch->series, error) < 0)
            return -1;
        watch->series.watts.count = watch->series.times_us.count = 0;
    }
    return 0;
}
