#include "meter/meter.h"

#include <ctype.h>
#include <string.h>

void *meter_create(const MeterOps *ops, size_t size)
{
    Meter *meter = memory_zeroed(1, size);
    meter->ops = ops;
    meter->interval_us = ops->on_machine ? MACHINE_INTERVAL_US : NETWORK_INTERVAL_US;
    return meter;
}

void meter_destroy(Meter *meter)
{
    if (!meter)
        return;
    if (meter->ops->close)
        meter->ops->close(meter);
    vec_free(&meter->channels);
    vec_free(&meter->readings);
    arena_free(&meter->arena);
    free(meter);
}

uint32_t meter_add_channel(Meter *meter, Channel channel)
{
    channel.name = arena_copy_text(&meter->arena, channel.name);
    if (channel.mirrors)
        channel.mirrors = arena_copy_text(&meter->arena, channel.mirrors);
    vec_push(&meter->channels, channel);
    return (uint32_t)meter->channels.count - 1;
}

uint32_t meter_channel(Meter *meter, Channel channel)
{
    for (uint32_t i = 0; i < meter->channels.count; i++)
        if (meter->channels.items[i].node == channel.node &&
            strcmp(meter->channels.items[i].name, channel.name) == 0)
            return i;
    return meter_add_channel(meter, channel);
}

void meter_report(Meter *meter, uint32_t channel, double value)
{
    vec_push(&meter->readings, (Reading){channel, 0, value});
}

const char *component_name(Component component)
{
    static const char *const names[] = {"node", "platform", "package", "dram",   "gpu",       "battery",
                                        "rail", "sensor",   "core",    "uncore", "gpu-tasks", "gpu-others"};
    return names[component];
}

Component component_guess(const char *name, Component otherwise)
{
    static const struct {
        const char *stem;
        Component component;
    } stems[] = {{"package", COMPONENT_PACKAGE}, {"dram", COMPONENT_DRAM},     {"psys", COMPONENT_PLATFORM},
                 {"core", COMPONENT_CORE},       {"uncore", COMPONENT_UNCORE}, {"gpu", COMPONENT_GPU},
                 {"total", COMPONENT_NODE},      {"wall", COMPONENT_NODE}};
    for (size_t i = 0; i < COUNT_OF(stems); i++) {
        size_t length = strlen(stems[i].stem);
        if (strncasecmp(name, stems[i].stem, length) == 0 && !isalpha((unsigned char)name[length]))
            return stems[i].component;
    }
    return otherwise;
}
