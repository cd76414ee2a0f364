// Finds out what can be measured and changed here, what cannot, and what would mend it. It changes nothing.
#pragma once

#include "base/arena.h"
#include "base/containers/vec.h"
#include "base/error.h"

typedef enum {
    CHECK_WORKS,
    CHECK_ABSENT,  // there is no such thing here
    CHECK_FIXABLE, // it is there, and the detail says how to reach it
    CHECK_BROKEN,  // the settings ask for it, and it does not work
} CheckResult;

typedef struct {
    const char *group, *subject, *detail;
    CheckResult result;
} Check;

typedef struct {
    VEC(Check) checks;
    Arena arena;
} Diagnosis;

typedef struct {
    const char *cluster_path;
    const char *engine;                 // NULL for the batch system that is installed
    void (*on_pulse)(const char *node); // told before a test that takes half a minute
} DoctorRequest;

// It takes `detail`.
void diagnosis_add(Diagnosis *diagnosis, const char *group, const char *subject, CheckResult result,
                   char *detail);
// It fails only for bad settings. Release both members in either case.
int doctor_examine(const DoctorRequest *request, Diagnosis *diagnosis, Error *error);
