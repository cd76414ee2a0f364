#include "service/pool/petition.h"

#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>

#include "base/system/clock.h"
#include "base/system/thread.h"
#include "batch/queue.h"
#include "format/settings/serving.h"
#include "switch/switchboard.h"

#define HINT_LIFE_S 120
#define RENEWAL_US (40 * SECOND_US)
#define CALM_GAP_US (10 * SECOND_US) // between surveys
#define BUSY_GAP_US SECOND_US        // while a node is on its way
#define HALT_PATIENCE_S 30.0         // a node that is up so long after it was let go is kept on for others

typedef struct {
    bool is_served, is_wanted;
    uint8_t state; // a NodeState, as the controller has it
    int64_t asked_us;
} Plea;

struct Petition {
    PetitionSetup setup;
    Serving serving;
    HostIndex hosts;
    Text job;
    pthread_t thread;
    pthread_mutex_t lock; // over all that follows
    pthread_cond_t stirred;
    bool is_stopping, has_changed;
    const char *late_node; // the first that `serve` has not woken
    bool is_late_told;
    Plea *pleas;
    Observations news;
};

static const Cluster *cluster_of(const Petition *petition)
{
    return &petition->setup.settings->cluster;
}

static void report(Petition *petition, uint32_t node, NodeState state)
{
    petition->pleas[node].state = (uint8_t)state;
    vec_push(&petition->news, (Observation){.kind = OBSERVED_NODE_STATE,
                                            .code = (uint16_t)state,
                                            .workflow = NO_INDEX,
                                            .task = NO_INDEX,
                                            .node = node});
    eventfd_write(petition->setup.wake_fd, 1);
}

// A node that goes while we want it is left to the lookout, since our jobs may have died with it. An answer
// to a survey that began before a request says nothing about that request.
static void take_survey(Petition *petition, const BatchSurvey *survey, int64_t began_us)
{
    const Cluster *cluster = cluster_of(petition);
    bool *is_up = NEW(bool, cluster->node_count);
    for (size_t i = 0; i < survey->nodes.count; i++) {
        const BatchNode *seen = &survey->nodes.items[i];
        uint32_t node = host_index_find(&petition->hosts, seen->name, strlen(seen->name));
        if (node != NO_INDEX)
            is_up[node] = seen->admission != ADMISSION_CLOSED_BY_US;
    }
    for (uint32_t node = 0; node < cluster->node_count; node++) {
        const Plea *plea = &petition->pleas[node];
        double waited_s = us_to_seconds(began_us - plea->asked_us);
        bool may_yet_halt =
            plea->state == NODE_HALTING && waited_s < HALT_PATIENCE_S + petition->serving.interval_s;
        if (!plea->is_served || waited_s < 0)
            continue;
        if (!is_up[node] && plea->state == NODE_BOOTING && !petition->late_node &&
            waited_s > 2 * cluster->nodes[node].boot_s + HALT_PATIENCE_S)
            petition->late_node = cluster->nodes[node].name;
        if (is_up[node] && plea->state != NODE_ON && !may_yet_halt)
            report(petition, node, NODE_ON);
        else if (!is_up[node] && plea->state != NODE_OFF && !plea->is_wanted)
            report(petition, node, NODE_OFF);
    }
    free(is_up);
}

// Nodes that are yet to boot come first, as the text may be cut short. Returns whether any is on its way.
static bool write_hint(const Petition *petition, Text *hint)
{
    const Cluster *cluster = cluster_of(petition);
    int64_t now_unix_s = clock_unix_us() / SECOND_US;
    bool is_busy = false;
    hint_begin(hint, now_unix_s + HINT_LIFE_S);
    for (int is_on = 0; is_on < 2; is_on++)
        for (uint32_t i = 0; i < cluster->node_count; i++) {
            const Plea *plea = &petition->pleas[i];
            double left_s = cluster->nodes[i].boot_s - 2 * petition->serving.interval_s -
                            us_to_seconds(clock_steady_us() - plea->asked_us);
            is_busy |= plea->state == NODE_BOOTING || plea->state == NODE_HALTING;
            if (plea->is_wanted && (plea->state == NODE_ON) == is_on)
                hint_add(hint, cluster->nodes[i].name, cluster->nodes[i].cores,
                         !is_on && left_s > 0 ? now_unix_s + (int64_t)left_s : 0);
        }
    return is_busy;
}

// The job that carries the hint may have been removed.
static int post(Petition *petition, const char *hint, Error *error)
{
    const BatchQueue *queue = petition->setup.system->queue;
    if (petition->job.count && queue->change_hint(text_string(&petition->job), hint, error) == 0)
        return 0;
    Text job = {0};
    int result = queue->submit_hint(hint, &job, error);
    if (result == 0 && petition->job.count)
        queue->remove_hint(text_string(&petition->job), error);
    if (result == 0)
        text_set(&petition->job, text_string(&job));
    vec_free(&job);
    return result;
}

