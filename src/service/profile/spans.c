#include "service/profile/spans.h"

#include <string.h>

#include "format/spans.h"
#include "record/profile.h"
#include "service/profile/sharing.h"

#define TRAILING_MEAN_S 1.0 // as NVIDIA's cards report it
#define LEAST_COVERED 0.5   // of the spans' time
#define NOTABLE_SHIFT 0.05  // of a span's joules

enum {
    MOST_FITS_TOLD = 4,
    MOST_OPEN = 256
};

typedef struct {
    ImportedSpans *result;
    const char *path, *power_path;
    SpanList spans;
    PowerLog log;
    Sightings sightings;
    int64_t start_us, end_us; // on the spans' clock
    int64_t offset_us;
    double gap_s; // the longest time that any channel misses
} Study;

typedef struct {
    const TimedSpan *span;
    uint32_t path;
} OpenSpan;

typedef VEC(OpenSpan) OpenSpans;

static bool holds(const TimedSpan *outer, const TimedSpan *inner)
{
    return outer->lane == inner->lane && outer->end_us >= inner->end_us &&
           (outer->start_us < inner->start_us || outer->end_us > inner->end_us);
}

static void open_span(Study *study, OpenSpans *open, const TimedSpan *span)
{
    CallTree *tree = &study->sightings.tree;
    size_t after = open->count;
    while (after > 0 && !holds(open->items[after - 1].span, span))
        after--;
    uint32_t path = tree_path(tree, after ? open->items[after - 1].path : NO_INDEX,
                              tree_routine(tree, names_at(&study->spans.names, span->name), ""), UNRANKED);
    tree->paths.items[path].own.calls++;
    if (span->end_us > span->start_us)
        vec_push(open, (OpenSpan){span, path});
}

// Time goes to the innermost spans. Those that merely overlap run side by side.
static void add_slice(Study *study, const OpenSpans *open, int64_t from_us, int64_t to_us)
{
    Sightings *sightings = &study->sightings;
    double seconds = us_to_seconds(to_us - from_us);
    for (size_t i = 0; i < open->count; i++) {
        size_t later = i + 1;
        while (later < open->count && !holds(open->items[i].span, open->items[later].span))
            later++;
        if (later < open->count)
            continue;
        sightings->tree.paths.items[open->items[i].path].own.seconds += seconds;
        timeline_add(&sightings->timeline, activity_of(open->items[i].path, false), seconds);
    }
    if (open->count == 0)
        sightings_add_remainder(sightings, "(between spans)", seconds);
    timeline_cut(&sightings->timeline, us_to_seconds(from_us - study->start_us),
                 us_to_seconds(to_us - study->start_us));
}

static int lay_out(Study *study, Error *error)
{
    const TimedSpan *next = study->spans.list.items, *end = next + study->spans.list.count;
    OpenSpans open = {0};
    int64_t now_us = study->start_us = next->start_us;
    while (open.count <= MOST_OPEN) {
        size_t kept = 0;
        for (size_t i = 0; i < open.count; i++)
            if (open.items[i].span->end_us > now_us)
                open.items[kept++] = open.items[i];
        for (open.count = kept; next < end && next->start_us == now_us && open.count <= MOST_OPEN; next++)
            open_span(study, &open, next);
        int64_t until_us = next < end ? next->start_us : NEVER_US;
        for (size_t i = 0; i < open.count; i++)
            until_us = open.items[i].span->end_us < until_us ? open.items[i].span->end_us : until_us;
        if (until_us == NEVER_US || open.count > MOST_OPEN)
            break;
        add_slice(study, &open, now_us, until_us);
        now_us = until_us;
    }
    study->end_us = now_us;
    bool is_crowded = open.count > MOST_OPEN;
    vec_free(&open);
    if (is_crowded)
        return error_set(error, ERROR_INPUT, "%s: more than %d spans are open at once", study->path,
                         MOST_OPEN);
    return study->end_us > study->start_us
               ? 0
               : error_set(error, ERROR_INPUT, "%s: the spans take no time", study->path);
}

static bool is_trailing_mean(const PowerChannel *channel)
{
    return !channel->is_counter && (strcasestr(channel->name, "average") || strcasestr(channel->name, "avg"));
}

// Returns how much of the spans' time it covers.
static double fill_trace(const Study *study, const PowerChannel *channel, Trace *trace)
{
    const PowerReading *readings = channel->readings.items;
    int64_t origin_us = study->start_us - study->offset_us;
    double length_s = us_to_seconds(study->end_us - study->start_us), covered_s = 0;
    for (size_t i = 1; i < channel->readings.count; i++) {
        Step step = {us_to_seconds(readings[i - 1].time_us - origin_us),
                     us_to_seconds(readings[i].time_us - origin_us), 0};
        step.joules = readings[i].watts * (step.end_s - step.start_s);
        if (isnan(step.joules))
            continue;
        covered_s += fmax(0, fmin(step.end_s, length_s) - fmax(step.start_s, 0));
        trace_add(trace, step, channel->is_counter);
    }
    if (channel->is_counter) {
        trace->steps.count -= trace->steps.count && trace->steps.items[trace->steps.count - 1].joules == 0;
        trace->poll_s = us_to_seconds(readings[channel->readings.count - 1].time_us - readings[0].time_us) /
                        (double)(channel->readings.count - 1);
    }
    trace->blur_s = is_trailing_mean(channel) ? TRAILING_MEAN_S : 0;
    return covered_s;
}

