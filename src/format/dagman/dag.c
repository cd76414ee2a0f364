#include "format/dagman/dag.h"

#include <string.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/text.h"

enum {
    LONGEST_PREFIX = 4096,
};

typedef enum {
    PASS_NODES,
    PASS_COMMANDS,
} Pass;

typedef enum {
    DECLARE_JOB,
    DECLARE_NODE,
    DECLARE_FINAL,
    DECLARE_SERVICE,
    DECLARE_PROVISIONER,
    DECLARE_DESCRIPTION,
    DECLARE_SUBDAG,
    DECLARE_SPLICE,
    DECLARE_INCLUDE,
    DECLARE_CONFIG,
    DECLARE_NOTHING,
} Declaration;

static int read_pass(Dag *dag, Input *input, Pass pass);

static Declaration find_declaration(const char *keyword, size_t length)
{
    static const char *const keywords[] = {
        "JOB",    "NODE",   "FINAL",   "SERVICE", "PROVISIONER", "SUBMIT-DESCRIPTION",
        "SUBDAG", "SPLICE", "INCLUDE", "CONFIG"};
    Declaration found = DECLARE_JOB;
    while (found < DECLARE_NOTHING &&
           ((*keyword & ~0x20) != *keywords[found] || strncasecmp(keywords[found], keyword, length) != 0 ||
            keywords[found][length]))
        found++;
    return found;
}

bool dag_recognise(const char *start)
{
    size_t length = strcspn(start, " \t\r\n");
    const char *rest = start + length + strspn(start + length, " \t");
    Declaration declaration = find_declaration(start, length);
    if (*rest && strchr("=:+?", *rest) && strncasecmp(start, "MAXJOBS", length) != 0)
        return false;
    // Make has an include too, and a rule's first target can be any word.
    const char *end = rest + strcspn(rest, "\r\n"), *colon = memchr(rest, ':', (size_t)(end - rest));
    if (declaration == DECLARE_INCLUDE && *start == 'i')
        return memmem(rest, (size_t)(end - rest), ".dag", 4) || strcasestr(end, "\nJOB ") ||
               strcasestr(end, "\nPARENT ");
    bool is_rule = colon && end[strspn(end, "\r\n")] == '\t' && strchr(" \t\r\n", colon[1]);
    return !is_rule && (declaration != DECLARE_NOTHING || dag_is_command(start, length));
}

const char *dag_scoped_name(Dag *dag, const char *name)
{
    if (!*dag->scope->prefix)
        return name;
    text_set(&dag->name, dag->scope->prefix);
    text_add(&dag->name, name);
    return text_string(&dag->name);
}

const char *dag_path(Dag *dag, const char *name)
{
    return path_join(&dag->path, dag->reading->folder, path_join(&dag->name, dag->scope->folder, name));
}

uint32_t dag_find_node(Dag *dag, const char *name)
{
    uint32_t task = names_find(&dag->reading->workflow->task_names, dag_scoped_name(dag, name));
    if (task == NO_INDEX)
        DAG_NOTE(dag, dag->in_rescue ? PROBLEM_CANNOT_RUN : PROBLEM_BROKEN,
                 names_find(&dag->scope->splice_names, name) == NO_INDEX
                     ? "unknown node '%s': it is named here, but never declared"
                     : "'%s' is a splice, and this line needs a node",
                 name);
    return task;
}

static uint32_t add_source(Dag *dag, const char *name)
{
    uint32_t source = names_intern(&dag->source_names, name);
    if (source == dag->sources.count)
        vec_push(&dag->sources, (Source){0});
    return source;
}

// What ends a description that begins with this word, to release with free(); NULL if none does.
static char *description_closer(const char *word)
{
    return !word                          ? NULL
           : *word == '{'                 ? text_format("}")
           : text_starts_with(word, "@=") ? text_format("@%s", word + 2)
                                          : NULL;
}

// The first pass reads it, under `name`; the second only passes over it. Either leaves `*rest` at what
// follows its closer.
static int read_inline(Dag *dag, Lines *lines, const char *closer, const char *name, char **rest)
{
    static char nothing[] = "";
    Description unused = {0}, *description = &unused;
    Scope *scope = dag->scope;
    if (name && names_intern(&scope->description_names, name) < scope->descriptions.count) {
        DAG_NOTE(dag, PROBLEM_BROKEN, "the name '%s' is taken by an earlier submit description", name);
    } else if (name) {
        char *key = text_format("\n%zu", dag->sources.count);
        vec_push(&scope->descriptions, add_source(dag, key));
        free(key);
        description = dag->sources.items[dag->sources.count - 1].description = NEW(Description, 1);
    }
    int result = description_read(description, &dag->submit, lines, closer, dag->reading->error);
    description_free(&unused);
    *rest = lines->last ? lines->last + strlen(closer) : nothing;
    return result;
}

