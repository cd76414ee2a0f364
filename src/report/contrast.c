#include "report/contrast.h"

#include <string.h>

#include "report/summary.h"

// What sums of doubles may leave over, as a share.
#define ROUNDING 1e-9

double pair_change(const double *values)
{
    double change = values[1] - values[0];
    return fabs(change) <= ROUNDING * fabs(values[0]) ? 0 : change;
}

static Pair *pair_for(Pairs *pairs, Names *names, const char *name, int side)
{
    uint32_t number = names_intern(names, name);
    if (number == pairs->count)
        vec_push(pairs, (Pair){.name = name, .mean_s = {NAN, NAN}});
    pairs->items[number].is_in[side] = true;
    return &pairs->items[number];
}

static int by_change(const void *left, const void *right)
{
    const Pair *a = left, *b = right;
    double more = fmax(fabs(pair_change(b->joules)), 0) - fmax(fabs(pair_change(a->joules)), 0);
    if (more == 0)
        more = fabs(pair_change(b->seconds)) - fabs(pair_change(a->seconds));
    return more != 0 ? (more > 0) - (more < 0) : strcmp(a->name, b->name);
}

static void sort(Pairs *pairs)
{
    if (pairs->count)
        qsort(pairs->items, pairs->count, sizeof *pairs->items, by_change);
}

// A kind that a run never ran cost it nothing.
static void pair_kinds(Contrast *contrast)
{
    Names names = {0};
    for (int side = 0; side < 2; side++) {
        const KindTotals *kinds = &contrast->runs[side]->digest.kinds;
        for (size_t i = 0; i < kinds->count; i++) {
            const KindTotal *kind = &kinds->items[i];
            Pair *pair = pair_for(&contrast->kinds, &names, kind->name, side);
            pair->joules[side] = kind->attempts ? kind->energy_j : 0;
            pair->label = kind->label;
            pair->tasks[side] = kind->tasks;
            pair->mean_s[side] = kind->mean_s;
            pair->seconds[side] = kind->seconds;
        }
    }
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; isnan(view_energy_j(&contrast->runs[side]->view)) && i < contrast->kinds.count;
             i++)
            contrast->kinds.items[i].joules[side] = NAN;
    names_free(&names);
    sort(&contrast->kinds);
}

// A component that a run did not meter is unknown there.
static void pair_components(Contrast *contrast)
{
    Names names = {0};
    for (int side = 0; side < 2; side++) {
        const ComponentSums *sums = &contrast->runs[side]->digest.components;
        for (size_t i = 0; i < sums->list.count; i++)
            pair_for(&contrast->components, &names, sums->list.items[i].name, side)->joules[side] +=
                sums->list.items[i].joules;
    }
    for (size_t i = 0; i < contrast->components.count; i++)
        for (int side = 0; side < 2; side++)
            if (!contrast->components.items[i].is_in[side])
                contrast->components.items[i].joules[side] = NAN;
    names_free(&names);
    sort(&contrast->components);
}

static void pair_parts(Contrast *contrast)
{
    Pair parts[] = {{.name = contrast->kinds.count ? "other work" : "work"},
                    {.name = "idle"},
                    {.name = "boots"},
                    {.name = "other users"},
                    {.name = "wattflow"}};
    for (int side = 0; side < 2; side++) {
        const Account *energy = &contrast->runs[side]->view.summary->energy;
        double left_j = energy->tasks_j;
        for (size_t i = 0; i < contrast->kinds.count; i++)
            left_j -= fmax(contrast->kinds.items[i].joules[side], 0);
        double joules[] = {fabs(left_j) > ROUNDING * energy->tasks_j ? left_j : 0, energy->idle_j,
                           energy->boots_j, energy->others_j, energy->own_j};
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            parts[i].joules[side] = energy->basis == BASIS_UNKNOWN ? NAN : joules[i];
    }
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (fabs(parts[i].joules[0]) > 0 || fabs(parts[i].joules[1]) > 0)
            vec_push(&contrast->parts, parts[i]);
}

static void pair_totals(Contrast *contrast)
{
    for (int side = 0; side < 2; side++) {
        const Report *run = contrast->runs[side];
        const Summary *summary = run->view.summary;
        double joules = view_energy_j(&run->view);
        const Total totals[] = {
            {"energy_j", "Energy", QUANTITY_JOULES, {joules}},
            {"restore_j", "Putting nodes back", QUANTITY_JOULES, {summary->restore_j}},
            {"makespan_s", "Time", QUANTITY_SECONDS, {summary->makespan_s}},
            {"mean_w", "Mean power", QUANTITY_WATTS, {joules / summary->makespan_s}},
            {"co2_g", "CO2 (g)", QUANTITY_NUMBER, {run->footprint.co2_g}},
            {"cost", "Cost", QUANTITY_NUMBER, {run->footprint.cost}},
            {"done", "Tasks done", QUANTITY_COUNT, {summary->done}},
            {"failed_attempts", "Failed attempts", QUANTITY_COUNT, {run->digest.wasted_attempts}},
            {"failed_j", "Lost to them", QUANTITY_JOULES, {run->digest.wasted_j}},
            {"critical_path_s", "Critical path", QUANTITY_SECONDS, {run->digest.path.seconds}},
            {"nodes", "Nodes", QUANTITY_COUNT, {(double)run->view.nodes.count}},
        };
        for (size_t i = 0; i < COUNT_OF(totals); i++)
            if (side == 0)
                vec_push(&contrast->totals, totals[i]);
            else
                contrast->totals.items[i].values[1] = totals[i].values[0];
    }
}

