#include "service/simulate.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "engine/sim/sim.h"
#include "report/schedule.h"
#include "service/loop.h"

#define STOCK_POLICY "stock"

// Multiples of the stock schedule's time.
static const double sweep_deadlines[] = {1, 1.05, 1.1, 1.25, 1.5, 2, 3};

// What is kept of the steps as they go by.
typedef struct {
    Simulation *result;
} Watcher;

static int watch_step(void *context, const Step *step, Error *error)
{
    (void)error;
    Watcher *watcher = context;
    Simulation *result = watcher->result;
    for (size_t i = 0; i < step->decisions->findings.count; i++) {
        const Finding *finding = &step->decisions->findings.items[i];
        if (result->findings[finding->kind]++ == 0)
            result->first_findings[finding->kind] = *finding;
    }
    for (size_t i = 0; i < step->decisions->actions.count; i++) {
        const Action *action = &step->decisions->actions.items[i];
        result->actions[action->kind]++;
        if (action->kind == ACTION_FINISH)
            result->summary.state = action->amount ? RUN_SUCCEEDED : RUN_FAILED;
    }
    return 0;
}

static void fill_in(Simulation *result, ControllerStatus status, const SimOutcome *outcome)
{
    result->summary.tasks = status.tasks;
    result->summary.done = status.done;
    result->summary.failed = status.failed;
    result->summary.makespan_s = us_to_seconds(outcome->end_us);
    result->summary.energy = ledger_account(outcome->ledger, NO_INDEX);
    result->summary.restore_j = outcome->restore_j;
    result->peak_w = outcome->peak_w;
    result->peak_nodes = outcome->peak_nodes;
}

// A saving counts net of the boots that put the nodes back.
static void judge(Simulation *result)
{
    Summary net = result->summary;
    net.energy.total_j += net.restore_j;
    result->summary.goal_met = summary_meets_goal(&net, &result->goal, result->stock_s, result->stock_j) &&
                               !(result->peak_w > result->goal.power_cap_w * (1 + 1e-9)) &&
                               !(result->peak_nodes > result->goal.max_nodes);
}

static int drive(const Scenario *scenario, const SimulateOptions *options, Loop *loop, Simulation *result,
                 Error *error)
{
    int64_t began_us = clock_steady_us();
    if (loop->engine->ops->add_workflow(loop->engine, scenario->workflow, error) < 0)
        return -1;
    controller_add_workflow(loop->controller, &scenario->workflow->graph, &result->goal, &scenario->priors);
    if (loop_run(loop, error) < 0)
        return -1;
    SimOutcome outcome = sim_finish(loop->engine);
    result->wall_s = us_to_seconds(clock_steady_us() - began_us);
    fill_in(result, controller_status(loop->controller), &outcome);
    judge(result);
    int status = 0;
    if (options->schedule_path)
        status = schedule_write(&outcome.schedule, scenario->workflow, &scenario->told->cluster,
                                options->schedule_path, error);
    vec_free(&outcome.schedule);
    return status;
}

// `stock` is the baseline, or NULL if there is none yet.
static int simulate(const Scenario *scenario, const SimulateOptions *options, const Simulation *stock,
                    Simulation *result, Error *error)
{
    SimSetup world = {
        .told = &scenario->told->cluster,
        .truth = &scenario->truth->cluster,
        .faults = scenario->truth->faults,
        .seed = options->choices.seed,
        .must_restore = options->restore,
        .keep_schedule = options->schedule_path != NULL,
    };
    Watcher watcher = {result};
    Loop loop = {.engine = sim_create(&world, error), .on_step = watch_step, .context = &watcher};
    if (!loop.engine)
        return -1;
    ControllerSetup setup = choices_to_setup(&options->choices, scenario->told, loop.engine->traits);
    *result = (Simulation){
        .summary = {.verb = "simulate",
                    .name = scenario->workflow->name,
                    .energy_note = scenario->energy_note},
        .policy = setup.policy ? setup.policy : controller_policy_name(0),
        .goal = setup.goal,
        .stock_s = stock ? stock->stock_s : NAN,
        .stock_j = stock ? stock->stock_j : NAN,
        .scale = scenario->scale,
    };
    loop.controller = controller_create(&setup, error);
    int status = loop.controller ? drive(scenario, options, &loop, result, error) : -1;
    if (loop.controller)
        controller_destroy(loop.controller);
    loop.engine->ops->destroy(loop.engine);
    return status;
}

