#include "meter/meter_set.h"

#include <string.h>

#include "base/containers/names.h"
#include "base/text.h"
#include "device/secret.h"
#include "meter/kinds.h"
#include "meter/nvidia.h"

#define SHORTEST_INTERVAL_S 0.01
#define LONGEST_INTERVAL_S 60 // RAPL could wrap twice in much more

static const MeterKind *const kinds[] = {&snmp_meter,    &ipmi_meter,       &redfish_meter, &shelly_meter,
                                         &tasmota_meter, &prometheus_meter, &command_meter, &serial_meter,
                                         &wattsup_meter, &slurm_meter};
static const char *const common_keys[] = {"kind", "interval", "sum", "max_watts", NULL};

typedef struct {
    MeterSet *set;
    const Cluster *cluster;
    Names devices,
        uses; // each device's keys and values; and with a node's own, for each node that has a meter
    Meters device_meters;
    VEC(uint32_t) users;
} Opener;

typedef VEC(const char *) Words;

static void add_words(Words *words, const char *const *more)
{
    for (; *more; more++)
        vec_push(words, *more);
}

// `meter: rapl` is short for `meter: {kind: rapl}`.
static const Yaml *kind_member(const Yaml *map)
{
    return map && map->kind == YAML_TEXT ? map : yaml_get(map, "kind");
}

static bool is_kind(const Node *node, const char *name)
{
    const Yaml *kind = kind_member(node->meter);
    return kind && kind->text && strcasecmp(kind->text, name) == 0;
}

static const MeterKind *device_kind(const Node *node)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (is_kind(node, kinds[i]->name))
            return kinds[i];
    return NULL;
}

bool meter_is_asked_for(const Node *node)
{
    return node->meter && !is_kind(node, "auto") && !is_kind(node, "none");
}

// ipmitool without a host asks the BMC of the machine that it runs on.
bool meter_is_on_node(const Node *node)
{
    return !device_kind(node) || (is_kind(node, "ipmi") && !yaml_get(node->meter, "host"));
}

bool meter_needs_wrapper(const Node *node)
{
    return node->meter && !is_kind(node, "none") && meter_is_on_node(node);
}

static int check_interval(const Yaml *member, Error *error)
{
    double seconds = SHORTEST_INTERVAL_S;
    if (field_quantity(member, QUANTITY_SECONDS, &seconds, error) < 0)
        return -1;
    if (seconds < SHORTEST_INTERVAL_S || seconds > LONGEST_INTERVAL_S)
        return fields_refuse(member, error, "interval must be from 10ms to 60s");
    return 0;
}

static int check_meter(const Node *node, Error *error)
{
    const Yaml *map = node->meter;
    const MeterKind *kind = device_kind(node);
    Words words = {0};
    add_words(&words, KEYS("auto", "none", "nvml"));
    for (const MachineMeter *meter = machine_meters; meter->kind; meter++)
        vec_push(&words, meter->kind);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        vec_push(&words, kinds[i]->name);
    vec_push(&words, NULL);
    uint32_t ignored;
    int result =
        kind_member(map)
            ? field_choice(kind_member(map), words.items, &ignored, error)
            : fields_refuse(map, error, "a meter needs a 'kind', such as snmp, ipmi, redfish or rapl");
    words.count = 0;
    add_words(&words, common_keys);
    add_words(&words, kind ? kind->device_keys : NO_KEYS);
    add_words(&words, kind ? kind->node_keys : NO_KEYS);
    vec_push(&words, NULL);
    if (result == 0 && map->kind != YAML_TEXT)
        result = fields_check_keys(map, "this meter", words.items, error);
    vec_free(&words);
    return result < 0 ? -1 : check_interval(yaml_get(map, "interval"), error);
}

// The settings have been checked.
static void set_interval(Meter *meter, const Yaml *map)
{
    double seconds = us_to_seconds(meter->interval_us);
    field_quantity(yaml_get(map, "interval"), QUANTITY_SECONDS, &seconds, &(Error){0});
    meter->interval_us = us_from_seconds(seconds);
}

static void add_values(Text *text, const Yaml *map, const char *const *keys)
{
    for (; *keys; keys++) {
        const Yaml *member = yaml_get(map, *keys);
        text_add_format(text, "\n%s", member && member->text ? member->text : "");
        for (size_t i = 0; member && i < member->count; i++)
            text_add_format(text, "\t%s", member->items[i].text ? member->items[i].text : "");
    }
}

// Stands in for a device whose secret this account may not read. It never gives a reading, so its nodes are
// modelled, and the reason is told and recorded as that of any outage is.
typedef struct {
    Meter meter;
    MeterOps ops;
    const char *secret_path;
} BarredMeter;

