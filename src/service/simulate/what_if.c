#include "service/simulate/what_if.h"

#include <string.h>

#define STOCK_POLICY "stock"

// Multiples of the stock schedule's time.
static const double sweep_deadlines[] = {1, 1.05, 1.1, 1.25, 1.5, 2, 3};

static void take_as_baseline(Simulation *stock)
{
    bool succeeded = stock->summary.state == RUN_SUCCEEDED;
    stock->stock_s = succeeded ? stock->summary.makespan_s : NAN;
    stock->stock_j = succeeded ? stock->summary.energy.total_j : NAN;
    for (size_t i = 0; i < stock->tenants.list.count; i++) {
        Tenant *tenant = &stock->tenants.list.items[i];
        tenant->stock_s = tenant->state == RUN_SUCCEEDED ? tenant->ended_s - tenant->arrived_s : NAN;
        tenant->stock_j = tenant->state == RUN_SUCCEEDED ? tenant_joules(tenant) : NAN;
    }
    simulation_judge(stock);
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
    if (simulate_once(&plain, &options, NULL, stock, error) < 0 && error->kind == ERROR_INPUT)
        return -1;
    take_as_baseline(stock);
    return 0;
}

static int append(const Scenario *scenario, const SimulateOptions *options, const Simulation *stock,
                  Simulations *results, Error *error)
{
    vec_push(results, (Simulation){0});
    return simulate_once(scenario, options, stock, &results->items[results->count - 1], error);
}

typedef int Trials(const Scenario *scenario, const SimulateOptions *options, const Simulation *stock,
                   Simulations *results, Error *error);

static int beside_baseline(Trials *trials, const Scenario *scenario, const SimulateOptions *options,
                           Simulations *results, Error *error)
{
    Simulation stock;
    int status = simulate_baseline(scenario, options->choices.seed, &stock, error) < 0
                     ? -1
                     : trials(scenario, options, &stock, results, error);
    tenants_free(&stock.tenants);
    return status;
}

int what_if_single(const Scenario *scenario, const SimulateOptions *options, Simulations *results,
                   Error *error)
{
    ControllerSetup setup = choices_to_setup(&options->choices, scenario->told, (EngineTraits){0});
    bool is_baseline = setup.policy && strcmp(setup.policy, STOCK_POLICY) == 0 && !options->record &&
                       isnan(setup.goal.power_cap_w) && isnan(setup.goal.max_nodes) && !setup.ignored;
    if (!is_baseline)
        return beside_baseline(append, scenario, options, results, error);
    if (append(scenario, options, NULL, results, error) < 0)
        return -1;
    take_as_baseline(&results->items[results->count - 1]);
    return 0;
}

static int every_policy(const Scenario *scenario, const SimulateOptions *options, const Simulation *stock,
                        Simulations *results, Error *error)
{
    SimulateOptions each = *options;
    for (size_t i = 0; (each.choices.policy = controller_policy_name(i)); i++)
        if (append(scenario, &each, stock, results, error) < 0)
            return error_prefix(error, "policy %s", each.choices.policy);
    return 0;
}

static int every_deadline(const Scenario *scenario, const SimulateOptions *options, const Simulation *stock,
                          Simulations *results, Error *error)
{
    if (isnan(stock->stock_s))
        return error_set(error, ERROR_FAILED,
                         "--sweep starts from the stock schedule's time, but stock fails in this world");
    SimulateOptions each = *options;
    each.choices.goal.fastest = true;
    if (append(scenario, &each, stock, results, error) < 0)
        return -1;
    each.choices.goal.fastest = false;
    for (size_t i = 0; i < COUNT_OF(sweep_deadlines); i++) {
        each.choices.goal.deadline_s = fmax(ceil(stock->stock_s * sweep_deadlines[i]), 1);
        if (append(scenario, &each, stock, results, error) < 0)
            return -1;
    }
    return 0;
}

int what_if_compare(const Scenario *scenario, const SimulateOptions *options, Simulations *results,
                    Error *error)
{
    return beside_baseline(every_policy, scenario, options, results, error);
}

int what_if_sweep(const Scenario *scenario, const SimulateOptions *options, Simulations *results,
                  Error *error)
{
    return beside_baseline(every_deadline, scenario, options, results, error);
}
