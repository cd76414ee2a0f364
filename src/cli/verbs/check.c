#include "service/check/check.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/printable.h"
#include "cli/choices.h"

static const Option options[] = {
    {"cluster", 0, "FILE", "the nodes that tasks must fit (default: the settings' nodes, or this machine)"},
    {"jobs", 'j', "N", "take this machine to have N cores, as for run"},
    {0},
};

static const char *const level_names[PROBLEM_LEVELS] = {"broken", "cannot_run", "unsupported", "warning"};

static void add_problem(Json *list, const Problem *problem)
{
    Json *entry = json_append(list, json_new_map());
    json_set(entry, "level", json_new_text(level_names[problem->level]));
    json_set(entry, "file", json_new_text(problem->place.file));
    json_set(entry, "line", problem->place.line ? json_new_integer(problem->place.line) : NULL);
    json_set(entry, "message", json_new_text(problem->message));
}

// Warnings are kept apart, so that a workflow that can run has no problems.
static void print_document(const Workflow *workflow)
{
    const Problems *problems = &workflow->problems;
    Json *document = json_new_map();
    json_set(document, "name", json_new_text(workflow->name));
    json_set(document, "format", json_new_text(workflow->format));
    json_set(document, "tasks", json_new_integer(workflow_task_count(workflow)));
    json_set(document, "edges", json_new_integer((int64_t)workflow_edge_count(workflow)));
    json_set(document, "can_run", json_new_bool(problems_count(problems, PROBLEM_UNSUPPORTED) == 0));
    Json *faults = json_set(document, "problems", json_new_list());
    Json *warnings = json_set(document, "warnings", json_new_list());
    for (size_t i = 0; i < problems->list.count; i++)
        add_problem(problems->list.items[i].level == PROBLEM_WARNING ? warnings : faults,
                    &problems->list.items[i]);
    json_set(document, "not_listed",
             json_new_integer((int64_t)(problems_count(problems, PROBLEM_WARNING) - problems->list.count)));
    print_json(document);
}

static void print_unreadable(const char *path, const Error *error)
{
    Json *document = json_new_map();
    json_set(document, "error", json_new_text(error->message));
    json_set(document, "tasks", NULL);
    json_set(document, "edges", NULL);
    json_set(document, "can_run", json_new_bool(false));
    add_problem(json_set(document, "problems", json_new_list()),
                &(Problem){PROBLEM_BROKEN, {path, 0}, error->message});
    print_json(document);
    print_error(error);
}

static void list_problems(const Problems *problems)
{
    static const char *const labels[PROBLEM_LEVELS] = {"error", "error", "cannot run", "warning"};
    for (ProblemLevel level = PROBLEM_BROKEN; level < PROBLEM_LEVELS; level++) {
        size_t shown = 0;
        for (size_t i = 0; i < problems->list.count; i++) {
            if (problems->list.items[i].level != level)
                continue;
            char *line = problem_describe(&problems->list.items[i]);
            fprintf(stderr, "%s: %s\n", labels[level], line);
            free(line);
            shown++;
        }
        if (shown < problems->counts[level])
            fprintf(stderr, "%s: and %zu more\n", labels[level], problems->counts[level] - shown);
    }
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static void print_verdict(const char *path, const Workflow *workflow)
{
    uint32_t tasks = workflow_task_count(workflow);
    uint64_t edges = workflow_edge_count(workflow);
    size_t count = problems_count(&workflow->problems, PROBLEM_UNSUPPORTED);
    Text line = {0};
    text_add_printable(&line, path);
    text_add_format(&line, " (%s): %u task%s, %" PRIu64 " edge%s, ", workflow->format, tasks, plural(tasks),
                    edges, plural(edges));
    if (count == 0)
        text_add(&line, "no problems");
    else
        text_add_format(&line, "%zu problem%s%s", count, plural(count),
                        workflow->problems.counts[PROBLEM_BROKEN]
                            ? ""
                            : "; it cannot run here, but can be simulated or converted");
    puts(text_string(&line));
    vec_free(&line);
}

static int check(const Arguments *arguments, Error *error)
{
    double jobs = 0;
    if (arguments_positive(arguments, "jobs", QUANTITY_COUNT, &jobs, error) < 0)
        return -1;
    CheckRequest request = {
        arguments->operands[0], arguments_get(arguments, "cluster"), (uint32_t)fmin(jobs, UINT16_MAX), {0}};
    if (engine_from_arguments(&request.engine, arguments, error) < 0)
        return -1;
    Workflow *workflow = check_file(&request, error);
    if (!workflow && arguments->json)
        print_unreadable(request.path, error);
    if (!workflow)
        return arguments->json ? (int)error->kind : -1;
    list_problems(&workflow->problems);
    if (arguments->json)
        print_document(workflow);
    else
        print_verdict(request.path, workflow);
    int status = problems_count(&workflow->problems, PROBLEM_CANNOT_RUN) ? ERROR_INPUT : 0;
    workflow_destroy(workflow);
    return status;
}

const Verb verb_check = {
    .name = "check",
    .summary = "find a workflow's faults before it runs",
    .operands = "WORKFLOW",
    .least_operands = 1,
    .most_operands = 1,
    .description =
        "Reports cycles, unknown tasks, files with two writers, missing programs and inputs, and tasks\n"
        "that fit no node, and then exits with 2. It also says what 'run' cannot honour. It runs nothing.",
    .example = "wattflow check montage.dag",
    .options = {options, engine_options},
    .run = check,
};
