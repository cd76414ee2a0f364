#include "device/changes.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/containers/names.h"
#include "base/system/boot.h"
#include "base/system/places.h"
#include "base/system/vault.h"
#include "base/text.h"

// A line is VERSION, boot, kind, target and old value, with tabs between.
#define VERSION "1"

enum {
    TAKE_TRIES = 10,
    TAKE_PAUSE_US = 30000
};

struct Changes {
    char *path;
    int fd;
    Undo *undo;
    pid_t guardian;
};

// The guardian that this process last left behind, and its journal.
static Changes left_behind;

static bool is_left_behind(const Changes *changes)
{
    return left_behind.guardian && strcmp(left_behind.path, changes->path) == 0;
}

static void sync_folder_of(const char *path)
{
    char *folder = text_format("%s", path);
    int fd = open(dirname(folder), O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        fsync(fd);
        close(fd);
    }
    free(folder);
}

// The host is in the name because homes are often shared.
static int open_journal(Changes *changes, const char *name, bool create, Error *error)
{
    char *folder = place_in_state("changes", error);
    changes->fd = -1;
    if (!folder || (create && place_make_folder(folder, error) < 0)) {
        free(folder);
        return -1;
    }
    changes->path = text_format("%s/%s@%s", folder, name, host_name().text);
    changes->fd = open(changes->path, O_RDWR | O_APPEND | O_CLOEXEC | (create ? O_CREAT : 0), 0600);
    int result = changes->fd >= 0 || (!create && errno == ENOENT)
                     ? 0
                     : error_from_errno(error, ERROR_FAILED, "cannot open %s", changes->path);
    if (create)
        sync_folder_of(changes->path);
    free(folder);
    return result;
}

static int lock_file(const Changes *changes, bool wait, Error *error)
{
    while (flock(changes->fd, LOCK_EX | (wait ? 0 : LOCK_NB)) < 0) {
        if (errno == EWOULDBLOCK)
            return error_set(
                error, ERROR_FAILED,
                "another wattflow is changing this machine, and will put it back when it ends (it holds %s)",
                changes->path);
        if (errno != EINTR)
            return error_from_errno(error, ERROR_FAILED, "cannot lock %s", changes->path);
    }
    return 0;
}

// The last owner may have put a shorter file in its place.
static int lock_journal(Changes *changes, bool wait, Error *error)
{
    for (struct stat held, named; lock_file(changes, wait, error) == 0;) {
        if (fstat(changes->fd, &held) < 0 || stat(changes->path, &named) < 0 || held.st_ino == named.st_ino)
            return 0;
        close(changes->fd);
        if ((changes->fd = open(changes->path, O_RDWR | O_APPEND | O_CLOEXEC)) < 0)
            return error_from_errno(error, ERROR_FAILED, "cannot open %s", changes->path);
    }
    return -1;
}

// A last line with no end was never synced, so its change was never made.
static int read_journal(const Changes *changes, Arena *arena, ChangeList *list, Error *error)
{
    off_t size = lseek(changes->fd, 0, SEEK_END);
    char *text = ARENA_NEW(arena, char, size > 0 ? (size_t)size + 1 : 1);
    if (size < 0 || pread(changes->fd, text, (size_t)size, 0) != size)
        return error_from_errno(error, ERROR_FAILED, "cannot read %s", changes->path);
    const char *end = strrchr(text, '\n');
    off_t whole = end ? end + 1 - text : 0;
    if (whole < size && ftruncate(changes->fd, whole) < 0)
        return error_from_errno(error, ERROR_FAILED, "cannot mend %s", changes->path);
    BootId boot = boot_id();
    while (text && strchr(text, '\n')) {
        char *line = strsep(&text, "\n");
        const char *fields[5];
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            fields[i] = strsep(&line, "\t");
        if (!fields[4] || strcmp(fields[0], VERSION) != 0)
            return error_set(error, ERROR_FAILED, "%s is damaged, or from a newer wattflow", changes->path);
        vec_push(list, (Change){fields[2], fields[3], fields[4], strcmp(fields[1], boot.text) == 0});
    }
    return 0;
}

