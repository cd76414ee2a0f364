#include "service/simulate/simulate.h"

#include <stdio.h>
#include <string.h>

#include "base/system/clock.h"
#include "engine/sim/sim.h"
#include "record/tenants.h"
#include "report/schedule.h"
#include "service/loop.h"
#include "service/recording.h"
#include "service/rerun/rerun.h"

// A record's coarse timeline gets about this many points in the time that stock takes.
#define TIMELINE_POINTS 100

typedef struct {
    const Scenario *scenario;
    const SimulateOptions *options;
    Simulation *result;
    Loop loop;
    Record *record; // NULL unless it is asked for
    int64_t next_point_us;
    Arena arena;
    uint32_t added, added_done;
    uint32_t arrived, finished, failed; // workflows
} Session;

void simulation_judge(Simulation *simulation)
{
    // A saving counts net of the boots that put the nodes back.
    Summary net = simulation->summary;
    net.energy.total_j += net.restore_j;
    const Goal *goal = &simulation->goal;
    bool met = simulation->tenants.list.count ||
               summary_is_within(&net, goal_allowance(goal, simulation->stock_s, simulation->stock_j));
    for (size_t i = 0; i < simulation->tenants.list.count; i++)
        met = met && tenant_meets_goal(&simulation->tenants.list.items[i]);
    simulation->summary.goal_met = met && !(simulation->peak_w > goal->power_cap_w * (1 + 1e-9)) &&
                                   !(simulation->peak_nodes > goal->max_nodes);
}

// The pauses and parts that stand for an imported run's waits and wide jobs are no tasks of the user's.
static bool is_added(const Workflow *workflow, const Logged *logged, uint32_t task)
{
    const TaskNeeds *needs = &workflow->graph.needs[task];
    return needs->role != ROLE_JOIN && ((logged->turns && task >= logged->tasks) ||
                                        strcmp(workflow->graph.kind_names[needs->kind], PAUSE_KIND) == 0);
}

static uint32_t count_added(const Workflow *workflow, const Logged *logged)
{
    uint32_t count = 0;
    for (uint32_t task = 0; task < workflow->graph.task_count; task++)
        count += is_added(workflow, logged, task);
    return count;
}

static bool ends_added_task(const Scenario *scenario, const Observation *seen)
{
    if (seen->kind != OBSERVED_TASK_ENDED || seen->code != OUTCOME_SUCCEEDED)
        return false;
    if (scenario->workflow)
        return is_added(scenario->workflow, &scenario->logged, seen->task);
    const Member *member = &scenario->members.items[seen->workflow];
    return is_added(member->workflow, &member->logged, seen->task);
}

static void update_totals(Session *session, int64_t now_us)
{
    Summary *summary = &session->result->summary;
    ControllerStatus status = controller_status(session->loop.controller);
    summary->tasks = status.tasks - session->added;
    summary->done = status.done - session->added_done;
    summary->failed = status.failed;
    summary->makespan_s = us_to_seconds(now_us);
    summary->energy = ledger_account(sim_ledger(session->loop.engine), NO_INDEX);
}

static Account update_tenants(Session *session)
{
    const Ledger *ledger = sim_ledger(session->loop.engine);
    Tenants *tenants = &session->result->tenants;
    for (size_t i = 0; i < tenants->present.count; i++)
        tenants->list.items[tenants->present.items[i]].tasks_j =
            ledger_workflow_joules(ledger, tenants->present.items[i]);
    return ledger_account(ledger, NO_INDEX);
}

static void note_finish(Session *session, const Action *finish, int64_t now_us)
{
    Simulation *result = session->result;
    session->failed += !finish->amount;
    if (++session->finished >= result->tenants.list.count)
        result->summary.state = session->failed ? RUN_FAILED : RUN_SUCCEEDED;
    if (result->tenants.list.count) {
        Account pool = update_tenants(session);
        tenants_end(&result->tenants, finish->workflow, finish->amount ? RUN_SUCCEEDED : RUN_FAILED, &pool,
                    us_to_seconds(now_us));
    }
}

// Stock stands for the batch system that made the log, so it prefers the tasks that that one did.
static const Workflow *in_logged_order(Arena *arena, const Workflow *workflow, const Logged *logged)
{
    Workflow *copy = ARENA_NEW(arena, Workflow, 1);
    *copy = *workflow;
    copy->graph.needs = ARENA_NEW(arena, TaskNeeds, workflow->graph.task_count);
    for (uint32_t task = 0; task < workflow->graph.task_count; task++) {
        copy->graph.needs[task] = workflow->graph.needs[task];
        copy->graph.needs[task].priority = logged->turns[task];
    }
    return copy;
}

