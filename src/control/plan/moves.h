// The changes to a plan that the search tries.
#pragma once

#include "base/random.h"
#include "control/plan/appraisal.h"

// A fresh start: the first `count` nodes of one of these orders are open, and the rest closed.
typedef enum {
    SEED_THRIFTIEST,
    SEED_FASTEST,
    SEED_ORDERS,
} SeedOrder;

void move_seed(const Outlook *outlook, Plan *plan, SeedOrder order, uint32_t count);
// Opens every node, or only those that are on.
void move_reopen(const Outlook *outlook, Plan *plan, bool only_on);
// Lets each idle node sleep until that quantile of its first use in `used`, or closes it if that is never.
void move_sleep_until_used(const Outlook *outlook, Plan *plan, const Appraisal *used, double share);
// Puts the windows of all but the thriftiest type of node off until the tasks that are ready have been timed.
void move_defer(const Outlook *outlook, Plan *plan);
// Closes those of them that are off.
void move_do_without(const Outlook *outlook, Plan *plan);
// Makes one random change to `plan`, which is a copy of the best. Returns true if it opened nodes, whose
// sleep should then be fitted to their use.
bool move_at_random(const Outlook *outlook, Plan *plan, const Appraisal *best, Random *random);
