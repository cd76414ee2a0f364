// The engines that run tasks as Slurm's batch jobs, and as steps of the allocation that wattflow runs in.
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "engine/slurm/jobs.h"

#define CLEARING_US (60 * SECOND_US)

enum {
    OTHER_FILES = 200,
    FILES_A_STEP = 2,
};

static bool uses_steps(const Slurm *slurm)
{
    return slurm->allocation && !slurm->is_replaying;
}

static Room room_for(void *context, uint32_t task)
{
    const Slurm *slurm = context;
    SlurmRequest request =
        slurm_request(slurm->setup.slurm, slurm->workflows.items[slurm->workflows.count - 1], task);
    return (Room){request.cores, request.gpus, request.memory_mib};
}

static int add_workflow(Engine *engine, const Workflow *workflow, Error *error)
{
    Slurm *slurm = (Slurm *)engine;
    vec_push(&slurm->workflows, workflow);
    if (slurm->setup.gives_back && slurm->allocation)
        chains_add(&slurm->chains, &workflow->graph, room_for, slurm);
    // An earlier run's jobs are told of once their tasks are known.
    for (size_t i = slurm->workflows.count == 1 ? slurm->jobs.count : 0; i-- > 0;) {
        SlurmJob *job = &slurm->jobs.items[i];
        if (job->stage == JOB_RUNNING)
            desk_report(&slurm->desk, OBSERVED_TASK_STARTED, job->workflow, job->task, job->node);
        else if (slurm_conclude(slurm, job, OUTCOME_SUCCEEDED, NULL, error) < 0)
            return -1;
    }
    return 0;
}

static void follow(Engine *engine, const Observation *seen)
{
    Slurm *slurm = (Slurm *)engine;
    bool is_done = seen->kind == OBSERVED_TASK_SKIPPED ||
                   (seen->kind == OBSERVED_TASK_ENDED && seen->code == OUTCOME_SUCCEEDED);
    if (is_done && seen->workflow < slurm->chains.chain_of.count)
        chains_finish_task(&slurm->chains, seen->workflow, &slurm->workflows.items[seen->workflow]->graph,
                           seen->task);
}

static int request(Slurm *slurm, const Action *action, Error *error)
{
    const Workflow *workflow = slurm->workflows.items[action->workflow];
    if (!workflow->tasks[action->task].command)
        return error_set(error, ERROR_INPUT, "task '%s' has no command",
                         names_at(&workflow->task_names, action->task));
    SlurmJob job = {.serial = slurm->next_serial++,
                    .key = job_key(workflow, action->task),
                    .workflow = action->workflow,
                    .task = action->task,
                    .pin = desk_pin(&slurm->desk, action),
                    .node = NO_INDEX,
                    .request = slurm_request(slurm->setup.slurm, workflow, action->task),
                    .status = NO_STATUS,
                    .cpu_s = NAN};
    job.request.memory_mib = action->amount ? action->amount : job.request.memory_mib;
    vec_push(&slurm->waiting, job);
    const Engine *engine = &slurm->desk.engine;
    const Task *started = engine->task_to_start(engine->context, action->workflow, action->task);
    return scripts_write(&slurm->scripts, job.serial, workflow, action->task, started, error);
}

static int work(Desk *desk, Error *error)
{
    Slurm *slurm = (Slurm *)desk;
    if (!uses_steps(slurm))
        return slurm_submit(slurm, error) < 0 || slurm_read_news(slurm, error) < 0
                   ? -1
                   : slurm_keep_up(slurm, error);
    if (slurm_run_steps(slurm, error) < 0)
        return -1;
    slurm_give_back(slurm);
    return 0;
}

static int act(Engine *engine, const Action *actions, size_t count, Error *error)
{
    Slurm *slurm = (Slurm *)engine;
    for (const Action *action = actions; action < actions + count; action++)
        if (action->kind == ACTION_RUN && request(slurm, action, error) < 0)
            return -1;
    return uses_steps(slurm) ? slurm_run_steps(slurm, error) : slurm_submit(slurm, error);
}

static void tell_cancelled(Slurm *slurm, SlurmJob *job)
{
    if (job->task != NO_INDEX)
        desk_report(&slurm->desk, OBSERVED_TASK_ENDED, job->workflow, job->task, job->node)->code =
            OUTCOME_CANCELLED;
    job->task = NO_INDEX;
}

