// Submits the jobs one by one, in the order of their requests, and within Slurm's limits.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "engine/slurm/jobs.h"

#define CEILING_US (60 * SECOND_US) // for which a limit that was met is believed

enum {
    MOST_REFUSALS = 2
};

// Where no node's memory is configured, Slurm refuses any request for some.
static bool counts_memory(const BatchSurvey *survey)
{
    return (survey->nodes.count && survey->nodes.items[0].memory_mib) ||
           (survey->sleepers.count && survey->sleepers.items[0].memory_mib);
}

static void add_option(Tool *tool, const char *name, const char *value)
{
    if (value)
        tool_add_format(tool, "--%s=%s", name, value);
}

static void add_request(Tool *tool, const Slurm *slurm, const SlurmRequest *request)
{
    tool_add_format(tool, "--cpus-per-task=%u", request->cores);
    add_option(tool, "partition", request->partition);
    add_option(tool, "account", request->account);
    add_option(tool, "qos", request->qos);
    add_option(tool, "constraint", request->constraint);
    add_option(tool, "time", request->time_limit);
    if (!request->time_limit && request->time_limit_s > 0)
        tool_add_format(tool, "--time=%.0f", ceil(request->time_limit_s / 60));
    if (request->memory_mib && counts_memory(slurm->roster.setup.survey))
        tool_add_format(tool, "--mem=%uM", request->memory_mib);
    if (request->gpus)
        tool_add_format(tool, "--gres=gpu:%u", request->gpus);
}

// Slurm takes the whole path for a pattern, in which a backslash has no sure spelling.
static void add_log(Tool *tool, const Slurm *slurm, const Job *job)
{
    if (strchr(slurm->real_root, '\\')) {
        tool_add(tool, "--output=/dev/null");
        return;
    }
    Text root = {0};
    for (const char *at = slurm->real_root; *at; at++)
        text_add_bytes(&root, *at == '%' ? "%%" : at, *at == '%' ? 2 : 1);
    tool_add_format(tool, "--output=%s/%s/%" PRIu64 "." SLURM_LOG, text_string(&root),
                    slurm->roster.scripts.folder, job->serial);
    vec_free(&root);
}

static void send_job(Slurm *slurm, Job *job)
{
    Tool tool = {0};
    Text script = {0};
    char *label = slurm_label(slurm, job);
    if (job->pin != NO_INDEX && !slurm->pin_journal)
        slurm->pin_journal = pin_journal_open(slurm->tag, &(Error){0});
    if (!slurm->pin_journal && slurm->roster.desk.setup.pins_may_lapse)
        job->pin = NO_INDEX;
    slurm_begin(&tool, slurm->roster.scripts.root);
    // Slurm would start a requeued job over what it had half written.
    tool_add(&tool, "sbatch", "--parsable", "--job-name", SLURM_JOB_NAME, "--comment", label, "--no-requeue",
             "--nodes=1", "--ntasks=1", "--export=ALL");
    add_log(&tool, slurm, job);
    add_request(&tool, slurm, &job->slurm.request);
    if (job->pin != NO_INDEX) {
        const char *name = slurm->roster.desk.setup.cluster->nodes[job->pin].name;
        const BatchNode *seen = batch_survey_find(slurm->roster.setup.survey, name);
        add_option(&tool, "nodelist", seen ? seen->name : name);
    }
    slurm_add_job_text(&script, slurm, job);
    errand_start(&slurm->roster.desk.errands[SUBMITTING], &tool, text_string(&script));
    job->stage = JOB_SENDING;
    vec_free(&script);
    free(label);
}

static bool mentions(const char *text, const char *const *phrases)
{
    while (*phrases && !strstr(text, *phrases))
        phrases++;
    return *phrases;
}

bool slurm_is_outage(const char *complaint)
{
    static const char *const outages[] = {"Unable to contact", "timed out", "Zero Bytes",
                                          "endpoint",          "backup",    "Connection re",
                                          "missing socket",    NULL};
    return mentions(complaint, outages);
}

// While the whole cluster's queue is full, sbatch itself tries again, for two minutes.
static void watch_sending(Slurm *slurm, const Job *job, Errand *errand)
{
    char said[200];
    child_peek_errors(&errand->child, said, sizeof said);
    if (!strstr(said, "retrying"))
        return;
    said[strcspn(said, "\n")] = '\0';
    roster_tell_of_limit(&slurm->roster, said);
    if (job->is_doomed)
        errand->deadline_us = 0;
}

static void see_failure(Slurm *slurm, Job *job, const Errand *errand, ErrandNews news)
{
    static const char *const limits[] = {"SubmitJob", "queue full", "temporarily", NULL};
    const char *complaint = errand->complaint.message;
    if (mentions(complaint, limits)) {
        job->stage = JOB_UNSENT;
        slurm->ceiling = slurm->roster.jobs.count > 1 ? (uint32_t)slurm->roster.jobs.count - 1 : 1;
        slurm->ceiling_until_us = slurm->roster.desk.now_us + CEILING_US;
        roster_tell_of_limit(&slurm->roster, complaint);
        return;
    }
    job->stage = JOB_IN_DOUBT;
    job->slurm.refusals += news == ERRAND_FAILED && !slurm_is_outage(complaint);
    slurm_list_soon(slurm);
}

// A site's filter may print lines of its own before the number.
static uint32_t id_in(const Text *output)
{
    const char *before = output->count ? memrchr(output->items, '\n', output->count - 1) : NULL;
    return (uint32_t)strtoul(before ? before + 1 : output->items, NULL, 10);
}

static Job *find_unsent(Slurm *slurm)
{
    for (size_t i = slurm->roster.jobs.count; i-- > 0;)
        if (slurm->roster.jobs.items[i].stage < JOB_QUEUED)
            return &slurm->roster.jobs.items[i];
    return NULL;
}

int slurm_submit(Slurm *slurm, Error *error)
{
    Errand *errand = &slurm->roster.desk.errands[SUBMITTING];
    ErrandNews news = errand_finish(errand);
    Job *job = find_unsent(slurm);
    if (job && job->stage == JOB_SENDING && news == ERRAND_NO_NEWS) {
        watch_sending(slurm, job, errand);
    } else if (job && job->stage == JOB_SENDING) {
        uint32_t id = news == ERRAND_SUCCEEDED ? id_in(&errand->output) : 0;
        if (id) {
            roster_see_queued(&slurm->roster, job, id, 0);
            job = NULL;
        } else {
            see_failure(slurm, job, errand, news == ERRAND_SUCCEEDED ? ERRAND_TIMED_OUT : news);
        }
    }
    if (job && job->stage == JOB_UNSENT && job->slurm.refusals >= MOST_REFUSALS) {
        errand->failures = 0;
        return slurm_conclude(slurm, job, OUTCOME_FAILED, errand->complaint.message, error);
    }
    if (!job && slurm->first_waiting < slurm->waiting.count)
        job = slurm_admit(slurm);
    bool is_limited =
        slurm->roster.desk.now_us < slurm->ceiling_until_us && slurm->ceiling < slurm->most_jobs;
    if (job && job->stage == JOB_UNSENT && !job->is_doomed && errand_is_ready(errand) &&
        slurm->roster.jobs.count <= (is_limited ? slurm->ceiling : slurm->most_jobs) &&
        slurm_settle_pin(slurm, job))
        send_job(slurm, job);
    return 0;
}