static int add_workflow(Session *session, const Workflow *workflow, const Logged *logged, const Goal *goal,
                        const Priors *priors, Error *error)
{
    Loop *loop = &session->loop;
    if (logged->turns && strcmp(session->result->policy, "stock") == 0)
        workflow = in_logged_order(&session->arena, workflow, logged);
    session->added += count_added(workflow, logged);
    if (loop->engine->ops->add_workflow(loop->engine, workflow, error) < 0)
        return -1;
    controller_add_workflow(loop->controller, &workflow->graph, goal, priors);
    return session->record ? record_workflow(session->record, workflow, goal, priors, error) : 0;
}

static int admit(void *context, int64_t now_us, int64_t *next_us, Error *error)
{
    Session *session = context;
    Tenants *tenants = &session->result->tenants;
    for (; session->arrived < tenants->list.count; session->arrived++) {
        const Member *member = &session->scenario->members.items[session->arrived];
        if ((*next_us = us_from_seconds(member->start.at_s)) > now_us)
            return 0;
        Goal goal = goal_from_start(tenants->list.items[session->arrived].goal, &member->start);
        if (add_workflow(session, member->workflow, &member->logged, &goal, &member->priors, error) < 0)
            return error_prefix(error, "%s", member->arrival->path);
        Account pool = update_tenants(session);
        tenants_arrive(tenants, session->arrived, &pool, us_to_seconds(now_us));
    }
    *next_us = NEVER_US;
    return 0;
}

static void count_decisions(Session *session, const Step *step)
{
    Simulation *result = session->result;
    for (size_t i = 0; i < step->decisions->findings.count; i++) {
        const Finding *finding = &step->decisions->findings.items[i];
        Tally *tally = &result->findings[finding->kind];
        if (tally->count++ == 0) {
            tally->first = *finding;
            tally->first_us = step->now_us;
        }
    }
    for (size_t i = 0; i < step->decisions->actions.count; i++) {
        const Action *action = &step->decisions->actions.items[i];
        result->actions[action->kind]++;
        if (action->kind == ACTION_FINISH)
            note_finish(session, action, step->now_us);
    }
}

static int watch_step(void *context, const Step *step, Error *error)
{
    Session *session = context;
    count_decisions(session, step);
    session->result->longest_step_s = fmax(session->result->longest_step_s, step->wall_s);
    for (size_t i = 0; session->added && i < step->seen->count; i++)
        session->added_done += ends_added_task(session->scenario, &step->seen->items[i]);
    if (!session->record)
        return 0;
    if (record_step(session->record, step->now_us, step->seen, step->decisions, error) < 0)
        return -1;
    for (size_t i = 0; session->result->tenants.list.count && i < step->decisions->actions.count; i++)
        if (step->decisions->actions.items[i].kind == ACTION_FINISH)
            record_close_workflow(session->record, step->decisions->actions.items[i].workflow);
    if (step->now_us < session->next_point_us || session->result->summary.state != RUN_GOING)
        return 0;
    session->next_point_us =
        step->now_us + us_from_seconds(fmax(session->result->stock_s / TIMELINE_POINTS, 1));
    update_totals(session, step->now_us);
    return record_progress(session->record, &session->result->summary, error);
}

static int begin_record(Session *session, const ControllerSetup *setup, Error *error)
{
    const Scenario *scenario = session->scenario;
    RecordStart start = {"simulate", session->result->summary.name, setup->cluster,
                         sim_ledger(session->loop.engine)};
    if (!(session->record = record_create(&start, error)))
        return -1;
    snprintf(session->result->run_id, sizeof session->result->run_id, "%s", record_id(session->record));
    recording_keep_setup(session->record, setup, scenario->told);
    record_number(session->record, "stock_s", session->result->stock_s);
    return 0;
}

static void write_schedule(const Session *session, const Schedule *schedule)
{
    const Scenario *scenario = session->scenario;
    VEC(const Workflow *) workflows = {0};
    for (size_t i = 0; i < scenario->members.count; i++)
        vec_push(&workflows, scenario->members.items[i].workflow);
    if (scenario->workflow)
        vec_push(&workflows, scenario->workflow);
    schedule_write(schedule, workflows.items, workflows.count, &scenario->told->cluster,
                   session->options->schedule);
    vec_free(&workflows);
}

