#include <string.h>
#include <unistd.h>

#include "base/paths.h"
#include "format/make/makefile.h"

typedef struct {
    Makefile *makefile;
    Reading *reading;
    Indices normal, order_only, rule_numbers; // of the target in hand
    Text line, script, shell;
    Words words;
    const TaskSetting *setting;
    uint32_t throttle;
    size_t gathered; // prerequisites in this pass over the targets, since a rule gives its own to each target
} Maker;

static const char *file_name(const Maker *maker, uint32_t file)
{
    return names_at(&maker->reading->workflow->file_names, file);
}

static void add_prerequisites(Maker *maker, const Rule *rule)
{
    const uint32_t *mentions = maker->makefile->mentions.items + rule->first + rule->target_count;
    maker->gathered += rule->normal_count + rule->order_only_count;
    if (maker->gathered > MOST_LINKS && !maker->reading->builder.past_limit) {
        problems_add(maker->reading->problems, PROBLEM_BROKEN, reading_place(maker->reading, rule->line),
                     "the targets have more than %d prerequisites in all, which is the limit", MOST_LINKS);
        maker->reading->builder.past_limit = true;
    }
    if (maker->reading->builder.past_limit)
        return;
    for (uint32_t i = 0; i < rule->normal_count + rule->order_only_count; i++) {
        Indices *list = i < rule->normal_count ? &maker->normal : &maker->order_only;
        vec_push(list, mentions[i]);
    }
}

// Those of the rule with the recipe come first, and then the others in the file's order.
static void gather_prerequisites(Maker *maker, uint32_t file, bool with_recipe)
{
    const Makefile *makefile = maker->makefile;
    const Target *target = &makefile->targets.items[file];
    maker->normal.count = maker->order_only.count = 0;
    for (uint32_t other = target->last_other; other != NO_INDEX;
         other = makefile->others.items[other].earlier)
        vec_push(&maker->rule_numbers, makefile->others.items[other].rule);
    if (target->recipe_rule != NO_INDEX && with_recipe)
        vec_push(&maker->rule_numbers, target->recipe_rule);
    while (maker->rule_numbers.count)
        add_prerequisites(maker,
                          &makefile->rules.items[maker->rule_numbers.items[--maker->rule_numbers.count]]);
}

static uint32_t prerequisite_at(const Maker *maker, size_t i)
{
    return i < maker->normal.count ? maker->normal.items[i]
                                   : maker->order_only.items[i - maker->normal.count];
}

static void mark_needed(Maker *maker, uint32_t goal)
{
    Target *targets = maker->makefile->targets.items;
    bool *rule_is_done = NEW(bool, maker->makefile->rules.count);
    Indices waiting = {0};
    targets[goal].is_needed = true;
    vec_push(&waiting, goal);
    while (waiting.count) {
        uint32_t file = waiting.items[--waiting.count], rule = targets[file].recipe_rule;
        gather_prerequisites(maker, file, rule != NO_INDEX && !rule_is_done[rule]);
        if (rule != NO_INDEX)
            rule_is_done[rule] = true;
        for (size_t i = 0; i < maker->normal.count + maker->order_only.count; i++) {
            uint32_t prerequisite = prerequisite_at(maker, i);
            if (!targets[prerequisite].is_needed)
                vec_push(&waiting, prerequisite);
            targets[prerequisite].is_needed = true;
        }
    }
    vec_free(&waiting);
    free(rule_is_done);
}

static void add_shell_line(Maker *maker, const char *line, bool may_fail, bool is_alone)
{
    Text *script = &maker->script;
    bool is_wrapped = !is_alone || may_fail;
    if (script->count)
        text_add(script, " && ");
    if (is_wrapped)
        text_add(script, may_fail ? "( ( " : "( ");
    if (maker->shell.count) {
        text_add(script, maker->shell.items);
        text_add_char(script, ' ');
        command_add_quoted(script, line);
    } else {
        text_add(script, line);
    }
    if (is_wrapped)
        text_add(script, may_fail ? "\n) || true )" : "\n)");
}

// Each line runs in a shell of its own, and the first that fails ends the recipe.
static void expand_recipe(Maker *maker, const Rule *rule, uint32_t file)
{
    Makefile *makefile = maker->makefile;
    gather_prerequisites(maker, file, true);
    makefile->target = file_name(maker, file);
    makefile->prerequisites = &maker->normal;
    makefile->used_target = false;
    maker->script.count = 0;
    makefile->place.line = rule->line;
    for (const char *line = rule->recipe; *line && !makefile->past_limit; line = words_next(line)) {
        maker->line.count = 0;
        makefile->place.line++;
        makefile_expand(makefile, line, strlen(line), &maker->line);
        size_t prefix = strspn(maker->line.items, "@-+ \t");
        const char *command = maker->line.items + prefix;
        if (*command && *command != '#')
            add_shell_line(maker, command, memchr(maker->line.items, '-', prefix),
                           line == rule->recipe && !*words_next(line));
        makefile->past_limit |= maker->script.count >> 20 >= LONGEST_EXPANSION_MIB;
    }
    makefile->target = NULL;
}

