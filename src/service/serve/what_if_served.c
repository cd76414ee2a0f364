#include "service/serve/what_if_served.h"

#include "format/settings/serving.h"
#include "record/jobs.h"
#include "service/serve/model_pool.h"

#define BILLING_US (900 * SECOND_US) // rates are applied to stretches of this length

// A job that has yet to start under some policy.
typedef struct {
    int64_t ready_us, starts_us[POOL_POLICIES];
    uint32_t started;
} Pending;

typedef struct Trial Trial;

typedef struct {
    Trial *trial;
    ModelPool *pool;
    uint64_t started;
} Contender;

struct Trial {
    const Cluster *cluster;
    const Site *site;
    PoolComparison *result;
    Contender contenders[POOL_POLICIES];
    VEC(Pending) pending;
    Indices unused;
    int64_t began_unix_us, now_us, billed_us;
};

static void note_start(void *context, uint32_t number, int64_t now_us)
{
    Contender *contender = context;
    Trial *trial = contender->trial;
    Pending *job = &trial->pending.items[number];
    job->starts_us[contender - trial->contenders] = now_us;
    contender->started++;
    if (++job->started < POOL_POLICIES)
        return;
    for (int i = 0; i < POOL_POLICIES; i++) {
        PoolOutcome *outcome = &trial->result->outcomes[i];
        double added_s = us_to_seconds(job->starts_us[i] - job->starts_us[0]);
        outcome->mean_wait_s += us_to_seconds(job->starts_us[i] - job->ready_us);
        outcome->mean_added_s += added_s;
        outcome->most_added_s = fmax(outcome->most_added_s, added_s);
    }
    vec_push(&trial->unused, number);
}

static void bill(Trial *trial)
{
    int64_t from_us = trial->began_unix_us + trial->billed_us, to_us = trial->began_unix_us + trial->now_us;
    for (int i = 0; i < POOL_POLICIES && to_us > from_us; i++) {
        PoolOutcome *outcome = &trial->result->outcomes[i];
        ModelPoolTotals totals = model_pool_totals(trial->contenders[i].pool);
        double site_kwh = (totals.energy.total_j - outcome->energy.total_j) * trial->site->pue / JOULES_A_KWH;
        outcome->cost += site_kwh * rate_mean(&trial->site->price, from_us, to_us);
        outcome->co2_g += site_kwh * rate_mean(&trial->site->carbon, from_us, to_us);
        outcome->energy = totals.energy;
        outcome->peak_w = totals.peak_w;
        outcome->boots = totals.boots;
        outcome->most_boots = totals.most_boots;
    }
    trial->billed_us = trial->now_us;
}

static void advance(Trial *trial, int64_t until_us)
{
    do {
        int64_t bill_us = trial->billed_us + BILLING_US;
        trial->now_us = bill_us < until_us ? bill_us : until_us;
        for (int i = 0; i < POOL_POLICIES; i++)
            model_pool_advance(trial->contenders[i].pool, trial->now_us);
        if (trial->now_us == bill_us)
            bill(trial);
    } while (trial->now_us < until_us);
}

// A job that no node can hold takes cores across nodes, as a parallel job does.
static JobShape shape_of(Trial *trial, const StoredJob *job)
{
    JobShape shape = {job->cores ? job->cores : 1, job->gpus, job->memory_mib, false};
    double cores = 0, widest = 0;
    for (uint32_t i = 0; i < trial->cluster->node_count; i++) {
        Berth room = berth_empty(&trial->cluster->nodes[i], NODE_ON);
        if (room.free_cores >= shape.cores && room.free_gpus >= shape.gpus &&
            room.free_memory_mib >= shape.memory_mib)
            return shape;
        cores += room.free_cores;
        widest = fmax(widest, room.free_cores);
    }
    trial->result->trimmed += shape.cores > cores || shape.cores <= widest;
    return (JobShape){.cores = (uint32_t)fmin(shape.cores, cores), .spans = shape.cores > widest};
}

