// A job's life, as it tells it by files in the shared folder. That spares Slurm a question for each start and
// end, and outlasts Slurm's own memory of a job. A log for all would not do, as NFS cannot append safely.
#include "engine/slurm/jobs.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define BEGUN "begun"

// What a task that inherits nothing still needs.
static const char *const kept_variables[] = {
    "SLURM_JOB_ID",         "SLURMD_NODENAME",      "TMPDIR",
    "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"};

void slurm_add_job_text(Text *text, const Slurm *slurm, const SlurmJob *job)
{
    const char *folder = slurm->scripts.folder;
    const TaskSetting *setting = slurm->workflows.items[job->workflow]->tasks[job->task].setting;
    text_add_format(text,
                    "#!/bin/sh\nnews=%s/" SLURM_NEWS "/%" PRIu64 ".%s\n"
                    "true >\"$news." BEGUN ".$SLURMD_NODENAME\" || exit 126\n",
                    folder, job->serial, job->key.text);
    if (setting && setting->clean_environment) {
        text_add(text, "/usr/bin/env -i ");
        for (size_t i = 0; i < COUNT_OF(kept_variables); i++)
            text_add_format(text, "${%s+\"%s=$%s\"} ", kept_variables[i], kept_variables[i],
                            kept_variables[i]);
    }
    text_add_format(text,
                    "/bin/sh %s/%" PRIu64 ".sh </dev/null\nset -- $?\n"
                    "times >\"$news.$1.$SLURMD_NODENAME\"\nexit \"$1\"\n",
                    folder, job->serial);
}

char *slurm_label(const Slurm *slurm, const SlurmJob *job)
{
    return text_format("%s.%" PRIu64 ".%s", slurm->tag, job->serial, job->key.text);
}

const char *slurm_read_label(const char *text, SlurmJob *job)
{
    char *rest;
    size_t length = sizeof job->key.text - 1;
    *job = (SlurmJob){.serial = strtoull(text, &rest, 10),
                      .workflow = NO_INDEX,
                      .task = NO_INDEX,
                      .pin = NO_INDEX,
                      .node = NO_INDEX,
                      .status = NO_STATUS,
                      .cpu_s = NAN};
    if (!job->serial || *rest != '.' || strspn(rest + 1, "0123456789abcdef") != length)
        return NULL;
    memcpy(job->key.text, rest + 1, length);
    return rest + 1 + length;
}

SlurmJob *slurm_find(Slurm *slurm, uint64_t serial)
{
    for (size_t i = 0; i < slurm->jobs.count; i++)
        if (slurm->jobs.items[i].serial == serial)
            return &slurm->jobs.items[i];
    return NULL;
}

SlurmJob *slurm_admit(Slurm *slurm)
{
    vec_push(&slurm->jobs, slurm->waiting.items[slurm->first_waiting++]);
    size_t left = slurm->waiting.count - slurm->first_waiting;
    if (left < slurm->first_waiting) {
        memmove(slurm->waiting.items, slurm->waiting.items + slurm->first_waiting, left * sizeof(SlurmJob));
        slurm->waiting.count = left;
        slurm->first_waiting = 0;
    }
    return &slurm->jobs.items[slurm->jobs.count - 1];
}

void slurm_doom(SlurmJob *job, Outcome outcome)
{
    if (!job->is_doomed || outcome == OUTCOME_CANCELLED)
        job->doom = outcome;
    job->is_doomed = true;
}

void slurm_see_start(Slurm *slurm, SlurmJob *job, uint32_t node)
{
    if (job->stage >= JOB_RUNNING)
        return;
    job->stage = JOB_RUNNING;
    job->node = node;
    job->since_us = slurm->desk.now_us;
    if (job->task != NO_INDEX)
        desk_report(&slurm->desk, OBSERVED_TASK_STARTED, job->workflow, job->task, node);
}

