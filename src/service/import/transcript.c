#include <string.h>

#include "base/hash.h"
#include "service/import/study.h"

enum {
    STEP_OBSERVATIONS = 1024,
    CHART_SAMPLES = 2000,
    LINE_WORDS = 8,
    NAMES_A_LINE = 6,
};

typedef enum {
    VERDICT_OPEN,
    VERDICT_DONE,
    VERDICT_FAILED,
} Verdict;

// A task whose latest attempt did not succeed, and which a later job of its name therefore tries again.
typedef struct {
    uint32_t task; // NO_INDEX once it has succeeded
    uint32_t attempts;
    int64_t end_us;
    Verdict verdict;
} Retry;

typedef struct {
    Study *study;
    Record *record;
    Accounts accounts;
    Range range;
    Observations seen;
    Names retry_names;
    VEC(Retry) retries;
    uint64_t *filter; // a Bloom filter of the names given out, which must differ
    uint32_t filter_lines, task_count;
    Text name;
    Error *error;
    int result;
} Transcript;

static void charge(void *context, uint32_t node, const Occupancy *held, int64_t to_us)
{
    accounts_charge(&((Transcript *)context)->accounts, node, held, to_us);
}

static void write_step(Transcript *transcript)
{
    Observations *seen = &transcript->seen;
    if (seen->count > 0 && transcript->result == 0)
        transcript->result = record_step(transcript->record, seen->items[seen->count - 1].time_us, seen, NULL,
                                         transcript->error);
    seen->count = 0;
}

static void observe(Transcript *transcript, Observation observation)
{
    vec_push(&transcript->seen, observation);
    if (transcript->seen.count == STEP_OBSERVATIONS)
        write_step(transcript);
}

// Each node's mean watts, often enough for a chart. The table of samples has every reading.
static void observe_power(Transcript *transcript)
{
    const Study *study = transcript->study;
    const Meter *meters = study->meters.items;
    int64_t step_us = study->end_us / CHART_SAMPLES + 1;
    for (int64_t from_us = 0; meters && from_us < study->end_us; from_us += step_us) {
        int64_t to_us = from_us + step_us < study->end_us ? from_us + step_us : study->end_us;
        for (const Meter *meter = meters; meter < meters + study->meters.count; meter++) {
            double watts = power_mean_watts(meter->channel, from_us, to_us) / meter->node_count;
            for (uint32_t node = meter->node; node < meter->node + meter->node_count; node++)
                observe(transcript, (Observation){.time_us = to_us,
                                                  .kind = OBSERVED_NODE_SAMPLE,
                                                  .node = node,
                                                  .sample = {watts, NAN, NAN, NAN}});
        }
    }
}

// All of a name's bits lie in one cache line.
static bool claim_name(Transcript *transcript, const char *name)
{
    uint64_t hash = hash_bytes(0, name, strlen(name));
    uint64_t *line = transcript->filter + hash % transcript->filter_lines * LINE_WORDS;
    bool is_new = false;
    hash = hash_mix(hash);
    for (int word = 0; word < LINE_WORDS; word++, hash >>= 6) {
        is_new |= !(line[word] >> hash % 64 & 1);
        line[word] |= UINT64_C(1) << hash % 64;
    }
    return is_new;
}

// A name that may have been given out gets the task's number after it.
static const char *distinct_name(Transcript *transcript, const char *name, uint32_t task)
{
    if (claim_name(transcript, name))
        return name;
    text_set(&transcript->name, name);
    do
        text_add_format(&transcript->name, " #%u", task);
    while (!claim_name(transcript, text_string(&transcript->name)));
    return transcript->name.items;
}

static void set_needs(TaskNeeds *needs, const Running *running)
{
    const Job *job = &running->job;
    double nodes = running->node_count ? running->node_count : 1;
    needs->cores =
        (uint16_t)fmin(fmax(job->cores ? job->cores : round(running->each.cores * nodes), 1), UINT16_MAX);
    needs->gpus = job->gpus ? (uint16_t)job->gpus : needs->gpus;
    needs->memory_mib = job->memory_mib ? job->memory_mib : needs->memory_mib;
}

static uint32_t add_task(Transcript *transcript, const Running *running, const char *name)
{
    Workflow *workflow = transcript->study->log.workflow;
    if (workflow) {
        uint32_t task = names_find(&workflow->task_names, name);
        if (running->job.state <= JOB_RUNNING)
            set_needs(&workflow->graph.needs[task], running);
        return task;
    }
    TaskNeeds needs = {.kind = running->job.kind, .throttle = NO_INDEX};
    set_needs(&needs, running);
    uint32_t task = transcript->task_count++;
    if (transcript->result == 0)
        transcript->result = record_imported_task(
            transcript->record, task, distinct_name(transcript, name, task), &needs, transcript->error);
    return task;
}

// Where the workflow names the tasks, a name that comes again is always the same task.
static Retry *find_retry(Transcript *transcript, const Running *running, const char *name)
{
    const Job *job = &running->job;
    bool has_workflow = transcript->study->log.workflow;
    bool may_come_again = has_workflow || (job->state == JOB_RAN && job->outcome != OUTCOME_SUCCEEDED);
    uint32_t index = may_come_again ? names_intern(&transcript->retry_names, name)
                                    : names_find(&transcript->retry_names, name);
    if (index == transcript->retries.count)
        vec_push(&transcript->retries, (Retry){.task = NO_INDEX});
    if (index == NO_INDEX)
        return NULL;
    Retry *retry = &transcript->retries.items[index];
    bool overlaps = retry->task != NO_INDEX && job->state <= JOB_RUNNING && job->start_us < retry->end_us;
    return overlaps && !has_workflow ? NULL : retry;
}

