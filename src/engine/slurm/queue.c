// What the jobs cannot tell of themselves, from one listing of them all: why one failed or waits, and that
// one has vanished. A listing that fails says nothing of any job.
#include <string.h>
#include <sys/wait.h>

#include "engine/slurm/jobs.h"

#define QUICK_GAP_US (SECOND_US / 4)
#define LONGEST_GAP_US (10 * SECOND_US)

enum {
    ID,
    STATE,
    EXIT_CODE,
    NODE,
    REASON,
    COMMENT,
    FIELD_COUNT,
    MOST_ORDERED_AT_ONCE = 1000,
};

void slurm_list_soon(Slurm *slurm)
{
    slurm->listing_gap_us = QUICK_GAP_US;
}

static bool has_ended(const char *state)
{
    return slurm_lists(
        "COMPLETED,FAILED,CANCELLED,TIMEOUT,DEADLINE,OUT_OF_MEMORY,NODE_FAIL,BOOT_FAIL,PREEMPTED", state);
}

// It is a status as wait() gives it, or in later versions STATUS:SIGNAL.
static int32_t status_in(const char *field)
{
    char *end;
    int code = (int)(strtoul(field, &end, 10) & 0xffff);
    int signal = *end == ':'         ? (int)(strtoul(end + 1, NULL, 10) & 0x7f)
                 : WIFSIGNALED(code) ? WTERMSIG(code)
                                     : 0;
    return signal ? -signal : *end == ':' ? code : WEXITSTATUS(code);
}

static int see_end(Slurm *slurm, Job *job, const char *const *row, Error *error)
{
    const char *state = row[STATE];
    if (job->is_doomed)
        return slurm_conclude(slurm, job, job->doom, NULL, error);
    bool is_plain = job->slurm.status != NO_STATUS && strcmp(state, "FAILED") == 0;
    if (job->slurm.status == NO_STATUS)
        job->slurm.status = status_in(row[EXIT_CODE]);
    if (strcmp(state, "COMPLETED") == 0) {
        roster_see_start(&slurm->roster, job, desk_find_node(&slurm->roster.desk, row[NODE]));
        return slurm_conclude(slurm, job, OUTCOME_SUCCEEDED, NULL, error);
    }
    // Without cgroups, only the log tells that memory was the cause.
    char log[400];
    slurm_read_log(slurm, job, log, sizeof log);
    Outcome outcome = strcmp(state, "OUT_OF_MEMORY") == 0 || slurm_blames_memory(log) ? OUTCOME_OUT_OF_MEMORY
                      : slurm_lists("NODE_FAIL,BOOT_FAIL,PREEMPTED", state)           ? OUTCOME_LOST
                                                                                      : OUTCOME_FAILED;
    bool never_began = !job->slurm.has_begun && !slurm->roster.is_replaying && strcmp(state, "FAILED") == 0;
    char *remark = text_format(
        "Slurm says of job %u: %s (%s)%s%s%s", job->id, state, row[REASON], *log ? ": " : "", log,
        never_began ? ". It left no word; the working folder must be one that the nodes can write to" : "");
    int result =
        slurm_conclude(slurm, job, outcome, is_plain && outcome == OUTCOME_FAILED ? NULL : remark, error);
    free(remark);
    return result;
}

static void see_hold(Slurm *slurm, Job *job, const char *const *row)
{
    bool is_suspended = slurm_lists("SUSPENDED,STOPPED", row[STATE]);
    bool is_held = is_suspended || strcasestr(row[REASON], "held") || strcmp(row[STATE], "REQUEUE_HOLD") == 0;
    if (is_held && !job->is_held && job->task != NO_INDEX)
        desk_notify(&slurm->roster.desk,
                    "%s waits, since its job is held (%s); 'scontrol %s %u' lets it go on",
                    roster_task_name(&slurm->roster, job), is_suspended ? row[STATE] : row[REASON],
                    is_suspended ? "resume" : "release", job->id);
    job->is_held = is_held;
}

