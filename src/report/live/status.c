#include "report/live/status.h"

#include "base/printable.h"
#include "report/columns.h"
#include "report/summary.h"

enum {
    BAR_WIDTH = 20
};

// A long run writes less often, and one that is suspended not at all.
#define OLD_AFTER_S 5

static double age_s(const Status *status)
{
    return fmax(((double)status->now_unix_us - (double)status->glance->written_unix_us) / 1e6, 0);
}

static double running_s(const Status *status, const GlanceTask *task)
{
    return fmax(status->summary.makespan_s - us_to_seconds(task->start_us), 0);
}

static void add_lists(const Status *status, const Glance *glance, Json *json)
{
    Json *list = json_set(json, "kinds", json_new_list());
    for (size_t i = 0; i < glance->kinds.count; i++) {
        const GlanceKind *kind = &glance->kinds.items[i];
        Json *item = json_append(list, json_new_map());
        json_set(item, "kind", json_new_text(kind->name));
        json_set(item, "tasks", json_new_integer(kind->tasks));
        json_set(item, "done", json_new_integer(kind->done));
        json_set(item, "running", json_new_integer(kind->running));
        json_set(item, "failed_attempts", json_new_integer(kind->failed_attempts));
    }
    list = json_set(json, "nodes", json_new_list());
    for (size_t i = 0; i < glance->nodes.count; i++) {
        const GlanceNode *node = &glance->nodes.items[i];
        Json *item = json_append(list, json_new_map());
        json_set(item, "node", json_new_text(node->name));
        json_set(item, "state", json_new_text(node_state_name(node->state)));
        json_set(item, "cores", json_new_integer(node->cores));
        json_set(item, "busy_cores", json_new_integer(node->busy_cores));
    }
    list = json_set(json, "running_tasks", json_new_list());
    for (size_t i = 0; i < glance->tasks.count; i++) {
        const GlanceTask *task = &glance->tasks.items[i];
        Json *item = json_append(list, json_new_map());
        json_set(item, "task", json_new_text(task->name));
        json_set(item, "node", json_new_text(*task->node ? task->node : NULL));
        json_set(item, "running_s", json_new_number(running_s(status, task)));
    }
    list = json_set(json, "latest", json_new_list());
    for (size_t i = 0; i < glance->news.count; i++) {
        Json *item = json_append(list, json_new_map());
        json_set(item, "time_s", json_new_number(us_to_seconds(glance->news.items[i].time_us)));
        json_set(item, "sentence", json_new_text(glance->news.items[i].sentence));
    }
}

Json *status_to_json(const Status *status)
{
    const Glance *glance = status->glance ? status->glance : &(Glance){.watts = NAN, .left_s = NAN};
    bool is_going = status->summary.state == RUN_GOING;
    Json *json = summary_to_json(&status->summary);
    json_set(json, "running", json_new_integer(glance->running));
    json_set(json, "power_w", json_new_number(is_going ? glance->watts : NAN));
    json_set(json, "left_s", json_new_number(is_going ? glance->left_s : NAN));
    json_set(json, "age_s", json_new_number(status->glance ? age_s(status) : NAN));
    json_set(json, "other_live_runs", json_new_integer((int64_t)status->other_live_runs));
    Json *states = json_set(json, "node_states", status->glance ? json_new_map() : NULL);
    for (NodeState state = 0; states && state <= NODE_ABSENT; state++)
        json_set(states, node_state_name(state), json_new_integer(glance->nodes_in[state]));
    add_lists(status, glance, json);
    return json;
}

static void add_bar(Columns *table, uint32_t part, uint32_t whole)
{
    char bar[BAR_WIDTH + 1] = {0};
    for (uint64_t i = 0; i < BAR_WIDTH; i++)
        bar[i] = (i + 1) * whole <= (uint64_t)part * BAR_WIDTH ? '#' : '.';
    columns_add(table, bar);
}

static void finish_table(Columns *table, size_t count, Text *text)
{
    size_t shown = table->cells.count / table->width - 1;
    text_add_char(text, '\n');
    columns_finish(table, text);
    if (count > shown)
        text_add_format(text, "and %zu more\n", count - shown);
}

