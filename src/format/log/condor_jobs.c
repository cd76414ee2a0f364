// Follows each job through an HTCondor event log.
#include <string.h>

#include "base/hash.h"
#include "format/log/readers.h"
#include "model/condor_log.h"

enum {
    // A post script's event comes soon after its job's, so only so many attempts wait for one.
    HELD_ATTEMPTS = 1024,
    SLOT_BITS = 18,
    NOOP_CLUSTER = 0, // for a NOOP node DAGMan itself logs a submission and a success, with nothing between
};

// A job that is in the queue.
typedef struct Queued {
    struct Queued *next;
    uint64_t id;
    const char *path;
    int64_t submit_us, ready_us, start_us;
    float peak_memory_bytes;
    uint32_t site, line;
    uint16_t cores;
    bool has_run, is_dag_node, seems_local;
    char name[];
} Queued;

typedef struct {
    uint64_t id;
    LogEntry entry; // its name is NULL if there is none
    Text name;
} Held;

typedef struct CondorJobs {
    JobLog *log;
    CondorLog events;
    PairNumbers unsubmitted; // jobs that were first seen running
    Queued **slots;
    Held *held;
    size_t newest;
    char submit_address[64];
} Reader;

static uint64_t id_of(const CondorEvent *event)
{
    return (uint64_t)event->cluster << 32 | event->proc;
}

static Queued **slot_of(Reader *reader, uint64_t id)
{
    Queued **slot = &reader->slots[hash_mix(id) >> (64 - SLOT_BITS)];
    while (*slot && (*slot)->id != id)
        slot = &(*slot)->next;
    return slot;
}

static Queued *enqueue(const char *path, const CondorEvent *event)
{
    char name[sizeof event->dag_node + 32];
    if (!*event->dag_node)
        snprintf(name, sizeof name, "%u.%u", event->cluster, event->proc);
    else if (event->proc > 0 && event->cluster != NOOP_CLUSTER)
        snprintf(name, sizeof name, "%s.%u", event->dag_node, event->proc);
    else
        memcpy(name, event->dag_node, strlen(event->dag_node) + 1);
    Queued *job = memory_zeroed(1, sizeof *job + strlen(name) + 1);
    job->id = id_of(event);
    job->path = path;
    job->submit_us = job->ready_us = event->kind == CONDOR_SUBMITTED ? event->time_us : NO_TIME;
    job->start_us = NO_TIME;
    job->line = event->line;
    job->is_dag_node = *event->dag_node;
    memcpy(job->name, name, strlen(name) + 1);
    return job;
}

static LogEntry entry_of(const Reader *reader, const Queued *job)
{
    LogEntry entry = log_entry((Place){job->path, job->line});
    entry.id = job->id;
    entry.name = job->name;
    entry.kind = job->is_dag_node ? NULL : "job";
    entry.job.ready_us = job->ready_us;
    entry.job.start_us = job->start_us;
    if (job->start_us != NO_TIME) {
        entry.host = names_at(&reader->log->site_names, job->site);
        entry.job.usage.peak_memory_bytes = job->peak_memory_bytes;
        entry.cores = job->cores;
        entry.is_chore = job->seems_local;
    }
    return entry;
}

static int release(Reader *reader, Held *held, Error *error)
{
    int result = held->entry.name ? job_log_add(reader->log, &held->entry, error) : 0;
    held->entry.name = NULL;
    return result;
}

static int end_attempt(Reader *reader, Queued *job, const CondorEvent *event, Outcome outcome, Error *error)
{
    Held *held = &reader->held[++reader->newest % HELD_ATTEMPTS];
    if (release(reader, held, error) < 0)
        return -1;
    LogEntry *entry = &held->entry;
    *entry = entry_of(reader, job);
    held->id = job->id;
    entry->name = text_set(&held->name, job->name);
    entry->place = (Place){reader->events.path, event->line};
    entry->job.end_us = event->time_us;
    entry->job.outcome = (uint8_t)outcome;
    entry->job.exit_status = event->exit_status;
    double peak_bytes = fmax(entry->job.usage.peak_memory_bytes, event->usage.peak_memory_bytes);
    entry->job.usage = event->usage;
    entry->job.usage.peak_memory_bytes = peak_bytes;
    entry->cores = isnan(event->cores) ? entry->cores : event->cores;
    entry->gpus = event->gpus;
    entry->memory_bytes = event->memory_mib * 0x1p20;
    entry->is_chore &= isnan(event->cores);
    if (job->is_dag_node && event->cluster == NOOP_CLUSTER && job->start_us == NO_TIME)
        entry->job.state = JOB_CACHED;
    job->has_run = true;
    job->start_us = NO_TIME;
    job->ready_us = event->time_us;
    return 0;
}

