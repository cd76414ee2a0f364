// What became of each of several workflows, and its share of the energy.
#pragma once

#include "base/json/json.h"
#include "base/text.h"
#include "model/workflow/arrival.h"

// Adds nothing without --minimise.
void start_to_json(const Start *start, Json *json);
// Each adds nothing for a run of one workflow. All are counted, and the first `most` are listed.
void tenants_to_json(const Tenants *tenants, const Account *pool, size_t most, Json *summary);
void tenants_to_text(const Tenants *tenants, const Account *pool, Text *text);
