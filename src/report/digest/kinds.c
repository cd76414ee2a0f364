#include "report/digest/kinds.h"

#include <string.h>

// A single thread shows as a little over one core, and needs no second.
#define CORE_ALLOWANCE 0.25
#define MEMORY_GRAIN_MIB 32
// Peaks are often sampled, and a short task may end between two samples.
#define LEAST_MEMORY_MIB 128
#define MIB 0x1p20

typedef struct {
    double cpu_s, timed_s; // of the attempts whose CPU time is known
    double succeeded_s;
    uint32_t successes;
} Sums;

static void add_known(double *sum, double value)
{
    if (!isnan(value))
        *sum = isnan(*sum) ? value : *sum + value;
}

static void add_task(KindTotal *total, const ViewTask *task)
{
    total->tasks++;
    total->cores = task->cores > total->cores ? task->cores : total->cores;
    if (task->memory_mib)
        total->memory_bytes = fmax(total->memory_bytes, task->memory_mib * MIB);
}

static void add_attempt(KindTotal *total, Sums *sums, const ViewTask *task, const ViewAttempt *attempt)
{
    double seconds = attempt_seconds(attempt);
    bool wasted = attempt_was_wasted(attempt);
    total->attempts++;
    total->wasted_attempts += wasted;
    total->seconds += seconds;
    total->core_seconds += seconds * task->cores;
    add_known(&total->energy_j, attempt->energy_j);
    add_known(&total->wasted_j, attempt->energy_j * wasted);
    if (attempt->peak_memory_bytes > 0)
        total->most_memory_used_bytes = fmax(total->most_memory_used_bytes, attempt->peak_memory_bytes);
    if (!isnan(attempt->cpu_s) && seconds > 0) {
        sums->cpu_s += attempt->cpu_s;
        sums->timed_s += seconds;
        total->most_cores_used = fmax(total->most_cores_used, attempt->cpu_s / seconds);
    }
    if (attempt->outcome == OUTCOME_SUCCEEDED) {
        sums->succeeded_s += seconds;
        sums->successes++;
    }
}

// A task that was killed for its memory and never got through may need any amount.
static void mark_starved(KindTotal *totals, const RunView *view, const ViewAttempts *attempts)
{
    bool *starved = NEW(bool, view->tasks.count);
    for (size_t i = 0; i < attempts->count; i++) {
        const ViewAttempt *attempt = &attempts->items[i];
        if (attempt->outcome == OUTCOME_OUT_OF_MEMORY || attempt->outcome == OUTCOME_SUCCEEDED)
            starved[attempt->task] = attempt->outcome == OUTCOME_OUT_OF_MEMORY;
    }
    for (size_t i = 0; i < view->tasks.count; i++)
        totals[view->tasks.items[i].kind].ran_out_of_memory |= starved[i];
    free(starved);
}

static const char *last_part(const char *name)
{
    const char *colon = strrchr(name, ':');
    return colon && colon[1] ? colon + 1 : name;
}

// Nextflow names a process after each workflow that holds it, as in RNASEQ:ALIGN:STAR.
static void find_labels(KindTotals *totals)
{
    Names parts = {0};
    uint32_t *uses = NEW(uint32_t, totals->count);
    for (size_t i = 0; i < totals->count; i++)
        uses[names_intern(&parts, last_part(totals->items[i].name))]++;
    for (size_t i = 0; i < totals->count; i++) {
        const char *name = totals->items[i].name;
        totals->items[i].label = uses[names_find(&parts, last_part(name))] == 1 ? last_part(name) : name;
    }
    free(uses);
    names_free(&parts);
}

static int by_weight(const void *left, const void *right)
{
    const KindTotal *a = left, *b = right;
    double more = fmax(b->energy_j, 0) - fmax(a->energy_j, 0);
    if (more == 0)
        more = b->core_seconds - a->core_seconds;
    return more != 0 ? (more > 0) - (more < 0) : (a->kind > b->kind) - (a->kind < b->kind);
}