int changes_clear(Changes *changes, Error *error)
{
    if (ftruncate(changes->fd, 0) < 0 || fsync(changes->fd) < 0)
        return error_from_errno(error, ERROR_FAILED, "cannot clear %s", changes->path);
    return 0;
}

static bool write_note(int fd, const Change *note)
{
    return dprintf(fd, VERSION "\t%s\t%s\t%s\t%s\n", note->this_boot ? boot_id().text : "", note->kind,
                   note->target, note->before) >= 0;
}

static bool write_latest(int fd, const ChangeList *notes, const char *done_kind)
{
    Names targets = {0};
    bool is_written = true;
    for (size_t i = notes->count; is_written && i-- > 0;) {
        size_t known = targets.list.count;
        if (names_intern(&targets, notes->items[i].target) == known &&
            strcmp(notes->items[i].kind, done_kind) != 0)
            is_written = write_note(fd, &notes->items[i]);
    }
    names_free(&targets);
    return is_written && fsync(fd) == 0;
}

int changes_keep_latest(Changes *changes, const char *done_kind, Error *error)
{
    Arena arena = {0};
    ChangeList notes = {0};
    char *draft = text_format("%s.part", changes->path);
    int result = read_journal(changes, &arena, &notes, error);
    int fd = result < 0 ? -1 : open(draft, O_RDWR | O_APPEND | O_CLOEXEC | O_CREAT | O_TRUNC, 0600);
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 && write_latest(fd, &notes, done_kind) &&
        rename(draft, changes->path) == 0) {
        sync_folder_of(changes->path);
        close(changes->fd);
        changes->fd = fd;
    } else if (result == 0) {
        result = error_from_errno(error, ERROR_FAILED, "cannot write %s", draft);
        unlink(draft);
        if (fd >= 0)
            close(fd);
    }
    free(draft);
    vec_free(&notes);
    arena_free(&arena);
    return result;
}

static int undo_all(Changes *changes, Arena *arena, ChangeList *undone, Error *error)
{
    if (read_journal(changes, arena, undone, error) < 0)
        return -1;
    int result = 0;
    for (size_t i = undone->count; i-- > 0;) {
        Error later;
        if (changes->undo(&undone->items[i], result == 0 ? error : &later) < 0)
            result = -1;
    }
    if (result < 0)
        return error_prefix(error, "not everything could be put back; 'wattflow restore' tries again from %s",
                            changes->path);
    return changes_clear(changes, error);
}

int changes_undo(Changes *changes, Error *error)
{
    Arena arena = {0};
    ChangeList undone = {0};
    int result = undo_all(changes, &arena, &undone, error);
    vec_free(&undone);
    arena_free(&arena);
    return result;
}

// Others may have reaped it, and then its number is not ours.
static void dismiss_guardian(Changes *changes)
{
    if (changes->guardian && waitpid(changes->guardian, NULL, WNOHANG) == 0) {
        kill(changes->guardian, SIGKILL);
        waitpid(changes->guardian, NULL, 0);
    }
    changes->guardian = 0;
}

