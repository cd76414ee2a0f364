#include "meter/track.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/microseconds.h"

#define SHORTEST_SPAN_US 10000 // quicker readings share a span
#define COUNTER_STEP_S 2.0     // a counter may move in steps this far apart
#define RECENT_S 2.0

void track_fail(Track *track, const char *reason)
{
    track->broken = true;
    snprintf(track->fault, sizeof track->fault, "%s", reason);
}

static void fail_with_watts(Track *track, double watts)
{
    track->broken = true;
    snprintf(track->fault, sizeof track->fault, "a reading of %g W is impossible", watts);
}

static void add_span(Track *track, Span span, double value)
{
    if (track->listener.hear)
        track->listener.hear(track->listener.context, track, &span);
    Span *last = track->spans.count ? &track->spans.items[track->spans.count - 1] : NULL;
    if (last && !track->channel.is_counter && !last->is_outage && !span.is_outage &&
        span.end_us - last->start_us < SHORTEST_SPAN_US) {
        last->end_us = span.end_us;
        last->joules += span.joules;
        last->peak_watts = span.peak_watts > last->peak_watts ? span.peak_watts : last->peak_watts;
    } else {
        vec_push(&track->spans, span);
    }
    track->total_j += span.is_gap ? 0 : span.joules;
    track->last_us = span.end_us;
    track->step_us = span.end_us - span.start_us;
    track->last_value = value;
    track->broken = false;
}

static Span span_until(Track *track, int64_t time_us)
{
    bool late = time_us - track->last_us > track->patience_us;
    if (late && !track->broken)
        track_fail(track, "no reading came");
    return (Span){track->last_us, time_us, .peak_watts = NAN, .is_outage = track->broken,
                  .still_us = track->read_us};
}

static void add_watts(Track *track, int64_t time_us, double watts)
{
    if (watts < 0 || watts > track->most_watts || (watts == 0 && !track->may_be_zero)) {
        fail_with_watts(track, watts);
        return;
    }
    if (!track->last_us) {
        track->last_us = time_us;
        track->last_value = watts;
        track->broken = false;
    }
    Span span = span_until(track, time_us);
    span.is_gap = span.is_outage;
    span.joules = (track->last_value + watts) / 2 * us_to_seconds(span.end_us - span.start_us);
    span.peak_watts = watts;
    track->last_watts = watts;
    track->alive |= watts > 0 || track->is_off;
    add_span(track, span, watts);
}

static bool may_rest(const Track *track)
{
    return track->channel.component >= COMPONENT_CORE;
}

// The joules since the last reading, or NAN if the counter cannot tell.
static double counted_since(Track *track, const Span *span, double value)
{
    double seconds = us_to_seconds(span->end_us - span->start_us), range_j = track->channel.range_j;
    double joules = value - track->last_value + (value < track->last_value ? range_j : 0);
    double expected_j = track->last_watts * seconds;
    if (joules < 0 || joules > track->most_watts * (seconds + COUNTER_STEP_S))
        track_fail(track, "the counter jumped");
    // Over a long silence it may have wrapped more than once, or started again from zero.
    else if (!span->is_outage || ((range_j == 0 || expected_j < range_j / 2) && joules >= expected_j / 8))
        return joules;
    return NAN;
}

// One step of a counter is too coarse to fill a gap from, so this is a mean over the last few seconds.
static void follow_watts(Track *track, double joules, double seconds)
{
    double earlier_s = track->recent_s * RECENT_S / (RECENT_S + seconds);
    track->recent_s = earlier_s + seconds;
    track->last_watts = (track->last_watts * earlier_s + joules) / track->recent_s;
}