int slurm_conclude(Slurm *slurm, SlurmJob *job, Outcome outcome, const char *remark, Error *error)
{
    SlurmJob ended = *job;
    Desk *desk = &slurm->desk;
    *job = slurm->jobs.items[--slurm->jobs.count];
    if (ended.node != NO_INDEX)
        slurm->nodes[ended.node].freed_us = desk->now_us;
    if (ended.task == NO_INDEX)
        return 0;
    if (outcome == OUTCOME_SUCCEEDED)
        scripts_refresh_outputs(slurm->workflows.items[ended.workflow], ended.task);
    Observation *end = desk_report(desk, OBSERVED_TASK_ENDED, ended.workflow, ended.task, ended.node);
    end->code = (uint16_t)outcome;
    end->exit_status = ended.status == NO_STATUS || ended.is_doomed ? 0 : ended.status;
    end->usage.cpu_s = ended.cpu_s;
    OutputKeeper *keep = slurm->setup.on_output;
    int result = scripts_collect(&slurm->scripts, ended.serial, ended.workflow, ended.task, keep,
                                 desk->setup.context, error);
    if (result == 0 && remark) {
        char *line = text_format("wattflow: %s\n", remark);
        result =
            keep(desk->setup.context, ended.workflow, ended.task, STDERR_FILENO, line, strlen(line), error);
        free(line);
    }
    return result;
}

// The second line of the shell's `times` is its children's, as in "1m2.5s 0m0.3s". NAN until it is written.
static double read_cpu_s(int folder_fd, const char *name)
{
    char text[200] = "";
    int fd = openat(folder_fd, name, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, text, sizeof text - 1);
    if (fd >= 0)
        close(fd);
    char *at = strchr(text, '\n');
    if (length <= 0 || !at || !at[1] || text[length - 1] != '\n')
        return NAN;
    for (char *comma = text; (comma = strchr(comma, ','));)
        *comma = '.';
    double seconds = 0;
    for (int i = 0; i < 4 && *at; i++)
        seconds += strtod(at + 1, &at) * (i % 2 ? 1 : 60);
    return seconds;
}

// A failure waits for Slurm's word on its cause, and a step for its srun.
static int see_end(Slurm *slurm, SlurmJob *job, Error *error)
{
    if (slurm->is_replaying && job->status == 0 && !job->is_doomed)
        job->stage = JOB_SUCCEEDED;
    else if (slurm->is_replaying)
        slurm_doom(job, OUTCOME_CANCELLED);
    else if (job->id && job->status == 0 && !job->is_doomed)
        return slurm_conclude(slurm, job, OUTCOME_SUCCEEDED, NULL, error);
    if (job->id)
        slurm_list_soon(slurm);
    return 0;
}

// The name is SERIAL.KEY.WHAT.NODE, where WHAT is BEGUN or an exit status. Returns 1 once it is dealt with.
static int take_news(Slurm *slurm, int folder_fd, const char *name, Error *error)
{
    SlurmJob told;
    const char *what = slurm_read_label(name, &told), *node = what && *what ? strchr(what + 1, '.') : NULL;
    if (!node)
        return 0;
    bool is_end = strncmp(what + 1, BEGUN, strlen(BEGUN)) != 0;
    SlurmJob *job = slurm_find(slurm, told.serial);
    if (!job && slurm->is_replaying && is_end && scripts_has(&slurm->scripts, told.serial)) {
        vec_push(&slurm->jobs, told);
        job = &slurm->jobs.items[slurm->jobs.count - 1];
    }
    if (!job)
        return 1;
    // Until its number is known, it could not be followed or cancelled.
    if (job->stage < JOB_QUEUED && !slurm->is_replaying)
        return 0;
    slurm_see_start(slurm, job, desk_find_node(&slurm->desk, node + 1));
    if (!is_end)
        return 1;
    job->cpu_s = read_cpu_s(folder_fd, name);
    if (isnan(job->cpu_s) && !slurm->is_replaying)
        return 0;
    job->status = (int32_t)strtol(what + 1, NULL, 10);
    return see_end(slurm, job, error) < 0 ? -1 : 1;
}

// Opening the folder anew is what makes NFS show what other hosts have added.
int slurm_read_news(Slurm *slurm, Error *error)
{
    char *path = scripts_path(&slurm->scripts, SLURM_NEWS);
    DIR *folder = opendir(path);
    int result = folder ? 0 : error_from_errno(error, ERROR_FAILED, "cannot read %s", path);
    for (const struct dirent *entry; result >= 0 && folder && (entry = readdir(folder));) {
        result = take_news(slurm, dirfd(folder), entry->d_name, error);
        // An earlier run's success stays on file until this run has told it.
        if (result > 0 && !slurm->is_replaying)
            unlinkat(dirfd(folder), entry->d_name, 0);
    }
    if (folder)
        closedir(folder);
    free(path);
    return result < 0 ? -1 : 0;
}
