#include "report/pool/owners.h"

#include <inttypes.h>

#include "base/dates.h"
#include "report/columns.h"

Json *owner_totals_to_json(const OwnerTotals *totals, const Site *site)
{
    Json *json = json_new_map();
    json_set(json, "by", json_new_text(totals->by));
    json_set(json, "runs", json_new_integer(totals->runs));
    json_set(json, "served_from_unix_s", json_new_number(totals->served_from_unix_s));
    json_set(json, "served_to_unix_s", json_new_number(totals->served_to_unix_s));
    json_set(json, "repeated_jobs", json_new_integer((int64_t)totals->repeats));
    json_set(json, "energy_basis", json_new_text(energy_basis_name(totals->basis)));
    json_set(json, "currency", json_new_text(site->currency));
    Json *rows = json_set(json, "totals", json_new_list());
    for (size_t i = 0; i < totals->owners.count; i++) {
        const OwnerTotal *owner = &totals->owners.items[i];
        Json *row = json_append(rows, json_new_map());
        json_set(row, "name", json_new_text(*owner->name ? owner->name : NULL));
        json_set(row, "jobs", json_new_integer((int64_t)owner->jobs));
        json_set(row, "core_s", json_new_number(owner->core_s));
        json_set(row, "tasks_j", json_new_number(owner->energy_j));
        json_set(row, "cost", json_new_number(owner->cost));
        json_set(row, "co2_g", json_new_number(owner->co2_g));
    }
    return json;
}

void owner_totals_to_text(const OwnerTotals *totals, const Site *site, Text *text)
{
    Columns table = columns_begin((const char *const[]){*totals->by == 'u' ? "User" : "Account", "Jobs",
                                                        "Core hours", "Energy", "Cost", NULL});
    for (size_t i = 0; i < totals->owners.count; i++) {
        const OwnerTotal *owner = &totals->owners.items[i];
        columns_add(&table, *owner->name ? owner->name : "(none)");
        columns_add_format(&table, "%" PRIu64, owner->jobs);
        columns_add_format(&table, "%.1f", owner->core_s / 3600);
        columns_add_quantity(&table, owner->energy_j, QUANTITY_JOULES);
        columns_add_money(&table, owner->cost, site->currency);
    }
    columns_finish(&table, text);
    if (totals->runs)
        text_add_format(text, "From %u imported run%s.\n", totals->runs, totals->runs == 1 ? "" : "s");
    if (!isnan(totals->served_to_unix_s))
        text_add_format(text, "From what serve saw between %s and %s UTC, which may miss brief jobs.\n",
                        date_show(us_from_seconds(totals->served_from_unix_s)).text,
                        date_show(us_from_seconds(totals->served_to_unix_s)).text);
    text_add_format(text, "Energy is %s, and is what the jobs add to idle nodes.\n",
                    energy_basis_name(totals->basis));
}
