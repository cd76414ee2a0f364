// What each channel of the meters saw, and when they saw nothing.
#pragma once

#include "base/json/json.h"
#include "base/text.h"
#include "model/energy/components.h"
#include "model/pool/cluster.h"

// Both divide the joules by `runs`, and take `seconds` as the time of them all.
Json *components_to_json(const ComponentTotals *totals, double seconds, double runs);
// Appends a table, unless only the model is in it.
void components_to_text(const ComponentTotals *totals, double seconds, double runs, Text *text);
// Appends a line for each meter that had an outage. It names the node if there is a cluster.
void outages_to_text(const ComponentTotals *totals, const Cluster *cluster, Text *text);
