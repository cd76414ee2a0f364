// How a pool stands under `serve`: as JSON, as text and for Prometheus.
#pragma once

#include "base/json/json.h"
#include "base/text.h"
#include "model/pool/cluster.h"

// Totals are since `serve` began. While it only advises, the states and joules are those of its advice.
typedef struct {
    bool switches;
    bool is_in_touch; // the last look at the pool succeeded
    bool is_capped;   // jobs wait for a node that the power cap has no room for
    uint32_t nodes[NODE_ABSENT + 1], busy_nodes;
    uint64_t queued_jobs;
    uint32_t hints, refused_hints;
    double watts, seconds, joules, always_on_j; // modelled
    uint64_t looks, failed_looks, boots, halts, refusals, reloads;
} Served;

Json *served_to_json(const Served *served);
void served_to_text(const Served *served, Text *text);
// `states` has a NodeState for each node.
void served_to_metrics(const Served *served, const Cluster *cluster, const uint8_t *states, Text *text);
