#include "service/resume/undeclared.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/microseconds.h"
#include "base/system/places.h"
#include "base/text.h"
#include "service/resume/clues.h"

typedef struct {
    Checkpoint checkpoint;
    uint32_t task; // NO_INDEX for one of another workflow
    Clues clues;
} Writer;

typedef VEC(Writer) Writers;

typedef struct {
    const char *path;
    int64_t born_us, changed_us; // the first is 0 if the file system does not say
    int64_t touched_us;          // its ctime, which no program can set back
} File;

typedef struct {
    Aside *aside;
    const Flow *flow;
    Writers cut_short, succeeded;
    int64_t since_us, quiet_us, folder_born_us;
    Names changed; // the files to judge
    Names streams; // the files that the tasks' own output goes to, which each attempt writes anew
    char *state;   // wattflow's own folder, if it lies in the working folder
} Inquiry;

static int64_t time_us(struct statx_timestamp time)
{
    return time.tv_sec * SECOND_US + time.tv_nsec / 1000;
}

static void add_writer(Inquiry *inquiry, Writers *writers, const Checkpoint *checkpoint, uint32_t task)
{
    Writer writer = {.checkpoint = *checkpoint, .task = task};
    Checkpoint *own = &writer.checkpoint;
    if (own->state == CHECKPOINT_CUT_SHORT) {
        if (!own->end_unix_us || own->end_unix_us > inquiry->quiet_us)
            own->end_unix_us = inquiry->quiet_us;
        if (own->end_unix_us < own->start_unix_us) // the clock was set back
            own->end_unix_us = INT64_MAX;
    }
    if (task != NO_INDEX)
        clues_gather(&writer.clues, inquiry->flow, task);
    vec_push(writers, writer);
}

static void find_cut_short(Inquiry *inquiry, const Checkpoints *log)
{
    const Workflow *workflow = inquiry->flow->workflow;
    for (uint32_t task = 0; task < workflow->graph.task_count; task++) {
        if (lists_length(&workflow->outputs, task) || workflow->graph.needs[task].role != ROLE_WORK)
            continue;
        const Checkpoint *last = checkpoints_find(log, flow_key(inquiry->flow, task));
        if (!last || last->state != CHECKPOINT_CUT_SHORT || last->is_adopted)
            continue;
        add_writer(inquiry, &inquiry->cut_short, last, task);
        if (last->start_unix_us - FILE_TIME_TICK_US < inquiry->since_us)
            inquiry->since_us = last->start_unix_us - FILE_TIME_TICK_US;
    }
}

// An attempt that goes on has as good a claim to its files.
static bool is_recent_success(const Inquiry *inquiry, const Checkpoint *checkpoint)
{
    return checkpoint &&
           ((checkpoint->is_adopted && checkpoint->state == CHECKPOINT_CUT_SHORT) ||
            (checkpoint->state >= CHECKPOINT_SUCCEEDED && checkpoint->end_unix_us >= inquiry->since_us));
}

static void find_successes(Inquiry *inquiry, const Checkpoints *log)
{
    size_t count;
    const Checkpoint *all = checkpoints_all(log, &count);
    bool *is_ours = NEW(bool, count);
    for (uint32_t task = 0; task < inquiry->flow->workflow->graph.task_count; task++) {
        const Checkpoint *checkpoint = checkpoints_find(log, flow_key(inquiry->flow, task));
        if (is_recent_success(inquiry, checkpoint)) {
            add_writer(inquiry, &inquiry->succeeded, checkpoint, task);
            is_ours[checkpoint - all] = true;
        }
        const TaskSetting *setting = inquiry->flow->workflow->tasks[task].setting;
        if (setting && setting->stdout_path)
            names_intern(&inquiry->streams, basename(setting->stdout_path));
        if (setting && setting->stderr_path)
            names_intern(&inquiry->streams, basename(setting->stderr_path));
    }
    for (size_t i = 0; i < count; i++)
        if (!is_ours[i] && is_recent_success(inquiry, &all[i]))
            add_writer(inquiry, &inquiry->succeeded, &all[i], NO_INDEX);
    free(is_ours);
}

static void note_if_changed(void *context, const char *path, const struct stat *status)
{
    Inquiry *inquiry = context;
    if (status->st_mtim.tv_sec >= inquiry->since_us / SECOND_US &&
        !(inquiry->state && strncmp(path, inquiry->state, strlen(inquiry->state)) == 0))
        names_intern(&inquiry->changed, path);
}

