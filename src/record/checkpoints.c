#include "record/checkpoints.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/hash.h"
#include "base/microseconds.h"
#include "base/system/boot.h"
#include "base/text.h"
#include "record/chore.h"
#include "record/journal.h"

enum {
    SYNC_PERIOD_S = 60,
    FRAME_BYTES = 1 << 16,
};

typedef enum {
    ENTRY_TASK,
    ENTRY_BEGAN,
    ENTRY_SYNCED, // the outputs of every success before this position are on the disk
    ENTRY_FINISHED,
} EntryKind;

// What a run found as it began.
enum {
    BEGAN_AFRESH = 1,
    BEGAN_AFTER_REBOOT = 2,
    BEGAN_IN_NEW_FOLDER = 4, // of the same path: it was made again, or restored
    BEGAN_IN_DOUBT = 8,
};

struct Checkpoints {
    Journal journal;
    int folder_fd;
    VEC(Checkpoint) list;
    uint32_t *slots; // open addressing; each holds an index into the list, plus 1
    size_t slot_count;
    Arena arena;

    const char *last_run;
    uint64_t boot, folder, synced; // the first two as the latest run found them
    int64_t born_unix_us;          // of the folder; 0 while the file is read
    unsigned changes;              // since then
    bool is_unfinished, is_doubtful;
    int64_t doubt_from_us, doubt_until_us;

    Chore syncer;
    _Atomic uint64_t written, on_disk;
};

static uint32_t *slot_of(const Checkpoints *log, uint64_t key)
{
    size_t at = key & (log->slot_count - 1);
    while (log->slots[at] && log->list.items[log->slots[at] - 1].key != key)
        at = (at + 1) & (log->slot_count - 1);
    return &log->slots[at];
}

static void grow_slots(Checkpoints *log)
{
    free(log->slots);
    log->slot_count = log->slot_count ? 2 * log->slot_count : 64;
    log->slots = NEW(uint32_t, log->slot_count);
    for (uint32_t i = 0; i < log->list.count; i++)
        *slot_of(log, log->list.items[i].key) = i + 1;
}

// Returns the place for its stamps.
static uint64_t *remember(Checkpoints *log, Checkpoint checkpoint)
{
    if (2 * log->list.count >= log->slot_count)
        grow_slots(log);
    uint32_t *slot = slot_of(log, checkpoint.key);
    if (!*slot) {
        vec_push(&log->list, (Checkpoint){0});
        *slot = (uint32_t)log->list.count;
    }
    Checkpoint *kept = &log->list.items[*slot - 1];
    bool has_room = kept->stamp_count >= checkpoint.stamp_count;
    checkpoint.stamps = has_room ? kept->stamps : ARENA_NEW(&log->arena, uint64_t, checkpoint.stamp_count);
    *kept = checkpoint;
    return (uint64_t *)kept->stamps;
}

static void remember_copy(Checkpoints *log, const Checkpoint *checkpoint)
{
    uint64_t *stamps = remember(log, *checkpoint);
    for (uint32_t i = 0; i < checkpoint->stamp_count; i++)
        stamps[i] = checkpoint->stamps[i];
}

static void put_task(Bytes *bytes, const Checkpoint *checkpoint)
{
    const uint64_t fields[] = {ENTRY_TASK,
                               checkpoint->key,
                               checkpoint->state,
                               checkpoint->command,
                               checkpoint->inputs,
                               (uint64_t)checkpoint->start_unix_us,
                               (uint64_t)checkpoint->end_unix_us,
                               checkpoint->stamp_count};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        put_unsigned(bytes, fields[i]);
    for (uint32_t i = 0; i < checkpoint->stamp_count; i++)
        put_unsigned(bytes, checkpoint->stamps[i]);
}

