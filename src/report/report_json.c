#include "report/profile/profile.h"
#include "report/report.h"
#include "report/summary.h"
#include "report/tenants.h"

static size_t at_most(size_t count, size_t most)
{
    return count < most ? count : most;
}

static void add_footprint(const Report *report, Json *json)
{
    const Site *site = report->site;
    const Footprint *footprint = &report->footprint;
    double kwh = footprint->site_j / JOULES_A_KWH;
    json_set(json, "pue", json_new_number(site->pue));
    json_set(json, "site_energy_j", json_new_number(footprint->site_j));
    json_set(json, "co2_g", json_new_number(footprint->co2_g));
    json_set(json, "carbon_g_per_kwh",
             json_new_number(site->carbon.file ? footprint->co2_g / kwh : site->carbon.fixed));
    json_set(json, "carbon_assumed", json_new_bool(site->carbon_assumed));
    json_set(json, "carbon_file", json_new_text(site->carbon.file));
    json_set(json, "cost", json_new_number(footprint->cost));
    json_set(json, "currency", json_new_text(site->currency));
    json_set(json, "price_per_kwh",
             json_new_number(site->price.file ? footprint->cost / kwh : site->price.fixed));
    json_set(json, "price_file", json_new_text(site->price.file));
}

static Json *baseline_to_json(const Baseline *baseline, const Summary *summary)
{
    if (!baseline->name)
        return NULL;
    double joules = baseline->is_claimed ? baseline->joules : NAN;
    double seconds = baseline->is_claimed ? baseline->seconds : NAN;
    Json *json = saving_to_json(summary, baseline->name, seconds, joules);
    json_set(json, "model_error_percent", json_new_number(100 * baseline->model_error));
    return json;
}

static Json *node_to_json(const ViewNode *node, const NodeUse *use)
{
    bool known = node->energy.basis != BASIS_UNKNOWN;
    Json *json = json_new_map();
    json_set(json, "node", json_new_text(node->name));
    json_set(json, "type", json_new_text(node->type));
    json_set(json, "cores", json_new_integer(node->cores));
    json_set(json, "attempts", json_new_integer(use->attempts));
    json_set(json, "busy_core_s", json_new_number(use->busy_core_s));
    json_set(json, "off_s", json_new_number(use->off_s));
    json_set(json, "boots", json_new_integer(use->boots));
    json_set(json, "energy_j", json_new_number(known ? node->energy.total_j : NAN));
    json_set(json, "energy_basis", json_new_text(energy_basis_name(node->energy.basis)));
    json_set(json, "energy_parts", known ? account_parts_to_json(&node->energy) : NULL);
    return json;
}

static void add_ledger(const Report *report, size_t most, Json *json)
{
    const Digest *digest = &report->digest;
    json_set(json, "failed_attempts", json_new_integer(digest->wasted_attempts));
    json_set(json, "failed_j", json_new_number(digest->wasted_j));
    json_set(json, "kind_count", json_new_integer((int64_t)digest->kinds.count));
    Json *list = json_set(json, "kinds", json_new_list());
    for (size_t i = 0; i < at_most(digest->kinds.count, most); i++)
        json_append(list, kind_to_json(&digest->kinds.items[i]));
    json_set(json, "node_count", json_new_integer((int64_t)report->view.nodes.count));
    list = json_set(json, "nodes", json_new_list());
    for (size_t i = 0; i < at_most(report->view.nodes.count, most); i++)
        json_append(list, node_to_json(&report->view.nodes.items[i], &digest->nodes[i]));
    list = json_set(json, "components", json_new_list());
    for (size_t i = 0; i < at_most(digest->components.list.count, most); i++)
        json_append(list, component_sum_to_json(&digest->components.list.items[i]));
}

static Json *link_to_json(const RunView *view, const ViewAttempt *attempt, int64_t ready_us)
{
    const ViewTask *task = &view->tasks.items[attempt->task];
    Json *json = json_new_map();
    json_set(json, "task", json_new_text(task->name));
    json_set(json, "kind", json_new_text(names_at(&view->kinds, task->kind)));
    json_set(json, "node",
             json_new_text(attempt->node == NO_INDEX ? NULL : view->nodes.items[attempt->node].name));
    json_set(json, "waited_s", json_new_number(fmax(us_to_seconds(attempt->start_us - ready_us), 0)));
    json_set(json, "start_s", json_new_number(us_to_seconds(attempt->start_us)));
    json_set(json, "end_s", json_new_number(us_to_seconds(attempt->end_us)));
    return json;
}

