#include "format/make/makeflow.h"

#include <math.h>
#include <string.h>

#include "base/paths.h"
#include "base/text.h"
#include "base/units.h"

static const struct {
    const char *name;
    Need need;
} resources[] = {{"CORES", NEED_CORES}, {"MEMORY", NEED_MEMORY_MIB}, {"GPUS", NEED_GPUS}};

typedef struct {
    MakeflowLexer lexer;
    Reading *reading;
    Names *exports;
    Names category_names;
    VEC(Variables *) categories;
    uint32_t category, rule_category;
    Indices task_categories;
    VEC(uint8_t) own_resources; // for each task, a bit for each resource that its rule states
    bool in_rule;
    uint32_t task; // of the rule that is being read; NO_INDEX if that is at fault
    Text text, name;
    Words words;
    const TaskSetting *setting; // of the last rule
    bool variables_changed;     // since then
    size_t variable_bytes;
} Reader;

#define NOTE(reader, level, ...) \
    problems_add((reader)->reading->problems, level, (reader)->lexer.place, __VA_ARGS__)

static uint32_t add_category(Reader *reader, const char *name)
{
    uint32_t category = names_intern(&reader->category_names, name);
    if (category == reader->categories.count)
        vec_push(&reader->categories, NEW(Variables, 1));
    return category;
}

// A rule's own category gives its resources and exports, but not the variables in its command.
static void enter_category(Reader *reader, const char *name)
{
    reader->rule_category = add_category(reader, name);
    if (!reader->in_rule)
        reader->category = reader->rule_category;
    reader->lexer.scopes.category = reader->categories.items[reader->category];
}

// NAN unless it is a number with no unit. Makeflow drops any fraction.
static double resource_amount(const char *value)
{
    char *end;
    double amount = strtod(value += *value == '"', &end);
    return end == value || !isfinite(amount) || end[strspn(end, "\" \t")] ? NAN : trunc(amount);
}

static void check_resource(Reader *reader, const char *name, const char *value)
{
    for (size_t i = 0; i < COUNT_OF(resources); i++) {
        if (strcmp(name, resources[i].name) != 0)
            continue;
        TaskNeeds unused, *needs = &unused;
        if (reader->in_rule && reader->task != NO_INDEX) {
            needs = &reader->reading->workflow->graph.needs[reader->task];
            reader->own_resources.items[reader->task] |= (uint8_t)(1U << i);
        }
        if (isnan(resource_amount(value)))
            NOTE(reader, PROBLEM_BROKEN, "%s is '%s'; it must be a plain number%s", name, value,
                 resources[i].need == NEED_MEMORY_MIB ? " of MB" : "");
        reading_set_need(reader->reading, reader->lexer.place, needs, resources[i].need,
                         resource_amount(value));
    }
}

// Outside a rule, += always goes to the default category.
static void set_variable(Reader *reader, const char *name, const char *value, bool append)
{
    Scopes *scopes = &reader->lexer.scopes;
    bool is_category = strcmp(name, "CATEGORY") == 0;
    Variables *scope = reader->in_rule         ? &scopes->rule
                       : is_category || append ? scopes->defaults
                                               : scopes->category;
    Variable *variable = variables_add(scope, name);
    reader->variable_bytes -= scope->bytes;
    const Variable *outer = variables_find(scopes->defaults, name, strlen(name));
    const char *inherited = outer ? outer->value.items : getenv(name);
    if (append && !variable->is_set && inherited)
        variables_assign(scope, variable, inherited, false);
    variables_assign(scope, variable, value, append);
    reader->variable_bytes += scope->bytes;
    reader->lexer.past_limit |= reader->variable_bytes >> 20 >= LONGEST_EXPANSION_MIB;
    reader->variables_changed = true;
    if (is_category || strcmp(name, "SYMBOL") == 0)
        enter_category(reader, value);
    check_resource(reader, name, value);
}

static void read_assignment(Reader *reader, const char *at)
{
    size_t length = makeflow_name_length(at);
    const char *sign = at + length + strspn(at + length, " \t");
    bool append = *sign == '+';
    if (length == 0 || sign[append] != '=') {
        NOTE(reader, PROBLEM_BROKEN,
             "'%.60s' is not a rule (OUTPUTS: INPUTS), an assignment (NAME=VALUE) or an indented command",
             at);
        return;
    }
    reader->name.count = reader->text.count = 0;
    text_add_bytes(&reader->name, at, length);
    if (makeflow_expand_value(&reader->lexer, sign + append + 1, &reader->text) == 0)
        set_variable(reader, text_string(&reader->name), text_string(&reader->text), append);
}

