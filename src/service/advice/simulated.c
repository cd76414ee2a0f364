// Each change is simulated beside the run as it was, and only their ratio is applied to the run's own
// figures, so that most of the model's error cancels.
#include <string.h>

#include "service/advice/advice.h"
#include "service/advice/trials.h"

#define BASELINE "stock"
// Above this many tasks, the simulations take more than a few seconds.
#define MOST_QUICK_TASKS 10000
// No model is trusted closer than this.
#define LEAST_MODEL_ERROR 0.005
// Advice to use fewer nodes may make the run at most this many times as long.
#define MOST_STRETCH 2.0

enum {
    AS_IT_WAS,
    STOCK,
    FASTEST,
    USUAL_GOAL,
    PATIENT, // the next three, with ever more time
    FEWER_NODES = PATIENT + 3,
    REQUESTS_LESS = FEWER_NODES + 3,
    QUICKER,
    TRIAL_COUNT,
};

typedef struct {
    Report *report;
    const char *policy; // the run's own
    double joules, seconds;
    Trial trials[TRIAL_COUNT];
} Study;

static bool could_request_less(const KindTotals *kinds)
{
    for (const KindTotal *kind = kinds->items; kind < kinds->items + kinds->count; kind++) {
        uint32_t cores = kind_cores_needed(kind, DEFAULT_REQUEST_MARGIN);
        uint32_t mib = kind_mib_needed(kind, DEFAULT_REQUEST_MARGIN);
        if ((cores && cores < kind->cores) || (mib && mib * 0x1p20 < kind->memory_bytes))
            return true;
    }
    return false;
}

static void choose_trials(Study *study)
{
    const Cluster *cluster = &study->report->settings->cluster;
    const KindTotals *kinds = &study->report->digest.kinds;
    Trial *trials = study->trials;
    trials[AS_IT_WAS] = (Trial){.is_wanted = true};
    trials[STOCK] = (Trial){.policy = BASELINE, .is_wanted = strcmp(study->policy, BASELINE) != 0};
    const double slowdowns[] = {NAN, DEFAULT_SLOWDOWN, 0.25, 0.5, 1};
    bool has_lever = cluster->node_count > 1 || cluster->nodes[0].step_count > 1;
    for (size_t i = 0; i < COUNT_OF(slowdowns); i++)
        trials[FASTEST + i] = (Trial){.policy = "adaptive",
                                      .plans_anew = true,
                                      .slowdown = slowdowns[i],
                                      .is_wanted = has_lever || i == 0};
    for (uint32_t i = 0, before = cluster->node_count; i < 3; i++) {
        uint32_t nodes = (uint32_t)((uint64_t)cluster->node_count * (3 - i) / 4);
        trials[FEWER_NODES + i] = (Trial){.nodes = nodes, .is_wanted = nodes > 0 && nodes < before};
        before = nodes;
    }
    trials[REQUESTS_LESS] = (Trial){.requests_less = true, .is_wanted = could_request_less(kinds)};
    trials[QUICKER] = (Trial){.quicker = kinds->items[0].name, .is_wanted = true};
}

static double joules_of(const Study *study, size_t trial)
{
    return study->joules * study->trials[trial].joules / study->trials[AS_IT_WAS].joules;
}

static double seconds_of(const Study *study, size_t trial)
{
    return study->seconds * study->trials[trial].seconds / study->trials[AS_IT_WAS].seconds;
}

// The saving is the smaller of that of the run and that of its simulation, and only if both go the same way.
static Baseline estimate_baseline(const Study *study)
{
    const Trial *stock = &study->trials[STOCK], *same = &study->trials[AS_IT_WAS];
    if (isnan(stock->joules))
        return (Baseline){0};
    double real = 1 - study->joules / stock->joules, simulated = 1 - same->joules / stock->joules;
    bool by_real = fabs(real) < fabs(simulated);
    double error = fabs(same->joules / study->joules - 1);
    return (Baseline){.name = BASELINE,
                      .seconds = by_real ? stock->seconds : seconds_of(study, STOCK),
                      .joules = by_real ? stock->joules : joules_of(study, STOCK),
                      .model_error = error,
                      .is_claimed = real * simulated > 0 &&
                                    fabs(by_real ? real : simulated) > fmax(error, LEAST_MODEL_ERROR)};
}

