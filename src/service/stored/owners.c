#include "service/stored/owners.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "record/jobs.h"
#include "service/serve/usage.h"

// From the first start of a user's jobs in one import to their last end.
typedef struct {
    uint32_t user;
    int64_t from_unix_us, to_unix_us;
} Span;

// Of jobs that look alike.
typedef struct {
    uint32_t most;      // in any one run
    uint32_t seen, run; // so far in the latest run that had one
} Likeness;

typedef struct {
    const OwnersRequest *request;
    const Site *site;
    OwnerTotals *totals;
    Names owners;
    Names jobs;           // what tells a job in any log
    VEC(Likeness) counts; // for each of those
    int64_t began_unix_us;
    Text key;
    Names users;
    VEC(Span) spans;
    Indices user_spans;  // of each user in this run, or NO_INDEX
    Indices first_spans; // of each user, once they are sorted
} Tally;

// Logs of overlapping months hold some jobs twice. The tasks of an array may well look alike within one.
static bool is_repeat(Tally *tally, const StoredJob *job)
{
    if (tally->request->run)
        return false;
    tally->key.count = 0;
    text_add_format(&tally->key, "%" PRId64 " %" PRId64 " %u %s", tally->began_unix_us + job->start_us,
                    tally->began_unix_us + job->end_us, job->cores, job->user);
    uint32_t number = names_intern(&tally->jobs, text_string(&tally->key));
    if (number == tally->counts.count)
        vec_push(&tally->counts, (Likeness){0});
    Likeness *alike = &tally->counts.items[number];
    alike->seen = alike->run == tally->totals->runs ? alike->seen + 1 : 1;
    alike->run = tally->totals->runs;
    bool repeats = alike->seen <= alike->most;
    alike->most += !repeats;
    return repeats;
}

static void note_span(Tally *tally, const char *name, int64_t start_us, int64_t end_us)
{
    uint32_t user = names_intern(&tally->users, name);
    while (tally->user_spans.count <= user)
        vec_push(&tally->user_spans, NO_INDEX);
    if (tally->user_spans.items[user] == NO_INDEX) {
        tally->user_spans.items[user] = (uint32_t)tally->spans.count;
        vec_push(&tally->spans, (Span){user, start_us, end_us});
    }
    Span *span = &tally->spans.items[tally->user_spans.items[user]];
    span->from_unix_us = start_us < span->from_unix_us ? start_us : span->from_unix_us;
    span->to_unix_us = end_us > span->to_unix_us ? end_us : span->to_unix_us;
}

static OwnerTotal *owner_of(Tally *tally, const char *user, const char *account)
{
    OwnerTotals *totals = tally->totals;
    const char *name = tally->request->by_account ? account : user;
    uint32_t number = names_intern(&tally->owners, name);
    if (number == totals->owners.count)
        vec_push(&totals->owners, (OwnerTotal){.name = arena_copy_text(&totals->arena, name)});
    return &totals->owners.items[number];
}

static void charge(const Tally *tally, OwnerTotal *owner, double joules, int64_t from_us, int64_t to_us)
{
    double site_kwh = joules * tally->site->pue / JOULES_A_KWH;
    owner->energy_j += joules;
    owner->cost += site_kwh * rate_mean(&tally->site->price, from_us, to_us);
    owner->co2_g += site_kwh * rate_mean(&tally->site->carbon, from_us, to_us);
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
    note_span(tally, job->user, start_us, end_us);
    OwnerTotal *owner = owner_of(tally, job->user, job->account);
    owner->jobs++;
    if (from_us == end_us)
        return;
    owner->core_s += job->cores * us_to_seconds(end_us - from_us);
    charge(tally, owner, job->energy_j * (double)(end_us - from_us) / (double)(end_us - start_us), from_us,
           end_us);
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
        tally->user_spans.count = 0;
        result = stored_jobs(run, add_job, tally, error);
    }
    stored_close(run);
    return result;
}

static int compare_spans(const void *one, const void *other)
{
    const Span *a = one, *b = other;
    if (a->user != b->user)
        return a->user < b->user ? -1 : 1;
    return (a->from_unix_us > b->from_unix_us) - (a->from_unix_us < b->from_unix_us);
}

// Every user has a span.
static void sort_spans(Tally *tally)
{
    if (tally->spans.count)
        qsort(tally->spans.items, tally->spans.count, sizeof(Span), compare_spans);
    for (uint32_t i = 0; i < tally->spans.count; i++)
        if (tally->spans.items[i].user == tally->first_spans.count)
            vec_push(&tally->first_spans, i);
}