static Held *find_held(Reader *reader, uint64_t id)
{
    for (size_t age = 0; age < HELD_ATTEMPTS && age < reader->newest; age++) {
        Held *held = &reader->held[(reader->newest - age) % HELD_ATTEMPTS];
        if (held->id == id)
            return held;
    }
    return NULL;
}

// DAGMan takes a post script's result for the node's.
static void end_post_script(Reader *reader, const CondorEvent *event)
{
    Held *held = find_held(reader, id_of(event));
    if (!held)
        return;
    held->entry.job.released_us = event->time_us;
    if (event->has_exit && (event->exit_status == 0 || held->entry.job.outcome == OUTCOME_SUCCEEDED))
        held->entry.job.outcome = event->exit_status ? OUTCOME_FAILED : OUTCOME_SUCCEEDED;
}

static int begin_attempt(Reader *reader, Queued *job, const CondorEvent *event, Error *error)
{
    if (job->start_us != NO_TIME && end_attempt(reader, job, event, OUTCOME_LOST, error) < 0)
        return -1;
    JobLog *log = reader->log;
    job->start_us = event->time_us;
    job->path = reader->events.path;
    job->line = event->line;
    job->site = job_log_site(log, event->host);
    if (!log->sites.items[job->site].address)
        log->sites.items[job->site].address = arena_copy_text(&log->arena, event->address);
    job->cores = event->cores < UINT16_MAX ? (uint16_t)event->cores : 0;
    job->peak_memory_bytes = NAN;
    job->seems_local = !event->has_slot && strcmp(event->address, reader->submit_address) == 0;
    return 0;
}

static int hold(Reader *reader, Queued *job, const CondorEvent *event, Error *error)
{
    Outcome outcome = event->hold_code == CONDOR_HOLD_OUT_OF_RESOURCES ? OUTCOME_OUT_OF_MEMORY : OUTCOME_LOST;
    if (job->start_us != NO_TIME)
        return end_attempt(reader, job, event, outcome, error);
    // The eviction that a hold causes is logged first.
    Held *held = job->has_run ? find_held(reader, job->id) : NULL;
    if (held && outcome == OUTCOME_OUT_OF_MEMORY)
        held->entry.job.outcome = (uint8_t)outcome;
    return 0;
}

static int leave_queue(Reader *reader, Queued **slot, const CondorEvent *event, Error *error)
{
    Queued *job = *slot;
    bool was_removed = event->kind == CONDOR_ABORTED;
    Outcome outcome = was_removed          ? OUTCOME_CANCELLED
                      : event->exit_status ? OUTCOME_FAILED
                                           : OUTCOME_SUCCEEDED;
    int result = was_removed && job->start_us == NO_TIME && job->has_run
                     ? 0
                     : end_attempt(reader, job, event, outcome, error);
    *slot = job->next;
    free(job);
    return result;
}

static int follow_job(Reader *reader, Queued **slot, const CondorEvent *event, Error *error)
{
    Queued *job = *slot;
    switch (event->kind) {
    case CONDOR_EXECUTING:
        return begin_attempt(reader, job, event, error);
    case CONDOR_NODE_EXECUTING:
        notes_add(&reader->log->notes, (Place){reader->events.path, event->line},
                  "'%s' is a parallel job, and counts as if it had one node, so its energy is too low",
                  job->name);
        return 0;
    case CONDOR_IMAGE_SIZE:
        job->peak_memory_bytes = fmaxf(job->peak_memory_bytes, (float)event->usage.peak_memory_bytes);
        return 0;
    case CONDOR_EVICTED:
    case CONDOR_SHADOW_EXCEPTION:
    case CONDOR_RECONNECT_FAILED:
        return job->start_us == NO_TIME ? 0 : end_attempt(reader, job, event, OUTCOME_LOST, error);
    case CONDOR_HELD:
        return hold(reader, job, event, error);
    case CONDOR_RELEASED:
        job->ready_us = event->time_us;
        return 0;
    case CONDOR_TERMINATED:
    case CONDOR_ABORTED:
        return leave_queue(reader, slot, event, error);
    default:
        return 0;
    }
}

// A second submission is of the same job in a later copy of its log, or of one from another queue.
static int submit(Reader *reader, Queued **slot, const CondorEvent *event, Error *error)
{
    if (pairs_have(&reader->unsubmitted, id_of(event), 0))
        return error_set(error, ERROR_INPUT,
                         "%s:%u: job %u.%u is submitted here, after it has run; give the oldest file first",
                         reader->events.path, event->line, event->cluster, event->proc);
    if (event->cluster != NOOP_CLUSTER)
        memcpy(reader->submit_address, event->address, sizeof reader->submit_address);
    Queued *earlier = *slot;
    *slot = enqueue(reader->events.path, event);
    if (!earlier)
        return 0;
    (*slot)->next = earlier->next;
    LogEntry entry = entry_of(reader, earlier);
    int result = earlier->submit_us == event->time_us ? 0 : job_log_add(reader->log, &entry, error);
    free(earlier);
    return result;
}

