// Turns one channel's readings into energy over time, with its gaps marked.
#pragma once

#include "meter/meter.h"

// The time between two readings, or between several in quick succession.
typedef struct {
    int64_t start_us, end_us;
    double joules;
    double peak_watts; // the highest reading; NAN for a counter
    bool is_gap;       // nothing is known, and `joules` is a guess from the readings on either side
    bool is_outage;    // the meter gave nothing useful meanwhile, though a counter may have caught up since
    int64_t still_us;  // when a counter was last seen not to have moved, or else the start
} Span;

struct Track;
// Hears of each span as it is made, in the meter's own thread.
typedef struct {
    void (*hear)(void *context, const struct Track *track, const Span *span); // may be NULL
    void *context;
} SpanListener;

typedef struct Track {
    Channel channel;
    SpanListener listener;
    double most_watts;   // more is impossible
    bool may_be_zero;    // a node that is on cannot draw nothing
    bool is_off;         // so a reading of nothing is a measurement
    int64_t patience_us; // a longer silence is an outage

    VEC(Span) spans; // not yet taken
    int64_t last_us; // of the last reading that counted; 0 before the first
    int64_t read_us; // of the last reading of all
    int64_t step_us; // from the one before
    double last_value, last_watts;
    double recent_s; // the time that a counter's `last_watts` is the mean of
    double total_j;  // measured since the first reading
    uint64_t readings;
    bool alive;      // it has measured something
    bool broken;     // a reading has failed since the last that counted
    char fault[512]; // why the latest one failed
} Track;

// A part of a track's time.
typedef struct {
    double measured_j;
    double guessed_j; // for `gap_s`; NAN if the channel has never measured anything
    double gap_s, outage_s;
    double peak_watts; // NAN for a counter
} Portion;

// At a `boundary`, a counter that has not moved is taken at its word.
void track_add(Track *track, int64_t time_us, double value, bool boundary);
// Has a counter's first reading after that time count as taken at that time.
void track_move_to_edge(Track *track, int64_t time_us);
void track_fail(Track *track, const char *reason);
// Its total, carried on to that time at its last watts.
double track_joules_at(const Track *track, int64_t time_us);
// Forgets what lies before `end_us`, so portions are taken in order.
Portion track_take(Track *track, int64_t start_us, int64_t end_us);
