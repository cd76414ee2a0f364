#include "control/plan/follow.h"

#include "control/numbers.h"
#include "control/tasks.h"

void follower_init(Follower *follower, Knowledge *knowledge)
{
    uint32_t groups = (uint32_t)knowledge->runtimes.groups.count;
    *follower = (Follower){.placer = {.pool = &knowledge->pool,
                                      .groups = NEW(GroupRange, groups),
                                      .group_count = groups,
                                      .start_delay_s = knowledge->setup.cluster->start_delay_s,
                                      .path_scale = 1},
                           .next_boot_us = NEVER_US};
    plan_init(&follower->plan, &knowledge->pool, groups);
    follower->placer.manner = follower->plan.manner;
}

void follower_free(Follower *follower)
{
    plan_free(&follower->plan);
    free(follower->placer.groups);
    vec_free(&follower->passed_over);
}

static void adopt_leads(Knowledge *knowledge, const Outlook *outlook, Stagger stagger)
{
    float *leads_s = NEW(float, outlook->job_count);
    outlook_leads(outlook, stagger, leads_s);
    for (uint32_t i = 0; i < outlook->job_count; i++)
        if (flow_of(knowledge, outlook->jobs[i].ref)->graph)
            state_of(knowledge, outlook->jobs[i].ref)->lead_s = leads_s[i];
    queue_reorder(knowledge);
    free(leads_s);
}

void follower_adopt(Follower *follower, Knowledge *knowledge, const Outlook *outlook, const Plan *plan,
                    double end_s)
{
    if (plan->stagger.most_s > 0 || follower->plan.stagger.most_s > 0)
        adopt_leads(knowledge, outlook, plan->stagger);
    plan_copy(&follower->plan, plan);
    follower->placer.manner = plan->manner;
    follower->placer.target_s = forecast_target_s(outlook, plan, &outlook->believed);
    follower->end_s = end_s;
    follower->planned_us = us_from_seconds(outlook->now_s);
    follower->is_new = true;
    follower->next_change_us = 0;
}

void follower_close(Follower *follower)
{
    for (uint32_t node = 0; node < follower->plan.node_count; node++)
        follower->plan.windows[node] = WINDOW_CLOSED;
    follower->next_change_us = 0;
}

static void note_time(int64_t *earliest_us, double time_s)
{
    int64_t time_us = us_from_seconds(time_s);
    *earliest_us = time_us < *earliest_us ? time_us : *earliest_us;
}

// Adds the finding before the action that was just taken for it.
static void explain_last(Knowledge *knowledge, FindingKind kind, uint32_t node, double seen, double expected)
{
    Decisions *decisions = &knowledge->decisions;
    decisions->actions.items[decisions->actions.count - 1].finding =
        report_finding(knowledge, kind, NO_TASK, node, seen, expected);
}

// Whether a node that the plan has no use for has waited long enough for a workflow that is yet to come.
static bool has_waited(Follower *follower, Knowledge *knowledge, uint32_t node, double cycle_s)
{
    NodeRecord *record = &knowledge->nodes[node];
    if (!record->is_spare)
        record->spare_from_us = knowledge->now_us;
    record->is_spare = true;
    double until_s = us_to_seconds(record->spare_from_us) + gaps_patience_s(&record->gaps, cycle_s);
    if (until_s <= now_s(knowledge))
        return true;
    note_time(&follower->next_change_us, until_s + 1e-6);
    return false;
}

static void consider_sleep(Follower *follower, Knowledge *knowledge, uint32_t node, double gap_s)
{
    const Host *host = &knowledge->pool.hosts[node];
    const NodeRecord *record = &knowledge->nodes[node];
    double cycle_s = cycle_break_even_s(host->node, record->boot_s);
    bool pays = isinf(gap_s) && knowledge->setup.open_ended ? has_waited(follower, knowledge, node, cycle_s)
                : isinf(gap_s)
                    ? follower->end_s - now_s(knowledge) >
                          halt_break_even_s(host->node, record->boot_s, knowledge->setup.traits.must_restore)
                    : gap_s >= cycle_s;
    if (!(pays || (isinf(gap_s) && isfinite(knowledge->pool.cap_watts))) ||
        !reacts_to(knowledge, FOUND_SPARE_CAPACITY))
        return;
    // A boot cannot be taken back, so while tasks wait it takes a plan made since the node fell idle.
    if (pays && knowledge->queue.count + knowledge->fresh.count > 0 &&
        record->changed_us > follower->planned_us && !runtimes_exact(&knowledge->runtimes)) {
        knowledge->news |= NEWS_NODE_IDLE;
        return;
    }
    Why why = pays ? (Why){REASON_NOT_NEEDED, gap_s, NO_INDEX}
                   : (Why){REASON_POWER_CAP, knowledge->pool.cap_watts, NO_INDEX};
    if (decide_switch_off(knowledge, node, why))
        explain_last(knowledge, FOUND_SPARE_CAPACITY, node, gap_s, cycle_s);
    else
        follower->held |= !host->other_cores;
}

static void consider_wake(Follower *follower, Knowledge *knowledge, uint32_t node, double gap_s)
{
    double boot_s = knowledge->nodes[node].boot_s,
           lead_s = reacts_to(knowledge, FOUND_DEMAND_AHEAD) ? boot_s : 0;
    if (gap_s > lead_s + 1e-6) {
        note_time(&follower->next_boot_us, now_s(knowledge) + gap_s - lead_s);
    } else if (decide_switch_on(knowledge, node, (Why){REASON_NEEDED_SOON, most(gap_s, boot_s), NO_INDEX})) {
        explain_last(knowledge, FOUND_DEMAND_AHEAD, node, most(gap_s, boot_s), boot_s);
    } else {
        follower->held |= knowledge->pool.hosts[node].state == NODE_OFF;
    }
}

