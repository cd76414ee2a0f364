// What the jobs cannot tell of themselves, from one listing of them all: why one failed or waits, and that
// one has vanished. A listing that fails says nothing of any job.
#include <string.h>
#include <sys/wait.h>

#include "engine/slurm/jobs.h"

#define QUICK_GAP_US (SECOND_US / 4)
#define LONGEST_GAP_US (10 * SECOND_US)
#define PIN_CHECK_US SECOND_US
#define TURNOVER_US (4 * SECOND_US) // for Slurm to hand on the cores of a job that has ended
#define PIN_LIFE_US (10 * SECOND_US)
#define SHUNNING_US (30 * SECOND_US)

enum {
    ID,
    STATE,
    EXIT_CODE,
    NODE,
    REASON,
    COMMENT,
    FIELD_COUNT,
    MOST_CANCELLED_AT_ONCE = 1000,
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

static int see_end(Slurm *slurm, SlurmJob *job, const char *const *row, Error *error)
{
    const char *state = row[STATE];
    if (job->is_doomed)
        return slurm_conclude(slurm, job, job->doom, NULL, error);
    int code = (int)strtol(row[EXIT_CODE], NULL, 10);
    bool is_plain = job->status != NO_STATUS && strcmp(state, "FAILED") == 0;
    if (job->status == NO_STATUS)
        job->status = WIFSIGNALED(code) ? -WTERMSIG(code) : WEXITSTATUS(code);
    if (strcmp(state, "COMPLETED") == 0) {
        slurm_see_start(slurm, job, desk_find_node(&slurm->desk, row[NODE]));
        return slurm_conclude(slurm, job, OUTCOME_SUCCEEDED, NULL, error);
    }
    Outcome outcome = strcmp(state, "OUT_OF_MEMORY") == 0                   ? OUTCOME_OUT_OF_MEMORY
                      : slurm_lists("NODE_FAIL,BOOT_FAIL,PREEMPTED", state) ? OUTCOME_LOST
                                                                            : OUTCOME_FAILED;
    char *remark = job->stage < JOB_RUNNING && job->status == 126
                       ? text_format("job %u could not write in %s; the folder must be one that %s sees too",
                                     job->id, slurm->scripts.root, row[NODE])
                       : text_format("Slurm says of job %u: %s (%s)", job->id, state, row[REASON]);
    int result = slurm_conclude(slurm, job, outcome, is_plain ? NULL : remark, error);
    free(remark);
    return result;
}

static void see_hold(Slurm *slurm, SlurmJob *job, const char *const *row)
{
    bool is_suspended = slurm_lists("SUSPENDED,STOPPED", row[STATE]);
    bool is_held = is_suspended || strcasestr(row[REASON], "held") || strcmp(row[STATE], "REQUEUE_HOLD") == 0;
    if (is_held && !job->is_held && job->task != NO_INDEX)
        desk_notify(&slurm->desk, "%s waits, since its job is held (%s); 'scontrol %s %u' lets it go on",
                    names_at(&slurm->workflows.items[job->workflow]->task_names, job->task),
                    is_suspended ? row[STATE] : row[REASON], is_suspended ? "resume" : "release", job->id);
    job->is_held = is_held;
}

static bool has_pin_to_lose(const Slurm *slurm, const SlurmJob *job)
{
    return job->stage == JOB_QUEUED && job->pin != NO_INDEX && slurm->desk.setup.pins_may_lapse &&
           !job->is_held && !job->is_doomed && !job->is_blocked;
}

// The controller names a node only when it has room. So unless a job of ours is just leaving it, one that
// Slurm has looked at and left waiting is behind someone else.
static void weigh_pin(Slurm *slurm, SlurmJob *job, const char *reason)
{
    int64_t now_us = slurm->desk.now_us;
    NodeUse *node = &slurm->nodes[job->pin];
    bool is_turning_over = node->freed_us && now_us - node->freed_us < TURNOVER_US;
    job->is_blocked =
        (strcmp(reason, "None") != 0 && !is_turning_over) || now_us - job->since_us >= PIN_LIFE_US;
    if (job->is_blocked)
        node->shunned_us = now_us + SHUNNING_US;
}

static int see_row(Slurm *slurm, SlurmJob *job, const char *const *row, Error *error)
{
    job->is_listed = true;
    if (job->stage == JOB_SUCCEEDED)
        return 0;
    if (has_ended(row[STATE]))
        return slurm->is_replaying && !job->is_doomed ? 0 : see_end(slurm, job, row, error);
    see_hold(slurm, job, row);
    bool is_pending = strcmp(row[STATE], "PENDING") == 0;
    // Its processes cannot be confirmed gone, but their node is.
    if (job->is_cancelled && desk_is_absent(&slurm->desk, job->node))
        return slurm_conclude(slurm, job, job->doom, NULL, error);
    if (slurm_lists("RUNNING,SUSPENDED", row[STATE]))
        slurm_see_start(slurm, job, desk_find_node(&slurm->desk, row[NODE]));
    else if (is_pending && job->stage_when_listed == JOB_RUNNING && !job->is_held)
        slurm_doom(job, OUTCOME_LOST);
    else if (is_pending && has_pin_to_lose(slurm, job))
        weigh_pin(slurm, job, row[REASON]);
    return 0;
}

// A site may rewrite comments, so the number comes first. A job of this folder that no task wants is an
// earlier run's, or the twin of one that was sent again.
static SlurmJob *job_of_row(Slurm *slurm, const char *const *row)
{
    uint32_t id = (uint32_t)strtoul(row[ID], NULL, 10);
    for (size_t i = 0; i < slurm->jobs.count; i++)
        if (slurm->jobs.items[i].id == id)
            return &slurm->jobs.items[i];
    SlurmJob found;
    size_t length = strlen(slurm->tag);
    if (strncmp(row[COMMENT], slurm->tag, length) != 0 || row[COMMENT][length] != '.' ||
        !slurm_read_label(row[COMMENT] + length + 1, &found))
        return NULL;
    SlurmJob *job = slurm_find(slurm, found.serial);
    if (job && job->stage == JOB_SENDING)
        return NULL;
    if (!job || job->id) {
        // One that we have seen succeed may still be on its way out.
        if (has_ended(row[STATE]) || (!slurm->is_replaying && !scripts_has(&slurm->scripts, found.serial)))
            return NULL;
        found.is_doomed = !slurm->is_replaying;
        vec_push(&slurm->jobs, found);
        job = &slurm->jobs.items[slurm->jobs.count - 1];
    }
    job->id = id;
    job->stage = job->stage < JOB_QUEUED ? JOB_QUEUED : job->stage;
    job->since_us = slurm->desk.now_us;
    return job;
}

static int take_listing(Slurm *slurm, char *table, Error *error)
{
    // Whatever the listing shows to have ended has noted that by now.
    if (!slurm->is_replaying && slurm_read_news(slurm, error) < 0)
        return -1;
    for (const char *row[FIELD_COUNT]; slurm_next_row(&table, row, FIELD_COUNT);) {
        SlurmJob *job = job_of_row(slurm, row);
        if (job && see_row(slurm, job, row, error) < 0)
            return -1;
    }
    for (size_t i = slurm->jobs.count; i-- > 0;) {
        SlurmJob *job = &slurm->jobs.items[i];
        if (job->stage == JOB_IN_DOUBT && job->stage_when_listed == JOB_IN_DOUBT)
            job->stage = JOB_UNSENT;
        if (job->is_listed || !job->id || job->stage_when_listed < JOB_QUEUED || job->stage == JOB_SUCCEEDED)
            continue;
        Outcome outcome = job->is_doomed             ? job->doom
                          : job->status == NO_STATUS ? OUTCOME_LOST
                                                     : OUTCOME_FAILED;
        if (slurm_conclude(slurm, job, outcome, NULL, error) < 0)
            return -1;
    }
    slurm->listings++;
    return 0;
}

static int list_queue(Slurm *slurm, int64_t gap_us, Error *error)
{
    Desk *desk = &slurm->desk;
    Errand *errand = &desk->errands[LISTING];
    ErrandNews news = errand_finish(errand);
    if (news != ERRAND_NO_NEWS)
        desk_note_contact(desk, errand);
    if (news == ERRAND_SUCCEEDED)
        return take_listing(slurm, errand->output.items, error);
    if (!errand_is_ready(errand) || (!desk->is_cut_off && desk->now_us - slurm->listed_us < gap_us))
        return 0;
    slurm->listed_us = desk->now_us;
    slurm->listing_gap_us =
        2 * slurm->listing_gap_us < LONGEST_GAP_US ? 2 * slurm->listing_gap_us : LONGEST_GAP_US;
    for (size_t i = 0; i < slurm->jobs.count; i++) {
        slurm->jobs.items[i].stage_when_listed = slurm->jobs.items[i].stage;
        slurm->jobs.items[i].is_listed = false;
    }
    Tool tool = {0};
    slurm_begin(&tool, "/");
    tool_add(&tool, "squeue", "--noheader", "--all", "--states=all", "--user", slurm->user, "--name",
             SLURM_JOB_NAME, "--Format=JobID:|,State:|,exit_code:|,NodeList:|,Reason:|,Comment:");
    errand_start(errand, &tool, NULL);
    return 0;
}

static bool start_cancelling(Slurm *slurm)
{
    Tool tool = {0};
    size_t count = 0;
    for (SlurmJob *job = slurm->jobs.items; job < slurm->jobs.items + slurm->jobs.count; job++) {
        job->is_in_order = job->is_doomed && job->id && !job->is_cancelled && count < MOST_CANCELLED_AT_ONCE;
        if (job->is_in_order && count++ == 0) {
            slurm_begin(&tool, "/");
            tool_add(&tool, "scancel", "--quiet");
        }
        if (job->is_in_order)
            tool_add_format(&tool, "%u", job->id);
    }
    if (count)
        errand_start(&slurm->desk.errands[ORDERING], &tool, NULL);
    return count;
}

// The job keeps its place in the queue. If this fails, the next listing weighs the pin again.
static void start_unpinning(Slurm *slurm)
{
    for (SlurmJob *job = slurm->jobs.items; job < slurm->jobs.items + slurm->jobs.count; job++) {
        if (!job->is_blocked || job->stage != JOB_QUEUED)
            continue;
        Tool tool = {0};
        slurm_begin(&tool, "/");
        tool_add(&tool, "scontrol", "update", "ReqNodeList=");
        tool_add_format(&tool, "JobId=%u", job->id);
        errand_start(&slurm->desk.errands[ORDERING], &tool, NULL);
        job->is_blocked = false;
        job->is_in_order = true;
        return;
    }
}

static void give_orders(Slurm *slurm)
{
    Errand *errand = &slurm->desk.errands[ORDERING];
    ErrandNews news = errand_finish(errand);
    for (size_t i = 0; news == ERRAND_SUCCEEDED && i < slurm->jobs.count; i++) {
        SlurmJob *job = &slurm->jobs.items[i];
        if (job->is_in_order && slurm->is_unpinning)
            job->pin = NO_INDEX;
        else if (job->is_in_order)
            job->is_cancelled = true;
    }
    if (news != ERRAND_NO_NEWS && !slurm->is_unpinning)
        slurm_list_soon(slurm);
    if (!errand_is_ready(errand))
        return;
    slurm->is_unpinning = !start_cancelling(slurm);
    if (slurm->is_unpinning)
        start_unpinning(slurm);
}

int slurm_keep_up(Slurm *slurm, Error *error)
{
    Desk *desk = &slurm->desk;
    bool any_runs = false, any_waits = false;
    int64_t gap_us = slurm->listing_gap_us;
    for (size_t i = slurm->jobs.count; i-- > 0;) {
        SlurmJob *job = &slurm->jobs.items[i];
        any_runs |= job->stage == JOB_RUNNING && !job->is_held;
        any_waits |= job->stage == JOB_QUEUED && !job->is_held;
        if (has_pin_to_lose(slurm, job) && desk->now_us - job->since_us >= PIN_CHECK_US &&
            gap_us > PIN_CHECK_US)
            gap_us = PIN_CHECK_US;
        if (job->stage == JOB_RUNNING ? desk_gives_up(desk, job->node, job->since_us)
                                      : job->stage == JOB_QUEUED && desk_is_absent(desk, job->pin))
            slurm_doom(job, OUTCOME_LOST);
        bool is_unknown_to_slurm = !job->id && job->stage != JOB_SENDING && job->stage != JOB_IN_DOUBT;
        if (job->is_doomed && is_unknown_to_slurm && slurm_conclude(slurm, job, job->doom, NULL, error) < 0)
            return -1;
    }
    if (any_runs || !any_waits || desk->is_cut_off)
        desk->fed_us = desk->now_us;
    give_orders(slurm);
    return list_queue(slurm, gap_us, error);
}
