#include "service/owners.h"

#include <inttypes.h>
#include <string.h>

#include "record/jobs.h"

typedef struct {
    const OwnersRequest *request;
    const Site *site;
    OwnerTotals *totals;
    Names owners;
    Names jobs;           // what tells a job in any log
    VEC(uint32_t) counts; // of each such job in the run that had the most, and then in this one, side by side
    int64_t began_unix_us;
    Text key;
} Tally;

// Logs of overlapping months hold some jobs twice. The tasks of an array may well look alike within one.
static bool is_repeat(Tally *tally, const StoredJob *job)
{
    if (tally->request->run)
        return false;
    tally->key.count = 0;
    text_add_format(&tally->key, "%" PRId64 " %" PRId64 " %u %s", tally->began_unix_us + job->start_us,
                    tally->began_unix_us + job->end_us, job->cores, job->user);
    size_t at = 2 * (size_t)names_intern(&tally->jobs, text_string(&tally->key));
    while (tally->counts.count < at + 2)
        vec_push(&tally->counts, 0);
    uint32_t *counts = &tally->counts.items[at];
    bool repeats = ++counts[1] <= counts[0];
    counts[0] += !repeats;
    return repeats;
}

static void add_job(void *context, const StoredJob *job)
{
    Tally *tally = context;
    OwnerTotals *totals = tally->totals;
    int64_t start_us = tally->began_unix_us + job->start_us, end_us = tally->began_unix_us + job->end_us;
    int64_t from_us = start_us > tally->request->since_unix_us ? start_us : tally->request->since_unix_us;
    if (from_us > start_us && from_us >= end_us)
        return;
    if (is_repeat(tally, job)) {
        totals->repeats++;
        return;
    }
    const char *name = tally->request->by_account ? job->account : job->user;
    uint32_t number = names_intern(&tally->owners, name);
    if (number == totals->owners.count)
        vec_push(&totals->owners, (OwnerTotal){.name = arena_copy_text(&totals->arena, name)});
    OwnerTotal *owner = &totals->owners.items[number];
    owner->jobs++;
    if (from_us == end_us)
        return;
    double joules = job->energy_j * (double)(end_us - from_us) / (double)(end_us - start_us);
    double site_kwh = joules * tally->site->pue / JOULES_A_KWH;
    owner->core_s += job->cores * us_to_seconds(end_us - from_us);
    owner->energy_j += joules;
    owner->cost += site_kwh * rate_mean(&tally->site->price, from_us, end_us);
    owner->co2_g += site_kwh * rate_mean(&tally->site->carbon, from_us, end_us);
}

static int add_run(Tally *tally, const char *name, Error *error)
{
    StoredRun *run = stored_open(name, error);
    if (!run)
        return -1;
    int result = 0;
    if (stored_is_accounts(run)) {
        OwnerTotals *totals = tally->totals;
        EnergyBasis basis = stored_summary(run)->energy.basis;
        totals->basis = totals->runs++ == 0 || basis == totals->basis ? basis : BASIS_MIXED;
        tally->began_unix_us = stored_summary(run)->began_unix_us;
        for (size_t i = 1; i < tally->counts.count; i += 2)
            tally->counts.items[i] = 0;
        result = stored_jobs(run, add_job, tally, error);
    }
    stored_close(run);
    return result;
}

static int compare_owners(const void *one, const void *other)
{
    const OwnerTotal *a = one, *b = other;
    double a_j = fmax(a->energy_j, 0), b_j = fmax(b->energy_j, 0);
    return a_j != b_j ? (a_j < b_j) - (a_j > b_j) : strcmp(a->name, b->name);
}

int owners_total(const OwnersRequest *request, const Site *site, OwnerTotals *totals, Error *error)
{
    *totals = (OwnerTotals){.by = request->by_account ? "account" : "user"};
    Tally tally = {.request = request, .site = site, .totals = totals};
    Summaries runs = {0};
    int result = request->run ? add_run(&tally, request->run, error)
                              : store_list(SIZE_MAX, &totals->arena, &runs, error);
    // A run that cannot be read may be an import, and the totals would be short without it.
    for (size_t i = runs.count; result == 0 && i-- > 0;)
        if (!*runs.items[i].verb || strcmp(runs.items[i].verb, "import") == 0)
            result = add_run(&tally, runs.items[i].run, error);
    if (result == 0 && totals->runs == 0)
        result = error_set(error, ERROR_INPUT,
                           "--by totals what 'wattflow import' has read from sacct or condor_history, and %s",
                           request->run ? "that run is something else" : "there is no such run");
    if (totals->owners.count)
        qsort(totals->owners.items, totals->owners.count, sizeof(OwnerTotal), compare_owners);
    vec_free(&runs);
    vec_free(&tally.counts);
    vec_free(&tally.key);
    names_free(&tally.owners);
    names_free(&tally.jobs);
    return result;
}

void owner_totals_free(OwnerTotals *totals)
{
    vec_free(&totals->owners);
    arena_free(&totals->arena);
}
