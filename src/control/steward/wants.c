// Packs the jobs that wait onto the nodes that are awake, and wakes the thriftiest that fit for the rest.
#include "base/containers/bits.h"
#include "base/containers/heap.h"
#include "control/numbers.h"
#include "control/steward/state.h"

#define REFUSAL_LIFE 20 // times `stuck_s`; what held the jobs back may have been a limit that has passed
#define SEARCH_LIFE 240 // the same, for trying every node

static uint64_t type_bit(const Steward *steward, uint32_t node)
{
    return UINT64_C(1) << steward->cluster->nodes[node].type % 64;
}

static uint32_t how_many_fit(const Want *want, uint32_t node, const Berth *room)
{
    if (room->free_cores < want->cores ||
        (want->nodes && bits_next(want->nodes, node, node + 1) == NO_INDEX) ||
        (want->is_alone && room->is_in_use))
        return 0;
    double count = want->is_alone || want->is_apart ? 1 : room->free_cores / most(want->cores, 1);
    count = want->gpus ? least(count, (double)room->free_gpus / want->gpus) : count;
    return (uint32_t)(want->memory_mib ? least(count, (double)room->free_memory_mib / want->memory_mib)
                                       : count);
}

static uint32_t take_room(Steward *steward, const Want *want, uint32_t node, uint32_t left)
{
    Ward *ward = &steward->wards[node];
    uint32_t count = (uint32_t)least(how_many_fit(want, node, &ward->room), left);
    if (count == 0)
        return 0;
    ward->room.free_cores -= want->is_alone ? ward->room.free_cores : count * want->cores;
    ward->room.free_gpus -= count * want->gpus;
    ward->room.free_memory_mib -= count * want->memory_mib;
    ward->room.is_in_use = true;
    ward_claim(ward, want->from_s > steward->now_s ? CLAIM_SOON : CLAIM_JOBS);
    return count;
}

static int compare_vigils(const void *one, const void *other)
{
    const Vigil *a = one, *b = other;
    return (a->key > b->key) - (a->key < b->key);
}

// A job that starts shows that the room is to their liking, and one that arrives may be less choosy.
static Vigil resume_vigil(const Steward *steward, const Want *want)
{
    Vigil vigil = {want->key, want->first, want->count, NAN, NAN, .search_s = steward->now_s};
    const Vigil *last = steward->last_vigils.count
                            ? bsearch(&vigil, steward->last_vigils.items, steward->last_vigils.count,
                                      sizeof vigil, compare_vigils)
                            : NULL;
    if (last && steward->now_s - last->search_s < SEARCH_LIFE * steward->serving.stuck_s) {
        vigil.search_s = last->search_s;
        vigil.next_round_s = last->next_round_s;
        vigil.rounds = last->rounds;
    }
    if (!last || last->first != want->first || last->count > want->count ||
        steward->now_s - last->spurned_s > REFUSAL_LIFE * steward->serving.stuck_s)
        return vigil;
    vigil.offered_s = last->offered_s;
    if (last->count == want->count) {
        vigil.spurned_s = last->spurned_s;
        vigil.spurned_types = last->spurned_types;
    }
    return vigil;
}

static bool suits(Steward *steward, const Want *want, uint32_t node, const Vigil *vigil)
{
    const Ward *ward = &steward->wards[node];
    return !(vigil->spurned_types & type_bit(steward, node)) && !(ward->on_from_s <= vigil->spurned_s) &&
           how_many_fit(want, node, &ward->room) &&
           (want->from_s <= steward->now_s || steward_is_due(steward, node, want->from_s));
}

// Jobs may have demands that no survey shows, or a node may be dead and still listed. So when they leave free
// room alone, another node is tried, and after that one of each other type.
static void watch_for_refusal(Steward *steward, const Want *want, Vigil *vigil)
{
    uint64_t tried_types = 0;
    bool is_offered = false;
    double stuck_s = steward->serving.stuck_s;
    for (uint32_t node = 0;
         !want->is_gang && want->from_s <= steward->now_s && node < steward->cluster->node_count; node++) {
        const Ward *ward = &steward->wards[node];
        if (ward->room.state != NODE_ON || !suits(steward, want, node, vigil))
            continue;
        is_offered = true;
        tried_types |= ward->on_from_s > vigil->spurned_s && ward->on_from_s + stuck_s <= steward->now_s
                           ? type_bit(steward, node)
                           : 0;
    }
    vigil->offered_s = !is_offered ? NAN : isnan(vigil->offered_s) ? steward->now_s : vigil->offered_s;
    if (vigil->offered_s + stuck_s <= steward->now_s) {
        vigil->spurned_types |= tried_types;
        vigil->spurned_s = steward->now_s;
        vigil->offered_s = NAN;
    } else if (is_offered) {
        steward_call_at(steward, vigil->offered_s + stuck_s);
    }
}