static void add_kinds(const Glance *glance, size_t most, Text *text)
{
    Columns table = columns_begin((const char *[]){"KIND", "", "DONE", "RUNNING", "FAILURES", NULL});
    for (size_t i = 0; i < glance->kinds.count && i < most; i++) {
        const GlanceKind *kind = &glance->kinds.items[i];
        columns_add(&table, kind->name);
        add_bar(&table, kind->done, kind->tasks);
        columns_add_format(&table, "%u/%u", kind->done, kind->tasks);
        columns_add_format(&table, "%u", kind->running);
        columns_add_format(&table, "%u", kind->failed_attempts);
    }
    finish_table(&table, glance->kind_count, text);
}

static void add_nodes(const Glance *glance, size_t count, size_t most, Text *text)
{
    Columns table = columns_begin((const char *[]){"NODE", "", "CORES BUSY", "STATE", NULL});
    for (size_t i = 0; i < glance->nodes.count && i < most; i++) {
        const GlanceNode *node = &glance->nodes.items[i];
        columns_add(&table, node->name);
        add_bar(&table, node->busy_cores, node->cores);
        columns_add_format(&table, "%u/%u", node->busy_cores, node->cores);
        columns_add(&table, node_state_name(node->state));
    }
    finish_table(&table, count, text);
}

static void add_tasks(const Status *status, size_t most, Text *text)
{
    const Glance *glance = status->glance;
    const char *heading = status->summary.state == RUN_GOING ? "RUNNING" : "WAS RUNNING";
    Columns table = columns_begin((const char *[]){heading, "NODE", "FOR", NULL});
    for (size_t i = 0; i < glance->tasks.count && i < most; i++) {
        const GlanceTask *task = &glance->tasks.items[i];
        columns_add(&table, task->name);
        columns_add(&table, *task->node ? task->node : "-");
        columns_add_quantity(&table, running_s(status, task), QUANTITY_SECONDS);
    }
    finish_table(&table, glance->running, text);
}

static void add_news(const Glance *glance, size_t most, Text *text)
{
    size_t count = glance->news.count;
    text_add(text, count ? "\nLATEST DECISIONS\n" : "");
    for (size_t i = count > most ? count - most : 0; i < count; i++) {
        text_add_format(text, "%8s  ",
                        units_show(us_to_seconds(glance->news.items[i].time_us), QUANTITY_SECONDS).text);
        text_add_printable(text, glance->news.items[i].sentence);
        text_add_char(text, '\n');
    }
}

static void add_now(const Status *status, Text *text)
{
    const Glance *glance = status->glance;
    text_add_format(text, "Now     %u running", glance->running);
    if (glance->watts >= 0)
        text_add_format(text, ", at %s", units_show(glance->watts, QUANTITY_WATTS).text);
    if (isfinite(glance->left_s))
        text_add_format(text, "; about %s left", units_show(ceil(glance->left_s), QUANTITY_SECONDS).text);
    if (age_s(status) > OLD_AFTER_S)
        text_add_format(text, " (as of %s ago)", units_show(round(age_s(status)), QUANTITY_SECONDS).text);
    text_add_char(text, '\n');
}

static void add_glance(const Status *status, size_t most, Text *text)
{
    const Glance *glance = status->glance;
    if (status->summary.state == RUN_GOING)
        add_now(status, text);
    size_t nodes = 0;
    for (NodeState state = 0; state <= NODE_ABSENT; state++)
        if (glance->nodes_in[state]) {
            text_add_format(text, "%s%u %s", nodes ? ", " : "Nodes   ", glance->nodes_in[state],
                            node_state_name(state));
            nodes += glance->nodes_in[state];
        }
    text_add(text, nodes ? "\n" : "");
    if (glance->kinds.count)
        add_kinds(glance, most, text);
    if (nodes > 1)
        add_nodes(glance, nodes, most, text);
    if (glance->running)
        add_tasks(status, most, text);
    add_news(glance, most, text);
}

void status_to_text(const Status *status, size_t most_rows, Text *text)
{
    summary_to_text(&status->summary, text);
    if (status->glance)
        add_glance(status, most_rows, text);
    if (status->other_live_runs)
        text_add_format(text, "\n%zu more %s going; see 'wattflow runs'.\n", status->other_live_runs,
                        status->other_live_runs == 1 ? "run is" : "runs are");
}
