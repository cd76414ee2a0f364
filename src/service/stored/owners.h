// Totals a pool's jobs by user or by account, from imports and from what `serve` saw.
#pragma once

#include "base/error.h"
#include "report/pool/owners.h"

typedef struct {
    const char *run; // NULL for every import of a batch system's accounts, and for what `serve` saw
    bool by_account;
    int64_t since_unix_us; // a job that was running then counts from there
} OwnersRequest;

// Release the totals in either case.
int owners_total(const OwnersRequest *request, const Site *site, OwnerTotals *totals, Error *error);
void owner_totals_free(OwnerTotals *totals);