static int read_barred(Meter *meter, int stop_fd, Error *error)
{
    (void)stop_fd;
    return error_set(error, ERROR_INPUT, "this account may not read its secret in %s",
                     ((BarredMeter *)meter)->secret_path);
}

static Meter *create_barred(const MeterKind *kind, const char *secret_path)
{
    BarredMeter *barred = meter_create(kind->ops, sizeof *barred);
    barred->ops = (MeterOps){.name = kind->ops->name, .read = read_barred};
    barred->meter.ops = &barred->ops;
    barred->secret_path = arena_copy_text(&barred->meter.arena, secret_path);
    return &barred->meter;
}

static int add_to_device(Opener *opener, uint32_t node, const MeterKind *kind, Error *error)
{
    const Node *nodes = opener->cluster->nodes;
    const Yaml *map = nodes[node].meter;
    Text key = {0};
    text_add(&key, kind->name);
    add_values(&key, map, kind->device_keys);
    uint32_t device = names_intern(&opener->devices, text_string(&key));
    add_values(&key, map, kind->node_keys);
    uint32_t use = names_intern(&opener->uses, text_string(&key));
    vec_free(&key);
    if (use < opener->users.count)
        return fields_refuse(map, error,
                             "%s and %s have the very same meter, whose energy would count twice; give each "
                             "its own port, channel or address",
                             nodes[opener->users.items[use]].name, nodes[node].name);
    vec_push(&opener->users, node);
    if (device == opener->device_meters.count) {
        const char *barred = secret_kept_from_us(&opener->set->arena, map);
        Meter *meter = barred ? create_barred(kind, barred) : meter_create(kind->ops, kind->size);
        meter->named = true;
        vec_push(&opener->device_meters, meter);
        vec_push(&opener->set->meters, meter);
        set_interval(meter, map);
        if (!barred && kind->set_up(meter, map, error) < 0)
            return -1;
    }
    Meter *meter = opener->device_meters.items[device];
    opener->set->choices[node].named = meter;
    return meter->ops->read == read_barred ? 0 : kind->add_node(meter, map, node, error);
}

// A kind that the settings name stands for what would be found. GPUs are read beside any.
static void add_machine(Opener *opener, uint32_t local)
{
    MeterSet *set = opener->set;
    const Node *node = &opener->cluster->nodes[local];
    size_t first = set->meters.count;
    if (!node->meter || is_kind(node, "auto") || device_kind(node))
        machine_find_meters(&set->meters, &set->hint);
    for (const MachineMeter *kind = machine_meters; kind->kind; kind++) {
        Meter *meter = is_kind(node, kind->kind) ? kind->find(&set->hint) : NULL;
        if (meter)
            vec_push(&set->meters, meter);
    }
    Error no_gpu;
    Meter *gpus = is_kind(node, "none") ? NULL : nvidia_find(is_kind(node, "nvml") ? &set->hint : &no_gpu);
    if (gpus)
        vec_push(&set->meters, gpus);
    for (size_t i = first; i < set->meters.count; i++) {
        Meter *meter = set->meters.items[i];
        for (size_t channel = 0; channel < meter->channels.count; channel++)
            meter->channels.items[channel].node = local;
        if (!device_kind(node))
            set_interval(meter, node->meter);
    }
}

static int add_node(Opener *opener, uint32_t index, bool is_local, Error *error)
{
    const Node *node = &opener->cluster->nodes[index];
    MeterChoice *choice = &opener->set->choices[index];
    if (node->meter &&
        (check_meter(node, error) < 0 ||
         field_texts(&opener->set->arena, yaml_get(node->meter, "sum"), &choice->sum, error) < 0 ||
         field_quantity(yaml_get(node->meter, "max_watts"), QUANTITY_WATTS, &choice->most_watts, error) < 0))
        return -1;
    if (device_kind(node) && (is_local || !meter_is_on_node(node)) &&
        add_to_device(opener, index, device_kind(node), error) < 0)
        return -1;
    if (is_local)
        add_machine(opener, index);
    return 0;
}

int meter_set_open(MeterSet *set, const Cluster *cluster, uint32_t local, Error *error)
{
    *set = (MeterSet){0};
    set->choices = ARENA_NEW(&set->arena, MeterChoice, cluster->node_count);
    Opener opener = {.set = set, .cluster = cluster};
    int result = 0;
    for (uint32_t node = 0; node < cluster->node_count && result == 0; node++)
        result = add_node(&opener, node, node == local, error);
    names_free(&opener.devices);
    names_free(&opener.uses);
    vec_free(&opener.device_meters);
    vec_free(&opener.users);
    return result;
}

void meter_set_close(MeterSet *set)
{
    for (size_t i = 0; i < set->meters.count; i++)
        meter_destroy(set->meters.items[i]);
    vec_free(&set->meters);
    arena_free(&set->arena);
}
