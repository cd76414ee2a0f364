#include "service/serve/term.h"

#include <string.h>
#include <sys/eventfd.h>

#include "batch/queue.h"
#include "format/settings/serving.h"
#include "format/settings/settings.h"
#include "service/pool/census.h"
#include "service/run/signals.h"

#define FIRST_KEEP_S 30.0 // after a refusal; it doubles with each
#define LONGEST_KEEP_S 1800.0
#define UNLISTED_S 120.0 // for which a node that has just come up may be missing from surveys

static int read_metrics_address(Term *term, Error *error)
{
    const Yaml *stated = yaml_get(term->settings->serve, "metrics");
    term->metrics = (Address){term->serving.metrics, METRICS_PORT, term->serving.metrics};
    return stated && stated->text && term->serving.metrics
               ? address_read(&term->settings->arena, stated, METRICS_PORT, &term->metrics, error)
               : 0;
}

int term_prepare(Term *term, const ServeRequest *request, Error *error)
{
    *term = (Term){.settings = settings_load(request->cluster_path, error)};
    if (!term->settings || serving_read(term->settings, &term->serving, error) < 0 ||
        read_metrics_address(term, error) < 0 ||
        !(term->system = batch_choose(request->engine ? request->engine : term->serving.engine, error)) ||
        !batch_queue_of(term->system, error))
        return -1;
    term->serving.switches &= !request->advises && !request->looks_once;
    if (term->system->survey(NULL, &term->survey, error) < 0)
        return error_prefix(error, "cannot reach the pool");
    census_merge(term->settings, &term->survey);
    const Cluster *cluster = &term->settings->cluster;
    if (cluster->node_count == 0)
        return error_set(error, ERROR_FAILED, "the pool has no node that is up, and the settings list none");
    if (!term->serving.switches)
        return 0;
    Switch **switches = NEW(Switch *, cluster->node_count);
    int result = switchboard_open_switches(cluster, switches, error);
    for (uint32_t i = 0; i < cluster->node_count; i++)
        switch_close(switches[i]);
    free(switches);
    return result;
}

int term_begin(Term *term, const Aside *aside, int wake_fd, Error *error)
{
    Cluster *cluster = &term->settings->cluster;
    host_index_init(&term->hosts, cluster);
    term->stalls = NEW(Stall, cluster->node_count);
    term->berths = NEW(Berth, cluster->node_count);
    SwitchboardSetup setup = {term->system,
                              cluster,
                              &term->survey,
                              term->settings->nodes_file,
                              term->serving.power_cap_w,
                              term->serving.grace_s,
                              .wake_fd = wake_fd};
    if (term->serving.switches && power_open(&term->power, setup, aside, error) < 0)
        return -1;
    uint32_t switched = 0;
    for (Node *node = cluster->nodes; node < cluster->nodes + cluster->node_count; node++) {
        // Advice is for every node that could be given a switch.
        if (!term->serving.switches)
            node->may_switch = !node->never_off && !batch_is_manager(&term->survey, node->name) &&
                               !settings_names_this_machine(node->name);
        switched += node->may_switch;
    }
    if (term->serving.switches && switched == 0)
        return error_set(error, ERROR_FAILED, "the settings enable switching, but no node can be switched");
    term->serving.boots_at_once = term->power.board ? switchboard_boots_at_once(term->power.board) : 0;
    if (!term->steward)
        term->steward = steward_create(cluster, &term->serving, NAN);
    aside_notify(aside,
                 term->serving.switches
                     ? "switching %u of the %u nodes of this %s pool"
                     : "advising on %u of the %u nodes of this %s pool; nothing is switched",
                 switched, cluster->node_count, term->system->name);
    return 0;
}

void term_hand_over(Term *term, Term *next)
{
    const Cluster *cluster = &next->settings->cluster;
    bool goes_on = next->serving.switches && next->system == term->system && next->settings->nodes_file &&
                   strcmp(term->settings->nodes_file, next->settings->nodes_file) == 0;
    bool *is_taken_over = NEW(bool, term->settings->cluster.node_count), is_waiting = false;
    for (const Node *node = cluster->nodes; goes_on && node < cluster->nodes + cluster->node_count; node++) {
        uint32_t same = names_find(&term->hosts.exact, node->name);
        if (same != NO_INDEX)
            is_taken_over[same] = node->may_switch;
    }
    for (uint32_t i = 0; i < term->settings->cluster.node_count; i++) {
        if (is_taken_over[i] || !term->settings->cluster.nodes[i].may_switch)
            continue;
        switchboard_let_go(term->power.board, i);
        is_waiting = true;
    }
    free(is_taken_over);
    while (is_waiting && !signals_count() && !switchboard_await(term->power.board, term->power.wake_fd))
        eventfd_read(term->power.wake_fd, &(eventfd_t){0});
    // Other nodes may have gone off meanwhile.
    if (is_waiting) {
        batch_survey_free(&next->survey);
        next->system->survey(NULL, &next->survey, &(Error){0});
    }
}

void term_end(Term *term)
{
    power_close(&term->power);
    host_index_free(&term->hosts);
    free(term->stalls);
    free(term->berths);
    term->hosts = (HostIndex){0};
    term->stalls = NULL;
    term->berths = NULL;
}

void term_close(Term *term)
{
    term_end(term);
    steward_destroy(term->steward);
    batch_survey_free(&term->survey);
    settings_destroy(term->settings);
    *term = (Term){0};
}

