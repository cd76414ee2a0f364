#include "service/metering/metering.h"

#include <string.h>

#include "base/system/clock.h"
#include "format/settings/settings.h"
#include "meter/machine/activity.h"
#include "meter/relay.h"
#include "report/components.h"
#include "service/metering/notes.h"
#include "service/metering/rig.h"

#define WINDOW_US SECOND_US
#define COLLECT_EVERY_US (SECOND_US / 5)
#define SAVE_EVERY_US (10 * SECOND_US)
#define SAMPLE_US (5 * SECOND_US) // the least that one observation of power covers
#define SAMPLE_LAGS 4             // and in times its own delay, or it would be set against the wrong load
#define MOSTLY 0.9

enum {
    MOST_OUTAGES_TOLD = 5
};

typedef struct {
    uint32_t node;
    bool is_relayed; // else the monitor reads it
    double latest_watts;
    Measurement unheard; // by the controller
    bool ends_measured;
} Metered;

struct Metering {
    const Cluster *cluster;
    TaskPlace place;
    const Aside *aside;
    Rig rig;
    Relay *relay; // NULL if no node needs it
    Activity activity;
    VEC(Metered) metered;
    uint32_t *places; // for each node, its place in `metered` or NO_INDEX
    Ledger *ledger;
    Record *record;
    int64_t origin_us; // on the steady clock; 0 until the engine has told the time
    int64_t cut_us, next_collect_us, next_save_us;
    SettledAttempts settled;
    const char *model_note, *note;
    ComponentTotals components;
    Arena arena; // for those two
};

static uint32_t find_this_machine(const Cluster *cluster, TaskPlace place)
{
    for (uint32_t node = 0; node < cluster->node_count; node++)
        if (place == TASKS_BELOW_LAUNCHER || settings_names_this_machine(cluster->nodes[node].name))
            return node;
    return NO_INDEX;
}

static void choose_nodes(Metering *metering, uint32_t local)
{
    const Cluster *cluster = metering->cluster;
    const char *unreadable = NULL;
    for (uint32_t node = 0; node < cluster->node_count; node++) {
        bool is_remote = node != local && meter_needs_wrapper(&cluster->nodes[node]);
        bool is_relayed = is_remote && metering->place == TASKS_IN_OUR_JOBS;
        metering->places[node] = NO_INDEX;
        if (is_remote && !is_relayed)
            unreadable = cluster->nodes[node].name;
        if (!is_relayed && !monitor_watches(metering->rig.monitor, node))
            continue;
        metering->places[node] = (uint32_t)metering->metered.count;
        vec_push(&metering->metered, (Metered){node, is_relayed, .latest_watts = NAN});
        if (is_relayed && !metering->relay)
            metering->relay = relay_create(cluster->node_count);
    }
    if (unreadable)
        aside_notify(metering->aside,
                     "a meter inside a node, such as that of %s, can be read only from jobs that wattflow "
                     "submits, so such nodes are modelled",
                     unreadable);
}

Metering *metering_start(const Cluster *cluster, TaskPlace place, const Aside *aside, Error *error)
{
    Metering *metering = NEW(Metering, 1);
    *metering = (Metering){cluster, place, aside, .rig.nodes_may_be_off = place != TASKS_BELOW_LAUNCHER,
                           .places = NEW(uint32_t, cluster->node_count)};
    uint32_t local = find_this_machine(cluster, place);
    if (rig_open(&metering->rig, cluster, local, error) < 0) {
        metering_stop(metering);
        return NULL;
    }
    choose_nodes(metering, local);
    if (local != NO_INDEX && metering->places[local] == NO_INDEX && metering->rig.set.hint.kind)
        aside_notify(aside, "%s", metering->rig.set.hint.message);
    if (place == TASKS_BELOW_LAUNCHER && metering->metered.count > 0) {
        activity_open(&metering->activity);
        metering->activity.has_launcher = true;
    }
    return metering;
}

void metering_stop(Metering *metering)
{
    if (!metering)
        return;
    rig_close(&metering->rig);
    if (metering->activity.has_launcher)
        activity_close(&metering->activity);
    relay_destroy(metering->relay);
    vec_free(&metering->metered);
    vec_free(&metering->settled);
    vec_free(&metering->components);
    arena_free(&metering->arena);
    free(metering->places);
    free(metering);
}

bool metering_needs_wrapper(const Metering *metering)
{
    return metering->relay;
}

void metering_attach(Metering *metering, Ledger *ledger, Record *record, const char *model_note)
{
    metering->ledger = ledger;
    metering->record = record;
    metering->note = metering->model_note = model_note;
    for (size_t i = 0; i < metering->metered.count; i++)
        ledger_meter_node(ledger, metering->metered.items[i].node);
}

