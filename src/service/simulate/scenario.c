#include "service/simulate/scenario.h"

#include <string.h>
#include <unistd.h>

#include "base/printable.h"
#include "engine/sim/sim.h"
#include "format/flatten.h"
#include "format/settings/settings.h"
#include "format/workflow_reader.h"
#include "record/stored.h"
#include "report/simulation.h"
#include "service/rerun/rerun.h"

#define OWN_SETTINGS "the run's settings"
#define MOST_RESUMES 1000

// Every node may be switched, as in a file that is given for a simulation.
static Settings *read_default_settings(const char *own_text, Error *error)
{
    Settings *settings =
        own_text ? settings_parse(OWN_SETTINGS, own_text, error) : settings_load(NULL, error);
    if (!settings)
        return NULL;
    if (settings->cluster.node_count == 0) {
        settings_destroy(settings);
        error_set(error, ERROR_INPUT,
                  "there are no nodes to simulate; name a file of them with --cluster, such as one of "
                  "examples/clusters");
        return NULL;
    }
    for (uint32_t i = 0; i < settings->cluster.node_count; i++)
        settings->cluster.nodes[i].may_switch = !settings->cluster.nodes[i].never_off;
    return settings;
}

static bool uses_own_nodes(const ScenarioSources *sources)
{
    return !sources->cluster_path && !sources->world_path;
}

// `run` is NULL for a workflow's file.
static int read_clusters(Scenario *scenario, const ScenarioSources *sources, StoredRun *run, Error *error)
{
    const char *told_path = sources->cluster_path ? sources->cluster_path : sources->world_path;
    scenario->told = sources->own_settings ? settings_parse(OWN_SETTINGS, sources->own_settings, error)
                     : told_path           ? settings_read_simulated(told_path, error)
                                 : read_default_settings(run ? stored_text(run, "settings") : NULL, error);
    if (!scenario->told)
        return -1;
    bool apart = sources->cluster_path && sources->world_path;
    scenario->truth = apart ? settings_read_simulated(sources->world_path, error) : scenario->told;
    if (!scenario->truth)
        return -1;
    if (apart && scenario->told->faults)
        return error_set(error, ERROR_INPUT, "%s states faults, but they belong in the --world file",
                         told_path);
    const Cluster *cluster = &scenario->truth->cluster;
    uint32_t assumed = 0;
    for (uint32_t i = 0; i < cluster->node_count; i++)
        assumed += cluster->nodes[i].watts_assumed;
    scenario->energy_note = assumed ? text_format("from %s, with assumed watts for %u of %u nodes",
                                                  scenario->truth->nodes_file, assumed, cluster->node_count)
                                    : text_format("from %s", scenario->truth->nodes_file);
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
        if (copies > 0)
            nodes[i].name = text_format_in(&settings->arena, "%s+%u", nodes[i].name, copies);
    }
    cluster->nodes = nodes;
    cluster->node_count = count;
    cluster->type_names = type_names;
    cluster->type_count = (uint32_t)types.list.count;
    names_free(&types);
}

static int learn_from_workflow(Scenario *scenario, const Workflow *earlier, const char *name, Error *error)
{
    const Graph *graph = &earlier->graph;
    Timings timings = {0};
    for (uint32_t task = 0; earlier->runtime_s && task < graph->task_count; task++)
        if (graph->needs[task].role == ROLE_WORK && !isnan(earlier->runtime_s[task]))
            vec_push(&timings,
                     (Timing){names_at(&earlier->task_names, task),
                              graph->kind_names[graph->needs[task].kind], NULL, earlier->runtime_s[task], 0});
    scenario->priors =
        priors_learn(scenario->workflow, &scenario->told->cluster, timings.items, timings.count);
    int result = timings.count > 0 ? 0 : error_set(error, ERROR_INPUT, "%s has no runtimes", name);
    vec_free(&timings);
    return result;
}

static int learn_from_file(Scenario *scenario, const char *path, Error *error)
{
    Workflow *earlier = workflow_read(path, error);
    int result = earlier ? learn_from_workflow(scenario, earlier, path, error) : -1;
    workflow_destroy(earlier);
    return result;
}

// Those of the runs that it resumed come first. One that has been deleted ends the search.
static int read_timings(StoredRun *run, Arena *arena, Timings *timings, Error *error)
{
    int result = stored_timings(run, arena, timings, error);
    const char *id = stored_text(run, "resumes");
    StoredRun *earlier;
    for (int i = 0; result == 0 && id && i < MOST_RESUMES && (earlier = stored_open(id, &(Error){0})); i++) {
        Timings later = *timings;
        *timings = (Timings){0};
        result = stored_timings(earlier, arena, timings, error);
        for (size_t j = 0; j < later.count; j++)
            vec_push(timings, later.items[j]);
        vec_free(&later);
        id = stored_text(earlier, "resumes");
        id = id ? arena_copy_text(arena, id) : NULL;
        stored_close(earlier);
    }
    return result;
}

