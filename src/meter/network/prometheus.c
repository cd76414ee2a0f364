// Any Prometheus exporter. The metrics of the node, IPMI and DCGM exporters are known; another is named with
// its unit.
#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "device/http.h"
#include "meter/kinds.h"

#define USUAL_RAPL_RANGE_J \
    262143.32885 // the exporter does not tell; any other shows as a short gap at each wrap
#define GPU_ENERGY "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION"

typedef struct {
    uint32_t node;
    const char *metric; // NULL for the known ones
    const char *const *match;
    MeterUnit unit;
    double range; // in the unit
} Selector;

typedef struct {
    Meter meter;
    Http http;
    VEC(Selector) selectors;
    Text page;
} Exporter;

typedef struct {
    const char *metric, *labels; // the labels without their braces
    double value;
} Sample;

// Cuts up the line: METRIC{LABELS} VALUE [TIME].
static bool parse_sample(char *line, Sample *sample)
{
    line += strspn(line, " \t");
    char *end = line + strcspn(line, "{ \t"), *close = *end == '{' ? strrchr(end, '}') : end, *rest;
    if (*line == '#' || !*end || !close)
        return false;
    *sample = (Sample){line, close > end ? end + 1 : "", strtod(close + 1, &rest)};
    *end = *close = '\0';
    return rest > close + 1;
}

// Empty if there is no such label. It ends at a quote.
static const char *label_value(const char *labels, const char *name, size_t name_length)
{
    for (const char *at = labels; *at; at += strspn(at, "\", ")) {
        const char *quote = strchr(at, '"');
        if (!quote)
            break;
        if (strncmp(at, name, name_length) == 0 && at[name_length] == '=')
            return quote + 1;
        for (at = quote + 1; *at && *at != '"'; at++)
            at += *at == '\\' && at[1];
    }
    return "";
}

static void add_label(Text *name, const Sample *sample, const char *label)
{
    const char *value = label_value(sample->labels, label, strlen(label));
    text_add_bytes(name, value, strcspn(value, "\""));
}

// Each condition is LABEL=VALUE, with or without quotes.
static bool matches(const Sample *sample, const char *const *conditions)
{
    for (; conditions && *conditions; conditions++) {
        size_t name_length = strcspn(*conditions, "=");
        const char *wanted = *conditions + name_length + 1,
                   *value = label_value(sample->labels, *conditions, name_length);
        wanted += *wanted == '"';
        size_t length = strcspn(wanted, "\"");
        if (strncmp(value, wanted, length) != 0 || value[length] != '"')
            return false;
    }
    return true;
}

static void name_rapl_zone(const Sample *sample, Text *name)
{
    const char *zone = sample->metric + strlen("node_rapl_");
    if (strcmp(zone, "joules_total") == 0)
        add_label(name, sample, "rapl_zone");
    else
        text_add_bytes(name, zone, strlen(zone) - strlen("_joules_total"));
    text_add_char(name, '-');
    add_label(name, sample, "index");
}

// Fills in all but the channel's name and node, and returns the scale; 0 for a metric that is not about
// power.
static double recognise(const Sample *sample, bool has_gpu_energy, Text *name, Channel *channel)
{
    const char *metric = sample->metric;
    if (fnmatch("node_rapl*_joules_total", metric, 0) == 0 && !strstr(sample->labels, "-mmio")) {
        name_rapl_zone(sample, name);
        *channel = (Channel){.component = component_guess(text_string(name), COMPONENT_SENSOR),
                             .is_counter = true,
                             .range_j = USUAL_RAPL_RANGE_J};
    } else if (fnmatch("ipmi_dcmi_power_consumption*_watts", metric, 0) == 0) {
        text_add(name, "node");
        *channel = (Channel){.component = COMPONENT_NODE};
    } else if (strcmp(metric, "ipmi_power_watts") == 0) {
        add_label(name, sample, "name");
        *channel = (Channel){.component = COMPONENT_SENSOR};
    } else if (strcmp(metric, "node_hwmon_power_average_watt") == 0 ||
               strcmp(metric, "node_hwmon_power_watt") == 0 ||
               strcmp(metric, "node_hwmon_power_input_watt") == 0) {
        add_label(name, sample, "chip");
        text_add_char(name, '/');
        add_label(name, sample, "sensor");
        *channel = (Channel){.component =
                                 strcasestr(sample->labels, "acpi000d") ? COMPONENT_NODE : COMPONENT_SENSOR};
    } else if (strcmp(metric, has_gpu_energy ? GPU_ENERGY : "DCGM_FI_DEV_POWER_USAGE") == 0) {
        text_add(name, "gpu-");
        add_label(name, sample, "gpu");
        *channel =
            (Channel){.component = COMPONENT_GPU, .is_counter = has_gpu_energy, .coarse = has_gpu_energy};
        return has_gpu_energy ? 1e-3 : 1;
    } else {
        return 0;
    }
    return 1;
}

