// HTCondor's file transfer, for pools with no shared file system. It carries the files that tasks declare.
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/paths.h"
#include "base/text.h"
#include "engine/htcondor/jobs.h"

// Why HTCondor's lists cannot hold this name, or NULL.
static const char *objection(const char *name)
{
    size_t length = strlen(name);
    if (name[strcspn(name, ",\"$\\\n\r")])
        return "has a comma, a double quote, a dollar, a backslash or a new line in its name";
    if (isspace((unsigned char)*name) || (length && isspace((unsigned char)name[length - 1])))
        return "begins or ends with a space";
    if (text_starts_with(name, "../") || strstr(name, "/../") || strstr(name, "://"))
        return "lies outside the working folder";
    return NULL;
}

// A program that is named by a path from the working folder goes with the job. To release with free().
static char *own_program(const Task *task)
{
    size_t length = task->word_count ? strlen(task->command) : strcspn(task->command, " \t\n;&|<>()'\"$=");
    return *task->command != '/' && memchr(task->command, '/', length)
               ? memory_checked(strndup(task->command, length))
               : NULL;
}

static void check_name(Workflow *workflow, uint32_t task, const char *name, bool is_output)
{
    const char *fault = *name != '/' ? objection(name) : is_output ? "lies outside the working folder" : NULL;
    if (fault)
        problems_add(&workflow->problems, PROBLEM_CANNOT_RUN, workflow_place(workflow, task),
                     "HTCondor cannot transfer '%s', which %s", name, fault);
}

void transfer_check(Workflow *workflow)
{
    if (workflow->file_names.list.count == 0 || strcmp(workflow->format, "dagman") == 0) {
        problems_add(
            &workflow->problems, PROBLEM_CANNOT_RUN, (Place){0},
            "the pool's nodes do not share this folder, and the workflow does not list its tasks' files; "
            "add --files shared if they do, or give a DAG to 'wattflow steer'");
        return;
    }
    for (uint32_t task = 0; task < workflow->graph.task_count; task++) {
        if (workflow->graph.needs[task].role != ROLE_WORK || !workflow->tasks[task].command)
            continue;
        for (uint32_t i = workflow->inputs.start[task]; i < workflow->inputs.start[task + 1]; i++)
            check_name(workflow, task, names_at(&workflow->file_names, workflow->inputs.items[i]), false);
        for (uint32_t i = workflow->outputs.start[task]; i < workflow->outputs.start[task + 1]; i++)
            check_name(workflow, task, names_at(&workflow->file_names, workflow->outputs.items[i]), true);
        char *program = own_program(&workflow->tasks[task]);
        if (program)
            check_name(workflow, task, program, false);
        free(program);
    }
}

// An input with an absolute path is taken to be on every node.
static void add_name(Text *list, const char *name)
{
    if (*name != '/')
        text_add_format(list, "%s, ", path_plain(name));
}

void transfer_add_lists(Text *description, const Jobs *jobs, const Job *job)
{
    const Workflow *workflow = jobs->roster.workflows.items[job->workflow];
    const Lists *inputs = &workflow->inputs, *outputs = &workflow->outputs;
    const char *folder = jobs->roster.scripts.folder;
    char *program = own_program(&workflow->tasks[job->task]);
    text_add_format(description, "inputs_%" PRIu64 " = ", job->serial);
    if (program)
        add_name(description, program);
    free(program);
    for (uint32_t i = inputs->start[job->task]; i < inputs->start[job->task + 1]; i++)
        add_name(description, names_at(&workflow->file_names, inputs->items[i]));
    const Names *wrappers = &jobs->roster.scripts.wrappers;
    for (uint32_t i = 0; i < wrappers->list.count; i++)
        text_add_format(description, "%s/%s, ", folder, names_at(wrappers, i));
    text_add_format(description, "%s/environment, %s/%" PRIu64 ".sh\noutputs_%" PRIu64 " = ", folder, folder,
                    job->serial, job->serial);
    for (uint32_t i = outputs->start[job->task]; i < outputs->start[job->task + 1]; i++)
        add_name(description, names_at(&workflow->file_names, outputs->items[i]));
    if (wrappers->list.count)
        text_add_format(description, "%s/%" PRIu64 ".report, ", folder, job->serial);
    // An empty list would bring back every new file.
    text_add_format(description, "%s/%" PRIu64 ".sh\n", folder, job->serial);
}