// The accounts know better, so a row counts only for the time that no import covers for its user.
static void add_row(Tally *tally, const UsageRow *row)
{
    OwnerTotals *totals = tally->totals;
    int64_t start_us = us_from_seconds(row->from_unix_s), end_us = us_from_seconds(row->to_unix_s) + 1;
    int64_t from_us = start_us > tally->request->since_unix_us ? start_us : tally->request->since_unix_us;
    int64_t at_us = from_us, open_us = 0;
    uint32_t user = names_find(&tally->users, row->user);
    size_t first = user < tally->first_spans.count ? tally->first_spans.items[user] : tally->spans.count;
    for (size_t i = first; i < tally->spans.count && tally->spans.items[i].user == user; i++) {
        const Span *span = &tally->spans.items[i];
        if (span->to_unix_us <= at_us || span->from_unix_us >= end_us)
            continue;
        open_us += span->from_unix_us > at_us ? span->from_unix_us - at_us : 0;
        at_us = span->to_unix_us;
    }
    open_us += end_us > at_us ? end_us - at_us : 0;
    if (open_us == 0)
        return;
    double share = (double)open_us / (double)(end_us - start_us);
    OwnerTotal *owner = owner_of(tally, row->user, row->account);
    owner->jobs += (uint64_t)round(share * row->jobs);
    owner->core_s += share * row->core_s;
    charge(tally, owner, share * row->energy_j, from_us, end_us);
    totals->served_from_unix_s = fmin(totals->served_from_unix_s, us_to_seconds(from_us));
    totals->served_to_unix_s = fmax(totals->served_to_unix_s, row->to_unix_s);
}

// Each batch system has a file of its own.
static int read_every_usage(UsageTable *usage, Error *error)
{
    char *folder = usage_path("*", error);
    if (!folder)
        return -1;
    char *pattern = strrchr(folder, '/');
    *pattern++ = '\0';
    struct dirent **files = NULL;
    int count = scandir(folder, &files, NULL, alphasort);
    int result =
        count < 0 && errno != ENOENT ? error_from_errno(error, ERROR_FAILED, "cannot read %s", folder) : 0;
    for (int i = 0; i < count; i++) {
        char *path = text_format("%s/%s", folder, files[i]->d_name);
        if (result == 0 && fnmatch(pattern, files[i]->d_name, 0) == 0)
            result = usage_read(path, usage, error);
        free(path);
        free(files[i]);
    }
    free(files);
    free(folder);
    return result;
}

// Returns 1 if `serve` has kept any totals here.
static int add_served(Tally *tally, Error *error)
{
    OwnerTotals *totals = tally->totals;
    UsageTable usage = {0};
    int result = read_every_usage(&usage, error);
    sort_spans(tally);
    for (size_t i = 0; i < usage.rows.count; i++)
        add_row(tally, &usage.rows.items[i]);
    if (totals->runs == 0 || !isnan(totals->served_to_unix_s))
        totals->basis = totals->runs == 0 || totals->basis == BASIS_MODELLED ? BASIS_MODELLED : BASIS_MIXED;
    result = result < 0 ? -1 : usage.rows.count > 0;
    usage_free(&usage);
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
    *totals = (OwnerTotals){
        .by = request->by_account ? "account" : "user", .served_from_unix_s = NAN, .served_to_unix_s = NAN};
    Tally tally = {.request = request, .site = site, .totals = totals};
    Summaries runs = {0};
    int result = request->run ? add_run(&tally, request->run, error)
                              : store_list(SIZE_MAX, &totals->arena, &runs, error);
    // A run that cannot be read may be an import, and the totals would be short without it.
    for (size_t i = runs.count; result == 0 && i-- > 0;)
        if (!*runs.items[i].verb || strcmp(runs.items[i].verb, "import") == 0)
            result = add_run(&tally, runs.items[i].run, error);
    if (result == 0 && !request->run)
        result = add_served(&tally, error);
    if (result == 0 && totals->runs == 0)
        result = error_set(error, ERROR_INPUT,
                           "--by totals what 'wattflow serve' has seen and what 'wattflow import' has read "
                           "from sacct or condor_history, and %s",
                           request->run ? "that run is something else" : "this account has neither");
    if (totals->owners.count)
        qsort(totals->owners.items, totals->owners.count, sizeof(OwnerTotal), compare_owners);
    vec_free(&runs);
    vec_free(&tally.counts);
    vec_free(&tally.key);
    names_free(&tally.owners);
    names_free(&tally.jobs);
    names_free(&tally.users);
    vec_free(&tally.spans);
    vec_free(&tally.user_spans);
    vec_free(&tally.first_spans);
    return result < 0 ? -1 : 0;
}

void owner_totals_free(OwnerTotals *totals)
{
    vec_free(&totals->owners);
    arena_free(&totals->arena);
}