static void begin(Metering *metering, int64_t now_us)
{
    metering->origin_us = clock_steady_us() - now_us;
    monitor_begin(metering->rig.monitor, metering->origin_us);
    if (metering->activity.has_launcher)
        activity_begin(&metering->activity, 0);
    for (size_t i = 0; i < metering->metered.count; i++)
        monitor_set_on(metering->rig.monitor, metering->metered.items[i].node, true);
}

static void cut(Metering *metering, const Metered *one, int64_t now_us)
{
    CpuUse cpu;
    double model_j = ledger_cut(metering->ledger, one->node, now_us, &cpu);
    if (metering->activity.has_launcher)
        cpu = activity_take(&metering->activity, now_us, &(Moment){0});
    if (one->is_relayed)
        relay_cut(metering->relay, one->node, now_us, model_j, cpu);
    else
        monitor_cut(metering->rig.monitor, one->node, metering->origin_us + now_us, model_j, cpu);
}

void metering_tick(Metering *metering, int64_t now_us)
{
    if (!metering->origin_us || now_us < metering->cut_us + WINDOW_US)
        return;
    metering->cut_us = now_us;
    for (size_t i = 0; i < metering->metered.count; i++)
        if (!metering->metered.items[i].is_relayed)
            cut(metering, &metering->metered.items[i], now_us);
}

void metering_keep_report(Metering *metering, uint32_t workflow, uint32_t task, const char *bytes,
                          size_t length)
{
    if (metering->relay)
        relay_keep_report(metering->relay, workflow, task, bytes, length);
}

void metering_observe(Metering *metering, const Observation *observation)
{
    uint32_t node = observation->node, kind = observation->kind;
    const Metered *one = node < metering->cluster->node_count && metering->places[node] != NO_INDEX
                             ? &metering->metered.items[metering->places[node]]
                             : NULL;
    bool is_relayed = one && one->is_relayed;
    if (one && kind == OBSERVED_NODE_STATE)
        monitor_set_on(metering->rig.monitor, node, observation->code == NODE_ON);
    if (is_relayed && (kind == OBSERVED_TASK_STARTED || kind == OBSERVED_TASK_ENDED))
        cut(metering, one, observation->time_us);
    if (metering->relay)
        relay_observe(metering->relay, observation, is_relayed);
}

// A batch system's jobs are no descendants of ours, so the GPUs' use goes by the cores held.
static void share_gpus_by_cores(Measurement *measurement)
{
    double used_j = measurement->gpu_tasks_j + measurement->gpu_others_j, ours_s = measurement->cpu.tasks_s;
    measurement->gpu_tasks_j = ours_s > 0 ? used_j * ours_s / (ours_s + measurement->cpu.others_s) : 0;
    measurement->gpu_others_j = used_j - measurement->gpu_tasks_j;
}

static bool next_window(Metering *metering, const Metered *one, Measurement *window)
{
    if (one->is_relayed)
        return relay_next(metering->relay, one->node, window);
    if (!monitor_next(metering->rig.monitor, one->node, window))
        return false;
    window->start_us -= metering->origin_us;
    window->end_us -= metering->origin_us;
    if (metering->place != TASKS_BELOW_LAUNCHER)
        share_gpus_by_cores(window);
    return true;
}

static bool is_mostly_measured(const Measurement *measurement)
{
    return measurement->modelled_j <= (1 - MOSTLY) * measurement->joules;
}

static void take_windows(Metering *metering, Metered *one)
{
    for (Measurement window; next_window(metering, one, &window);) {
        metering->settled.count = 0;
        ledger_measure(metering->ledger, one->node, &window, &metering->settled);
        for (size_t i = 0; i < metering->settled.count; i++)
            record_settled(metering->record, &metering->settled.items[i]);
        if (window.end_us == window.start_us)
            continue;
        one->latest_watts = window.joules / us_to_seconds(window.end_us - window.start_us);
        one->ends_measured = is_mostly_measured(&window);
        one->unheard.end_us = window.end_us;
        one->unheard.joules += window.joules;
        one->unheard.modelled_j += window.modelled_j;
        one->unheard.is_partial = window.is_partial;
    }
}

static void add_sample(Observations *seen, uint32_t node, int64_t now_us, double watts)
{
    vec_push(seen, (Observation){.time_us = now_us,
                                 .kind = OBSERVED_NODE_SAMPLE,
                                 .workflow = NO_INDEX,
                                 .task = NO_INDEX,
                                 .node = node,
                                 .sample = {watts, NAN, NAN, NAN}});
}