// A node that is still halting takes longer than one that is off, and one that the cap has no room for is
// the last resort.
static uint32_t best_asleep(Steward *steward, const Want *want, uint32_t left, const Vigil *vigil)
{
    uint32_t best = NO_INDEX;
    double least_cost = INFINITY;
    for (uint32_t i = 0; i < steward->cluster->node_count; i++) {
        uint32_t node = steward->thrifty[i];
        const Berth *room = &steward->wards[node].room;
        if ((room->state != NODE_OFF && room->state != NODE_HALTING) || !suits(steward, want, node, vigil))
            continue;
        const Node *model = &steward->cluster->nodes[node];
        double cores = most(want->cores, 1) * least(how_many_fit(want, node, room), left);
        double cost = (isnan(steward->idle_timeout_s) ? node_work_joules(model, cores) : 0) +
                      1e6 * (room->state == NODE_HALTING) + 1e7 * !steward_has_room_for(steward, node);
        best = cost < least_cost ? node : best;
        least_cost = least(cost, least_cost);
    }
    return best;
}

// The jobs may need one node in particular, and would otherwise wait for ever.
static void search(Steward *steward, const Want *want, Vigil *vigil)
{
    double left = exp2(vigil->rounds), boot_s = NAN;
    for (uint32_t i = 0;
         left > 0 && steward->now_s >= vigil->next_round_s && i < steward->cluster->node_count; i++) {
        uint32_t node = steward->thrifty[i];
        const Ward *ward = &steward->wards[node];
        if (ward->room.state != NODE_OFF || ward->last_on_s >= vigil->search_s ||
            !how_many_fit(want, node, &ward->room) ||
            !steward_wake(steward, node, REASON_JOBS_STUCK, steward->now_s - vigil->search_s))
            continue;
        boot_s = fmax(boot_s, steward->cluster->nodes[node].boot_s);
        left--;
    }
    if (!isnan(boot_s)) {
        vigil->next_round_s = steward->now_s + boot_s + steward->serving.stuck_s;
        vigil->rounds++;
    }
}

static void meet(Steward *steward, const Want *want)
{
    Vigil vigil = resume_vigil(steward, want);
    watch_for_refusal(steward, want, &vigil);
    uint32_t left = want->count;
    // Nodes that are in use come first, so that an idle one is not held for jobs that will land elsewhere.
    for (int in_use = 1; in_use >= 0; in_use--)
        for (uint32_t i = 0; left && i < steward->cluster->node_count; i++) {
            uint32_t node = steward->thrifty[i];
            if (!ward_is_awake(&steward->wards[node]) || steward->wards[node].room.is_in_use != in_use)
                continue;
            left -= suits(steward, want, node, &vigil) ? take_room(steward, want, node, left) : 0;
        }
    bool is_ahead = want->from_s > steward->now_s;
    for (uint32_t node; left && (node = best_asleep(steward, want, left, &vigil)) != NO_INDEX;) {
        if (!steward_wake(steward, node, is_ahead ? REASON_JOBS_SOON : REASON_JOBS_WAIT,
                          is_ahead ? want->from_s - steward->now_s : left))
            break;
        left -= take_room(steward, want, node, left);
    }
    if (left == want->count && vigil.spurned_types)
        search(steward, want, &vigil);
    vec_push(&steward->vigils, vigil);
}

// Jobs that wait now go first, and among them the choosy and the wide, which have the fewest places.
static int64_t rank_of(const Steward *steward, const Want *want)
{
    if (want->from_s > steward->now_s)
        return us_from_seconds(want->from_s - steward->now_s);
    return -(((int64_t)(want->nodes != NULL) << 50) + ((int64_t)(want->gpus > 0) << 49) +
             ((int64_t)want->is_alone << 48) + want->cores);
}

void steward_meet_wants(Steward *steward, const Queue *queue)
{
    Heap order = {0};
    for (size_t i = 0; i < queue->wants.count; i++)
        heap_push(&order, rank_of(steward, &queue->wants.items[i]), i);
    steward->last_vigils.count = 0;
    for (size_t i = 0; i < steward->vigils.count; i++)
        vec_push(&steward->last_vigils, steward->vigils.items[i]);
    steward->vigils.count = 0;
    while (order.count)
        meet(steward, &queue->wants.items[heap_pop(&order).value]);
    if (steward->vigils.count)
        qsort(steward->vigils.items, steward->vigils.count, sizeof(Vigil), compare_vigils);
    vec_free(&order);
}
