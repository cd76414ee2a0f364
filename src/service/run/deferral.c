// Lengths come from simulating the work, stretched by a margin, under the timeout policy. That heeds limits,
// throttles and boots, and the controller does no worse when it hurries.
#include "service/run/deferral.h"

#include "base/containers/heap.h"
#include "base/dates.h"
#include "base/system/clock.h"
#include "base/units.h"
#include "service/simulate/simulate.h"

#define TIMED_MARGIN 1.5 // on the times of these very tasks, on a pool of its own
#define LOOSE_MARGIN 3.0 // on any others
#define KEPT_SHARE 0.1   // of a deadline, for what no runtime tells
#define LEAST_GAIN 0.02  // of the rate, for which it is worth waiting or hurrying
#define IDLE_TIMEOUT_S 300
#define ASLEEP_BY_S 1000 // a trial begins this long before the work, so that the nodes have to boot

enum {
    MOST_ROUNDS = 10
};

typedef struct {
    Workflow stretched; // with runtimes of its own
    Arrival arrival;
    Start *start;
    double earliest_s, due_s; // the second is NAN if it has no deadline
    double pool_s;            // that its work would take on every core
    double latest_s;          // that it may start
    double limit_s;           // that it may end: its deadline, or its end with nothing put off
    double begin_s, end_s;    // in the latest trial
    bool may_wait, may_hurry;
} Slot;

typedef struct {
    const Deferral *deferral;
    const Rate *rate;
    int64_t now_us;
    Settings world;
    Slot *slots, *slots_end;
} Choosing;

static double known_or(double value, double otherwise)
{
    return isnan(value) ? otherwise : value;
}

// Returns the core-seconds of the work; NAN if the time of some task is not known.
static double stretch(const Candidate *candidate, double least_margin, Workflow *stretched)
{
    const Workflow *workflow = candidate->workflow;
    const Priors *priors = candidate->priors;
    double work_s = 0;
    *stretched = *workflow;
    stretched->runtime_s = NEW(double, workflow->graph.task_count);
    for (uint32_t task = 0; task < workflow->graph.task_count; task++) {
        const TaskNeeds *needs = &workflow->graph.needs[task];
        double own_s = priors->task_s ? priors->task_s[task] : NAN;
        double stated_s = candidate->states_runtimes && workflow->runtime_s ? workflow->runtime_s[task] : NAN;
        double other_s = fmax(priors->kind_s ? priors->kind_s[needs->kind] : NAN, stated_s);
        stretched->runtime_s[task] =
            needs->role == ROLE_JOIN ? 0 : known_or(least_margin * own_s, LOOSE_MARGIN * other_s);
        work_s += stretched->runtime_s[task] * needs->cores;
    }
    return work_s;
}

// Returns whether the nodes' speeds are known, as far as they matter.
static bool make_world(Choosing *choosing)
{
    const double *learned = choosing->deferral->candidates.items[0].priors->type_speed;
    Cluster *cluster = &choosing->world.cluster;
    bool is_known = true;
    choosing->world = *choosing->deferral->settings;
    choosing->world.faults = NULL;
    cluster->nodes = memory_copy(cluster->nodes, cluster->node_count, sizeof *cluster->nodes);
    for (Node *node = cluster->nodes; node < cluster->nodes + cluster->node_count; node++) {
        node->speed = known_or(node->speed, learned ? learned[node->type] : NAN);
        is_known &= !isnan(node->speed) || cluster->type_count == 1;
    }
    return is_known;
}

