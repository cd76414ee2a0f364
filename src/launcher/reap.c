// The ends of tasks: natural, cancelled, and of everything at once.
#include <signal.h>
#include <sys/wait.h>

#include "base/system/process.h"
#include "launcher/launcher.h"

typedef struct {
    int64_t read, written;
} ByteCounts;

// Reaping a child adds its bytes, and its own children's, to our process's counts but not to our thread's.
// Only root may read them from the dead child itself.
static int process_io = -1, thread_io = -1;
static ByteCounts reaped_before;

// Returns how much was read, or -1.
static ssize_t read_counts(int fd, ByteCounts *counts)
{
    char text[256], *end;
    ssize_t length = pread(fd, text, sizeof text - 1, 0);
    if (length < (ssize_t)sizeof "rchar: 0\nwchar: 0")
        return -1;
    text[length] = '\0';
    counts->read = strtoll(text + strlen("rchar:"), &end, 10);
    counts->written = strtoll(end + strlen("\nwchar:"), NULL, 10);
    return length;
}

// Of the child that was reaped last; -1 if the kernel does not count.
static ByteCounts count_reaped(void)
{
    ByteCounts all, own;
    ssize_t in_between = read_counts(process_io, &all);
    if (in_between < 0 || read_counts(thread_io, &own) < 0)
        return (ByteCounts){-1, -1};
    ByteCounts before = reaped_before;
    reaped_before = (ByteCounts){all.read - (own.read - in_between), all.written - own.written};
    return (ByteCounts){reaped_before.read - before.read, reaped_before.written - before.written};
}

void reap_begin(void)
{
    process_io = open("/proc/self/io", O_RDONLY | O_CLOEXEC);
    thread_io = open("/proc/thread-self/io", O_RDONLY | O_CLOEXEC);
    count_reaped();
}

void reap_report(Launcher *launcher, uint32_t index)
{
    Slot *slot = &launcher->slots[index];
    slot->end.time_us = clock_us(CLOCK_MONOTONIC);
    capture_close(launcher, index, 1);
    capture_close(launcher, index, 2);
    launcher->free_cores += slot->request.cores;
    // While the line is long, wattflow can hear of several successes at once.
    bool can_wait = slot->end.status == 0 && launcher->line_count > 2 * launcher->cores;
    replies_add(launcher, &slot->end, NULL, can_wait ? REPLY_DELAY_US : 0);
    slot->pid = 0;
    slot->kill_at_us = 0;
    launcher->roster->entries[index].pid = 0;
}

static int64_t microseconds(struct timeval time)
{
    return time.tv_sec * INT64_C(1000000) + time.tv_usec;
}

static void note_exit(Slot *slot, int status, const struct rusage *usage, ByteCounts bytes)
{
    slot->has_exited = true;
    slot->end.status = WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
    slot->end.cpu_us = microseconds(usage->ru_utime) + microseconds(usage->ru_stime);
    slot->end.peak_memory_bytes = usage->ru_maxrss * INT64_C(1024);
    slot->end.read_bytes = bytes.read;
    slot->end.written_bytes = bytes.written;
    // What a failed task leaves behind must not write beside its next attempt.
    if (slot->end.status != 0 && !slot->end.cancelled)
        kill(-slot->pid, SIGKILL);
}

void reap_children(Launcher *launcher)
{
    int status;
    struct rusage usage;
    for (pid_t pid; (pid = wait4(-1, &status, WNOHANG, &usage)) > 0;) {
        ByteCounts bytes = count_reaped();
        for (uint32_t i = 0; i < launcher->slot_count; i++)
            if (launcher->slots[i].pid == pid)
                note_exit(&launcher->slots[i], status, &usage, bytes);
    }
    // The rest of a cancelled task's group may use the grace to tidy up.
    for (uint32_t i = 0; i < launcher->slot_count; i++) {
        const Slot *slot = &launcher->slots[i];
        if (slot->pid && slot->has_exited && (!slot->kill_at_us || kill(-slot->pid, 0) < 0))
            reap_report(launcher, i);
    }
}

static void signal_task(const Slot *slot, int signal)
{
    kill(-slot->pid, signal);
    if (!slot->has_exited && getpgid(slot->pid) != slot->pid)
        kill(slot->pid, signal);
}

void reap_cancel(Launcher *launcher, uint32_t index)
{
    Slot *slot = &launcher->slots[index];
    line_cancel(launcher, index);
    if (!slot->pid)
        return;
    slot->kill_at_us = clock_us(CLOCK_MONOTONIC) + (slot->end.cancelled ? 0 : CANCEL_GRACE_US);
    slot->end.cancelled = true;
    signal_task(slot, SIGTERM);
    signal_task(slot, SIGCONT);
}

int64_t reap_overdue(Launcher *launcher, int64_t now_us)
{
    int64_t next_us = INT64_MAX;
    for (uint32_t i = 0; i < launcher->slot_count; i++) {
        Slot *slot = &launcher->slots[i];
        if (slot->kill_at_us > now_us && slot->kill_at_us < next_us)
            next_us = slot->kill_at_us;
        if (!slot->kill_at_us || slot->kill_at_us > now_us)
            continue;
        signal_task(slot, SIGKILL);
        slot->kill_at_us = 0;
        if (slot->has_exited)
            reap_report(launcher, i);
    }
    return next_us;
}

static bool kill_children(void)
{
    bool any = false;
    DIR *all = opendir("/proc");
    for (Process process; process_next(all, &process);)
        if (process.parent == getpid() && kill(process.pid, SIGKILL) == 0)
            any = true;
    if (all)
        closedir(all);
    return any;
}

void reap_everything(Launcher *launcher)
{
    for (uint32_t i = 0; i < launcher->slot_count; i++)
        if (launcher->slots[i].pid)
            signal_task(&launcher->slots[i], SIGKILL);
    // Orphans come to a subreaper, so each round uncovers the next generation.
    for (pid_t pid; (pid = waitpid(-1, NULL, WNOHANG)) >= 0;)
        if (pid == 0 && (!kill_children() || waitpid(-1, NULL, 0) < 0))
            return; // the rest belong to another user; the roster still names them
    launcher->roster->empty_since_unix_us = clock_us(CLOCK_REALTIME);
}
