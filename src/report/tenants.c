#include "report/tenants.h"

#include "report/columns.h"

enum {
    MOST_ROWS = 40
};

// NAN until every workflow that has come has ended.
static double between_j(const Tenants *tenants, const Account *pool)
{
    double joules = pool->idle_j + pool->boots_j + pool->own_j;
    for (const Tenant *tenant = tenants->list.items; tenant < tenants->list.items + tenants->list.count;
         tenant++) {
        if (pool->basis == BASIS_UNKNOWN || (!isnan(tenant->arrived_s) && isnan(tenant->ended_s)))
            return NAN;
        joules -= tenant->upkeep_j;
    }
    return joules > 1e-9 * pool->total_j ? joules : 0;
}

static const char *state_name(const Tenant *tenant)
{
    return !isnan(tenant->arrived_s)    ? run_state_name(tenant->state)
           : tenant->state == RUN_GOING ? "waiting"
                                        : "not begun";
}

static double budget_j(const Tenant *tenant)
{
    return fmin(tenant->goal.budget_j, tenant->stock_j * (1 - tenant->goal.save));
}

// A share is final only once its workflow has ended.
static double known_if_ended(const Tenant *tenant, const Account *pool, double joules)
{
    return pool->basis == BASIS_UNKNOWN || isnan(tenant->ended_s) ? NAN : joules;
}

void start_to_json(const Start *start, Json *json)
{
    if (start->length_s == 0)
        return;
    json_set(json, "delay_s", json_new_number(start->delay_s));
    json_set(json, "rate_at_once_per_kwh", json_new_number(start->rate_now));
    json_set(json, "rate_per_kwh", json_new_number(start->rate_then));
}

static size_t count_goals_met(const Tenants *tenants)
{
    size_t met = 0;
    for (size_t i = 0; i < tenants->list.count; i++)
        met += tenant_meets_goal(&tenants->list.items[i]);
    return met;
}

void tenants_to_json(const Tenants *tenants, const Account *pool, size_t most, Json *summary)
{
    if (tenants->list.count == 0)
        return;
    json_set(summary, "workflow_count", json_new_integer((int64_t)tenants->list.count));
    json_set(summary, "goals_met", json_new_integer((int64_t)count_goals_met(tenants)));
    Json *rows = json_set(summary, "workflows", json_new_list());
    for (size_t i = 0; i < tenants->list.count && i < most; i++) {
        const Tenant *tenant = &tenants->list.items[i];
        Json *row = json_append(rows, json_new_map());
        json_set(row, "name", json_new_text(tenant->name));
        json_set(row, "tasks", json_new_integer(tenant->tasks));
        json_set(row, "state", json_new_text(state_name(tenant)));
        json_set(row, "succeeded", json_new_bool(tenant->state == RUN_SUCCEEDED));
        start_to_json(&tenant->start, row);
        json_set(row, "arrived_s", json_new_number(tenant->arrived_s));
        json_set(row, "makespan_s", json_new_number(tenant->ended_s - tenant->arrived_s));
        json_set(row, "deadline_s", json_new_number(tenant->goal.deadline_s));
        json_set(row, "budget_j", json_new_number(budget_j(tenant)));
        json_set(row, "stock_s", json_new_number(tenant->stock_s));
        json_set(row, "stock_j", json_new_number(tenant->stock_j));
        json_set(row, "goal_met", json_new_bool(tenant_meets_goal(tenant)));
        json_set(row, "tasks_j", json_new_number(known_if_ended(tenant, pool, tenant->tasks_j)));
        json_set(row, "energy_j", json_new_number(known_if_ended(tenant, pool, tenant_joules(tenant))));
    }
    json_set(summary, "between_workflows_j", json_new_number(between_j(tenants, pool)));
}

void tenants_to_text(const Tenants *tenants, const Account *pool, Text *text)
{
    static const char *const headings[] = {"WORKFLOW", "STARTED", "TIME", "DEADLINE",
                                           "ENERGY",   "BUDGET",  "GOAL", NULL};
    if (tenants->list.count == 0)
        return;
    Columns table = columns_begin(headings);
    for (size_t i = 0; i < tenants->list.count && i < MOST_ROWS; i++) {
        const Tenant *tenant = &tenants->list.items[i];
        columns_add(&table, tenant->name);
        columns_add_quantity(&table, tenant->arrived_s, QUANTITY_SECONDS);
        columns_add_quantity(&table, tenant->ended_s - tenant->arrived_s, QUANTITY_SECONDS);
        columns_add_quantity(&table, tenant->goal.deadline_s - tenant->start.delay_s, QUANTITY_SECONDS);
        columns_add_quantity(&table, known_if_ended(tenant, pool, tenant_joules(tenant)), QUANTITY_JOULES);
        columns_add_quantity(&table, budget_j(tenant), QUANTITY_JOULES);
        columns_add(&table, tenant->state != RUN_SUCCEEDED ? state_name(tenant)
                            : tenant_meets_goal(tenant)    ? "met"
                                                           : "missed");
    }
    text_add_char(text, '\n');
    columns_finish(&table, text);
    text_add_format(text, "%zu of %zu met their goals%s.", count_goals_met(tenants), tenants->list.count,
                    tenants->list.count > MOST_ROWS ? " (--json lists them all)" : "");
    if (between_j(tenants, pool) > 0)
        text_add_format(text, " %s was spent between workflows.",
                        units_show(between_j(tenants, pool), QUANTITY_JOULES).text);
    text_add_char(text, '\n');
}
