#include "service/metering/calibrate.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/system/places.h"
#include "base/system/wrappers.h"
#include "base/text.h"
#include "engine/batch/engines.h"
#include "engine/local/local.h"
#include "engine/local/machine.h"
#include "format/power/load_curve.h"
#include "format/settings/settings.h"
#include "lever/lever.h"
#include "service/metering/loads.h"
#include "service/metering/rig.h"
#include "service/pool/census.h"
#include "service/run/signals.h"

typedef struct {
    Loads loads; // first, so that the engine's one context is both
    const CalibrateRequest *request;
    Settings *settings;
    Calibration *calibrations;
    size_t count;
    const BatchEngine *batch; // NULL on this machine
    BatchSurvey survey;
    Cluster cluster; // as the engine has it
    Rig rig;
    Changes *changes;
} Session;

static void add_point(Calibration *calibration, const char *kind, double cores, double mhz)
{
    vec_push(&calibration->points, (LoadPoint){kind, cores, mhz, NAN, NAN});
}

// Power jumps between idle and the first core, so that is a point of its own.
static void plan_curve(Calibration *calibration, double cores)
{
    double last = 0, loads[] = {cores / 4, cores / 2, cores * 3 / 4, cores};
    add_point(calibration, "idle", 0, 0);
    for (size_t i = 0; i < COUNT_OF(loads); last = loads[i++]) {
        if (last < 1 && loads[i] > 1)
            add_point(calibration, "cpu", 1, 0);
        add_point(calibration, "cpu", loads[i], 0);
    }
    add_point(calibration, "memory", cores, 0);
    add_point(calibration, "disk", 1, 0);
}

// Returns 1 if any node has that point, 0 if none has, or -1.
static int run_point(Session *session, size_t point, Error *error)
{
    for (size_t i = 0; i < session->count; i++)
        if (point < session->calibrations[i].points.count) {
            session->request->on_point(session->request->context,
                                       &session->calibrations[i].points.items[point]);
            return loads_run(&session->loads, session->calibrations, session->count, point, error) < 0 ? -1
                                                                                                       : 1;
        }
    return 0;
}

static int run_curves(Session *session, Error *error)
{
    for (size_t i = 0; i < session->count; i++)
        plan_curve(&session->calibrations[i], session->cluster.nodes[session->calibrations[i].node].cores);
    int result = 1;
    for (size_t point = 0; result > 0; point++)
        result = run_point(session, point, error);
    return result;
}

static int run_steps(Session *session, const Positions *steps, Error *error)
{
    Calibration *calibration = session->calibrations;
    for (size_t i = 0; i < steps->count; i++) {
        add_point(calibration, "cpu", session->cluster.nodes->cores, steps->items[i].number / 1e3);
        if (frequency_lever.set(session->changes, &steps->items[i], error) < 0 ||
            run_point(session, calibration->points.count - 1, error) < 0 ||
            changes_undo(session->changes, error) < 0)
            return -1;
    }
    return 0;
}

// Levers reach only this machine.
static int run_workloads(Session *session, Error *error)
{
    Positions steps = {0};
    int result = session->batch ? 0 : lever_is_allowed(&frequency_lever, session->settings->levers, error);
    if (result > 0) {
        session->changes = changes_open(LEVER_JOURNAL, lever_undo, error);
        result = session->changes ? frequency_lever.list(&session->settings->arena, &steps, error) : -1;
    }
    if (result == 0)
        result = run_curves(session, error) < 0 ? -1 : run_steps(session, &steps, error);
    vec_free(&steps);
    return changes_close(session->changes, error) < 0 ? -1 : result;
}

static void notify(void *context, const char *sentence)
{
    ((Session *)context)->request->on_notice(sentence);
}

static Engine *pool_engine(Session *session, const char *folder, int wake_fd, Error *error)
{
    bool shares_files = true;
    for (size_t i = 0; i < session->survey.nodes.count; i++)
        shares_files &= session->survey.nodes.items[i].shares_files;
    return session->batch->create(
        &(JobsSetup){.desk = {&session->cluster, true, wake_fd, .notify = notify, .context = session},
                     .folder = folder,
                     .workflow_path = "calibrate",
                     .transfers_files = !shares_files && session->batch->check_transfers,
                     .on_output = loads_keep_output,
                     .survey = &session->survey,
                     .slurm = session->settings->slurm},
        error);
}

