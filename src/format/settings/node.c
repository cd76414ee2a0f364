#include "format/settings/node.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "format/settings/keys.h"
#include "format/settings/settings.h"

enum {
    MOST_CORES = 65535,
    MOST_STEPS = 1000
};

// A type takes all but the first two.
static const char *const entry_keys[] = {
    "name",          "type",      "cores", "gpus",   "memory", "task_speed", "curve", "frequency_steps",
    "watts_assumed", "never_off", "meter", "switch", NULL};

// The type's members, with the entry's in their place. One that the entry leaves empty is dropped.
static Yaml overlay(Arena *arena, const Yaml *entry, const Yaml *type)
{
    Yaml merged = *entry, *members = ARENA_NEW(arena, Yaml, entry->count + type->count);
    merged.items = members;
    merged.count = 0;
    for (size_t i = 0; i < entry->count; i++)
        if (entry->items[i].kind != YAML_NOTHING || !yaml_get(type, entry->items[i].key))
            members[merged.count++] = entry->items[i];
    for (size_t i = 0; i < type->count; i++)
        if (!yaml_get(entry, type->items[i].key))
            members[merged.count++] = type->items[i];
    return merged;
}

// A node's meter or switch that names no kind adds to its type's, so that it can give only its port.
static const Yaml *device_of(Arena *arena, const Yaml *entry, const Yaml *type, const char *key)
{
    const Yaml *own = yaml_get(entry, key), *shared = yaml_get(type, key);
    if (!own || own->kind == YAML_NOTHING)
        return own ? NULL : shared;
    if (!shared || own->kind != YAML_MAP || shared->kind != YAML_MAP || yaml_get(own, "kind"))
        return own;
    Yaml *merged = ARENA_NEW(arena, Yaml, 1);
    *merged = overlay(arena, own, shared);
    return merged;
}

static int read_positive(const Yaml *member, double *value, Error *error)
{
    if (field_quantity(member, QUANTITY_NUMBER, value, error) < 0)
        return -1;
    return member && *value <= 0 ? fields_refuse(member, error, "%s must be above 0", member->key) : 0;
}

static int read_task_speeds(Arena *arena, const Yaml *map, Node *node, Error *error)
{
    if (!map)
        return 0;
    if (map->kind != YAML_MAP)
        return fields_refuse(map, error, "task_speed must give a speed for each kind, as in {mProject: 0.5}");
    KindSpeed *speeds = ARENA_NEW(arena, KindSpeed, map->count);
    for (size_t i = 0; i < map->count; i++) {
        speeds[i].kind = map->items[i].key;
        if (read_positive(&map->items[i], &speeds[i].speed, error) < 0)
            return -1;
    }
    node->task_speeds = speeds;
    node->task_speed_count = (uint32_t)map->count;
    return 0;
}

static int by_load(const void *left, const void *right)
{
    double a = ((const CurvePoint *)left)->load, b = ((const CurvePoint *)right)->load;
    return (a > b) - (a < b);
}

// A point at 0% or 100% stands for idle_watts or busy_watts.
static int set_curve_end(const Yaml *point, double watts, double *end, const char *key, Error *error)
{
    if (!isnan(*end) && *end != watts)
        return fields_refuse(point, error, "the curve has %g W at %s, but %s is %g", watts, point->key, key,
                             *end);
    *end = watts;
    return 0;
}

static int read_curve(Arena *arena, const Yaml *map, Node *node, Error *error)
{
    if (!map)
        return 0;
    if (map->kind != YAML_MAP)
        return fields_refuse(map, error,
                             "curve must give the watts at each load, as in {25%%: 80, 50%%: 110}");
    CurvePoint *curve = ARENA_NEW(arena, CurvePoint, map->count + 2);
    uint32_t count = 1;
    for (const Yaml *point = map->items; point < map->items + map->count; point++) {
        Yaml load = {
            .kind = YAML_TEXT, .file = point->file, .line = point->line, .key = "curve", .text = point->key};
        CurvePoint read = {0};
        if (field_quantity(&load, QUANTITY_FRACTION, &read.load, error) < 0 ||
            field_quantity(point, QUANTITY_WATTS, &read.watts, error) < 0 ||
            (read.load == 0 &&
             set_curve_end(point, read.watts, &node->idle_watts, "idle_watts", error) < 0) ||
            (read.load == 1 && set_curve_end(point, read.watts, &node->busy_watts, "busy_watts", error) < 0))
            return -1;
        if (read.load > 1)
            return fields_refuse(point, error, "a load cannot be above 100%%");
        if (read.load > 0 && read.load < 1)
            curve[count++] = read;
    }
    curve[0] = (CurvePoint){0, node->idle_watts};
    curve[count++] = (CurvePoint){1, node->busy_watts};
    qsort(curve, count, sizeof *curve, by_load);
    for (uint32_t i = 1; i < count; i++) {
        if (curve[i].load == curve[i - 1].load)
            return fields_refuse(map, error, "the curve has two points at %g%%", curve[i].load * 100);
        if (curve[i].watts < node->idle_watts && curve[i].load < 1)
            return fields_refuse(map, error, "the curve has %g W at %g%%, which is below idle_watts (%g)",
                                 curve[i].watts, curve[i].load * 100, node->idle_watts);
    }
    node->curve = curve;
    node->curve_count = count;
    return 0;
}