static int learn_from_run(StoredRun *run, const Workflow *workflow, const Cluster *cluster, Priors *priors,
                          Error *error)
{
    Arena arena = {0};
    Timings timings = {0};
    int result = read_timings(run, &arena, &timings, error);
    if (result == 0)
        *priors = priors_learn(workflow, cluster, timings.items, timings.count);
    vec_free(&timings);
    arena_free(&arena);
    return result;
}

// A file wins over a run of the same name.
bool scenario_names_a_run(const char *name)
{
    return access(name, F_OK) != 0 &&
           (strcmp(name, "last") == 0 || strcmp(name, "previous") == 0 || store_has(name));
}

static void keep_account(Scenario *scenario, Text *account)
{
    free(scenario->account);
    scenario->account = account->count ? text_format("%s", text_string(account)) : NULL;
    vec_free(account);
}

static int take_flat(Scenario *scenario, Workflow *workflow, Error *error)
{
    Text account = {0};
    scenario->workflow = workflow ? workflow_flatten(workflow, &account, error) : NULL;
    keep_account(scenario, &account);
    return scenario->workflow ? 0 : -1;
}

// A run's times become work, without the overhead and speed of any type of node that the world has too.
static int take_workflow(Scenario *scenario, StoredRun *run, Error *error)
{
    if (stored_number(run, "several") > 0) {
        error_set(
            error, ERROR_INPUT,
            "run %s holds several workflows; simulate their files or their list, with the run as --history",
            stored_summary(run)->run);
        return -1;
    }
    StoredWorkflow stored;
    if (stored_workflow(run, 0, &stored, error) < 0)
        return -1;
    priors_free(&stored.priors);
    Workflow *recorded = stored.workflow;
    bool is_nested = false;
    for (uint32_t task = 0; task < recorded->graph.task_count; task++)
        is_nested |= recorded->graph.needs[task].role == ROLE_SUBFLOW;
    if (take_flat(scenario, recorded, error) < 0)
        return -1;
    Workflow *workflow = scenario->workflow;
    Cluster world = scenario->truth->cluster;
    world.nodes = memory_copy(world.nodes, world.node_count, sizeof *world.nodes);
    for (uint32_t i = 0; i < world.node_count; i++)
        world.nodes[i] = sim_true_node(&world.nodes[i]);
    Priors work = {0};
    int result = learn_from_run(run, workflow, &world, &work, error);
    for (uint32_t task = 0; work.task_s && workflow->runtime_s && task < workflow->graph.task_count; task++)
        if (!isnan(work.task_s[task]))
            workflow->runtime_s[task] = work.task_s[task];
    // The record knows an inner task by its own short name, so here it goes by its kind.
    for (uint32_t task = 0; is_nested && work.kind_s && task < workflow->graph.task_count; task++)
        if (isnan(workflow->runtime_s[task]))
            workflow->runtime_s[task] = work.kind_s[workflow->graph.needs[task].kind];
    priors_free(&work);
    free(world.nodes);
    return result;
}

static int take_imported(Scenario *scenario, StoredRun *run, bool on_own_nodes, Error *error)
{
    const char *text = stored_text(run, "settings");
    Settings *own = settings_parse(OWN_SETTINGS, text ? text : "", error);
    bool shares_nodes = on_own_nodes && stored_number(run, "shared_nodes") > 0;
    Rerun rerun = {0};
    int result = own ? rerun_make(&rerun, run, scenario->workflow, &own->cluster, shares_nodes, error) : -1;
    settings_destroy(own);
    scenario->logged = (Logged){rerun.turns, scenario->workflow->graph.task_count};
    workflow_destroy(scenario->workflow);
    scenario->workflow = rerun.workflow;
    if (shares_nodes) {
        rerun_share_nodes(&scenario->told->cluster);
        text_add(&rerun.account, "The nodes were shared, so only the share that tasks reserve is counted, "
                                 "and none is switched off.\n");
    }
    keep_account(scenario, &rerun.account);
    return result;
}

static int take_run(Scenario *scenario, StoredRun *run, bool on_own_nodes, Error *error)
{
    if (take_workflow(scenario, run, error) < 0)
        return -1;
    return strcmp(stored_summary(run)->verb, "import") == 0
               ? take_imported(scenario, run, on_own_nodes, error)
               : 0;
}

// The logs' own waits take the place of the delays that the settings state, unless a workflow has no log.
static void drop_stated_delays(Scenario *scenario)
{
    bool are_logged = scenario->logged.turns || scenario->members.count;
    for (size_t i = 0; are_logged && i < scenario->members.count; i++)
        are_logged = scenario->members.items[i].logged.turns;
    Cluster *clusters[] = {&scenario->told->cluster, &scenario->truth->cluster};
    for (size_t i = 0; are_logged && i < COUNT_OF(clusters); i++)
        clusters[i]->start_delay_s = clusters[i]->starts_per_s = 0;
}

