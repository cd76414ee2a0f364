#include "service/metering/notes.h"

#include <string.h>

#include "base/containers/names.h"
#include "base/text.h"
#include "base/units.h"

const char *note_on_model(const Settings *settings, const Node *node, Arena *arena)
{
    Text note = {0};
    if (node->watts_assumed)
        text_add_format(&note, "from the default of %g W a core idle and %g W busy, on %u core%s",
                        ASSUMED_IDLE_WATTS_A_CORE, ASSUMED_BUSY_WATTS_A_CORE, node->cores,
                        node->cores == 1 ? "" : "s");
    else
        text_add_format(&note, "from the watts of %s in %s", node->name, settings->nodes_file);
    return text_keep(&note, arena);
}

// "by rapl (package, dram) and nvml (gpu)"
static void add_meters(Text *note, const ComponentTotals *components)
{
    Names said = {0};
    const char *meter = NULL;
    for (size_t i = 0; i < components->count; i++) {
        const ComponentTotal *total = &components->items[i];
        if (!total->counted || !(total->joules > total->modelled_j))
            continue;
        char *pair = text_format("%s %s", total->meter, total->covers);
        size_t known = said.list.count;
        const char *covers = strcmp(total->covers, "node") == 0 ? "whole node" : total->covers;
        if (names_intern(&said, pair) == known && meter && strcmp(meter, total->meter) == 0)
            text_add_format(note, ", %s", covers);
        else if (said.list.count > known)
            text_add_format(note, "%s%s (%s", meter ? ") and " : "by ", total->meter, covers);
        meter = said.list.count > known ? total->meter : meter;
        free(pair);
    }
    if (meter)
        text_add_char(note, ')');
    names_free(&said);
}

const char *note_on_energy(const ComponentTotals *components, const char *model_note, Arena *arena)
{
    Text note = {0};
    add_meters(&note, components);
    if (note.count == 0)
        return arena_copy_text(arena, model_note);
    double gaps_j = 0, unseen_j = 0;
    for (size_t i = 0; i < components->count; i++)
        *(component_is_modelled(&components->items[i]) ? &unseen_j : &gaps_j) +=
            components->items[i].counted ? components->items[i].modelled_j : 0;
    if (gaps_j > 0)
        text_add_format(&note, "; %s in gaps is modelled", units_show(gaps_j, QUANTITY_JOULES).text);
    if (unseen_j > 0)
        text_add_format(&note, "; %s is modelled %s", units_show(unseen_j, QUANTITY_JOULES).text, model_note);
    return text_keep(&note, arena);
}