static int fastest_first(const void *left, const void *right)
{
    double a = ((const FrequencyStep *)left)->mhz, b = ((const FrequencyStep *)right)->mhz;
    return (a < b) - (a > b);
}

static int read_step(const Yaml *map, const Node *node, FrequencyStep *step, Error *error)
{
    static const char *const keys[] = {"mhz", "speed", "busy_watts", NULL};
    *step = (FrequencyStep){NAN, NAN, NAN};
    if (fields_check_keys(map, "a frequency step", keys, error) < 0 ||
        read_positive(yaml_get(map, "mhz"), &step->mhz, error) < 0 ||
        read_positive(yaml_get(map, "speed"), &step->speed, error) < 0 ||
        field_quantity(yaml_get(map, "busy_watts"), QUANTITY_WATTS, &step->busy_watts, error) < 0)
        return -1;
    if (isnan(step->mhz) || isnan(step->busy_watts))
        return fields_refuse(map, error, "a frequency step needs mhz and busy_watts");
    if (step->busy_watts < node->idle_watts)
        return fields_refuse(map, error, "this step's busy_watts is below idle_watts (%g)", node->idle_watts);
    return 0;
}

static int read_steps(Arena *arena, const Yaml *list, Node *node, Error *error)
{
    if (!list)
        return 0;
    if (list->kind != YAML_LIST || list->count == 0 || list->count > MOST_STEPS)
        return fields_refuse(list, error,
                             "frequency_steps must list 1 to %d steps, as in [{mhz: 2400, busy_watts: 200}]",
                             MOST_STEPS);
    FrequencyStep *steps = ARENA_NEW(arena, FrequencyStep, list->count);
    for (size_t i = 0; i < list->count; i++)
        if (read_step(&list->items[i], node, &steps[i], error) < 0)
            return -1;
    qsort(steps, list->count, sizeof *steps, fastest_first);
    for (size_t i = 0; i < list->count; i++) {
        if (i > 0 && steps[i].mhz == steps[i - 1].mhz)
            return fields_refuse(list, error, "there are two steps of %g MHz", steps[i].mhz);
        if (isnan(steps[i].speed))
            steps[i].speed = steps[i].mhz / steps[0].mhz;
    }
    if (steps[0].speed != 1)
        return fields_refuse(list, error,
                             "a step's speed is relative to the fastest step, whose speed must be 1");
    // The node's own figure describes its fastest step, so a node can differ from its type in it alone.
    if (!isnan(node->busy_watts))
        steps[0].busy_watts = node->busy_watts;
    node->busy_watts = steps[0].busy_watts;
    node->steps = steps;
    node->step_count = (uint32_t)list->count;
    return 0;
}

static int read_memory(const Yaml *member, Node *node, Error *error)
{
    double bytes = 0;
    if (field_quantity(member, QUANTITY_BYTES, &bytes, error) < 0)
        return -1;
    if (member && (bytes < 0x1p20 || bytes >= 0x1p52))
        return fields_refuse(member, error,
                             "memory must be from 1 MiB to 4,095 TiB; give its unit, as in 16GiB");
    node->memory_mib = (uint32_t)(bytes / 0x1p20);
    return 0;
}