static void get_task(Checkpoints *log, Decoder *from, uint64_t position)
{
    Checkpoint checkpoint = {.key = get_unsigned(from), .position = position};
    checkpoint.state = (CheckpointState)get_unsigned(from);
    checkpoint.command = get_unsigned(from);
    checkpoint.inputs = get_unsigned(from);
    checkpoint.start_unix_us = (int64_t)get_unsigned(from);
    checkpoint.end_unix_us = (int64_t)get_unsigned(from);
    checkpoint.stamp_count = (uint32_t)get_count(from);
    uint64_t *stamps = remember(log, checkpoint);
    for (uint32_t i = 0; i < checkpoint.stamp_count; i++)
        stamps[i] = get_unsigned(from);
    log->is_unfinished = true;
}

static void apply_changes(Checkpoints *log, unsigned changes)
{
    for (size_t i = 0; changes && i < log->list.count; i++) {
        Checkpoint *checkpoint = &log->list.items[i];
        // Stamps can vouch for a success in a folder that was restored; nothing else can.
        bool is_void = (changes & BEGAN_AFRESH) ||
                       ((changes & BEGAN_AFTER_REBOOT) && checkpoint->position >= log->synced) ||
                       ((changes & BEGAN_IN_NEW_FOLDER) && checkpoint->stamp_count == 0);
        if (is_void && checkpoint->state == CHECKPOINT_SUCCEEDED)
            checkpoint->state = CHECKPOINT_OUTDATED;
        if (!(changes & BEGAN_IN_NEW_FOLDER) || checkpoint->state != CHECKPOINT_CUT_SHORT)
            continue;
        // Only a file that is older than the folder can have been brought along.
        if (checkpoint->start_unix_us >= log->born_unix_us)
            checkpoint->state = CHECKPOINT_FAILED;
        else if (!checkpoint->end_unix_us)
            checkpoint->end_unix_us = log->born_unix_us;
    }
    log->is_doubtful |= (changes & BEGAN_IN_DOUBT) != 0;
    log->is_unfinished &= !(changes & (BEGAN_AFRESH | BEGAN_IN_NEW_FOLDER));
}

static void get_beginning(Checkpoints *log, Decoder *from)
{
    apply_changes(log, (unsigned)get_unsigned(from));
    log->boot = get_unsigned(from);
    log->folder = get_unsigned(from);
    size_t length;
    const char *run = get_bytes(from, &length);
    log->last_run = arena_copy_bytes(&log->arena, run, length);
}

static void get_frame(Checkpoints *log, Decoder *frame, uint64_t position)
{
    while (frame->at < frame->end && !frame->broken) {
        uint64_t kind = get_unsigned(frame);
        if (kind == ENTRY_TASK)
            get_task(log, frame, position);
        else if (kind == ENTRY_BEGAN)
            get_beginning(log, frame);
        else if (kind == ENTRY_SYNCED)
            log->synced = get_unsigned(frame);
        else
            log->is_unfinished = log->is_doubtful = false;
    }
}

// An inode's number is soon used again, so it takes its date or its handle to tell.
FolderIdentity checkpoints_identify(int folder_fd)
{
    struct statx status = {0};
    statx(folder_fd, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &status);
    FolderIdentity identity = {hash_mix(hash_mix(status.stx_ino) + (uint64_t)status.stx_btime.tv_sec) +
                                   status.stx_btime.tv_nsec,
                               status.stx_btime.tv_sec * SECOND_US + status.stx_btime.tv_nsec / 1000};
    struct file_handle *handle = memory_zeroed(1, sizeof *handle + MAX_HANDLE_SZ);
    handle->handle_bytes = MAX_HANDLE_SZ;
    if (!identity.born_unix_us && name_to_handle_at(folder_fd, "", handle, &(int){0}, AT_EMPTY_PATH) == 0)
        identity.key = hash_bytes(identity.key, handle->f_handle, handle->handle_bytes);
    free(handle);
    return identity;
}

static void notice_changes(Checkpoints *log)
{
    BootId id = boot_id();
    FolderIdentity identity = checkpoints_identify(log->folder_fd);
    uint64_t boot = hash_bytes(0, id.text, strlen(id.text)), folder = identity.key;
    log->born_unix_us = identity.born_unix_us;
    if (log->last_run && boot != log->boot)
        log->changes |= BEGAN_AFTER_REBOOT | (log->is_unfinished ? BEGAN_IN_DOUBT : 0);
    if (log->last_run && folder != log->folder)
        log->changes |= BEGAN_IN_NEW_FOLDER;
    log->boot = boot;
    log->folder = folder;
    apply_changes(log, log->changes);
}

