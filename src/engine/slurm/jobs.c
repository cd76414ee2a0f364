// A job's life, as it tells it by files in the shared folder. That spares Slurm a question for each start and
// end, and outlasts Slurm's own memory of a job. A log for all would not do, as NFS cannot append safely.
#include "engine/slurm/jobs.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

#define BEGUN "begun"

// What a task that inherits nothing still needs.
static const char *const kept_variables[] = {
    "SLURM_JOB_ID",         "SLURMD_NODENAME",      "TMPDIR",
    "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"};

void slurm_add_job_text(Text *text, const Slurm *slurm, const Job *job)
{
    const char *folder = slurm->roster.scripts.folder;
    const TaskSetting *setting = slurm->roster.workflows.items[job->workflow]->tasks[job->task].setting;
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
    text_add_format(text, "/bin/sh %s/%" PRIu64 ".sh </dev/null\nset -- $?\n", folder, job->serial);
    // A task may end well on SIGTERM, before the signal has reached this shell. Slurm has said so by then.
    text_add_format(text, "log=%s/%" PRIu64 "." SLURM_LOG "\n", folder, job->serial);
    text_add(text,
             "[ \"$1\" = 0 ] && [ -s \"$log\" ] && grep -q '" SLURM_CANCELLED "' \"$log\" && set -- 143\n"
             "times >\"$news.$1.$SLURMD_NODENAME\"\nexit \"$1\"\n");
}

char *slurm_label(const Slurm *slurm, const Job *job)
{
    return text_format("%s.%" PRIu64 ".%s", slurm->tag, job->serial, job->key.text);
}

const char *slurm_read_label(const char *text, Job *job)
{
    char *rest;
    size_t length = sizeof job->key.text - 1;
    *job = job_unwanted(strtoull(text, &rest, 10));
    job->slurm = (SlurmPart){.status = NO_STATUS, .cpu_s = NAN};
    if (!job->serial || *rest != '.' || strspn(rest + 1, "0123456789abcdef") != length)
        return NULL;
    memcpy(job->key.text, rest + 1, length);
    return rest + 1 + length;
}

Job *slurm_find_id(Slurm *slurm, const char *id)
{
    return roster_find_id(&slurm->roster, (uint32_t)strtoul(id, NULL, 10), 0);
}

Job *slurm_admit(Slurm *slurm)
{
    Job *job = roster_add(&slurm->roster, slurm->waiting.items[slurm->first_waiting++]);
    size_t left = slurm->waiting.count - slurm->first_waiting;
    if (left < slurm->first_waiting) {
        memmove(slurm->waiting.items, slurm->waiting.items + slurm->first_waiting, left * sizeof(Job));
        slurm->waiting.count = left;
        slurm->first_waiting = 0;
    }
    return job;
}

static char *log_path(const Slurm *slurm, const Job *job)
{
    const Scripts *scripts = &slurm->roster.scripts;
    return text_format("%s/%s/%" PRIu64 "." SLURM_LOG, scripts->root, scripts->folder, job->serial);
}

// Returns its length.
static size_t read_start(int folder_fd, const char *name, char *text, size_t size)
{
    int fd = openat(folder_fd, name, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, text, size - 1);
    if (fd >= 0)
        close(fd);
    text[length > 0 ? length : 0] = '\0';
    return strlen(text);
}

void slurm_read_log(const Slurm *slurm, const Job *job, char *text, size_t size)
{
    char *path = log_path(slurm, job);
    read_start(AT_FDCWD, path, text, size);
    for (char *end = text; (end = strchr(end, '\n'));)
        *end = end[1] ? ' ' : '\0';
    free(path);
}

bool slurm_blames_memory(const char *words)
{
    return strcasestr(words, "out of memory") || strstr(words, "oom-kill") || strstr(words, "oom_kill") ||
           strstr(words, "memory limit");
}

