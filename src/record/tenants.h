// What became of each of several workflows, kept as the facts `share.N`.
#pragma once

#include "model/workflow/arrival.h"
#include "record/record.h"
#include "record/store.h"

// Each is written with whatever comes next, and replaces what was known before.
void record_tenant(Record *record, const Tenants *tenants, uint32_t number);
void record_tenants(Record *record, const Tenants *tenants);
// None for a run of one workflow. Their names last until the run is closed.
Tenants stored_tenants(StoredRun *run);