// NO_INDEX stands for all.
static void cancel_workflow(Engine *engine, uint32_t workflow)
{
    Slurm *slurm = (Slurm *)engine;
    for (size_t i = 0; i < slurm->jobs.count; i++)
        if (workflow == NO_INDEX || slurm->jobs.items[i].workflow == workflow)
            slurm_doom(&slurm->jobs.items[i], OUTCOME_CANCELLED);
    size_t kept = slurm->first_waiting;
    for (size_t i = kept; i < slurm->waiting.count; i++) {
        SlurmJob *job = &slurm->waiting.items[i];
        if (workflow == NO_INDEX || job->workflow == workflow)
            tell_cancelled(slurm, job);
        else
            slurm->waiting.items[kept++] = *job;
    }
    slurm->waiting.count = kept;
}

// The second time, it waits no longer for Slurm. The next run here then finds what is left.
static void cancel(Engine *engine)
{
    Slurm *slurm = (Slurm *)engine;
    cancel_workflow(engine, NO_INDEX);
    if (slurm->cancels++ == 0)
        return;
    slurm->has_abandoned_jobs |= slurm->jobs.count > 0;
    for (size_t i = 0; i < slurm->jobs.count; i++)
        tell_cancelled(slurm, &slurm->jobs.items[i]);
}

static bool is_clear(const Slurm *slurm)
{
    for (size_t i = 0; i < slurm->jobs.count; i++)
        if (slurm->jobs.items[i].is_doomed)
            return false;
    return true;
}

static bool has_listed(const Slurm *slurm)
{
    return slurm->listings > 0;
}

// Works outside the loop, for a bounded time.
static int work_until(Slurm *slurm, bool (*is_done)(const Slurm *slurm), Error *error)
{
    Desk *desk = &slurm->desk;
    int64_t began_us = clock_steady_us(), then_us = desk->now_us;
    int result = 0;
    bool was_woken = false;
    while (result == 0 && !is_done(slurm)) {
        result = slurm->is_replaying ? slurm_keep_up(slurm, error) : work(desk, error);
        if (result == 0 && !is_done(slurm))
            was_woken |= desk_sleep(desk, NEVER_US);
        if (result == 0 && !is_done(slurm) && desk->now_us - then_us > CLEARING_US)
            result = error_set(
                error, ERROR_FAILED,
                "some jobs of %s may still be in Slurm's queue; squeue lists them as '" SLURM_JOB_NAME "'",
                slurm->setup.workflow_path);
        desk->now_us = then_us + clock_steady_us() - began_us;
    }
    desk->now_us = slurm->listed_us = then_us;
    // That news was for the loop.
    if (was_woken)
        eventfd_write(desk->setup.wake_fd, 1);
    return result;
}

// Gives each job that is running or done the place of its task in `tasks`, as its `workflow`, and dooms the
// rest.
static void choose_survivors(Slurm *slurm, const Workflow *workflow, const Indices *tasks)
{
    Names keys = {0};
    for (size_t i = 0; i < tasks->count; i++)
        names_intern(&keys, job_key(workflow, tasks->items[i]).text);
    bool *is_taken = NEW(bool, tasks->count);
    for (size_t i = slurm->jobs.count; i-- > 0;) {
        SlurmJob *job = &slurm->jobs.items[i];
        job->workflow = names_find(&keys, job->key.text);
        bool is_of_use = job->stage == JOB_SUCCEEDED || (job->stage == JOB_RUNNING && !slurm->allocation);
        if (job->workflow != NO_INDEX && !is_taken[job->workflow] && is_of_use && !job->is_doomed &&
            scripts_has(&slurm->scripts, job->serial))
            is_taken[job->workflow] = true;
        else if (job->stage == JOB_SUCCEEDED)
            *job = slurm->jobs.items[--slurm->jobs.count];
        else
            slurm_doom(job, OUTCOME_CANCELLED);
    }
    free(is_taken);
    names_free(&keys);
}

// The news is read last, so that a job which ends meanwhile is found in one or the other.
static int reattach(Engine *engine, const Workflow *workflow, Indices *tasks, Error *error)
{
    Slurm *slurm = (Slurm *)engine;
    slurm->is_replaying = slurm->has_abandoned_jobs = true;
    slurm->listed_us = -CLEARING_US;
    if (slurm_end_old_steps(slurm, error) < 0 || work_until(slurm, has_listed, error) < 0 ||
        slurm_read_news(slurm, error) < 0)
        return -1;
    choose_survivors(slurm, workflow, tasks);
    if (work_until(slurm, is_clear, error) < 0)
        return -1;
    slurm->is_replaying = slurm->has_abandoned_jobs = false;
    Indices kept = {0};
    for (size_t i = 0; i < slurm->jobs.count; i++) {
        SlurmJob *job = &slurm->jobs.items[i];
        job->task = tasks->items[job->workflow];
        job->workflow = 0;
        job->since_us = 0;
        vec_push(&kept, job->task);
    }
    vec_free(tasks);
    *tasks = kept;
    return 0;
}

