#include "service/pool/checkup.h"

#include "base/system/thread.h"
#include "service/pool/roll_call.h"
#include "switch/proof.h"
#include "switch/recovery.h"
#include "switch/remote.h"
#include "switch/switchboard.h"

#define POOL "Pool"
#define SWITCHES "Switches"

typedef struct {
    CheckResult result;
    Error detail;
    bool is_off, needs_pulse;
    Inspection inspection;
    Notebook notebook;
} Verdict;

typedef struct {
    const BatchSystem *system; // NULL if there is none
    BatchSurvey survey;
    const Cluster *cluster;
    uint32_t switch_count;
    Switch **switches;
    Verdict *verdicts;
    Diagnosis *diagnosis;
} Checkup;

static void compare_lists(Checkup *checkup)
{
    const Cluster *cluster = checkup->cluster;
    uint32_t missing = 0;
    const char *example = NULL;
    for (const Node *node = cluster->nodes; node < cluster->nodes + cluster->node_count; node++) {
        if (!batch_survey_find(&checkup->survey, node->name) && missing++ == 0)
            example = node->name;
    }
    size_t listed = cluster->node_count - missing;
    if (missing)
        diagnosis_add(
            checkup->diagnosis, POOL, "settings", CHECK_FIXABLE,
            text_format("%u of their nodes are not in the pool, such as %s; unless they are off, check "
                        "their names",
                        missing, example));
    if (listed < checkup->survey.nodes.count)
        diagnosis_add(checkup->diagnosis, POOL, "settings", CHECK_FIXABLE,
                      text_format("they lack %zu of the pool's nodes; 'wattflow init' writes a file with all",
                                  checkup->survey.nodes.count - listed));
}

static void check_pool(Checkup *checkup, Error *cause)
{
    Diagnosis *diagnosis = checkup->diagnosis;
    const BatchSystem *system = checkup->system;
    if (!system) {
        diagnosis_add(diagnosis, POOL, "batch system", checkup->switch_count ? CHECK_BROKEN : CHECK_ABSENT,
                      text_format("%s", cause->message));
        return;
    }
    if (system->survey(NULL, &checkup->survey, cause) < 0) {
        diagnosis_add(diagnosis, POOL, system->name, checkup->switch_count ? CHECK_BROKEN : CHECK_FIXABLE,
                      text_format("%s", cause->message));
        return;
    }
    uint32_t cores = 0;
    for (size_t i = 0; i < checkup->survey.nodes.count; i++)
        cores += checkup->survey.nodes.items[i].cores;
    diagnosis_add(diagnosis, POOL, system->name, CHECK_WORKS,
                  text_format("nodes up: %zu, with cores: %u", checkup->survey.nodes.count, cores));
    compare_lists(checkup);
    if (switchboard_check_rights(system, &checkup->survey, cause) < 0)
        diagnosis_add(diagnosis, POOL, "rights", checkup->switch_count ? CHECK_BROKEN : CHECK_ABSENT,
                      text_format("%s", cause->message));
    else if (checkup->survey.nodes.count)
        diagnosis_add(diagnosis, POOL, "rights", CHECK_WORKS, text_format("this account may drain nodes"));
}

// The verdict's `detail` has the evidence.
static void conclude(Switch *power, Verdict *verdict, Match match)
{
    Error evidence = verdict->detail;
    const char *objection = verdict->inspection.objection;
    if (match == MATCH_NO)
        error_prefix(&verdict->detail, "%s is not this node's, and will never be cut", power->address);
    else if (match == MATCH_UNSURE)
        error_set(&verdict->detail, ERROR_FAILED,
                  "%s is not verified, and will never be cut: %s. If you have traced it yourself, set "
                  "verified_by_hand",
                  power->address, evidence.message);
    if (match != MATCH_YES ||
        (power->kind->check_rights && power->kind->check_rights(power, &verdict->detail) < 0))
        return;
    verdict->result = CHECK_WORKS;
    error_set(&verdict->detail, ERROR_NONE, "%s is verified: %s%s%s", power->address, evidence.message,
              *objection ? ". For now the node would stay on, as " : "", objection);
}

