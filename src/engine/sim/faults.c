// Reads the `faults` of a world file.
#include "engine/sim/faults.h"

#include <fnmatch.h>
#include <string.h>

#include "base/random.h"
#include "base/text.h"
#include "base/units.h"

enum {
    MOST_KEYS = 8
};

typedef struct {
    const char *name;
    const char *keys[MOST_KEYS]; // beside `node`
    const char *amount_key;
    Quantity amount_quantity;
    double usual_amount; // NAN if it must be stated
} FaultForm;

static const FaultForm forms[] = {
    [FAULT_RUNTIMES] = {"runtimes", {"kind", "at", "until", "noise"}, "factor", QUANTITY_NUMBER, 1},
    [FAULT_TASK_FAILS] = {"task_fails", {"kind", "at", "until", "chance"}},
    [FAULT_OUT_OF_MEMORY] = {"out_of_memory", {"kind", "chance"}, "needs", QUANTITY_BYTES, NAN},
    [FAULT_STRAGGLER] = {"straggler", {"kind", "at", "until", "chance"}, "factor", QUANTITY_NUMBER, NAN},
    [FAULT_NODE_DIES] = {"node_dies", {"at", "until"}},
    [FAULT_NODE_JOINS] = {"node_joins", {"at"}},
    [FAULT_NEVER_WAKES] = {"never_wakes"},
    [FAULT_WAKES_LATE] = {"wakes_late", {NULL}, "by", QUANTITY_SECONDS, NAN},
    [FAULT_OVERDRAWS] = {"overdraws", {"at", "until"}, "by", QUANTITY_FRACTION, 0.5},
    [FAULT_OTHER_LOAD] = {"other_load", {"at", "until"}, "cores", QUANTITY_COUNT, NAN},
    [FAULT_METER_SILENT] = {"meter_silent", {"at", "until"}},
};

typedef struct {
    Faults *faults;
    const Cluster *cluster;
    Random random;
    Error *error;
} Reader;

static int locate(Error *error, const Yaml *where)
{
    return error_prefix(error, "%s:%u", where->file, where->line);
}

static int refuse(Error *error, const Yaml *where, const char *problem)
{
    error_set(error, ERROR_INPUT, "%s", problem);
    return locate(error, where);
}

// The position of the member's key among `names`.
static int find_key(const Yaml *member, const char *const *names, size_t count, Error *error)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(member->key, names[i]) == 0)
            return (int)i;
    const char *nearest = text_nearest(member->key, names, count);
    Text choices = {0};
    for (size_t i = 0; i < count; i++)
        text_add_format(&choices, "%s%s", i ? ", " : "", names[i]);
    if (nearest)
        error_set(error, ERROR_INPUT, "unknown key '%s'; did you mean '%s'?", member->key, nearest);
    else
        error_set(error, ERROR_INPUT, "unknown key '%s'; it may be %s", member->key, text_string(&choices));
    vec_free(&choices);
    return locate(error, member);
}

static int check_keys(const Yaml *entry, const FaultForm *form, Error *error)
{
    const char *names[MOST_KEYS + 2] = {"node", form->amount_key};
    size_t count = form->amount_key ? 2 : 1;
    for (const char *const *key = form->keys; *key; key++)
        names[count++] = *key;
    for (size_t i = 0; i < entry->count; i++)
        if (find_key(&entry->items[i], names, count, error) < 0)
            return -1;
    return 0;
}

static int parse(const Yaml *value, Quantity quantity, double *number, Error *error)
{
    if (value->kind != YAML_TEXT)
        return refuse(error, value, "expected a value, or [LEAST, MOST] for the seed to choose from");
    return units_parse(value->text, quantity, number, error) < 0 ? locate(error, value) : 0;
}

static int read_number(Reader *reader, const Yaml *value, Quantity quantity, double *number)
{
    if (!value)
        return 0;
    if (value->kind != YAML_LIST || value->count != 2)
        return parse(value, quantity, number, reader->error);
    double least = 0, most = 0;
    if (parse(&value->items[0], quantity, &least, reader->error) < 0 ||
        parse(&value->items[1], quantity, &most, reader->error) < 0)
        return -1;
    *number = least + (most - least) * random_unit(&reader->random);
    if (quantity == QUANTITY_COUNT)
        *number = round(*number);
    return 0;
}

static int read_pattern(const Yaml *value, const char **pattern, Error *error)
{
    if (value && value->kind != YAML_TEXT)
        return refuse(error, value, "expected a name, or a pattern such as \"node-*\"");
    *pattern = value ? value->text : NULL;
    return 0;
}

