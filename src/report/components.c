#include "report/components.h"

#include <math.h>
#include <string.h>

#include "base/printable.h"
#include "base/units.h"
#include "model/energy/ledger.h"

enum {
    MOST_ROWS = 24
};

static EnergyBasis basis_of(const ComponentTotal *total)
{
    if (isnan(total->joules))
        return BASIS_UNKNOWN;
    return total->modelled_j == 0 ? BASIS_MEASURED
                                  : (total->modelled_j < total->joules ? BASIS_MIXED : BASIS_MODELLED);
}

Json *components_to_json(const ComponentTotals *totals, double seconds, double runs)
{
    Json *list = json_new_list();
    for (size_t i = 0; i < totals->count; i++) {
        const ComponentTotal *total = &totals->items[i];
        Json *item = json_append(list, json_new_map());
        json_set(item, "name", json_new_text(total->name));
        json_set(item, "meter", json_new_text(total->meter));
        json_set(item, "covers", json_new_text(total->covers));
        json_set(item, "counted", json_new_bool(total->counted));
        json_set(item, "energy_j", json_new_number(total->joules / runs));
        json_set(item, "energy_basis", json_new_text(energy_basis_name(basis_of(total))));
        json_set(item, "modelled_j", json_new_number(total->modelled_j / runs));
        json_set(item, "mean_w", json_new_number(total->joules / seconds));
        json_set(item, "peak_w", json_new_number(total->peak_watts));
        json_set(item, "readings", json_new_integer((int64_t)total->readings));
        json_set(item, "outages", json_new_integer(total->outages));
        json_set(item, "outage_s", json_new_number(total->outage_s));
        json_set(item, "fault", json_new_text(total->fault));
    }
    return list;
}

void components_to_text(const ComponentTotals *totals, double seconds, double runs, Text *text)
{
    if (totals->count == 0 || component_is_modelled(&totals->items[0]))
        return;
    text_add_format(text, "\n%10s %10s %10s  %s\n", "ENERGY", "MEAN", "PEAK", "COMPONENT");
    for (size_t i = 0; i < totals->count && i < MOST_ROWS; i++) {
        const ComponentTotal *total = &totals->items[i];
        text_add_format(text, "%10s %10s %10s  ", units_show(total->joules / runs, QUANTITY_JOULES).text,
                        units_show(total->joules / seconds, QUANTITY_WATTS).text,
                        isnan(total->peak_watts) ? "-" : units_show(total->peak_watts, QUANTITY_WATTS).text);
        if (component_is_modelled(total)) {
            text_add_format(text, "%s (modelled)\n", total->covers);
            continue;
        }
        text_add_printable(text, total->name);
        text_add_format(text, " (%s%s)\n", total->meter,
                        total->counted || isnan(total->joules) ? "" : "; not added, as it may overlap");
    }
    if (totals->count > MOST_ROWS)
        text_add_format(text, "and %zu more, which --json lists\n", totals->count - MOST_ROWS);
}

void outages_to_text(const ComponentTotals *totals, const Cluster *cluster, Text *text)
{
    const ComponentTotal *told = NULL;
    for (size_t i = 0; i < totals->count; i++) {
        const ComponentTotal *total = &totals->items[i];
        if (!total->outages || (told && told->node == total->node && strcmp(told->meter, total->meter) == 0))
            continue;
        told = total;
        char *line =
            text_format("Outage  %s%s%s, %s: no reading for %s in %u gap%s%s: %s",
                        cluster ? cluster->nodes[total->node].name : "", cluster ? ", " : "", total->meter,
                        total->name, units_show(total->outage_s, QUANTITY_SECONDS).text, total->outages,
                        total->outages == 1 ? "" : "s",
                        basis_of(total) == BASIS_MEASURED ? ", made up for by its counter" : "",
                        total->fault ? total->fault : "no reading came");
        text_add_printable(text, line);
        text_add_char(text, '\n');
        free(line);
    }
}