static void tell_controller(const Metering *metering, Metered *one, Observations *seen, int64_t now_us)
{
    const Node *node = &metering->cluster->nodes[one->node];
    const Measurement *unheard = &one->unheard;
    int64_t length_us = unheard->end_us - unheard->start_us;
    if (!one->ends_measured || length_us < SAMPLE_US || length_us < SAMPLE_LAGS * (now_us - unheard->end_us))
        return;
    // Watts that were stated may be the plug's. A processor's meter that was merely found must not lower
    // them, or a cap would be exceeded.
    if (unheard->is_partial && !node->watts_assumed && !node->meter)
        return;
    // A mean that spans a gap is no reading of that time, and a sample without watts says so.
    if (!is_mostly_measured(unheard))
        add_sample(seen, one->node, now_us, NAN);
    add_sample(seen, one->node, now_us, unheard->joules / us_to_seconds(length_us));
    one->unheard = (Measurement){.start_us = unheard->end_us, .end_us = unheard->end_us};
}

static void sum_up(Metering *metering)
{
    ComponentTotals *totals = &metering->components;
    totals->count = 0;
    arena_free(&metering->arena);
    for (uint32_t node = 0; node < metering->cluster->node_count; node++) {
        uint32_t place = metering->places[node];
        if (place == NO_INDEX)
            vec_push(totals, component_of_model(node, ledger_account(metering->ledger, node).total_j));
        else if (metering->metered.items[place].is_relayed)
            relay_totals(metering->relay, node, &metering->arena, totals);
        else
            monitor_totals(metering->rig.monitor, node, &metering->arena, totals);
    }
    metering->note = note_on_energy(totals, metering->model_note, &metering->arena);
}

static int save(Metering *metering, Error *error)
{
    sum_up(metering);
    if (metering->relay &&
        relay_drain_series(metering->relay, rig_record_series, metering->record, error) < 0)
        return -1;
    return rig_record_samples(&metering->rig, metering->record, metering->origin_us, error);
}

int metering_collect(Metering *metering, Observations *seen, int64_t now_us, Error *error)
{
    if (metering->metered.count == 0 || now_us < metering->next_collect_us)
        return 0;
    if (!metering->origin_us)
        begin(metering, now_us);
    metering->next_collect_us = now_us + COLLECT_EVERY_US;
    for (size_t i = 0; i < metering->metered.count; i++) {
        take_windows(metering, &metering->metered.items[i]);
        tell_controller(metering, &metering->metered.items[i], seen, now_us);
    }
    if (now_us < metering->next_save_us)
        return 0;
    // Sooner at first, so that the note names the meters as soon as the figures rest on them.
    metering->next_save_us = now_us + (now_us < SAVE_EVERY_US ? WINDOW_US : SAVE_EVERY_US);
    return save(metering, error);
}

static void tell_outages(const Metering *metering)
{
    Text lines = {0};
    outages_to_text(&metering->components, metering->cluster, &lines);
    text_string(&lines);
    uint32_t count = 0;
    for (char *rest = lines.count ? lines.items : NULL, *line; (line = strsep(&rest, "\n")) && *line;)
        if (count++ < MOST_OUTAGES_TOLD)
            aside_notify(metering->aside, "%s", line);
    if (count > MOST_OUTAGES_TOLD)
        aside_notify(metering->aside,
                     "%u more meters had outages; the record's table 'components' has them all",
                     count - MOST_OUTAGES_TOLD);
    vec_free(&lines);
}

int metering_finish(Metering *metering, int64_t now_us, Error *error)
{
    if (!metering->origin_us)
        return 0;
    for (size_t i = 0; i < metering->metered.count; i++) {
        cut(metering, &metering->metered.items[i], now_us);
        ledger_abandon_running(metering->ledger, metering->metered.items[i].node, now_us);
    }
    monitor_end(metering->rig.monitor, metering->origin_us + now_us);
    if (metering->relay)
        relay_end(metering->relay);
    for (size_t i = 0; i < metering->metered.count; i++)
        take_windows(metering, &metering->metered.items[i]);
    int result = save(metering, error);
    record_components(metering->record, &metering->components);
    tell_outages(metering);
    return result;
}

double metering_watts(const Metering *metering)
{
    double watts = metering->metered.count > 0 ? ledger_watts(metering->ledger, NO_INDEX) : NAN;
    for (size_t i = 0; i < metering->metered.count; i++) {
        const Metered *one = &metering->metered.items[i];
        if (!one->is_relayed && !isnan(one->latest_watts))
            watts += one->latest_watts - ledger_watts(metering->ledger, one->node);
    }
    return watts;
}

const char *metering_note(const Metering *metering)
{
    return metering->note;
}
