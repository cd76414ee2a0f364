// Runs a workflow for real, under the controller.
#pragma once

#include "model/summary.h"
#include "report/attempt.h"
#include "report/live/progress.h"
#include "service/pool/fit.h"
#include "service/run/deferral.h"

// How the user hears of a run as it goes. Texts may hold any bytes, and last only for the call.
typedef struct {
    void (*progress)(void *context, const Progress *progress); // a few times a second
    void (*notice)(void *context, const char *sentence);
    void (*failure)(void *context, const FailedAttempt *failure);
    void (*begun)(void *context, const char *run_id, const char *run_folder); // may be NULL
    void *context;
} RunListener;

typedef enum {
    START_IF_FINISHED, // afresh, unless that would abandon an unfinished run
    START_RESUMING,
    START_AFRESH,
} StartMode;

typedef struct {
    const char *path;
    const Arrivals *arrivals; // unless NULL or empty, they are run, and `path` is their list or NULL
    Choices choices;
    const Aim *aim; // of --minimise, or NULL
    StartMode mode;
    uint32_t jobs; // cores to use; 0 for all that this process may
    EngineChoice engine;
    const char *profiled_kind;   // or NULL
    bool advises;                // the controller's decisions are recorded, and not carried out
    double outage_limit_s;       // for which a batch system's queue may be away; 0 for the usual
    char *const *dagman_options; // not NULL to leave the user's DAGMan in charge; up to a NULL
    RunListener listener;
} RunRequest;

typedef struct {
    Summary summary;
    Allowance allowed; // by the goal of the one workflow
    bool broke_cap;
    Tenants tenants;  // the caller's to release; their names last as long as the arrivals
    Start start;      // of the one workflow
    int signal;       // that stopped it, or 0
    Error unrestored; // why some node is not as it was found; its message is empty if all are
    Arena arena;
} RunResult;

// A run whose tasks fail still returns 0. It takes over SIGINT, SIGTERM and SIGHUP for the whole process.
// Release the result's arena in either case.
int run_workflow(const RunRequest *request, RunResult *result, Error *error);