static void take_news(Term *term, double now_s, Served *served)
{
    Observations news = {0};
    power_take(&term->power, &news);
    for (size_t i = 0; i < news.count; i++) {
        Stall *stall = &term->stalls[news.items[i].node];
        stall->state = (uint8_t)news.items[i].code;
        stall->since_s = now_s;
        if (stall->is_asked_off && stall->state == NODE_ON) {
            stall->kept_until_s = now_s + fmin(FIRST_KEEP_S * exp2(stall->refusals++), LONGEST_KEEP_S);
            served->refusals++;
        }
        stall->refusals = stall->state == NODE_OFF ? 0 : stall->refusals;
        stall->is_asked_off &= stall->state == NODE_HALTING;
    }
    vec_free(&news);
}

// A survey does not say which GPUs are taken, so on a node that is in use none counts as free.
static Berth berth_of(const Node *node, const BatchNode *seen)
{
    Berth berth = berth_empty(node, seen->admission == ADMISSION_OPEN ? NODE_ON : NODE_ABSENT);
    berth.is_in_use = !seen->is_empty || seen->busy_cores > 0;
    if (seen->busy_cores == 0)
        return berth;
    berth.free_cores -= seen->busy_cores < node->cores ? seen->busy_cores : node->cores;
    berth.free_gpus = 0;
    berth.free_memory_mib -=
        seen->busy_memory_mib < berth.free_memory_mib ? seen->busy_memory_mib : berth.free_memory_mib;
    return berth;
}

static void settle_berth(Term *term, uint32_t index, double now_s)
{
    const Node *node = &term->settings->cluster.nodes[index];
    Stall *stall = &term->stalls[index];
    Berth *berth = &term->berths[index];
    if (!node->may_switch)
        return;
    if (!term->serving.switches && (berth->is_in_use || berth->state != NODE_ON))
        stall->state = NODE_ON;
    else if (stall->state != NODE_ON)
        *berth = berth_empty(node, stall->state);
    else if (berth->state == NODE_ABSENT && stall->since_s > 0 && now_s < stall->since_s + UNLISTED_S)
        *berth = berth_empty(node, NODE_BOOTING);
    berth->is_kept = stall->state == NODE_ON ? now_s < stall->kept_until_s : stall->is_barred;
}

static uint32_t node_named(const Term *term, const char *name)
{
    return host_index_find(&term->hosts, name, strlen(name));
}

// Someone else may switch a node too, as Slurm's own power saving does.
static void doubt_unless(Term *term, uint32_t node, bool is_awake)
{
    if (term->power.board && term->stalls[node].state == (is_awake ? NODE_OFF : NODE_ON))
        switchboard_doubt(term->power.board, node);
}

static void take_survey(Term *term)
{
    const Cluster *cluster = &term->settings->cluster;
    const BatchSurvey *survey = &term->survey;
    uint32_t node;
    for (uint32_t i = 0; i < cluster->node_count; i++) {
        term->berths[i] = (Berth){.state = NODE_ABSENT};
        term->stalls[i].is_barred = false;
    }
    for (size_t i = 0; i < survey->nodes.count; i++) {
        const BatchNode *seen = &survey->nodes.items[i];
        if ((node = node_named(term, seen->name)) == NO_INDEX)
            continue;
        term->berths[node] = berth_of(&cluster->nodes[node], seen);
        term->stalls[node].is_barred = seen->admission == ADMISSION_CLOSED;
        // It is not on its way back, if it is there and somebody has closed it.
        if (seen->admission != ADMISSION_CLOSED_BY_US)
            term->stalls[node].since_s = 0;
        if (seen->admission == ADMISSION_OPEN)
            doubt_unless(term, node, true);
    }
    for (size_t i = 0; i < survey->sleepers.count; i++)
        if ((node = node_named(term, survey->sleepers.items[i].name)) != NO_INDEX)
            doubt_unless(term, node, survey->sleepers.items[i].busy_cores > 0);
    for (size_t i = 0; i < survey->barred.count; i++)
        if ((node = node_named(term, survey->barred.items[i])) != NO_INDEX)
            term->stalls[node].is_barred = true;
}

int term_look(Term *term, double now_s, Served *served, Error *error)
{
    const Cluster *cluster = &term->settings->cluster;
    take_news(term, now_s, served);
    batch_survey_free(&term->survey);
    if (term->system->survey(NULL, &term->survey, error) < 0)
        return -1;
    take_survey(term);
    for (uint32_t i = 0; i < cluster->node_count; i++)
        settle_berth(term, i, now_s);
    return 0;
}

bool term_needs_queue(const Term *term)
{
    for (uint32_t i = 0; i < term->settings->cluster.node_count; i++) {
        const Berth *berth = &term->berths[i];
        if (term->settings->cluster.nodes[i].may_switch && berth->state != NODE_ABSENT && !berth->is_in_use)
            return true;
    }
    return false;
}

void term_act(Term *term, const Action *action, double now_s)
{
    bool on = action->kind == ACTION_SWITCH_ON;
    Stall *stall = &term->stalls[action->node];
    if (term->serving.switches)
        stall->state = on ? NODE_BOOTING : NODE_HALTING;
    else
        stall->state = on ? NODE_ON : NODE_OFF;
    stall->is_asked_off = !on;
    stall->since_s = now_s;
    term->berths[action->node] = berth_empty(&term->settings->cluster.nodes[action->node], stall->state);
    power_act(&term->power, action, false);
}

void term_watts(const Term *term, double *watts, double *always_on_watts)
{
    *watts = *always_on_watts = 0;
    for (uint32_t i = 0; i < term->settings->cluster.node_count; i++) {
        const Node *node = &term->settings->cluster.nodes[i];
        const Berth *berth = &term->berths[i];
        double own = berth->state == NODE_ON ? node_on_watts(node, node->cores - berth->free_cores, 0, 0)
                                             : node_rest_watts(node, berth->state);
        *watts += own;
        *always_on_watts += berth->state == NODE_ON || berth->state == NODE_ABSENT ? own : node->idle_watts;
    }
}
