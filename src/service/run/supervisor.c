// Stands between the loop and the engine: it heeds signals, keeps the books and tells the user.
#include "model/loop/reasons.h"
#include "service/run/live.h"
#include "service/run/signals.h"

#define TICK_US (SECOND_US / 4)

Summary live_summary(const Live *live, RunState state)
{
    ControllerStatus status = controller_status(live->controller);
    uint32_t failed = status.failed;
    return (Summary){.verb = live_is_steering(live) ? "steer" : "run",
                     .name = live->flows.items[0].workflow->name,
                     .state = state,
                     .tasks = status.tasks - live->replaced.task_count,
                     .done = status.done + live->excused - live->replaced.done,
                     .skipped = live->skipped - live->replaced.skipped,
                     .failed = failed > live->excused + live->replaced.failed
                                   ? failed - live->excused - live->replaced.failed
                                   : 0,
                     .makespan_s = us_to_seconds(live->now_us),
                     .energy = ledger_account(live->ledger, NO_INDEX),
                     .energy_note = metering_note(live->metering)};
}

// Without the controller's forecast, the tasks that are left are taken to be like those done.
static double seconds_left(const Summary *summary, const ControllerStatus *status)
{
    if (status->end_s > summary->makespan_s)
        return status->end_s - summary->makespan_s;
    uint32_t timed = summary->done - summary->skipped,
             left = summary->tasks - summary->done - summary->failed;
    return summary->done > summary->skipped ? summary->makespan_s / timed * left : NAN;
}

// The ledger must have seen everything up to now.
static int tick(Live *live, Error *error)
{
    if (live->now_us < live->next_tick_us)
        return 0;
    ledger_settle(live->ledger, NO_INDEX, live->now_us);
    metering_tick(live->metering, live->now_us);
    ControllerStatus status = controller_status(live->controller);
    Summary summary = live_summary(live, RUN_GOING);
    // The mean since the last tick, because a tick tends to fall in the gap between two tasks.
    double watts = live->next_tick_us ? (summary.energy.total_j - live->last_tick_j) /
                                            us_to_seconds(live->now_us - live->next_tick_us + TICK_US)
                                      : ledger_watts(live->ledger, NO_INDEX);
    live->next_tick_us = live->now_us + TICK_US;
    live->last_tick_j = summary.energy.total_j;
    double metered_watts = metering_watts(live->metering);
    Progress progress = {&summary, live_is_pooled(live) ? live->on_nodes : status.running,
                         isnan(metered_watts) ? watts : metered_watts, seconds_left(&summary, &status)};
    live->request->listener.progress(live->request->listener.context, &progress);
    if (live->now_us < live->next_totals_us)
        return 0;
    // Ever rarer after the first hour, so that a run of weeks keeps a small timeline.
    live->next_totals_us = live->now_us + (live->now_us > 3600 * SECOND_US ? live->now_us / 3600 : SECOND_US);
    if (live->checkpoints && checkpoints_flush(live->checkpoints, error) < 0)
        return -1;
    record_forecast(live->record, progress.left_s);
    return record_progress(live->record, &summary, error);
}

static void heed_signals(Live *live, Observations *seen)
{
    for (; live->signals_heeded < signals_count(); live->signals_heeded++) {
        if (live->signals_heeded == 0)
            vec_push(seen, (Observation){.time_us = live->now_us,
                                         .kind = OBSERVED_STOP,
                                         .workflow = NO_INDEX,
                                         .task = NO_INDEX,
                                         .node = NO_INDEX});
        live->is_urgent = true;
        if (live->engine->ops->cancel)
            live->engine->ops->cancel(live->engine);
    }
}

static void conclude_attempts(Live *live, Observations *seen, size_t first)
{
    if (live_is_steering(live)) {
        for (size_t i = first; i < seen->count; i++)
            steer_conclude(live, &seen->items[i]);
        return;
    }
    size_t kept = first;
    for (size_t i = first; i < seen->count; i++)
        if (!subflows_take(live, &seen->items[i]))
            seen->items[kept++] = seen->items[i];
    seen->count = kept;
    for (size_t i = 0; i < live->own_ends.count; i++) {
        live->own_ends.items[i].time_us = live->now_us;
        vec_push(seen, live->own_ends.items[i]);
    }
    live->own_ends.count = 0;
    for (size_t i = first; i < seen->count; i++)
        if (seen->items[i].kind == OBSERVED_TASK_ENDED)
            attempt_conclude(live, &seen->items[i]);
}

