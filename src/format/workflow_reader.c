#include "format/workflow_reader.h"

#include <string.h>

#include "base/paths.h"
#include "base/text.h"
#include "format/dagman/dag.h"
#include "format/pegasus/abstract.h"
#include "model/condor_log.h"

// The first line that is neither blank nor a comment, in the block that has been read.
static const char *first_statement(const char *at)
{
    while (*(at += strspn(at, " \t\r\n")) == '#')
        at += strcspn(at, "\r\n");
    return at;
}

// Reads on through any length of comments, keeping them so that lines are still counted from the top.
static int find_start(Input *input, const char **start, Error *error)
{
    enum {
        ENOUGH_BYTES = 4096,
        LONGEST_PREAMBLE_MIB = 4
    };
    for (int more = 1; more > 0; more = input_more(input, error)) {
        *start = first_statement(input->at);
        if (input->end - *start >= ENOUGH_BYTES || (input->end - input->at) >> 20 >= LONGEST_PREAMBLE_MIB)
            return 0;
    }
    *start = first_statement(input->at);
    return error->kind == ERROR_NONE ? 0 : -1;
}

// Their times have colons, and would pass for rules.
static bool begins_like_a_log(const char *start)
{
    return condor_log_begins_event(start) || text_starts_with(start, "JobID|") ||
           text_starts_with(start, "task_id\t") || text_starts_with(start, "task_id,");
}

static int read_by_content(Reading *reading)
{
    Input *input = &reading->input;
    const char *start;
    if (find_start(input, &start, reading->error) < 0)
        return -1;
    if (start == input->end && input->end - input->at < 1 << 20)
        return error_set(reading->error, ERROR_INPUT, "%s is empty", input->path);
    if (begins_like_a_log(start))
        return error_set(reading->error, ERROR_INPUT,
                         "%s is the log of a run, not a workflow; give it to 'wattflow import'", input->path);
    if (*start == '<')
        return dax_read(reading);
    if (pegasus_yaml_recognise(start))
        return pegasus_yaml_read(reading);
    if (*start == '{' || *start == '[')
        return wfformat_read(reading);
    if (dag_recognise(start))
        return dag_read(reading);
    // The content says little, so the name chooses whose complaints will make the most sense.
    bool has_commands = strstr(start, "\n\t");
    if (!has_commands && reading_name_matches(reading, "*.dag?(.gz)"))
        return dag_read(reading);
    return !has_commands && reading_name_matches(reading, "*.y?(a)ml?(.gz)") ? pegasus_yaml_read(reading)
                                                                             : rules_read(reading);
}

static Workflow *read_in_folder(const char *path, const char *folder, const char *const *inherited,
                                Error *error)
{
    Reading reading = {.inherited = inherited, .folder = folder, .error = error};
    *error = (Error){0};
    char *absolute = realpath(folder, NULL);
    builder_begin(&reading.builder, basename(path), "wfformat", absolute ? absolute : folder);
    free(absolute);
    builder_source(&reading.builder, path);
    reading.workflow = reading.builder.workflow;
    reading.problems = &reading.workflow->problems;
    int result = input_open(&reading.input, path, error);
    if (result == 0)
        result = read_by_content(&reading);
    input_close(&reading.input);
    vec_free(&reading.kind);
    if (result < 0) {
        builder_abandon(&reading.builder);
        return NULL;
    }
    Workflow *workflow = builder_finish(&reading.builder);
    if (workflow_task_count(workflow) == 0 && workflow->problems.counts[PROBLEM_BROKEN] == 0)
        problems_add(&workflow->problems, PROBLEM_BROKEN, (Place){path, 0}, "the workflow has no tasks");
    return workflow;
}

Workflow *workflow_read_as_is(const char *path, Error *error)
{
    int length = (int)(basename(path) - path);
    char *folder = length ? text_format("%.*s", length, path) : text_format(".");
    Workflow *workflow = read_in_folder(path, folder, NULL, error);
    free(folder);
    return workflow;
}

Workflow *workflow_read_inner(const Workflow *outer, uint32_t task, Error *error)
{
    const TaskSetting *setting = outer->tasks[task].setting;
    Text folder = {0}, path = {0};
    path_join(&folder, outer->folder, setting && setting->folder ? setting->folder : "");
    Workflow *inner = read_in_folder(path_join(&path, folder.items, outer->tasks[task].command), folder.items,
                                     setting ? setting->environment : NULL, error);
    vec_free(&folder);
    vec_free(&path);
    return inner;
}

Workflow *workflow_read(const char *path, Error *error)
{
    Workflow *workflow = workflow_read_as_is(path, error);
    if (!workflow || problems_refuse(&workflow->problems, PROBLEM_BROKEN, error) == 0)
        return workflow;
    workflow_destroy(workflow);
    return NULL;
}
