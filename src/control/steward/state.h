// The steward's state, shared by the files of this folder.
#pragma once

#include <math.h>

#include "control/gaps.h"
#include "control/steward/steward.h"

// What a node is wanted for in this step, the weakest first.
typedef enum {
    CLAIM_NONE,
    CLAIM_WARM,
    CLAIM_HINT,
    CLAIM_SOON, // jobs that cannot start yet
    CLAIM_JOBS,
} Claim;

typedef struct {
    Gaps gaps;
    double idle_from_s; // NAN while it is wanted
    double on_from_s;   // NAN unless it is on
    double last_on_s;
    bool is_on_trial; // it was woken for jobs that took no other node
    double cycle_s;   // the gap that repays a halt and a boot
    bool was_hinted;  // a hint woke it, so its user's forecast says when its work is over
    // For this step:
    Berth room;
    uint8_t claim;
} Ward;

// Jobs of one shape that have waited through several steps.
typedef struct {
    uint64_t key, first;
    uint32_t count;
    double offered_s; // since when nodes that are on have had room for them; else NAN
    double spurned_s; // when they last had left such room alone for too long; else NAN
    // A bit for each type, modulo 64, of which they also spurned a node woken for them.
    uint64_t spurned_types;
    // After that each node that has been off since `search_s` gets one try, in rounds that double.
    double search_s, next_round_s;
    uint32_t rounds;
} Vigil;

// A user's allowance of idle core-seconds for hints.
typedef struct {
    uint64_t user;
    double core_s, idle_cores;
    bool is_spent;
} Credit;

struct Steward {
    const Cluster *cluster;
    Serving serving;
    double idle_timeout_s;
    Ward *wards;
    uint32_t *thrifty; // nodes, by joules for the work when full
    double pool_cores;
    VEC(Vigil) vigils, last_vigils; // in order of key
    VEC(Credit) credits;
    double now_s, last_s;
    double peak_watts;    // if every node that is not off were full; one that is halting may yet stay on
    double halting_watts; // of those, what the halts under way will save
    uint32_t booting, awake;
    bool is_capped; // jobs wait for room under the cap
    Decisions decisions;
};

// steward.c
bool steward_has_room_for(const Steward *steward, uint32_t node);
// Returns false if the cap is in the way; or, unless it is for jobs that wait, if it could hold such jobs up.
bool steward_wake(Steward *steward, uint32_t node, Reason reason, double value);
void steward_call_at(Steward *steward, double time_s);
// Whether a node that is needed at that time should be, or stay, awake now.
bool steward_is_due(Steward *steward, uint32_t node, double from_s);

// wants.c
void steward_meet_wants(Steward *steward, const Queue *queue);
// hints.c
void steward_meet_hints(Steward *steward, const Queue *queue);

static inline bool ward_is_awake(const Ward *ward)
{
    return ward->room.state == NODE_ON || ward->room.state == NODE_BOOTING;
}

static inline void ward_claim(Ward *ward, Claim claim)
{
    ward->claim = claim > ward->claim ? (uint8_t)claim : ward->claim;
}

// Joules for a unit of work, above those of being off, with that many cores in use.
static inline double node_work_joules(const Node *node, double cores)
{
    return (node_on_watts(node, cores, 0, 0) - node->off_watts) / cores /
           (isnan(node->speed) ? 1 : node->speed);
}