static void *plead(void *context)
{
    Petition *petition = context;
    Text hint = {0};
    Error ignored;
    pthread_mutex_lock(&petition->lock);
    for (int64_t renew_us = 0; !petition->is_stopping;) {
        int64_t began_us = clock_steady_us();
        bool is_due = petition->has_changed || began_us >= renew_us, is_busy = write_hint(petition, &hint);
        petition->has_changed = false;
        pthread_mutex_unlock(&petition->lock);
        if (is_due)
            renew_us = post(petition, text_string(&hint), &ignored) == 0 ? began_us + RENEWAL_US : 0;
        BatchSurvey survey;
        bool answers = petition->setup.system->survey(NULL, &survey, &ignored) == 0;
        pthread_mutex_lock(&petition->lock);
        if (answers)
            take_survey(petition, &survey, began_us);
        batch_survey_free(&survey);
        int64_t until_us = clock_steady_us() + (is_busy && answers ? BUSY_GAP_US : CALM_GAP_US);
        if (!petition->has_changed && !petition->is_stopping)
            condition_wait_until(&petition->stirred, &petition->lock, until_us);
    }
    pthread_mutex_unlock(&petition->lock);
    vec_free(&hint);
    return NULL;
}

static void destroy(Petition *petition)
{
    if (petition->job.count)
        petition->setup.system->queue->remove_hint(text_string(&petition->job), &(Error){0});
    host_index_free(&petition->hosts);
    vec_free(&petition->job);
    vec_free(&petition->news);
    free(petition->pleas);
    free(petition);
}

static int start(Petition *petition, Error *error)
{
    Text hint = {0};
    write_hint(petition, &hint);
    int result = post(petition, text_string(&hint), error);
    vec_free(&hint);
    if (result < 0)
        return -1;
    const Cluster *cluster = cluster_of(petition);
    for (uint32_t i = 0; i < cluster->node_count; i++) {
        Node *node = &cluster->nodes[i];
        petition->pleas[i].is_served = node->may_switch =
            !switchboard_exclusion(node, petition->setup.survey);
        // The hint must be read, and the node then seen.
        node->boot_s += node->may_switch ? petition->serving.interval_s + us_to_seconds(BUSY_GAP_US) : 0;
    }
    take_survey(petition, petition->setup.survey, clock_steady_us());
    return thread_start(&petition->thread, NULL, plead, petition) < 0
               ? error_from_errno(error, ERROR_FAILED, "cannot start a thread")
               : 0;
}

int petition_open(Petition **result, const PetitionSetup *setup, Error *error)
{
    const Cluster *cluster = &setup->settings->cluster;
    Serving serving;
    *result = NULL;
    if (serving_read(setup->settings, &serving, error) < 0)
        return -1;
    if (!serving.switches || !setup->system->queue)
        return 0;
    Petition *petition = NEW(Petition, 1);
    *petition = (Petition){.setup = *setup,
                           .serving = serving,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .pleas = NEW(Plea, cluster->node_count)};
    condition_init(&petition->stirred);
    host_index_init(&petition->hosts, cluster);
    Error cause;
    if (start(petition, &cause) == 0) {
        aside_notify(setup->aside,
                     "'wattflow serve' switches this pool, and is told which nodes the run needs");
        *result = petition;
        return 1;
    }
    for (uint32_t i = 0; i < cluster->node_count; i++)
        cluster->nodes[i].may_switch = false;
    aside_notify(setup->aside, "cannot leave a hint for 'wattflow serve': %s", cause.message);
    destroy(petition);
    return 1;
}

void petition_close(Petition *petition)
{
    if (!petition)
        return;
    pthread_mutex_lock(&petition->lock);
    petition->is_stopping = true;
    pthread_cond_signal(&petition->stirred);
    pthread_mutex_unlock(&petition->lock);
    pthread_join(petition->thread, NULL);
    destroy(petition);
}

void petition_act(Petition *petition, const Action *action)
{
    if (!petition || action->node == NO_INDEX || action->kind > ACTION_SWITCH_ON)
        return;
    pthread_mutex_lock(&petition->lock);
    Plea *plea = &petition->pleas[action->node];
    bool is_wanted = plea->is_served && action->kind != ACTION_SWITCH_OFF;
    if (action->kind != ACTION_RUN) {
        plea->state = is_wanted ? NODE_BOOTING : NODE_HALTING;
        plea->asked_us = clock_steady_us();
    }
    // The ledger hears only observations.
    if (action->kind == ACTION_SWITCH_ON)
        report(petition, action->node, NODE_BOOTING);
    if (plea->is_wanted != is_wanted || action->kind != ACTION_RUN) {
        petition->has_changed = true;
        pthread_cond_signal(&petition->stirred);
    }
    plea->is_wanted = is_wanted;
    pthread_mutex_unlock(&petition->lock);
}

void petition_take(Petition *petition, Observations *seen)
{
    if (!petition)
        return;
    pthread_mutex_lock(&petition->lock);
    for (size_t i = 0; i < petition->news.count; i++)
        vec_push(seen, petition->news.items[i]);
    petition->news.count = 0;
    if (petition->late_node && !petition->is_late_told)
        aside_notify(
            petition->setup.aside,
            "'wattflow serve' has not woken %s. It may not be running, or a limit or a fault is in its way",
            petition->late_node);
    petition->is_late_told = petition->late_node;
    pthread_mutex_unlock(&petition->lock);
}