static void destroy(Engine *engine)
{
    Slurm *slurm = (Slurm *)engine;
    Error error;
    for (size_t i = 0; i < slurm->jobs.count; i++)
        slurm->jobs.items[i].task = NO_INDEX;
    cancel_workflow(engine, NO_INDEX);
    slurm->setup.gives_back = false;
    if (!slurm->has_abandoned_jobs && work_until(slurm, is_clear, &error) < 0) {
        desk_notify(&slurm->desk, "%s", error.message);
        slurm->has_abandoned_jobs = true;
    }
    for (size_t i = 0; i < slurm->jobs.count; i++)
        child_finish(&slurm->jobs.items[i].srun, false, &error);
    if (slurm->desk.children_fd >= 0)
        close(slurm->desk.children_fd);
    desk_close(&slurm->desk);
    if (!slurm->has_abandoned_jobs)
        scripts_remove_folder(&slurm->scripts, SLURM_NEWS);
    scripts_close(&slurm->scripts, !slurm->has_abandoned_jobs);
    chains_free(&slurm->chains);
    vec_free(&slurm->workflows);
    vec_free(&slurm->jobs);
    vec_free(&slurm->waiting);
    arena_free(&slurm->arena);
    free(slurm);
}

static const EngineOps ops = {.name = "slurm",
                              .add_workflow = add_workflow,
                              .act = act,
                              .wait = desk_wait,
                              .destroy = destroy,
                              .cancel = cancel,
                              .cancel_workflow = cancel_workflow,
                              .hear = desk_hear,
                              .follow = follow,
                              .is_cut_off = desk_is_cut_off,
                              .starved_us = desk_starved_us,
                              .reattach = reattach};

static int open_news(Slurm *slurm, Error *error)
{
    char *path = scripts_path(&slurm->scripts, SLURM_NEWS), *real = realpath(slurm->scripts.root, NULL);
    int result = real && (mkdir(path, 0700) == 0 || errno == EEXIST)
                     ? 0
                     : error_from_errno(error, ERROR_FAILED, "cannot make the jobs' folder %s", path);
    // What other hosts write is found by the next heartbeat.
    inotify_add_watch(slurm->desk.watch_fd, path, IN_CLOSE_WRITE);
    const char *folder = slurm->scripts.folder;
    snprintf(slurm->tag, sizeof slurm->tag, SLURM_JOB_NAME "-%016" PRIx64,
             hash_bytes(hash_bytes(0, folder, strlen(folder)), real ? real : "", real ? strlen(real) : 0));
    free(path);
    free(real);
    return result;
}

static Engine *create(const JobsSetup *setup, Error *error)
{
    Slurm *slurm = NEW(Slurm, 1);
    // The clock keeps serials apart from those of every earlier run.
    *slurm = (Slurm){.setup = *setup,
                     .next_serial = (uint64_t)clock_unix_us(),
                     .most_jobs = slurm_most_jobs(setup->slurm)};
    slurm->user = batch_this_user(&slurm->arena);
    slurm->nodes = ARENA_NEW(&slurm->arena, NodeUse, setup->desk.cluster->node_count);
    desk_open(&slurm->desk, &ops, &setup->desk, work);
    slurm_list_soon(slurm);
    if (scripts_open(&slurm->scripts, setup->folder, setup->workflow_path, false, error) == 0 &&
        open_news(slurm, error) == 0 &&
        (!setup->uses_wrapper || scripts_use_wrapper(&slurm->scripts, error) == 0))
        return &slurm->desk.engine;
    slurm->has_abandoned_jobs = true;
    destroy(&slurm->desk.engine);
    return NULL;
}

static Engine *create_for_steps(const JobsSetup *setup, Error *error)
{
    Slurm *slurm = (Slurm *)create(setup, error);
    if (!slurm)
        return NULL;
    slurm->allocation = slurm_allocation();
    slurm->desk.children_fd = epoll_create1(EPOLL_CLOEXEC);
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    rlim_t wanted = OTHER_FILES + (rlim_t)FILES_A_STEP * slurm->most_jobs;
    files.rlim_cur = wanted < files.rlim_cur   ? files.rlim_cur
                     : wanted < files.rlim_max ? wanted
                                               : files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    if (files.rlim_cur < wanted && files.rlim_cur > OTHER_FILES + FILES_A_STEP)
        slurm->most_jobs = (uint32_t)(files.rlim_cur - OTHER_FILES) / FILES_A_STEP;
    return &slurm->desk.engine;
}

const BatchEngine engine_slurm = {&batch_slurm, create, .narrow = slurm_narrow};
const BatchEngine engine_slurm_steps = {&batch_slurm_allocation, create_for_steps,
                                        .narrow = slurm_narrow_to_allocation};
