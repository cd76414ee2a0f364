#include "format/workflow_reader.h"

#include <libgen.h>
#include <string.h>

#include "format/reading.h"

static int read_by_content(Reading *reading)
{
    const char *start = reading->input.at + strspn(reading->input.at, " \t\r\n");
    if (*start != '{')
        return error_set(reading->error, ERROR_INPUT, "%s is not in a workflow format that wattflow knows",
                         reading->input.path);
    return wfformat_read(reading);
}

static void begin(Reading *reading, const char *path)
{
    char *for_folder = text_format("%s", path), *for_name = text_format("%s", path);
    char *folder = realpath(dirname(for_folder), NULL);
    builder_begin(&reading->builder, basename(for_name), "wfformat", folder ? folder : ".");
    builder_source(&reading->builder, path);
    reading->workflow = reading->builder.workflow;
    reading->problems = &reading->workflow->problems;
    free(folder);
    free(for_folder);
    free(for_name);
}

Workflow *workflow_read_as_is(const char *path, Error *error)
{
    Reading reading = {.error = error};
    begin(&reading, path);
    int result = input_open(&reading.input, path, error);
    if (result == 0)
        result = read_by_content(&reading);
    input_close(&reading.input);
    Workflow *workflow = builder_finish(&reading.builder);
    if (result == 0)
        return workflow;
    workflow_destroy(workflow);
    return NULL;
}

Workflow *workflow_read(const char *path, Error *error)
{
    Workflow *workflow = workflow_read_as_is(path, error);
    if (!workflow || problems_refuse(&workflow->problems, PROBLEM_BROKEN, error) == 0)
        return workflow;
    workflow_destroy(workflow);
    return NULL;
}