static uint32_t add_task(Maker *maker, const Rule *rule, uint32_t file, bool has_work)
{
    Workflow *workflow = maker->reading->workflow;
    uint32_t task = builder_add_task(&maker->reading->builder, file_name(maker, file), 0, rule->line);
    if (task == NO_INDEX)
        return task;
    if (!has_work) {
        workflow->graph.needs[task].role = ROLE_JOIN;
        return task;
    }
    command_set_script(&maker->reading->builder, task, text_string(&maker->script), &maker->words);
    workflow->tasks[task].setting = maker->setting;
    workflow->graph.needs[task].throttle = maker->throttle;
    reading_guess_kind(maker->reading, task, "sh");
    return task;
}

static void give_task(Maker *maker, uint32_t file, uint32_t task)
{
    Target *target = &maker->makefile->targets.items[file];
    target->task = task;
    if (task != NO_INDEX && !target->is_phony && maker->script.count)
        builder_add_output(&maker->reading->builder, task, file);
}

// `a b: c` is a rule for each target. But if its recipe does not say $@, one run must make both, and make
// would then find the second one done.
static void add_recipe_tasks(Maker *maker, uint32_t number)
{
    Makefile *makefile = maker->makefile;
    const Rule *rule = &makefile->rules.items[number];
    const uint32_t *files = makefile->mentions.items + rule->first;
    for (uint32_t i = 0; i < rule->target_count && makefile_check_progress(makefile) == 0; i++) {
        const Target *target = &makefile->targets.items[files[i]];
        if (!target->is_needed || target->recipe_rule != number || target->task != NO_INDEX)
            continue;
        expand_recipe(maker, rule, files[i]);
        uint32_t task = add_task(maker, rule, files[i], maker->script.count > 0);
        bool makes_all = rule->is_grouped || (!makefile->used_target && !target->is_phony);
        for (uint32_t j = makes_all ? 0 : i; j < (makes_all ? rule->target_count : i + 1); j++) {
            const Target *other = &makefile->targets.items[files[j]];
            if (other->recipe_rule == number && (rule->is_grouped || other->is_needed))
                give_task(maker, files[j], task);
        }
        if (makes_all)
            return;
    }
}

// Make would look for a source of the same stem, and compile it.
static bool has_implicit_rule(Maker *maker, uint32_t file)
{
    static const char *const suffixes[] = {".c", ".cc", ".cpp", ".C", ".f", ".F", ".s",
                                           ".S", ".p",  ".y",   ".l", ".o", ".sh"};
    const char *name = file_name(maker, file);
    size_t length = strlen(name),
           stem = length > 2 && strcmp(name + length - 2, ".o") == 0 ? length - 2 : length;
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        maker->line.count = 0;
        text_add_bytes(&maker->line, name, stem);
        text_add(&maker->line, suffixes[i]);
        const char *source = text_string(&maker->line);
        if (strcmp(source, name) != 0 &&
            (names_find(&maker->reading->workflow->file_names, source) != NO_INDEX ||
             access(path_join(&maker->script, maker->reading->folder, source), F_OK) == 0))
            return true;
    }
    return false;
}

static void add_bare_targets(Maker *maker, const Rule *rule)
{
    Makefile *makefile = maker->makefile;
    for (uint32_t i = 0; i < rule->target_count; i++) {
        uint32_t file = makefile->mentions.items[rule->first + i];
        Target *target = &makefile->targets.items[file];
        if (!target->is_needed || target->recipe_rule != NO_INDEX || target->task != NO_INDEX)
            continue;
        makefile->place.line = rule->line;
        if (!target->is_phony && has_implicit_rule(maker, file))
            makefile_refuse(makefile, "a target that is left to a built-in rule");
        target->task = add_task(maker, rule, file, false);
    }
}

// An object file with no rule may be there, but make would compile it again if its source is newer.
static void refuse_bare_object(Maker *maker, uint32_t file, uint32_t task)
{
    const char *suffix = strrchr(file_name(maker, file), '.');
    maker->makefile->place.line = maker->reading->workflow->tasks[task].line;
    if (suffix && strcmp(suffix, ".o") == 0 && has_implicit_rule(maker, file))
        makefile_refuse(maker->makefile, "an object file that is left to a built-in rule");
}

static void link_target(Maker *maker, uint32_t file, uint32_t *last_linked, uint32_t *last_user)
{
    const Target *targets = maker->makefile->targets.items;
    WorkflowBuilder *builder = &maker->reading->builder;
    uint32_t task = targets[file].task, rule = targets[file].recipe_rule;
    gather_prerequisites(maker, file, rule != NO_INDEX && last_linked[rule] != task + 1);
    if (rule != NO_INDEX)
        last_linked[rule] = task + 1;
    for (size_t i = 0; i < maker->normal.count + maker->order_only.count; i++) {
        uint32_t prerequisite = prerequisite_at(maker, i);
        if (last_user[prerequisite] == file + 1)
            continue;
        last_user[prerequisite] = file + 1;
        const Target *source = &targets[prerequisite];
        if (source->task != NO_INDEX && (source->task != task || prerequisite == file))
            builder_add_edge(builder, source->task, task);
        if (source->task == NO_INDEX && !source->is_phony)
            refuse_bare_object(maker, prerequisite, task);
        bool is_file =
            source->task == NO_INDEX || (i < maker->normal.count && source->task != task &&
                                         builder->workflow->graph.needs[source->task].role == ROLE_WORK);
        if (is_file && !source->is_phony)
            builder_add_input(builder, task, prerequisite);
    }
}

