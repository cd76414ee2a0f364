// The engines that run tasks as Slurm's batch jobs, and as steps of the allocation that wattflow runs in.
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "engine/slurm/jobs.h"

#define LONG_AGO_US (-NEVER_US / 2)

enum {
    OTHER_FILES = 200,
    FILES_A_STEP = 2,
};

static bool uses_steps(const Slurm *slurm)
{
    return slurm->allocation && !slurm->roster.is_replaying;
}

static Room room_for(void *context, uint32_t task)
{
    const Slurm *slurm = context;
    SlurmRequest request = slurm_request(
        slurm->roster.setup.slurm, slurm->roster.workflows.items[slurm->roster.workflows.count - 1], task);
    return (Room){request.cores, request.gpus, request.memory_mib};
}

static int add_workflow(Engine *engine, const Workflow *workflow, Error *error)
{
    Slurm *slurm = (Slurm *)engine;
    if (roster_add_workflow(engine, workflow, error) < 0)
        return -1;
    if (slurm->roster.setup.gives_back && slurm->allocation)
        chains_add(&slurm->chains, &workflow->graph, room_for, slurm);
    return 0;
}

static void follow(Engine *engine, const Observation *seen)
{
    Slurm *slurm = (Slurm *)engine;
    bool is_done = seen->kind == OBSERVED_TASK_SKIPPED ||
                   (seen->kind == OBSERVED_TASK_ENDED && seen->code == OUTCOME_SUCCEEDED);
    if (is_done && seen->workflow < slurm->chains.chain_of.count)
        chains_finish_task(&slurm->chains, seen->workflow,
                           &slurm->roster.workflows.items[seen->workflow]->graph, seen->task);
}

static int request(Slurm *slurm, const Action *action, Error *error)
{
    Job job;
    if (roster_make_job(&slurm->roster, action, &job, error) < 0)
        return -1;
    SlurmRequest asked =
        slurm_request(slurm->roster.setup.slurm, slurm->roster.workflows.items[job.workflow], job.task);
    asked.memory_mib = action->amount ? action->amount : asked.memory_mib;
    job.slurm = (SlurmPart){.request = asked, .status = NO_STATUS, .cpu_s = NAN};
    vec_push(&slurm->waiting, job);
    return 0;
}

static int work(Desk *desk, Error *error)
{
    Slurm *slurm = (Slurm *)desk;
    slurm_watch_pins(slurm);
    if (!uses_steps(slurm))
        return slurm_submit(slurm, error) < 0 || slurm_read_news(slurm, error) < 0
                   ? -1
                   : slurm_keep_up(slurm, error);
    return slurm_run_steps(slurm, error);
}

static int act(Engine *engine, const Action *actions, size_t count, Error *error)
{
    Slurm *slurm = (Slurm *)engine;
    roster_tidy(&slurm->roster);
    for (const Action *action = actions; action < actions + count; action++)
        if (action->kind == ACTION_RUN && request(slurm, action, error) < 0)
            return -1;
    return uses_steps(slurm) ? slurm_run_steps(slurm, error) : slurm_submit(slurm, error);
}

static void cancel_workflow(Engine *engine, uint32_t workflow)
{
    Slurm *slurm = (Slurm *)engine;
    roster_cancel_workflow(engine, workflow);
    size_t kept = slurm->first_waiting;
    for (size_t i = kept; i < slurm->waiting.count; i++) {
        Job *job = &slurm->waiting.items[i];
        if (workflow == NO_INDEX || job->workflow == workflow)
            roster_disown(&slurm->roster, job);
        else
            slurm->waiting.items[kept++] = *job;
    }
    slurm->waiting.count = kept;
}

static bool has_listed(const Desk *desk)
{
    return ((const Slurm *)desk)->listings > 0;
}

static int keep_up(Desk *desk, Error *error)
{
    return slurm_keep_up((Slurm *)desk, error);
}

// The news is read last, so that a job which ends meanwhile is found in one or the other.
static int reattach(Engine *engine, JobClaims *claims, Error *error)
{
    Slurm *slurm = (Slurm *)engine;
    slurm->roster.is_replaying = slurm->roster.has_abandoned_jobs = true;
    slurm->listed_us = LONG_AGO_US;
    if (slurm_end_old_steps(slurm, error) < 0 ||
        desk_work_until(&slurm->roster.desk, keep_up, has_listed, error) < 0 ||
        slurm_read_news(slurm, error) < 0)
        return -1;
    // An allocation has room only for its own steps.
    for (size_t i = 0; slurm->allocation && i < slurm->roster.jobs.count; i++)
        if (slurm->roster.jobs.items[i].stage != JOB_SUCCEEDED)
            job_doom(&slurm->roster.jobs.items[i], OUTCOME_CANCELLED);
    int result = roster_take_over(&slurm->roster, claims, keep_up, error);
    slurm->listed_us = slurm->roster.desk.now_us;
    return result;
}