static void meet_unknown_job(Reader *reader, Queued **slot, const CondorEvent *event)
{
    if (event->kind == CONDOR_EXECUTING || event->kind == CONDOR_TERMINATED) {
        *slot = enqueue(reader->events.path, event);
        if (reader->log->has_several_files)
            pairs_intern(&reader->unsubmitted, id_of(event), 0);
    } else if (event->kind == CONDOR_ABORTED && !find_held(reader, id_of(event))) {
        notes_add(&reader->log->notes, (Place){reader->events.path, event->line},
                  "the log has only the removal of job %u.%u, which is left out", event->cluster,
                  event->proc);
    }
}

static int take_event(void *context, const CondorEvent *event, Error *error)
{
    Reader *reader = context;
    JobLog *log = reader->log;
    LogClock clock = !event->has_year ? CLOCK_YEARLESS : event->has_zone ? CLOCK_ZONED : CLOCK_LOCAL;
    if (log->clock != clock && log->count + reader->newest > 0 &&
        (clock == CLOCK_YEARLESS || log->clock == CLOCK_YEARLESS))
        return error_set(error, ERROR_INPUT, "%s:%u: dates with and without a year are mixed",
                         reader->events.path, event->line);
    log->clock = clock;
    if (event->kind == CONDOR_POST_SCRIPT_ENDED)
        end_post_script(reader, event);
    Queued **slot = slot_of(reader, id_of(event));
    if (event->kind == CONDOR_SUBMITTED && submit(reader, slot, event, error) < 0)
        return -1;
    if (!*slot)
        meet_unknown_job(reader, slot, event);
    // A job that is removed weeks later does not lengthen the run.
    if (*slot && (event->kind == CONDOR_SUBMITTED || (*slot)->start_us != NO_TIME))
        job_log_include(log, event->time_us);
    return *slot ? follow_job(reader, slot, event, error) : 0;
}

static int compare_lines(const void *a, const void *b)
{
    return (*(Queued *const *)a)->line < (*(Queued *const *)b)->line ? -1 : 1;
}

int condor_jobs_close(JobLog *log, int result, Error *error)
{
    Reader *reader = log->condor;
    if (!reader)
        return result;
    for (size_t i = 1; i <= HELD_ATTEMPTS; i++) {
        Held *held = &reader->held[(reader->newest + i) % HELD_ATTEMPTS];
        result = result < 0 ? -1 : release(reader, held, error);
        vec_free(&held->name);
    }
    VEC(Queued *) open = {0};
    for (size_t i = 0; i < 1U << SLOT_BITS; i++)
        for (Queued *job = reader->slots[i]; job; job = job->next)
            vec_push(&open, job);
    if (open.count > 1)
        qsort(open.items, open.count, sizeof *open.items, compare_lines);
    for (size_t i = 0; i < open.count; i++) {
        LogEntry entry = entry_of(reader, open.items[i]);
        result = result < 0 ? -1 : job_log_add(reader->log, &entry, error);
        free(open.items[i]);
    }
    vec_free(&open);
    free(reader->slots);
    free(reader->held);
    pairs_free(&reader->unsubmitted);
    condor_log_free(&reader->events);
    free(reader);
    log->condor = NULL;
    return result;
}

int condor_jobs_read(JobLog *log, Input *input, Error *error)
{
    if (job_log_set_format(log, "htcondor", input->path, error) < 0)
        return -1;
    if (!log->condor) {
        log->condor = NEW(Reader, 1);
        *log->condor =
            (Reader){.log = log, .slots = NEW(Queued *, 1U << SLOT_BITS), .held = NEW(Held, HELD_ATTEMPTS)};
    }
    Reader *reader = log->condor;
    // The year carries over from the file before.
    CondorLog *events = &reader->events;
    events->path = arena_copy_text(&log->arena, input->path);
    events->line = 0;
    events->partial.count = 0;
    events->in_event = false;
    int more = 1;
    while (more > 0) {
        for (char *at = input->at; input->line_end == '\r' && (at = strchr(at, '\r'));)
            *at = '\n';
        more =
            condor_log_feed(events, input->at, (size_t)(input->end - input->at), take_event, reader, error);
        input->at = input->end;
        more = more < 0 ? -1 : input_more(input, error);
    }
    more = more < 0 ? -1 : condor_log_end(events, take_event, reader, error);
    if (events->in_event)
        notes_add(&log->notes, (Place){input->path, events->event.line},
                  "the last event is cut short, and left out");
    return more;
}
