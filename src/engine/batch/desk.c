#include "engine/batch/desk.h"

#include <ctype.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/system/clock.h"
#include "batch/batch.h"

#define HEARTBEAT_US (SECOND_US / 5)
#define GATHERING_US_A_JOB 2
#define CLEARING_US (60 * SECOND_US)
#define MOST_PATIENCE_US (600 * SECOND_US)

enum {
    SHORT_NAME_BYTES = 256
};

const EngineTraits batch_traits = {.real_time = true, .has_queue = true, .must_restore = true};

static const char *shorten(const char *host, char *name)
{
    size_t length = 0;
    for (; length < SHORT_NAME_BYTES - 1 && host[length] && host[length] != '.'; length++)
        name[length] = (char)tolower((unsigned char)host[length]);
    name[length] = '\0';
    return name;
}

void desk_open(Desk *desk, const EngineOps *ops, const DeskSetup *setup, DeskWork *work)
{
    const Cluster *cluster = setup->cluster;
    *desk = (Desk){.engine = {.ops = ops, .traits = batch_traits},
                   .setup = *setup,
                   .work = work,
                   .watch_fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK),
                   .children_fd = -1,
                   .has_filled = NEW(bool, cluster->node_count),
                   .absent_since_us = NEW(int64_t, cluster->node_count)};
    if (setup->outage_limit_s == 0)
        desk->setup.outage_limit_s = USUAL_OUTAGE_LIMIT_S;
    for (uint32_t node = 0; node < cluster->node_count; node++) {
        char name[SHORT_NAME_BYTES];
        desk->absent_since_us[node] = NEVER_US;
        if (names_intern(&desk->short_names, shorten(cluster->nodes[node].name, name)) ==
            desk->short_name_nodes.count)
            vec_push(&desk->short_name_nodes, node);
    }
}

void desk_close(Desk *desk)
{
    for (size_t i = 0; i < ERRAND_COUNT; i++)
        errand_free(&desk->errands[i]);
    if (desk->watch_fd >= 0)
        close(desk->watch_fd);
    vec_free(&desk->unreported);
    vec_free(&desk->short_name_nodes);
    names_free(&desk->short_names);
    free(desk->absent_since_us);
    free(desk->has_filled);
}

static void sleep_on(struct pollfd *watched, size_t count, int64_t most_us)
{
    ppoll(watched, count, &(struct timespec){0, most_us > 0 ? most_us * 1000 : 0}, NULL);
}

// Sleeps until a log grows, an errand speaks, the heartbeat is due or `until_us`. True if it was woken.
static bool doze(Desk *desk, int64_t until_us)
{
    struct pollfd watched[3 + ERRAND_COUNT] = {
        {desk->setup.wake_fd, POLLIN, 0}, {desk->watch_fd, POLLIN, 0}, {desk->children_fd, POLLIN, 0}};
    for (size_t i = 0; i < ERRAND_COUNT; i++) {
        const Child *child = &desk->errands[i].child;
        watched[3 + i] = (struct pollfd){child->pid ? child->output_fd : -1, POLLIN, 0};
    }
    int64_t left_us = until_us - desk->now_us < HEARTBEAT_US ? until_us - desk->now_us : HEARTBEAT_US;
    sleep_on(watched, COUNT_OF(watched), left_us);
    // A round of work looks at every job. So the more there are, the longer a log's news may gather for it.
    if (watched[1].revents) {
        int64_t gathering_us = (int64_t)desk->job_count * GATHERING_US_A_JOB;
        watched[1].fd = -1;
        sleep_on(watched, COUNT_OF(watched), gathering_us < left_us ? gathering_us : left_us);
        for (char events[4096]; read(desk->watch_fd, events, sizeof events) > 0;)
            continue;
    }
    eventfd_t ignored;
    return watched[0].revents && eventfd_read(desk->setup.wake_fd, &ignored) == 0;
}

int desk_wait(Engine *engine, int64_t until_us, Observations *seen, int64_t *now_us, Error *error)
{
    Desk *desk = (Desk *)engine;
    if (!desk->origin_us)
        desk->origin_us = clock_steady_us();
    for (bool is_over = false; !is_over;) {
        is_over = desk->unreported.count == 0 && doze(desk, until_us);
        desk->now_us = clock_steady_us() - desk->origin_us;
        if (desk->work(desk, error) < 0)
            return -1;
        memset(desk->has_filled, 0, desk->setup.cluster->node_count * sizeof(bool));
        // What has ended meanwhile is told first.
        if (desk->is_cut_off && !desk->unreported.count &&
            us_to_seconds(desk->now_us - desk->cut_off_us) >= desk->setup.outage_limit_s)
            return error_set(error, ERROR_FAILED,
                             "the queue has not answered for %g s, which is the --outage-limit",
                             desk->setup.outage_limit_s);
        is_over |= desk->unreported.count || desk->now_us >= until_us;
    }
    for (size_t i = 0; i < desk->unreported.count; i++)
        vec_push(seen, desk->unreported.items[i]);
    desk->unreported.count = 0;
    *now_us = desk->now_us;
    return 0;
}