static void read_node_options(Dag *dag, Node *node, char *rest)
{
    const char *folder = dag->scope->folder;
    for (const char *word; (word = lines_word(&rest));) {
        if (strcasecmp(word, "NOOP") == 0)
            node->is_noop = true;
        else if (strcasecmp(word, "DONE") == 0)
            node->is_done = true;
        else if (strcasecmp(word, "DIR") == 0 && *rest)
            folder = path_join(&dag->path, dag->scope->folder, lines_path(&rest));
        else
            DAG_NOTE(dag, PROBLEM_BROKEN,
                     "unexpected '%s'; a node may be followed by DIR FOLDER, NOOP and DONE, and a name with "
                     "spaces needs double quotes",
                     word);
    }
    if (*folder)
        node->folder = names_intern(&dag->folders, folder) & 0xffffff;
}

static uint32_t add_node(Dag *dag, Declaration declaration, const char *name)
{
    WorkflowBuilder *builder = &dag->reading->builder;
    if (!strcasecmp(name, "PARENT") || !strcasecmp(name, "CHILD") || !strcasecmp(name, "ALL_NODES") ||
        names_find(&dag->scope->splice_names, name) != NO_INDEX)
        DAG_NOTE(dag, PROBLEM_BROKEN, "a node cannot be named '%s', which is a keyword or a splice", name);
    uint32_t task = builder_add_task(builder, dag_scoped_name(dag, name), dag->file, dag->place.line);
    if (task == NO_INDEX)
        return task;
    while (dag->nodes.count <= task)
        vec_push(&dag->nodes, (Node){.source = NO_INDEX});
    if (declaration == DECLARE_SERVICE || declaration == DECLARE_PROVISIONER)
        DAG_NOTE(
            dag, PROBLEM_UNSUPPORTED,
            "SERVICE and PROVISIONER nodes run only under DAGMan; take the node out to try the DAG here");
    if (declaration != DECLARE_FINAL) {
        vec_push(&dag->scope->nodes, task);
        return task;
    }
    if (dag->has_final || *dag->scope->prefix)
        DAG_NOTE(dag, PROBLEM_BROKEN, "a DAG may have one FINAL node, and a splice none");
    dag->has_final = builder->workflow->graph.needs[task].is_final = true;
    return task;
}

static int declare_node(Dag *dag, Lines *lines, Declaration declaration, char *rest)
{
    bool is_subdag = declaration == DECLARE_SUBDAG;
    const char *name = !is_subdag || lines_take(&rest, "EXTERNAL") ? lines_word(&rest) : NULL,
               *file = lines_path(&rest);
    if (!name || !file) {
        DAG_NOTE(dag, PROBLEM_BROKEN,
                 is_subdag ? "write SUBDAG EXTERNAL NAME FILE"
                           : "a node needs a name and a submit description");
        return 0;
    }
    uint32_t task = declaration == DECLARE_DESCRIPTION ? NO_INDEX : add_node(dag, declaration, name);
    Node node = {.source = NO_INDEX};
    char *closer = is_subdag ? NULL : description_closer(file);
    int result = 0;
    if (closer || task != NO_INDEX)
        read_node_options(dag, &node, rest);
    if (closer) {
        result = read_inline(dag, lines, closer, name, &rest);
        node.source = (uint32_t)dag->sources.count - 1;
        if (result == 0 && *text_trim(rest))
            read_node_options(dag, &node, rest);
    } else if (declaration == DECLARE_DESCRIPTION) {
        DAG_NOTE(dag, PROBLEM_BROKEN, "write SUBMIT-DESCRIPTION NAME {");
    } else if (is_subdag && task != NO_INDEX) {
        builder_set_command(&dag->reading->builder, task, file, strlen(file) + 1, 1);
    } else if (task != NO_INDEX) {
        node.source = add_source(dag, path_join(&dag->path, names_at(&dag->folders, node.folder), file));
        if (!strchr(file, '/'))
            vec_push(&dag->scope->unsettled, (Pair){task, names_intern(&dag->scope->file_words, file)});
    }
    free(closer);
    if (task != NO_INDEX)
        dag->nodes.items[task] = node;
    return result;
}