static void find_changed(Inquiry *inquiry)
{
    Error ignored;
    const char *root = inquiry->flow->workflow->folder;
    char *state = place_in_state("", &ignored), *real = state ? realpath(state, NULL) : NULL;
    if (real && text_starts_with(real, root) && real[strlen(root)] == '/')
        inquiry->state = text_format("%s/", real + strlen(root) + 1);
    free(state);
    free(real);
    flow_walk(inquiry->flow, ".", note_if_changed, inquiry);
    for (size_t i = 0; i < inquiry->cut_short.count; i++) {
        const Names *paths = &inquiry->cut_short.items[i].clues.paths;
        for (uint32_t j = 0; j < paths->list.count; j++)
            names_intern(&inquiry->changed, names_at(paths, j));
    }
}

// An empty file cannot be half written, and is often a marker that a task leaves for its next attempt.
static bool look_at(const Inquiry *inquiry, const char *path, File *file)
{
    struct statx status;
    if (names_find(&inquiry->flow->workflow->file_names, path) != NO_INDEX ||
        names_find(&inquiry->streams, basename(path)) != NO_INDEX ||
        statx(inquiry->flow->folder_fd, path, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME, &status) <
            0)
        return false;
    // In a copy of the folder, every file is born anew.
    bool tells_birth =
        (status.stx_mask & STATX_BTIME) && inquiry->folder_born_us <= inquiry->since_us + FILE_TIME_TICK_US;
    *file = (File){path, tells_birth ? time_us(status.stx_btime) : 0, time_us(status.stx_mtime),
                   time_us(status.stx_ctime)};
    return S_ISREG(status.stx_mode) && status.stx_size > 0;
}

static bool ran_at(const Writer *writer, int64_t from_us, int64_t to_us)
{
    return writer->checkpoint.start_unix_us - FILE_TIME_TICK_US <= to_us &&
           writer->checkpoint.end_unix_us >= from_us;
}

// The strongest claim of a task that succeeded and may have written the file after `writer` started. One
// that may have written all of it before then, or whose words are unknown, is beaten only by a plain name.
static uint32_t rival_claim(Inquiry *inquiry, const Writer *writer, const File *file, bool is_noted,
                            bool *explained)
{
    int64_t start_us = writer->checkpoint.start_unix_us;
    uint32_t strongest = 0;
    for (size_t i = 0; i < inquiry->succeeded.count; i++) {
        Writer *rival = &inquiry->succeeded.items[i];
        if (!ran_at(rival, is_noted ? start_us + 1 : file->born_us, file->changed_us))
            continue;
        bool wrote_last = ran_at(rival, file->changed_us, file->changed_us);
        *explained |= wrote_last;
        uint32_t claim = rival->task == NO_INDEX || (wrote_last && rival->checkpoint.end_unix_us <= start_us)
                             ? CLUE_NAMES_IT - 1
                             : clues_weigh(&rival->clues, inquiry->flow, file->path);
        strongest = claim > strongest ? claim : strongest;
    }
    return strongest;
}

