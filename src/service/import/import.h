// Makes a stored run from other tools' logs. See docs/reference/importing.md.
#pragma once

#include "format/power/power_log.h"
#include "model/settings.h"
#include "model/summary.h"

typedef enum {
    SHARING_UNSTATED,
    SHARING_SHARED,    // tasks bear only their reserved share of a node's idle power
    SHARING_DEDICATED, // the run bears all of it
} Sharing;

typedef struct {
    const char *const *paths;
    size_t path_count;
    PowerSource power;                                        // has no paths if there is no power log
    double power_offset_s;                                    // added to its times; NAN to work that out
    const char *curve_path, *cluster_path, *new_cluster_path; // each may be NULL
    uint32_t cores;                                           // of each node, or 0
    Sharing sharing;
} ImportOptions;

typedef struct {
    Summary summary;
    const char *format;
    bool has_edges, is_shared;
    double low_j, high_j;     // NAN unless the built-in model gave the energy
    const char *narrowing[4]; // fields that would narrow that range, up to a NULL
    double after_end_j;       // the part of the energy that a power log recorded after the last task
    Settings *settings;       // the nodes
    Account *accounts;        // for each node
    double *fit_error_w;      // for each node, the RMS error of its fitted model; NAN if it has none
    Notes notes;
} ImportResult;

// Release the result even if this fails.
int import_run(const ImportOptions *options, ImportResult *result, Error *error);
void import_result_free(ImportResult *result);
