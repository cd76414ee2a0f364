#include "engine/batch/lookout.h"

#include <math.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include "base/system/clock.h"
#include "base/system/thread.h"
#include "base/text.h"

#define SURVEY_GAP_US (10 * SECOND_US)
#define LOOK_GAP_US (5 * SECOND_US) // for one node
#define DOUBT_GAP_US SECOND_US
#define PACE_US (SECOND_US / 4) // between any two questions, which bounds the cost on a large pool

enum {
    MISSES_OF_THE_DEAD = 3,
    WITNESSES = 2,
    SURVEY_REST = 20, // times as long as the last survey took
};

typedef struct {
    bool is_switched, is_absent;
    bool is_used;      // our work has gone to it
    bool has_run_jobs; // so this host can reach it
    bool has_answered; // else silence may only mean a firewall
    bool is_listed;    // by the last survey
    uint32_t misses, other_cores;
    uint32_t running, ended[2];   // our tasks; those that ended since the last sample, and before it
    uint32_t suspects, strangers; // the user's jobs that were not ours in the last sample, and in two
    uint32_t era;                 // a new one makes an answer that was under way worthless
    int64_t due_us;
    char *address; // for a system that has knock(), once a survey has given it. Only the thread uses it
} Watched;

struct Lookout {
    LookoutSetup setup;
    pthread_t thread;
    pthread_mutex_t lock; // over all that follows
    pthread_cond_t stirred;
    bool is_stopping;
    Watched *nodes;
    Observations news;
    int64_t survey_due_us;
    uint32_t unfinished, running; // our tasks, on any node
};

static Observation *add_news(Lookout *lookout, ObservationKind kind, uint32_t node)
{
    vec_push(&lookout->news,
             (Observation){.kind = (uint16_t)kind, .workflow = NO_INDEX, .task = NO_INDEX, .node = node});
    eventfd_write(lookout->setup.wake_fd, 1);
    return &lookout->news.items[lookout->news.count - 1];
}

static void set_absent(Lookout *lookout, uint32_t node, bool is_absent)
{
    if (lookout->nodes[node].is_absent != is_absent)
        add_news(lookout, OBSERVED_NODE_STATE, node)->code = is_absent ? NODE_ABSENT : NODE_ON;
    lookout->nodes[node].is_absent = is_absent;
}

// Jobs of the same user that this run cannot account for are another run's. A job may hold its cores long
// before we hear of its start, and a sample may be stale, so new ones count only when they leave no doubt.
static uint32_t cores_of_other_runs(const Lookout *lookout, Watched *watched, const BatchNode *seen)
{
    double unexplained = fmax((double)seen->user_jobs - watched->running - watched->ended[0], 0);
    double suspects = fmax(unexplained - watched->ended[1] - fdim(lookout->unfinished, lookout->running), 0);
    uint32_t jobs = (uint32_t)fmax(fmin(suspects, watched->suspects), fmin(unexplained, watched->strangers));
    watched->strangers = jobs;
    watched->suspects = (uint32_t)suspects;
    watched->ended[1] = watched->ended[0];
    watched->ended[0] = 0;
    return jobs ? seen->user_cores * jobs / seen->user_jobs : 0;
}

static void note_load(Lookout *lookout, uint32_t node, const BatchNode *seen)
{
    uint32_t other_cores = seen->other_cores + cores_of_other_runs(lookout, &lookout->nodes[node], seen);
    if (lookout->nodes[node].other_cores != other_cores)
        add_news(lookout, OBSERVED_NODE_SAMPLE, node)->sample =
            (NodeSample){NAN, other_cores, seen->free_memory_bytes, NAN};
    lookout->nodes[node].other_cores = other_cores;
}

// A survey is stale, so it only raises doubts, unless the node cannot be asked.
static void take_survey(Lookout *lookout, const BatchSurvey *survey)
{
    for (uint32_t node = 0; node < lookout->setup.cluster->node_count; node++) {
        Watched *watched = &lookout->nodes[node];
        const BatchNode *seen = batch_survey_find(survey, lookout->setup.cluster->nodes[node].name);
        watched->is_listed = seen;
        if (seen && seen->address) {
            free(watched->address);
            watched->address = text_format("%s", seen->address);
        }
        if (watched->is_switched)
            continue;
        if (seen)
            note_load(lookout, node, seen);
        if (seen && !watched->has_answered && !watched->has_run_jobs)
            set_absent(lookout, node, false);
    }
}