static int read_values(Arena *arena, const Yaml *map, Node *node, Error *error)
{
    *node = node_plain(NULL, 0);
    node->idle_watts = node->busy_watts = node->boot_s = node->boot_watts = node->shutdown_watts = NAN;
    node->watts_assumed = false;
    if (number_keys_read(map, node_number_keys, node, error) < 0 ||
        read_positive(yaml_get(map, "speed"), &node->speed, error) < 0 ||
        field_count(yaml_get(map, "cores"), &node->cores, error) < 0 ||
        field_count(yaml_get(map, "gpus"), &node->gpus, error) < 0 ||
        field_bool(yaml_get(map, "never_off"), &node->never_off, error) < 0 ||
        field_bool(yaml_get(map, "watts_assumed"), &node->watts_assumed, error) < 0 ||
        read_memory(yaml_get(map, "memory"), node, error) < 0 ||
        read_task_speeds(arena, yaml_get(map, "task_speed"), node, error) < 0 ||
        read_curve(arena, yaml_get(map, "curve"), node, error) < 0)
        return -1;
    node->watts_disclaimed = node->watts_assumed;
    if (node->curve && isnan(node->busy_watts) && yaml_get(map, "frequency_steps"))
        return fields_refuse(map, error, "a curve needs busy_watts, or a point at 100%%");
    if (yaml_get(map, "cores") && (node->cores == 0 || node->cores > MOST_CORES))
        return fields_refuse(yaml_get(map, "cores"), error, "cores must be from 1 to %d", MOST_CORES);
    if (node->gpus > MOST_CORES)
        return fields_refuse(yaml_get(map, "gpus"), error, "gpus must be at most %d", MOST_CORES);
    if (node->full_slowdown < 1)
        return fields_refuse(yaml_get(map, "full_slowdown"), error,
                             "full_slowdown is a factor of at least 1");
    return read_steps(arena, yaml_get(map, "frequency_steps"), node, error);
}

int settings_check_type(const Yaml *type, Error *error)
{
    Arena scratch = {0};
    Node node;
    int result = number_keys_check(type, "a type", node_number_keys, entry_keys + 2, error);
    if (result == 0)
        result = read_values(&scratch, type, &node, error);
    arena_free(&scratch);
    return result;
}

// Switching a real node is never free, and a boot that counted as nothing would break a power cap.
static void assume_switching_costs(Node *node)
{
    bool is_real = node->power_switch != NULL;
    if (isnan(node->boot_s))
        node->boot_s = is_real ? ASSUMED_BOOT_S : 0;
    if (isnan(node->boot_watts))
        node->boot_watts = is_real ? node->busy_watts : 0;
    if (isnan(node->shutdown_watts))
        node->shutdown_watts = is_real ? node->idle_watts : 0;
}

static int complete_node(const Yaml *map, const char *name, bool simulated, Node *node, Error *error)
{
    if (node->cores == 0 && !simulated && settings_names_this_machine(name))
        node->cores = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
    if (node->cores == 0)
        return fields_refuse(map, error, "%s needs 'cores', here or in its type", name);
    if (isnan(node->idle_watts) && isnan(node->busy_watts) && !simulated && !node->curve)
        node_assume_watts(node);
    if (isnan(node->idle_watts) || isnan(node->busy_watts))
        return fields_refuse(map, error, "%s needs '%s', here or in its type", name,
                             isnan(node->idle_watts) ? "idle_watts" : "busy_watts");
    if (node->busy_watts < node->idle_watts)
        return fields_refuse(
            map, error,
            "%s has busy_watts (%g) below idle_watts (%g); busy_watts is its whole draw at full load", name,
            node->busy_watts, node->idle_watts);
    assume_switching_costs(node);
    node->may_switch = (simulated || node->power_switch) && !node->never_off;
    return 0;
}

int settings_read_node(Arena *arena, const Yaml *entry, const Yaml *type, bool simulated, Node *node,
                       Error *error)
{
    const char *name = NULL;
    if (number_keys_check(entry, "a node", node_number_keys, entry_keys, error) < 0 ||
        field_text(yaml_get(entry, "name"), &name, error) < 0)
        return -1;
    if (!name || !*name)
        return fields_refuse(entry, error, "a node needs a name");
    Arena scratch = {0};
    Yaml merged = type ? overlay(&scratch, entry, type) : *entry;
    int result = read_values(arena, &merged, node, error);
    arena_free(&scratch);
    node->meter = device_of(arena, entry, type, "meter");
    node->power_switch = device_of(arena, entry, type, "switch");
    return result < 0 ? -1 : complete_node(entry, name, simulated, node, error);
}