static void submit(void *context, const StoredJob *job)
{
    Trial *trial = context;
    advance(trial, job->ready_us);
    if (trial->unused.count == 0) {
        vec_push(&trial->unused, (uint32_t)trial->pending.count);
        vec_push(&trial->pending, (Pending){0});
    }
    uint32_t number = trial->unused.items[--trial->unused.count];
    trial->pending.items[number] = (Pending){.ready_us = job->ready_us};
    trial->result->jobs++;
    JobShape shape = shape_of(trial, job);
    for (int i = 0; i < POOL_POLICIES; i++)
        model_pool_submit(trial->contenders[i].pool, number, shape, job->end_us - job->start_us);
}

// Every policy is charged up to the same moment: the last end under any.
static void finish(Trial *trial)
{
    PoolComparison *result = trial->result;
    for (int i = 0; i < POOL_POLICIES; i++)
        while (model_pool_is_busy(trial->contenders[i].pool))
            advance(trial, model_pool_next_us(trial->contenders[i].pool));
    bill(trial);
    result->span_s = us_to_seconds(trial->now_us);
    double compared = (double)result->jobs - (double)(trial->pending.count - trial->unused.count);
    for (int i = 0; i < POOL_POLICIES; i++) {
        result->outcomes[i].mean_wait_s /= compared;
        result->outcomes[i].mean_added_s /= compared;
        result->outcomes[i].stranded = result->jobs - trial->contenders[i].started;
    }
}

static int play(Trial *trial, StoredRun *run, const Serving *serving, Error *error)
{
    static const char *const policies[POOL_POLICIES] = {"always-on", "timeout", "serve"};
    Serving plain = {.power_cap_w = NAN, .interval_s = serving->interval_s, .stuck_s = serving->stuck_s};
    Steward *stewards[POOL_POLICIES] = {NULL,
                                        steward_create(trial->cluster, &plain, trial->result->idle_timeout_s),
                                        steward_create(trial->cluster, serving, NAN)};
    for (int i = 0; i < POOL_POLICIES; i++) {
        ModelPoolSetup setup = {trial->cluster, stewards[i], serving->interval_s, note_start,
                                &trial->contenders[i]};
        trial->contenders[i] = (Contender){trial, model_pool_create(&setup), 0};
        trial->result->outcomes[i].policy = policies[i];
    }
    int status = stored_jobs(run, submit, trial, error);
    if (status == 0 && trial->result->jobs == 0)
        status = error_set(error, ERROR_INPUT, "no job of run %s ran on a node", stored_summary(run)->run);
    if (status == 0)
        finish(trial);
    for (int i = 0; i < POOL_POLICIES; i++)
        model_pool_destroy(trial->contenders[i].pool);
    vec_free(&trial->pending);
    vec_free(&trial->unused);
    return status;
}

bool served_applies(const char *name)
{
    Error ignored;
    StoredRun *run = scenario_names_a_run(name) ? stored_open(name, &ignored) : NULL;
    bool applies = run && stored_is_accounts(run);
    stored_close(run);
    return applies;
}

int served_compare(const ScenarioSources *sources, double idle_timeout_s, double power_cap_w,
                   const Site *site, PoolComparison *comparison, Error *error)
{
    StoredRun *run = stored_open(sources->workflow, error);
    Scenario scenario = {0};
    Serving serving;
    int status = !run || scenario_load_nodes(&scenario, sources, run, error) < 0
                     ? -1
                     : serving_read(scenario.told, &serving, error);
    if (status == 0) {
        const Cluster *cluster = &scenario.told->cluster;
        *comparison = (PoolComparison){.nodes = cluster->node_count, .idle_timeout_s = idle_timeout_s};
        for (uint32_t i = 0; i < cluster->node_count; i++)
            comparison->watts_assumed |= cluster->nodes[i].watts_assumed;
        serving.power_cap_w = isnan(power_cap_w) ? serving.power_cap_w : power_cap_w;
        Trial trial = {.cluster = cluster,
                       .site = site,
                       .result = comparison,
                       .began_unix_us =
                           site->start_unix_us ? site->start_unix_us : stored_summary(run)->began_unix_us};
        status = play(&trial, run, &serving, error);
    }
    scenario_free(&scenario);
    stored_close(run);
    return status;
}