static void read_size(Reader *reader, const char *file, const char *size)
{
    double bytes;
    Error error;
    WorkflowBuilder *builder = &reader->reading->builder;
    if (units_parse(size, QUANTITY_BYTES, &bytes, &error) < 0)
        NOTE(reader, PROBLEM_BROKEN, "%s", error.message);
    else
        builder_set_file_bytes(builder, builder_file(builder, path_plain(file)), bytes);
}

static void read_directive(Reader *reader, const char *line)
{
    static const char *const settable[] = {"CATEGORY", "CORES",     "MEMORY",       "DISK",
                                           "GPUS",     "WALL_TIME", "MPI_PROCESSES"};
    Text *text = &reader->text;
    text->count = 0;
    if (makeflow_expand_files(&reader->lexer, line, text) < 0)
        return;
    const char *words[4], *end = text->items + text->count;
    size_t count = 0;
    for (const char *word = text->items; word < end && count < COUNT_OF(words); word = words_next(word))
        if (*word)
            words[count++] = word;
    bool is_makeflow = count == 3 && strcmp(words[0], ".MAKEFLOW") == 0;
    for (size_t i = 0; is_makeflow && i < COUNT_OF(settable); i++)
        if (strcmp(words[1], settable[i]) == 0) {
            set_variable(reader, words[1], words[2], false);
            return;
        }
    if (count == 3 && strcmp(words[0], ".SIZE") == 0)
        read_size(reader, words[1], words[2]);
    else if (count == 3 && strcmp(words[0], ".UMBRELLA") == 0)
        NOTE(reader, PROBLEM_UNSUPPORTED,
             "wattflow does not set up Umbrella environments; run this with makeflow");
    else if (!is_makeflow || strcmp(words[1], "MODE") != 0)
        NOTE(reader, PROBLEM_BROKEN,
             "unknown directive '%.60s'; the forms are .MAKEFLOW NAME VALUE and .SIZE FILE BYTES", line);
}

static void end_rule(Reader *reader)
{
    Scopes *scopes = &reader->lexer.scopes;
    reader->variables_changed |= scopes->rule.list.count > 0;
    reader->variable_bytes -= scopes->rule.bytes;
    variables_free(&scopes->rule);
    reader->in_rule = false;
    reader->rule_category = reader->category;
}

static void end_rule_without_command(Reader *reader)
{
    if (reader->in_rule && reader->task != NO_INDEX)
        problems_add(reader->reading->problems, PROBLEM_BROKEN,
                     workflow_place(reader->reading->workflow, reader->task),
                     "this rule has no command; it must follow on a line that begins with a tab");
    end_rule(reader);
}

static void add_files(Reader *reader, const char *word, const char *end)
{
    WorkflowBuilder *builder = &reader->reading->builder;
    bool is_input = false, is_remote = false;
    for (; word < end; word = words_next(word)) {
        if (!*word)
            continue;
        if (strcmp(word, MARK_COLON) == 0)
            is_input = true;
        else if (is_remote)
            NOTE(reader, PROBLEM_UNSUPPORTED,
                 "a file is renamed with '->', which only a remote worker does; use the file's own name in "
                 "the command");
        else if (strcmp(word, MARK_RENAME) != 0)
            (is_input ? builder_add_input : builder_add_output)(builder, reader->task,
                                                                builder_file(builder, path_plain(word)));
        is_remote = strcmp(word, MARK_RENAME) == 0;
    }
}

