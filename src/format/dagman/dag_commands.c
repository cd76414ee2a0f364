// The commands that say more about nodes, and about the DAG as a whole.
#include <ctype.h>
#include <string.h>

#include "format/dagman/dag.h"

static TaskNeeds *needs_of(const Dag *dag, uint32_t task)
{
    return &dag->reading->workflow->graph.needs[task];
}

// Reads a node's name or ALL_NODES. NULL if the line ends first.
static const Indices *read_nodes(Dag *dag, char **rest)
{
    const char *name = lines_word(rest);
    if (!name)
        return NULL;
    if (strcasecmp(name, "ALL_NODES") == 0) {
        dag->applications += dag->scope->nodes.count;
        return &dag->scope->nodes;
    }
    uint32_t task = dag_find_node(dag, name);
    dag->chosen.count = 0;
    if (task != NO_INDEX)
        vec_push(&dag->chosen, task);
    return &dag->chosen;
}

static bool read_integer(char **rest, int32_t least, int32_t *value)
{
    char *end;
    const char *word = lines_word(rest);
    long long number = word ? strtoll(word, &end, 10) : 0;
    if (!word || *end || number < least || number > INT32_MAX)
        return false;
    *value = (int32_t)number;
    return true;
}

static bool read_any_integer(char **rest, int32_t *value)
{
    return read_integer(rest, INT32_MIN + 1, value);
}

// Gives the nodes whatever `change` has set.
static void change_extras(Dag *dag, const Indices *nodes, Extras change)
{
    const Extras *before = NULL, *after = NULL;
    for (size_t i = 0; i < nodes->count; i++) {
        Node *node = &dag->nodes.items[nodes->items[i]];
        if (!after || node->extras != before) {
            Extras *extras = ARENA_NEW(&dag->arena, Extras, 1);
            *extras = (before = node->extras) ? *before : no_extras;
            extras->pre = change.pre ? change.pre : extras->pre;
            extras->post = change.post ? change.post : extras->post;
            if (change.skip_status != NO_STATUS)
                extras->skip_status = change.skip_status;
            if (change.refusing_status != NO_STATUS)
                extras->refusing_status = change.refusing_status;
            if (change.aborting_status != NO_STATUS) {
                extras->aborting_status = change.aborting_status;
                extras->abort_result = change.abort_result;
            }
            after = extras;
        }
        node->extras = after;
    }
}

static bool is_final_node(Dag *dag, const Indices *nodes)
{
    bool is_final = nodes->count == 1 && needs_of(dag, nodes->items[0])->is_final;
    if (is_final)
        DAG_NOTE(dag, PROBLEM_BROKEN, "this command cannot be used on the FINAL node");
    return is_final;
}

static bool read_retry(Dag *dag, char *rest)
{
    const Indices *nodes = read_nodes(dag, &rest);
    Extras change = no_extras;
    int32_t retries;
    if (!nodes || !read_integer(&rest, 0, &retries) ||
        (lines_take(&rest, "UNLESS-EXIT") && !read_any_integer(&rest, &change.refusing_status)) || *rest)
        return false;
    if (is_final_node(dag, nodes))
        return true;
    for (size_t i = 0; i < nodes->count; i++)
        reading_set_need(dag->reading, dag->place, needs_of(dag, nodes->items[i]), NEED_RETRIES, retries);
    if (change.refusing_status != NO_STATUS && change.refusing_status != 0)
        change_extras(dag, nodes, change);
    return true;
}

static bool read_abort(Dag *dag, char *rest)
{
    const Indices *nodes = read_nodes(dag, &rest);
    Extras change = no_extras;
    if (!nodes || !read_any_integer(&rest, &change.aborting_status) ||
        (lines_take(&rest, "RETURN") &&
         (!read_integer(&rest, 0, &change.abort_result) || change.abort_result > UINT8_MAX)) ||
        *rest)
        return false;
    if (!is_final_node(dag, nodes))
        change_extras(dag, nodes, change);
    return true;
}

static bool read_pre_skip(Dag *dag, char *rest)
{
    const Indices *nodes = read_nodes(dag, &rest);
    Extras change = no_extras;
    if (!nodes || !read_integer(&rest, 1, &change.skip_status) || *rest)
        return false;
    change_extras(dag, nodes, change);
    return true;
}

static bool read_script_options(Dag *dag, char **rest, Script *script)
{
    for (;;) {
        if (lines_take(rest, "DEFER")) {
            if (!read_any_integer(rest, &script->defer_status) || !read_integer(rest, 0, &script->defer_s))
                return false;
        } else if (lines_take(rest, "DEBUG")) {
            const char *file = lines_word(rest), *streams = lines_word(rest);
            if (!streams)
                return false;
            script->debug_file = arena_copy_text(&dag->arena, file);
            script->debug_streams = !strcasecmp(streams, "STDOUT")   ? "1"
                                    : !strcasecmp(streams, "STDERR") ? "2"
                                                                     : "12";
        } else {
            return true;
        }
    }
}

