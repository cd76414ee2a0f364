// Inside an allocation, each task is a step under an srun of its own. One is started only where there is
// room, so none waits on Slurm.
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/system/clock.h"
#include "base/text.h"
#include "engine/slurm/jobs.h"

#define FAREWELL_US (45 * SECOND_US) // for a live node to end a step
#define CLEARING_US (60 * SECOND_US)

enum {
    EVENTS_AT_ONCE = 64,
    STARTS_AT_ONCE = 32, // then the ends are looked at again
    POLL_US = 250000,
};

static bool has_room(const Slurm *slurm, uint32_t index, const SlurmRequest *request)
{
    const Node *node = &slurm->roster.desk.setup.cluster->nodes[index];
    const NodeUse *use = &slurm->nodes[index];
    return use->used.cores + request->cores <= node->cores && use->used.gpus + request->gpus <= node->gpus &&
           (!node->memory_mib || (uint64_t)use->used.memory_mib + request->memory_mib <= node->memory_mib);
}

static bool is_there(const Slurm *slurm, uint32_t node)
{
    return !slurm->nodes[node].is_given_back && !desk_is_absent(&slurm->roster.desk, node);
}

static bool must_overlap(const Slurm *slurm, uint32_t node, const SlurmRequest *request)
{
    const NodeUse *use = &slurm->nodes[node];
    return use->used.cores + use->leaked_cores + request->cores >
           slurm->roster.desk.setup.cluster->nodes[node].cores;
}

// The first of: its pin, any node, and either of those with leaked cores.
static uint32_t choose_node(const Slurm *slurm, const Job *job)
{
    const SlurmRequest *request = &job->slurm.request;
    bool has_pin = job->pin != NO_INDEX && is_there(slurm, job->pin);
    uint32_t best = has_pin && has_room(slurm, job->pin, request) ? job->pin : NO_INDEX;
    if (has_pin && !slurm->roster.desk.setup.pins_may_lapse)
        return best;
    for (uint32_t node = 0; node < slurm->roster.desk.setup.cluster->node_count &&
                            (best == NO_INDEX || must_overlap(slurm, best, request));
         node++)
        if (is_there(slurm, node) && has_room(slurm, node, request) &&
            (best == NO_INDEX || !must_overlap(slurm, node, request)))
            best = node;
    return best;
}

// The allocation's variables would pass for requests of each step.
static void begin_srun(Tool *tool, const char *folder)
{
    tool_add(tool, "env", "-C", folder);
    for (char **entry = environ; *entry; entry++)
        if ((text_starts_with(*entry, "SLURM_") || text_starts_with(*entry, "SRUN_")) &&
            !text_starts_with(*entry, "SLURM_CONF") && !text_starts_with(*entry, "SLURM_JWT="))
            tool_add_format(tool, "--unset=%.*s", (int)strcspn(*entry, "="), *entry);
    tool_add(tool, "srun");
}

static int start_step(Slurm *slurm, Job *job, uint32_t node, Error *error)
{
    const SlurmRequest *request = &job->slurm.request;
    const Node *place = &slurm->roster.desk.setup.cluster->nodes[node];
    char *label = slurm_label(slurm, job);
    Tool tool = {0};
    Text script = {0};
    begin_srun(&tool, slurm->roster.scripts.root);
    tool_add(&tool, "--jobid", slurm->allocation, "--job-name", label, "--exact", "--nodes=1", "--ntasks=1",
             "--mpi=none", "--export=ALL", "--input=none", "--quiet", "--nodelist",
             batch_survey_find(slurm->roster.setup.survey, place->name)->name);
    tool_add_format(&tool, "--cpus-per-task=%u", request->cores);
    if (must_overlap(slurm, node, request))
        tool_add(&tool, "--overlap", "--cpu-bind=none");
    // With 0, a step shares the allocation's memory instead of holding all of it.
    tool_add_format(&tool, "--mem=%uM", place->memory_mib ? request->memory_mib : 0);
    if (request->gpus)
        tool_add_format(&tool, "--gres=gpu:%u", request->gpus);
    else
        tool_add(&tool, "--gres=none");
    slurm_add_job_text(&script, slurm, job);
    tool_add(&tool, "/bin/sh", "-c", text_string(&script));
    int result = child_start(&job->slurm.srun, tool.words.items, NULL, error);
    tool_free(&tool);
    vec_free(&script);
    free(label);
    if (result < 0)
        return -1;
    epoll_ctl(slurm->roster.desk.children_fd, EPOLL_CTL_ADD, job->slurm.srun.output_fd,
              &(struct epoll_event){EPOLLIN, {.u64 = job->serial}});
    Room *used = &slurm->nodes[node].used;
    *used = (Room){used->cores + request->cores, used->gpus + request->gpus,
                   used->memory_mib + request->memory_mib};
    roster_see_start(&slurm->roster, job, node);
    return 0;
}