// Of a chain that is too long, an even sample.
static Json *path_to_json(const Digest *digest, size_t most)
{
    const Indices *path = &digest->path.attempts;
    const ViewAttempt *attempts = digest->attempts.items;
    Json *json = json_new_map();
    json_set(json, "time_s", json_new_number(digest->path.seconds));
    json_set(json, "task_count", json_new_integer((int64_t)path->count));
    Json *list = json_set(json, "tasks", json_new_list());
    for (size_t i = 0; i < path->count; i += (path->count - 1) / most + 1)
        json_append(list, link_to_json(digest->view, &attempts[path->items[i]],
                                       i ? attempts[path->items[i - 1]].end_us : 0));
    return json;
}

static void add_decisions(const DecisionLog *log, Json *json)
{
    Json *actions = json_set(json, "actions", json_new_map());
    Json *findings = json_set(json, "findings", json_new_map());
    for (size_t lane = 0; lane < LANES; lane++)
        if (log->lanes[lane].count && decision_lane_name(lane))
            json_set(lane < LANES_OF_ACTIONS ? actions : findings, decision_lane_name(lane),
                     json_new_integer((int64_t)log->lanes[lane].count));
}

static Json *advice_to_json(const Advice *advice, const Report *report)
{
    double share = advice->saved_j / view_energy_j(&report->view);
    Json *json = json_new_map();
    json_set(json, "change", json_new_text(advice->change));
    json_set(json, "how", json_new_text(advice->how));
    json_set(json, "method", json_new_text(advice->method));
    json_set(json, "saved_j", json_new_number(advice->saved_j));
    json_set(json, "saving_percent", json_new_number(100 * share));
    json_set(json, "saved_co2_g", json_new_number(advice->saved_co2_g));
    json_set(json, "extra_s", json_new_number(advice->extra_s));
    return json;
}

static void add_alternatives(const Report *report, Json *json)
{
    const Alternatives *alternatives = &report->alternatives;
    json_set(json, "baseline", baseline_to_json(&alternatives->baseline, report->view.summary));
    Json *list = json_set(json, "trade_off", json_new_list());
    for (size_t i = 0; i < alternatives->trade_offs.count; i++) {
        const TradeOff *point = &alternatives->trade_offs.items[i];
        Json *item = json_append(list, json_new_map());
        json_set(item, "label", json_new_text(point->label));
        json_set(item, "makespan_s", json_new_number(point->seconds));
        json_set(item, "energy_j", json_new_number(point->joules));
    }
    list = json_set(json, "advice", json_new_list());
    for (size_t i = 0; i < alternatives->advice.count; i++)
        json_append(list, advice_to_json(&alternatives->advice.items[i], report));
    json_set(json, "simulation_note", json_new_text(alternatives->note));
}

Json *report_to_json(const Report *report, size_t most)
{
    Json *json = summary_to_json(report->view.summary);
    json_set(json, "policy", json_new_text(stored_text(report->view.run, "policy")));
    json_set(json, "mean_w",
             json_new_number(view_energy_j(&report->view) / report->view.summary->makespan_s));
    json_set(json, "energy_low_j", json_new_number(stored_number(report->view.run, "energy_low_j")));
    json_set(json, "energy_high_j", json_new_number(stored_number(report->view.run, "energy_high_j")));
    const char *notes = stored_text(report->view.run, "notes");
    json_set(json, "notes", json_new_lines(notes ? notes : ""));
    add_footprint(report, json);
    add_ledger(report, most, json);
    tenants_to_json(&report->tenants, &report->view.summary->energy, most, json);
    json_set(json, "critical_path", path_to_json(&report->digest, most));
    add_decisions(&report->digest.decisions, json);
    add_alternatives(report, json);
    Json *profile = json_set(json, "profile", profile_is_empty(&report->profile) ? NULL : json_new_map());
    if (profile)
        profile_to_json(&report->profile, most == SIZE_MAX ? 0 : 1 / (double)most, profile);
    return json;
}
