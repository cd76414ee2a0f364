// The meters of a live run, on any engine. It gives the ledger its measurements, the record its samples, and
// the controller its observations of power. Times are the engine's. Where nothing can be metered it does
// nothing.
#pragma once

#include "record/record.h"
#include "service/resume/aside.h"

typedef struct Metering Metering;

typedef enum {
    TASKS_BELOW_LAUNCHER, // the cluster's one node is this machine
    TASKS_IN_OUR_JOBS,    // which may be put under the task wrapper
    TASKS_IN_USERS_JOBS,
} TaskPlace;

// Checks the meters' settings and starts to read them. The cluster and `aside` are borrowed.
Metering *metering_start(const Cluster *cluster, TaskPlace place, const Aside *aside, Error *error);
void metering_stop(Metering *metering);
// Whether some node's meter can be read only by the task wrapper.
bool metering_needs_wrapper(const Metering *metering);
// Call it before the ledger's first observation. `model_note` says where modelled watts come from.
void metering_attach(Metering *metering, Ledger *ledger, Record *record, const char *model_note);

// Call it after each of the engine's waits. It appends samples of power to `seen`.
int metering_collect(Metering *metering, Observations *seen, int64_t now_us, Error *error);
// A piece of the wrapper's report on an attempt whose end has yet to be observed.
void metering_keep_report(Metering *metering, uint32_t workflow, uint32_t task, const char *bytes,
                          size_t length);
// It must see all that the ledger sees.
void metering_observe(Metering *metering, const Observation *observation);
// Call it a few times a second, when the ledger has seen everything up to now.
void metering_tick(Metering *metering, int64_t now_us);
// Settles all up to now, records the components, and tells of outages. The launcher must still be alive.
int metering_finish(Metering *metering, int64_t now_us, Error *error);

// The cluster's latest draw; NAN if no node is metered.
double metering_watts(const Metering *metering);
// Where the energy so far comes from. It lasts until the next collect or finish.
const char *metering_note(const Metering *metering);
