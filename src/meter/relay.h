// What a Monitor is for meters that can be reached, this is for those inside other nodes: each node's energy,
// window by window, from the reports of the task wrapper. A window is held back until the attempts that ran
// in it have ended. Time that no report covers is filled from the model, and marked so.
#pragma once

#include "meter/monitor.h"

typedef struct Relay Relay;

Relay *relay_create(uint32_t node_count);
void relay_destroy(Relay *relay);

// A piece of the report on an attempt whose end has yet to be observed.
void relay_keep_report(Relay *relay, uint32_t workflow, uint32_t task, const char *bytes, size_t length);
// Ends the node's window and starts its next. Call it at each start and end of an attempt there, and then
// relay_observe().
void relay_cut(Relay *relay, uint32_t node, int64_t time_us, double model_j, CpuUse cpu);
// For the start or end of any attempt. `is_relayed` says whether its node is one whose windows are cut.
void relay_observe(Relay *relay, const Observation *observation, bool is_relayed);
// From now on no window is held back.
void relay_end(Relay *relay);

// As a Monitor's.
bool relay_next(Relay *relay, uint32_t node, Measurement *measurement);
void relay_totals(const Relay *relay, uint32_t node, Arena *arena, ComponentTotals *totals);
int relay_drain_series(Relay *relay, SeriesTaker *take, void *context, Error *error);