static int finish_step(Slurm *slurm, Job *job, bool has_exited, Error *error)
{
    Error complaint;
    epoll_ctl(slurm->roster.desk.children_fd, EPOLL_CTL_DEL, job->slurm.srun.output_fd, NULL);
    char words[1000];
    child_peek_errors(&job->slurm.srun, words, sizeof words);
    bool succeeded = child_finish(&job->slurm.srun, has_exited, &complaint) == 0;
    // A task may end well on SIGTERM.
    if (succeeded && strstr(words, SLURM_CANCELLED))
        succeeded = error_set(&complaint, ERROR_FAILED, "%.*s", (int)strcspn(words, "\n"), words) == 0;
    Room *used = &slurm->nodes[job->node].used;
    *used = (Room){used->cores - job->slurm.request.cores, used->gpus - job->slurm.request.gpus,
                   used->memory_mib - job->slurm.request.memory_mib};
    slurm->nodes[job->node].leaked_cores += job->slurm.outlasts_a_shrink ? job->slurm.request.cores : 0;
    if (job->is_doomed || succeeded)
        return slurm_conclude(slurm, job, job->is_doomed ? job->doom : OUTCOME_SUCCEEDED, NULL, error);
    const char *said = complaint.message;
    if (!job->slurm.has_begun && slurm_is_outage(said)) {
        desk_note_contact(&slurm->roster.desk, &complaint);
        return slurm_conclude(slurm, job, OUTCOME_LOST, NULL, error);
    }
    Outcome outcome = slurm_blames_memory(said)          ? OUTCOME_OUT_OF_MEMORY
                      : strcasestr(said, "node failure") ? OUTCOME_LOST
                                                         : OUTCOME_FAILED;
    return slurm_conclude(slurm, job, outcome,
                          job->slurm.status > 0 && outcome == OUTCOME_FAILED ? NULL : said, error);
}

static int finish_ended(Slurm *slurm, Error *error)
{
    struct epoll_event events[EVENTS_AT_ONCE];
    int count = epoll_wait(slurm->roster.desk.children_fd, events, EVENTS_AT_ONCE, 0);
    if (slurm_read_news(slurm, error) < 0)
        return -1;
    for (int i = 0; i < count; i++) {
        Job *job = roster_find(&slurm->roster, events[i].data.u64);
        char unwanted[4096];
        if (read(job->slurm.srun.output_fd, unwanted, sizeof unwanted) == 0 &&
            finish_step(slurm, job, true, error) < 0)
            return -1;
    }
    return 0;
}

// On SIGTERM srun ends its step, and then itself.
static int end_doomed(Slurm *slurm, Error *error)
{
    Desk *desk = &slurm->roster.desk;
    for (size_t i = slurm->roster.jobs.count; i-- > 0;) {
        Job *job = &slurm->roster.jobs.items[i];
        if (!job->slurm.srun.pid)
            continue;
        if (slurm->nodes[job->node].is_given_back || desk_gives_up(desk, job->node, job->since_us))
            job_doom(job, OUTCOME_LOST);
        if (job->is_doomed && !job->slurm.is_cancelled) {
            kill(job->slurm.srun.pid, SIGTERM);
            job->slurm.is_cancelled = true;
            job->since_us = desk->now_us;
        }
        if (job->slurm.is_cancelled &&
            (desk_is_absent(desk, job->node) || desk->now_us - job->since_us > FAREWELL_US) &&
            finish_step(slurm, job, false, error) < 0)
            return -1;
    }
    return 0;
}

int slurm_run_steps(Slurm *slurm, Error *error)
{
    if (finish_ended(slurm, error) < 0 || end_doomed(slurm, error) < 0)
        return -1;
    slurm->roster.desk.fed_us = slurm->roster.desk.now_us;
    // No step can start without the controller, and only a listing shows it to be back.
    if (slurm->roster.desk.is_cut_off)
        return slurm_list_queue(slurm, error);
    slurm_give_back(slurm);
    if (errand_is_running(&slurm->roster.desk.errands[SUBMITTING]))
        return 0;
    for (int i = 0; i < STARTS_AT_ONCE && slurm->first_waiting < slurm->waiting.count &&
                    slurm->roster.jobs.count < slurm->most_jobs;
         i++) {
        uint32_t node = choose_node(slurm, &slurm->waiting.items[slurm->first_waiting]);
        if (node == NO_INDEX && slurm->roster.jobs.count)
            break;
        Job *job = slurm_admit(slurm);
        if ((node == NO_INDEX
                 ? slurm_conclude(slurm, job, OUTCOME_FAILED, "it fits no node of the allocation", error)
                 : start_step(slurm, job, node, error)) < 0)
            return -1;
    }
    return 0;
}

// Returns how many there were.
static int cancel_old_steps(const Slurm *slurm, Error *error)
{
    Text table = {0};
    int count = slurm_run(&table, error, "squeue", "--noheader", "--all", "--steps", "--user", slurm->user,
                          "--format=%i|%j");
    const char *step[2];
    for (char *rest = table.items; count >= 0 && slurm_next_row(&rest, step, COUNT_OF(step));) {
        if (strncmp(step[1], slurm->tag, strlen(slurm->tag)) != 0)
            continue;
        // It may have ended meanwhile. The next listing tells.
        slurm_run(NULL, &(Error){0}, "scancel", "--signal=KILL", step[0]);
        count++;
    }
    vec_free(&table);
    return count;
}

int slurm_end_old_steps(const Slurm *slurm, Error *error)
{
    int64_t deadline_us = clock_steady_us() + CLEARING_US;
    int count;
    while ((count = cancel_old_steps(slurm, error)) > 0 && clock_steady_us() < deadline_us)
        usleep(POLL_US);
    return count > 0 ? error_set(error, ERROR_FAILED,
                                 "an earlier run's steps do not end; 'squeue --steps' lists them")
                     : count;
}