static void survey_pool(Lookout *lookout)
{
    BatchSurvey survey;
    Error ignored;
    int64_t began_us = clock_steady_us();
    pthread_mutex_unlock(&lookout->lock);
    int result = lookout->setup.system->survey(lookout->setup.user, &survey, &ignored);
    pthread_mutex_lock(&lookout->lock);
    // A manager that has just started again knows no node.
    if (result == 0 && survey.nodes.count)
        take_survey(lookout, &survey);
    batch_survey_free(&survey);
    int64_t rest_us = (clock_steady_us() - began_us) * SURVEY_REST;
    lookout->survey_due_us = clock_steady_us() + (rest_us > SURVEY_GAP_US ? rest_us : SURVEY_GAP_US);
}

// Silence counts only while the pool's manager answers and knows of other nodes.
static bool is_in_touch(const Lookout *lookout)
{
    BatchSurvey survey;
    Error ignored;
    bool in_touch = lookout->setup.system->survey(NULL, &survey, &ignored) == 0 && survey.nodes.count;
    batch_survey_free(&survey);
    return in_touch;
}

// A firewall may hide all nodes, so one is unreachable only while another answers.
static bool knock(const Lookout *lookout, uint32_t node, const Watched *before, BatchSurvey *survey)
{
    const LookoutSetup *setup = &lookout->setup;
    if (before->address && setup->system->knock(before->address))
        return before->is_listed || !before->is_absent;
    uint32_t count = setup->cluster->node_count;
    for (uint32_t i = 1; !before->has_answered && !survey->is_unreachable && i < count && i <= WITNESSES;
         i++) {
        const char *other = lookout->nodes[(node + i) % count].address;
        survey->is_unreachable = other && setup->system->knock(other);
    }
    return false;
}

static void look_at(Lookout *lookout, uint32_t node)
{
    Watched *watched = &lookout->nodes[node];
    Watched before = *watched;
    BatchSurvey survey = {0};
    Error ignored;
    pthread_mutex_unlock(&lookout->lock);
    // A node that has come up since the last survey has no address yet.
    const BatchSystem *system = lookout->setup.system;
    bool answers = system->knock && (before.address || !system->look)
                       ? knock(lookout, node, &before, &survey)
                       : system->look(lookout->setup.cluster->nodes[node].name, lookout->setup.user, &survey,
                                      &ignored) == 0;
    bool may_be_dead =
        before.has_answered || !before.is_listed || (before.has_run_jobs && survey.is_unreachable);
    bool is_miss = !answers && !before.is_absent && may_be_dead && is_in_touch(lookout);
    pthread_mutex_lock(&lookout->lock);
    watched->due_us = clock_steady_us() + (is_miss ? DOUBT_GAP_US : answers ? LOOK_GAP_US : 4 * LOOK_GAP_US);
    if (before.era == watched->era && answers) {
        watched->has_answered = true;
        watched->misses = 0;
        set_absent(lookout, node, false);
        if (survey.nodes.count)
            note_load(lookout, node, survey.nodes.items);
    } else if (before.era == watched->era && is_miss && ++watched->misses >= MISSES_OF_THE_DEAD) {
        set_absent(lookout, node, true);
    }
    batch_survey_free(&survey);
}

static bool is_worth_a_look(const Watched *watched)
{
    return !watched->is_switched &&
           (watched->is_absent ? watched->is_listed : watched->is_used || !watched->is_listed);
}

// The node in doubt, or else the one that has waited longest; NO_INDEX if none is due.
static uint32_t next_to_look_at(const Lookout *lookout)
{
    uint32_t next = NO_INDEX;
    int64_t now_us = clock_steady_us();
    for (uint32_t node = 0; node < lookout->setup.cluster->node_count; node++) {
        const Watched *watched = &lookout->nodes[node];
        if (!is_worth_a_look(watched) || watched->due_us > now_us)
            continue;
        if (watched->misses && !watched->is_absent)
            return node;
        if (next == NO_INDEX || watched->due_us < lookout->nodes[next].due_us)
            next = node;
    }
    return next;
}

static void *keep_watch(void *context)
{
    Lookout *lookout = context;
    pthread_mutex_lock(&lookout->lock);
    while (!lookout->is_stopping) {
        int64_t until_us = clock_steady_us() + PACE_US;
        if (condition_wait_until(&lookout->stirred, &lookout->lock, until_us))
            continue;
        uint32_t node = next_to_look_at(lookout);
        if (until_us >= lookout->survey_due_us)
            survey_pool(lookout);
        else if (node != NO_INDEX)
            look_at(lookout, node);
    }
    pthread_mutex_unlock(&lookout->lock);
    return NULL;
}

static void destroy(Lookout *lookout)
{
    for (uint32_t node = 0; node < lookout->setup.cluster->node_count; node++)
        free(lookout->nodes[node].address);
    vec_free(&lookout->news);
    free(lookout->nodes);
    free(lookout);
}