// Returns whether every task's time is known.
static bool make_slots(Choosing *choosing)
{
    const Deferral *deferral = choosing->deferral;
    double margin = make_world(choosing) && !deferral->is_shared ? TIMED_MARGIN : LOOSE_MARGIN, cores = 0;
    ControllerSetup setup = choices_to_setup(deferral->choices, deferral->settings, (EngineTraits){0});
    for (uint32_t i = 0; i < setup.cluster->node_count; i++)
        cores += setup.cluster->nodes[i].cores;
    bool is_known = true;
    choosing->slots = choosing->slots_end = NEW(Slot, deferral->candidates.count);
    for (size_t i = 0; i < deferral->candidates.count; i++) {
        const Candidate *candidate = &deferral->candidates.items[i];
        Goal goal = goal_of_arrival(candidate->arrival, &setup);
        Slot *slot = choosing->slots_end++;
        *slot = (Slot){.arrival = *candidate->arrival,
                       .start = candidate->start,
                       .earliest_s = candidate->start->at_s,
                       .due_s = candidate->start->at_s + goal.deadline_s,
                       .begin_s = candidate->start->at_s,
                       .may_wait = !candidate->has_begun,
                       .may_hurry = isnan(goal.budget_j) && isnan(goal.save)};
        *slot->start = (Start){slot->earliest_s, 0, 0, NAN, NAN, NAN};
        slot->pool_s = stretch(candidate, margin, &slot->stretched) / cores;
        is_known &= slot->pool_s > 0; // some tools write 0 for a runtime that they do not know
    }
    return is_known;
}

// Plays those slots together from their `begin_s`, and sets their `end_s`: infinite if the work cannot end.
static void play(Choosing *choosing, Slot *first, const Slot *end)
{
    Scenario scenario = {.told = &choosing->world, .truth = &choosing->world, .scale = 1};
    Heap order = {0};
    VEC(Slot *) played = {0};
    for (Slot *slot = first; slot < end; slot++)
        heap_push(&order, us_from_seconds(slot->begin_s), (uint64_t)(slot - first));
    while (order.count) {
        Slot *slot = &first[heap_pop(&order).value];
        vec_push(&played, slot);
        vec_push(&scenario.members,
                 (Member){&slot->arrival, &slot->stretched, .start.at_s = ASLEEP_BY_S + slot->begin_s});
    }
    SimulateOptions options = {.choices = *choosing->deferral->choices};
    options.choices.policy = "timeout";
    options.choices.idle_timeout_s = IDLE_TIMEOUT_S;
    Simulation result = {0};
    bool has_ended = simulate_once(&scenario, &options, NULL, &result, &(Error){0}) == 0;
    for (size_t i = 0; i < played.count; i++)
        played.items[i]->end_s = has_ended ? result.tenants.list.items[i].ended_s - ASLEEP_BY_S : INFINITY;
    tenants_free(&result.tenants);
    vec_free(&scenario.members);
    vec_free(&played);
    vec_free(&order);
}

static double mean_rate(const Choosing *choosing, double from_s, double seconds)
{
    int64_t from_us = choosing->now_us + us_from_seconds(from_s);
    return rate_mean(choosing->rate, from_us, from_us + us_from_seconds(seconds));
}

// Those that have been placed there already make it longer.
static double length_from(const Choosing *choosing, const Slot *slot, double from_s)
{
    double alone_s = slot->start->length_s, seconds = alone_s;
    for (const Slot *other = choosing->slots; other < slot; other++)
        if (other->begin_s < from_s + alone_s && from_s < other->end_s)
            seconds += other->pool_s;
    return seconds;
}

static void consider(const Choosing *choosing, Slot *slot, double from_s, double *least_rate)
{
    if (from_s <= slot->earliest_s || from_s > slot->latest_s)
        return;
    double seconds = length_from(choosing, slot, from_s), mean = mean_rate(choosing, from_s, seconds);
    double gain = slot->begin_s == slot->earliest_s ? LEAST_GAIN : 1e-9;
    if (from_s + seconds <= slot->due_s + 1e-6 && mean < *least_rate - gain * fabs(*least_rate)) {
        *least_rate = mean;
        slot->begin_s = from_s;
        slot->end_s = from_s + seconds;
    }
}

