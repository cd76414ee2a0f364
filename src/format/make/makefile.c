#include "format/make/makefile.h"

#include <string.h>

#include "base/paths.h"
#include "base/text.h"

typedef enum {
    OUTSIDE_RULE,
    IN_RULE,
    IN_IGNORED_RULE,
} Context;

typedef struct {
    Makefile makefile;
    Context context;
    Text line, recipe, text, name;
} Reader;

static bool is_one_of(const char *word, size_t length, const char *const *words)
{
    for (; *words; words++)
        if (word[0] == (*words)[0] && strlen(*words) == length && memcmp(*words, word, length) == 0)
            return true;
    return false;
}

static bool ends_in_backslash(const Text *line)
{
    size_t count = 0;
    while (count < line->count && line->items[line->count - 1 - count] == '\\')
        count++;
    return count % 2;
}

// A recipe passes its continuations on to the shell, and elsewhere each becomes one space.
static int next_line(Reader *reader, bool *is_recipe)
{
    Reading *reading = reader->makefile.reading;
    Text *text = &reader->line;
    text->count = 0;
    reader->makefile.place = reading_place(reading, reading->input.line + 1);
    char *line;
    int more = input_line(&reading->input, &line, reading->error);
    if (more <= 0)
        return more;
    *is_recipe = *line == '\t' && reader->context != OUTSIDE_RULE;
    text_trim(line);
    text_add(text, line);
    while (ends_in_backslash(text) && (more = input_line(&reading->input, &line, reading->error)) > 0) {
        const char *content = text_trim(line);
        if (!*is_recipe)
            for (text->count--; text->count && strchr(" \t", text->items[text->count - 1]);)
                text->count--;
        text_add_char(text, *is_recipe ? '\n' : ' ');
        text_add(text, *is_recipe ? line + (*line == '\t') : content);
        reader->makefile.past_limit |= text->count >> 20 > 2 * LONGEST_EXPANSION_MIB;
        if (makefile_check_progress(&reader->makefile) < 0)
            return -1;
    }
    text_string(text);
    return more < 0 ? -1 : 1;
}

// The first of `marks` that is neither escaped nor inside a variable reference.
static char *find_mark(char *at, const char *marks)
{
    for (unsigned depth = 0; *(at += strcspn(at, "\\$(){}#:=;")); at++) {
        if ((*at == '\\' && at[1]) || (*at == '$' && at[1] == '$'))
            at++;
        else if (*at == '$' && (at[1] == '(' || at[1] == '{'))
            depth++;
        else if (depth && (*at == ')' || *at == '}'))
            depth--;
        else if (!depth && strchr(marks, *at))
            break;
    }
    return at;
}

static void cut_comment(char *text)
{
    *find_mark(text, "#") = '\0';
    char *kept = strstr(text, "\\#");
    for (const char *at = kept; at; at++) {
        at += at[0] == '\\' && at[1] == '#';
        if (!(*kept++ = *at))
            break;
    }
}

static void assign(Reader *reader, const char *name, char operation, char *value, bool is_exported)
{
    static const char *const special[] = {"VPATH",         "GPATH",          "MAKEFILES",
                                          ".RECIPEPREFIX", ".EXTRA_PREREQS", NULL};
    Makefile *makefile = &reader->makefile;
    if (operation == '!' || is_one_of(name, strlen(name), special)) {
        makefile_refuse(makefile, operation == '!' ? "running a command with !=" : name);
        return;
    }
    Variable *variable = variables_add(&makefile->variables, name);
    const char *inherited = strcmp(name, "SHELL") == 0 ? NULL : getenv(name);
    variable->is_exported |= is_exported || inherited;
    if (operation == '?' && (variable->is_set || inherited || makefile_has_built_in(name)))
        return;
    if (operation == '+' && !variable->is_set && (inherited || makefile_has_built_in(name))) {
        char *reference = text_format("$(%s)", name);
        reader->text.count = 0;
        makefile_expand(makefile, reference, strlen(reference), &reader->text);
        variables_assign(&makefile->variables, variable, reader->text.items, false);
        free(reference);
    }
    bool is_expanded = operation == ':' || (operation == '+' && variable->is_expanded);
    cut_comment(value);
    reader->text.count = 0;
    if (is_expanded && makefile_expand(makefile, value, strlen(value), &reader->text) < 0)
        return;
    variable->is_expanded = is_expanded;
    makefile->past_limit |= !variables_assign(&makefile->variables, variable,
                                              is_expanded ? reader->text.items : value, operation == '+');
}

