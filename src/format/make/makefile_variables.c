#include <string.h>

#include "base/text.h"
#include "format/make/makefile.h"

enum {
    LONGEST_NAME = 200
};

// NULL stands for a value that depends on make's own workings.
static const struct {
    const char *name, *value;
} built_in[] = {
    {"AR", "ar"},        {"ARFLAGS", "rv"},       {"AS", "as"},
    {"CC", "cc"},        {"CPP", "$(CC) -E"},     {"CXX", "g++"},
    {"FC", "f77"},       {"F77", "$(FC)"},        {"LD", "ld"},
    {"LEX", "lex"},      {"RM", "rm -f"},         {"SHELL", "/bin/sh"},
    {"TEX", "tex"},      {"YACC", "yacc"},        {".SHELLFLAGS", "-c"},
    {"MAKE", NULL},      {"MAKECMDGOALS", NULL},  {"MAKEFILE_LIST", NULL},
    {"MAKEFLAGS", NULL}, {"MAKELEVEL", NULL},     {"MAKE_VERSION", NULL},
    {"MAKEINFO", NULL},  {"OUTPUT_OPTION", NULL}, {"TEXI2DVI", NULL},
};

int makefile_refuse(Makefile *makefile, const char *what)
{
    return problems_add(
        makefile->reading->problems, PROBLEM_BROKEN, makefile->place,
        "%s needs GNU make; wattflow reads only explicit rules and plain variables, so write it out in full",
        what);
}

static size_t find_built_in(const char *name)
{
    size_t i = 0;
    while (i < COUNT_OF(built_in) && strcmp(built_in[i].name, name) != 0)
        i++;
    return i;
}

bool makefile_has_built_in(const char *name)
{
    return find_built_in(name) < COUNT_OF(built_in);
}

// `part` is D for the folder, F for the rest, or NUL for the whole.
static void add_path_part(Text *out, const char *path, char part)
{
    const char *slash = strrchr(path, '/');
    if (part == 'D')
        text_add_bytes(out, slash ? path : ".", slash ? (size_t)(slash - path) : 1);
    else
        text_add(out, part == 'F' && slash ? slash + 1 : path);
}

static void add_prerequisites(const Makefile *makefile, const char *name, Text *out)
{
    const Indices *list = makefile->prerequisites;
    Names seen = {0};
    for (size_t i = 0; i < list->count && (i == 0 || *name != '<'); i++) {
        const char *path = names_at(&makefile->reading->workflow->file_names, list->items[i]);
        if (*name == '^' && list->count > 1) {
            size_t count = seen.list.count;
            if (names_intern(&seen, path) < count)
                continue;
        }
        if (i > 0)
            text_add_char(out, ' ');
        add_path_part(out, path, name[1]);
    }
    names_free(&seen);
}

static int expand_automatic(Makefile *makefile, const char *name, Text *out)
{
    if (!strchr("@<^+", *name) || !makefile->target)
        return makefile_refuse(makefile, makefile->target ? "$?, $*, $% or $|"
                                                          : "an automatic variable outside a recipe");
    makefile->used_target |= *name == '@';
    if (*name == '@')
        add_path_part(out, makefile->target, name[1]);
    else
        add_prerequisites(makefile, name, out);
    return 0;
}

static int expand(Makefile *makefile, const char *at, const char *end, unsigned depth, Text *out);

static int expand_variable(Makefile *makefile, const char *name, unsigned depth, Text *out)
{
    if (*name && strchr("@<^+?*%|", *name) && (!name[1] || ((name[1] == 'D' || name[1] == 'F') && !name[2])))
        return expand_automatic(makefile, name, out);
    const Variable *variable = variables_find(&makefile->variables, name, strlen(name));
    const char *value = variable ? variable->value.items : strcmp(name, "SHELL") == 0 ? NULL : getenv(name);
    bool is_literal = variable && variable->is_expanded;
    if (!variable && strcmp(name, "CURDIR") == 0) {
        value = makefile->reading->workflow->folder;
        is_literal = true;
    }
    bool is_internal = !variable && text_starts_with(name, "MAKE") && makefile_has_built_in(name);
    if (!value && makefile_has_built_in(name))
        is_internal = !(value = built_in[find_built_in(name)].value);
    if (is_internal ||
        (!value && (text_starts_with(name, "COMPILE.") || text_starts_with(name, "LINK.") || *name == '.'))) {
        char what[LONGEST_NAME + 8];
        stpcpy(stpcpy(stpcpy(what, "$("), name), ")");
        return makefile_refuse(makefile, what);
    }
    size_t length = value ? strlen(value) : 0;
    makefile->past_limit |= ++makefile->substitutions > MOST_SUBSTITUTIONS ||
                            (out->count + length) >> 20 >= LONGEST_EXPANSION_MIB;
    if (makefile->past_limit)
        return -1;
    if (value && !is_literal)
        return expand(makefile, value, value + length, depth + 1, out);
    text_add_bytes(out, value, length);
    return 0;
}

// Returns the end of the reference that follows a dollar, or NULL.
static const char *expand_reference(Makefile *makefile, const char *at, const char *end, unsigned depth,
                                    Text *out)
{
    char name[LONGEST_NAME + 1] = {*at};
    if (*at != '(' && *at != '{')
        return expand_variable(makefile, name, depth, out) < 0 ? NULL : at + 1;
    const char *closer = memchr(at, *at == '(' ? ')' : '}', (size_t)(end - at));
    size_t length = closer ? (size_t)(closer - at - 1) : 0, plain = strcspn(at + 1, " \t\n:$");
    if (!closer)
        problems_add(makefile->reading->problems, PROBLEM_BROKEN, makefile->place, "'$%c' is never closed",
                     *at);
    else if (plain < length || length > LONGEST_NAME)
        makefile_refuse(makefile, at[1 + plain] == ':' ? "a substitution such as $(NAME:a=b)"
                                  : at[1 + plain] == '$'
                                      ? "a computed variable name"
                                      : "a function such as $(shell ...) or $(wildcard ...)");
    if (!closer || plain < length || length > LONGEST_NAME)
        return NULL;
    *(char *)mempcpy(name, at + 1, length) = '\0';
    return expand_variable(makefile, name, depth, out) < 0 ? NULL : closer + 1;
}

static int expand(Makefile *makefile, const char *at, const char *end, unsigned depth, Text *out)
{
    if (depth > DEEPEST_EXPANSION)
        return problems_add(makefile->reading->problems, PROBLEM_BROKEN, makefile->place,
                            "variables refer to each other in a loop, or deeper than the limit of %d",
                            DEEPEST_EXPANSION);
    for (const char *dollar; (dollar = memchr(at, '$', (size_t)(end - at))) && dollar + 1 < end;) {
        text_add_bytes(out, at, (size_t)(dollar - at) + (dollar[1] == '$'));
        at = dollar[1] == '$' ? dollar + 2 : expand_reference(makefile, dollar + 1, end, depth, out);
        if (!at)
            return -1;
    }
    text_add_bytes(out, at, (size_t)(end - at));
    return 0;
}

int makefile_expand(Makefile *makefile, const char *text, size_t length, Text *out)
{
    makefile->substitutions = 0;
    int result = expand(makefile, text, text + length, 0, out);
    text_string(out);
    return result;
}

int makefile_check_progress(Makefile *makefile)
{
    if (makefile->past_limit)
        return error_set(makefile->reading->error, ERROR_INPUT,
                         "%s:%u: the variables expand past the limit of %d MiB", makefile->place.file,
                         makefile->place.line, LONGEST_EXPANSION_MIB);
    return reading_check_progress(makefile->reading);
}