Lookout *lookout_start(const LookoutSetup *setup, const BatchSurvey *survey, Error *error)
{
    Lookout *lookout = NEW(Lookout, 1);
    *lookout = (Lookout){.setup = *setup,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .nodes = NEW(Watched, setup->cluster->node_count),
                         .survey_due_us = clock_steady_us() + SURVEY_GAP_US};
    condition_init(&lookout->stirred);
    for (uint32_t node = 0; !setup->may_adopt && node < setup->cluster->node_count; node++)
        lookout->nodes[node].suspects = UINT32_MAX;
    take_survey(lookout, survey);
    for (uint32_t node = 0; node < setup->cluster->node_count; node++) {
        Watched *watched = &lookout->nodes[node];
        watched->suspects *= watched->is_listed;
        watched->is_switched = !watched->is_listed && setup->cluster->nodes[node].may_switch;
        set_absent(lookout, node, !watched->is_listed && !watched->is_switched);
    }
    if (thread_start(&lookout->thread, NULL, keep_watch, lookout) == 0)
        return lookout;
    error_from_errno(error, ERROR_FAILED, "cannot start to watch the pool");
    destroy(lookout);
    return NULL;
}

void lookout_stop(Lookout *lookout)
{
    if (!lookout)
        return;
    pthread_mutex_lock(&lookout->lock);
    lookout->is_stopping = true;
    pthread_cond_signal(&lookout->stirred);
    pthread_mutex_unlock(&lookout->lock);
    pthread_join(lookout->thread, NULL);
    destroy(lookout);
}

void lookout_take(Lookout *lookout, Observations *seen)
{
    pthread_mutex_lock(&lookout->lock);
    for (size_t i = 0; i < lookout->news.count; i++)
        if (!lookout->nodes[lookout->news.items[i].node].is_switched)
            vec_push(seen, lookout->news.items[i]);
    lookout->news.count = 0;
    pthread_mutex_unlock(&lookout->lock);
}

static void set_state(Watched *watched, NodeState state)
{
    watched->is_switched = state != NODE_ON && state != NODE_ABSENT;
    watched->is_absent = state == NODE_ABSENT;
    watched->is_listed = state == NODE_ON;
    watched->has_answered = true;
    watched->misses = 0;
    watched->other_cores = NO_INDEX; // news of it may have been dropped
    watched->era++;
}

void lookout_hear_action(Lookout *lookout, const Action *action)
{
    pthread_mutex_lock(&lookout->lock);
    lookout->unfinished += action->kind == ACTION_RUN;
    if (action->kind == ACTION_RUN && action->node != NO_INDEX)
        lookout->nodes[action->node].is_used = true;
    if (action->kind == ACTION_SWITCH_OFF)
        set_state(&lookout->nodes[action->node], NODE_HALTING);
    pthread_mutex_unlock(&lookout->lock);
}

static void count_tasks(Lookout *lookout, const Observation *seen)
{
    Watched *watched = seen->node == NO_INDEX ? NULL : &lookout->nodes[seen->node];
    pthread_mutex_lock(&lookout->lock);
    lookout->unfinished -= seen->kind == OBSERVED_TASK_ENDED && lookout->unfinished;
    if (watched && seen->kind == OBSERVED_TASK_STARTED) {
        watched->running++;
        lookout->running++;
    } else if (watched && seen->kind == OBSERVED_TASK_ENDED && watched->running) {
        watched->running--;
        lookout->running--;
        watched->ended[0]++;
    }
    pthread_mutex_unlock(&lookout->lock);
}

void lookout_hear(Lookout *lookout, const Observation *observation)
{
    count_tasks(lookout, observation);
    if (observation->node == NO_INDEX)
        return;
    pthread_mutex_lock(&lookout->lock);
    Watched *watched = &lookout->nodes[observation->node];
    if (observation->kind == OBSERVED_NODE_STATE)
        set_state(watched, observation->code);
    if (observation->kind == OBSERVED_TASK_STARTED && !watched->has_run_jobs) {
        watched->is_used = watched->has_run_jobs = true;
        watched->due_us = 0;
    }
    // The batch system has woken it.
    if (observation->kind == OBSERVED_TASK_STARTED && watched->is_absent &&
        lookout->setup.system->wakes_nodes) {
        set_absent(lookout, observation->node, false);
        watched->is_listed = true;
        watched->has_answered = watched->has_run_jobs = false;
        watched->era++;
        lookout->survey_due_us = 0;
    }
    // A job that ends shows its node to be alive.
    if (observation->kind == OBSERVED_TASK_ENDED && observation->code == OUTCOME_SUCCEEDED &&
        watched->has_answered)
        watched->due_us = clock_steady_us() + LOOK_GAP_US;
    pthread_mutex_unlock(&lookout->lock);
}
