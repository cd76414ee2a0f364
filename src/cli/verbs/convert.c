#include <fnmatch.h>
#include <string.h>

#include "base/system/places.h"
#include "cli/verb.h"
#include "format/workflow_reader.h"
#include "format/workflow_writer.h"
#include "report/draft.h"

static const Option options[] = {
    {"output", 'o', "FILE", "write to FILE (default: standard output)"},
    {"to", 0, "FORMAT", "wfformat or dot (default: dot for a FILE that ends in .dot or .gv, else wfformat)"},
    {0},
};

static int choose_dot(const Arguments *arguments, const char *path, bool *is_dot, Error *error)
{
    const char *format = arguments_get(arguments, "to"), *suffix = path ? strrchr(path, '.') : NULL;
    *is_dot = format ? !strcasecmp(format, "dot") || !strcasecmp(format, "graphviz")
                     : suffix && (!strcasecmp(suffix, ".dot") || !strcasecmp(suffix, ".gv"));
    if (!format && suffix && fnmatch(".@(svg|png|pdf|jpg)", suffix, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
        return error_set(error, ERROR_INPUT,
                         "Graphviz draws pictures: add --to dot, and pipe that into 'dot -T%s'", suffix + 1);
    if (format && !*is_dot && strcasecmp(format, "wfformat") != 0 && strcasecmp(format, "json") != 0)
        return error_set(error, ERROR_INPUT, "--to is wfformat or dot, and not '%s'", format);
    if (*is_dot && !path && arguments->json)
        return error_set(error, ERROR_INPUT,
                         "with --json, standard output is JSON; give the graph a file with -o");
    return 0;
}

static int refuse_overwriting(const Workflow *workflow, const char *path, Error *error)
{
    for (uint32_t i = 0; i < workflow->sources.list.count; i++)
        if (place_is_same_file(path, names_at(&workflow->sources, i)))
            return error_set(error, ERROR_INPUT, "%s is the workflow itself; choose another file", path);
    return 0;
}

static int write_workflow(const Workflow *workflow, const char *path, bool is_dot, Error *error)
{
    Output output = {.file = stdout};
    if (path && (refuse_overwriting(workflow, path, error) < 0 || draft_open(&output, path, error) < 0))
        return -1;
    (is_dot ? dot_write : wfformat_write)(workflow, output.file);
    return path ? output_close(&output, 0, error) : 0;
}

static int convert(const Arguments *arguments, Error *error)
{
    const char *path = arguments_get(arguments, "output");
    bool is_dot;
    if (path && arguments->operand_count > 1)
        return error_set(error, ERROR_INPUT, "name the output once, with -o or after the workflow");
    path = path ? path : arguments->operands[1];
    path = path && strcmp(path, "-") == 0 ? NULL : path;
    if (choose_dot(arguments, path, &is_dot, error) < 0)
        return -1;
    Workflow *workflow = workflow_read(arguments->operands[0], error);
    int result = workflow ? write_workflow(workflow, path, is_dot, error) : -1;
    if (result == 0 && path && arguments->json) {
        Json *document = json_new_map();
        json_set(document, "output", json_new_text(path));
        json_set(document, "format", json_new_text(is_dot ? "dot" : "wfformat"));
        json_set(document, "tasks", json_new_integer(workflow_task_count(workflow)));
        json_set(document, "edges", json_new_integer((int64_t)workflow_edge_count(workflow)));
        print_json(document);
    }
    workflow_destroy(workflow);
    return result;
}

const Verb verb_convert = {
    .name = "convert",
    .summary = "write a workflow as WfFormat 1.5 or Graphviz",
    .operands = "WORKFLOW [FILE]",
    .least_operands = 1,
    .most_operands = 2,
    .description =
        "WfFormat keeps the graph, the commands and the files, and reads back the same. Its paths start\n"
        "from the original's folder, so keep it there if it is to run.",
    .example = "wattflow convert montage.dag --to dot | dot -Tsvg > montage.svg",
    .options = {options},
    .run = convert,
};
