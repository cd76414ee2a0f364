#include <stddef.h>

#include "record/samples.h"
#include "report/components.h"
#include "report/measure/measure.h"
#include "report/summary.h"

const MomentField moment_fields[] = {
    {TOTAL_POWER_CHANNEL, "W", offsetof(Moment, watts)},
    {"command_cores", "cores", offsetof(Moment, command_cores)},
    {"other_cores", "cores", offsetof(Moment, other_cores)},
    {"memory_bytes", "B", offsetof(Moment, memory_bytes)},
    {"read_bytes_s", "B/s", offsetof(Moment, read_bytes_s)},
    {"written_bytes_s", "B/s", offsetof(Moment, written_bytes_s)},
    {"network_bytes_s", "B/s", offsetof(Moment, network_bytes_s)},
    {"frequency_mhz", "MHz", offsetof(Moment, mhz)},
    {"temperature_c", "C", offsetof(Moment, celsius)},
    {"cycles_s", "1/s", offsetof(Moment, counts_s[COUNTER_CYCLES])},
    {"instructions_s", "1/s", offsetof(Moment, counts_s[COUNTER_INSTRUCTIONS])},
    {"cache_misses_s", "1/s", offsetof(Moment, counts_s[COUNTER_CACHE_MISSES])},
    {"branch_misses_s", "1/s", offsetof(Moment, counts_s[COUNTER_BRANCH_MISSES])},
    {0},
};

double moment_value(const Moment *moment, const MomentField *field)
{
    return *(const double *)((const char *)moment + field->offset);
}

static Json *timeline_to_json(const Trial *trial)
{
    Json *list = json_new_list();
    for (size_t i = 0; i < trial->moments.count; i++) {
        const Moment *moment = &trial->moments.items[i];
        Json *item = json_append(list, json_new_map());
        json_set(item, "time_s", json_new_number(moment->time_s));
        for (const MomentField *field = moment_fields; field->name; field++)
            json_set(item, field->name, json_new_number(moment_value(moment, field)));
        json_set(item, "governor", json_new_text(moment->governor));
    }
    return list;
}

static Json *trial_to_json(const Trial *trial)
{
    Json *json = json_new_map();
    json_set(json, "exit_status", json_new_integer(trial->exit_status));
    json_set(json, "time_s", json_new_number(trial->seconds));
    json_set(json, "energy_j", json_new_number(trial->energy.total_j));
    json_set(json, "energy_basis", json_new_text(energy_basis_name(trial->energy.basis)));
    json_set(json, "command_j", json_new_number(trial->energy.tasks_j));
    json_set(json, "peak_w", json_new_number(trial->peak_watts));
    json_set(json, "cpu_s", json_new_number(trial->cpu_s));
    json_set(json, "peak_memory_bytes", json_new_number(trial->peak_memory_bytes));
    json_set(json, "read_bytes", json_new_number(trial->read_bytes));
    json_set(json, "written_bytes", json_new_number(trial->written_bytes));
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        json_set(json, counter_name((Counter)i), json_new_number(trial->counts[i]));
    return json;
}

static Json *variant_to_json(const Variant *variant, const Comparison *comparison)
{
    Estimate time = variant_estimate(variant, trial_seconds),
             energy = variant_estimate(variant, trial_joules),
             share = variant_estimate(variant, trial_command_joules);
    const struct {
        const char *key;
        double value;
    } figures[] = {{"time_s", time.mean},
                   {"time_margin_s", time.margin},
                   {"energy_j", energy.mean},
                   {"energy_margin_j", energy.margin},
                   {"command_j", share.mean},
                   {"command_margin_j", share.margin},
                   {"mean_w", energy.mean / time.mean},
                   {"energy_delay_j_s", energy.mean * time.mean},
                   {"work_per_j", comparison->work / energy.mean}};
    Json *json = json_new_map(), *runs = json_new_list();
    json_set(json, "command", json_new_text(variant->command));
    json_set(json, "setting", json_new_text(variant->setting));
    Json *parameters = json_set(json, "parameters", json_new_map());
    for (size_t i = 0; i < comparison->parameter_count; i++)
        json_set(parameters, comparison->parameters[i], json_new_text(variant->values[i]));
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        json_set(json, figures[i].key, json_new_number(figures[i].value));
    ComponentTotals components = {0};
    double count = (double)variant->trials.count;
    for (size_t i = 0; i < variant->trials.count; i++) {
        components_add(&components, &variant->trials.items[i].components);
        json_append(runs, trial_to_json(&variant->trials.items[i]));
    }
    json_set(json, "components", components_to_json(&components, time.mean * count, count));
    json_set(json, "runs", runs);
    json_set(json, "timeline",
             count > 0 ? timeline_to_json(&variant->trials.items[variant->trials.count - 1]) : NULL);
    vec_free(&components);
    return json;
}

Json *measure_to_json(const Summary *summary, const Comparison *comparison, const ComponentTotals *components)
{
    Json *json = summary_to_json(summary);
    const Variant *variants = comparison->variants.items,
                  *best = comparison->variants.count > 1 ? comparison_best(comparison) : NULL;
    json_set(json, "components", components_to_json(components, summary->makespan_s, 1));
    json_set(json, "work_unit", json_new_text(comparison->work_unit));
    json_set(json, "lever", json_new_text(comparison->lever));
    json_set(json, "best", best ? json_new_integer(best - variants) : NULL);
    Json *list = json_set(json, "commands", json_new_list());
    for (size_t i = 0; i < comparison->variants.count; i++)
        json_append(list, variant_to_json(&variants[i], comparison));
    return json;
}
