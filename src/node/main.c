#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "node/node.h"

uint32_t node_number(const Node *node, StepWord word)
{
    return node->values[word] ? (uint32_t)strtoul(node->values[word], NULL, 10) : 0;
}

void node_complain(const char *format, ...)
{
    char message[1200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    dprintf(STDERR_FILENO, "wattflow: %s\n", message);
}

int node_enter(const char *folder)
{
    if (chdir(folder) == 0)
        return 0;
    node_complain("cannot enter %s: %s", folder, strerror(errno));
    return -1;
}

static void add_statement(Node *node, char *value)
{
    Statement statement = {.kind = (StatementKind)strtol(strsep(&value, " "), NULL, 10)};
    const char *name = strsep(&value, " ");
    if (!value)
        return;
    statement.key = macros_key(&node->submit.macros, name, strlen(name));
    statement.text = value;
    vec_push(&node->description.statements, statement);
}

static void take_word(Node *node, StepWord word, char *value, NodeScript **script, const Var ***last_var)
{
    node->values[word] = value;
    if (word == STEP_PRE || word == STEP_POST) {
        *script = word == STEP_PRE ? &node->pre : &node->post;
        (*script)->command = value;
    } else if (word == STEP_DEFER) {
        (*script)->defer = value;
    } else if (word == STEP_DEBUG) {
        (*script)->debug = value;
    } else if (word == STEP_ENVIRONMENT) {
        putenv(value);
    } else if (word == STEP_STATEMENT) {
        add_statement(node, value);
    } else if ((word == STEP_VAR || word == STEP_APPENDED_VAR) && strchr(value, '=')) {
        Var *var = ARENA_NEW(&node->arena, Var, 1);
        size_t length = strcspn(value, "=");
        *var = (Var){NULL, value + length + 1, macros_key(&node->submit.macros, value, length),
                     word == STEP_APPENDED_VAR};
        **last_var = var;
        *last_var = &var->earlier;
    }
}

static bool read_words(Node *node, char **words)
{
    NodeScript *script = &node->pre;
    const Var **last_var = &node->vars;
    for (; *words; words++) {
        size_t length = strcspn(*words, "=");
        StepWord word = 0;
        while (word < STEP_WORD_COUNT &&
               (strncmp(step_word_text(word), *words, length) != 0 || step_word_text(word)[length]))
            word++;
        if (word == STEP_WORD_COUNT || !(*words)[length])
            return false;
        take_word(node, word, *words + length + 1, &script, &last_var);
    }
    return node->values[STEP_NODE] && node->values[STEP_FOLDER];
}

static bool is_status(const Node *node, StepWord word, int result)
{
    return node->values[word] && strtol(node->values[word], NULL, 10) == result;
}

// The POST script has the last word, even over a job that failed.
static int run_steps(Node *node)
{
    if (node->pre.command) {
        node->pre_result = script_run(node, &node->pre);
        if (is_status(node, STEP_SKIP_STATUS, node->pre_result))
            return 0;
        bool goes_on = node->pre_result == 0 || (node->values[STEP_ALWAYS_POST] && node->post.command);
        if (!goes_on || is_status(node, STEP_ABORT_STATUS, node->pre_result))
            return node->pre_result;
    }
    node->job_result = node->pre_result ? RESULT_SKIPPED : jobs_run(node);
    return node->post.command ? script_run(node, &node->post) : node->job_result;
}

// A sub-DAG runs between its node's scripts, so each has a runner of its own.
static int run_one_script(Node *node)
{
    if (strcmp(node->values[STEP_ONLY], "pre") == 0)
        return script_run(node, &node->pre);
    node->pre_result = (int)node_number(node, STEP_PRE_RESULT);
    node->job_result = node->pre_result ? RESULT_SKIPPED : (int)node_number(node, STEP_RESULT);
    node->job_count = !node->pre_result;
    node->exit_counts[node->job_result & UINT8_MAX] = node->job_count;
    return script_run(node, &node->post);
}

int main(int argc, char **argv)
{
    static Node node;
    submit_begin(&node.submit, &node.problems);
    if (argc < 2 || !read_words(&node, argv + 1)) {
        node_complain("this program runs a DAG's node for wattflow, and is not for use by hand");
        process_exit(ERROR_INPUT);
    }
    if (node_enter(node.values[STEP_FOLDER]) < 0)
        process_exit(RESULT_NOT_STARTED);
    process_catch_signals();
    process_exit(node.values[STEP_ONLY] ? run_one_script(&node) : run_steps(&node));
}