static int read_workflow(Scenario *scenario, const ScenarioSources *sources, Error *error)
{
    if (!scenario_names_a_run(sources->workflow)) {
        // This slip is told before any lack of nodes.
        if (access(sources->workflow, F_OK) != 0)
            return error_from_errno(error, ERROR_INPUT, "cannot read %s", sources->workflow);
        return read_clusters(scenario, sources, NULL, error) < 0
                   ? -1
                   : take_flat(scenario, workflow_read(sources->workflow, error), error);
    }
    StoredRun *run = stored_open(sources->workflow, error);
    if (!run)
        return -1;
    int result =
        stored_workflow_count(run) == 0
            ? error_set(error, ERROR_INPUT, "run %s holds no workflow; 'wattflow runs' lists the others",
                        stored_summary(run)->run)
            : read_clusters(scenario, sources, run, error);
    if (result == 0)
        result = take_run(scenario, run, uses_own_nodes(sources), error);
    stored_close(run);
    return result;
}

// An imported run is its own history with the staging and the waits, which its record keeps apart.
static int learn_from_rerun(Scenario *scenario, const char *name, Error *error)
{
    const Workflow *workflow = scenario->workflow;
    if (learn_from_workflow(scenario, workflow, name, error) < 0)
        return -1;
    for (uint32_t task = 0; task < workflow->graph.task_count; task++)
        if (workflow->graph.needs[task].role == ROLE_SUBFLOW)
            scenario->priors.task_s[task] = workflow->runtime_s[task];
    return 0;
}

static bool is_same_run(const char *name, const char *other)
{
    if (!store_has(name) || !store_has(other))
        return false;
    Arena arena = {0};
    Error ignored;
    const char *ids[] = {store_find(name, &arena, &ignored), store_find(other, &arena, &ignored)};
    bool is_same = ids[0] && ids[1] && strcmp(ids[0], ids[1]) == 0;
    arena_free(&arena);
    return is_same;
}

static int read_history(Scenario *scenario, const ScenarioSources *sources, Error *error)
{
    const char *name = sources->history;
    if (scenario->logged.turns && scenario_names_a_run(name) && is_same_run(name, sources->workflow))
        return learn_from_rerun(scenario, name, error);
    if (!scenario_names_a_run(name))
        return learn_from_file(scenario, name, error);
    StoredRun *run = stored_open(name, error);
    if (!run)
        return -1;
    int result = learn_from_run(run, scenario->workflow, &scenario->told->cluster, &scenario->priors, error);
    stored_close(run);
    return result;
}

// The mean runtime of each kind; NAN where none of its tasks has one.
static double *kind_runtimes(const Workflow *workflow)
{
    const Graph *graph = &workflow->graph;
    double *means = NEW(double, graph->kind_count), *counts = NEW(double, graph->kind_count);
    for (uint32_t task = 0; task < graph->task_count; task++)
        if (graph->needs[task].role == ROLE_WORK && !isnan(workflow->runtime_s[task])) {
            means[graph->needs[task].kind] += workflow->runtime_s[task];
            counts[graph->needs[task].kind]++;
        }
    for (uint32_t kind = 0; kind < graph->kind_count; kind++)
        means[kind] = counts[kind] > 0 ? means[kind] / counts[kind] : NAN;
    free(counts);
    return means;
}

// Most formats have no runtimes, and a run that failed lacks some.
static void assume_runtimes(Scenario *scenario)
{
    Workflow *workflow = scenario->workflow;
    const Graph *graph = &workflow->graph;
    const Priors *history = &scenario->priors;
    if (!workflow->runtime_s) {
        workflow->runtime_s = NEW(double, graph->task_count);
        for (uint32_t task = 0; task < graph->task_count; task++)
            workflow->runtime_s[task] = NAN;
    }
    double *kind_s = kind_runtimes(workflow);
    for (uint32_t task = 0; task < graph->task_count; task++) {
        double *seconds = &workflow->runtime_s[task];
        if (graph->needs[task].role != ROLE_WORK || !isnan(*seconds))
            continue;
        uint32_t kind = graph->needs[task].kind;
        double guesses[] = {history->task_s ? history->task_s[task] : NAN, kind_s[kind],
                            history->kind_s ? history->kind_s[kind] : NAN, ASSUMED_RUNTIME_S};
        for (size_t i = 0; isnan(*seconds); i++)
            *seconds = guesses[i];
        scenario->assumed_runtimes++;
    }
    free(kind_s);
}

