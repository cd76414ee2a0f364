// A PRE or POST script. Its words are split at white space, with no quoting, and a word such as $JOB is
// replaced only if it stands alone.
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "node/node.h"

static void add_exit_codes(const Node *node, bool with_counts, Text *word)
{
    const char *separator = "";
    for (unsigned code = 0; code < COUNT_OF(node->exit_counts); code++) {
        if (!node->exit_counts[code])
            continue;
        text_add_format(word, "%s%u", separator, code);
        if (with_counts)
            text_add_format(word, ":%u", node->exit_counts[code]);
        separator = ",";
    }
}

static bool add_result_macro(const Node *node, const char *name, Text *word)
{
    if (!strcasecmp(name, "RETURN"))
        text_add_format(word, "%d", node->job_result);
    else if (!strcasecmp(name, "PRE_SCRIPT_RETURN"))
        text_add_format(word, "%d", node->pre.command ? node->pre_result : -1);
    else if (!strcasecmp(name, "SUCCESS"))
        text_add(word, node->job_result ? "False" : "True");
    else if (!strcasecmp(name, "JOBID"))
        text_add_format(word, "%u.%u", node_number(node, STEP_CLUSTER),
                        node->job_count ? node->job_count - 1 : 0);
    else if (!strcasecmp(name, "CLUSTERID"))
        text_add_format(word, "%u", node_number(node, STEP_CLUSTER));
    else if (!strcasecmp(name, "JOB_COUNT"))
        text_add_format(word, "%u", node->job_count);
    else if (!strcasecmp(name, "JOB_ABORT_COUNT"))
        text_add_format(word, "%u", node->aborted_count);
    else if (!strcasecmp(name, "EXIT_CODES") || !strcasecmp(name, "EXIT_CODE_COUNTS"))
        add_exit_codes(node, strcasecmp(name, "EXIT_CODES") != 0, word);
    else
        return false;
    return true;
}

static bool add_macro(const Node *node, const NodeScript *script, const char *name, Text *word)
{
    static const struct {
        const char *name;
        StepWord word;
    } given[] = {{"JOB", STEP_NODE},
                 {"NODE", STEP_NODE},
                 {"RETRY", STEP_RETRY},
                 {"MAX_RETRIES", STEP_MAX_RETRIES},
                 {"DAG_STATUS", STEP_DAG_STATUS},
                 {"FAILED_COUNT", STEP_FAILED_COUNT},
                 {"DONE_COUNT", STEP_DONE_COUNT},
                 {"FUTILE_COUNT", STEP_FUTILE_COUNT},
                 {"QUEUED_COUNT", STEP_QUEUED_COUNT},
                 {"NODE_COUNT", STEP_NODE_COUNT},
                 {"DAGID", STEP_DAG_ID}};
    for (size_t i = 0; i < COUNT_OF(given); i++)
        if (strcasecmp(name, given[i].name) == 0) {
            text_add(word, node->values[given[i].word] ? node->values[given[i].word] : "0");
            return true;
        }
    return script == &node->post && add_result_macro(node, name, word);
}

// DAGMan looks for the script in the node's folder, and not on PATH.
static void split_command(const Node *node, const NodeScript *script, Words *words)
{
    char *command = text_format("%s", script->command), *rest = command;
    for (const char *word; (word = lines_word(&rest)); words_end(words)) {
        if (!words->count && !strchr(word, '/'))
            text_add(&words->text, "./");
        if (*word != '$' || !add_macro(node, script, word + 1, &words->text))
            text_add(&words->text, word);
    }
    free(command);
}

static void open_debug_file(const char *debug, int streams[3])
{
    const char *path = strchr(debug, ' ');
    int fd = path ? open(path + 1, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666) : -1;
    for (; *debug == '1' || *debug == '2'; debug++)
        streams[*debug - '0'] = fd;
}

int script_run(const Node *node, const NodeScript *script)
{
    Words words = {0};
    Arena arena = {0};
    split_command(node, script, &words);
    const char **list = words_to_list(&words, &arena);
    int streams[3] = {-1, -1, -1}, result = RESULT_NOT_STARTED;
    if (script->debug)
        open_debug_file(script->debug, streams);
    while (!stop_signal && words.count) {
        result = process_run(list, NULL, streams);
        char *seconds;
        if (!script->defer || result != strtol(script->defer, &seconds, 10))
            break;
        sleep((unsigned)strtoul(seconds, NULL, 10));
    }
    if (result != 0)
        node_complain("the %s script %s ended with %d", script == &node->pre ? "PRE" : "POST",
                      script->command, result);
    vec_free(&words.text);
    arena_free(&arena);
    return result;
}