// The mean is least where one end of the work meets a change of the rate, or at the last moment.
static void place(const Choosing *choosing, Slot *slot)
{
    slot->begin_s = slot->earliest_s;
    slot->end_s = slot->begin_s + length_from(choosing, slot, slot->begin_s);
    double least_rate = mean_rate(choosing, slot->begin_s, slot->end_s - slot->begin_s);
    for (size_t i = 0; slot->latest_s > slot->earliest_s && i < choosing->rate->points.count; i++) {
        double change_s = us_to_seconds(choosing->rate->points.items[i].unix_us - choosing->now_us);
        consider(choosing, slot, change_s, &least_rate);
        consider(choosing, slot, change_s - slot->start->length_s, &least_rate);
    }
    consider(choosing, slot, slot->latest_s, &least_rate);
}

// Halves the wait of each that was in the way of one that ended too late. Returns whether there was any.
static bool pull_back(const Choosing *choosing)
{
    bool has_pulled = false;
    for (const Slot *late = choosing->slots; late < choosing->slots_end; late++)
        for (Slot *slot = choosing->slots; late->end_s > late->limit_s + 1e-3 && slot < choosing->slots_end;
             slot++)
            if (slot->begin_s > slot->earliest_s && slot->begin_s < late->end_s &&
                late->begin_s < slot->end_s) {
                slot->latest_s = (slot->earliest_s + slot->begin_s) / 2;
                has_pulled = true;
            }
    return has_pulled;
}

// Left to itself, the controller would use all the time to the deadline, and so run on into dearer hours.
static double choose_spare_s(const Choosing *choosing, const Slot *slot)
{
    double seconds = slot->start->length_s, left_s = slot->due_s - slot->begin_s;
    double most_rate = slot->start->rate_then + LEAST_GAIN * fabs(slot->start->rate_then);
    // Of the time that waiting has left over, half is kept for mishaps.
    double most_s = slot->begin_s > slot->earliest_s ? (seconds + left_s) / 2 : left_s;
    while (seconds < most_s &&
           (isnan(most_rate) || mean_rate(choosing, slot->begin_s, fmin(1.1 * seconds, most_s)) <= most_rate))
        seconds = fmin(1.1 * seconds, most_s);
    return slot->may_hurry ? fmax(left_s - seconds, 0) : 0;
}

static int measure_alone(Choosing *choosing, Slot *slot, Error *error)
{
    play(choosing, slot, slot + 1);
    double seconds = slot->start->length_s = fmax(slot->end_s - slot->begin_s, 1);
    slot->latest_s =
        slot->may_wait
            ? fmax(slot->due_s - KEPT_SHARE * (slot->due_s - slot->earliest_s) - seconds, slot->earliest_s)
            : slot->earliest_s;
    if (isnan(slot->due_s) || slot->latest_s == slot->earliest_s ||
        !isnan(mean_rate(choosing, slot->earliest_s, seconds)))
        return 0;
    return error_set(error, ERROR_INPUT, "%s has no figures for the %s from %s UTC", choosing->rate->file,
                     units_show(seconds, QUANTITY_SECONDS).text,
                     date_show(choosing->now_us + us_from_seconds(slot->earliest_s)).text);
}

static int choose(Choosing *choosing, Error *error)
{
    Slot *first = choosing->slots, *end = choosing->slots_end;
    for (Slot *slot = first; slot < end; slot++)
        if (measure_alone(choosing, slot, error) < 0)
            return -1;
    play(choosing, first, end);
    for (Slot *slot = first; slot < end; slot++) {
        if (isinf(slot->end_s))
            return error_set(error, ERROR_INPUT,
                             "--minimise cannot tell how long the work takes, since it cannot be simulated "
                             "on these nodes");
        slot->limit_s = fmax(slot->due_s, fmax(slot->end_s, slot->begin_s + slot->start->length_s));
        slot->start->rate_now = mean_rate(choosing, slot->begin_s, fmax(slot->end_s - slot->begin_s, 1));
    }
    for (int round = 0; round == 0 || pull_back(choosing); round++) {
        for (Slot *slot = first; slot < end; slot++) {
            slot->latest_s = round < MOST_ROUNDS ? slot->latest_s : slot->earliest_s;
            place(choosing, slot);
        }
        play(choosing, first, end);
    }
    for (Slot *slot = first; slot < end; slot++) {
        Start *start = slot->start;
        start->at_s = slot->begin_s;
        start->delay_s = slot->begin_s - slot->earliest_s;
        start->length_s = fmax(slot->end_s - slot->begin_s, start->length_s);
        start->rate_then = mean_rate(choosing, slot->begin_s, start->length_s);
        start->spare_s = choose_spare_s(choosing, slot);
    }
    return 0;
}