// Slurm takes a job that breaks a limit of its partition or account, and lets it wait until the limit
// changes.
static void tell_if_barred(Slurm *slurm, const Job *job, const char *reason)
{
    bool is_barred =
        slurm_lists("PartitionTimeLimit,PartitionNodeLimit,PartitionConfig,PartitionDown,PartitionInactive,"
                    "BadConstraints,InvalidAccount,InvalidQOS,AccountNotAllowed,QOSNotAllowed",
                    reason) ||
        strstr(reason, "PerJob") || strstr(reason, "PerNode") || strstr(reason, "QOSMin");
    uint32_t told = (uint32_t)slurm->told_bars.list.count;
    if (is_barred && job->task != NO_INDEX && names_intern(&slurm->told_bars, reason) == told)
        desk_notify(
            &slurm->roster.desk,
            "%s cannot start until an administrator lets it, as Slurm says %s; to ask for something else, "
            "stop the run, change the request and add --resume",
            roster_task_name(&slurm->roster, job), reason);
}

static int see_row(Slurm *slurm, Job *job, const char *const *row, Error *error)
{
    job->slurm.is_listed = true;
    if (job->stage == JOB_SUCCEEDED)
        return 0;
    if (has_ended(row[STATE]))
        return slurm->roster.is_replaying && !job->is_doomed ? 0 : see_end(slurm, job, row, error);
    see_hold(slurm, job, row);
    bool is_pending = strcmp(row[STATE], "PENDING") == 0;
    // Its processes cannot be confirmed gone, but their node is.
    if (job->slurm.is_cancelled && desk_is_absent(&slurm->roster.desk, job->node))
        return slurm_conclude(slurm, job, job->doom, NULL, error);
    if (slurm_lists("RUNNING,SUSPENDED", row[STATE]))
        roster_see_start(&slurm->roster, job, desk_find_node(&slurm->roster.desk, row[NODE]));
    else if (is_pending && job->slurm.stage_when_listed == JOB_RUNNING && !job->is_held)
        job_doom(job, OUTCOME_LOST);
    else if (is_pending)
        tell_if_barred(slurm, job, row[REASON]);
    return 0;
}

// A site may rewrite comments, so the number comes first. A job of this folder that no task wants is an
// earlier run's, or the twin of one that was sent again.
static Job *job_of_row(Slurm *slurm, const char *const *row)
{
    Job *job = slurm_find_id(slurm, row[ID]);
    uint32_t id = (uint32_t)strtoul(row[ID], NULL, 10);
    if (job || !id)
        return job;
    Job found;
    size_t length = strlen(slurm->tag);
    if (strncmp(row[COMMENT], slurm->tag, length) != 0 || row[COMMENT][length] != '.' ||
        !slurm_read_label(row[COMMENT] + length + 1, &found))
        return NULL;
    job = roster_find(&slurm->roster, found.serial);
    if (job && job->stage == JOB_SENDING)
        return NULL;
    if (!job || job->id) {
        // One that we have seen succeed may still be on its way out.
        if (has_ended(row[STATE]) ||
            (!slurm->roster.is_replaying && !scripts_has(&slurm->roster.scripts, found.serial)))
            return NULL;
        found.is_doomed = !slurm->roster.is_replaying;
        job = roster_add(&slurm->roster, found);
    }
    roster_see_queued(&slurm->roster, job, id, 0);
    return job;
}

static int take_listing(Slurm *slurm, char *table, Error *error)
{
    // Whatever the listing shows to have ended has noted that by now.
    if (!slurm->roster.is_replaying && slurm_read_news(slurm, error) < 0)
        return -1;
    for (const char *row[FIELD_COUNT]; slurm_next_row(&table, row, FIELD_COUNT);) {
        Job *job = job_of_row(slurm, row);
        if (job && see_row(slurm, job, row, error) < 0)
            return -1;
    }
    for (size_t i = slurm->roster.jobs.count; i-- > 0;) {
        Job *job = &slurm->roster.jobs.items[i];
        if (job->stage == JOB_IN_DOUBT && job->slurm.stage_when_listed == JOB_IN_DOUBT)
            job->stage = JOB_UNSENT;
        if (job->slurm.is_listed || !job->id || job->slurm.stage_when_listed < JOB_QUEUED ||
            job->stage == JOB_SUCCEEDED)
            continue;
        Outcome outcome = job->is_doomed                   ? job->doom
                          : job->slurm.status == NO_STATUS ? OUTCOME_LOST
                                                           : OUTCOME_FAILED;
        if (slurm_conclude(slurm, job, outcome, NULL, error) < 0)
            return -1;
    }
    slurm->listings++;
    return 0;
}