// A node may name a submit description that is declared further down.
static void settle_descriptions(Dag *dag)
{
    Scope *scope = dag->scope;
    for (size_t i = 0; i < scope->unsettled.count && scope->descriptions.count; i++) {
        Pair use = scope->unsettled.items[i];
        uint32_t number = names_find(&scope->description_names, names_at(&scope->file_words, use.item));
        if (number != NO_INDEX)
            dag->nodes.items[use.list].source = scope->descriptions.items[number];
    }
    vec_free(&scope->unsettled);
    names_free(&scope->file_words);
}

static int read_scope(Dag *dag, Input *input)
{
    if (read_pass(dag, input, PASS_NODES) < 0 || input_rewind(input, dag->reading->error) < 0)
        return -1;
    settle_descriptions(dag);
    return read_pass(dag, input, PASS_COMMANDS);
}

static void scope_free(Scope *scope)
{
    for (size_t i = 0; i < scope->splices.count; i++) {
        vec_free(&scope->splices.items[i].initial);
        vec_free(&scope->splices.items[i].terminal);
        vec_free(&scope->splices.items[i].pins);
    }
    vec_free(&scope->splices);
    vec_free(&scope->nodes);
    vec_free(&scope->descriptions);
    vec_free(&scope->pins);
    vec_free(&scope->unsettled);
    names_free(&scope->file_words);
    names_free(&scope->splice_names);
    names_free(&scope->description_names);
}

// With no `pass`, it reads the file as a whole scope.
static int read_nested(Dag *dag, const char *file, const Pass *pass)
{
    char *path = text_format("%s", file);
    Input input;
    Error unopened;
    int result = 0;
    if (lines_open_named(&input, path, &unopened) < 0)
        DAG_NOTE(dag, PROBLEM_BROKEN, "%s", unopened.message);
    else
        result = pass ? read_pass(dag, &input, *pass) : read_scope(dag, &input);
    input_close(&input);
    free(path);
    return result;
}

static Splice close_splice(Dag *dag, Scope *inner, uint32_t first)
{
    const Graph *graph = &dag->reading->workflow->graph;
    Splice splice = {.pins = inner->pins};
    inner->pins = (Pins){0};
    for (uint32_t task = first; task < dag->nodes.count; task++) {
        if (graph->needs[task].role == ROLE_JOIN)
            continue;
        if (!dag->nodes.items[task].has_parent)
            vec_push(&splice.initial, task);
        if (!dag->nodes.items[task].has_child)
            vec_push(&splice.terminal, task);
    }
    return splice;
}

static int declare_splice(Dag *dag, char *rest)
{
    Scope *outer = dag->scope;
    const char *name = lines_word(&rest), *file = lines_path(&rest);
    const char *folder = lines_take(&rest, "DIR") ? lines_path(&rest) : "";
    if (!file || !folder || *rest) {
        DAG_NOTE(dag, PROBLEM_BROKEN, "write SPLICE NAME FILE, perhaps followed by DIR FOLDER");
        return 0;
    }
    if (strlen(outer->prefix) + strlen(name) > LONGEST_PREFIX)
        return error_set(dag->reading->error, ERROR_INPUT,
                         "%s:%u: the names of nested splices are longer than the limit of %d bytes",
                         dag->place.file, dag->place.line, LONGEST_PREFIX);
    if (names_find(&dag->reading->workflow->task_names, dag_scoped_name(dag, name)) != NO_INDEX ||
        names_intern(&outer->splice_names, name) < outer->splices.count) {
        DAG_NOTE(dag, PROBLEM_BROKEN, "the name '%s' is taken by an earlier node or splice", name);
        return 0;
    }
    char *prefix = text_format("%s%s+", outer->prefix, name);
    char *inner_folder = text_format("%s", path_join(&dag->path, outer->folder, folder));
    Scope inner = {.prefix = prefix, .folder = inner_folder};
    uint32_t first = dag->reading->workflow->graph.task_count;
    dag->scope = &inner;
    int result = read_nested(dag, dag_path(dag, file), NULL);
    dag->scope = outer;
    vec_push(&outer->splices, close_splice(dag, &inner, first));
    scope_free(&inner);
    free(prefix);
    free(inner_folder);
    return result;
}

static int skip_declaration(Dag *dag, Lines *lines, char *rest)
{
    lines_word(&rest);
    char *closer = strpbrk(rest, "{@") ? description_closer(lines_path(&rest)) : NULL;
    int result = closer ? read_inline(dag, lines, closer, NULL, &rest) : 0;
    free(closer);
    return result;
}