// A rule goes by the name of its first output.
static void read_rule(Reader *reader, const char *line)
{
    end_rule_without_command(reader);
    reader->in_rule = true;
    reader->task = NO_INDEX;
    Text *text = &reader->text;
    text->count = 0;
    if (makeflow_expand_files(&reader->lexer, line, text) < 0)
        return;
    const char *first = text->items, *end = text->items + text->count;
    while (first + 1 < end && !*first)
        first++;
    const char *name = strcmp(first, MARK_COLON) == 0 ? "rule" : path_plain(first);
    uint32_t number = reader->lexer.place.line;
    if (*first == MARK_COLON[0] || names_find(&reader->reading->workflow->task_names, name) != NO_INDEX) {
        reader->name.count = 0;
        text_add_format(&reader->name, "%s (line %u)", name, number);
        name = text_string(&reader->name);
    }
    reader->task = builder_add_task(&reader->reading->builder, name, 0, number);
    if (reader->task == NO_INDEX)
        return;
    vec_push(&reader->task_categories, reader->category);
    vec_push(&reader->own_resources, 0);
    add_files(reader, first, end);
}

static void add_variable(Words *environment, const char *name, const char *value)
{
    if (!value)
        return;
    text_add(&environment->text, name);
    text_add_char(&environment->text, '=');
    words_add(environment, value);
}

// Besides the exports, a command gets its resources, and as many OpenMP threads as cores.
static const TaskSetting *current_setting(Reader *reader)
{
    static const char *const always[] = {"CATEGORY", "MEMORY", "DISK", "GPUS", "WALL_TIME", "MPI_PROCESSES"};
    if (!reader->variables_changed)
        return reader->setting;
    reader->variables_changed = false;
    const Scopes *around = &reader->lexer.scopes;
    const Scopes *scopes =
        &(Scopes){around->rule, reader->categories.items[reader->rule_category], around->defaults};
    const char *cores = makeflow_lookup(scopes, "CORES"),
               *threads = makeflow_lookup(scopes, "OMP_NUM_THREADS");
    Words *environment = &reader->words;
    words_clear(environment);
    add_variable(environment, "CORES", cores ? cores : threads ? threads : "1");
    add_variable(environment, "OMP_NUM_THREADS", threads ? NULL : cores ? cores : "1");
    for (size_t i = 0; i < COUNT_OF(always) + reader->exports->list.count; i++) {
        const char *name =
            i < COUNT_OF(always) ? always[i] : reader->exports->list.items[i - COUNT_OF(always)];
        const char *value = makeflow_lookup(scopes, name);
        bool is_given = strcmp(name, "CORES") == 0 ||
                        (i < COUNT_OF(always) && names_find(reader->exports, name) != NO_INDEX);
        if (!is_given && value != getenv(name))
            add_variable(environment, name, value);
    }
    if (!reader->setting || !words_equal_list(environment, reader->setting->environment)) {
        reader->setting = setting_with_environment(reader->reading->workflow, environment);
        reader->reading->builder.command_bytes += environment->text.count;
    }
    return reader->setting;
}

static bool take_modifier(char **command, const char *modifier)
{
    size_t length = strlen(modifier);
    if (strncmp(*command, modifier, length) != 0 || ((*command)[length] && (*command)[length] != ' '))
        return false;
    *command += length + strspn(*command + length, " ");
    return true;
}

static void set_command(Reader *reader, char *command)
{
    Reading *reading = reader->reading;
    Workflow *workflow = reading->workflow;
    uint32_t task = reader->task;
    take_modifier(&command, "LOCAL");
    bool is_nested = take_modifier(&command, "MAKEFLOW");
    take_modifier(&command, "LOCAL");
    command_set_script(&reading->builder, task, command, &reader->words);
    if (is_nested)
        workflow->graph.needs[task].role = ROLE_SUBFLOW;
    if (is_nested && workflow->tasks[task].word_count != 1)
        NOTE(reader, PROBLEM_BROKEN, "MAKEFLOW must be followed by the name of one file");
    workflow->tasks[task].setting = current_setting(reader);
    reader->task_categories.items[task] = reader->rule_category;
    if (reader->rule_category)
        builder_set_kind(&reading->builder, task, names_at(&reader->category_names, reader->rule_category));
    else
        reading_guess_kind(reading, task, "sh");
}

static void read_command(Reader *reader, const char *line)
{
    reader->text.count = 0;
    if (!reader->in_rule) {
        NOTE(reader, PROBLEM_BROKEN,
             "this indented line follows no rule; a Makeflow rule has just one command");
    } else if (reader->task != NO_INDEX &&
               makeflow_expand_command(&reader->lexer, line, &reader->text) == 0) {
        text_string(&reader->text);
        set_command(reader, text_trim(reader->text.items));
    }
    end_rule(reader);
}

