#include "control/runtime/earlier.h"

#include <math.h>

#include "control/numbers.h"

#define BIN_WIDTH 0.05
#define MIDDLE_BIN ((EARLIER_BINS - 1) / 2.0)
#define KEPT_SHARE 0.15 // of a time's own difference, in case the noise is less than it seems

enum {
    KERNEL_REACH = 30
};

typedef struct {
    double weight, mean, variance; // the last two in bins
} Posterior;

static int bin_of(double feature)
{
    return (int)lround(clamp(feature / BIN_WIDTH + MIDDLE_BIN, 0, EARLIER_BINS - 1));
}

void earlier_add(Earlier *earlier, double feature)
{
    earlier->counts[bin_of(feature)]++;
    earlier->total++;
    earlier->noise = 0;
}

static int first_near(int bin)
{
    return bin > KERNEL_REACH ? bin - KERNEL_REACH : 0;
}

static int end_near(int bin)
{
    return bin + KERNEL_REACH < EARLIER_BINS ? bin + KERNEL_REACH + 1 : EARLIER_BINS;
}

// Where the true time lies, given an earlier time in `bin`.
static Posterior posterior(const double *truth, const double *kernel, int bin)
{
    double weight = 1e-300, sum = 0, squares = 0;
    for (int i = first_near(bin); i < end_near(bin); i++) {
        double share = truth[i] * kernel[i - bin + KERNEL_REACH];
        weight += share;
        sum += share * (i - bin);
        squares += share * (i - bin) * (i - bin);
    }
    return (Posterior){weight, sum / weight, most(squares / weight - square(sum / weight), 0)};
}

// Finds the spread of true times by expectation maximisation. Few tasks get few rounds, which keeps it
// smooth.
static void deconvolve(const Earlier *earlier, const double *kernel, double *truth)
{
    int rounds = (int)least(2 * sqrt(earlier->total), 30);
    for (int round = 0; round < rounds; round++) {
        double next[EARLIER_BINS] = {0};
        for (int bin = 0; bin < EARLIER_BINS; bin++) {
            double scale =
                earlier->counts[bin] > 0 ? earlier->counts[bin] / posterior(truth, kernel, bin).weight : 0;
            for (int i = first_near(bin); scale > 0 && i < end_near(bin); i++)
                next[i] += scale * truth[i] * kernel[i - bin + KERNEL_REACH];
        }
        for (int i = 0; i < EARLIER_BINS; i++)
            truth[i] = next[i] + 0.01;
    }
}

void earlier_fit(Earlier *earlier, double noise)
{
    if (fabs(earlier->noise - noise) < 0.15 * noise)
        return;
    double truth[EARLIER_BINS], kernel[2 * KERNEL_REACH + 1], variance = 0;
    // A kernel that is narrower than a bin is worked out as if it were wider, and the result scaled down.
    double width = clamp(noise / BIN_WIDTH, 1, KERNEL_REACH / 3.0), unit = least(noise / width, BIN_WIDTH);
    for (int i = 0; i < 2 * KERNEL_REACH + 1; i++)
        kernel[i] = exp(-0.5 * square((i - KERNEL_REACH) / width));
    for (int i = 0; i < EARLIER_BINS; i++)
        truth[i] = 1;
    deconvolve(earlier, kernel, truth);
    for (int bin = 0; bin < EARLIER_BINS; bin++) {
        Posterior here = posterior(truth, kernel, bin);
        earlier->offsets[bin] = (float)((1 - KEPT_SHARE) * here.mean * unit);
        earlier->doubts[bin] = (float)(sqrt(here.variance) * unit);
        variance += earlier->counts[bin] * square(earlier->doubts[bin]) / earlier->total;
    }
    earlier->noise = noise;
    earlier->spread = sqrt(variance);
    for (int bin = 0; bin < EARLIER_BINS; bin++)
        earlier->doubts[bin] /= (float)earlier->spread;
}

double earlier_offset(const Earlier *earlier, double feature)
{
    double place = clamp(feature / BIN_WIDTH + MIDDLE_BIN, 0, EARLIER_BINS - 1.001),
           share = place - (int)place;
    return feature + (1 - share) * earlier->offsets[(int)place] + share * earlier->offsets[(int)place + 1];
}

double earlier_doubt(const Earlier *earlier, double feature)
{
    return earlier->doubts[bin_of(feature)];
}
