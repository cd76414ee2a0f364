// Measures nodes' power at each load, and writes the figures into the settings.
#pragma once

#include "model/energy/calibration.h"
#include "model/settings.h"

typedef struct {
    const char *cluster_path; // NULL for the usual files; it need not exist
    const char *node;         // or type; NULL for this machine, or for every node of a pool
    const char *engine;       // a batch system's name; NULL for this machine
    const char *table_path;   // figures from elsewhere; or NULL
    double seconds;           // of each workload
    bool even_if_busy, dry_run;
    void (*on_point)(void *context, const LoadPoint *point); // before each workload
    void (*on_notice)(const char *sentence);
    void *context;
} CalibrateRequest;

typedef struct {
    Settings *settings; // as they were; its arena holds the rest
    VEC(Calibration) calibrations;
    VEC(Node) nodes;  // for each calibration, with the new figures
    const char *path; // that was written, or NULL
    int signal;       // that stopped it, or 0
} Calibrated;

// Where only the writing fails, `nodes` is filled all the same. Release the result in either case.
int calibrate(const CalibrateRequest *request, Calibrated *result, Error *error);
void calibrated_free(Calibrated *result);