static void take_as_baseline(Simulation *stock)
{
    bool succeeded = stock->summary.state == RUN_SUCCEEDED;
    stock->stock_s = succeeded ? stock->summary.makespan_s : NAN;
    stock->stock_j = succeeded ? stock->summary.energy.total_j : NAN;
    judge(stock);
}

// The pool as installed, in the same world, with no goal or limit.
static int simulate_baseline(const Scenario *scenario, uint64_t seed, Simulation *stock, Error *error)
{
    Settings settings = *scenario->told;
    settings.goal = GOAL_UNSTATED;
    Scenario plain = *scenario;
    plain.told = &settings;
    plain.priors = (Priors){0};
    SimulateOptions options = {.choices = {.policy = STOCK_POLICY, .goal = GOAL_UNSTATED, .seed = seed}};
    *stock = (Simulation){0};
    // A world can be too hard for stock, which then gives no baseline.
    if (simulate(&plain, &options, NULL, stock, error) < 0 && error->kind == ERROR_INPUT)
        return -1;
    take_as_baseline(stock);
    return 0;
}

static int append(const Scenario *scenario, const SimulateOptions *options, const Simulation *stock,
                  Simulations *results, Error *error)
{
    vec_push(results, (Simulation){0});
    return simulate(scenario, options, stock, &results->items[results->count - 1], error);
}

int simulate_one(const Scenario *scenario, const SimulateOptions *options, Simulations *results, Error *error)
{
    ControllerSetup setup = choices_to_setup(&options->choices, scenario->told, (EngineTraits){0});
    bool is_baseline = setup.policy && strcmp(setup.policy, STOCK_POLICY) == 0 && !options->record &&
                       isnan(setup.goal.power_cap_w) && isnan(setup.goal.max_nodes) && !setup.ignored;
    Simulation stock;
    if (!is_baseline && simulate_baseline(scenario, setup.seed, &stock, error) < 0)
        return -1;
    if (append(scenario, options, is_baseline ? NULL : &stock, results, error) < 0)
        return -1;
    if (is_baseline)
        take_as_baseline(&results->items[results->count - 1]);
    return 0;
}

int simulate_compare(const Scenario *scenario, const SimulateOptions *options, Simulations *results,
                     Error *error)
{
    Simulation stock;
    if (simulate_baseline(scenario, options->choices.seed, &stock, error) < 0)
        return -1;
    SimulateOptions each = *options;
    for (size_t i = 0; (each.choices.policy = controller_policy_name(i)); i++)
        if (append(scenario, &each, &stock, results, error) < 0)
            return error_prefix(error, "policy %s", each.choices.policy);
    return 0;
}

int simulate_sweep(const Scenario *scenario, const SimulateOptions *options, Simulations *results,
                   Error *error)
{
    Simulation stock;
    if (simulate_baseline(scenario, options->choices.seed, &stock, error) < 0)
        return -1;
    if (isnan(stock.stock_s))
        return error_set(error, ERROR_FAILED,
                         "--sweep starts from the stock schedule's time, but stock fails in this world");
    SimulateOptions each = *options;
    each.choices.goal.fastest = true;
    if (append(scenario, &each, &stock, results, error) < 0)
        return -1;
    each.choices.goal.fastest = false;
    for (size_t i = 0; i < COUNT_OF(sweep_deadlines); i++) {
        each.choices.goal.deadline_s = fmax(ceil(stock.stock_s * sweep_deadlines[i]), 1);
        if (append(scenario, &each, &stock, results, error) < 0)
            return -1;
    }
    return 0;
}