// In a session of its own and deaf to signals, it outlives whatever ends the owner's terminal or job.
int changes_guard(Changes *changes, const char *name, bool needs_secrets, Error *error)
{
    int vault_fd = needs_secrets ? vault_export() : -1;
    if (needs_secrets && vault_fd < 0)
        return error_from_errno(error, ERROR_FAILED, "cannot start the guardian");
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t all;
    sigfillset(&all);
    posix_spawn_file_actions_init(&files);
    if (needs_secrets)
        posix_spawn_file_actions_adddup2(&files, vault_fd, STDIN_FILENO);
    for (int fd = needs_secrets ? STDOUT_FILENO : STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    const char *argv[] = {"wattflow", "restore", "--guard", name, NULL};
    errno =
        posix_spawn(&changes->guardian, "/proc/self/exe", &files, &attributes, (char *const *)argv, environ);
    int result = errno ? error_from_errno(error, ERROR_FAILED, "cannot start the guardian") : 0;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    if (needs_secrets)
        close(vault_fd);
    if (result == 0 && is_left_behind(changes))
        dismiss_guardian(&left_behind);
    return result;
}

static void release(Changes *changes)
{
    if (changes->fd >= 0)
        close(changes->fd);
    free(changes->path);
}

Changes *changes_open(const char *name, Undo *undo, Error *error)
{
    Changes changes = {.undo = undo};
    if (open_journal(&changes, name, true, error) == 0 && lock_journal(&changes, false, error) == 0 &&
        changes_undo(&changes, error) == 0 && changes_guard(&changes, name, false, error) == 0)
        return memory_copy(&changes, 1, sizeof changes);
    release(&changes);
    return NULL;
}

Changes *changes_take(const char *name, bool wait, Arena *arena, ChangeList *notes, Error *error)
{
    Changes changes = {0};
    int result = open_journal(&changes, name, true, error);
    // An earlier owner's guardian may hold it for a moment. Our own, after a reload, is worth a longer wait.
    int most_tries = result == 0 && is_left_behind(&changes) ? 100 * TAKE_TRIES : TAKE_TRIES;
    for (int tries = 1; result == 0 && lock_journal(&changes, wait, error) < 0; tries++) {
        if (tries < most_tries)
            usleep(TAKE_PAUSE_US);
        else
            result = error_set(error, ERROR_INPUT, "another wattflow holds %s", changes.path);
    }
    if (result == 0 && read_journal(&changes, arena, notes, error) == 0)
        return memory_copy(&changes, 1, sizeof changes);
    release(&changes);
    return NULL;
}

int changes_note(Changes *changes, const char *kind, const char *target, const char *before, Error *error)
{
    if (strpbrk(target, "\t\n") || strpbrk(before, "\t\n"))
        return error_set(error, ERROR_FAILED,
                         "cannot journal a change whose target or value has a tab or a new line");
    off_t size = lseek(changes->fd, 0, SEEK_END);
    if (write_note(changes->fd, &(Change){kind, target, before, true}) && fsync(changes->fd) == 0)
        return 0;
    error_from_errno(error, ERROR_FAILED, "cannot write %s, so %s is left as it is", changes->path, target);
    (void)!ftruncate(changes->fd, size); // half a line would spoil the next
    return -1;
}

void changes_leave(Changes *changes, bool guardian_stays)
{
    if (!changes)
        return;
    // With nothing to do, it would keep the next owner waiting.
    if (!guardian_stays)
        dismiss_guardian(changes);
    if (changes->guardian) {
        free(left_behind.path);
        left_behind = (Changes){.path = text_format("%s", changes->path), .guardian = changes->guardian};
    }
    release(changes);
    free(changes);
}

int changes_close(Changes *changes, Error *error)
{
    int result = changes ? changes_undo(changes, error) : 0;
    changes_leave(changes, false);
    return result;
}

void changes_find(const char *prefix, Arena *arena, JournalNames *names)
{
    Error ignored;
    char *folder = place_in_state("changes", &ignored);
    DIR *listing = folder ? opendir(folder) : NULL;
    free(folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *name = entry->d_name, *at = strchr(name, '@');
        struct stat status;
        if (at && strcmp(at + 1, host_name().text) == 0 && text_starts_with(name, prefix) &&
            fstatat(dirfd(listing), name, &status, 0) == 0 && status.st_size > 0)
            vec_push(names, arena_copy_bytes(arena, name, (size_t)(at - name)));
    }
    closedir(listing);
}

bool changes_are_left(const char *name)
{
    Changes changes = {0};
    Error ignored;
    open_journal(&changes, name, false, &ignored);
    bool left =
        changes.fd >= 0 && lseek(changes.fd, 0, SEEK_END) > 0 && lock_journal(&changes, false, &ignored) == 0;
    release(&changes);
    return left;
}

int changes_recover(const char *name, bool wait, Undo *undo, Arena *arena, ChangeList *undone, Error *error)
{
    Changes changes = {.undo = undo};
    int result = open_journal(&changes, name, false, error);
    if (changes.fd >= 0)
        result = lock_journal(&changes, wait, error) < 0 ? -1 : undo_all(&changes, arena, undone, error);
    release(&changes);
    return result;
}