// A simulated run has the stock schedule's figures from the very same world.
static Baseline recorded_baseline(const RunView *view, const char *policy)
{
    double joules = stored_number(view->run, "stock_j");
    if (isnan(joules) || strcmp(policy, BASELINE) == 0)
        return (Baseline){0};
    return (Baseline){BASELINE, stored_number(view->run, "stock_s"), joules, 0, true};
}

// One that lands on an earlier point adds nothing.
static void add_trade_off(Study *study, TradeOff point)
{
    Alternatives *alternatives = &study->report->alternatives;
    for (size_t i = 0; i <= alternatives->trade_offs.count; i++) {
        TradeOff other =
            i ? alternatives->trade_offs.items[i - 1] : (TradeOff){NULL, study->seconds, study->joules};
        if (!(fabs(point.joules / other.joules - 1) > 0.001 ||
              fabs(point.seconds / other.seconds - 1) > 0.001))
            return;
    }
    vec_push(&alternatives->trade_offs, point);
}

static void add_trade_offs(Study *study)
{
    Report *report = study->report;
    const Baseline *baseline = &report->alternatives.baseline;
    add_trade_off(study, baseline->is_claimed
                             ? (TradeOff){BASELINE, baseline->seconds, baseline->joules}
                             : (TradeOff){BASELINE, seconds_of(study, STOCK), joules_of(study, STOCK)});
    for (size_t i = FASTEST; i < REQUESTS_LESS; i++) {
        const Trial *trial = &study->trials[i];
        const char *label =
            trial->nodes   ? advice_words(report, "%u node%s", trial->nodes, trial->nodes == 1 ? "" : "s")
            : i == FASTEST ? "--fastest"
                           : advice_words(report, "--slowdown %g%%", 100 * trial->slowdown);
        add_trade_off(study, (TradeOff){label, seconds_of(study, i), joules_of(study, i)});
    }
}

static void advise(Study *study, size_t trial, const char *change, const char *how)
{
    vec_push(&study->report->alternatives.advice,
             (Advice){change, how, "simulated", study->joules - joules_of(study, trial), 0,
                      seconds_of(study, trial) - study->seconds});
}

// Of three trials that take ever longer, a later one wins only by saving clearly more. AS_IT_WAS if none
// does.
static size_t best_of(const Study *study, size_t first, double to_beat_j, double most_s)
{
    size_t best = AS_IT_WAS;
    for (size_t i = first; i < first + 3; i++)
        if (joules_of(study, i) < to_beat_j - 2 * LEAST_SAVING * study->joules &&
            seconds_of(study, i) <= most_s) {
            to_beat_j = joules_of(study, i);
            best = i;
        }
    return best;
}

static bool lacks_switches(const Report *report)
{
    const Cluster *cluster = &report->settings->cluster;
    bool lacks = false;
    for (uint32_t i = 0; i < cluster->node_count; i++)
        lacks |= !cluster->nodes[i].never_off &&
                 !(cluster->nodes[i].may_switch && stored_number(report->view.run, "traits.can_switch") > 0);
    return lacks && cluster->node_count > 1;
}

static void advise_on_planning(Study *study)
{
    Report *report = study->report;
    const char *run = report->view.summary->run;
    size_t usual = study->trials[USUAL_GOAL].is_wanted ? USUAL_GOAL : FASTEST;
    bool needs_switches = lacks_switches(report);
    const char *change = needs_switches ? "Let wattflow plan the run, and switch idle nodes off."
                         : strcmp(study->policy, "adaptive") != 0
                             ? "Let wattflow's adaptive policy plan the run."
                             : "Run it again under the usual goal, with its times known.";
    const char *need = needs_switches ? "Each node needs a switch in the settings. " : "";
    advise(study, usual, change,
           advice_words(report, "%sSee 'wattflow simulate %s --history %s'.", need, run, run));

    size_t patient = best_of(study, PATIENT, fmin(joules_of(study, usual), study->joules), INFINITY);
    double percent = 100 * study->trials[patient].slowdown;
    if (patient != AS_IT_WAS)
        advise(study, patient,
               advice_words(report, "Give the planner more time, with --slowdown %g%%.", percent),
               advice_words(report, "%sSee 'wattflow simulate %s --history %s --sweep'.", need, run, run));
}

