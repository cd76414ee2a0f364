#include "meter/wrapper_report.h"

#include <math.h>
#include <string.h>

#include "base/yaml/yaml.h"

#define LONGEST_S 1e9

static double number_in(const Yaml *value)
{
    return value && value->text ? strtod(value->text, NULL) : NAN;
}

static const char *text_at(const Yaml *map, const char *key)
{
    const char *text = yaml_get_text(map, key);
    return text ? text : "";
}

static void read_lists(const Yaml *root, Trial *trial)
{
    const Yaml *components = yaml_get(root, "components"), *timeline = yaml_get(root, "timeline");
    for (size_t i = 0; components && i < components->count; i++) {
        const Yaml *item = &components->items[i];
        vec_push(&trial->components,
                 (ComponentTotal){.name = text_at(item, "name"),
                                  .meter = text_at(item, "meter"),
                                  .covers = text_at(item, "covers"),
                                  .counted = strcmp(text_at(item, "counted"), "true") == 0,
                                  .joules = number_in(yaml_get(item, "energy_j")),
                                  .peak_watts = number_in(yaml_get(item, "peak_w")),
                                  .outage_s = number_in(yaml_get(item, "outage_s"))});
    }
    for (size_t i = 0; timeline && i < timeline->count; i++) {
        const Yaml *row = timeline->items[i].items;
        if (timeline->items[i].count >= 4)
            vec_push(&trial->moments,
                     (Moment){number_in(row), number_in(row + 1), number_in(row + 2), number_in(row + 3), NAN,
                              NAN, NAN, NAN, NAN, NAN, .counts_s = {NAN, NAN, NAN, NAN}});
    }
}

// Whatever ran on the node could have written the file, so its times are checked before they are used.
static bool has_sound_times(const Trial *trial)
{
    double last_s = 0;
    for (size_t i = 0; i < trial->moments.count; last_s = trial->moments.items[i++].time_s)
        if (!(trial->moments.items[i].time_s >= last_s))
            return false;
    return last_s < LONGEST_S && trial->seconds >= 0 && trial->seconds < LONGEST_S;
}

int wrapper_report_parse(const char *bytes, size_t length, Arena *arena, Trial *trial, Error *error)
{
    *trial = (Trial){0};
    const Yaml *root = yaml_parse(arena, "the task wrapper's report", length ? bytes : "", length, error);
    if (!root)
        return -1;
    for (EnergyBasis basis = BASIS_UNKNOWN; basis <= BASIS_MIXED; basis++)
        if (strcmp(text_at(root, "energy_basis"), energy_basis_name(basis)) == 0)
            trial->energy.basis = basis;
    trial->energy.total_j = number_in(yaml_get(root, "energy_j"));
    trial->seconds = number_in(yaml_get(root, "time_s"));
    trial->cpu_s = number_in(yaml_get(root, "cpu_s"));
    trial->other_cpu_s = number_in(yaml_get(root, "other_cpu_s"));
    trial->peak_memory_bytes = number_in(yaml_get(root, "peak_memory_bytes"));
    trial->read_bytes = number_in(yaml_get(root, "read_bytes"));
    trial->written_bytes = number_in(yaml_get(root, "written_bytes"));
    read_lists(root, trial);
    if (number_in(yaml_get(root, "version")) == 1 && yaml_get(root, "complete") && has_sound_times(trial))
        return 0;
    return error_set(error, ERROR_FAILED, "the task wrapper's report is cut short, or from another version");
}