int slurm_list_queue(Slurm *slurm, Error *error)
{
    Desk *desk = &slurm->roster.desk;
    Errand *errand = &desk->errands[LISTING];
    ErrandNews news = errand_finish(errand);
    if (news != ERRAND_NO_NEWS)
        desk_note_contact(desk, errand->failures ? &errand->complaint : NULL);
    if (news == ERRAND_SUCCEEDED)
        return take_listing(slurm, errand->output.items, error);
    if (!errand_is_ready(errand) ||
        (!desk->is_cut_off && desk->now_us - slurm->listed_us < slurm->listing_gap_us))
        return 0;
    slurm->listed_us = desk->now_us;
    slurm->listing_gap_us =
        2 * slurm->listing_gap_us < LONGEST_GAP_US ? 2 * slurm->listing_gap_us : LONGEST_GAP_US;
    for (size_t i = 0; i < slurm->roster.jobs.count; i++) {
        slurm->roster.jobs.items[i].slurm.stage_when_listed = slurm->roster.jobs.items[i].stage;
        slurm->roster.jobs.items[i].slurm.is_listed = false;
    }
    Tool tool = {0};
    slurm_begin(&tool, "/");
    tool_add(&tool, "squeue", "--noheader", "--all", "--states=all", "--user", slurm->user, "--name",
             SLURM_JOB_NAME, "--Format=JobID:|,State:|,exit_code:|,NodeList:|,Reason:|,Comment:");
    errand_start(errand, &tool, NULL);
    return 0;
}

static bool is_due(const Job *job, bool is_unpinning)
{
    return is_unpinning ? job->slurm.is_blocked && job->stage == JOB_QUEUED
                        : job->is_doomed && job->id && !job->slurm.is_cancelled;
}

// A job that loses its pin keeps its place in the queue. If that fails, the pin is weighed again.
static bool start_order(Slurm *slurm, bool is_unpinning)
{
    Text ids = {0};
    size_t count = 0;
    for (Job *job = slurm->roster.jobs.items; job < slurm->roster.jobs.items + slurm->roster.jobs.count;
         job++) {
        job->slurm.is_in_order = count < MOST_ORDERED_AT_ONCE && is_due(job, is_unpinning);
        job->slurm.is_blocked &= !job->slurm.is_in_order;
        if (job->slurm.is_in_order)
            text_add_format(&ids, "%s%u", count++ ? "," : "", job->id);
    }
    if (count) {
        Tool tool = {0};
        slurm_begin(&tool, "/");
        if (is_unpinning) {
            tool_add(&tool, "scontrol", "update", "ReqNodeList=");
            tool_add_format(&tool, "JobId=%s", text_string(&ids));
        } else {
            tool_add(&tool, "scancel", "--quiet");
            text_string(&ids);
            for (char *rest = ids.items; rest;)
                tool_add(&tool, strsep(&rest, ","));
        }
        errand_start(&slurm->roster.desk.errands[ORDERING], &tool, NULL);
        slurm->is_unpinning = is_unpinning;
    }
    vec_free(&ids);
    return count;
}

static void give_orders(Slurm *slurm)
{
    Errand *errand = &slurm->roster.desk.errands[ORDERING];
    ErrandNews news = errand_finish(errand);
    for (size_t i = 0; news == ERRAND_SUCCEEDED && i < slurm->roster.jobs.count; i++) {
        Job *job = &slurm->roster.jobs.items[i];
        if (job->slurm.is_in_order && slurm->is_unpinning)
            job->pin = NO_INDEX;
        else if (job->slurm.is_in_order)
            job->slurm.is_cancelled = true;
    }
    if (news != ERRAND_NO_NEWS && !slurm->is_unpinning)
        slurm_list_soon(slurm);
    if (errand_is_ready(errand) && !start_order(slurm, false))
        start_order(slurm, true);
}

int slurm_keep_up(Slurm *slurm, Error *error)
{
    roster_review(&slurm->roster);
    for (size_t i = slurm->roster.jobs.count; i-- > 0;) {
        Job *job = &slurm->roster.jobs.items[i];
        bool is_unknown_to_slurm = !job->id && job->stage != JOB_SENDING && job->stage != JOB_IN_DOUBT;
        if (job->is_doomed && is_unknown_to_slurm && slurm_conclude(slurm, job, job->doom, NULL, error) < 0)
            return -1;
    }
    give_orders(slurm);
    return slurm_list_queue(slurm, error);
}
