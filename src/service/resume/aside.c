#include "service/resume/aside.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/microseconds.h"
#include "base/paths.h"
#include "base/text.h"

void aside_notify(const Aside *aside, const char *format, ...)
{
    char sentence[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    aside->notify(aside->context, sentence);
}

// The last part of a path, short enough to add to.
static const char *last_part(const char *path, int *length)
{
    size_t end = strlen(path);
    while (end > 1 && path[end - 1] == '/')
        end--;
    const char *slash = memrchr(path, '/', end), *name = slash ? slash + 1 : path;
    *length = path + end - name < 200 ? (int)(path + end - name) : 200;
    return name;
}

char *aside_new_path(Aside *aside, const char *path)
{
    if (aside->count++ == 0) {
        char *folder = text_format("%s/aside", aside->run_folder);
        mkdir(folder, 0700);
        free(folder);
    }
    int length;
    const char *name = last_part(path, &length);
    return text_format("%s/aside/%u-%.*s", aside->run_folder, aside->count, length, name);
}

char *aside_move(Aside *aside, const Flow *flow, const char *path, Error *error)
{
    char *target = aside_new_path(aside, path);
    if (renameat(flow->folder_fd, path, AT_FDCWD, target) == 0)
        return target;
    free(target);
    int name_length;
    const char *name = last_part(path, &name_length);
    bool is_absolute = path[0] == '/';
    target =
        text_format("%s%s%.*s.%.*s.%s.%u", is_absolute ? "" : flow->workflow->folder, is_absolute ? "" : "/",
                    (int)(name - path), path, name_length, name, aside->run_id, aside->count);
    if (renameat(flow->folder_fd, path, AT_FDCWD, target) == 0)
        return target;
    error_from_errno(error, ERROR_FAILED, "cannot move %s aside, which an earlier attempt wrote", path);
    free(target);
    return NULL;
}

static bool holds_files_of_others(Flow *flow, uint32_t task, const char *folder)
{
    const Names *files = &flow->workflow->file_names;
    size_t length = strlen(folder) - (folder[strlen(folder) - 1] == '/');
    for (uint32_t file = 0; file < files->list.count; file++) {
        const char *path = names_at(files, file);
        if (flow->writers[file] != task && strncmp(path, folder, length) == 0 && path[length] == '/' &&
            flow_stamp(flow, file, NULL) != STAMP_ABSENT)
            return true;
    }
    return false;
}

typedef enum {
    LEAVE,
    KEEP_ASIDE,
    REPLACE,
} Fate;

// Such as /dev/stdout, which leads to whatever wattflow's own output is.
static bool is_special_name(const char *path)
{
    return text_starts_with(path, "/proc/") ||
           (text_starts_with(path, "/dev/") && !text_starts_with(path, "/dev/shm/"));
}

static int64_t changed_us(const struct stat *status)
{
    return status->st_mtim.tv_sec * SECOND_US + status->st_mtim.tv_nsec / 1000;
}

// A link that was there before the attempt is the user's, and the task wrote through it.
static char *what_was_written(const Flow *flow, const char *path, const Checkpoint *last, struct stat *status)
{
    if (is_special_name(path) || fstatat(flow->folder_fd, path, status, AT_SYMLINK_NOFOLLOW) < 0)
        return NULL;
    if (!S_ISLNK(status->st_mode) || (last && changed_us(status) >= last->start_unix_us - FILE_TIME_TICK_US))
        return text_format("%s", path);
    Text link = {0};
    char *target = realpath(path_join(&link, flow->workflow->folder, path), NULL);
    vec_free(&link);
    if (target && stat(target, status) < 0)
        status->st_mode = 0;
    return target;
}

static Fate fate_of(Flow *flow, uint32_t task, uint32_t nth, const Checkpoints *log,
                    const struct stat *status)
{
    const Checkpoint *last = checkpoints_find(log, flow_key(flow, task));
    mode_t type = status->st_mode;
    const Workflow *workflow = flow->workflow;
    uint32_t file = workflow->outputs.items[workflow->outputs.start[task] + nth];
    // A file that the task changes in place is its input too.
    if (flow_lists(&workflow->inputs, task, file))
        return LEAVE;
    bool succeeded = last && last->state >= CHECKPOINT_SUCCEEDED;
    bool knows = last && last->stamp_count == lists_length(&workflow->outputs, task);
    bool is_new = knows && !succeeded && last->stamps[nth] == STAMP_ABSENT;
    if (S_ISDIR(type) && is_new)
        return holds_files_of_others(flow, task, names_at(&workflow->file_names, file)) ? LEAVE : KEEP_ASIDE;
    if (!S_ISREG(type) && !S_ISLNK(type))
        return LEAVE;
    if (knows && !is_new && last->stamps[nth] == flow_stamp(flow, file, NULL))
        return succeeded ? REPLACE : LEAVE;
    bool has_run_here = last && last->state != CHECKPOINT_BORROWED;
    return has_run_here || checkpoints_doubt(log, changed_us(status)) ? KEEP_ASIDE : LEAVE;
}

int aside_outputs(Aside *aside, Flow *flow, uint32_t task, const Checkpoints *log, Paths *replaced,
                  Error *error)
{
    const Workflow *workflow = flow->workflow;
    const Checkpoint *last = checkpoints_find(log, flow_key(flow, task));
    if (!last && !checkpoints_doubt(log, ANY_TIME))
        return 0;
    for (uint32_t nth = 0; nth < lists_length(&workflow->outputs, task); nth++) {
        const char *name =
            names_at(&workflow->file_names, workflow->outputs.items[workflow->outputs.start[task] + nth]);
        struct stat status;
        char *path = what_was_written(flow, name, last, &status);
        Fate fate = path ? fate_of(flow, task, nth, log, &status) : LEAVE;
        char *target = fate == LEAVE ? NULL : aside_move(aside, flow, path, error);
        free(path);
        if (fate != LEAVE && !target)
            return -1;
        if (fate == REPLACE) {
            vec_push(replaced, target);
        } else if (fate == KEEP_ASIDE) {
            aside_notify(aside, "moved %s, left from before, aside to %s", name, target);
            free(target);
        }
    }
    return 0;
}
