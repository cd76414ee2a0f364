#include "service/setup/doctor.h"

#include <string.h>

#include "base/system/places.h"
#include "base/text.h"
#include "base/units.h"
#include "device/child.h"
#include "format/settings/settings.h"
#include "lever/lever.h"
#include "meter/nvidia.h"
#include "service/metering/notes.h"
#include "service/metering/rig.h"
#include "service/metering/survey.h"
#include "service/pool/checkup.h"
#include "service/setup/secrets.h"

#define WATCH_S 0.5 // long enough for any of this machine's counters to move

void diagnosis_add(Diagnosis *diagnosis, const char *group, const char *subject, CheckResult result,
                   char *detail)
{
    Arena *arena = &diagnosis->arena;
    vec_push(&diagnosis->checks,
             (Check){group, arena_copy_text(arena, subject), arena_copy_text(arena, detail), result});
    free(detail);
}

static CheckResult result_of(const Error *error)
{
    return error->kind == ERROR_INPUT ? CHECK_FIXABLE : CHECK_ABSENT;
}

static void check_finder(Diagnosis *diagnosis, const char *title, MeterFinder *find)
{
    Error error = {0};
    Meter *meter = find(&error);
    Text names = {0};
    for (size_t i = 0; meter && i < meter->channels.count; i++)
        if (meter->channels.items[i].component < COMPONENT_GPU_TASKS)
            text_add_format(&names, "%s%s", i ? ", " : "", meter->channels.items[i].name);
    diagnosis_add(diagnosis, "Meters on this machine", title, meter ? CHECK_WORKS : result_of(&error),
                  text_format("%s", meter ? text_string(&names) : error.message));
    vec_free(&names);
    meter_destroy(meter);
}

// `own` are the node's components.
static void check_node(Diagnosis *diagnosis, Settings *settings, const Survey *survey, uint32_t index,
                       bool is_here, const ComponentTotals *own)
{
    const Node *node = &settings->cluster.nodes[index];
    const Account *account = &survey->accounts[index];
    const char *fault = NULL, *model = note_on_model(settings, node, &settings->arena);
    for (size_t i = own->count; i-- > 0;)
        if (own->items[i].fault && (own->items[i].counted || account->basis == BASIS_MODELLED ||
                                    strcmp(own->items[i].meter, MISSING_PART) == 0))
            fault = own->items[i].fault;
    bool is_seen = account->basis == BASIS_MEASURED || account->basis == BASIS_MIXED;
    bool is_asked_for = meter_is_asked_for(node);
    if (fault)
        diagnosis_add(diagnosis, "Nodes", node->name, is_asked_for ? CHECK_BROKEN : CHECK_FIXABLE,
                      text_format("%s", fault));
    else if (is_seen)
        diagnosis_add(
            diagnosis, "Nodes", node->name, CHECK_WORKS,
            text_format("%s, %s %s", units_show(account->total_j / survey->seconds, QUANTITY_WATTS).text,
                        energy_basis_name(account->basis), note_on_energy(own, model, &settings->arena)));
    else if (is_asked_for && !is_here && meter_is_on_node(node))
        diagnosis_add(diagnosis, "Nodes", node->name, CHECK_ABSENT,
                      text_format("its meter can be read only there; run doctor on it"));
    else
        diagnosis_add(diagnosis, "Nodes", node->name, is_asked_for ? CHECK_BROKEN : CHECK_ABSENT,
                      text_format("%s, so its energy is modelled %s",
                                  is_asked_for ? "its meter gives no reading" : "no meter", model));
}

static int check_nodes(Diagnosis *diagnosis, Settings *settings, const NodeStatus *statuses, Error *error)
{
    Survey survey;
    if (settings->cluster.node_count == 0)
        settings_add_local_node(settings);
    int result = survey_take(settings, WATCH_S, NULL, &survey, error);
    uint32_t here = cluster_local_node(&settings->cluster);
    for (uint32_t node = 0; node < settings->cluster.node_count && result == 0; node++) {
        ComponentTotals own = survey_components(&survey, node);
        if (statuses[node].state == PRESENCE_OFF)
            diagnosis_add(diagnosis, "Nodes", settings->cluster.nodes[node].name, CHECK_ABSENT,
                          text_format("it is off"));
        else
            check_node(diagnosis, settings, &survey, node, node == here, &own);
    }
    vec_free(&survey.components);
    return result;
}

static int check_lever(Diagnosis *diagnosis, const Settings *settings, const Lever *lever, Error *error)
{
    int allowed = lever_is_allowed(lever, settings->levers, error);
    Positions positions = {0};
    Error cause;
    if (allowed < 0)
        return -1;
    if (lever->list(&diagnosis->arena, &positions, &cause) < 0)
        diagnosis_add(diagnosis, "Levers", lever->name, allowed ? CHECK_BROKEN : result_of(&cause),
                      text_format("%s", cause.message));
    else if (!allowed)
        diagnosis_add(diagnosis, "Levers", lever->name, CHECK_FIXABLE,
                      text_format("not allowed; add 'levers: [%s]' to the settings", lever->name));
    else
        diagnosis_add(diagnosis, "Levers", lever->name, CHECK_WORKS,
                      text_format("%s, from %s to %s", lever->title, positions.items[0].label,
                                  positions.items[positions.count - 1].label));
    vec_free(&positions);
    return 0;
}

static void check_journal(Diagnosis *diagnosis)
{
    if (changes_are_left(LEVER_JOURNAL))
        diagnosis_add(diagnosis, "Levers", "journal", CHECK_BROKEN,
                      text_format("a dead wattflow left this machine changed; run 'wattflow restore'"));
}

static void check_wrapper(Diagnosis *diagnosis)
{
    Error error;
    Text output = {0};
    char *script = place_of_helper("task", &error);
    const char *argv[] = {"/bin/sh", "-c", "exec \"$0-$(uname -m)\" --check", script, NULL};
    bool starts = script && child_run(argv, NULL, -1, 5, &output, &error) == 0;
    diagnosis_add(diagnosis, "Meters on this machine", "task wrapper", starts ? CHECK_WORKS : CHECK_FIXABLE,
                  starts ? text_format("it starts")
                         : text_format("tasks will run without it (%s); build wattflow for this architecture",
                                       error.message));
    vec_free(&output);
    free(script);
}

int doctor_examine(const DoctorRequest *request, Diagnosis *diagnosis, Error *error)
{
    *diagnosis = (Diagnosis){0};
    Settings *settings = settings_load(request->cluster_path, error);
    if (!settings)
        return -1;
    for (const MachineMeter *kind = machine_meters; kind->kind; kind++)
        check_finder(diagnosis, kind->title, kind->find);
    check_finder(diagnosis, "NVIDIA GPUs", nvidia_find);
    check_wrapper(diagnosis);
    secrets_examine(settings, diagnosis);
    // There is room for this machine, which is added if no node is listed.
    NodeStatus *statuses = ARENA_NEW(&settings->arena, NodeStatus, settings->cluster.node_count + 1);
    int result = checkup_pool(request, &settings->cluster, statuses, diagnosis, error);
    if (result == 0)
        result = check_nodes(diagnosis, settings, statuses, error);
    for (const Lever *const *lever = levers; *lever && result == 0; lever++)
        result = check_lever(diagnosis, settings, *lever, error);
    check_journal(diagnosis);
    settings_destroy(settings);
    return result;
}