static void examine(void *context, uint32_t index)
{
    const Checkup *checkup = context;
    Switch *power = checkup->switches[index];
    Verdict *verdict = &checkup->verdicts[index];
    const char *exclusion = switchboard_exclusion(&checkup->cluster->nodes[index], &checkup->survey);
    Supply supply;
    verdict->result = exclusion ? CHECK_ABSENT : CHECK_BROKEN;
    if (exclusion) {
        error_set(&verdict->detail, ERROR_NONE, "never switched: %s", exclusion);
        return;
    }
    if (switch_read(power, &supply, &verdict->detail) < 0)
        return;
    bool answers = power->shell ? remote_inspect(power, &verdict->inspection, &verdict->detail) == 0
                                : supply != SUPPLY_OFF;
    if (supply == SUPPLY_OFF && answers) {
        error_set(&verdict->detail, ERROR_FAILED, "it is off, though the node is up");
        conclude(power, verdict, MATCH_NO);
    } else if (!answers && (supply == SUPPLY_OFF || (supply == SUPPLY_UNKNOWN &&
                                                     !batch_survey_find(&checkup->survey, power->node)))) {
        verdict->is_off = true;
        verdict->result = CHECK_FIXABLE;
        error_set(&verdict->detail, ERROR_NONE, "the node is off; %s can be verified once it is on",
                  power->address);
    } else if (answers) {
        notebook_read(power, &verdict->notebook);
        Match match =
            proof_look_up(power, &verdict->inspection.identity, &verdict->notebook, &verdict->detail);
        verdict->needs_pulse = match == MATCH_UNSURE && proof_can_pulse(power);
        conclude(power, verdict, match);
    }
}

static void try_pulse(const Checkup *checkup, const DoctorRequest *request, Switch *power, Verdict *verdict)
{
    BatchSurvey own = {.nodes = {0}};
    bool is_idle = checkup->system && checkup->system->look(power->node, NULL, &own, &verdict->detail) == 0 &&
                   own.nodes.items[0].busy_cores == 0 && !*verdict->inspection.objection;
    batch_survey_free(&own);
    if (!is_idle) {
        verdict->result = CHECK_FIXABLE;
        error_set(&verdict->detail, ERROR_NONE,
                  "%s takes a pulse of load to verify; try again when the node is idle", power->address);
        return;
    }
    request->on_pulse(power->node);
    conclude(power, verdict,
             proof_pulse(power, &verdict->inspection.identity, &verdict->notebook, &verdict->detail));
}

static void check_switches(Checkup *checkup, const DoctorRequest *request)
{
    const Cluster *cluster = checkup->cluster;
    threads_share(NODES_ASKED_AT_ONCE, cluster->node_count, examine, checkup);
    for (uint32_t i = 0; i < cluster->node_count; i++) {
        Verdict *verdict = &checkup->verdicts[i];
        if (verdict->needs_pulse)
            try_pulse(checkup, request, checkup->switches[i], verdict);
        if (cluster->nodes[i].power_switch)
            diagnosis_add(checkup->diagnosis, SWITCHES, cluster->nodes[i].name, verdict->result,
                          text_format("%s", verdict->detail.message));
        vec_free(&verdict->notebook.halts_unix_us);
    }
    if (checkup->switch_count == 0)
        diagnosis_add(checkup->diagnosis, SWITCHES, "nodes' power", CHECK_ABSENT,
                      text_format("no node has a 'switch'"));
}

static void check_journals(Diagnosis *diagnosis)
{
    JournalNames names = {0};
    recovery_find(&diagnosis->arena, &names);
    bool are_left = false;
    for (size_t i = 0; i < names.count; i++)
        are_left |= changes_are_left(names.items[i]);
    if (are_left)
        diagnosis_add(diagnosis, SWITCHES, "journal", CHECK_BROKEN,
                      text_format("an earlier wattflow left nodes changed; run 'wattflow restore'"));
    vec_free(&names);
}

int checkup_pool(const DoctorRequest *request, const Cluster *cluster, NodeStatus *statuses,
                 Diagnosis *diagnosis, Error *error)
{
    Error cause;
    Checkup checkup = {.system = batch_choose(request->engine, &cause),
                       .cluster = cluster,
                       .switches = NEW(Switch *, cluster->node_count),
                       .verdicts = NEW(Verdict, cluster->node_count),
                       .diagnosis = diagnosis};
    for (uint32_t i = 0; i < cluster->node_count; i++)
        checkup.switch_count += cluster->nodes[i].may_switch;
    int result = !checkup.system && request->engine
                     ? error_set(error, ERROR_INPUT, "%s", cause.message)
                     : switchboard_open_switches(cluster, checkup.switches, error);
    if (result == 0) {
        check_pool(&checkup, &cause);
        check_switches(&checkup, request);
        check_journals(diagnosis);
    }
    for (uint32_t i = 0; i < cluster->node_count; i++) {
        statuses[i].state = checkup.verdicts[i].is_off ? PRESENCE_OFF : PRESENCE_ON;
        switch_close(checkup.switches[i]);
    }
    free(checkup.switches);
    free(checkup.verdicts);
    batch_survey_free(&checkup.survey);
    return result;
}
