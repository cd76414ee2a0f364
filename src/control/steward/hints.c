// Wakes nodes ahead of what users foretell. Hints come after every job, and can only keep more nodes on. What
// one user's can waste is bounded twice: in cores that idle at once, and in the share of the time that they
// do.
#include "control/numbers.h"
#include "control/steward/state.h"

#define CREDIT_S 900.0   // for which a user's whole share may idle at a stretch
#define EARNED_SHARE 0.2 // and in the long run, this much of the time

static double most_idle_cores(const Steward *steward)
{
    return steward->serving.hint_share * steward->pool_cores;
}

// A user whose credit is full again is forgotten.
static void settle_credits(Steward *steward)
{
    double seconds = isnan(steward->last_s) ? 0 : steward->now_s - steward->last_s,
           cores = most_idle_cores(steward);
    size_t kept = 0;
    for (size_t i = 0; i < steward->credits.count; i++) {
        Credit credit = steward->credits.items[i];
        credit.core_s =
            most(credit.core_s + seconds * (EARNED_SHARE * cores - credit.idle_cores), -cores * CREDIT_S);
        // One who runs out must earn a good part back, or the nodes would go off and on all the time.
        credit.is_spent = credit.core_s < (credit.is_spent ? cores * CREDIT_S / 2 : 0);
        credit.idle_cores = 0;
        if (credit.core_s < cores * CREDIT_S)
            steward->credits.items[kept++] = credit;
    }
    steward->credits.count = kept;
}

static Credit *credit_of(Steward *steward, uint64_t user)
{
    for (size_t i = 0; i < steward->credits.count; i++)
        if (steward->credits.items[i].user == user)
            return &steward->credits.items[i];
    vec_push(&steward->credits, (Credit){.user = user, .core_s = most_idle_cores(steward) * CREDIT_S});
    return &steward->credits.items[steward->credits.count - 1];
}

// Returns the cores that this gives the hint. Every user may have one node, or a run could not begin.
static uint32_t offer(Steward *steward, const Hint *hint, Credit *credit, uint32_t node)
{
    Ward *ward = &steward->wards[node];
    uint32_t cores = steward->cluster->nodes[node].cores;
    bool is_free = ward->claim < CLAIM_HINT;
    if (ward->room.state == NODE_ABSENT || !steward_is_due(steward, node, hint->from_s) ||
        (is_free && credit->idle_cores > 0 &&
         (credit->is_spent || credit->idle_cores + cores > most_idle_cores(steward))) ||
        (!ward_is_awake(ward) &&
         !steward_wake(steward, node, REASON_HINT, most(hint->from_s - steward->now_s, 0))))
        return 0;
    credit->idle_cores += is_free ? cores : 0;
    ward_claim(ward, CLAIM_HINT);
    return cores;
}

static void meet(Steward *steward, const Hint *hint)
{
    Credit *credit = credit_of(steward, hint->user);
    if (hint->node != NO_INDEX) {
        offer(steward, hint, credit, hint->node);
        return;
    }
    double left = hint->cores;
    // Awake nodes of the type come before sleeping ones.
    for (int awake = 1; awake >= 0; awake--)
        for (uint32_t i = 0; left > 0 && i < steward->cluster->node_count; i++) {
            uint32_t node = steward->thrifty[i];
            if (steward->cluster->nodes[node].type == hint->type &&
                ward_is_awake(&steward->wards[node]) == awake)
                left -= offer(steward, hint, credit, node);
        }
}

void steward_meet_hints(Steward *steward, const Queue *queue)
{
    settle_credits(steward);
    for (size_t i = 0; i < queue->hints.count; i++)
        meet(steward, &queue->hints.items[i]);
}
