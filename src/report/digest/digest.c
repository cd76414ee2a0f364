#include "report/digest/digest.h"

#include <string.h>

#include "record/samples.h"
#include "report/live/present.h"

typedef struct {
    Digest *digest;
    Present present;
    Readings readings;
} StepReader;

static int read_step(void *context, int64_t now_us, const Observations *seen, const Decisions *decisions,
                     Error *error)
{
    (void)error;
    StepReader *reader = context;
    for (size_t i = 0; i < seen->count; i++) {
        present_observe(&reader->present, reader->digest->view, &seen->items[i]);
        readings_observe(&reader->readings, &seen->items[i]);
    }
    decision_log_add(&reader->digest->decisions, now_us, decisions);
    return 0;
}

// A measured command has no steps, and keeps its machine's power among its samples.
static void read_own_power(void *readings, const StoredSample *sample)
{
    if (strcmp(sample->channel, TOTAL_POWER_CHANNEL) == 0)
        readings_observe(readings, &(Observation){.time_us = sample->time_us,
                                                  .kind = OBSERVED_NODE_SAMPLE,
                                                  .node = sample->node,
                                                  .sample.watts = sample->value});
}

// Its time leaves out warm-ups and the pauses between repeats, while its samples' clock runs on.
static void reach_own_power(void *length_us, const StoredSample *sample)
{
    if (strcmp(sample->channel, TOTAL_POWER_CHANNEL) == 0 && sample->time_us > *(int64_t *)length_us)
        *(int64_t *)length_us = sample->time_us;
}

// A run that died wrote its last totals before its last attempts.
static int64_t length_of(const Digest *digest)
{
    double makespan_s = digest->view->summary->makespan_s;
    int64_t length_us = makespan_s >= 1e-6 ? us_from_seconds(makespan_s) : 1;
    for (size_t i = 0; i < digest->attempts.count; i++)
        if (digest->attempts.items[i].end_us > length_us)
            length_us = digest->attempts.items[i].end_us;
    return length_us;
}

static double core_seconds(const Digest *digest, const ViewAttempt *attempt)
{
    return attempt_seconds(attempt) * digest->view->tasks.items[attempt->task].cores;
}

// The tasks' energy that no ended attempt has goes to those under way, by the core time that they have had.
static void charge_unfinished(Digest *digest, size_t ended)
{
    const Account *energy = &digest->view->summary->energy;
    ViewAttempt *attempts = digest->attempts.items;
    double left_j = energy->tasks_j, core_s = 0;
    for (size_t i = 0; i < digest->attempts.count; i++) {
        left_j -= fmax(attempts[i].energy_j, 0);
        core_s += i < ended ? 0 : core_seconds(digest, &attempts[i]);
    }
    for (size_t i = ended; energy->basis != BASIS_UNKNOWN && core_s > 0 && i < digest->attempts.count; i++)
        attempts[i].energy_j = fmax(left_j, 0) * core_seconds(digest, &attempts[i]) / core_s;
}

static void add_up(Digest *digest)
{
    digest->nodes = NEW(NodeUse, digest->view->nodes.count);
    digest->wasted_j = isnan(view_energy_j(digest->view)) ? NAN : 0;
    for (size_t i = 0; i < digest->attempts.count; i++) {
        const ViewAttempt *attempt = &digest->attempts.items[i];
        if (attempt_was_wasted(attempt)) {
            digest->wasted_attempts++;
            digest->wasted_j += fmax(attempt->energy_j, 0);
        }
        if (attempt->node != NO_INDEX) {
            digest->nodes[attempt->node].attempts++;
            digest->nodes[attempt->node].busy_core_s += core_seconds(digest, attempt);
        }
    }
    for (size_t i = 0; i < digest->rests.count; i++) {
        const Span *rest = &digest->rests.items[i];
        digest->nodes[rest->node].boots += rest->code == NODE_BOOTING;
        if (rest->code == NODE_OFF)
            digest->nodes[rest->node].off_s += us_to_seconds(rest->end_us - rest->start_us);
    }
}

int digest_make(Digest *digest, const RunView *view, const Cluster *model, Error *error)
{
    *digest = (Digest){.view = view};
    if (view_attempts(view, &digest->attempts, error) < 0 ||
        component_sums_read(&digest->components, view->run, error) < 0)
        return -1;
    digest->length_us = length_of(digest);
    if (view->workflow_ends.count == 0 &&
        stored_samples(view->run, reach_own_power, &digest->length_us, error) < 0)
        return -1;
    StepReader reader = {
        digest, {.keeps_rests = true}, readings_create((uint32_t)view->nodes.count, digest->length_us)};
    present_fit(&reader.present, view);
    int status = stored_steps(view->run, read_step, &reader, error);
    if (status == 0 && view->workflow_ends.count == 0)
        status = stored_samples(view->run, read_own_power, &reader.readings, error);
    if (status == 0) {
        size_t ended = digest->attempts.count;
        present_close(&reader.present, digest->length_us, &digest->attempts);
        digest->rests = reader.present.rests;
        reader.present.rests = (Schedule){0};
        charge_unfinished(digest, ended);
        add_up(digest);
        digest->kinds = kinds_total(view, &digest->attempts);
        digest->path = critical_path_find(view, &digest->attempts);
        digest->power = power_over_time(
            &(PowerSources){view, model, &digest->attempts, &digest->rests, &reader.readings});
    }
    present_free(&reader.present);
    readings_free(&reader.readings);
    return status;
}

void digest_free(Digest *digest)
{
    vec_free(&digest->attempts);
    vec_free(&digest->rests);
    vec_free(&digest->kinds);
    vec_free(&digest->path.attempts);
    free(digest->nodes);
    component_sums_free(&digest->components);
    decision_log_free(&digest->decisions);
    curve_free(&digest->power.watts);
}