// Only the end is kept aside, since the rest stays.
static int cut_back(Inquiry *inquiry, const File *file, off_t size, const char *task, Error *error)
{
    Aside *aside = inquiry->aside;
    char *target = aside_new_path(aside, file->path);
    int from = openat(inquiry->flow->folder_fd, file->path, O_RDWR | O_CLOEXEC);
    int to = from < 0 ? -1 : open(target, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    struct stat before;
    ssize_t copied = to < 0 || fstat(from, &before) < 0 ? -1 : 1;
    for (off_t offset = size; copied > 0;)
        copied = sendfile(to, from, &offset, 1 << 30);
    int result = copied < 0 || ftruncate(from, size) < 0 ? -1 : 0;
    if (result < 0) {
        error_from_errno(error, ERROR_FAILED, "cannot undo what task %s added to %s", task, file->path);
    } else {
        // Another attempt that was cut short may have added to it too, and is judged by this time.
        futimens(from, (struct timespec[]){before.st_atim, before.st_mtim});
        aside_notify(aside, "moved the end of %s, which task %s was adding, aside to %s", file->path, task,
                     target);
    }
    if (from >= 0)
        close(from);
    if (to >= 0)
        close(to);
    free(target);
    return result;
}

static int move_whole(Inquiry *inquiry, const File *file, const char *task, Error *error)
{
    char *target = aside_move(inquiry->aside, inquiry->flow, file->path, error);
    if (!target)
        return -1;
    aside_notify(inquiry->aside, "moved %s, which task %s was writing, aside to %s", file->path, task,
                 target);
    free(target);
    return 0;
}

typedef enum {
    VERDICT_NOT_ITS,
    VERDICT_UNCLEAR,
    VERDICT_ADDED_TO,
    VERDICT_MADE,
} Verdict;

static Verdict judge(Inquiry *inquiry, Writer *writer, const File *file, off_t *size)
{
    const Checkpoint *attempt = &writer->checkpoint;
    bool is_in_time = ran_at(writer, file->changed_us, file->changed_us);
    // If such a file is not as it was noted, the clock was set back, or the file server's is behind.
    bool seems_older = file->touched_us < attempt->start_unix_us - FILE_TIME_TICK_US;
    if (!is_in_time && !seems_older)
        return VERDICT_NOT_ITS;
    uint32_t claim = clues_weigh(&writer->clues, inquiry->flow, file->path);
    bool is_noted = claim == CLUE_NAMES_IT && attempt->command == flow_command(inquiry->flow, writer->task);
    if (!is_in_time && !is_noted)
        return VERDICT_NOT_ITS;
    FileThen then = file->born_us >= attempt->start_unix_us - FILE_TIME_TICK_US ? WAS_ABSENT : WAS_DIFFERENT;
    if (is_noted)
        then = clues_compare(inquiry->flow, attempt, file->path, size);
    else if (claim == CLUE_NAMES_IT)
        claim--;
    bool explained = false;
    uint32_t rival = rival_claim(inquiry, writer, file, is_noted, &explained);
    if (then == WAS_AS_NOW || (explained && (rival > claim || claim == 0)))
        return VERDICT_NOT_ITS;
    if (claim <= rival || then == WAS_DIFFERENT)
        return VERDICT_UNCLEAR;
    return then == WAS_ABSENT ? VERDICT_MADE : VERDICT_ADDED_TO;
}

static int settle(Inquiry *inquiry, const File *file, Error *error)
{
    Verdict verdict = VERDICT_NOT_ITS;
    const char *task = NULL;
    off_t least_size = 0;
    for (size_t i = 0; i < inquiry->cut_short.count; i++) {
        off_t size = 0;
        Verdict own = judge(inquiry, &inquiry->cut_short.items[i], file, &size);
        if (own > verdict || (own == verdict && size < least_size)) {
            verdict = own;
            least_size = size;
            task = names_at(&inquiry->flow->workflow->task_names, inquiry->cut_short.items[i].task);
        }
    }
    if (verdict == VERDICT_UNCLEAR)
        aside_notify(inquiry->aside,
                     "left %s as it is: it changed while task %s ran, but may not be that task's alone",
                     file->path, task);
    if (verdict == VERDICT_ADDED_TO)
        return cut_back(inquiry, file, least_size, task, error);
    return verdict == VERDICT_MADE ? move_whole(inquiry, file, task, error) : 0;
}

static void free_writers(Writers *writers)
{
    for (size_t i = 0; i < writers->count; i++)
        clues_free(&writers->items[i].clues);
    vec_free(writers);
}

int undeclared_undo(Aside *aside, const Flow *flow, Checkpoints *log, int64_t quiet_unix_us, Error *error)
{
    Inquiry inquiry = {.aside = aside, .flow = flow, .since_us = INT64_MAX, .quiet_us = quiet_unix_us};
    find_cut_short(&inquiry, log);
    if (inquiry.cut_short.count == 0)
        return 0;
    inquiry.folder_born_us = checkpoints_identify(flow->folder_fd).born_unix_us;
    find_successes(&inquiry, log);
    find_changed(&inquiry);
    int result = 0;
    File file;
    for (uint32_t i = 0; result == 0 && i < inquiry.changed.list.count; i++)
        if (look_at(&inquiry, names_at(&inquiry.changed, i), &file))
            result = settle(&inquiry, &file, error);
    for (size_t i = 0; result == 0 && i < inquiry.cut_short.count; i++) {
        inquiry.cut_short.items[i].checkpoint.state = CHECKPOINT_FAILED;
        checkpoints_add(log, &inquiry.cut_short.items[i].checkpoint);
    }
    free_writers(&inquiry.cut_short);
    free_writers(&inquiry.succeeded);
    names_free(&inquiry.changed);
    names_free(&inquiry.streams);
    free(inquiry.state);
    return result < 0 ? -1 : checkpoints_flush(log, error);
}
