// All that a simulation starts from: the truth, and the part of it that the controller is told.
#pragma once

#include "model/settings.h"
#include "model/workflow/arrival.h"
#include "model/workflow/priors.h"
#include "record/store.h"

typedef struct {
    const char *workflow;     // a file, or a stored run
    const char *cluster_path; // NULL for the world, or else the run's own or the usual settings
    const char *world_path;   // NULL if the cluster is also the truth
    const char *history;      // a file or a stored run; may be NULL
    const char *own_settings; // a stored run's, as text, which then stand for the cluster and the world
    uint32_t nodes;           // another size for the cluster, or 0
    double scale;             // on every runtime, those of the history too
    const Arrivals *arrivals; // stand for `workflow` unless NULL or empty; borrowed by the scenario
} ScenarioSources;

// What is kept of an imported run beside its workflow. Zeroed for any other workflow.
typedef struct {
    int32_t *turns; // the priorities with which stock starts its tasks
    uint32_t tasks; // those after them were added
} Logged;

// One of several workflows. Those that name the same files share what was read.
typedef struct {
    const Arrival *arrival;
    Workflow *workflow;
    Priors priors;
    Start start;
    uint32_t assumed_runtimes;
    bool is_owner;
    Logged logged;
} Member;

typedef struct {
    Workflow *workflow; // NULL if there are members
    VEC(Member) members;
    Settings *told, *truth; // may be the same
    Priors priors;
    Start start; // of the one workflow
    double scale;
    uint32_t assumed_runtimes; // tasks that had none
    char *energy_note;
    Logged logged; // of the one workflow
    char *account; // lines on what was learned from an imported run, or left out of a workflow; may be NULL
} Scenario;

// Release it with scenario_free(), even after a failure.
int scenario_load(Scenario *scenario, const ScenarioSources *sources, Error *error);
// Only the clusters, into a zeroed scenario. `run` gives the nodes if the sources name none, and may be NULL.
int scenario_load_nodes(Scenario *scenario, const ScenarioSources *sources, StoredRun *run, Error *error);
bool scenario_names_a_run(const char *name);
void scenario_free(Scenario *scenario);
