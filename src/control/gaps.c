#include "control/gaps.h"

#include "control/numbers.h"

#define WAIT_WEIGHT 1.5      // a boot costs its joules, and half as much again for the wait that it causes
#define LONGEST_PATIENCE 4.0 // cycles; it bounds the loss when the work stops coming

enum {
    FEWEST_GAPS = 4
};

void gaps_add(Gaps *gaps, double seconds)
{
    gaps->seconds[gaps->count++ % GAPS_KEPT] = (float)seconds;
}

bool gaps_are_telling(const Gaps *gaps)
{
    return gaps->count >= FEWEST_GAPS;
}

static double idle_seconds(const Gaps *gaps, uint32_t count, double patience_s, double cycle_s)
{
    double seconds = 0;
    for (uint32_t i = 0; i < count; i++)
        seconds += gaps->seconds[i] <= patience_s ? gaps->seconds[i] : patience_s + cycle_s;
    return seconds;
}

double gaps_patience_s(const Gaps *gaps, double cycle_s)
{
    static const double shares[] = {0, 0.05, 0.125, 0.25, 0.5, 1, 2, LONGEST_PATIENCE};
    uint32_t count = gaps->count < GAPS_KEPT ? gaps->count : GAPS_KEPT;
    cycle_s *= WAIT_WEIGHT;
    double best_s = cycle_s, least_s = idle_seconds(gaps, count, cycle_s, cycle_s);
    for (unsigned i = 0; gaps_are_telling(gaps) && i < sizeof shares / sizeof *shares; i++) {
        double seconds = idle_seconds(gaps, count, shares[i] * cycle_s, cycle_s);
        best_s = seconds < least_s ? shares[i] * cycle_s : best_s;
        least_s = least(least_s, seconds);
    }
    return best_s;
}
