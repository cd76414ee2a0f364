// A pool's energy by user or by account.
#pragma once

#include "base/json/json.h"
#include "base/text.h"
#include "model/energy/ledger.h"
#include "model/energy/site.h"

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