static int run_in_folder(Session *session, const char *folder, Error *error)
{
    Loads *loads = &session->loads;
    *loads = (Loads){.cluster = &session->cluster,
                     .survey = session->batch ? &session->survey : NULL,
                     .monitor = session->rig.monitor,
                     .folder = folder,
                     .seconds = session->request->seconds,
                     .even_if_busy = session->request->even_if_busy,
                     .arena = &session->settings->arena};
    char *roster = text_format("%s/roster", folder);
    LocalSetup setup = {session->cluster.nodes,
                        open(folder, O_RDONLY | O_CLOEXEC),
                        roster,
                        "calibrate",
                        signals_catch(error),
                        loads_keep_output,
                        loads};
    if (setup.wake_fd >= 0 && wrappers_copy(folder, &loads->wrappers, error) == 0)
        loads->engine =
            session->batch ? pool_engine(session, folder, setup.wake_fd, error) : local_create(&setup, error);
    int result = loads->engine ? run_workloads(session, error) : -1;
    if (loads->engine)
        loads->engine->ops->destroy(loads->engine);
    loads_free(loads);
    close(setup.lock_fd);
    free(roster);
    return result;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

// A pool's nodes are likelier to see the working folder than the state folder.
static int run_in_scratch(Session *session, Error *error)
{
    char *parent = session->batch ? text_format(".") : place_in_state("calibrations", error);
    int result = parent ? place_make_folder(parent, error) : -1;
    char *pattern = result == 0 ? text_format("%s/.wattflow-XXXXXX", parent) : NULL;
    char *folder = pattern && mkdtemp(pattern) ? realpath(pattern, NULL) : NULL;
    if (folder) {
        result = run_in_folder(session, folder, error);
        nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    } else if (pattern) {
        result = error_from_errno(error, ERROR_FAILED, "cannot make a folder in %s", parent);
    }
    free(folder);
    free(pattern);
    free(parent);
    return result;
}

static int measure_here(Session *session, Error *error)
{
    const Cluster *cluster = &session->settings->cluster;
    uint32_t local = cluster_local_node(cluster);
    for (size_t i = 0; i < session->count; i++)
        if (session->calibrations[i].node != local)
            return error_set(
                error, ERROR_INPUT,
                "%s is not this machine; add --engine, run calibrate there, or give a table with --from",
                cluster->nodes[session->calibrations[i].node].name);
    session->cluster = *cluster;
    session->cluster.node_count = 1;
    const Node *node = session->cluster.nodes += local;
    if (machine_probe().cores < node->cores && !session->request->even_if_busy)
        return error_set(error, ERROR_INPUT,
                         "%s has %u cores, but this process may use only %u, so it cannot load them all",
                         node->name, node->cores, machine_probe().cores);
    if (rig_open(&session->rig, &session->cluster, 0, error) < 0)
        return -1;
    if (!monitor_watches(session->rig.monitor, 0))
        return error_set(error, ERROR_FAILED,
                         "this machine has no meter to calibrate with; see 'wattflow doctor', or give a "
                         "table with --from");
    session->calibrations->node = 0;
    int result = run_in_scratch(session, error);
    session->calibrations->node = local;
    return result;
}

static int measure_pool(Session *session, Error *error)
{
    session->cluster = session->settings->cluster;
    for (size_t i = 0; i < session->count; i++) {
        const char *name = session->cluster.nodes[session->calibrations[i].node].name;
        const BatchNode *seen = batch_survey_find(&session->survey, name);
        if (!seen || seen->admission != ADMISSION_OPEN)
            return error_set(error, ERROR_FAILED,
                             "%s takes no jobs now; switch it on, or choose others with --node", name);
        if (seen->busy_cores > 0 && !session->request->even_if_busy)
            return error_set(
                error, ERROR_FAILED,
                "%s is busy: jobs hold %u of its cores; try when it is quiet, or add --even-if-busy", name,
                seen->busy_cores);
    }
    return rig_open(&session->rig, &session->cluster, NO_INDEX, error) < 0 ? -1
                                                                           : run_in_scratch(session, error);
}

// The pool's nodes join those of the settings, whose figures are about whole nodes and so stay as stated.
static int survey_pool(Session *session, Error *error)
{
    session->batch = batch_engine_find(session->request->engine, error);
    if (!session->batch)
        return -1;
    if (session->batch->system->survey(NULL, &session->survey, error) < 0)
        return error_prefix(error, "cannot reach the pool");
    if (session->batch->narrow &&
        session->batch->narrow(session->settings, &(Workflow){0}, &session->survey, error) < 0)
        return -1;
    Cluster stated = session->settings->cluster;
    census_merge(session->settings, &session->survey);
    for (uint32_t node = 0; node < stated.node_count; node++)
        session->settings->cluster.nodes[node] = stated.nodes[node];
    return 0;
}

static int choose_nodes(const CalibrateRequest *request, Calibrated *result, Error *error)
{
    const Cluster *cluster = &result->settings->cluster;
    const char *name = request->node;
    if (!request->engine &&
        (!name || (settings_names_this_machine(name) && cluster_local_node(cluster) == NO_INDEX))) {
        vec_push(&result->calibrations, (Calibration){.node = settings_add_local_node(result->settings)});
        return 0;
    }
    for (uint32_t i = 0; i < cluster->node_count; i++)
        if (!name || strcmp(cluster->nodes[i].name, name) == 0 ||
            strcmp(cluster->type_names[cluster->nodes[i].type], name) == 0)
            vec_push(&result->calibrations, (Calibration){.node = i});
    if (result->calibrations.count > 0)
        return 0;
    return name ? error_set(error, ERROR_INPUT, "the settings have no node or type '%s'", name)
                : error_set(error, ERROR_FAILED, "the pool has no node that is up");
}

static int take_curve(Calibration *one, const Node *node, const LoadCurve *curve, const char *path,
                      Error *error)
{
    one->source = "elsewhere";
    if (curve->is_by_cores && curve->threads != node->cores)
        return error_set(error, ERROR_INPUT, "%s goes up to %u cores, but %s has %u", path, curve->threads,
                         node->name, node->cores);
    if (!calibration_add_curve(one, curve->points.items, curve->points.count, node->cores))
        return error_set(error, ERROR_INPUT, "%s must go from a load of 0 to 100%%", path);
    if (one->points.items[one->points.count - 1].watts < one->points.items[0].watts)
        return error_set(error, ERROR_INPUT, "%s has fewer watts at full load than at idle", path);
    return 0;
}

static int read_table(const Session *session, Error *error)
{
    const char *path = session->request->table_path;
    LoadCurve curve;
    Notes notes = {0};
    int result = load_curve_read(&curve, path, &notes, error);
    for (size_t i = 0; i < notes.count; i++)
        session->request->on_notice(notes.items[i].text);
    for (size_t i = 0; i < session->count && result == 0; i++) {
        Calibration *one = &session->calibrations[i];
        result = take_curve(one, &session->settings->cluster.nodes[one->node], &curve, path, error);
    }
    notes_free(&notes);
    vec_free(&curve.points);
    return result;
}

static int find_figures(const CalibrateRequest *request, Calibrated *result, Error *error)
{
    Session session = {.request = request, .settings = result->settings};
    signals_harden();
    int status =
        request->engine && survey_pool(&session, error) < 0 ? -1 : choose_nodes(request, result, error);
    session.calibrations = result->calibrations.items;
    session.count = result->calibrations.count;
    if (status == 0 && request->table_path)
        status = read_table(&session, error);
    else if (status == 0)
        status = (session.batch ? measure_pool : measure_here)(&session, error);
    result->signal = signals_first();
    rig_close(&session.rig);
    batch_survey_free(&session.survey);
    return status;
}

int calibrate(const CalibrateRequest *request, Calibrated *result, Error *error)
{
    const char *path = request->cluster_path;
    bool is_new = path && access(path, F_OK) < 0;
    *result = (Calibrated){.settings = is_new ? settings_parse(path, "", error) : settings_load(path, error)};
    Settings *settings = result->settings;
    if (!settings || find_figures(request, result, error) < 0)
        return -1;
    for (size_t i = 0; i < result->calibrations.count; i++) {
        const Calibration *calibration = &result->calibrations.items[i];
        vec_push(&result->nodes, calibration_apply(calibration, &settings->cluster.nodes[calibration->node],
                                                   &settings->arena));
    }
    // The nodes of one file replace those of all others, so the figures go where the nodes are.
    path = settings->nodes_file ? settings->nodes_file : (path ? path : "wattflow.yml");
    if (request->dry_run)
        return 0;
    if (settings_update_file(path, &settings->cluster, result->nodes.items, result->nodes.count, error) < 0)
        return -1;
    result->path = path;
    return 0;
}

void calibrated_free(Calibrated *result)
{
    for (size_t i = 0; i < result->calibrations.count; i++)
        vec_free(&result->calibrations.items[i].points);
    vec_free(&result->calibrations);
    vec_free(&result->nodes);
    settings_destroy(result->settings);
}