static bool do_other_work(const Contrast *contrast)
{
    bool differs = contrast->runs[0]->view.summary->tasks != contrast->runs[1]->view.summary->tasks;
    for (size_t i = 0; i < contrast->kinds.count; i++)
        differs |= contrast->kinds.items[i].tasks[0] != contrast->kinds.items[i].tasks[1];
    return differs;
}

static void find_cautions(Contrast *contrast)
{
    const RunView *views[] = {&contrast->runs[0]->view, &contrast->runs[1]->view};
    const Summary *a = views[0]->summary, *b = views[1]->summary;
    bool meters_differ = false;
    for (size_t i = 0; i < contrast->components.count; i++)
        meters_differ |= contrast->components.items[i].is_in[0] != contrast->components.items[i].is_in[1];
    const struct {
        bool holds;
        const char *sentence;
    } cautions[] = {
        {strcmp(a->run, b->run) == 0, "Both are the same run."},
        {a->state != RUN_SUCCEEDED || b->state != RUN_SUCCEEDED,
         "Not both runs succeeded, so they may not have done the same work."},
        {a->skipped || b->skipped, "Tasks that an earlier run did cost nothing here."},
        {do_other_work(contrast), "The runs do not have the same tasks."},
        {a->energy.basis != b->energy.basis,
         "Their energies have different bases, which may explain some of the change."},
        {a->energy.basis == BASIS_MODELLED && b->energy.basis == BASIS_MODELLED && a->energy_note &&
             b->energy_note && strcmp(a->energy_note, b->energy_note) != 0,
         "Their energies come from different models."},
        {meters_differ && a->energy.basis == b->energy.basis, "The runs did not have the same meters."},
        {views[0]->shares_nodes != views[1]->shares_nodes,
         "One run bears all of its nodes' idle power, and the other only its share."},
    };
    for (size_t i = 0; i < COUNT_OF(cautions); i++)
        if (cautions[i].holds)
            vec_push(&contrast->cautions, cautions[i].sentence);
}

Contrast contrast_make(const Report *first, const Report *second)
{
    Contrast contrast = {.runs = {first, second}};
    pair_totals(&contrast);
    pair_kinds(&contrast);
    pair_components(&contrast);
    pair_parts(&contrast);
    find_cautions(&contrast);
    return contrast;
}

void contrast_free(Contrast *contrast)
{
    vec_free(&contrast->totals);
    vec_free(&contrast->kinds);
    vec_free(&contrast->components);
    vec_free(&contrast->parts);
    vec_free(&contrast->cautions);
}

static void add_figure(Json *json, const char *key, const double *values)
{
    Json *figure = json_set(json, key, json_new_map());
    json_set(figure, "a", json_new_number(values[0]));
    json_set(figure, "b", json_new_number(values[1]));
    json_set(figure, "change", json_new_number(pair_change(values)));
    json_set(figure, "change_percent", json_new_number(100 * pair_change(values) / fabs(values[0])));
}

static Json *pairs_to_json(const Pairs *pairs, const char *key, bool are_kinds)
{
    Json *list = json_new_list();
    for (size_t i = 0; i < pairs->count; i++) {
        const Pair *pair = &pairs->items[i];
        Json *item = json_append(list, json_new_map());
        json_set(item, key, json_new_text(pair->name));
        add_figure(item, "energy_j", pair->joules);
        if (are_kinds) {
            add_figure(item, "tasks", pair->tasks);
            add_figure(item, "mean_s", pair->mean_s);
            add_figure(item, "time_s", pair->seconds);
        }
    }
    return list;
}

Json *contrast_to_json(const Contrast *contrast)
{
    const Report *a = contrast->runs[0], *b = contrast->runs[1];
    Json *json = json_new_map();
    json_set(json, "a", summary_to_json(a->view.summary));
    json_set(json, "b", summary_to_json(b->view.summary));
    Json *totals = json_set(json, "totals", json_new_map());
    for (size_t i = 0; i < contrast->totals.count; i++) {
        const Total *total = &contrast->totals.items[i];
        add_figure(totals, total->key, total->values);
    }
    json_set(json, "kinds", pairs_to_json(&contrast->kinds, "kind", true));
    json_set(json, "parts", pairs_to_json(&contrast->parts, "part", false));
    json_set(json, "components", pairs_to_json(&contrast->components, "component", false));
    Json *cautions = json_set(json, "cautions", json_new_list());
    for (size_t i = 0; i < contrast->cautions.count; i++)
        json_append(cautions, json_new_text(contrast->cautions.items[i]));
    return json;
}
