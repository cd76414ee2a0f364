#include "service/check/check.h"

#include <string.h>
#include <unistd.h>

#include "format/settings/settings.h"
#include "format/workflow_reader.h"
#include "service/check/files.h"
#include "service/pool/census.h"
#include "service/run/here.h"

typedef struct {
    const Cluster *cluster;
    Problems *problems; // of the outermost workflow
    Names files;        // that have been checked, each with its folder
    VEC(bool) is_open;
    unsigned depth;
} Nesting;

static bool fits(const TaskNeeds *needs, const Node *node)
{
    return needs->cores <= node->cores && needs->gpus <= node->gpus &&
           (!node->memory_mib || needs->memory_mib <= node->memory_mib);
}

static void note_misfit(Workflow *workflow, uint32_t task, const Cluster *cluster)
{
    const TaskNeeds *needs = &workflow->graph.needs[task];
    Node most = {0};
    for (const Node *node = cluster->nodes; node < cluster->nodes + cluster->node_count; node++) {
        uint32_t memory_mib = node->memory_mib ? node->memory_mib : UINT32_MAX;
        most.cores = node->cores > most.cores ? node->cores : most.cores;
        most.gpus = node->gpus > most.gpus ? node->gpus : most.gpus;
        most.memory_mib = memory_mib > most.memory_mib ? memory_mib : most.memory_mib;
    }
    char *lack =
        needs->cores > most.cores ? text_format("%u cores, and the most is %u", needs->cores, most.cores)
        : needs->gpus > most.gpus
            ? text_format("%u GPUs, and the most that the settings give a node is %u", needs->gpus, most.gpus)
        : needs->memory_mib > most.memory_mib
            ? text_format("%u MiB of memory, and the most is %u", needs->memory_mib, most.memory_mib)
            : text_format("%u cores, %u GPUs and %u MiB of memory on one node", needs->cores, needs->gpus,
                          needs->memory_mib);
    problems_add(&workflow->problems, PROBLEM_CANNOT_RUN, workflow_place(workflow, task),
                 "'%s' fits no node: it needs %s", names_at(&workflow->task_names, task), lack);
    free(lack);
}

static void check_fit(Workflow *workflow, const Cluster *cluster)
{
    for (uint32_t task = 0, node = 0; task < workflow->graph.task_count; task++) {
        const TaskNeeds *needs = &workflow->graph.needs[task];
        if (needs->role != ROLE_WORK)
            continue;
        // The node that fitted the last task is tried first.
        uint32_t tried = 0;
        for (; tried < cluster->node_count && !fits(needs, &cluster->nodes[node]); tried++)
            node = (node + 1) % cluster->node_count;
        if (tried == cluster->node_count)
            note_misfit(workflow, task, cluster);
    }
}

static void check_nested(Nesting *nesting, Workflow *workflow);

static void check_inner_file(Nesting *nesting, const Workflow *workflow, uint32_t task)
{
    Error error;
    Workflow *inner = workflow_read_inner(workflow, task, &error);
    if (!inner) {
        problems_add(nesting->problems, PROBLEM_CANNOT_RUN, workflow_place(workflow, task), "%s",
                     error.message);
        return;
    }
    nesting->depth++;
    check_nested(nesting, inner);
    nesting->depth--;
    for (size_t i = 0; i < inner->problems.list.count; i++) {
        const Problem *problem = &inner->problems.list.items[i];
        problems_add(nesting->problems,
                     problem->level == PROBLEM_BROKEN ? PROBLEM_CANNOT_RUN : problem->level, problem->place,
                     "%s", problem->message);
    }
    workflow_destroy(inner);
}

// An earlier task may yet write the file. If it is there, it is checked as it is now.
static void check_subflow(Nesting *nesting, const Workflow *workflow, uint32_t task)
{
    const char *name = workflow->tasks[task].command;

    Place place = workflow_place(workflow, task);
    if (!name || task_rules(&workflow->tasks[task])->is_done)
        return;
    Text path = {0};
    char *file = realpath(check_full_path(&path, workflow, task, name), NULL);
    char *folder = realpath(check_full_path(&path, workflow, task, ""), NULL);
    if (!file || !folder) {
        bool may_be_made =
            lists_length(&workflow->graph.parents, task) || check_may_be_made(workflow, task, name);
        problems_add(nesting->problems, may_be_made ? PROBLEM_WARNING : PROBLEM_CANNOT_RUN, place,
                     "the inner workflow '%s' is missing%s", name,
                     may_be_made ? ", so an earlier step must write it" : "");
    } else {
        path.count = 0;
        text_add_format(&path, "%s\n%s", file, folder);
        uint32_t number = names_intern(&nesting->files, text_string(&path));
        if (nesting->depth == DEEPEST_SUBFLOW ||
            (number < nesting->is_open.count && nesting->is_open.items[number])) {
            problems_add(nesting->problems, PROBLEM_CANNOT_RUN, place,
                         "'%s' runs itself in a loop, or is nested deeper than the limit of %d", name,
                         DEEPEST_SUBFLOW);
        } else if (number == nesting->is_open.count) {
            vec_push(&nesting->is_open, true);
            check_inner_file(nesting, workflow, task);
            nesting->is_open.items[number] = false;
        }
    }
    free(file);
    free(folder);
    vec_free(&path);
}

static void check_nested(Nesting *nesting, Workflow *workflow)
{
    check_fit(workflow, nesting->cluster);
    check_writers(workflow);
    if (workflow->is_abstract)
        return;
    check_programs(workflow);
    // An inner workflow may read what the outer one writes.
    if (nesting->depth == 0)
        check_inputs(workflow);
    for (uint32_t task = 0; task < workflow->graph.task_count; task++)
        if (workflow->graph.needs[task].role == ROLE_SUBFLOW)
            check_subflow(nesting, workflow, task);
}

void check_workflow(Workflow *workflow, const Cluster *cluster)
{
    Nesting nesting = {.cluster = cluster, .problems = &workflow->problems};
    check_nested(&nesting, workflow);
    names_free(&nesting.files);
    vec_free(&nesting.is_open);
}

static int check_for_pool(Workflow *workflow, EngineChoice engine, Settings *settings, Error *error)
{
    BatchSurvey survey;
    int result = engine.batch->system->survey(NULL, &survey, error);
    if (result < 0)
        error_prefix(error, "cannot reach the pool");
    else if (engine.batch->narrow)
        result = engine.batch->narrow(settings, workflow, &survey, error);
    if (result == 0) {
        census_merge(settings, &survey);
        Cluster job_view = census_job_view(&settings->cluster, &survey, &settings->arena);
        fit_check(workflow, engine, &survey, &job_view);
    }
    batch_survey_free(&survey);
    return result;
}

Workflow *check_file(const CheckRequest *request, Error *error)
{
    Settings *settings = settings_load(request->cluster_path, error);
    Workflow *workflow = settings ? workflow_read_as_is(request->path, error) : NULL;
    if (workflow && request->engine.batch) {
        if (check_for_pool(workflow, request->engine, settings, error) < 0) {
            workflow_destroy(workflow);
            workflow = NULL;
        }
    } else if (workflow) {
        if (settings->cluster.node_count == 0 ||
            (!request->cluster_path && settings->cluster.node_count == 1))
            here_choose_node(settings, request->jobs);
        check_workflow(workflow, &settings->cluster);
    }
    settings_destroy(settings);
    return workflow;
}
