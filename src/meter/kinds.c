#include "meter/kinds.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

int field_meter_unit(const Yaml *member, MeterUnit *unit, Error *error)
{
    const char *text = NULL;
    if (field_text(member, &text, error) < 0)
        return -1;
    if (!text)
        return 0;
    char *one = text_format("%s%s", isdigit((unsigned char)*text) ? "" : "1", text);
    bool is_power = units_parse(one, QUANTITY_WATTS, &unit->scale, error) == 0;
    unit->is_counter = units_parse(one, QUANTITY_JOULES, &unit->scale, error) == 0;
    free(one);
    // A bare number passes for both.
    if (is_power == unit->is_counter || unit->scale == 0)
        return fields_refuse(member, error,
                             "unit must say what a value of 1 is: a power such as W, mW or 0.1W, or an "
                             "energy such as J or kWh");
    return 0;
}

int field_texts(Arena *arena, const Yaml *member, const char *const **texts, Error *error)
{
    if (!member)
        return 0;
    bool is_list = member->kind == YAML_LIST && member->count > 0;
    size_t count = is_list ? member->count : 1;
    const char **list = ARENA_NEW(arena, const char *, count + 1);
    for (size_t i = 0; i < count; i++)
        if (field_text(is_list ? &member->items[i] : member, &list[i], error) < 0)
            return -1;
    *texts = list;
    return 0;
}

Channel channel_in_unit(const char *name, Component component, uint32_t node, MeterUnit unit)
{
    return (Channel){name, component, node, unit.is_counter, .coarse = unit.is_counter && unit.scale >= 60};
}

int add_whole_node(Meter *meter, const Yaml *map, uint32_t node, Error *error)
{
    (void)map, (void)error;
    meter_add_channel(meter, (Channel){"node", COMPONENT_NODE, .node = node});
    return 0;
}
