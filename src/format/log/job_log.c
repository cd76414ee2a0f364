#include "format/log/readers.h"

#include <string.h>

#include "base/hash.h"
#include "format/reading.h"
#include "model/workflow/builder.h"

enum {
    MOST_KINDS = 10000,
    MOST_SITES = 1000000,
};
#define LONGEST_JOB_S 1e9

LogEntry log_entry(Place place)
{
    return (LogEntry){
        .job = {NO_TIME, NO_TIME, NO_TIME, NO_TIME, NO_TIME, {NAN, NAN, NAN, NAN}, NAN, .state = JOB_RAN},
        .place = place,
        .seconds = NAN,
        .cores = NAN,
        .gpus = NAN,
        .memory_bytes = NAN,
    };
}

int job_log_set_format(JobLog *log, const char *format, const char *path, Error *error)
{
    if (log->format && strcmp(log->format, format) != 0)
        return error_set(error, ERROR_INPUT,
                         "%s is of another format (%s) than the file before it (%s); a power log goes after "
                         "--power",
                         path, format, log->format);
    log->format = format;
    return 0;
}

uint32_t job_log_site(JobLog *log, const char *host)
{
    uint32_t site = names_intern(&log->site_names, host);
    if (site == log->sites.count)
        vec_push(&log->sites, (Site){0});
    return site;
}

void job_log_include(JobLog *log, int64_t time_us)
{
    if (time_us != NO_TIME && (log->first_us == NO_TIME || time_us < log->first_us))
        log->first_us = time_us;
    if (time_us > log->last_us)
        log->last_us = time_us;
}

static int refuse(const LogEntry *entry, const char *what, Error *error)
{
    if (!entry->place.line)
        return error_set(error, ERROR_INPUT, "%s: '%.100s' %s", entry->place.file, entry->name, what);
    return error_set(error, ERROR_INPUT, "%s:%u: '%.100s' %s", entry->place.file, entry->place.line,
                     entry->name, what);
}

// Local times jump when summer time begins or ends, while a stated duration does not.
static void undo_change_of_clocks(JobLog *log, const LogEntry *entry, Job *job)
{
    if (job->start_us == NO_TIME || job->end_us == NO_TIME || !entry->has_local_times ||
        !(fabs(fabs(us_to_seconds(job->end_us - job->start_us) - entry->seconds) - 3600) <= 2))
        return;
    job->end_us = job->start_us + us_from_seconds(entry->seconds);
    notes_add(&log->notes, entry->place,
              "the times of '%s' are an hour off its duration, as when clocks change; the duration is used",
              entry->name);
}

// A job with a duration and no time follows the one before it.
static int complete_times(JobLog *log, const LogEntry *entry, Job *job, Error *error)
{
    if (entry->seconds > LONGEST_JOB_S || entry->seconds < 0)
        return refuse(entry, "has an impossible duration", error);
    undo_change_of_clocks(log, entry, job);
    if (job->start_us == NO_TIME && !isnan(entry->seconds)) {
        int64_t span_us = us_from_seconds(entry->seconds);
        job->start_us = job->end_us != NO_TIME ? job->end_us - span_us : job->ready_us;
        if (job->start_us == NO_TIME && log->count > 0 && log->clock != CLOCK_NONE)
            notes_add(&log->notes, entry->place,
                      "'%s' has no start or end; it is put after the job before it", entry->name);
        else if (job->start_us == NO_TIME && log->clock != CLOCK_NONE)
            return refuse(entry, "has no start or end", error);
        job->start_us = job->start_us == NO_TIME ? log->last_end_us : job->start_us;
    }
    if (job->start_us != NO_TIME && job->end_us == NO_TIME && !isnan(entry->seconds))
        job->end_us = job->start_us + us_from_seconds(entry->seconds);
    if (job->start_us == NO_TIME)
        job->state = JOB_NOT_RUN;
    else if (job->end_us == NO_TIME)
        job->state = JOB_RUNNING;
    else if (job->end_us < job->start_us)
        return refuse(entry, "ends before it starts", error);
    else if (us_to_seconds(job->end_us - job->start_us) > LONGEST_JOB_S)
        return refuse(entry, "has an impossible duration", error);
    return 0;
}

static void note_state(JobLog *log, const LogEntry *entry, const Job *job)
{
    if (job->state == JOB_RUNNING)
        notes_add(&log->notes, entry->place, "'%s' has not ended; it counts up to the end of the log",
                  entry->name);
    else if (job->state == JOB_NOT_RUN)
        notes_add(&log->notes, entry->place, "'%s' has no start, so it counts as a task with no energy",
                  entry->name);
    if (job->state == JOB_RAN && isnan(job->usage.cpu_s))
        notes_add(&log->gaps[0], entry->place, "'%s' has no CPU time, so all its cores count as busy",
                  entry->name);
    if (job->state <= JOB_RUNNING && !entry->host)
        notes_add(&log->gaps[1], entry->place, "'%s' names no node, so it is put on the next one with room",
                  entry->name);
}

void job_log_tell_gaps(JobLog *log)
{
    const size_t without[] = {log->without_cpu, log->without_site};
    for (size_t i = 0; i < COUNT_OF(without); i++)
        if (log->gaps[i].count > 0 && without[i] < log->ran)
            vec_push(&log->notes, log->gaps[i].items[--log->gaps[i].count]);
}