static void advise_on_size_and_tasks(Study *study)
{
    Report *report = study->report;
    size_t fewer = best_of(study, FEWER_NODES, study->joules, MOST_STRETCH * study->seconds);
    uint32_t nodes = study->trials[fewer].nodes;
    if (fewer != AS_IT_WAS)
        advise(study, fewer,
               advice_words(report, "Use %u of the %zu nodes.", nodes, report->view.nodes.count),
               advice_words(report,
                            "The others must be off, or do other work. See 'wattflow simulate %s --nodes %u "
                            "--policy %s'.",
                            report->view.summary->run, nodes, study->policy));

    // The model charges a task for the cores that it holds, but it does the same work on fewer.
    study->trials[REQUESTS_LESS].joules +=
        study->trials[AS_IT_WAS].tasks_j - study->trials[REQUESTS_LESS].tasks_j;
    Advice less = advice_to_request_less(report);
    advise(study, REQUESTS_LESS, less.change, less.how);
    Advice quicker = advice_to_speed_up(report);
    advise(study, QUICKER, quicker.change, quicker.how);
}

static const char *why_not_simulate(const Report *report, SimulateWhen when)
{
    const RunView *view = &report->view;
    if (view->summary->state == RUN_GOING)
        return "Other schedules are simulated once the run has ended.";
    if (stored_number(view->run, "several") > 0)
        return "Other schedules were not simulated, since the run had several workflows.";
    if (view->summary->state != RUN_SUCCEEDED)
        return "Other schedules were not simulated, since not every task succeeded.";
    if (view->summary->skipped)
        return "Other schedules were not simulated, since an earlier run did some of the tasks.";
    if (!report->settings || view->shares_nodes)
        return "Other schedules were not simulated, since the run had no cluster of its own.";
    if (when == SIMULATE_NEVER || (when == SIMULATE_IF_QUICK && view->tasks.count > MOST_QUICK_TASKS))
        return "Other schedules were not simulated, to save time. 'wattflow report --simulate' adds them.";
    return NULL;
}

// A change that cannot work, such as too few nodes for a task, just gives no advice. A trial that could not
// read the run would hide some.
static const char *why_trials_failed(const Study *study)
{
    const Trial *same = &study->trials[AS_IT_WAS];
    if (!(same->joules > 0 && same->seconds > 0))
        return same->error.kind ? same->error.message : "the run does no work in the model";
    for (const Trial *trial = study->trials; trial < study->trials + TRIAL_COUNT; trial++)
        if (trial->is_unread)
            return trial->error.message;
    return NULL;
}

bool advise_by_simulating(Report *report, SimulateWhen when)
{
    Alternatives *alternatives = &report->alternatives;
    const Summary *summary = report->view.summary;
    const char *policy = stored_text(report->view.run, "policy");
    Study study = {.report = report,
                   .policy = policy ? policy : BASELINE,
                   .joules = summary->energy.total_j + summary->restore_j,
                   .seconds = summary->makespan_s};
    if (summary->state == RUN_SUCCEEDED)
        alternatives->baseline = recorded_baseline(&report->view, study.policy);
    if (report->digest.kinds.count == 0 || strcmp(summary->verb, "measure") == 0 ||
        (alternatives->note = why_not_simulate(report, when)))
        return false;
    choose_trials(&study);
    trials_run(study.trials, TRIAL_COUNT, report);
    const char *failure = why_trials_failed(&study);
    if (failure) {
        alternatives->note = advice_words(report, "Other schedules could not be simulated: %s.", failure);
        return false;
    }
    const Trial *same = &study.trials[AS_IT_WAS];
    if (!alternatives->baseline.name)
        alternatives->baseline = estimate_baseline(&study);
    add_trade_offs(&study);
    advise_on_planning(&study);
    advise_on_size_and_tasks(&study);
    alternatives->note = advice_words(
        report,
        "The model misses this run's energy by %.1f%% and its time by %.1f%%. Simulated "
        "figures are scaled to match.%s",
        100 * fabs(same->joules / study.joules - 1), 100 * fabs(same->seconds / study.seconds - 1),
        report->view.lacks_order ? " The order of the tasks is inferred from their times." : "");
    return true;
}