// A tick with nothing seen is no step, so that the record does not fill with them.
static int wait_for_news(Engine *supervisor, int64_t until_us, Observations *seen, int64_t *now_us,
                         Error *error)
{
    Live *live = (Live *)supervisor;
    if (live->adviser.controller && live->adviser.next_step_us < until_us)
        until_us = live->adviser.next_step_us;
    if (live->is_urgent) {
        if (subflows_advance(live, error) < 0)
            return -1;
        live->is_urgent = false;
        until_us = live->now_us;
    }
    for (size_t i = 0; i < live->unreported.count; i++)
        vec_push(seen, live->unreported.items[i]);
    vec_free(&live->unreported);
    for (size_t own = seen->count;;) {
        bool nothing_to_await = !live_is_pooled(live) && until_us == NEVER_US &&
                                live->unused_underway.count == live->underway.count;
        int64_t wake_us = nothing_to_await || until_us < live->next_tick_us ? until_us : live->next_tick_us;
        if (live->engine->ops->wait(live->engine, wake_us, seen, &live->now_us, error) < 0)
            return -1;
        conclude_attempts(live, seen, own);
        if (live_is_pooled(live))
            site_observe(&live->site, live->engine, seen, own, live->now_us);
        if (metering_collect(live->metering, seen, live->now_us, error) < 0)
            return -1;
        heed_signals(live, seen);
        *now_us = live->now_us;
        if (seen->count > own || live->is_urgent || live->now_us >= until_us)
            return 0;
        if (tick(live, error) < 0)
            return -1;
    }
}

static int act(Engine *supervisor, const Action *actions, size_t count, Error *error)
{
    Live *live = (Live *)supervisor;
    if (live_is_pooled(live))
        site_act(&live->site, live->engine, actions, count);
    return live_is_steering(live) ? live->engine->ops->act(live->engine, actions, count, error)
                                  : subflows_act(live, actions, count, error);
}

// A goal out of reach is said at once.
static void tell_finding(Live *live, const Finding *finding)
{
    live->broke_cap |= finding->kind == FOUND_CAP_TOO_LOW;
    if (finding->kind != FOUND_NO_LEVER && finding->kind != FOUND_DEADLINE_TOO_SOON &&
        finding->kind != FOUND_BUDGET_TOO_SMALL && finding->kind != FOUND_CAP_TOO_LOW)
        return;
    Finding told = *finding;
    if (finding->kind == FOUND_DEADLINE_TOO_SOON) {
        double spare_s = company_spare_s(live, finding->workflow);
        told.expected += spare_s;
        if (spare_s > 0 && told.seen <= told.expected)
            return;
    }
    Text sentence = {0};
    const char *name = company_name_of(live, finding->workflow);
    if (name)
        text_add_format(&sentence, "%s: ", name);
    finding_describe(&sentence, &told, (Subject){0});
    aside_notify(&live->aside, "%s", text_string(&sentence));
    vec_free(&sentence);
}

// The controller's own count takes in the jobs that wait for their node.
static void count_on_nodes(Live *live, const Observation *seen)
{
    if (seen->node != NO_INDEX && seen->kind == OBSERVED_TASK_STARTED)
        live->on_nodes++;
    else if (seen->node != NO_INDEX && seen->kind == OBSERVED_TASK_ENDED && live->on_nodes)
        live->on_nodes--;
}

// The checkpoints go first, so that a resume knows of every success that the record shows.
static int keep_step(void *context, const Step *step, Error *error)
{
    Live *live = context;
    const Decisions *decisions = step->decisions;
    for (size_t i = 0; i < step->seen->count; i++) {
        ledger_observe(live->ledger, &step->seen->items[i]);
        metering_observe(live->metering, &step->seen->items[i]);
        company_observe(live, &step->seen->items[i]);
        count_on_nodes(live, &step->seen->items[i]);
        if (live->engine->ops->follow)
            live->engine->ops->follow(live->engine, &step->seen->items[i]);
    }
    const Observations *seen = live->adviser.controller ? &live->adviser.seen : step->seen;
    const Decisions *recorded = live->adviser.controller
                                    ? adviser_step(&live->adviser, step->now_us, step->seen, &live->aside)
                                    : decisions;
    for (size_t i = 0; i < recorded->findings.count; i++)
        tell_finding(live, &recorded->findings.items[i]);
    for (size_t i = 0; i < decisions->actions.count && !live_is_steering(live); i++) {
        const Action *action = &decisions->actions.items[i];
        if (action->kind == ACTION_FINISH)
            nodes_note_finish(live, action);
        if (action->kind == ACTION_RUN && attempt_prepare(live, action, error) < 0)
            return -1;
    }
    if (live->checkpoints && checkpoints_flush(live->checkpoints, error) < 0)
        return -1;
    return record_step(live->record, step->now_us, seen, recorded, error) < 0 ? -1 : tick(live, error);
}

int live_supervise(Live *live, Error *error)
{
    static const EngineOps ops = {.name = "supervisor", .act = act, .wait = wait_for_news};
    live->supervisor = (Engine){.ops = &ops, .traits = live->engine->traits};
    live->engine->task_to_start = nodes_task_to_start;
    live->engine->context = live;
    int result =
        nodes_find_runner(live, error) < 0
            ? -1
            : loop_run(&(Loop){live->controller, &live->supervisor, keep_step, live, company_await}, error);
    ledger_settle(live->ledger, NO_INDEX, live->now_us);
    return metering_finish(live->metering, live->now_us, result < 0 ? &(Error){0} : error) < 0 ? -1 : result;
}