static int load(Checkpoints *log, const char *path, bool forgive_damage, Error *error)
{
    Journal *journal = &log->journal;
    int found = journal_open(journal, path, O_RDWR | O_CREAT, error);
    if (found < 0 && (!forgive_damage || error->kind == ERROR_INPUT))
        return -1;
    if (found == 0) {
        Decoder frame;
        for (uint64_t at = journal->offset; (found = journal_read(journal, &frame, error)) > 0;
             at = journal->offset)
            get_frame(log, &frame, at);
    }
    if (found < 0 && !forgive_damage)
        return -1;
    if (found < 0 || (uint64_t)lseek(journal->fd, 0, SEEK_END) > journal->offset)
        log->changes |= BEGAN_IN_DOUBT;
    notice_changes(log);
    return 0;
}

Checkpoints *checkpoints_open(const char *path, int folder_fd, bool forgive_damage, Error *error)
{
    Checkpoints *log = NEW(Checkpoints, 1);
    log->folder_fd = folder_fd;
    grow_slots(log);
    if (load(log, path, forgive_damage, error) == 0)
        return log;
    checkpoints_close(log);
    return NULL;
}

void checkpoints_close(Checkpoints *log)
{
    if (!log)
        return;
    chore_stop(&log->syncer);
    journal_close(&log->journal);
    vec_free(&log->list);
    free(log->slots);
    arena_free(&log->arena);
    free(log);
}

void checkpoints_cast_doubt(Checkpoints *log)
{
    log->changes |= BEGAN_IN_DOUBT;
    log->is_doubtful = true;
}

void checkpoints_borrow(Checkpoints *log, const char *path, int64_t quiet_unix_us)
{
    Checkpoints *other =
        access(path, F_OK) == 0 ? checkpoints_open(path, log->folder_fd, false, &(Error){0}) : NULL;
    for (size_t i = 0; other && i < other->list.count; i++) {
        Checkpoint checkpoint = other->list.items[i];
        if (!checkpoint.end_unix_us)
            checkpoint.end_unix_us = quiet_unix_us;
        if (checkpoint.state >= CHECKPOINT_SUCCEEDED) {
            checkpoint.state = CHECKPOINT_BORROWED;
        } else {
            if (!log->doubt_from_us || checkpoint.start_unix_us < log->doubt_from_us)
                log->doubt_from_us = checkpoint.start_unix_us;
            if (checkpoint.end_unix_us > log->doubt_until_us)
                log->doubt_until_us = checkpoint.end_unix_us;
        }
        if (checkpoints_find(log, checkpoint.key))
            continue;
        remember_copy(log, &checkpoint);
        put_task(&log->journal.pending, &checkpoint);
    }
    log->is_doubtful |= other && other->is_doubtful && !(other->changes & BEGAN_IN_NEW_FOLDER);
    checkpoints_close(other);
}

const char *checkpoints_last_run(const Checkpoints *log)
{
    return log->last_run;
}

bool checkpoints_are_unfinished(const Checkpoints *log)
{
    return log->is_unfinished;
}

bool checkpoints_doubt(const Checkpoints *log, int64_t unix_us)
{
    return log->is_doubtful || (log->doubt_from_us &&
                                (unix_us == ANY_TIME || (unix_us >= log->doubt_from_us - FILE_TIME_TICK_US &&
                                                         unix_us <= log->doubt_until_us)));
}

const Checkpoint *checkpoints_find(const Checkpoints *log, uint64_t key)
{
    uint32_t slot = *slot_of(log, key);
    return slot ? &log->list.items[slot - 1] : NULL;
}

const Checkpoint *checkpoints_adopt(Checkpoints *log, uint64_t key)
{
    Checkpoint *checkpoint = &log->list.items[*slot_of(log, key) - 1];
    checkpoint->is_adopted = true;
    return checkpoint;
}

