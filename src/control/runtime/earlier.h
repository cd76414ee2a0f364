// An earlier run's times for one kind of task, and what they predict once their noise is taken out.
// A time that stands apart from a tight cluster was probably noise; one in a broad range was probably not.
#pragma once

enum {
    EARLIER_BINS = 241
};

// Features are logs of earlier times, less their mean.
typedef struct {
    float counts[EARLIER_BINS];
    float offsets[EARLIER_BINS]; // the expected log time, less the same mean
    float doubts[EARLIER_BINS];  // its spread, as a multiple of `spread`
    double total;
    double noise; // that the above are for; 0 if they are yet to be worked out
    double spread;
} Earlier;

void earlier_add(Earlier *earlier, double feature);
// Does nothing if the noise has hardly changed.
void earlier_fit(Earlier *earlier, double noise);
double earlier_offset(const Earlier *earlier, double feature);
double earlier_doubt(const Earlier *earlier, double feature);
