#include "format/dagman/submit.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/paths.h"
#include "format/dagman/keys.h"

enum {
    DEEPEST_IF = 32,
    MOST_INCLUDES = 20
};

// Each bit stands for one level of if.
typedef struct {
    unsigned depth;
    uint64_t skipping, taken;
} Conditions;

static void run_statements(Submit *submit, const Description *description);

void submit_begin(Submit *submit, Problems *problems)
{
#define KEY_TEXT(name, text) text,
    static const char *const names[] = {EACH_KEY(KEY_TEXT)};
    *submit = (Submit){.macros = {.problems = problems, .job = 1}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        macros_key(&submit->macros, names[i], strlen(names[i]));
}

static void forget_included(Submit *submit)
{
    while (submit->included.count) {
        Description *description = submit->included.items[--submit->included.count];
        description_free(description);
        free(description);
    }
}

void submit_free(Submit *submit)
{
    forget_included(submit);
    macros_free(&submit->macros);
    vec_free(&submit->queue.keys);
    vec_free(&submit->queue.items.text);
    vec_free(&submit->vars);
    vec_free(&submit->included);
    vec_free(&submit->text);
}

static bool condition_holds(Submit *submit, const Statement *statement)
{
    Macros *macros = &submit->macros;
    char *rest = macros_expand(macros, statement->text, statement->place, &submit->text);
    bool is_negated = *rest == '!';
    rest = text_trim(rest + is_negated);
    if (lines_take(&rest, "defined")) {
        const Macro *macro = macros_get(macros, macros_key(macros, rest, strlen(rest)));
        bool was_expanded = strchr(statement->text, '$');
        return is_negated != (was_expanded ? *rest != '\0' : macro && *macro->value);
    }
    if (lines_take(&rest, "version")) // as for one that is newer than any
        return is_negated != (*rest == '>' || *rest == '!');
    double number = !strcasecmp(rest, "true") || !strcasecmp(rest, "yes") ? 1
                    : !*rest || !strcasecmp(rest, "false") || !strcasecmp(rest, "no")
                        ? 0
                        : macros_arithmetic(rest);
    if (isnan(number))
        problems_add(
            macros->problems, PROBLEM_UNSUPPORTED, statement->place,
            "this condition is more than true, false, a number or 'defined NAME'; give the choice with VARS");
    return is_negated != (number != 0);
}

static void follow_condition(Submit *submit, const Statement *statement, Conditions *conditions)
{
    bool opens = statement->kind == STATEMENT_IF;
    if (opens ? conditions->depth == DEEPEST_IF : conditions->depth == 0) {
        problems_add(submit->macros.problems, PROBLEM_BROKEN, statement->place,
                     opens ? "ifs are nested deeper than the limit of 32" : "this line follows no 'if'");
        return;
    }
    conditions->depth += opens;
    uint64_t level = UINT64_C(1) << conditions->depth;
    conditions->skipping &= ~level;
    if (statement->kind == STATEMENT_ENDIF) {
        conditions->taken &= ~level;
        conditions->depth--;
    } else if (!conditions->skipping && !(conditions->taken & level) &&
               (statement->kind == STATEMENT_ELSE || condition_holds(submit, statement))) {
        conditions->taken |= level;
    } else {
        conditions->skipping |= level;
    }
}

static void include(Submit *submit, const Statement *statement)
{
    Macros *macros = &submit->macros;
    char *rest = macros_expand(macros, statement->text, statement->place, &submit->text);
    bool is_optional = strncasecmp(rest, "ifexist", 7) == 0;
    rest = text_trim(rest + (is_optional ? 7 : 0));
    if (*rest != ':' || rest[strlen(rest) - 1] == '|') {
        problems_add(
            macros->problems, PROBLEM_UNSUPPORTED, statement->place,
            "reading a workflow runs no command; save the command's output, and write 'include : FILE'");
        return;
    }
    if (submit->included.count == MOST_INCLUDES) {
        problems_add(macros->problems, PROBLEM_BROKEN, statement->place,
                     "submit files include each other in a loop, or more than the limit of %d times",
                     MOST_INCLUDES);
        return;
    }
    Text path = {0};
    path_join(&path, submit->node->folder, text_trim(rest + 1));
    vec_push(&macros->owned, path.items);
    if (is_optional && access(path.items, F_OK) != 0)
        return;
    Description *description = NEW(Description, 1);
    vec_push(&submit->included, description);
    Error error;
    if (description_read_file(description, submit, path.items, &error) < 0)
        problems_add(macros->problems, PROBLEM_CANNOT_RUN, statement->place, "%s", error.message);
    else
        run_statements(submit, description);
}

static void set_vars(Submit *submit, const Description *description, bool appended)
{
    for (size_t i = submit->vars.count; i-- > 0;) {
        const Var *var = submit->vars.items[i];
        if (var->is_appended == appended || (appended && description->is_inline))
            macros_set(&submit->macros, var->key, var->value, description->place);
    }
}

static void run_statements(Submit *submit, const Description *description)
{
    Conditions conditions = {0};
    for (size_t i = 0; i < description->statements.count && !submit->macros.past_limit; i++) {
        const Statement *statement = &description->statements.items[i];
        if (statement->kind >= STATEMENT_IF && statement->kind <= STATEMENT_ENDIF)
            follow_condition(submit, statement, &conditions);
        else if (conditions.skipping || (submit->queue_statement && statement->kind != STATEMENT_QUEUE))
            continue;
        else if (statement->kind == STATEMENT_SET)
            macros_set(&submit->macros, statement->key, statement->text, statement->place);
        else if (statement->kind == STATEMENT_INCLUDE)
            include(submit, statement);
        else if (!submit->queue_statement)
            submit->queue_statement = statement;
        else
            problems_add(submit->macros.problems, PROBLEM_UNSUPPORTED, statement->place,
                         "DAGMan uses only one queue statement for a node; write one 'queue ... from', or "
                         "give each job its own node");
    }
    if (conditions.depth && !submit->macros.past_limit)
        problems_add(submit->macros.problems, PROBLEM_BROKEN, description->place, "an 'if' has no 'endif'");
}

static void set_number(Submit *submit, Key key, uint32_t number, bool changes)
{
    char *digits = submit->digits[key] + sizeof submit->digits[key] - 1;
    do
        *--digits = (char)('0' + number % 10);
    while (number /= 10);
    submit->macros.list.items[key] = (Macro){.value = digits, .job = submit->macros.job, .changes = changes};
}

static void set_process(Submit *submit, uint32_t process, uint32_t jobs_an_item)
{
    set_number(submit, KEY_PROCESS, process, false);
    set_number(submit, KEY_PROC_ID, process, false);
    set_number(submit, KEY_STEP, process % jobs_an_item, false);
    set_number(submit, KEY_ROW, process / jobs_an_item, false);
    set_number(submit, KEY_ITEM_INDEX, process / jobs_an_item, false);
}

uint32_t submit_prepare(Submit *submit, const Description *description, const NodeFacts *node)
{
    Macros *macros = &submit->macros;
    macros_next_job(macros);
    forget_included(submit);
    submit->node = node;
    submit->queue_statement = NULL;
    macros_set(macros, KEY_JOB, node->name, description->place);
    macros_set(macros, KEY_NODE_NAME, node->name, description->place);
    set_number(submit, KEY_RETRY, node->retry, true);
    set_number(submit, KEY_DAG_STATUS, node->dag_status, true);
    set_number(submit, KEY_FAILED_COUNT, node->failed_count, true);
    set_number(submit, KEY_DAGMAN_JOB_ID, node->dag_id, false);
    set_number(submit, KEY_CLUSTER, node->cluster, false);
    set_number(submit, KEY_CLUSTER_ID, node->cluster, false);
    set_process(submit, 0, 1);
    submit->vars.count = 0;
    for (const Var *var = node->vars; var; var = var->earlier)
        vec_push(&submit->vars, var);
    // DAGMan lets VARS override an inline description whichever way they are marked.
    if (!description->is_inline)
        set_vars(submit, description, false);
    run_statements(submit, description);
    set_vars(submit, description, true);
    if (!submit->queue_statement && !description->is_inline && !macros->past_limit)
        problems_add(macros->problems, PROBLEM_CANNOT_RUN, description->place,
                     "the submit file has no queue statement");
    return queue_read(submit, submit->queue_statement);
}

void submit_select(Submit *submit, uint32_t process)
{
    submit->macros.steps = 0;
    set_process(submit, process, submit->queue.count ? submit->queue.count : 1);
    if (submit->queue.items.count && submit->queue.count)
        queue_select_item(submit, process / submit->queue.count);
}