static void note_fit(Profile *profile, const char *channel, const Scene *scene,
                     const Attribution *attribution)
{
    double *joules = NEW(double, scene->subject_count);
    for (uint32_t path = 0; path < scene->path_count; path++)
        joules[scene->subjects[path]] += attribution->path_j[path];
    for (uint32_t i = 0, told = 0; i < scene->subject_count && told < MOST_FITS_TOLD; i++) {
        double above_j = attribution->verdicts[i].above_fit_j;
        if (fabs(above_j) <= NOTABLE_SHIFT * joules[i])
            continue;
        told++;
        profile_note(profile,
                     "%s: %s was read at its edges, where steps are split by time; a fit gives it %+.1f%%",
                     channel, profile->regions.routines.items[i].name, -100 * above_j / joules[i]);
    }
    free(joules);
}

static int add_channel(Study *study, const Algebra *algebra, Sharer *sharer, const PowerChannel *channel,
                       Error *error)
{
    Supply supply = {profile_part(&study->result->profile, channel->name, true), true, .joules = NAN};
    double length_s = us_to_seconds(study->end_us - study->start_us),
           covered_s = fill_trace(study, channel, &supply.trace);
    study->gap_s = fmax(study->gap_s, length_s - covered_s);
    if (covered_s >= LEAST_COVERED * length_s) {
        Attribution attribution = attribute(algebra, &sharer->scene, &supply.trace, NAN);
        note_fit(&study->result->profile, channel->name, &sharer->scene, &attribution);
        sharer_add(sharer, &supply, attribution);
    }
    vec_free(&supply.trace.steps);
    if (covered_s >= LEAST_COVERED * length_s)
        return 0;
    return error_set(error, ERROR_INPUT,
                     "'%s' in %s covers only %.0f%% of the spans' time; it starts %.3f s after they do, and "
                     "--power-offset moves it",
                     channel->name, study->power_path, 100 * covered_s / length_s,
                     us_to_seconds(channel->readings.items[0].time_us + study->offset_us - study->start_us));
}

static int share_power(Study *study, Error *error)
{
    const Algebra *algebra = algebra_load(error);
    if (!algebra)
        return -1;
    const PowerChannel *channels = study->log.channels.items;
    Profile *profile = &study->result->profile;
    size_t direct = 0;
    for (size_t i = 0; i < study->log.channels.count; i++)
        direct += !is_trailing_mean(&channels[i]);
    Sharer sharer = sharer_create(&study->sightings, NULL, &profile->regions);
    sharer.scene.shortest_s = INFINITY;
    for (size_t i = 0; i < study->spans.list.count; i++)
        sharer.scene.shortest_s =
            fmin(sharer.scene.shortest_s,
                 us_to_seconds(study->spans.list.items[i].end_us - study->spans.list.items[i].start_us));
    int status = 0;
    for (size_t i = 0; i < study->log.channels.count && status == 0; i++)
        if (direct && is_trailing_mean(&channels[i]))
            profile_note(
                profile,
                "'%s' is taken for a mean of another column, and left out; --power-columns chooses otherwise",
                channels[i].name);
        else
            status = add_channel(study, algebra, &sharer, &channels[i], error);
    sharer_free(&sharer);
    return status;
}

static int keep(Study *study, Error *error)
{
    Summary *summary = &study->result->summary;
    Profile *profile = &study->result->profile;
    double length_s = us_to_seconds(study->end_us - study->start_us), joules = 0;
    for (size_t i = 0; i < profile->regions.paths.count; i++)
        joules += profile->regions.paths.items[i].own.joules;
    bool has_gaps = study->gap_s > 1e-6 * length_s;
    if (has_gaps)
        profile_note(profile, "the power log misses %.3g s of the spans' time, which is filled from the fit",
                     study->gap_s);
    uint32_t count = (uint32_t)study->spans.list.count;
    *summary = (Summary){
        .verb = "import",
        .name = basename(study->path),
        .state = RUN_SUCCEEDED,
        .tasks = count,
        .done = count,
        .makespan_s = length_s,
        .goal_met = true,
        .energy = {.tasks_j = joules, .total_j = joules, .basis = has_gaps ? BASIS_MIXED : BASIS_MEASURED},
        .energy_note = text_format_in(&profile->arena, "from %s", study->power_path)};
    Record *record = record_create(&(RecordStart){"import", summary->name, &(Cluster){0}, NULL}, error);
    int status =
        !record || record_profile(record, profile, error) < 0 ? -1 : record_finish(record, summary, error);
    summary->run = status == 0 ? arena_copy_text(&profile->arena, summary->run) : NULL;
    record_destroy(record);
    return status;
}

int import_spans(const char *path, const PowerSource *power, double offset_s, ImportedSpans *result,
                 Error *error)
{
    *result = (ImportedSpans){.profile.method = PROFILED_SPANS};
    Study study = {result, path, power->paths[0], .offset_us = llround(offset_s * 1e6)};
    PowerSource source = *power;
    source.prefers_counters = true;
    int status = spans_read(&study.spans, path, error) < 0 ||
                         power_log_read(&study.log, &source, &result->notes, error) < 0
                     ? -1
                     : 0;
    if (status == 0 && study.log.is_total)
        status = error_set(error, ERROR_INPUT, "%s holds only a total, and spans need readings over time",
                           study.power_path);
    if (status == 0)
        status = lay_out(&study, error) < 0 || share_power(&study, error) < 0 ? -1 : keep(&study, error);
    sightings_free(&study.sightings);
    power_log_free(&study.log);
    spans_free(&study.spans);
    return status;
}

void imported_spans_free(ImportedSpans *result)
{
    profile_free(&result->profile);
    notes_free(&result->notes);
}