static void read_line(Reader *reader)
{
    const char *line = reader->lexer.line.items, *content = line + strspn(line, " \t");
    if (!*content)
        return;
    size_t name_length = *content == '@' ? makeflow_name_length(content + 1) : 0;
    if (content != line && name_length &&
        content[1 + name_length + (content[1 + name_length] == '+')] == '=') {
        NOTE(reader, PROBLEM_BROKEN,
             "a rule's own variable must not be indented, though early versions of Makeflow allowed it");
        read_assignment(reader, content + 1);
    } else if (content != line) {
        read_command(reader, content);
    } else if (*line == '@') {
        read_assignment(reader, line + 1);
    } else if (reader->lexer.is_rule) {
        read_rule(reader, line);
    } else if (*line == '.') {
        read_directive(reader, line);
    } else if (makeflow_name_length(line) != 6 || !text_starts_with(line, "export")) {
        read_assignment(reader, line);
    } else if (strchr(line, '=')) {
        read_assignment(reader, line + 6 + strspn(line + 6, " \t"));
    }
}

// A category's resources are the last that the file gives it, for the rules above that line too.
static void apply_resources(Reader *reader)
{
    Scopes *scopes = &reader->lexer.scopes;
    double *amounts = NEW(double, reader->categories.count);
    for (size_t i = 0; i < COUNT_OF(resources); i++) {
        for (size_t category = 0; category < reader->categories.count; category++) {
            scopes->category = reader->categories.items[category];
            const char *value = makeflow_lookup(scopes, resources[i].name);
            double amount = value ? resource_amount(value) : NAN;
            amounts[category] =
                amount >= 0 && (amount <= UINT16_MAX || resources[i].need == NEED_MEMORY_MIB) ? amount : NAN;
        }
        for (uint32_t task = 0; task < reader->task_categories.count; task++)
            if (!(reader->own_resources.items[task] >> i & 1))
                reading_set_need(reader->reading, reading_place(reader->reading, 0),
                                 &reader->reading->workflow->graph.needs[task], resources[i].need,
                                 amounts[reader->task_categories.items[task]]);
    }
    free(amounts);
}

static int read_lines(Reader *reader)
{
    int more;
    while ((more = makeflow_next_line(&reader->lexer)) > 0) {
        read_line(reader);
        if (reader->lexer.past_limit)
            return error_set(reader->reading->error, ERROR_INPUT,
                             "%s:%u: the variables expand past the limit of %d MiB", reader->lexer.place.file,
                             reader->lexer.place.line, LONGEST_EXPANSION_MIB);
        if (reading_check_progress(reader->reading) < 0)
            return -1;
    }
    return more;
}

static void inherit_variables(Reader *reader)
{
    Variables *defaults = reader->lexer.scopes.defaults;
    for (const char *const *entry = reader->reading->inherited; entry && *entry; entry++) {
        size_t length = strcspn(*entry, "=");
        const char *name = names_at(reader->exports, names_intern_bytes(reader->exports, *entry, length));
        variables_assign(defaults, variables_add(defaults, name),
                         *entry + length + ((*entry)[length] != '\0'), false);
    }
    reader->variable_bytes = defaults->bytes;
}

int makeflow_read(Reading *reading, Names *exports)
{
    Reader reader = {
        .lexer.reading = reading, .reading = reading, .exports = exports, .variables_changed = true};
    reading->workflow->format = "makeflow";
    enter_category(&reader, "default");
    reader.lexer.scopes.defaults = reader.lexer.scopes.category;
    inherit_variables(&reader);
    int result = read_lines(&reader);
    end_rule_without_command(&reader);
    apply_resources(&reader);
    for (size_t i = 0; i < reader.categories.count; i++) {
        variables_free(reader.categories.items[i]);
        free(reader.categories.items[i]);
    }
    vec_free(&reader.categories);
    names_free(&reader.category_names);
    vec_free(&reader.task_categories);
    vec_free(&reader.own_resources);
    Text *texts[] = {&reader.text, &reader.name, &reader.words.text, &reader.lexer.line, &reader.lexer.name};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        vec_free(texts[i]);
    builder_link_files(&reading->builder, LINK_SHARED_WRITERS | LINK_SELF);
    return result;
}