static void take_sample(Exporter *exporter, const Selector *selector, const Sample *sample,
                        bool has_gpu_energy)
{
    if ((selector->metric && strcmp(selector->metric, sample->metric) != 0) ||
        !matches(sample, selector->match))
        return;
    Text name = {0};
    Channel channel = channel_in_unit(NULL, COMPONENT_NODE, 0, selector->unit);
    double scale =
        selector->unit.scale > 0 ? selector->unit.scale : recognise(sample, has_gpu_energy, &name, &channel);
    if (selector->unit.scale > 0)
        text_add(&name, *sample->labels ? sample->labels : sample->metric);
    if (scale > 0) {
        channel.name = text_string(&name);
        channel.node = selector->node;
        channel.range_j = selector->range > 0 ? selector->range * scale : channel.range_j;
        meter_report(&exporter->meter, meter_channel(&exporter->meter, channel), sample->value * scale);
    }
    vec_free(&name);
}

static int scrape(Meter *meter, int stop_fd, Error *error)
{
    Exporter *exporter = (Exporter *)meter;
    const char *path = exporter->http.path,
               *page = http_get(&exporter->http, strlen(path) > 1 ? path : "/metrics", stop_fd, error);
    if (!page)
        return -1;
    bool has_gpu_energy = strstr(page, GPU_ENERGY "{");
    exporter->page.count = 0;
    text_add(&exporter->page, page);
    text_string(&exporter->page);
    Sample sample;
    for (char *rest = exporter->page.items, *line; (line = strsep(&rest, "\n"));)
        for (size_t i = parse_sample(line, &sample) ? 0 : SIZE_MAX; i < exporter->selectors.count; i++)
            take_sample(exporter, &exporter->selectors.items[i], &sample, has_gpu_energy);
    if (meter->readings.count == 0)
        return error_set(error, ERROR_FAILED,
                         "%s has no such power metric; check 'metric', 'unit' and 'match'",
                         exporter->http.origin);
    return 0;
}

static void close_exporter(Meter *meter)
{
    Exporter *exporter = (Exporter *)meter;
    http_disconnect(&exporter->http);
    vec_free(&exporter->selectors);
    vec_free(&exporter->page);
}

static int set_up(Meter *meter, const Yaml *map, Error *error)
{
    return http_read_settings(&meter->arena, map, "http", &((Exporter *)meter)->http, error);
}

static int add_node(Meter *meter, const Yaml *map, uint32_t node, Error *error)
{
    Selector selector = {.node = node};
    if (field_text(yaml_get(map, "metric"), &selector.metric, error) < 0 ||
        field_meter_unit(yaml_get(map, "unit"), &selector.unit, error) < 0 ||
        field_quantity(yaml_get(map, "wraps_at"), QUANTITY_NUMBER, &selector.range, error) < 0 ||
        field_texts(&meter->arena, yaml_get(map, "match"), &selector.match, error) < 0)
        return -1;
    if (!selector.metric != (selector.unit.scale == 0))
        return fields_refuse(
            map, error,
            "'metric' goes with its 'unit', such as W or J; give both, or neither for a known exporter");
    for (const char *const *condition = selector.match; condition && *condition; condition++)
        if (!strchr(*condition, '='))
            return fields_refuse(yaml_get(map, "match"), error, "match takes LABEL=VALUE, or a list of them");
    vec_push(&((Exporter *)meter)->selectors, selector);
    return 0;
}

static const MeterOps ops = {"prometheus", scrape, close_exporter, false, false};
const MeterKind prometheus_meter = {
    "prometheus", KEYS(HTTP_KEYS), KEYS("metric", "unit", "match", "wraps_at"), sizeof(Exporter), &ops,
    set_up,       add_node};
