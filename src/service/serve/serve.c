#include "service/serve/serve.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "base/system/clock.h"
#include "base/units.h"
#include "device/endpoint.h"
#include "model/loop/reasons.h"
#include "service/run/signals.h"
#include "service/serve/diary.h"
#include "service/serve/tally.h"
#include "service/serve/term.h"

#define REST_FACTOR \
    70 // after a look it rests this many times the CPU time that the look took, tools included
#define FREE_CPU_S 0.05 // a look may always take this much
#define LONGEST_REST_S 120.0
#define BLIND_FACTOR 10 // times `stuck_after`, that the queue may be unreadable before every node is woken
#define INTERVALS_A_SAVE 12

typedef struct {
    const ServeRequest *request;
    Served *served;
    Aside aside;
    Term term;
    Endpoint endpoint;
    int wake_fd;
    int64_t began_us;
    double always_on_watts;
    uint32_t failures;    // looks, in a row
    double unread_from_s; // NAN while the queue can be read
    Tally tally;
    double save_s;
    bool is_diary_broken, is_tally_broken;
} Server;

static _Atomic bool wants_reload;
static int reload_fd = -1;

static void note_hangup(int number)
{
    (void)number;
    int saved = errno;
    wants_reload = true;
    eventfd_write(reload_fd, 1);
    errno = saved;
}

// A full disk must not stop the pool from being served.
static void tell(Server *server, Json *entry, const char *sentence)
{
    Error error;
    server->request->tell(server->request->context, sentence);
    json_set(entry, "text", json_new_text(sentence));
    bool is_broken =
        diary_write(entry, fmax(server->term.serving.keep_bytes, LEAST_KEPT_BYTES) / 2, &error) < 0;
    if (is_broken && !server->is_diary_broken)
        server->request->tell(server->request->context, error.message);
    server->is_diary_broken = is_broken;
}

static void tell_notice(void *server, const char *sentence)
{
    tell(server, json_new_map(), sentence);
}

static void take_action(Server *server, const Action *action, double now_s)
{
    Term *term = &server->term;
    const char *name = term->settings->cluster.nodes[action->node].name;
    bool on = action->kind == ACTION_SWITCH_ON;
    Text sentence = {0};
    text_add_format(&sentence, "%s %s %s, because ", term->serving.switches ? "switching" : "would switch",
                    name, on ? "on" : "off");
    reason_describe(&sentence, action);
    Json *entry = json_new_map();
    json_set(entry, "action", json_new_text(action_name(action->kind)));
    json_set(entry, "node", json_new_text(name));
    json_set(entry, "reason", json_new_text(reason_name(action->reason)));
    json_set(entry, "advice", json_new_bool(!term->serving.switches));
    tell(server, entry, text_string(&sentence));
    vec_free(&sentence);
    ++*(on ? &server->served->boots : &server->served->halts);
    term_act(term, action, now_s);
}

static void keep_totals(Server *server, const Queue *queue, bool is_last)
{
    Error error;
    const Serving *serving = &server->term.serving;
    if (queue && !queue->is_partial)
        tally_add(&server->tally, server->term.system->name, queue, us_to_seconds(clock_unix_us()));
    if (server->request->looks_once || (!is_last && server->served->seconds < server->save_s))
        return;
    server->save_s = server->served->seconds + INTERVALS_A_SAVE * serving->interval_s;
    bool is_broken =
        tally_save(&server->tally, server->term.system->name, serving->keep_bytes / 2, &error) < 0;
    if (is_broken && !server->is_tally_broken)
        aside_notify(&server->aside, "the users' totals are not kept: %s", error.message);
    server->is_tally_broken = is_broken;
}

// What can be read of a queue still wakes nodes. If the rest stays hidden for long, jobs may be waiting
// there.
static int read_queue(Server *server, double now_s, Queue *queue, Error *error)
{
    Term *term = &server->term;
    QueueReading reading = {&term->settings->cluster, &term->hosts, now_s, queue,
                            .only_running = !term_needs_queue(term)};
    int result = batch_queue_read(term->system, &reading, error);
    server->unread_from_s = result == 0 ? NAN : fmin(server->unread_from_s, now_s);
    if (now_s - server->unread_from_s > BLIND_FACTOR * term->serving.stuck_s)
        vec_push(&queue->wants, (Want){.count = term->settings->cluster.node_count,
                                       .cores = 1,
                                       .is_alone = true,
                                       .is_gang = true});
    if (result == 0 && !reading.only_running) {
        server->served->queued_jobs = queue->job_count;
        server->served->hints = (uint32_t)queue->hints.count;
        server->served->refused_hints = queue->refused_hints;
    }
    return result;
}

static int decide(Server *server, double now_s, Error *error)
{
    Term *term = &server->term;
    Queue queue = {0};
    if (term_look(term, now_s, server->served, error) < 0)
        return -1;
    int result = read_queue(server, now_s, &queue, error);
    const Decisions *decisions = steward_step(term->steward, now_s, term->berths, &queue);
    for (size_t i = 0; i < decisions->actions.count; i++)
        take_action(server, &decisions->actions.items[i], now_s);
    if (steward_is_capped(term->steward) && !server->served->is_capped)
        aside_notify(&server->aside, "jobs wait for a node that the power cap has no room for");
    server->served->is_capped = steward_is_capped(term->steward);
    keep_totals(server, &queue, false);
    queue_free(&queue);
    return result;
}

static double keep_time(Server *server)
{
    Served *served = server->served;
    double seconds = us_to_seconds(clock_steady_us() - server->began_us) - served->seconds;
    served->joules += served->watts * seconds;
    served->always_on_j += server->always_on_watts * seconds;
    return served->seconds += seconds;
}

