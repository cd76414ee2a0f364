#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "format/settings/keys.h"
#include "format/settings/settings.h"
#include "format/settings/write.h"

void settings_add_quoted(Text *text, const char *string)
{
    text_add_char(text, '"');
    for (const unsigned char *at = (const unsigned char *)string; *at; at++) {
        if (*at < ' ' || *at == 0x7f || *at == '"' || *at == '\\')
            text_add_format(text, "\\x%02x", *at);
        else if (*at == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0) // YAML takes no raw control from U+0080 on
            text_add_format(text, "\\x%02x", *++at);
        else
            text_add_char(text, (char)*at);
    }
    text_add_char(text, '"');
}

// The fewest digits that read back as the same double.
static void add_number(Text *text, double value, Quantity quantity)
{
    bool percent = quantity == QUANTITY_FRACTION;
    double scale = percent ? 100 : 1, scaled = value * scale;
    // Times 100 and back need not be exact. Then a neighbour is, or else the value was not typed as a
    // percentage.
    double tries[] = {scaled, nextafter(scaled, 0), nextafter(scaled, INFINITY)};
    char digits[32];
    for (size_t i = 0; i < COUNT_OF(tries); i++)
        for (int precision = 15; precision <= 17; precision++) {
            snprintf(digits, sizeof digits, "%.*g", precision, tries[i]);
            if (strtod(digits, NULL) / scale == value) {
                text_add_format(text, "%s%s", digits, percent ? "%" : "");
                return;
            }
        }
    text_add_format(text, "%.17g", value);
}

static void add_numbers(Text *text, const char *indent, const NumberKey *keys, const void *source)
{
    for (; keys->key; keys++) {
        double value = *(const double *)((const char *)source + keys->offset);
        if (!isfinite(value))
            continue;
        text_add_format(text, "%s%s: ", indent, keys->key);
        add_number(text, value, keys->quantity);
        text_add_char(text, '\n');
    }
}

void settings_add_tree(Text *text, const Yaml *tree)
{
    if (tree->kind == YAML_TEXT) {
        settings_add_quoted(text, tree->text);
        return;
    }
    if (tree->kind == YAML_NOTHING) {
        text_add(text, "null");
        return;
    }
    text_add_char(text, tree->kind == YAML_MAP ? '{' : '[');
    for (size_t i = 0; i < tree->count; i++) {
        text_add(text, i ? ", " : "");
        if (tree->kind == YAML_MAP) {
            settings_add_quoted(text, tree->items[i].key);
            text_add(text, ": ");
        }
        settings_add_tree(text, &tree->items[i]);
    }
    text_add_char(text, tree->kind == YAML_MAP ? '}' : ']');
}

static void add_device(Text *text, const char *key, const Yaml *device)
{
    const Yaml *kind = yaml_get(device, "kind");
    text_add_format(text, "    %s: {kind: ", key);
    settings_add_quoted(text, kind && kind->kind == YAML_TEXT ? kind->text : "unstated");
    text_add(text, "}\n");
}

static void add_tables(Text *text, const Node *node)
{
    for (uint32_t i = 0; i < node->task_speed_count; i++) {
        text_add(text, i ? "      " : "    task_speed:\n      ");
        settings_add_quoted(text, node->task_speeds[i].kind);
        text_add(text, ": ");
        add_number(text, node->task_speeds[i].speed, QUANTITY_NUMBER);
        text_add_char(text, '\n');
    }
    for (uint32_t i = 0; i < node->curve_count; i++) {
        text_add(text, i ? "      " : "    curve:\n      ");
        add_number(text, node->curve[i].load, QUANTITY_FRACTION);
        text_add(text, ": ");
        add_number(text, node->curve[i].watts, QUANTITY_WATTS);
        text_add_char(text, '\n');
    }
    for (uint32_t i = 0; i < node->step_count; i++)
        text_add_format(text, "%s      - {mhz: %.17g, speed: %.17g, busy_watts: %.17g}\n",
                        i ? "" : "    frequency_steps:\n", node->steps[i].mhz, node->steps[i].speed,
                        node->steps[i].busy_watts);
}

static void add_node(Text *text, const Cluster *cluster, const Node *node)
{
    text_add(text, "  - name: ");
    settings_add_quoted(text, node->name);
    text_add(text, "\n    type: ");
    settings_add_quoted(text, cluster->type_names[node->type]);
    text_add_format(text, "\n    cores: %u\n    gpus: %u\n", node->cores, node->gpus);
    if (node->memory_mib)
        text_add_format(text, "    memory: %uMiB\n", node->memory_mib);
    add_numbers(text, "    ", node_number_keys, node);
    add_tables(text, node);
    if (node->watts_assumed)
        text_add(text, "    watts_assumed: true\n");
    if (node->never_off)
        text_add(text, "    never_off: true\n");
    if (node->meter)
        add_device(text, "meter", node->meter);
    if (node->may_switch)
        add_device(text, "switch", node->power_switch);
}

char *settings_to_text(const Settings *settings)
{
    const Cluster *cluster = &settings->cluster;
    Text text = {0};
    // A key that says nothing would still hide the same key of the user's or the system's file.
    if (settings->retries)
        text_add_format(&text, "retries: %u\n", settings->retries);
    Text goal = {0};
    text_add(&goal, settings->goal.fastest ? "  fastest: true\n" : "");
    add_numbers(&goal, "  ", goal_number_keys, &settings->goal);
    if (goal.count)
        text_add_format(&text, "goal:\n%s", text_string(&goal));
    vec_free(&goal);
    if (cluster->start_delay_s > 0 || cluster->starts_per_s > 0)
        add_numbers(&text, "", cluster_number_keys, cluster);
    if (settings->faults) {
        text_add(&text, "faults: ");
        settings_add_tree(&text, settings->faults);
        text_add_char(&text, '\n');
    }
    text_add(&text, "types:\n");
    for (uint32_t i = 0; i < cluster->type_count; i++) {
        text_add(&text, "  ");
        settings_add_quoted(&text, cluster->type_names[i]);
        text_add(&text, ": {}\n");
    }
    text_add(&text, "nodes:\n");
    for (uint32_t i = 0; i < cluster->node_count; i++)
        add_node(&text, cluster, &cluster->nodes[i]);
    text_string(&text);
    return text.items;
}
