#include "engine/local/survivors.h"

#include <signal.h>

#include "base/system/boot.h"
#include "base/system/clock.h"
#include "base/system/process.h"
#include "base/text.h"
#include "launcher/protocol.h"

#define PATIENCE_US (20 * SECOND_US)

typedef VEC(Process) Processes;

typedef struct {
    Roster *roster;
    size_t slots;
    Processes found;
} Search;

int roster_create(const char *path, unsigned slots, const char *mark, Error *error)
{
    size_t size = sizeof(Roster) + slots * sizeof(RosterEntry);
    Roster *roster = memory_zeroed(1, size);
    roster->version = ROSTER_VERSION;
    roster->session = getsid(0);
    snprintf(roster->boot, sizeof roster->boot, "%s", boot_id().text);
    snprintf(roster->mark, sizeof roster->mark, MARK_VARIABLE "=%s", mark);
    // Every byte is written, so that the launcher's mapping needs no more room on the disk.
    int fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    for (size_t done = 0; fd >= 0 && done < size;) {
        ssize_t written = write(fd, (char *)roster + done, size - done);
        if (written < 0) {
            close(fd);
            fd = -1;
        }
        done += (size_t)written;
    }
    if (fd < 0)
        error_from_errno(error, ERROR_FAILED, "cannot write the record %s", path);
    free(roster);
    return fd;
}

static Text read_whole(const char *path)
{
    Text text = {0};
    char block[4096];
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return text;
    for (ssize_t length; (length = read(fd, block, sizeof block)) > 0;)
        text_add_bytes(&text, block, (size_t)length);
    close(fd);
    return text;
}

static bool carries_mark(pid_t pid, const char *mark)
{
    char path[40];
    snprintf(path, sizeof path, "/proc/%d/environ", pid);
    Text variables = read_whole(path);
    bool found = variables.count && memmem(variables.items, variables.count, mark, strlen(mark) + 1);
    vec_free(&variables);
    return found;
}

static bool began_by(const Process *process, int64_t boottime_us)
{
    return process->began <= boottime_us / (SECOND_US / sysconf(_SC_CLK_TCK));
}

// A pid is not given out again while its group has members. So if a later process has it, the task's group
// is gone; and if none has it, a group of that number in the run's session is the task's.
static bool is_on_roster(const Search *search, const Process *process)
{
    for (size_t i = 0; i < search->slots; i++) {
        const RosterEntry *entry = &search->roster->entries[i];
        Process leader;
        if (entry->pid <= 0 || (entry->pid != process->pid && entry->pid != process->group))
            continue;
        if (process_read((pid_t)entry->pid, &leader) ? began_by(&leader, entry->alive_at_us)
                                                     : process->session == search->roster->session)
            return true;
    }
    return false;
}

static bool was_found(const Search *search, pid_t pid)
{
    for (size_t i = 0; i < search->found.count; i++)
        if (search->found.items[i].pid == pid)
            return true;
    return false;
}

// Each is stopped as it is found, so that it can neither fork nor orphan its children. Returns how many.
static size_t stop_more(Search *search)
{
    size_t before = search->found.count;
    DIR *all = opendir("/proc");
    for (Process process; process_next(all, &process);) {
        if (process.is_dead || process.pid == getpid() || was_found(search, process.pid))
            continue;
        if (was_found(search, process.parent) || is_on_roster(search, &process) ||
            carries_mark(process.pid, search->roster->mark)) {
            kill(process.pid, SIGSTOP);
            vec_push(&search->found, process);
        }
    }
    if (all)
        closedir(all);
    return search->found.count - before;
}

static int await_end(const Process *process, int64_t until_us, Error *error)
{
    for (Process now; process_read(process->pid, &now) && now.began == process->began && !now.is_dead;) {
        if (clock_steady_us() > until_us)
            return error_set(error, ERROR_FAILED,
                             "process %d, a task of an earlier run here, will not end; try again once it has",
                             process->pid);
        usleep(1000);
    }
    return 0;
}

static int end_all(Search *search, Error *error)
{
    int64_t until_us = clock_steady_us() + PATIENCE_US;
    int count = 0;
    // A process that was forking as it was stopped may have a child that only the next round sees.
    for (; stop_more(search); search->found.count = 0) {
        while (stop_more(search) && clock_steady_us() < until_us)
            continue;
        for (size_t i = 0; i < search->found.count; i++)
            kill(search->found.items[i].pid, SIGKILL);
        for (size_t i = 0; i < search->found.count; i++, count++)
            if (await_end(&search->found.items[i], until_us, error) < 0)
                return -1;
    }
    return count;
}

static bool may_have_survivors(const Roster *roster)
{
    return !roster->empty_since_unix_us && strncmp(roster->boot, boot_id().text, sizeof roster->boot) == 0 &&
           strncmp(roster->mark, MARK_VARIABLE "=", sizeof MARK_VARIABLE) == 0 &&
           memchr(roster->mark, '\0', sizeof roster->mark);
}

int survivors_end(const char *roster_path, int64_t *quiet_unix_us, Error *error)
{
    Text file = read_whole(roster_path);
    Search search = {.roster = (Roster *)(void *)file.items};
    bool is_roster = file.count > sizeof(Roster) && search.roster->version == ROSTER_VERSION;
    int count = 0;
    if (is_roster && may_have_survivors(search.roster)) {
        search.slots = (file.count - sizeof(Roster)) / sizeof(RosterEntry);
        count = end_all(&search, error);
    }
    *quiet_unix_us = is_roster ? search.roster->empty_since_unix_us : 0;
    if (!*quiet_unix_us)
        *quiet_unix_us = clock_unix_us();
    if (count >= 0)
        unlink(roster_path);
    vec_free(&search.found);
    vec_free(&file);
    return count;
}

char *process_identity(pid_t pid)
{
    Process process;
    bool is_alive = process_read(pid, &process) && !process.is_dead;
    return text_format("%d %lld %s", pid, is_alive ? process.began : -1, boot_id().text);
}