// A HOLD script never runs, as no job is held here.
static bool read_script(Dag *dag, char *rest)
{
    Script *script = ARENA_NEW(&dag->arena, Script, 1);
    Extras change = no_extras;
    script->defer_status = NO_STATUS;
    if (!read_script_options(dag, &rest, script))
        return false;
    if (lines_take(&rest, "PRE"))
        change.pre = script;
    else if (lines_take(&rest, "POST"))
        change.post = script;
    else if (!lines_take(&rest, "HOLD"))
        return false;
    const Indices *nodes = read_nodes(dag, &rest);
    if (!nodes || !*rest)
        return false;
    script->command = arena_copy_text(&dag->arena, rest);
    script->place = dag->place;
    if (change.pre || change.post)
        change_extras(dag, nodes, change);
    return true;
}

// Takes the escapes out of a value in double quotes, in place. Returns what follows it, or NULL.
static char *cut_value(char *value)
{
    char *at = value, *kept = value;
    for (; *at != '"'; *kept++ = *at++) {
        at += *at == '\\' && (at[1] == '\\' || at[1] == '"');
        if (!*at)
            return NULL;
    }
    *kept = '\0';
    return at + 1;
}

static bool read_vars(Dag *dag, char *rest)
{
    const Indices *nodes = read_nodes(dag, &rest);
    bool is_appended = lines_take(&rest, "APPEND") || (!lines_take(&rest, "PREPEND") && dag->appends_vars);
    if (!nodes || !*rest)
        return false;
    for (; *rest; rest += strspn(rest, " \t")) {
        char *name = rest, *value = name + strcspn(name, "= \t\"");
        size_t length = (size_t)(value - name);
        value += strspn(value, " \t");
        if (!length || *value++ != '=' || *(value += strspn(value, " \t")) != '"' ||
            !(rest = cut_value(++value)))
            return false;
        Var var = {.value = arena_copy_text(&dag->arena, value),
                   .key = macros_key(&dag->submit.macros, name, length),
                   .is_appended = is_appended};
        dag->applications += nodes->count > 1 ? nodes->count : 0;
        for (size_t i = 0; i < nodes->count && dag->applications <= MOST_APPLICATIONS; i++) {
            Node *node = &dag->nodes.items[nodes->items[i]];
            Var *link = ARENA_NEW(&dag->arena, Var, 1);
            var.earlier = node->vars;
            *link = var;
            node->vars = link;
        }
    }
    return true;
}

static bool read_priority(Dag *dag, char *rest)
{
    const Indices *nodes = read_nodes(dag, &rest);
    int32_t priority;
    if (!nodes || !read_any_integer(&rest, &priority) || *rest)
        return false;
    for (size_t i = 0; i < nodes->count; i++)
        needs_of(dag, nodes->items[i])->priority = priority;
    return true;
}

// A category belongs to its splice, unless its name begins with a plus.
static uint32_t read_category_name(Dag *dag, char **rest)
{
    const char *name = lines_word(rest);
    if (!name)
        return NO_INDEX;
    uint32_t category = names_intern(&dag->categories, *name == '+' ? name : dag_scoped_name(dag, name));
    if (category == dag->category_limits.count)
        vec_push(&dag->category_limits, NO_INDEX);
    return category;
}

// Until the tasks are made, `throttle` holds the category.
static bool read_category(Dag *dag, char *rest)
{
    const Indices *nodes = read_nodes(dag, &rest);
    uint32_t category = read_category_name(dag, &rest);
    if (category == NO_INDEX || *rest)
        return false;
    for (size_t i = 0; i < nodes->count; i++)
        needs_of(dag, nodes->items[i])->throttle = category;
    return true;
}

static bool read_max_jobs(Dag *dag, char *rest)
{
    uint32_t category = read_category_name(dag, &rest);
    int32_t limit;
    if (category == NO_INDEX || !read_integer(&rest, 0, &limit) || *rest)
        return false;
    if (limit == 0)
        DAG_NOTE(dag, PROBLEM_CANNOT_RUN, "with a limit of 0, no node of this category would ever start");
    else
        dag->category_limits.items[category] = (uint32_t)limit;
    return true;
}

static bool read_done(Dag *dag, char *rest)
{
    const Indices *nodes = read_nodes(dag, &rest);
    if (!nodes || *rest)
        return false;
    for (size_t i = 0; i < nodes->count && !is_final_node(dag, nodes); i++) {
        dag->nodes.items[nodes->items[i]].is_done |= !dag->in_rescue;
        dag->nodes.items[nodes->items[i]].is_rescued |= dag->in_rescue;
    }
    return true;
}

static bool read_pin(Dag *dag, char *rest, bool is_input)
{
    const Indices *nodes = read_nodes(dag, &rest);
    int32_t number;
    if (!nodes || !read_integer(&rest, 1, &number) || *rest)
        return false;
    for (size_t i = 0; i < nodes->count; i++)
        vec_push(&dag->scope->pins, (Pin){is_input, (uint32_t)number, nodes->items[i]});
    return true;
}