const Checkpoint *checkpoints_all(const Checkpoints *log, size_t *count)
{
    *count = log->list.count;
    return log->list.items;
}

static void sync_outputs(void *context)
{
    Checkpoints *log = context;
    uint64_t written = log->written;
    if (written > log->on_disk && syncfs(log->folder_fd) == 0 && fdatasync(log->journal.fd) == 0)
        log->on_disk = written;
}

static void put_beginning(const Checkpoints *log, Bytes *bytes, const char *run_id, unsigned changes)
{
    const uint64_t fields[] = {ENTRY_BEGAN, changes, log->boot, log->folder};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        put_unsigned(bytes, fields[i]);
    put_bytes(bytes, run_id, strlen(run_id));
}

// A new file with one entry for each task takes the old one's place, so that the log does not grow for ever.
static int begin_afresh(Checkpoints *log, const char *run_id, Error *error)
{
    apply_changes(log, BEGAN_AFRESH);
    log->synced = 0;
    char *path = text_format("%s.new", log->journal.path);
    Journal fresh;
    int result = journal_open(&fresh, path, O_RDWR | O_CREAT | O_TRUNC, error);
    for (size_t i = 0; result == 0 && i < log->list.count; i++) {
        put_task(&fresh.pending, &log->list.items[i]);
        if (fresh.pending.count >= FRAME_BYTES)
            result = journal_flush(&fresh, error);
    }
    put_beginning(log, &fresh.pending, run_id, BEGAN_AFRESH | (log->is_doubtful ? BEGAN_IN_DOUBT : 0));
    if (result == 0 && (result = journal_flush(&fresh, error)) == 0 && rename(path, log->journal.path) < 0)
        result = error_from_errno(error, ERROR_FAILED, "cannot write the record %s", log->journal.path);
    if (result == 0) {
        Journal old = log->journal;
        log->journal = (Journal){.fd = fresh.fd, .path = old.path, .offset = fresh.offset};
        old.path = fresh.path;
        vec_free(&fresh.pending);
        fresh = old;
    }
    journal_close(&fresh);
    free(path);
    return result;
}

static int begin_again(Checkpoints *log, const char *run_id, Error *error)
{
    if (ftruncate(log->journal.fd, (off_t)log->journal.offset) < 0)
        return error_from_errno(error, ERROR_FAILED, "cannot write the record %s", log->journal.path);
    put_beginning(log, &log->journal.pending, run_id, log->changes);
    return journal_flush(&log->journal, error);
}

int checkpoints_begin(Checkpoints *log, const char *run_id, bool resumes, Error *error)
{
    if ((resumes ? begin_again(log, run_id, error) : begin_afresh(log, run_id, error)) < 0)
        return -1;
    chore_start(&log->syncer, SYNC_PERIOD_S, sync_outputs, log);
    return 0;
}

void checkpoints_add(Checkpoints *log, const Checkpoint *checkpoint)
{
    put_task(&log->journal.pending, checkpoint);
    if (checkpoint->state == CHECKPOINT_FAILED)
        remember_copy(log, checkpoint);
}

int checkpoints_flush(Checkpoints *log, Error *error)
{
    bool has_news = log->journal.pending.count > 0;
    if (log->on_disk > log->synced) {
        log->synced = log->on_disk;
        put_unsigned(&log->journal.pending, ENTRY_SYNCED);
        put_unsigned(&log->journal.pending, log->synced);
    }
    if (journal_flush(&log->journal, error) < 0)
        return -1;
    if (has_news)
        log->written = log->journal.offset;
    return 0;
}

int checkpoints_end(Checkpoints *log, bool finished, Error *error)
{
    chore_stop(&log->syncer);
    if (finished)
        put_unsigned(&log->journal.pending, ENTRY_FINISHED);
    if (checkpoints_flush(log, error) < 0)
        return -1;
    // A run too short to have synced is quicker to repeat after a reboot than to sync now.
    if (log->on_disk)
        sync_outputs(log);
    return checkpoints_flush(log, error);
}