static void consider_step(Follower *follower, Knowledge *knowledge, uint32_t node)
{
    const Host *host = &knowledge->pool.hosts[node];
    uint32_t step = follower->plan.settings[host->group].step;
    if (step == host->step || host->state != NODE_ON)
        return;
    Why why = {step > host->step ? REASON_TIME_TO_SPARE : REASON_FULL_SPEED, host->node->steps[step].mhz,
               follower->finding};
    follower->held |= !decide_step(knowledge, node, step, why);
}

// Returns whether the node has just opened or closed.
static bool follow_node(Follower *follower, Knowledge *knowledge, uint32_t node)
{
    Host *host = &knowledge->pool.hosts[node];
    NodeRecord *record = &knowledge->nodes[node];
    Window window = follower->plan.windows[node];
    double now = now_s(knowledge) + 5e-7;
    // A node that is asleep is of no use unless its window outlasts a boot.
    bool asleep = host->state == NODE_OFF || host->state == NODE_HALTING, was_open = host->open;
    bool closed = window_is_closed(window, now + (asleep ? record->boot_s : 0)) || record->avoided;
    double gap_s = closed ? INFINITY : most(window.from_s - now, 0);
    host->open = gap_s == 0;
    host->release_s = window.until_s;
    host_follow_plan(host, &follower->plan);
    pool_refresh(&knowledge->pool, host);
    if (!closed)
        note_time(&follower->next_change_us, (gap_s > 0 ? window.from_s : window.until_s) + 1e-6);
    if (closed && was_open && (host->lag > 1 || (record->overdraws && host->draw > 1)))
        decide_avoid(knowledge, node, (Why){REASON_UNRELIABLE, 0, follower->finding});

    consider_step(follower, knowledge, node);
    if (host->may_sleep && host->state == NODE_ON && !host->used.cores && gap_s > 0)
        consider_sleep(follower, knowledge, node, gap_s);
    if (host->may_sleep && (host->state == NODE_OFF || host->state == NODE_HALTING) && !closed)
        consider_wake(follower, knowledge, node, gap_s);
    return host->open != was_open;
}

void follow_nodes(Follower *follower, Knowledge *knowledge)
{
    bool all = follower->held || knowledge->now_us >= follower->next_change_us ||
               knowledge->now_us >= follower->next_boot_us;
    bool changed = all || (knowledge->news & NEWS_NODES);
    if (all) {
        follower->held = false;
        follower->next_change_us = follower->next_boot_us = NEVER_US;
    }
    for (size_t i = 0; i < (all ? knowledge->pool.count : knowledge->touched_nodes.count); i++) {
        uint32_t node = all ? knowledge->pool.order[i] : knowledge->touched_nodes.items[i];
        changed |= follow_node(follower, knowledge, node);
        placer_note_open(&follower->placer, &knowledge->pool.hosts[node]);
    }
    if (changed)
        placer_survey(&follower->placer);
    call_again_at(knowledge, follower->next_change_us);
    call_again_at(knowledge, follower->next_boot_us);
}

static Why reason_for(const Knowledge *knowledge, const Demand *demand, Choice choice)
{
    if (knowledge->pool.count == 1)
        return (Why){REASON_CRITICAL_PATH, choice.seconds + demand->tail_s, NO_INDEX};
    if (knowledge->runtimes.groups.count > 1 &&
        !knowledge->runtimes.groups.items[choice.host->group].compared)
        return (Why){REASON_PROBE, choice.seconds, NO_INDEX};
    if (choice.urgent && knowledge->runtimes.groups.count > 1)
        return (Why){REASON_SOONEST_END, choice.seconds, NO_INDEX};
    return (Why){REASON_LEAST_ENERGY, choice.joules, NO_INDEX};
}

// Called when the first task in line gets no place. A lasting imbalance is reported once.
static void judge_balance(Follower *follower, Knowledge *knowledge)
{
    double cores = 0, free_cores = 0;
    for (uint32_t i = 0; i < knowledge->pool.count; i++) {
        const Host *host = &knowledge->pool.hosts[i];
        if (host->state != NODE_ON)
            continue;
        cores += host->node->cores;
        free_cores += most((double)host->node->cores - host->used.cores - host->other_cores, 0);
    }
    bool is_uneven = free_cores > cores / 4;
    if (is_uneven && !follower->was_uneven)
        report_finding(knowledge, FOUND_IMBALANCE, NO_TASK, NO_INDEX, (double)knowledge->queue.count,
                       free_cores);
    follower->was_uneven = is_uneven;
    follower->is_new = false;
}

void follow_queue(Follower *follower, Knowledge *knowledge)
{
    Pool *pool = &knowledge->pool;
    Heap *passed = &follower->passed_over;
    follower->placer.reserved = NULL;
    TaskRef ref;
    size_t most_passed = reacts_to(knowledge, FOUND_IMBALANCE) ? MOST_PASSED_OVER : 0;
    while (passed->count <= most_passed && decide_next_task(knowledge, &ref) &&
           pool_next_roomy(pool, 0, pool->count)) {
        Demand demand = demand_of(knowledge, ref);
        Choice choice = placer_choose(&follower->placer, &demand, now_s(knowledge));
        if (!choice.host) {
            if (follower->is_new)
                judge_balance(follower, knowledge);
            queue_set_aside(knowledge, passed);
            continue;
        }
        decide_run(knowledge, ref, node_of(pool, choice.host), reason_for(knowledge, &demand, choice));
        choice.host->busy_until_s = most(choice.host->busy_until_s, now_s(knowledge) + choice.seconds);
    }
    queue_put_back(knowledge, passed);
    follower->was_uneven &= !follower->is_new;
    follower->is_new = false;
}