// `mark` is the first colon or equals sign of the operator.
static void read_assignment(Reader *reader, const char *line, char *mark, bool is_exported)
{
    char operation = *mark == '=' && mark > line && strchr("+?!", mark[-1]) ? *--mark : *mark;
    char *value = strchr(mark, '=') + 1;
    reader->name.count = 0;
    if (makefile_expand(&reader->makefile, line, (size_t)(mark - line), &reader->name) < 0)
        return;
    const char *name = text_trim(reader->name.items);
    if (!*name || strpbrk(name, " \t"))
        problems_add(reader->makefile.reading->problems, PROBLEM_BROKEN, reader->makefile.place,
                     "'%s' is not a variable's name", name);
    else
        assign(reader, name, operation, value + strspn(value, " \t"), is_exported);
}

// Cuts the next word out of the text, taking the backslash off an escaped space. NULL after the last.
static char *next_word(char **text)
{
    char *word = *text + strspn(*text, " \t"), *at = word, *kept = word;
    for (; *at && *at != ' ' && *at != '\t'; at++) {
        at += *at == '\\' && at[1] && strchr(" :", at[1]);
        *kept++ = *at;
    }
    *text = at + (*at != '\0');
    *kept = '\0';
    return *word ? word : NULL;
}

static void read_exports(Reader *reader, char *names)
{
    Makefile *makefile = &reader->makefile;
    cut_comment(names);
    makefile->exports_all |= !*text_trim(names);
    reader->text.count = 0;
    if (makefile_expand(makefile, names, strlen(names), &reader->text) < 0)
        return;
    for (char *rest = reader->text.items, *name; (name = next_word(&rest));)
        variables_add(&makefile->variables, name)->is_exported = true;
}

// Adds the files to the mentions, and returns how many; or -1.
static long add_mentions(Makefile *makefile, char *text)
{
    long count = 0;
    for (char *name; (name = next_word(&text)); count++) {
        const char *odd = strpbrk(name, "%*?[(");
        if (odd || *name == '~' || text_starts_with(name, "-l") || strcmp(name, ".WAIT") == 0)
            return makefile_refuse(makefile, odd && *odd == '%'   ? "a pattern rule"
                                             : odd && *odd != '(' ? "a wildcard in a file's name"
                                                                  : name);
        uint32_t file = builder_file(&makefile->reading->builder, path_plain(name));
        while (makefile->targets.count <= file)
            vec_push(&makefile->targets, (Target){NO_INDEX, NO_INDEX, NO_INDEX, false, false});
        vec_push(&makefile->mentions, file);
    }
    makefile->past_limit |= makefile->mentions.count > MOST_LINKS;
    return count;
}

static bool is_suffix_rule(const char *name)
{
    static const char *const suffixes[] = {"c", "cc", "C", "cpp", "f",  "F",   "o", "s",
                                           "S", "p",  "y", "l",   "sh", "tex", NULL};
    return is_one_of(name + 1, strcspn(name + 1, "."), suffixes);
}

