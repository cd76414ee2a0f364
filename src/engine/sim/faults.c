// Reads the `faults` of a world file.
#include "engine/sim/faults.h"

#include <fnmatch.h>

#include "base/random.h"
#include "base/yaml/fields.h"

enum {
    MOST_KEYS = 8
};

typedef struct {
    const char *name;
    const char *keys[MOST_KEYS]; // up to a NULL
    const char *amount_key;      // the one that sets Fault.amount, or NULL
    Quantity amount_quantity;
    double usual_amount; // NAN if it must be stated
} FaultForm;

// In the order of FaultKind.
static const FaultForm forms[] = {
    {"runtimes", {"node", "kind", "at", "until", "factor", "noise"}, "factor", QUANTITY_NUMBER, 1},
    {"task_fails", {"node", "kind", "at", "until", "chance"}, NULL, QUANTITY_NUMBER, 0},
    {"out_of_memory", {"node", "kind", "chance", "needs"}, "needs", QUANTITY_BYTES, NAN},
    {"straggler", {"node", "kind", "at", "until", "chance", "factor"}, "factor", QUANTITY_NUMBER, NAN},
    {"node_dies", {"node", "at", "until"}, NULL, QUANTITY_NUMBER, 0},
    {"node_joins", {"node", "at"}, NULL, QUANTITY_NUMBER, 0},
    {"never_wakes", {"node"}, NULL, QUANTITY_NUMBER, 0},
    {"wakes_late", {"node", "by"}, "by", QUANTITY_SECONDS, NAN},
    {"overdraws", {"node", "at", "until", "by"}, "by", QUANTITY_FRACTION, 0.5},
    {"other_load", {"node", "at", "until", "cores"}, "cores", QUANTITY_COUNT, NAN},
    {"meter_silent", {"node", "at", "until"}, NULL, QUANTITY_NUMBER, 0},
};

typedef struct {
    Faults *faults;
    const Cluster *cluster;
    Random random;
    Error *error;
} Reader;

// A list of two values is a range for the seed to choose from.
static int read_number(Reader *reader, const Yaml *value, Quantity quantity, double *number)
{
    if (!value || value->kind != YAML_LIST || value->count != 2)
        return field_quantity(value, quantity, number, reader->error);
    double least = 0, most = 0;
    if (field_quantity(&value->items[0], quantity, &least, reader->error) < 0 ||
        field_quantity(&value->items[1], quantity, &most, reader->error) < 0)
        return -1;
    *number = least + (most - least) * random_unit(&reader->random);
    if (quantity == QUANTITY_COUNT)
        *number = round(*number);
    return 0;
}

static int read_values(Reader *reader, const Yaml *entry, Fault *fault)
{
    const FaultForm *form = &forms[fault->kind];
    const Yaml *amount = form->amount_key ? yaml_get(entry, form->amount_key) : NULL;
    double from_s = 0, until_s = INFINITY;
    if (field_text(yaml_get(entry, "node"), &fault->node_names, reader->error) < 0 ||
        field_text(yaml_get(entry, "kind"), &fault->task_kind, reader->error) < 0 ||
        read_number(reader, yaml_get(entry, "at"), QUANTITY_SECONDS, &from_s) < 0 ||
        read_number(reader, yaml_get(entry, "until"), QUANTITY_SECONDS, &until_s) < 0 ||
        read_number(reader, yaml_get(entry, "chance"), QUANTITY_FRACTION, &fault->chance) < 0 ||
        read_number(reader, yaml_get(entry, "noise"), QUANTITY_FRACTION, &fault->noise) < 0 ||
        read_number(reader, amount, form->amount_quantity, &fault->amount) < 0)
        return -1;
    if (isnan(fault->amount))
        return fields_refuse(entry, reader->error, "%s needs '%s'", form->name, form->amount_key);
    if (fault->chance > 1 || fault->noise > 1)
        return fields_refuse(entry, reader->error, "a chance or a noise is at most 100%%");
    if (until_s <= from_s)
        return fields_refuse(entry, reader->error, "'until' must be later than 'at'");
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
    return found ? 0 : fields_refuse(entry, reader->error, "no node is named like '%s'", fault.node_names);
}

// A fault is one map, or a list of them.
static int read_kind(Reader *reader, FaultKind kind, const Yaml *member)
{
    bool is_list = member->kind == YAML_LIST;
    for (size_t i = 0; i < (is_list ? member->count : 1); i++) {
        const Yaml *entry = is_list ? &member->items[i] : member;
        Fault fault = {.kind = kind, .place = entry, .chance = 1, .amount = forms[kind].usual_amount};
        if (fields_check_keys(entry, forms[kind].name, forms[kind].keys, reader->error) < 0 ||
            read_values(reader, entry, &fault) < 0 || keep(reader, entry, fault) < 0)
            return -1;
    }
    return 0;
}

int faults_read(Faults *faults, const Yaml *stated, const Cluster *cluster, uint64_t seed, Error *error)
{
    *faults = (Faults){.seed = seed};
    if (!stated)
        return 0;
    const char *names[COUNT_OF(forms) + 1] = {0};
    for (size_t kind = 0; kind < COUNT_OF(forms); kind++)
        names[kind] = forms[kind].name;
    if (fields_check_keys(stated, "the faults", names, error) < 0)
        return -1;
    Reader reader = {faults, cluster, random_stream(seed, NO_INDEX), error};
    for (size_t kind = 0; kind < COUNT_OF(forms); kind++) {
        const Yaml *member = yaml_get(stated, names[kind]);
        if (member && read_kind(&reader, (FaultKind)kind, member) < 0)
            return -1;
    }
    return 0;
}

int faults_check_kinds(const Faults *faults, const Graph *graph, Error *error)
{
    for (size_t i = 0; i < faults->of_tasks.count; i++) {
        const Fault *fault = &faults->of_tasks.items[i];
        bool found = !fault->task_kind;
        for (uint32_t kind = 0; !found && kind < graph->kind_count; kind++)
            found = fnmatch(fault->task_kind, graph->kind_names[kind], 0) == 0;
        if (!found)
            return fields_refuse(fault->place, error, "no task is of a kind like '%s'", fault->task_kind);
    }
    return 0;
}

void faults_free(Faults *faults)
{
    vec_free(&faults->of_tasks);
    vec_free(&faults->of_nodes);
}
