#include "base/dates.h"
#include "service/advice/advice.h"

#define DAY_US (86400 * SECOND_US)
#define START_STEP_US (900 * SECOND_US)

static void advise_on_failures(Report *report)
{
    const Digest *digest = &report->digest;
    const KindTotal *worst = NULL;
    for (size_t i = 0; i < digest->kinds.count; i++)
        if (digest->kinds.items[i].wasted_j > (worst ? worst->wasted_j : 0))
            worst = &digest->kinds.items[i];
    if (!worst)
        return;
    vec_push(
        &report->alternatives.advice,
        (Advice){
            .change = advice_words(report, "Fix what makes attempts fail, in %.80s above all.", worst->label),
            .how = advice_words(report, "'wattflow export %s --table attempts' shows how each one ended.",
                                report->view.summary->run),
            .method = "recorded",
            .saved_j = digest->wasted_j,
            .extra_s = NAN});
}

// What sleeping through an idle stretch would have saved. After the last one, the node need not boot.
static double sleep_saving_j(const Node *node, double seconds, bool is_last)
{
    double boot_s = is_last ? 0 : node->boot_s, off_s = seconds - node->shutdown_s - boot_s;
    double asleep_j =
        node->shutdown_s * node->shutdown_watts + off_s * node->off_watts + boot_s * node->boot_watts;
    return node->never_off || off_s < 0 ? 0 : fmax(seconds * node->idle_watts - asleep_j, 0);
}

// The very same schedule, with each node off through every idle stretch that repays a boot.
static void advise_on_sleep(Report *report)
{
    const Digest *digest = &report->digest;
    if (!report->settings || report->settings->cluster.node_count < 2)
        return;
    const Cluster *cluster = &report->settings->cluster;
    double saved_j = 0;
    for (size_t i = 0; i < digest->rests.count; i++) {
        const Span *rest = &digest->rests.items[i];
        if (rest->code == NODE_ON)
            saved_j +=
                sleep_saving_j(&cluster->nodes[rest->node], us_to_seconds(rest->end_us - rest->start_us),
                               rest->end_us >= digest->length_us);
    }
    vec_push(
        &report->alternatives.advice,
        (Advice){.change = "Switch nodes off through each idle gap that repays a boot.",
                 .how =
                     "This is the most that sleep alone could save, with every task where and when it ran.",
                 .method = "replayed",
                 .saved_j = fmin(saved_j, report->view.summary->energy.idle_j)});
}

// On shared nodes, a task bears the idle power of the cores that it holds.
static void advise_on_shared_cores(Report *report)
{
    const KindTotals *kinds = &report->digest.kinds;
    double held_s = 0, spare_s = 0;
    for (const KindTotal *kind = kinds->items; kind < kinds->items + kinds->count; kind++) {
        uint32_t needed = kind_cores_needed(kind, DEFAULT_REQUEST_MARGIN);
        held_s += kind->core_seconds;
        spare_s += needed ? fmax(kind->core_seconds - needed * kind->seconds, 0) : 0;
    }
    Advice advice = advice_to_request_less(report);
    advice.method = "replayed";
    advice.saved_j = report->view.summary->energy.idle_j * spare_s / held_s;
    vec_push(&report->alternatives.advice, advice);
    if (kinds->count == 0)
        return;
    advice = advice_to_speed_up(report);
    advice.method = "replayed";
    advice.saved_j = QUICKER_SHARE * (kinds->items[0].energy_j + report->view.summary->energy.idle_j *
                                                                     kinds->items[0].core_seconds / held_s);
    advice.extra_s = NAN;
    vec_push(&report->alternatives.advice, advice);
}

// Tries each quarter of an hour within a day either way, the nearest first.
static void advise_on_start(Report *report)
{
    const Footprint *footprint = &report->footprint;
    int64_t best_us = footprint->start_unix_us;
    double least_g = footprint->co2_g;
    for (int64_t shift_us = START_STEP_US; shift_us <= DAY_US; shift_us += START_STEP_US)
        for (int sign = 1; sign >= -1; sign -= 2) {
            int64_t start_us = footprint->start_unix_us + sign * shift_us;
            double grams = footprint_at(&report->digest, report->site, &report->site->carbon, start_us);
            if (grams < least_g * (1 - 1e-9)) {
                least_g = grams;
                best_us = start_us;
            }
        }
    vec_push(&report->alternatives.advice,
             (Advice){.change = "Start when the grid is cleaner.",
                      .how = advice_words(report, "The best start within a day was %.16s UTC.",
                                          date_show(best_us).text),
                      .method = "replayed",
                      .saved_co2_g = footprint->co2_g - least_g});
}

void advise_from_record(Report *report, bool simulated)
{
    advise_on_failures(report);
    if (report->view.shares_nodes)
        advise_on_shared_cores(report);
    else if (!simulated)
        advise_on_sleep(report);
    if (report->site->carbon.file)
        advise_on_start(report);
}