static bool read_pin_in(Dag *dag, char *rest)
{
    return read_pin(dag, rest, true);
}

static bool read_pin_out(Dag *dag, char *rest)
{
    return read_pin(dag, rest, false);
}

// ENV GET asks for nothing more, as scripts inherit everything here.
static bool read_environment(Dag *dag, char *rest)
{
    if (lines_take(&rest, "GET"))
        return *rest;
    return lines_take(&rest, "SET") && *rest && !job_split_environment(rest, &dag->environment);
}

static bool read_reject(Dag *dag, char *rest)
{
    DAG_NOTE(dag, PROBLEM_CANNOT_RUN, "REJECT marks this DAG as one that must not run");
    return !*text_trim(rest);
}

// Those with no function only ask DAGMan to write a report, or to label its own job.
static const struct {
    const char *keyword;
    bool (*read)(Dag *dag, char *rest);
    const char *form;
} commands[] = {
    {"PARENT", dag_read_parents, "NAME... CHILD NAME..."},
    {"VARS", read_vars, "NODE [PREPEND | APPEND] NAME=\"VALUE\"..."},
    {"RETRY", read_retry, "NODE COUNT [UNLESS-EXIT STATUS], with a count of 0 or more"},
    {"SCRIPT", read_script,
     "[DEFER STATUS SECONDS] [DEBUG FILE STREAM] PRE | POST | HOLD NODE PROGRAM [ARGUMENTS]"},
    {"PRIORITY", read_priority, "NODE NUMBER"},
    {"CATEGORY", read_category, "NODE CATEGORY"},
    {"MAXJOBS", read_max_jobs, "CATEGORY COUNT"},
    {"ABORT-DAG-ON", read_abort, "NODE STATUS [RETURN STATUS]"},
    {"PRE_SKIP", read_pre_skip, "NODE STATUS, with a status above 0"},
    {"DONE", read_done, "NODE"},
    {"CONNECT", dag_read_connect, "SPLICE SPLICE"},
    {"PIN_IN", read_pin_in, "NODE NUMBER"},
    {"PIN_OUT", read_pin_out, "NODE NUMBER"},
    {"ENV", read_environment, "GET NAME... or ENV SET NAME=VALUE;..."},
    {"REJECT", read_reject, "alone"},
    {"DOT", NULL, NULL},
    {"NODE_STATUS_FILE", NULL, NULL},
    {"JOBSTATE_LOG", NULL, NULL},
    {"SAVE_POINT_FILE", NULL, NULL},
    {"SET_JOB_ATTR", NULL, NULL},
};

static size_t find_command(const char *keyword, size_t length)
{
    size_t i = 0;
    while (i < COUNT_OF(commands) &&
           (strncasecmp(commands[i].keyword, keyword, length) != 0 || commands[i].keyword[length]))
        i++;
    return i;
}

bool dag_is_command(const char *keyword, size_t length)
{
    return find_command(keyword, length) < COUNT_OF(commands);
}

bool dag_read_command(Dag *dag, const char *keyword, char *rest)
{
    size_t i = find_command(keyword, strlen(keyword));
    if (i < COUNT_OF(commands) && commands[i].read && !commands[i].read(dag, rest))
        DAG_NOTE(dag, PROBLEM_BROKEN, "write this as %s %s", commands[i].keyword, commands[i].form);
    return i < COUNT_OF(commands);
}

// The other settings tune how DAGMan works, and not what it does.
static void apply_setting(Dag *dag, const char *name, const char *value)
{
    bool is_on =
        *value == '1' || toupper((unsigned char)*value) == 'T' || toupper((unsigned char)*value) == 'Y';
    if (strcasecmp(name, "DAGMAN_ALWAYS_RUN_POST") == 0)
        dag->always_runs_post = is_on;
    else if (strcasecmp(name, "DAGMAN_DEFAULT_APPEND_VARS") == 0)
        dag->appends_vars = is_on;
    else if (strcasecmp(name, "DAGMAN_MAX_JOBS_SUBMITTED") == 0)
        dag->job_limit = (uint32_t)strtoul(value, NULL, 10);
}

void dag_read_config(Dag *dag, char *rest)
{
    const char *name = lines_path(&rest);
    if (!name || *rest) {
        DAG_NOTE(dag, PROBLEM_BROKEN, "write this as CONFIG FILE");
        return;
    }
    Input input;
    Lines lines = {.input = &input};
    Error error;
    int more = lines_open_named(&input, dag_path(dag, name), &error);
    for (char *value; more >= 0 && (more = lines_next(&lines, &value, &error)) > 0;) {
        const char *setting = text_trim(strsep(&value, "="));
        if (value)
            apply_setting(dag, setting, text_trim(value));
    }
    if (more < 0)
        DAG_NOTE(dag, PROBLEM_CANNOT_RUN, "%s", error.message);
    input_close(&input);
    vec_free(&lines.joined);
}
