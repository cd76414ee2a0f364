#include "record/tenants.h"

#include <stddef.h>

#include "base/json/find.h"
#include "record/stored.h"

#define SHARE_FACT "share.%u"

static const struct {
    const char *pointer;
    size_t offset;
} figures[] = {
    {"/deadline_s", offsetof(Tenant, goal.deadline_s)},
    {"/slowdown", offsetof(Tenant, goal.slowdown)},
    {"/budget_j", offsetof(Tenant, goal.budget_j)},
    {"/save", offsetof(Tenant, goal.save)},
    {"/delay_s", offsetof(Tenant, start.delay_s)},
    {"/length_s", offsetof(Tenant, start.length_s)},
    {"/rate_at_once_per_kwh", offsetof(Tenant, start.rate_now)},
    {"/rate_per_kwh", offsetof(Tenant, start.rate_then)},
    {"/arrived_s", offsetof(Tenant, arrived_s)},
    {"/ended_s", offsetof(Tenant, ended_s)},
    {"/tasks_j", offsetof(Tenant, tasks_j)},
    {"/upkeep_j", offsetof(Tenant, upkeep_j)},
    {"/stock_s", offsetof(Tenant, stock_s)},
    {"/stock_j", offsetof(Tenant, stock_j)},
};

static double *figure_of(Tenant *tenant, size_t figure)
{
    return (double *)((char *)tenant + figures[figure].offset);
}

void record_tenant(Record *record, const Tenants *tenants, uint32_t number)
{
    Tenant tenant = tenants->list.items[number];
    Json *json = json_new_map();
    json_set(json, "name", json_new_text(tenant.name));
    json_set(json, "tasks", json_new_integer(tenant.tasks));
    json_set(json, "state", json_new_integer(tenant.state));
    json_set(json, "fastest", json_new_bool(tenant.goal.fastest));
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        json_set(json, figures[i].pointer + 1, json_new_number(*figure_of(&tenant, i)));
    char *name = text_format(SHARE_FACT, number);
    record_text(record, name, json_to_text(json, false));
    free(name);
    json_free(json);
}

void record_tenants(Record *record, const Tenants *tenants)
{
    for (uint32_t i = 0; i < tenants->list.count; i++)
        record_tenant(record, tenants, i);
}

static uint32_t find_count(Json *json, const char *pointer, uint32_t most)
{
    double value = json_find_number(json, pointer);
    return value > 0 && value <= most ? (uint32_t)value : 0;
}

// One that had not ended when its run did shares the run's fate.
static Tenant read_tenant(StoredRun *run, Json *json)
{
    const char *name = json_find_text(json, "/name");
    Tenant tenant = {.name = arena_copy_text(&run->arena, name ? name : ""),
                     .goal = GOAL_UNSTATED,
                     .tasks = find_count(json, "/tasks", UINT32_MAX),
                     .state = (RunState)find_count(json, "/state", RUN_DIED)};
    tenant.state = tenant.state == RUN_GOING ? run->summary.state : tenant.state;
    tenant.goal.fastest = find_count(json, "/fastest", 1);
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        *figure_of(&tenant, i) = json_find_number(json, figures[i].pointer);
    return tenant;
}

Tenants stored_tenants(StoredRun *run)
{
    Tenants tenants = {0};
    for (;;) {
        char *name = text_format(SHARE_FACT, (uint32_t)tenants.list.count);
        const char *text = stored_text(run, name);
        free(name);
        if (!text)
            return tenants;
        Json *json = json_parse(text);
        vec_push(&tenants.list, read_tenant(run, json));
        json_free(json);
    }
}