static void destroy(Engine *engine)
{
    Slurm *slurm = (Slurm *)engine;
    slurm->first_waiting = slurm->waiting.count;
    slurm->roster.setup.gives_back = false;
    roster_dismiss(&slurm->roster, work);
    for (size_t i = 0; i < slurm->roster.jobs.count; i++)
        child_finish(&slurm->roster.jobs.items[i].slurm.srun, false, &(Error){0});
    if (slurm->roster.desk.children_fd >= 0)
        close(slurm->roster.desk.children_fd);
    if (!slurm->roster.has_abandoned_jobs)
        scripts_remove_folder(&slurm->roster.scripts, SLURM_NEWS);
    pin_journal_close(slurm->pin_journal, slurm->roster.has_abandoned_jobs);
    roster_close(&slurm->roster);
    names_free(&slurm->told_bars);
    chains_free(&slurm->chains);
    vec_free(&slurm->waiting);
    arena_free(&slurm->arena);
    free(slurm);
}

static const EngineOps ops = {.name = "slurm",
                              .add_workflow = add_workflow,
                              .act = act,
                              .wait = desk_wait,
                              .destroy = destroy,
                              .cancel = roster_cancel,
                              .cancel_workflow = cancel_workflow,
                              .hear = desk_hear,
                              .follow = follow,
                              .is_cut_off = desk_is_cut_off,
                              .starved_us = desk_starved_us,
                              .reattach = reattach};

static int open_news(Slurm *slurm, Error *error)
{
    char *path = scripts_path(&slurm->roster.scripts, SLURM_NEWS),
         *real = realpath(slurm->roster.scripts.root, NULL);
    int result = real && (mkdir(path, 0700) == 0 || errno == EEXIST)
                     ? 0
                     : error_from_errno(error, ERROR_FAILED, "cannot make the jobs' folder %s", path);
    // What other hosts write is found by the next heartbeat.
    inotify_add_watch(slurm->roster.desk.watch_fd, path, IN_CLOSE_WRITE);
    const char *folder = slurm->roster.scripts.folder;
    slurm->real_root = arena_copy_text(&slurm->arena, real ? real : "");
    snprintf(slurm->tag, sizeof slurm->tag, SLURM_JOB_NAME "-%016" PRIx64,
             hash_bytes(hash_bytes(0, folder, strlen(folder)), slurm->real_root, strlen(slurm->real_root)));
    free(path);
    free(real);
    return result;
}

static Engine *create(const JobsSetup *setup, Error *error)
{
    Slurm *slurm = NEW(Slurm, 1);
    *slurm = (Slurm){.looked_us = LONG_AGO_US, .most_jobs = slurm_most_jobs(setup->slurm)};
    slurm->user = batch_this_user(&slurm->arena);
    slurm->nodes = ARENA_NEW(&slurm->arena, NodeUse, setup->desk.cluster->node_count);
    slurm_list_soon(slurm);
    if (roster_open(&slurm->roster, &ops, setup, work, error) == 0 && open_news(slurm, error) == 0)
        return &slurm->roster.desk.engine;
    slurm->roster.has_abandoned_jobs = true;
    destroy(&slurm->roster.desk.engine);
    return NULL;
}

static Engine *create_for_steps(const JobsSetup *setup, Error *error)
{
    Slurm *slurm = (Slurm *)create(setup, error);
    if (!slurm)
        return NULL;
    slurm->allocation = slurm_allocation();
    slurm->roster.desk.children_fd = epoll_create1(EPOLL_CLOEXEC);
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    rlim_t wanted = OTHER_FILES + (rlim_t)FILES_A_STEP * slurm->most_jobs;
    files.rlim_cur = wanted < files.rlim_cur   ? files.rlim_cur
                     : wanted < files.rlim_max ? wanted
                                               : files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    if (files.rlim_cur < wanted && files.rlim_cur > OTHER_FILES + FILES_A_STEP)
        slurm->most_jobs = (uint32_t)(files.rlim_cur - OTHER_FILES) / FILES_A_STEP;
    return &slurm->roster.desk.engine;
}

const BatchEngine engine_slurm = {&batch_slurm, create, .narrow = slurm_narrow};
const BatchEngine engine_slurm_steps = {&batch_slurm_allocation, create_for_steps,
                                        .narrow = slurm_narrow_to_allocation};
