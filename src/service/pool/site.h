// A batch system's nodes for the length of a run: what they are, what others do on them, and their power.
#pragma once

#include "engine/batch/engines.h"
#include "engine/batch/lookout.h"
#include "engine/engine.h"
#include "model/settings.h"
#include "service/pool/petition.h"
#include "service/pool/power.h"
#include "service/pool/rousing.h"

typedef struct {
    const BatchSystem *system;
    Settings *settings; // gets the pool's nodes; borrowed
    const char *user;   // whose jobs are ours; NULL for this account
    bool advises;       // the controller may plan with the switches, but no action about one will come
    int wake_fd;        // an eventfd, written to when there is news
    const Aside *aside; // to tell the user; borrowed
    double power_cap_w, max_nodes; // NAN for none
    bool may_adopt;                // some of the run's jobs may be running already
    double grace_s;                // see SwitchboardSetup
    // The engine whose jobs are to run, and their workflow. Both are NULL if someone else submits them.
    const BatchEngine *engine;
    const Workflow *workflow;
} SiteSetup;

// A zeroed PoolSite may be closed.
typedef struct {
    SiteSetup setup;
    BatchSurvey survey; // from the start
    Cluster job_view;   // see census_job_view()
    Lookout *lookout;
    Petition *petition; // NULL unless `serve` has the switches
    PoolPower power;
    Rousing rousing;
    int64_t roused_us;     // when it last woke nodes for jobs that starve
    uint32_t told_rousing; // one more than the nodes that the user last heard were kept off
    Error unrestored;      // see RunResult
} PoolSite;

// Close it even if this fails.
int site_open(PoolSite *site, const SiteSetup *setup, Error *error);
// Puts the nodes back first, unless power_close() has left them to a successor.
void site_close(PoolSite *site);

// Whether other users leave so little room that keeping a job to a node would only delay it.
bool site_is_crowded(const PoolSite *site);
// The least memory that a node has for each of its cores.
uint32_t site_memory_mib_a_core(const PoolSite *site);
EngineTraits site_traits(const PoolSite *site);

// Wakes the nodes and switches no more off, for jobs that may need one that the controller does not know them
// to. It keeps to the limits on watts and nodes.
void site_keep_all_on(PoolSite *site, const char *why);
// Takes the actions that are about nodes.
void site_act(PoolSite *site, const Engine *engine, const Action *actions, size_t count);
// Notes what the engine has added to `seen` from `first` on, and appends its own news, which the engine
// hears.
void site_observe(PoolSite *site, Engine *engine, Observations *seen, size_t first, int64_t now_us);
// Puts the nodes back as they were found, and gives the joules of that. A failure is left in `unrestored`.
// Only closing may follow.
double site_restore(PoolSite *site);