static int close_books(Session *session, Error *error)
{
    Simulation *result = session->result;
    SimOutcome outcome = sim_finish(session->loop.engine);
    update_totals(session, outcome.end_us);
    result->summary.restore_j = outcome.restore_j;
    result->peak_w = outcome.peak_w;
    result->peak_nodes = outcome.peak_nodes;
    // Nodes that stay on regardless would have idled after stock's end.
    if (result->summary.makespan_s > result->stock_s)
        result->stock_j += cluster_standing_watts(&session->scenario->told->cluster) *
                           (result->summary.makespan_s - result->stock_s);
    if (session->record) {
        record_number(session->record, "stock_j", result->stock_j);
        record_tenants(session->record, &result->tenants);
    }
    simulation_judge(result);
    int status = session->record ? record_finish(session->record, &result->summary, error) : 0;
    if (status == 0 && session->options->schedule)
        write_schedule(session, &outcome.schedule);
    vec_free(&outcome.schedule);
    return status;
}

static int drive(Session *session, const ControllerSetup *setup, Error *error)
{
    const Scenario *scenario = session->scenario;
    Loop *loop = &session->loop;
    int64_t began_us = clock_steady_us();
    if (!(loop->controller = controller_create(setup, error)) ||
        (session->options->record && begin_record(session, setup, error) < 0))
        return -1;
    if ((scenario->workflow && add_workflow(session, scenario->workflow, &scenario->logged, &setup->goal,
                                            &scenario->priors, error) < 0) ||
        loop_run(loop, error) < 0)
        return -1;
    session->result->wall_s = us_to_seconds(clock_steady_us() - began_us);
    return close_books(session, error);
}

// The controller forecasts a stock that lacks the log's order, and is slower than the one it is judged by.
static void hold_to_logged_order(Goal *goal, double stock_s)
{
    if (goal_is_default(goal))
        goal->slowdown = DEFAULT_SLOWDOWN;
    goal->deadline_s = fmin(goal->deadline_s, stock_s * (1 + goal->slowdown));
}

static void adopt_members(Session *session, ControllerSetup *setup, const Simulation *stock)
{
    const Scenario *scenario = session->scenario;
    Tenants *tenants = &session->result->tenants;
    for (size_t i = 0; i < scenario->members.count; i++) {
        const Member *member = &scenario->members.items[i];
        Goal goal = goal_of_arrival(member->arrival, setup);
        tenants_add(tenants, member->arrival->path,
                    workflow_task_count(member->workflow) - count_added(member->workflow, &member->logged),
                    &goal, member->start);
        if (stock && stock->tenants.list.count) {
            tenants->list.items[i].stock_s = stock->tenants.list.items[i].stock_s;
            tenants->list.items[i].stock_j = stock->tenants.list.items[i].stock_j;
        }
    }
    session->loop.admit = admit;
    setup_for_several(setup, tenants);
}

int simulate_once(const Scenario *scenario, const SimulateOptions *options, const Simulation *stock,
                  Simulation *result, Error *error)
{
    SimSetup world = {
        .told = &scenario->told->cluster,
        .truth = &scenario->truth->cluster,
        .faults = scenario->truth->faults,
        .seed = options->choices.seed,
        .must_restore = options->restore,
        .keep_schedule = options->schedule != NULL,
        .forgets_tasks = scenario->members.count > 0,
    };
    Engine *engine = sim_create(&world, error);
    if (!engine)
        return -1;
    engine->traits.real_time = options->sliced;
    ControllerSetup setup = choices_to_setup(&options->choices, scenario->told, engine->traits);
    *result = (Simulation){
        .summary = {.verb = "simulate",
                    .name = scenario->workflow ? scenario->workflow->name : SEVERAL_NAME,
                    .energy_note = scenario->energy_note},
        .policy = setup.policy ? setup.policy : controller_policy_name(0),
        .goal = setup.goal,
        .stock_s = stock ? stock->stock_s : NAN,
        .stock_j = stock ? stock->stock_j : NAN,
        .scale = scenario->scale,
        .longest_step_s = NAN,
        .assumed_runtimes = scenario->assumed_runtimes,
        .account = scenario->account,
    };
    result->goal.deadline_s -= scenario->start.delay_s;
    setup.goal = goal_from_start(setup.goal, &scenario->start);
    if (scenario->logged.turns && scenario->priors.task_s && stock)
        hold_to_logged_order(&setup.goal, stock->stock_s);
    Session session = {scenario, options, result, .loop = {NULL, engine, watch_step, &session, NULL}};
    if (!scenario->workflow)
        adopt_members(&session, &setup, stock);
    int status = drive(&session, &setup, error);
    if (session.record)
        record_destroy(session.record);
    if (session.loop.controller)
        controller_destroy(session.loop.controller);
    engine->ops->destroy(engine);
    arena_free(&session.arena);
    return status;
}
