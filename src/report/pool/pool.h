// A pool as a whole: its jobs played again under several ways of switching, and its energy by user.
#pragma once

#include "base/arena.h"
#include "base/json/json.h"
#include "base/text.h"
#include "model/energy/ledger.h"
#include "model/energy/site.h"

// NAN for what is unknown. The added wait is against the same job with every node on.
typedef struct {
    const char *policy;
    Account energy;
    double cost, co2_g, peak_w;
    double mean_wait_s, mean_added_s, most_added_s;
    uint64_t boots, most_boots; // in all, and of one node
    uint64_t stranded;          // jobs that the power cap never let start
} PoolOutcome;

enum {
    POOL_POLICIES = 3
};

typedef struct {
    PoolOutcome outcomes[POOL_POLICIES]; // always on comes first
    uint64_t jobs, trimmed;              // the second asked for more than the nodes have
    uint32_t nodes;
    double span_s, idle_timeout_s;
    bool watts_assumed;
} PoolComparison;

Json *pool_comparison_to_json(const PoolComparison *comparison, const Site *site);
void pool_comparison_to_text(const PoolComparison *comparison, const Site *site, Text *text);

typedef struct {
    const char *name; // "" if the log names none
    uint64_t jobs;
    double core_s, energy_j, cost, co2_g;
} OwnerTotal;

typedef struct {
    const char *by;         // "user" or "account"
    VEC(OwnerTotal) owners; // the most energy first
    uint32_t runs;
    double served_from_unix_s, served_to_unix_s; // what `serve` saw and counts here; NAN if nothing
    uint64_t repeats;                            // jobs that more than one run holds, which count once
    EnergyBasis basis;
    Arena arena;
} OwnerTotals;

Json *owner_totals_to_json(const OwnerTotals *totals, const Site *site);
void owner_totals_to_text(const OwnerTotals *totals, const Site *site, Text *text);