static void read_environment(Maker *maker)
{
    Makefile *makefile = maker->makefile;
    Words *environment = &maker->words;
    for (uint32_t i = 0; i < makefile->variables.list.count && !makefile->past_limit; i++) {
        const Variable *variable = &makefile->variables.list.items[i];
        const char *name = names_at(&makefile->variables.names, i);
        if (!variable->is_set || !(variable->is_exported || (makefile->exports_all && *name != '.')))
            continue;
        text_add_format(&environment->text, "%s=", name);
        if (variable->is_expanded)
            text_add(&environment->text, variable->value.items);
        else
            makefile_expand(makefile, variable->value.items, variable->value.count, &environment->text);
        words_end(environment);
    }
    if (environment->count)
        maker->setting = setting_with_environment(maker->reading->workflow, environment);
    static const char shell[] = "$(SHELL) $(.SHELLFLAGS)";
    makefile_expand(makefile, shell, strlen(shell), &maker->shell);
    if (strcmp(maker->shell.items, "/bin/sh -c") == 0)
        maker->shell.count = 0;
}

static uint32_t find_goal(Maker *maker)
{
    Makefile *makefile = maker->makefile;
    const Variable *chosen = variables_find(&makefile->variables, ".DEFAULT_GOAL", strlen(".DEFAULT_GOAL"));
    if (!chosen || !chosen->value.count)
        return makefile->first_goal;
    makefile_expand(makefile, chosen->value.items, chosen->value.count, &maker->line);
    const char *name = path_plain(text_trim(maker->line.items));
    uint32_t goal = names_find(&maker->reading->workflow->file_names, name);
    if (goal == NO_INDEX)
        problems_add(maker->reading->problems, PROBLEM_BROKEN, makefile->place,
                     "no rule makes the .DEFAULT_GOAL, '%s'", name);
    return goal;
}

static void note_unneeded(Maker *maker, uint32_t goal)
{
    const Makefile *makefile = maker->makefile;
    uint32_t count = 0, first = 0;
    for (uint32_t file = 0; file < makefile->targets.count; file++) {
        const Target *target = &makefile->targets.items[file];
        if (target->recipe_rule != NO_INDEX && target->task == NO_INDEX && !target->is_phony && count++ == 0)
            first = file;
    }
    if (count)
        problems_add(maker->reading->problems, PROBLEM_WARNING,
                     reading_place(maker->reading,
                                   makefile->rules.items[makefile->targets.items[first].recipe_rule].line),
                     "'%s'%s will not be made: as with make, only what the first goal, '%s', needs is run",
                     file_name(maker, first), count > 1 ? " and others" : "", file_name(maker, goal));
}

static int add_tasks(Maker *maker, uint32_t goal)
{
    Makefile *makefile = maker->makefile;
    mark_needed(maker, goal);
    maker->gathered = 0;
    for (uint32_t number = 0; number < makefile->rules.count; number++) {
        if (makefile->rules.items[number].recipe)
            add_recipe_tasks(maker, number);
        else
            add_bare_targets(maker, &makefile->rules.items[number]);
        if (makefile_check_progress(makefile) < 0)
            return -1;
    }
    arena_free(&makefile->recipes);
    maker->gathered = 0;
    uint32_t *last_linked = NEW(uint32_t, makefile->rules.count),
             *last_user = NEW(uint32_t, makefile->targets.count);
    for (uint32_t file = 0; file < makefile->targets.count && !maker->reading->builder.past_limit; file++)
        if (makefile->targets.items[file].task != NO_INDEX && makefile->targets.items[file].is_needed)
            link_target(maker, file, last_linked, last_user);
    free(last_linked);
    free(last_user);
    note_unneeded(maker, goal);
    return 0;
}

int makefile_add_tasks(Makefile *makefile)
{
    Reading *reading = makefile->reading;
    Maker maker = {.makefile = makefile,
                   .reading = reading,
                   .throttle = makefile->is_serial ? builder_add_throttle(&reading->builder, 1) : NO_INDEX};
    makefile->place.line = 0;
    read_environment(&maker);
    uint32_t goal = find_goal(&maker);
    int result = goal == NO_INDEX ? 0 : add_tasks(&maker, goal);
    vec_free(&maker.normal);
    vec_free(&maker.order_only);
    vec_free(&maker.rule_numbers);
    Text *texts[] = {&maker.line, &maker.script, &maker.shell, &maker.words.text};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        vec_free(texts[i]);
    return result;
}