static void add_count(Track *track, int64_t time_us, double value, bool boundary)
{
    if (!track->last_us) {
        track->last_us = time_us;
        track->last_value = value;
        track->broken = false;
        return;
    }
    // Drivers give 0 when they fail. Had it wrapped or started again, the next reading will show that.
    if (value == 0 && track->last_value > 0) {
        track_fail(track, "the counter fell to 0");
        return;
    }
    // No news yet: it may just move in steps.
    bool still = value == track->last_value && !may_rest(track);
    if (still && (!track->alive || time_us - track->last_us > track->patience_us))
        snprintf(track->fault, sizeof track->fault, "the counter does not move");
    if (still && time_us - track->last_us > track->patience_us)
        track->broken = true;
    if (still && !boundary)
        return;
    Span span = span_until(track, time_us);
    double seconds = us_to_seconds(span.end_us - span.start_us);
    span.joules = still && (!track->alive || span.is_outage) ? NAN : counted_since(track, &span, value);
    span.is_gap = isnan(span.joules);
    // One failed read that the counter made up for at once is not worth a word.
    span.is_outage = span.is_gap || (span.is_outage && span.end_us - span.start_us > track->patience_us / 2);
    if (span.is_gap)
        span.joules = track->alive ? track->last_watts * seconds : NAN;
    else
        follow_watts(track, span.joules, seconds);
    track->alive |= span.joules > 0;
    add_span(track, span, value);
}

void track_add(Track *track, int64_t time_us, double value, bool boundary)
{
    track->readings++;
    if (time_us <= track->last_us)
        time_us = track->last_us + track->channel.is_counter;
    if (track->channel.is_counter)
        add_count(track, time_us, value, boundary);
    else
        add_watts(track, time_us, value);
    track->read_us = time_us;
}

void track_move_to_edge(Track *track, int64_t time_us)
{
    for (size_t i = 0; track->channel.is_counter && i < track->spans.count; i++) {
        Span *span = &track->spans.items[i];
        if (span->is_gap || span->still_us >= time_us || span->end_us <= time_us)
            continue;
        span->end_us = time_us;
        *(i + 1 < track->spans.count ? &span[1].start_us : &track->last_us) = time_us;
    }
}

double track_joules_at(const Track *track, int64_t time_us)
{
    return track->total_j + track->last_watts * us_to_seconds(time_us - track->last_us);
}

static void add_part(Portion *portion, const Span *span, int64_t start_us, int64_t end_us)
{
    int64_t inside_us = (span->end_us < end_us ? span->end_us : end_us) -
                        (span->start_us > start_us ? span->start_us : start_us);
    if (inside_us <= 0)
        return;
    double joules = span->joules * (double)inside_us / (double)(span->end_us - span->start_us);
    *(span->is_gap ? &portion->guessed_j : &portion->measured_j) += joules;
    portion->gap_s += span->is_gap ? us_to_seconds(inside_us) : 0;
    portion->outage_s += span->is_outage ? us_to_seconds(inside_us) : 0;
    portion->peak_watts = fmax(portion->peak_watts, span->peak_watts);
}

// Time that no span covers. Just after a good reading of watts, that reading still holds.
static void add_uncovered(Portion *portion, Track *track, int64_t start_us, int64_t end_us)
{
    if (end_us <= start_us)
        return;
    bool holds = track->alive && !track->broken && start_us >= track->last_us &&
                 end_us - track->last_us <= track->patience_us;
    Span span = {start_us, end_us, track->alive ? track->last_watts * us_to_seconds(end_us - start_us) : NAN,
                 NAN,      !holds, !holds,
                 start_us};
    if (!holds && !*track->fault)
        snprintf(track->fault, sizeof track->fault, "no reading came");
    add_part(portion, &span, start_us, end_us);
}

Portion track_take(Track *track, int64_t start_us, int64_t end_us)
{
    Portion portion = {.peak_watts = NAN};
    size_t used = 0;
    int64_t covered_us = start_us;
    for (size_t i = 0; i < track->spans.count && track->spans.items[i].start_us < end_us; i++) {
        const Span *span = &track->spans.items[i];
        add_uncovered(&portion, track, covered_us, span->start_us);
        add_part(&portion, span, start_us, end_us);
        covered_us = span->end_us > covered_us ? span->end_us : covered_us;
        used += span->end_us <= end_us;
    }
    add_uncovered(&portion, track, covered_us, end_us);
    if (used) {
        track->spans.count -= used;
        memmove(track->spans.items, track->spans.items + used, track->spans.count * sizeof(Span));
    }
    return portion;
}
