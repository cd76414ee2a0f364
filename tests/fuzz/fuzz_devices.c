// What devices, nodes and the kernel answer, the settings of meters and switches, and the small inputs of
// `profile`, `fit` and `measure`. The first byte picks a reader, from a on.
#include <string.h>
#include <unistd.h>

#include "device/visible_gpus.h"
#include "format/arrivals.h"
#include "format/dagman/remaps.h"
#include "format/point_table.h"
#include "format/settings/settings.h"
#include "format/spans.h"
#include "harness.h"
#include "kernel.h"
#include "meter/meter_set.h"
#include "service/fit/columns.h"
#include "service/fit/sweep.h"
#include "service/resume/clues.h"
#include "stand_ins.h"
#include "switch/remote.h"

#define URL "url: 'http://device.invalid'"
#define BMC "host: device.invalid, user: u"

// Only these are ever asked anything, since the stand-ins cover all that they reach for.
static const char *const meters[] = {
    "kind: ipmi, " BMC,        "kind: redfish, " URL,
    "kind: shelly, " URL,      "kind: tasmota, " URL,
    "kind: prometheus, " URL,  "kind: prometheus, metric: m, unit: W, match: a=b, " URL,
    "kind: serial, device: d", "kind: wattsup, device: d"};
static const char *const switches[] = {"kind: ipmi, " BMC, "kind: redfish, " URL, "kind: shelly, " URL,
                                       "kind: tasmota, " URL,
                                       "kind: command, on: true, off: true, state: true"};

static Settings *node_with(const char *part, const char *keys, const char *more)
{
    Error error;
    char *text = text_format("nodes: [{name: n, cores: 1, %s: {%s%s}}]", part, keys, more);
    Settings *settings = settings_parse("settings", text, &error);
    harness_require(settings, error.message);
    free(text);
    return settings;
}

static void ask_meter(const char *keys)
{
    Error error;
    Settings *settings = node_with("meter", keys, "");
    MeterSet set;
    harness_require(meter_set_open(&set, &settings->cluster, NO_INDEX, &error) == 0, error.message);
    Meter *meter = set.meters.items[0];
    meter->interval_us = 0;
    for (int i = 0; i < 3; i++)
        meter->ops->read(meter, -1, &(Error){0});
    for (size_t i = 0; i < meter->readings.count; i++)
        harness_require(meter->readings.items[i].channel < meter->channels.count, "a reading has a channel");
    meter_set_close(&set);
    settings_destroy(settings);
}

static void ask_switch(const char *keys)
{
    Error error;
    Settings *settings = node_with("switch", keys, ", halt: true, shell: true");
    Switch *power = switch_open(settings->cluster.nodes, &error);
    harness_require(power, error.message);
    Supply supply;
    harness_require((switch_read(power, &supply, &error) == 0) == (supply != SUPPLY_UNKNOWN),
                    "a switch is on or off just if it could be read");
    power->kind->turn_on(power, &error);
    Inspection inspection;
    remote_inspect(power, &inspection, &error);
    if (power->kind->identify)
        power->kind->identify(power, &inspection.identity, &error);
    remote_halt(power, &error);
    switch_close(power);
    settings_destroy(settings);
}

// The second byte picks the device.
static void read_replies(const uint8_t *data, size_t size)
{
    size_t device = size ? (uint8_t)(*data - 'a') % (COUNT_OF(meters) + COUNT_OF(switches)) : 0;
    replies_begin(data + !!size, size - !!size);
    if (device < COUNT_OF(meters))
        ask_meter(meters[device]);
    else
        ask_switch(switches[device - COUNT_OF(meters)]);
}

// Opening a meter or a switch touches no device.
static void read_device_settings(const uint8_t *data, size_t size)
{
    (void)data, (void)size;
    Error error;
    const char *text = replies_next();
    Settings *settings = text ? settings_parse("settings", text, &error) : NULL;
    if (settings && settings->cluster.node_count < 10) {
        MeterSet set;
        meter_set_open(&set, &settings->cluster, NO_INDEX, &error);
        meter_set_close(&set);
        for (uint32_t i = 0; i < settings->cluster.node_count; i++)
            if (settings->cluster.nodes[i].power_switch)
                switch_close(switch_open(&settings->cluster.nodes[i], &error));
    }
    settings_destroy(settings);
}

static void read_files(const uint8_t *data, size_t size)
{
    Error error;
    const char *path = harness_file("file", data, size);
    SpanList spans;
    for (size_t i = spans_read(&spans, path, &error) == 0 ? 0 : SIZE_MAX; i < spans.list.count; i++)
        harness_require(spans.list.items[i].start_us <= spans.list.items[i].end_us,
                        "no span ends before it starts");
    spans_free(&spans);
    Fitted fitted = {0};
    if (point_table_read(path, &fitted.points, &error) == 0)
        columns_choose(&(FitRequest){0}, &fitted, &error);
    fitted_free(&fitted);
    Arrivals arrivals = {0};
    arrivals_read(path, &arrivals, &error);
    arrivals_free(&arrivals);
}

static int count_cards(unsigned *count)
{
    *count = 1;
    return NVML_SUCCESS;
}

static int card_at(unsigned index, NvmlDevice *device)
{
    (void)index;
    *device = NULL;
    return NVML_SUCCESS;
}

static int find_no_card(const char *uuid, NvmlDevice *device)
{
    (void)uuid, (void)device;
    return NVML_NOT_FOUND;
}

static int name_card(NvmlDevice device, char *uuid, unsigned size)
{
    (void)device;
    snprintf(uuid, size, "GPU-ab");
    return NVML_SUCCESS;
}

// A sweep or a job's remaps, a command to fill in and for a resume to search, and a list of visible GPUs.
static void read_words(const uint8_t *data, size_t size)
{
    (void)data, (void)size;
    Error error;
    Arena arena = {0};
    char *words[4] = {0};
    for (size_t i = 0; i < 3; i++) {
        const char *word = replies_next();
        words[i] = arena_copy_text(&arena, word ? word : "");
    }
    Comparison comparison = {0};
    vec_push(&comparison.variants, (Variant){.command = words[1]});
    sweep_expand((const char *const *)words, 1, words + 1, &comparison, &arena, &error);
    vec_free(&comparison.variants);

    Text path = {0};
    remaps_find(words[0], words[1], words[2], &path);
    vec_free(&path);

    Clues clues;
    Workflow workflow = {.folder = "/w", .tasks = &(Task){.command = words[1]}};
    clues_gather(&clues, &(Flow){.workflow = &workflow}, 0);
    clues_free(&clues);

    char *variable = text_format("CUDA_VISIBLE_DEVICES=%s", words[2]), **before = environ;
    environ = (char *[]){variable, NULL};
    GpuCards cards = gpu_cards(
        &(Nvml){.count = count_cards, .by_index = card_at, .by_uuid = find_no_card, .uuid = name_card});
    environ = before;
    vec_free(&cards);
    free(variable);
    arena_free(&arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static Reader *const readers[] = {read_replies, read_device_settings, read_files, read_words, read_sysfs,
                                      read_proc,    read_perf_records,    read_cells};
    if (size == 0)
        return 0;
    unsetenv("WATTFLOW_SYSFS");
    replies_begin(data + 1, size - 1);
    readers[(uint8_t)(*data - 'a') % COUNT_OF(readers)](data + 1, size - 1);
    return 0;
}