static void publish(Server *server)
{
    const Term *term = &server->term;
    const Cluster *cluster = &term->settings->cluster;
    Served *served = server->served;
    uint8_t *states = NEW(uint8_t, cluster->node_count);
    memset(served->nodes, 0, sizeof served->nodes);
    served->busy_nodes = 0;
    for (uint32_t i = 0; i < cluster->node_count; i++) {
        served->nodes[states[i] = term->berths[i].state]++;
        served->busy_nodes += term->berths[i].is_in_use;
    }
    served->switches = term->serving.switches;
    term_watts(term, &served->watts, &server->always_on_watts);
    Text page = {0};
    served_to_metrics(served, cluster, states, &page);
    endpoint_publish(&server->endpoint, &page);
    free(states);
}

static double cpu_seconds(void)
{
    struct rusage tools;
    getrusage(RUSAGE_CHILDREN, &tools);
    return us_to_seconds(clock_read_us(CLOCK_THREAD_CPUTIME_ID)) + clock_cpu_seconds(&tools);
}

// A pool that does not answer is not empty, so nothing is put to sleep then. Returns the time of the next
// look.
static double look(Server *server, Error *error)
{
    Served *served = server->served;
    double now_s = keep_time(server), cpu_s = cpu_seconds(), interval_s = server->term.serving.interval_s;
    uint64_t switches = served->boots + served->halts;
    served->looks++;
    served->is_in_touch = decide(server, now_s, error) == 0;
    served->failed_looks += !served->is_in_touch;
    if (!served->is_in_touch && server->failures == 0)
        aside_notify(&server->aside, "the pool does not answer, so nothing is switched off: %s",
                     error->message);
    if (served->is_in_touch && server->failures > 0)
        aside_notify(&server->aside, "the pool answers again");
    server->failures = served->is_in_touch ? 0 : server->failures + 1;
    publish(server);
    cpu_s = cpu_seconds() - cpu_s;
    bool is_calm = switches == served->boots + served->halts && !served->nodes[NODE_BOOTING] &&
                   !served->nodes[NODE_HALTING];
    double rest_s = fmax(is_calm && cpu_s > FREE_CPU_S ? REST_FACTOR * cpu_s : 4 * cpu_s,
                         interval_s * fmin(exp2(server->failures), 8));
    return now_s + fmax(fmin(rest_s, LONGEST_REST_S), interval_s);
}

static int begin_term(Server *server, Error *error)
{
    const Address *address = &server->term.metrics;
    Error cause;
    endpoint_close(&server->endpoint);
    if (term_begin(&server->term, &server->aside, server->wake_fd, error) < 0)
        return -1;
    if (address->host && !server->request->looks_once &&
        endpoint_open(&server->endpoint, address->host, address->port, &cause) < 0)
        aside_notify(&server->aside, "there is no /metrics: %s", cause.message);
    return 0;
}

// Settings with a fault leave the old ones in force.
static int reload(Server *server, Error *error)
{
    Term old = server->term, fresh;
    if (term_prepare(&fresh, server->request, error) < 0) {
        aside_notify(&server->aside, "the settings stay as they were: %s", error->message);
        term_close(&fresh);
        return 0;
    }
    if (old.power.board)
        term_hand_over(&old, &fresh);
    term_end(&old);
    server->term = fresh;
    if (begin_term(server, error) == 0) {
        steward_inherit(server->term.steward, old.steward);
        server->served->reloads++;
        term_close(&old);
        return 0;
    }
    aside_notify(&server->aside, "the settings stay as they were: %s", error->message);
    term_close(&server->term);
    server->term = old;
    return begin_term(server, error);
}

static int keep_watch(Server *server, Error *error)
{
    for (double look_s = 0; !signals_count();) {
        if (wants_reload) {
            wants_reload = false;
            if (reload(server, error) < 0)
                return -1;
            look_s = 0;
        }
        if (keep_time(server) >= look_s)
            look_s = look(server, error);
        if (server->request->looks_once)
            return server->served->is_in_touch ? 0 : -1;
        poll(&(struct pollfd){server->wake_fd, POLLIN, 0}, 1,
             (int)fmin(ceil(fmax(look_s - keep_time(server), 0) * 1000), 1e9));
        eventfd_read(server->wake_fd, &(eventfd_t){0});
    }
    return 0;
}

int serve_pool(const ServeRequest *request, Served *served, Error *error)
{
    *served = (Served){0};
    signals_harden();
    Server server = {.request = request,
                     .served = served,
                     .wake_fd = signals_catch(error),
                     .began_us = clock_steady_us(),
                     .unread_from_s = NAN};
    if ((reload_fd = server.wake_fd) < 0)
        return -1;
    server.aside = (Aside){.notify = tell_notice, .context = &server};
    sigaction(SIGHUP, &(struct sigaction){.sa_handler = note_hangup, .sa_flags = SA_RESTART}, NULL);
    int result = term_prepare(&server.term, request, error) < 0 || begin_term(&server, error) < 0
                     ? -1
                     : keep_watch(&server, error);
    keep_time(&server);
    if (served->looks)
        keep_totals(&server, NULL, true);
    tally_free(&server.tally);
    if (signals_first() == SIGINT)
        result |= power_restore(&server.term.power, &(double){0}, error);
    else if (server.term.power.board && result == 0)
        aside_notify(&server.aside, "nodes that are off come back in %s, unless serve is started again",
                     units_show(server.term.serving.grace_s, QUANTITY_SECONDS).text);
    endpoint_close(&server.endpoint);
    term_close(&server.term);
    return result;
}