static void count_result(Summary *summary, Verdict verdict, uint32_t change)
{
    summary->done += verdict == VERDICT_DONE ? change : 0;
    summary->failed += verdict == VERDICT_FAILED ? change : 0;
}

static Verdict verdict_of(const Job *job)
{
    if (job->state == JOB_CACHED || (job->state == JOB_RAN && job->outcome == OUTCOME_SUCCEEDED))
        return VERDICT_DONE;
    return job->state == JOB_RUNNING || job->outcome == OUTCOME_SUCCEEDED ? VERDICT_OPEN : VERDICT_FAILED;
}

static void begin(void *context, Running *running, const char *name)
{
    Transcript *transcript = context;
    Summary *summary = &transcript->study->result->summary;
    const Job *job = &running->job;
    Retry lone = {.task = NO_INDEX}, *retry = find_retry(transcript, running, name);
    retry = retry ? retry : &lone;
    if (retry->task == NO_INDEX)
        *retry = (Retry){.task = add_task(transcript, running, name)};
    count_result(summary, retry->verdict, (uint32_t)-1);
    count_result(summary, retry->verdict = verdict_of(job), 1);
    summary->skipped += job->state == JOB_CACHED;
    running->task = retry->task;
    running->attempt = ++retry->attempts;
    running->mark_j = accounts_mark(&transcript->accounts, running);
    retry->end_us = job->end_us;
    if (retry->verdict == VERDICT_DONE && !transcript->study->log.workflow)
        retry->task = NO_INDEX;
    if (job->state == JOB_CACHED)
        observe(transcript, (Observation){.kind = OBSERVED_TASK_SKIPPED,
                                          .task = running->task,
                                          .node = NO_INDEX,
                                          .usage = {NAN, NAN, NAN, NAN}});
}

static int end(void *context, const Running *running, Error *error)
{
    Transcript *transcript = context;
    const Job *job = &running->job;
    const Names *owners = &transcript->study->log.owners;
    ImportedAttempt attempt = {
        .attempt = running->attempt,
        .user = job->user == NO_INDEX ? NULL : names_at(owners, job->user),
        .account = job->account == NO_INDEX ? NULL : names_at(owners, job->account),
        .submit_us = job->submit_us,
        .ready_us = job->ready_us,
        .start_us = job->start_us,
        .released_us = job->released_us,
        .end = {job->end_us, OBSERVED_TASK_ENDED, job->outcome, job->exit_status, 0, running->task,
                running->first_node, .usage = job->usage},
        .energy_j =
            running->node_count ? accounts_mark(&transcript->accounts, running) - running->mark_j : NAN,
    };
    range_add(&transcript->range, running);
    return transcript->result < 0 ? -1 : record_imported_attempt(transcript->record, &attempt, error);
}

static int write_workflow(Transcript *transcript, Error *error)
{
    Study *study = transcript->study;
    const JobLog *log = &study->log;
    Summary *summary = &study->result->summary;
    Workflow bare = {
        .name = summary->name,
        .format = log->format,
        .folder = "",
        .graph = {.task_count = transcript->task_count,
                  .kind_count = (uint32_t)log->kinds.list.count,
                  .kind_names = log->kinds.list.items},
    };
    summary->tasks = log->workflow ? workflow_task_count(log->workflow) : transcript->task_count;
    summary->state = summary->failed                  ? RUN_FAILED
                     : summary->done < summary->tasks ? RUN_STOPPED
                                                      : RUN_SUCCEEDED;
    return record_imported_workflow(transcript->record, log->workflow ? log->workflow : &bare, log->workflow,
                                    error);
}

static void close_books(Transcript *transcript)
{
    Study *study = transcript->study;
    Accounts *accounts = &transcript->accounts;
    Account energy = study->result->summary.energy = accounts_close(accounts);
    for (uint32_t node = 0; node < study->cluster->node_count; node++)
        record_imported_node(transcript->record, node, &study->result->accounts[node]);
    if (!study->model && energy.basis == BASIS_MODELLED)
        range_close(&transcript->range, study);
}

int transcript_write(Study *study, Record *record, Error *error)
{
    Transcript transcript = {.study = study, .record = record, .error = error};
    transcript.accounts = (Accounts){.study = study, .nodes = NEW(NodeBooks, study->cluster->node_count)};
    transcript.filter_lines = (uint32_t)(study->log.count + 65536) / NAMES_A_LINE;
    transcript.filter = NEW(uint64_t, (size_t)transcript.filter_lines * LINE_WORDS);
    if (sweep_run(study, &(Visitor){charge, begin, end}, &transcript, error) < 0)
        transcript.result = -1;
    observe_power(&transcript);
    write_step(&transcript);
    close_books(&transcript);
    int result = transcript.result < 0 ? -1 : write_workflow(&transcript, error);
    free(transcript.accounts.nodes);
    free(transcript.filter);
    vec_free(&transcript.seen);
    names_free(&transcript.retry_names);
    vec_free(&transcript.retries);
    vec_free(&transcript.name);
    return result;
}