static int read_values(Reader *reader, const Yaml *entry, Fault *fault)
{
    const FaultForm *form = &forms[fault->kind];
    const Yaml *amount = form->amount_key ? yaml_get(entry, form->amount_key) : NULL;
    double from_s = 0, until_s = INFINITY;
    if (read_pattern(yaml_get(entry, "node"), &fault->node_names, reader->error) < 0 ||
        read_pattern(yaml_get(entry, "kind"), &fault->task_kind, reader->error) < 0 ||
        read_number(reader, yaml_get(entry, "at"), QUANTITY_SECONDS, &from_s) < 0 ||
        read_number(reader, yaml_get(entry, "until"), QUANTITY_SECONDS, &until_s) < 0 ||
        read_number(reader, yaml_get(entry, "chance"), QUANTITY_FRACTION, &fault->chance) < 0 ||
        read_number(reader, yaml_get(entry, "noise"), QUANTITY_FRACTION, &fault->noise) < 0 ||
        read_number(reader, amount, form->amount_quantity, &fault->amount) < 0)
        return -1;
    if (isnan(fault->amount)) {
        error_set(reader->error, ERROR_INPUT, "%s needs '%s'", form->name, form->amount_key);
        return locate(reader->error, entry);
    }
    if (fault->chance > 1 || fault->noise > 1)
        return refuse(reader->error, entry, "a chance or a noise is at most 100%");
    if (until_s <= from_s)
        return refuse(reader->error, entry, "'until' must be later than 'at'");
    fault->from_us = us_from_seconds(fault->kind == FAULT_NODE_JOINS ? 0 : from_s);
    fault->until_us = us_from_seconds(fault->kind == FAULT_NODE_JOINS ? from_s : until_s);
    return 0;
}

// A fault of nodes is kept once for each node that it names, or for one that the seed picks.
static int keep(Reader *reader, const Yaml *entry, Fault fault)
{
    const Cluster *cluster = reader->cluster;
    bool of_nodes = fault.kind >= FAULT_NODE_DIES, found = false;
    uint32_t picked = random_below(&reader->random, cluster->node_count);
    for (fault.node = 0; fault.node < cluster->node_count; fault.node++) {
        const char *name = cluster->nodes[fault.node].name;
        if (fault.node_names ? fnmatch(fault.node_names, name, 0) != 0 : fault.node != picked)
            continue;
        found = true;
        if (of_nodes && fault.from_us < fault.until_us)
            vec_push(&reader->faults->of_nodes, fault);
    }
    if (!of_nodes)
        vec_push(&reader->faults->of_tasks, fault);
    if (found)
        return 0;
    error_set(reader->error, ERROR_INPUT, "no node is named like '%s'", fault.node_names);
    return locate(reader->error, entry);
}

static int read_entry(Reader *reader, FaultKind kind, const Yaml *entry)
{
    if (entry->kind != YAML_MAP)
        return refuse(reader->error, entry, "a fault is a map such as {node: NAME}, or a list of such maps");
    Fault fault = {.kind = kind, .chance = 1, .amount = forms[kind].usual_amount};
    if (check_keys(entry, &forms[kind], reader->error) < 0 || read_values(reader, entry, &fault) < 0)
        return -1;
    return keep(reader, entry, fault);
}

int faults_read(Faults *faults, const Yaml *stated, const Cluster *cluster, uint64_t seed, Error *error)
{
    *faults = (Faults){.seed = seed};
    if (!stated || stated->kind == YAML_NOTHING)
        return 0;
    if (stated->kind != YAML_MAP)
        return refuse(error, stated, "'faults' is a map such as {node_dies: {at: 10m}}");
    const char *names[COUNT_OF(forms)];
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        names[i] = forms[i].name;
    Reader reader = {faults, cluster, random_stream(seed, NO_INDEX), error};
    for (const Yaml *member = stated->items; member < stated->items + stated->count; member++) {
        int kind = find_key(member, names, COUNT_OF(names), error);
        if (kind < 0)
            return -1;
        bool is_list = member->kind == YAML_LIST;
        for (size_t i = 0; i < (is_list ? member->count : 1); i++)
            if (read_entry(&reader, (FaultKind)kind, is_list ? &member->items[i] : member) < 0)
                return -1;
    }
    return 0;
}

void faults_free(Faults *faults)
{
    vec_free(&faults->of_tasks);
    vec_free(&faults->of_nodes);
}