KindTotals kinds_total(const RunView *view, const ViewAttempts *attempts)
{
    size_t count = view->kinds.list.count;
    KindTotals totals = {NEW(KindTotal, count), 0, count};
    Sums *sums = NEW(Sums, count);
    for (uint32_t i = 0; i < count; i++)
        totals.items[i] = (KindTotal){.name = names_at(&view->kinds, i),
                                      .kind = i,
                                      .energy_j = NAN,
                                      .wasted_j = NAN,
                                      .memory_bytes = NAN,
                                      .most_cores_used = NAN,
                                      .most_memory_used_bytes = NAN};
    for (size_t i = 0; i < view->tasks.count; i++)
        if (view->tasks.items[i].is_work)
            add_task(&totals.items[view->tasks.items[i].kind], &view->tasks.items[i]);
    for (size_t i = 0; i < attempts->count; i++) {
        const ViewTask *task = &view->tasks.items[attempts->items[i].task];
        add_attempt(&totals.items[task->kind], &sums[task->kind], task, &attempts->items[i]);
    }
    mark_starved(totals.items, view, attempts);
    for (size_t i = 0; i < count; i++) {
        totals.items[i].mean_s = sums[i].successes ? sums[i].succeeded_s / sums[i].successes : NAN;
        totals.items[i].mean_cores_used = sums[i].timed_s > 0 ? sums[i].cpu_s / sums[i].timed_s : NAN;
        if (totals.items[i].tasks)
            totals.items[totals.count++] = totals.items[i];
    }
    free(sums);
    find_labels(&totals);
    qsort(totals.items, totals.count, sizeof *totals.items, by_weight);
    return totals;
}

// What a kind used before it failed says little of what it needs.
static bool has_succeeded(const KindTotal *kind)
{
    return !isnan(kind->mean_s);
}

uint32_t kind_cores_needed(const KindTotal *kind, double margin)
{
    if (isnan(kind->most_cores_used) || !has_succeeded(kind))
        return 0;
    return (uint32_t)fmin(fmax(ceil(kind->most_cores_used * (1 + margin) - CORE_ALLOWANCE), 1), kind->cores);
}

uint32_t kind_mib_needed(const KindTotal *kind, double margin)
{
    if (isnan(kind->most_memory_used_bytes) || kind->ran_out_of_memory || !has_succeeded(kind))
        return 0;
    double mib =
        ceil(kind->most_memory_used_bytes * (1 + margin) / MIB / MEMORY_GRAIN_MIB) * MEMORY_GRAIN_MIB;
    mib = fmax(mib, LEAST_MEMORY_MIB);
    // A request that was enough is not raised for the margin's sake.
    if (kind->most_memory_used_bytes <= kind->memory_bytes)
        mib = fmin(mib, kind->memory_bytes / MIB);
    return (uint32_t)fmin(mib, UINT32_MAX);
}

Json *kind_to_json(const KindTotal *kind)
{
    Json *json = json_new_map();
    json_set(json, "kind", json_new_text(kind->name));
    json_set(json, "label", json_new_text(kind->label));
    json_set(json, "tasks", json_new_integer(kind->tasks));
    json_set(json, "attempts", json_new_integer(kind->attempts));
    json_set(json, "failed_attempts", json_new_integer(kind->wasted_attempts));
    json_set(json, "time_s", json_new_number(kind->seconds));
    json_set(json, "mean_s", json_new_number(kind->mean_s));
    json_set(json, "energy_j", json_new_number(kind->energy_j));
    json_set(json, "failed_j", json_new_number(kind->wasted_j));
    json_set(json, "cores_requested", json_new_integer(kind->cores));
    json_set(json, "cores_used", json_new_number(kind->mean_cores_used));
    json_set(json, "peak_cores_used", json_new_number(kind->most_cores_used));
    json_set(json, "memory_requested_bytes", json_new_number(kind->memory_bytes));
    json_set(json, "peak_memory_bytes", json_new_number(kind->most_memory_used_bytes));
    return json;
}
