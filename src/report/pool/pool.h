// A pool's jobs, played again under several ways of switching.
#pragma once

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