// The jobs that Pegasus adds to move and remove files.
static bool is_pegasus_chore(const char *kind)
{
    static const char *const beginnings[] = {"stage_in_",   "stage_out_", "stage_inter_", "stage_worker_",
                                             "create_dir_", "register_",  "clean_up_",    "cleanup_"};
    for (size_t i = 0; i < COUNT_OF(beginnings); i++)
        if (*kind == *beginnings[i] && strncmp(kind, beginnings[i], strlen(beginnings[i])) == 0)
            return true;
    return false;
}

static void set_kind_and_site(JobLog *log, const LogEntry *entry, Job *job)
{
    const char *kind = entry->kind ? entry->kind : entry->name;
    size_t length = entry->kind ? strlen(kind) : name_kind_length(kind);
    job->kind = names_find_bytes(&log->kinds, kind, length);
    if (job->kind == NO_INDEX)
        job->kind = log->kinds.list.count < MOST_KINDS ? names_intern_bytes(&log->kinds, kind, length)
                                                       : names_intern(&log->kinds, "(other)");
    job->site = entry->host && job->state <= JOB_RUNNING ? job_log_site(log, entry->host) : NO_INDEX;
    if (job->site == NO_INDEX)
        return;
    Site *site = &log->sites.items[job->site];
    site->does_work = site->does_work || !(entry->is_chore || is_pegasus_chore(kind));
    if (entry->address && !site->address)
        site->address = arena_copy_text(&log->arena, entry->address);
}

static uint32_t whole(double amount, double most)
{
    return amount > 0 ? (uint32_t)fmin(ceil(amount), most) : 0;
}

static void count_job(JobLog *log, Job *job)
{
    if (job->ready_us > job->start_us)
        job->ready_us = job->start_us;
    if (job->released_us < job->end_us)
        job->released_us = job->end_us;
    job_log_include(log, job->ready_us);
    job_log_include(log, job->start_us);
    job_log_include(log, job->released_us);
    log->last_end_us = job->end_us == NO_TIME ? job->start_us : job->end_us;
    log->ran++;
    log->without_cpu += isnan(job->usage.cpu_s) != 0;
    log->without_cores += job->cores == 0;
    log->without_site += job->site == NO_INDEX;
    log->billed += job->billed_j > 0;
}

// Returns 1 if an earlier file had this attempt, as when sacct is asked for two months in turn.
static int is_repeat(JobLog *log, const LogEntry *entry, const Job *job, Error *error)
{
    bool has_date = job->start_us >= EARLIEST_DATE_US || log->clock == CLOCK_YEARLESS;
    if (!log->has_several_files || job->state > JOB_RUNNING || !has_date)
        return 0;
    const char *host = entry->host ? entry->host : "";
    uint64_t key = hash_bytes(hash_bytes(entry->id, host, strlen(host)), entry->name, strlen(entry->name));
    uint32_t number = pairs_intern(&log->listed, key, (uint64_t)job->start_us);
    if (number == log->listings.count)
        vec_push(&log->listings, (Listing){entry->place.file, job->state == JOB_RAN});
    const Listing *first = &log->listings.items[number];
    if (first->file == entry->place.file)
        return 0;
    if (!first->has_ended && job->state == JOB_RAN)
        return refuse(entry, "is also in an earlier file, where it has not ended; give the newer file first",
                      error);
    notes_add(&log->notes, entry->place, "'%s' is also in %s, and counts once", entry->name, first->file);
    return 1;
}

int job_log_add(JobLog *log, const LogEntry *entry, Error *error)
{
    Job job = entry->job;
    if (log->count >= MOST_TASKS || log->sites.count >= MOST_SITES)
        return refuse(entry, "is past the limit of 10,000,000 jobs, or of 1,000,000 hosts", error);
    if (job.state <= JOB_RUNNING && complete_times(log, entry, &job, error) < 0)
        return -1;
    int repeats = is_repeat(log, entry, &job, error);
    if (repeats)
        return repeats < 0 ? -1 : 0;
    note_state(log, entry, &job);
    set_kind_and_site(log, entry, &job);
    job.user = entry->user ? names_intern(&log->owners, entry->user) : NO_INDEX;
    job.account = entry->account ? names_intern(&log->owners, entry->account) : NO_INDEX;
    job.cores = whole(entry->cores, 1e8);
    job.gpus = whole(entry->gpus, UINT16_MAX);
    job.memory_mib = whole(entry->memory_bytes / 0x1p20, UINT32_MAX);
    bool has_run = job.state <= JOB_RUNNING;
    if (has_run)
        count_job(log, &job);
    log->count++;
    return spool_add(&log->spool, has_run ? job.start_us : NEVER_US, &job, sizeof job, entry->name, error);
}

int job_log_rewind(JobLog *log, Error *error)
{
    return spool_rewind(&log->spool, error);
}

int job_log_next(JobLog *log, Job *job, const char **name, Error *error)
{
    int more = spool_next(&log->spool, job, sizeof *job, name, error);
    if (more > 0 && job->state == JOB_RUNNING) {
        job->end_us = job->released_us = job->end_us == NO_TIME ? log->last_us : job->end_us;
        job->outcome = OUTCOME_CANCELLED;
    }
    return more;
}

void job_log_free(JobLog *log)
{
    workflow_destroy(log->workflow);
    names_free(&log->kinds);
    names_free(&log->owners);
    names_free(&log->site_names);
    vec_free(&log->sites);
    notes_free(&log->notes);
    notes_free(&log->gaps[0]);
    notes_free(&log->gaps[1]);
    pairs_free(&log->listed);
    vec_free(&log->listings);
    spool_free(&log->spool);
    arena_free(&log->arena);
}