int slurm_conclude(Slurm *slurm, Job *job, Outcome outcome, const char *remark, Error *error)
{
    if (job->node != NO_INDEX)
        slurm->nodes[job->node].freed_us = slurm->roster.desk.now_us;
    if (job->id) {
        char *path = log_path(slurm, job);
        unlink(path);
        free(path);
    }
    JobEnd end = {outcome,
                  job->slurm.status == NO_STATUS ? 0 : job->slurm.status,
                  {job->slurm.cpu_s, NAN, NAN, NAN},
                  remark};
    return roster_conclude(&slurm->roster, job, end, error);
}

// The second line of the shell's `times` is its children's, as in "1m2.5s 0m0.3s". NAN until it is written.
static double read_cpu_s(int folder_fd, const char *name)
{
    char text[200];
    size_t length = read_start(folder_fd, name, text, sizeof text);
    char *at = strchr(text, '\n');
    if (!at || !at[1] || text[length - 1] != '\n')
        return NAN;
    for (char *comma = text; (comma = strchr(comma, ','));)
        *comma = '.';
    double seconds = 0;
    for (int i = 0; i < 4 && *at; i++)
        seconds += strtod(at + 1, &at) * (i % 2 ? 1 : 60);
    return seconds;
}

// A failure waits for Slurm's word on its cause, and a step for its srun.
static int see_end(Slurm *slurm, Job *job, Error *error)
{
    if (slurm->roster.is_replaying && job->slurm.status == 0 && !job->is_doomed)
        job->stage = JOB_SUCCEEDED;
    else if (slurm->roster.is_replaying)
        job_doom(job, OUTCOME_CANCELLED);
    else if (job->id && job->slurm.status == 0 && !job->is_doomed)
        return slurm_conclude(slurm, job, OUTCOME_SUCCEEDED, NULL, error);
    if (job->id)
        slurm_list_soon(slurm);
    return 0;
}

// The name is SERIAL.KEY.WHAT.NODE, where WHAT is BEGUN or an exit status. Returns 1 if the file can go,
// which that of a success can only once it is on record.
static int take_news(Slurm *slurm, int folder_fd, const char *name, Error *error)
{
    Job told;
    const char *what = slurm_read_label(name, &told), *node = what && *what ? strchr(what + 1, '.') : NULL;
    if (!node)
        return 0;
    bool is_end = !text_starts_with(what + 1, BEGUN);
    Job *job = roster_find(&slurm->roster, told.serial);
    if (!job && slurm->roster.is_replaying && is_end && scripts_has(&slurm->roster.scripts, told.serial))
        job = roster_add(&slurm->roster, told);
    if (!job)
        return !is_end || !slurm->roster.unrecorded.count;
    // Until its number is known, it could not be followed or cancelled.
    if (job->stage < JOB_QUEUED && !slurm->roster.is_replaying)
        return 0;
    roster_see_start(&slurm->roster, job, desk_find_node(&slurm->roster.desk, node + 1));
    job->slurm.has_begun = true;
    if (!is_end)
        return 1;
    if (job->slurm.status == 0)
        return 0;
    job->slurm.cpu_s = read_cpu_s(folder_fd, name);
    if (isnan(job->slurm.cpu_s) && !slurm->roster.is_replaying)
        return 0;
    int32_t status = job->slurm.status = (int32_t)strtol(what + 1, NULL, 10);
    return see_end(slurm, job, error) < 0 ? -1 : status != 0;
}

// Opening the folder anew is what makes NFS show what other hosts have added.
int slurm_read_news(Slurm *slurm, Error *error)
{
    char *path = scripts_path(&slurm->roster.scripts, SLURM_NEWS);
    DIR *folder = opendir(path);
    int result = folder ? 0 : error_from_errno(error, ERROR_FAILED, "cannot read %s", path);
    for (const struct dirent *entry; result >= 0 && folder && (entry = readdir(folder));) {
        result = take_news(slurm, dirfd(folder), entry->d_name, error);
        // An earlier run's success stays on file until this run has told it.
        if (result > 0 && !slurm->roster.is_replaying)
            unlinkat(dirfd(folder), entry->d_name, 0);
    }
    if (folder)
        closedir(folder);
    free(path);
    return result < 0 ? -1 : 0;
}
