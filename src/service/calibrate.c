#include "service/calibrate.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/places.h"
#include "base/text.h"
#include "engine/local/local.h"
#include "engine/local/machine.h"
#include "format/power_table.h"
#include "format/settings.h"
#include "lever/lever.h"
#include "service/metering/loads.h"
#include "service/metering/rig.h"
#include "service/run/signals.h"

typedef struct {
    const CalibrateRequest *request;
    Settings *settings;
    Cluster machine; // this machine alone, as the local engine has it
    Rig rig;
    Loads loads;
    Calibration calibration;
    Changes *changes;
} Session;

static int run_point(Session *session, const char *kind, double cores, double mhz, Error *error)
{
    LoadPoint point = {kind, cores, mhz, NAN, NAN};
    vec_push(&session->calibration.points, point);
    session->request->on_point(session->request->context, &point);
    return loads_run(&session->loads, &session->calibration, 1, error);
}

// Power jumps between idle and the first core, so that is a point of its own.
static int run_curve(Session *session, Error *error)
{
    double cores = session->machine.nodes->cores, last = 0,
           loads[] = {cores / 4, cores / 2, cores * 3 / 4, cores};
    int result = run_point(session, "idle", 0, 0, error);
    for (size_t i = 0; i < COUNT_OF(loads) && result == 0; last = loads[i++]) {
        if (last < 1 && loads[i] > 1)
            result = run_point(session, "cpu", 1, 0, error);
        result = result < 0 ? -1 : run_point(session, "cpu", loads[i], 0, error);
    }
    return result < 0 || run_point(session, "memory", cores, 0, error) < 0
               ? -1
               : run_point(session, "disk", 1, 0, error);
}

static int run_steps(Session *session, const Positions *steps, Error *error)
{
    for (size_t i = 0; i < steps->count; i++)
        if (frequency_lever.set(session->changes, &steps->items[i], error) < 0 ||
            run_point(session, "cpu", session->machine.nodes->cores, steps->items[i].number / 1e3, error) <
                0 ||
            changes_undo(session->changes, error) < 0)
            return -1;
    return 0;
}

static int run_workloads(Session *session, Error *error)
{
    Positions steps = {0};
    int result = lever_is_allowed(&frequency_lever, session->settings->levers, error);
    if (result > 0) {
        session->changes = changes_open(LEVER_JOURNAL, lever_undo, error);
        result = session->changes ? frequency_lever.list(&session->settings->arena, &steps, error) : -1;
    }
    if (result == 0)
        result = run_curve(session, error) < 0 ? -1 : run_steps(session, &steps, error);
    vec_free(&steps);
    return changes_close(session->changes, error) < 0 ? -1 : result;
}

static int drop_output(void *context, uint32_t workflow, uint32_t task, int stream, const char *bytes,
                       size_t length, Error *error)
{
    (void)context, (void)workflow, (void)task, (void)stream, (void)bytes, (void)length, (void)error;
    return 0;
}

static int run_in_folder(Session *session, const char *folder, Error *error)
{
    char *roster = text_format("%s/roster", folder);
    LocalSetup setup = {session->machine.nodes,
                        open(folder, O_RDONLY | O_CLOEXEC),
                        roster,
                        "calibrate",
                        signals_catch(error),
                        drop_output,
                        NULL};
    Engine *engine = setup.wake_fd < 0 ? NULL : local_create(&setup, error);
    const CalibrateRequest *request = session->request;
    session->loads = (Loads){engine,
                             &session->machine,
                             session->rig.monitor,
                             folder,
                             request->seconds,
                             request->even_if_busy,
                             .arena = &session->settings->arena};
    int result = engine ? run_workloads(session, error) : -1;
    if (engine)
        engine->ops->destroy(engine);
    loads_free(&session->loads);
    close(setup.lock_fd);
    free(roster);
    return result;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int run_in_scratch(Session *session, Error *error)
{
    char *parent = place_in_state("calibrations", error);
    int result = parent ? place_make_folder(parent, error) : -1;
    char *pattern = result == 0 ? text_format("%s/XXXXXX", parent) : NULL;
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

static int measure_here(const CalibrateRequest *request, Settings *settings, Calibration *calibration,
                        Error *error)
{
    Session session = {request, settings, .machine = settings->cluster};
    const Node *node = session.machine.nodes += calibration->node;
    session.machine.node_count = 1;
    if (calibration->node != cluster_local_node(&settings->cluster))
        return error_set(error, ERROR_INPUT,
                         "%s is not this machine; run calibrate there, or give a table with --from",
                         node->name);
    if (machine_probe().cores < node->cores && !request->even_if_busy)
        return error_set(error, ERROR_INPUT,
                         "%s has %u cores, but this process may use only %u, so it cannot load them all",
                         node->name, node->cores, machine_probe().cores);
    signals_harden();
    int result = rig_open(&session.rig, &session.machine, 0, error);
    if (result == 0 && !monitor_watches(session.rig.monitor, 0))
        result = error_set(error, ERROR_FAILED,
                           "this machine has no meter to calibrate with; see 'wattflow doctor', or give a "
                           "table with --from");
    if (result == 0)
        result = run_in_scratch(&session, error);
    rig_close(&session.rig);
    session.calibration.node = calibration->node;
    *calibration = session.calibration;
    return result;
}

static int choose_nodes(const char *name, Calibrated *result, Error *error)
{
    const Cluster *cluster = &result->settings->cluster;
    if (!name || (settings_names_this_machine(name) && cluster_local_node(cluster) == NO_INDEX))
        vec_push(&result->calibrations, (Calibration){.node = settings_add_local_node(result->settings)});
    for (uint32_t i = 0, chosen = (uint32_t)result->calibrations.count;
         name && !chosen && i < cluster->node_count; i++)
        if (strcmp(cluster->nodes[i].name, name) == 0 ||
            strcmp(cluster->type_names[cluster->nodes[i].type], name) == 0)
            vec_push(&result->calibrations, (Calibration){.node = i});
    return result->calibrations.count
               ? 0
               : error_set(error, ERROR_INPUT, "the settings have no node or type '%s'", name);
}

int calibrate(const CalibrateRequest *request, Calibrated *result, Error *error)
{
    const char *path = request->cluster_path;
    bool is_new = path && access(path, F_OK) < 0;
    *result = (Calibrated){.settings = is_new ? settings_parse(path, "", error) : settings_load(path, error)};
    Settings *settings = result->settings;
    if (!settings || choose_nodes(request->node, result, error) < 0)
        return -1;
    for (size_t i = 0; i < result->calibrations.count; i++) {
        Calibration *calibration = &result->calibrations.items[i];
        const Node *node = &settings->cluster.nodes[calibration->node];
        int status = request->table_path
                         ? calibration_table_read(request->table_path, node->cores, calibration, error)
                         : measure_here(request, settings, calibration, error);
        result->signal = signals_first();
        if (request->table_path)
            calibration->source = "elsewhere";
        if (status < 0) {
            result->nodes.count = 0;
            return -1;
        }
        vec_push(&result->nodes, calibration_apply(calibration, node, &settings->arena));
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
