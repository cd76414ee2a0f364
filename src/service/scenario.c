#include "service/scenario.h"

#include <unistd.h>

#include "base/text.h"
#include "format/settings.h"
#include "format/workflow_reader.h"
#include "record/store.h"

static Settings *read_usual_settings(Error *error)
{
    Settings *usual = settings_load(NULL, error);
    if (!usual)
        return NULL;
    if (usual->cluster.node_count == 0) {
        settings_destroy(usual);
        error_set(error, ERROR_INPUT, "there are no nodes to simulate; name a file of them with --cluster");
        return NULL;
    }
    for (uint32_t i = 0; i < usual->cluster.node_count; i++)
        usual->cluster.nodes[i].may_switch = !usual->cluster.nodes[i].never_off;
    return usual;
}

static int read_clusters(Scenario *scenario, const ScenarioSources *sources, Error *error)
{
    const char *told_path = sources->cluster_path ? sources->cluster_path : sources->world_path;
    scenario->told = told_path ? settings_read_simulated(told_path, error) : read_usual_settings(error);
    if (!scenario->told)
        return -1;
    bool apart = sources->cluster_path && sources->world_path;
    scenario->truth = apart ? settings_read_simulated(sources->world_path, error) : scenario->told;
    if (!scenario->truth)
        return -1;
    if (apart && scenario->told->faults)
        return error_set(error, ERROR_INPUT, "%s states faults, but they belong in the --world file",
                         told_path);
    scenario->energy_note = text_format("from %s", scenario->truth->nodes_file);
    return 0;
}

// Takes nodes at even steps through the list, which keeps the mix. Copies of a node are NAME+1, NAME+2, ...
static void resize(Settings *settings, uint32_t count)
{
    Cluster *cluster = &settings->cluster;
    Node *nodes = ARENA_NEW(&settings->arena, Node, count);
    const char **type_names = ARENA_NEW(&settings->arena, const char *, cluster->type_count);
    Names types = {0};
    for (uint32_t i = 0, last = NO_INDEX, copies = 0; i < count; i++) {
        uint32_t origin = (uint32_t)((uint64_t)i * cluster->node_count / count);
        copies = origin == last ? copies + 1 : 0;
        last = origin;
        nodes[i] = cluster->nodes[origin];
        const char *type_name = cluster->type_names[nodes[i].type];
        nodes[i].type = names_intern(&types, type_name);
        type_names[nodes[i].type] = type_name;
        if (copies > 0) {
            char *name = text_format("%s+%u", nodes[i].name, copies);
            nodes[i].name = arena_copy_text(&settings->arena, name);
            free(name);
        }
    }
    cluster->nodes = nodes;
    cluster->node_count = count;
    cluster->type_names = type_names;
    cluster->type_count = (uint32_t)types.list.count;
    names_free(&types);
}

static int learn_from_file(Scenario *scenario, const char *path, Error *error)
{
    Workflow *earlier = workflow_read(path, error);
    if (!earlier)
        return -1;
    const Graph *graph = &earlier->graph;
    Timings timings = {0};
    for (uint32_t task = 0; earlier->runtime_s && task < graph->task_count; task++)
        if (graph->needs[task].role == ROLE_WORK && !isnan(earlier->runtime_s[task]))
            vec_push(&timings, (Timing){names_at(&earlier->task_names, task),
                                        graph->kind_names[graph->needs[task].kind], NULL,
                                        earlier->runtime_s[task], NAN});
    scenario->priors =
        priors_learn(scenario->workflow, &scenario->told->cluster, timings.items, timings.count);
    int result = timings.count > 0 ? 0 : error_set(error, ERROR_INPUT, "%s has no runtimes", path);
    vec_free(&timings);
    workflow_destroy(earlier);
    return result;
}

static void scale_all(double *seconds, uint32_t count, double scale)
{
    for (uint32_t i = 0; seconds && i < count; i++)
        seconds[i] *= scale;
}

int scenario_load(Scenario *scenario, const ScenarioSources *sources, Error *error)
{
    *scenario = (Scenario){.scale = sources->scale};
    if (read_clusters(scenario, sources, error) < 0)
        return -1;
    if (!(scenario->workflow = workflow_read(sources->workflow, error)))
        return -1;
    if (sources->nodes > 0) {
        resize(scenario->told, sources->nodes);
        if (scenario->truth != scenario->told)
            resize(scenario->truth, sources->nodes);
    }
    if (sources->history && learn_from_file(scenario, sources->history, error) < 0)
        return error_prefix(error, "--history");
    const Graph *graph = &scenario->workflow->graph;
    scale_all(scenario->workflow->runtime_s, graph->task_count, sources->scale);
    scale_all(scenario->priors.task_s, graph->task_count, sources->scale);
    scale_all(scenario->priors.kind_s, graph->kind_count, sources->scale);
    return 0;
}

void scenario_free(Scenario *scenario)
{
    workflow_destroy(scenario->workflow);
    if (scenario->truth != scenario->told)
        settings_destroy(scenario->truth);
    settings_destroy(scenario->told);
    priors_free(&scenario->priors);
    free(scenario->energy_note);
}
