#include "report/simulation.h"

#include "base/units.h"
#include "model/loop/reasons.h"
#include "report/tenants.h"

// The findings that say a goal cannot be kept. Each holds the nearest that can.
static const FindingKind out_of_reach[] = {FOUND_DEADLINE_TOO_SOON, FOUND_BUDGET_TOO_SMALL,
                                           FOUND_CAP_TOO_LOW};

void simulations_free(Simulations *simulations)
{
    for (size_t i = 0; i < simulations->count; i++)
        tenants_free(&simulations->items[i].tenants);
    vec_free(simulations);
}

static Summary summary_of(const Simulation *simulation)
{
    Summary summary = simulation->summary;
    summary.run = *simulation->run_id ? simulation->run_id : NULL;
    return summary;
}

static void add_decisions(const Simulation *simulation, Json *json)
{
    Json *findings = json_set(json, "findings", json_new_map());
    for (uint32_t kind = 0; finding_name(kind); kind++)
        json_set(findings, finding_name(kind), json_new_integer(simulation->findings[kind].count));
    Json *actions = json_set(json, "actions", json_new_map());
    for (uint32_t kind = 0; action_name(kind); kind++)
        json_set(actions, action_name(kind), json_new_integer(simulation->actions[kind]));
    Json *list = json_set(json, "out_of_reach", json_new_list());
    for (size_t i = 0; i < COUNT_OF(out_of_reach); i++) {
        const Tally *tally = &simulation->findings[out_of_reach[i]];
        if (tally->count == 0)
            continue;
        Json *item = json_append(list, json_new_map());
        json_set(item, "finding", json_new_text(finding_name(out_of_reach[i])));
        json_set(item, "time_s", json_new_number(us_to_seconds(tally->first_us)));
        static const char *const keys[] = {"nearest_s", "nearest_j", "nearest_w"};
        json_set(item, keys[i], json_new_number(tally->first.seen));
    }
}

Json *simulation_to_json(const Simulation *simulation)
{
    Summary summary = summary_of(simulation);
    Json *json = summary_to_json(&summary);
    json_set(json, "policy", json_new_text(simulation->policy));
    json_set(json, "deadline_s", json_new_number(simulation->goal.deadline_s));
    json_set(json, "peak_w", json_new_number(simulation->peak_w));
    json_set(json, "peak_nodes", json_new_integer(simulation->peak_nodes));
    json_set(json, "baseline",
             isnan(simulation->stock_j)
                 ? NULL
                 : saving_to_json(&summary, "stock", simulation->stock_s, simulation->stock_j));
    json_set(json, "runtime_scale", json_new_number(simulation->scale));
    json_set(json, "assumed_runtimes", json_new_integer(simulation->assumed_runtimes));
    json_set(json, "notes", json_new_lines(simulation->account ? simulation->account : ""));
    json_set(json, "simulator_s", json_new_number(simulation->wall_s));
    json_set(json, "longest_step_s", json_new_number(simulation->longest_step_s));
    add_decisions(simulation, json);
    tenants_to_json(&simulation->tenants, &summary.energy, SIZE_MAX, json);
    return json;
}

static void add_assumptions(const Simulation *simulation, Text *text)
{
    if (simulation->assumed_runtimes > 0)
        text_add_format(
            text,
            "Runtimes were missing for %u of %u tasks, and were taken from the history or the task's "
            "kind, or else as %d s.\nFor real figures, run the workflow once and simulate that run.\n",
            simulation->assumed_runtimes, simulation->summary.tasks, ASSUMED_RUNTIME_S);
    text_add(text, simulation->account ? simulation->account : "");
    if (simulation->scale != 1)
        text_add_format(text, "Every runtime was multiplied by %g.\n", simulation->scale);
}

// A user who stated no goal needs to be told which one was missed.
static void add_default_goal(const Simulation *simulation, const char *label, Text *text)
{
    if (goal_is_default(&simulation->goal) && !simulation->tenants.list.count)
        text_add_format(text, "%sThe goal is the default: at most %g%% more time than stock.\n", label,
                        100 * DEFAULT_SLOWDOWN);
}

static void add_note(const Tally *tally, Text *text)
{
    if (tally->count == 0)
        return;
    text_add(text, "Note    ");
    finding_describe(text, &tally->first, (Subject){0});
    text_add_char(text, '\n');
}

void simulation_to_text(const Simulation *simulation, Text *text)
{
    Summary summary = summary_of(simulation);
    summary_to_text(&summary, text);
    text_add_format(text, "Policy  %s; at its peak %s, and tasks on %u node%s\n", simulation->policy,
                    units_show(simulation->peak_w, QUANTITY_WATTS).text, simulation->peak_nodes,
                    simulation->peak_nodes == 1 ? "" : "s");
    saving_to_text(&summary, "stock", simulation->stock_s, simulation->stock_j, text);
    tenants_to_text(&simulation->tenants, &summary.energy, text);
    add_note(&simulation->findings[FOUND_NO_LEVER], text);
    if (summary.state == RUN_SUCCEEDED && !summary.goal_met)
        add_default_goal(simulation, "Note    ", text);
    for (size_t i = 0; !summary.goal_met && i < COUNT_OF(out_of_reach); i++)
        add_note(&simulation->findings[out_of_reach[i]], text);
    add_assumptions(simulation, text);
}

static void add_percent(Text *text, double share, bool known)
{
    if (known && isfinite(share))
        text_add_format(text, " %8.1f%%", round(1000 * share) / 10 + 0.0);
    else
        text_add_format(text, " %9s", "-");
}

static void add_row(const Simulation *simulation, const char *heading, Text *text)
{
    const Summary *summary = &simulation->summary;
    bool succeeded = summary->state == RUN_SUCCEEDED;
    text_add_format(text, "%-12s %10s", heading,
                    units_show(summary->energy.total_j + summary->restore_j, QUANTITY_JOULES).text);
    add_percent(text, summary_saving(summary, simulation->stock_j), succeeded);
    text_add_format(text, " %12s", units_show(summary->makespan_s, QUANTITY_SECONDS).text);
    add_percent(text, summary_slowdown(summary, simulation->stock_s), succeeded);
    text_add_format(text, " %10s  %s\n", units_show(simulation->peak_w, QUANTITY_WATTS).text,
                    !succeeded          ? "failed"
                    : summary->goal_met ? "met"
                                        : "missed");
}

void simulations_to_table(const Simulations *simulations, bool by_policy, Text *text)
{
    text_add_format(text, "%-12s %10s %9s %12s %9s %10s  %s\n", by_policy ? "Policy" : "Deadline", "Energy",
                    "Saving", "Time", "Slowdown", "Peak", "Goal");
    for (size_t i = 0; i < simulations->count; i++) {
        const Simulation *simulation = &simulations->items[i];
        Shown deadline = units_show(simulation->goal.deadline_s, QUANTITY_SECONDS);
        const char *goal = simulation->goal.fastest ? "fastest" : deadline.text;
        add_row(simulation, by_policy ? simulation->policy : goal, text);
    }
    text_add(text, "All figures are simulated. Saving and slowdown are against the stock schedule.\n");
    add_default_goal(&simulations->items[0], "", text);
    add_assumptions(&simulations->items[0], text);
}
