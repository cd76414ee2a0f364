#include "report/tenants.h"

#include "report/columns.h"

enum {
    MOST_ROWS = 40
};

static double between_j(const Tenants *tenants, const Account *pool)
{
    double joules = pool->idle_j + pool->boots_j + pool->own_j;
    for (size_t i = 0; i < tenants->list.count; i++)
        joules -= tenants->list.items[i].upkeep_j;
    return joules > 1e-9 * pool->total_j ? joules : 0;
}

void tenants_to_json(const Tenants *tenants, const Account *pool, Json *summary)
{
    if (tenants->list.count == 0)
        return;
    double known = pool->basis == BASIS_UNKNOWN ? NAN : 1;
    Json *rows = json_set(summary, "workflows", json_new_list());
    for (size_t i = 0; i < tenants->list.count; i++) {
        const Tenant *tenant = &tenants->list.items[i];
        Json *row = json_append(rows, json_new_map());
        json_set(row, "name", json_new_text(tenant->name));
        json_set(row, "tasks", json_new_integer(tenant->tasks));
        json_set(row, "succeeded", json_new_bool(tenant->succeeded));
        json_set(row, "arrived_s", json_new_number(tenant->arrived_s));
        json_set(row, "makespan_s", json_new_number(tenant->ended_s - tenant->arrived_s));
        json_set(row, "deadline_s", json_new_number(tenant->goal.deadline_s));
        json_set(row, "stock_s", json_new_number(tenant->stock_s));
        json_set(row, "goal_met", json_new_bool(tenant_meets_goal(tenant)));
        json_set(row, "tasks_j", json_new_number(known * tenant->tasks_j));
        json_set(row, "energy_j", json_new_number(known * (tenant->tasks_j + tenant->upkeep_j)));
    }
    json_set(summary, "between_workflows_j", json_new_number(known * between_j(tenants, pool)));
}

void tenants_to_text(const Tenants *tenants, const Account *pool, Text *text)
{
    static const char *const headings[] = {"Workflow", "Arrived", "Time", "Deadline", "Energy", "Goal", NULL};
    if (tenants->list.count == 0)
        return;
    size_t met = 0;
    Columns table = columns_begin(headings);
    for (size_t i = 0; i < tenants->list.count; i++) {
        const Tenant *tenant = &tenants->list.items[i];
        met += tenant_meets_goal(tenant);
        if (i >= MOST_ROWS)
            continue;
        columns_add(&table, tenant->name);
        columns_add_quantity(&table, tenant->arrived_s, QUANTITY_SECONDS);
        columns_add_quantity(&table, tenant->ended_s - tenant->arrived_s, QUANTITY_SECONDS);
        columns_add_quantity(&table, tenant->goal.deadline_s, QUANTITY_SECONDS);
        columns_add_quantity(&table, tenant->tasks_j + tenant->upkeep_j, QUANTITY_JOULES);
        columns_add(&table, !tenant->succeeded ? "failed" : tenant_meets_goal(tenant) ? "met" : "missed");
    }
    columns_finish(&table, text);
    text_add_format(text, "%zu of %zu met their goals%s. %s was spent between workflows.\n", met,
                    tenants->list.count, tenants->list.count > MOST_ROWS ? " (--json lists them all)" : "",
                    units_show(between_j(tenants, pool), QUANTITY_JOULES).text);
}