// Whether the rule was about one of make's special targets.
static bool read_special_rule(Reader *reader, const Rule *rule)
{
    static const char *const harmless[] = {".DELETE_ON_ERROR", ".SILENT",       ".PRECIOUS",
                                           ".SECONDARY",       ".INTERMEDIATE", NULL};
    static const char *const refused[] = {".DEFAULT",         ".IGNORE",   ".ONESHELL", ".POSIX",
                                          ".SECONDEXPANSION", ".SUFFIXES", NULL};
    Makefile *makefile = &reader->makefile;
    const uint32_t *mentions = makefile->mentions.items + rule->first;
    const char *name = names_at(&makefile->reading->workflow->file_names, mentions[0]);
    if (*name != '.' || strchr(name, '/'))
        return false;
    if (strcmp(name, ".PHONY") == 0)
        for (uint32_t i = 0; i < rule->normal_count; i++)
            makefile->targets.items[mentions[rule->target_count + i]].is_phony = true;
    else if (strcmp(name, ".NOTPARALLEL") == 0)
        makefile->is_serial = true;
    else if (strcmp(name, ".EXPORT_ALL_VARIABLES") == 0)
        makefile->exports_all = true;
    else if (strcmp(name, ".SUFFIXES") == 0 && rule->normal_count == 0)
        return true;
    else if (is_one_of(name, strlen(name), refused) || is_suffix_rule(name))
        makefile_refuse(makefile, is_suffix_rule(name) ? "a suffix rule" : name);
    else
        return is_one_of(name, strlen(name), harmless);
    return true;
}

static long expand_mentions(Reader *reader, const char *text, size_t length)
{
    reader->text.count = 0;
    if (makefile_expand(&reader->makefile, text, length, &reader->text) < 0)
        return -1;
    if (strchr(reader->text.items, '|'))
        return makefile_refuse(&reader->makefile, "this use of '|'");
    return add_mentions(&reader->makefile, reader->text.items);
}

static void add_recipe_line(Reader *reader, const char *line)
{
    // A recipe of nothing but blank lines still counts as one.
    text_add(&reader->recipe, *line ? line : " ");
    text_add_char(&reader->recipe, '\0');
}

static void read_rule(Reader *reader, const char *line, char *colon)
{
    Makefile *makefile = &reader->makefile;
    Rule rule = {.line = makefile->place.line,
                 .first = (uint32_t)makefile->mentions.count,
                 .is_grouped = colon > line && colon[-1] == '&'};
    char *end = find_mark(colon + 1, "#:=;");
    reader->context = IN_IGNORED_RULE;
    if (*end == ':' || *end == '=') {
        makefile_refuse(makefile, end == colon + 1               ? "a double-colon rule"
                                  : *end == '=' || end[1] == '=' ? "a variable for one target"
                                                                 : "a static pattern rule");
        return;
    }
    const char *recipe = *end == ';' ? end + 1 : NULL;
    *end = '\0';
    cut_comment(colon + 1);
    const char *bar = strchrnul(colon, '|'), *order_only = bar + (*bar != '\0');
    long targets = expand_mentions(reader, line, (size_t)(colon - line) - rule.is_grouped);
    long normal = targets <= 0 ? -1 : expand_mentions(reader, colon + 1, (size_t)(bar - colon - 1));
    long others = normal < 0 ? -1 : expand_mentions(reader, order_only, strlen(order_only));
    if (others < 0)
        return;
    rule.target_count = (uint32_t)targets;
    rule.normal_count = (uint32_t)normal;
    rule.order_only_count = (uint32_t)others;
    if (read_special_rule(reader, &rule))
        return;
    vec_push(&makefile->rules, rule);
    reader->context = IN_RULE;
    if (recipe)
        add_recipe_line(reader, recipe);
}

static void attach_rule(Makefile *makefile, uint32_t number, uint32_t file)
{
    const Rule *rule = &makefile->rules.items[number];
    Target *target = &makefile->targets.items[file];
    const char *name = names_at(&makefile->reading->workflow->file_names, file);
    if (makefile->first_goal == NO_INDEX && (*name != '.' || strchr(name, '/')))
        makefile->first_goal = file;
    if (target->last_other != NO_INDEX && makefile->others.items[target->last_other].rule == number)
        return; // the rule names it twice
    if (!rule->recipe) {
        vec_push(&makefile->others, (OtherRule){number, target->last_other});
        target->last_other = (uint32_t)makefile->others.count - 1;
    } else if (target->recipe_rule == NO_INDEX) {
        target->recipe_rule = number;
    } else if (target->recipe_rule != number) {
        problems_add(makefile->reading->problems, PROBLEM_CANNOT_RUN,
                     reading_place(makefile->reading, rule->line),
                     "two rules write '%s': this one and the one at line %u", name,
                     makefile->rules.items[target->recipe_rule].line);
    }
}

