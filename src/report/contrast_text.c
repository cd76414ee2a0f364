#include <string.h>

#include "base/printable.h"
#include "report/columns.h"
#include "report/contrast.h"

enum {
    SHOWN_ROWS = 12
};

static void add_heading(char letter, const RunView *view, Text *text)
{
    const Summary *summary = view->summary;
    const char *policy = stored_text(view->run, "policy");
    char *line = text_format("%c  %s  %s %s%s%s: %s, energy %s", letter, summary->run, summary->verb,
                             summary->name, policy ? ", policy " : "", policy ? policy : "",
                             run_state_name(summary->state), energy_basis_name(summary->energy.basis));
    text_add_printable(text, line);
    text_add_char(text, '\n');
    free(line);
}

// Both values, and the change as an amount and as a share.
static void add_change(Columns *table, const char *name, const double *values, Quantity quantity)
{
    double change = pair_change(values), percent = 100 * change / fabs(values[0]);
    columns_add(table, name);
    columns_add_quantity(table, values[0], quantity);
    columns_add_quantity(table, values[1], quantity);
    if (isfinite(change) && change != 0)
        columns_add_format(table, "%c%s", change < 0 ? '-' : '+', units_show(fabs(change), quantity).text);
    else
        columns_add(table, change == 0 ? "same" : "-");
    columns_add_format(table, isfinite(percent) && fabs(percent) >= 0.05 ? "%+.1f%%" : " ", percent);
}

static void add_totals(const Contrast *contrast, Text *text)
{
    Columns table = columns_begin((const char *[]){"TOTAL", "A", "B", "CHANGE", "", NULL});
    for (size_t i = 0; i < contrast->totals.count; i++) {
        const Total *total = &contrast->totals.items[i];
        if (fabs(total->values[0]) > 0 || fabs(total->values[1]) > 0)
            add_change(&table, total->label, total->values, total->quantity);
    }
    text_add_char(text, '\n');
    columns_finish(&table, text);
}

static void add_both(Columns *table, const double *values, Quantity quantity)
{
    Shown shown[2] = {{"-"}, {"-"}};
    for (int side = 0; side < 2; side++)
        if (!isnan(values[side]))
            shown[side] = units_show(values[side], quantity);
    if (strcmp(shown[0].text, shown[1].text) == 0)
        columns_add(table, shown[0].text);
    else
        columns_add_format(table, "%s to %s", shown[0].text, shown[1].text);
}

static void add_part(Columns *table, const char *name, const double *joules)
{
    char *label = text_format("(%s)", name);
    add_change(table, label, joules, QUANTITY_JOULES);
    columns_add(table, "");
    columns_add(table, "");
    free(label);
}

static void add_ledger(const Contrast *contrast, Text *text)
{
    const Pairs *kinds = &contrast->kinds;
    if (kinds->count + contrast->parts.count == 0)
        return;
    Columns table = columns_begin((const char *[]){
        "WHAT MOVED", "A", "B", "CHANGE", "", kinds->count ? "TASKS" : "", kinds->count ? "EACH" : "", NULL});
    double rest_j[2] = {0};
    for (size_t i = 0; i < kinds->count; i++) {
        const Pair *kind = &kinds->items[i];
        if (i >= SHOWN_ROWS) {
            rest_j[0] += kind->joules[0];
            rest_j[1] += kind->joules[1];
            continue;
        }
        // Two runs may each have a kind of their own with the same label.
        add_change(&table, kind->is_in[0] && kind->is_in[1] ? kind->label : kind->name, kind->joules,
                   QUANTITY_JOULES);
        add_both(&table, kind->tasks, QUANTITY_COUNT);
        add_both(&table, kind->mean_s, QUANTITY_SECONDS);
    }
    if (kinds->count > SHOWN_ROWS) {
        char *name = text_format("%zu more, in --json", kinds->count - SHOWN_ROWS);
        add_part(&table, name, rest_j);
        free(name);
    }
    for (size_t i = 0; i < contrast->parts.count; i++)
        add_part(&table, contrast->parts.items[i].name, contrast->parts.items[i].joules);
    text_add_char(text, '\n');
    columns_finish(&table, text);
}

static void add_components(const Pairs *components, Text *text)
{
    if (components->count == 0)
        return;
    Columns table = columns_begin((const char *[]){"METER", "A", "B", "CHANGE", "", NULL});
    for (size_t i = 0; i < components->count && i < SHOWN_ROWS; i++)
        add_change(&table, components->items[i].name, components->items[i].joules, QUANTITY_JOULES);
    text_add_char(text, '\n');
    columns_finish(&table, text);
}

void contrast_to_text(const Contrast *contrast, Text *text)
{
    add_heading('A', &contrast->runs[0]->view, text);
    add_heading('B', &contrast->runs[1]->view, text);
    add_totals(contrast, text);
    add_ledger(contrast, text);
    add_components(&contrast->components, text);
    for (size_t i = 0; i < contrast->cautions.count; i++)
        text_add_format(text, "%s%s\n", i ? "" : "\n", contrast->cautions.items[i]);
}