static int read_line(Dag *dag, Lines *lines, char *rest, Pass pass)
{
    const char *keyword = lines_word(&rest);
    if (!keyword)
        return 0;
    Declaration declaration = find_declaration(keyword, strlen(keyword));
    if (declaration == DECLARE_INCLUDE) {
        const char *file = lines_path(&rest);
        if (file && !*rest)
            return read_nested(dag, dag_path(dag, file), &pass);
        DAG_NOTE(dag, PROBLEM_BROKEN, "write INCLUDE FILE");
    } else if (pass == PASS_COMMANDS) {
        if (declaration <= DECLARE_DESCRIPTION)
            return skip_declaration(dag, lines, rest);
        if (declaration == DECLARE_NOTHING && !dag_read_command(dag, keyword, rest))
            DAG_NOTE(dag, PROBLEM_BROKEN, "unknown DAGMan command '%.60s'", keyword);
    } else if (declaration <= DECLARE_SUBDAG) {
        return declare_node(dag, lines, declaration, rest);
    } else if (declaration == DECLARE_SPLICE) {
        return declare_splice(dag, rest);
    } else if (declaration == DECLARE_CONFIG) {
        dag_read_config(dag, rest);
    }
    return 0;
}

static int read_pass(Dag *dag, Input *input, Pass pass)
{
    Reading *reading = dag->reading;
    uint32_t file = builder_source(&reading->builder, input->path);
    Lines lines = {.input = input, .place.file = names_at(&reading->workflow->sources, file)};
    int more;
    for (char *line; (more = lines_next(&lines, &line, reading->error)) > 0;) {
        dag->place = lines.place;
        dag->file = file;
        more = read_line(dag, &lines, line, pass) < 0 ? -1 : reading_check_progress(reading);
        if (more == 0 && dag->applications > MOST_APPLICATIONS)
            more = error_set(reading->error, ERROR_INPUT,
                             "%s:%u: ALL_NODES and splices stand for more than the limit of %d nodes in all",
                             lines.place.file, lines.place.line, MOST_APPLICATIONS);
        if (more < 0)
            break;
    }
    vec_free(&lines.joined);
    return more;
}

// DAGMan goes on from the rescue file with the highest number. It lies beside the DAG's file, which for a
// sub-DAG need not be in the working folder.
static int read_rescue(Dag *dag)
{
    enum {
        USUAL_LAST_RESCUE = 100
    };
    char *name = NULL;
    for (unsigned number = 1, last = USUAL_LAST_RESCUE; number <= last; number++) {
        char *candidate = text_format("%s.rescue%03u", dag->reading->input.path, number);
        bool exists = access(candidate, F_OK) == 0;
        last += exists && number == last;
        free(exists ? name : candidate);
        name = exists ? candidate : name;
    }
    if (!name)
        return 0;
    Pass pass = PASS_COMMANDS;
    dag->in_rescue = true;
    dag->place = reading_place(dag->reading, 0);
    DAG_NOTE(dag, PROBLEM_WARNING,
             "the nodes that %s marks as done are not run again, unless you give --fresh", basename(name));
    int result = read_nested(dag, name, &pass);
    free(name);
    return result;
}

static void dag_free(Dag *dag)
{
    for (size_t i = 0; i < dag->sources.count; i++) {
        if (dag->sources.items[i].description)
            description_free(dag->sources.items[i].description);
        free(dag->sources.items[i].description);
    }
    vec_free(&dag->sources);
    vec_free(&dag->nodes);
    names_free(&dag->source_names);
    names_free(&dag->folders);
    names_free(&dag->categories);
    vec_free(&dag->name);
    vec_free(&dag->path);
    vec_free(&dag->parents);
    vec_free(&dag->children);
    vec_free(&dag->chosen);
    vec_free(&dag->category_limits);
    vec_free(&dag->environment.text);
    submit_free(&dag->submit);
    arena_free(&dag->arena);
}

int dag_read(Reading *reading)
{
    reading->workflow->format = "dagman";
    if (dag_check_size(reading) < 0 || input_rewind(&reading->input, reading->error) < 0)
        return -1;
    Scope top = {.prefix = "", .folder = ""};
    Dag dag = {.reading = reading, .scope = &top};
    names_intern(&dag.folders, "");
    submit_begin(&dag.submit, reading->problems);
    int result = read_scope(&dag, &reading->input);
    if (result == 0)
        result = read_rescue(&dag);
    scope_free(&top);
    if (result == 0)
        result = dag_make_tasks(&dag);
    dag_free(&dag);
    return result;
}