int desk_work_until(Desk *desk, DeskWork *work, bool (*is_done)(const Desk *desk), Error *error)
{
    int64_t began_us = clock_steady_us(), then_us = desk->now_us;
    bool was_woken = false;
    int result = work(desk, error);
    while (result == 0 && !is_done(desk)) {
        was_woken |= doze(desk, NEVER_US);
        desk->now_us = then_us + clock_steady_us() - began_us;
        result = desk->now_us - then_us <= CLEARING_US
                     ? work(desk, error)
                     : error_set(error, ERROR_FAILED, "the queue has not done its part in %g s",
                                 us_to_seconds(CLEARING_US));
    }
    desk->now_us = then_us;
    // That news was for the loop.
    if (was_woken)
        eventfd_write(desk->setup.wake_fd, 1);
    return result;
}

void desk_note_feeding(Desk *desk, bool any_job_runs, bool any_is_free_to)
{
    if (any_job_runs || !any_is_free_to || desk->is_cut_off)
        desk->fed_us = desk->now_us;
}

void desk_hear(Engine *engine, const Observation *observation)
{
    Desk *desk = (Desk *)engine;
    if (observation->kind == OBSERVED_NODE_SAMPLE && !isnan(observation->sample.other_cores))
        desk->has_filled[observation->node] =
            observation->sample.other_cores >= desk->setup.cluster->nodes[observation->node].cores;
    if (observation->kind != OBSERVED_NODE_STATE)
        return;
    int64_t *since_us = &desk->absent_since_us[observation->node];
    *since_us = observation->code != NODE_ABSENT ? NEVER_US
                : *since_us < desk->now_us       ? *since_us
                                                 : desk->now_us;
}

bool desk_is_cut_off(const Engine *engine)
{
    return ((const Desk *)engine)->is_cut_off;
}

int64_t desk_starved_us(const Engine *engine)
{
    const Desk *desk = (const Desk *)engine;
    return desk->now_us - desk->fed_us;
}

Observation *desk_report(Desk *desk, ObservationKind kind, uint32_t workflow, uint32_t task, uint32_t node)
{
    vec_push(&desk->unreported, (Observation){.time_us = desk->now_us,
                                              .kind = (uint16_t)kind,
                                              .workflow = workflow,
                                              .task = task,
                                              .node = node,
                                              .usage = {NAN, NAN, NAN, NAN}});
    return &desk->unreported.items[desk->unreported.count - 1];
}

void desk_notify(Desk *desk, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *sentence = text_format_list(format, arguments);
    va_end(arguments);
    desk->setup.notify(desk->setup.context, sentence);
    free(sentence);
}

void desk_note_contact(Desk *desk, const Error *complaint)
{
    if (complaint && !desk->is_cut_off) {
        desk->cut_off_us = desk->now_us;
        desk_notify(desk, "the queue does not answer, so wattflow waits up to %g s for it (%s)",
                    desk->setup.outage_limit_s, complaint->message);
    } else if (!complaint && desk->is_cut_off) {
        desk_notify(desk, "the queue answers again");
    }
    desk->is_cut_off = complaint;
}

uint32_t desk_find_node(const Desk *desk, const char *host)
{
    char name[SHORT_NAME_BYTES];
    const Cluster *cluster = desk->setup.cluster;
    uint32_t number = names_find(&desk->short_names, shorten(host, name));
    // The first of that short name is nearly always the one.
    for (uint32_t node = number == NO_INDEX ? NO_INDEX : desk->short_name_nodes.items[number];
         node < cluster->node_count; node++)
        if (batch_same_host(cluster->nodes[node].name, host))
            return node;
    return NO_INDEX;
}

uint32_t desk_pin(const Desk *desk, const Action *action)
{
    const DeskSetup *setup = &desk->setup;
    if (!setup->pins || action->node == NO_INDEX)
        return NO_INDEX;
    return !setup->allows || setup->allows(setup->context, action) ? action->node : NO_INDEX;
}

bool desk_is_absent(const Desk *desk, uint32_t node)
{
    return node != NO_INDEX && desk->absent_since_us[node] != NEVER_US;
}

bool desk_has_filled(const Desk *desk, uint32_t node)
{
    return node != NO_INDEX && desk->has_filled[node];
}

int64_t desk_patience_us(int64_t age_us)
{
    return age_us / 4 < MOST_PATIENCE_US ? age_us / 4 : MOST_PATIENCE_US;
}

bool desk_gives_up(const Desk *desk, uint32_t node, int64_t started_us)
{
    if (!desk_is_absent(desk, node))
        return false;
    int64_t since_us = desk->absent_since_us[node];
    return since_us >= started_us && desk->now_us - since_us >= desk_patience_us(since_us - started_us);
}