int deferral_choose(const Deferral *deferral, double *wait_s, Error *error)
{
    const Aim *aim = deferral->aim;
    Choosing choosing = {.deferral = deferral,
                         .rate = aim->is_carbon ? &aim->site.carbon : &aim->site.price,
                         .now_us = aim->site.start_unix_us ? aim->site.start_unix_us : clock_unix_us()};
    bool is_known = make_slots(&choosing), has_deadline = false;
    for (const Slot *slot = choosing.slots; slot < choosing.slots_end; slot++)
        has_deadline |= !isnan(slot->due_s);
    int result = 0;
    if (!has_deadline)
        result = error_set(error, ERROR_INPUT, "--minimise may put the work off, so it needs a --deadline");
    else if (choosing.rate->points.count == 0)
        result = error_set(error, ERROR_INPUT, "--minimise needs a series over time: --%s FILE",
                           aim->is_carbon ? "carbon" : "price");
    else if (is_known)
        result = choose(&choosing, error);
    *wait_s = INFINITY;
    for (const Slot *slot = choosing.slots; slot < choosing.slots_end; slot++)
        *wait_s = fmin(*wait_s, slot->start->at_s);
    for (Slot *slot = choosing.slots; slot < choosing.slots_end; slot++) {
        slot->start->at_s -= *wait_s;
        free(slot->stretched.runtime_s);
    }
    free(choosing.slots);
    free(choosing.world.cluster.nodes);
    return result;
}

static int by_start(const void *left, const void *right)
{
    const Member *a = left, *b = right;
    return a->start.at_s != b->start.at_s ? (a->start.at_s > b->start.at_s) - (a->start.at_s < b->start.at_s)
                                          : (a->arrival > b->arrival) - (a->arrival < b->arrival);
}

int deferral_put_off(Scenario *scenario, const Aim *aim, const Choices *choices, Error *error)
{
    Deferral deferral = {.aim = aim, .settings = scenario->told, .choices = choices};
    Arrival only = {.path = "", .goal = GOAL_UNSTATED};
    if (scenario->workflow)
        vec_push(&deferral.candidates,
                 (Candidate){scenario->workflow, &scenario->priors, scenario->assumed_runtimes == 0, &only,
                             &scenario->start, false});
    for (size_t i = 0; i < scenario->members.count; i++) {
        Member *member = &scenario->members.items[i];
        vec_push(&deferral.candidates,
                 (Candidate){member->workflow, &member->priors, member->assumed_runtimes == 0,
                             member->arrival, &member->start, false});
    }
    int result = deferral.candidates.count ? deferral_choose(&deferral, &(double){0}, error) : 0;
    vec_free(&deferral.candidates);
    if (scenario->members.count)
        qsort(scenario->members.items, scenario->members.count, sizeof(Member), by_start);
    return result;
}

void deferral_describe(Text *text, const Aim *aim, const char *name, const Start *start)
{
    const char *unit = aim->is_carbon ? " g" : "";
    text_add(text, name ? name : "The work");
    if (isnan(start->length_s))
        text_add(text,
                 " does not wait, since no earlier run or stated runtime tells how long all the work takes.");
    else if (start->delay_s == 0)
        text_add(text, " does not wait, since no later time that is sure to keep the deadlines is better.");
    else
        text_add_format(text, " waits %s, for a mean of %.4g%s a kWh instead of %.4g%s.",
                        units_show(start->delay_s, QUANTITY_SECONDS).text, start->rate_then, unit,
                        start->rate_now, unit);
}