// A batch system's waits do not grow with the work.
static void scale_runtimes(Scenario *scenario)
{
    const Graph *graph = &scenario->workflow->graph;
    for (uint32_t task = 0; task < graph->task_count; task++) {
        double scale = graph->needs[task].role == ROLE_WORK ? scenario->scale : 1;
        scenario->workflow->runtime_s[task] *= scale;
        if (scenario->priors.task_s)
            scenario->priors.task_s[task] *= scale;
    }
    for (uint32_t kind = 0; scenario->priors.kind_s && kind < graph->kind_count; kind++)
        scenario->priors.kind_s[kind] *= scenario->scale;
}

static void resize_clusters(Scenario *scenario, uint32_t nodes)
{
    if (nodes > 0)
        resize(scenario->told, nodes);
    if (nodes > 0 && scenario->truth != scenario->told)
        resize(scenario->truth, nodes);
}

static int settle_runtimes(Scenario *scenario, const ScenarioSources *sources, Error *error)
{
    if (sources->history && read_history(scenario, sources, error) < 0)
        return error_prefix(error, "--history");
    assume_runtimes(scenario);
    scale_runtimes(scenario);
    return 0;
}

static int read_member(Scenario *scenario, ScenarioSources sources, Member *member, Text *account,
                       Error *error)
{
    Scenario part = {.told = scenario->told, .truth = scenario->truth, .scale = scenario->scale};
    sources.workflow = member->arrival->path;
    sources.history = member->arrival->history ? member->arrival->history : sources.history;
    StoredRun *run = NULL;
    int result = !scenario_names_a_run(sources.workflow)
                     ? take_flat(&part, workflow_read(sources.workflow, error), error)
                 : (run = stored_open(sources.workflow, error)) ? take_run(&part, run, false, error)
                                                                : -1;
    stored_close(run);
    for (char *rest = part.account, *line; (line = strsep(&rest, "\n")) && *line;) {
        text_add_printable(account, sources.workflow);
        text_add_format(account, ": %s\n", line);
    }
    free(part.account);
    if (result == 0)
        result = settle_runtimes(&part, &sources, error);
    *member = (Member){member->arrival,       part.workflow, part.priors, member->start,
                       part.assumed_runtimes, true,          part.logged};
    return result;
}

int scenario_load_nodes(Scenario *scenario, const ScenarioSources *sources, StoredRun *run, Error *error)
{
    if (read_clusters(scenario, sources, run, error) < 0)
        return -1;
    resize_clusters(scenario, sources->nodes);
    return 0;
}

static int read_members(Scenario *scenario, const ScenarioSources *sources, Error *error)
{
    if (scenario_load_nodes(scenario, sources, NULL, error) < 0)
        return -1;
    Names files = {0};
    Indices owners = {0};
    Text account = {0};
    int result = 0;
    for (uint32_t i = 0; result == 0 && i < sources->arrivals->list.count; i++) {
        const Arrival *arrival = &sources->arrivals->list.items[i];
        Member member = {.arrival = arrival, .start.at_s = arrival->at_s};
        char *key = text_format("%s\n%s", member.arrival->path,
                                member.arrival->history ? member.arrival->history : "");
        uint32_t known = names_intern(&files, key);
        free(key);
        if (known < owners.count) {
            const Member *owner = &scenario->members.items[owners.items[known]];
            member = (Member){member.arrival,          owner->workflow, owner->priors, member.start,
                              owner->assumed_runtimes, false,           owner->logged};
        } else {
            vec_push(&owners, i);
            result = read_member(scenario, *sources, &member, &account, error);
        }
        scenario->assumed_runtimes += member.assumed_runtimes;
        vec_push(&scenario->members, member);
    }
    keep_account(scenario, &account);
    vec_free(&owners);
    names_free(&files);
    return result;
}

int scenario_load(Scenario *scenario, const ScenarioSources *sources, Error *error)
{
    *scenario = (Scenario){.scale = sources->scale};
    bool are_several = sources->arrivals && sources->arrivals->list.count;
    if ((are_several ? read_members : read_workflow)(scenario, sources, error) < 0)
        return -1;
    drop_stated_delays(scenario);
    if (are_several)
        return 0;
    resize_clusters(scenario, sources->nodes);
    return settle_runtimes(scenario, sources, error);
}

void scenario_free(Scenario *scenario)
{
    for (size_t i = 0; i < scenario->members.count; i++)
        if (scenario->members.items[i].is_owner) {
            workflow_destroy(scenario->members.items[i].workflow);
            priors_free(&scenario->members.items[i].priors);
            free(scenario->members.items[i].logged.turns);
        }
    vec_free(&scenario->members);
    workflow_destroy(scenario->workflow);
    if (scenario->truth != scenario->told)
        settings_destroy(scenario->truth);
    settings_destroy(scenario->told);
    priors_free(&scenario->priors);
    free(scenario->energy_note);
    free(scenario->logged.turns);
    free(scenario->account);
}