static void end_rule(Reader *reader)
{
    Makefile *makefile = &reader->makefile;
    if (reader->context == IN_RULE) {
        uint32_t number = (uint32_t)makefile->rules.count - 1;
        Rule *rule = &makefile->rules.items[number];
        if (reader->recipe.count)
            rule->recipe = arena_copy_bytes(&makefile->recipes, reader->recipe.items, reader->recipe.count);
        for (uint32_t i = 0; i < rule->target_count; i++)
            attach_rule(makefile, number, makefile->mentions.items[rule->first + i]);
    }
    reader->recipe.count = 0;
    reader->context = OUTSIDE_RULE;
}

static void read_statement(Reader *reader, char *line)
{
    static const char *const directives[] = {
        "include", "-include", "sinclude", "ifeq",     "ifneq",   "ifdef",    "ifndef", "else", "endif",
        "define",  "endef",    "undefine", "override", "private", "unexport", "vpath",  "load", NULL};
    Makefile *makefile = &reader->makefile;
    end_rule(reader);
    size_t length = strcspn(line, " \t(");
    char *rest = line + length + strspn(line + length, " \t");
    bool is_keyword = !*rest || !strchr(":=+?", *rest);
    if (is_keyword && is_one_of(line, length, directives)) {
        line[length] = '\0';
        char *quoted = text_format("'%s'", line);
        makefile_refuse(makefile, quoted);
        free(quoted);
        reader->context = IN_IGNORED_RULE;
        return;
    }
    bool is_export = is_keyword && length == 6 && text_starts_with(line, "export");
    line = is_export ? rest : line;
    char *mark = find_mark(line, "#:=");
    if (*mark == '=' || (*mark == ':' && mark[strspn(mark, ":")] == '=' && strspn(mark, ":") <= 2))
        read_assignment(reader, line, mark, is_export);
    else if (is_export)
        read_exports(reader, line);
    else if (*mark == ':')
        read_rule(reader, line, mark);
    else if (*line == '$')
        makefile_refuse(makefile, "a line that a variable or function fills in");
    else
        problems_add(makefile->reading->problems, PROBLEM_BROKEN, makefile->place,
                     "'%.60s' is not a rule or an assignment; a recipe's lines must begin with a tab", line);
}

static int read_lines(Reader *reader)
{
    int more;
    for (bool is_recipe; (more = next_line(reader, &is_recipe)) > 0;) {
        char *content = reader->line.items + strspn(reader->line.items, " \t");
        if (*content && is_recipe)
            add_recipe_line(reader, content);
        else if (*content && *content != '#')
            read_statement(reader, content);
        if (makefile_check_progress(&reader->makefile) < 0)
            return -1;
    }
    end_rule(reader);
    return more;
}

int makefile_read(Reading *reading)
{
    Reader reader = {.makefile = {.reading = reading, .first_goal = NO_INDEX}};
    Makefile *makefile = &reader.makefile;
    reading->workflow->format = "make";
    int result = read_lines(&reader);
    Text *texts[] = {&reader.line, &reader.recipe, &reader.text, &reader.name};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        vec_free(texts[i]);
    if (result == 0)
        result = makefile_add_tasks(makefile);
    variables_free(&makefile->variables);
    vec_free(&makefile->rules);
    vec_free(&makefile->targets);
    vec_free(&makefile->others);
    vec_free(&makefile->mentions);
    arena_free(&makefile->recipes);
    return result;
}
