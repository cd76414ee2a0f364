// Starts and ends the tasks of one run. protocol.h says how it is spoken to.
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "launcher/launcher.h"

enum {
    READ_BYTES = 1 << 14
};

typedef struct {
    Launcher launcher;
    int signals;
    char *requests;
    size_t request_bytes, request_capacity;
    struct pollfd *watched;
    uint32_t *owners; // of each watched capture: twice its slot, plus 1 for standard error
} Loop;

static int take_descriptor(const char *number)
{
    int fd = (int)strtol(number, NULL, 10);
    return fcntl(fd, F_SETFD, FD_CLOEXEC) < 0 ? -1 : fd;
}

// Ctrl-C must reach wattflow alone, and a task that asks the terminal for input must fail rather than hang.
// A new session would do both, but would escape `nice` where the kernel schedules by session.
static void leave_terminal(void)
{
    setpgid(0, 0);
    int terminal = open("/dev/tty", O_RDONLY | O_NOCTTY | O_NONBLOCK);
    if (terminal >= 0) {
        ioctl(terminal, TIOCNOTTY);
        close(terminal);
    }
}

static int watch_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    const int numbers[] = {SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        sigaddset(&set, numbers[i]);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

static int set_up(Loop *loop, char **argv)
{
    Launcher *launcher = &loop->launcher;
    loop->signals = watch_signals();
    leave_terminal();
    launcher->socket = take_descriptor(argv[1]);
    int lock = take_descriptor(argv[2]), roster = take_descriptor(argv[3]);
    uint32_t count = launcher->slot_count = (uint32_t)strtoul(argv[4], NULL, 10);
    launcher->roster = mmap(NULL, sizeof(Roster) + count * sizeof(RosterEntry), PROT_READ | PROT_WRITE,
                            MAP_SHARED, roster, 0);
    launcher->cores = launcher->free_cores = (uint32_t)strtoul(argv[5], NULL, 10);
    launcher->slots = calloc(count, sizeof(Slot));
    launcher->line = calloc(count, sizeof *launcher->line);
    loop->watched = calloc(2 + 2 * (size_t)count + MOST_STRAY_PIPES, sizeof *loop->watched);
    loop->owners = calloc(2 + 2 * (size_t)count, sizeof *loop->owners);
    if (loop->signals < 0 || launcher->socket < 0 || lock < 0 || launcher->roster == MAP_FAILED ||
        !launcher->slots || !launcher->line || !loop->watched || !loop->owners ||
        prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        return -1;
    close(roster);
    for (uint32_t i = 0; i < count; i++)
        launcher->slots[i].captures[0] = launcher->slots[i].captures[1] =
            (Capture){.read_fd = -1, .write_fd = -1};
    launcher->send_at_us = launcher->capture_at_us = INT64_MAX;
    getrlimit(RLIMIT_NOFILE, &launcher->files_for_tasks);
    rlim_t most = launcher->files_for_tasks.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
    reap_begin();
    return 0;
}

static bool read_requests(Loop *loop)
{
    if (loop->request_capacity < loop->request_bytes + READ_BYTES) {
        loop->request_capacity = 2 * loop->request_bytes + READ_BYTES;
        char *grown = realloc(loop->requests, loop->request_capacity);
        if (!grown)
            return false;
        loop->requests = grown;
    }
    ssize_t length = read(loop->launcher.socket, loop->requests + loop->request_bytes, READ_BYTES);
    if (length <= 0)
        return false;
    loop->request_bytes += (size_t)length;

    char *at = loop->requests;
    for (Request request; loop->request_bytes >= sizeof request;) {
        memcpy(&request, at, sizeof request);
        if (loop->request_bytes < sizeof request + request.length)
            break;
        if (request.kind == REQUEST_CANCEL)
            reap_cancel(&loop->launcher, request.slot);
        else if (!line_add(&loop->launcher, &request, at + sizeof request))
            return false;
        at += sizeof request + request.length;
        loop->request_bytes -= sizeof request + request.length;
    }
    memmove(loop->requests, at, loop->request_bytes);
    return true;
}

// Returns false if the launcher was told to end. A lost terminal is for wattflow to judge.
static bool read_signals(Loop *loop)
{
    struct signalfd_siginfo signals[8];
    ssize_t length = read(loop->signals, signals, sizeof signals);
    for (ssize_t i = 0; i < length / (ssize_t)sizeof *signals; i++)
        if (signals[i].ssi_signo != SIGCHLD && signals[i].ssi_signo != SIGHUP)
            return false;
    reap_children(&loop->launcher);
    return true;
}

// Does what is due, and returns the milliseconds until more is, or -1.
static int keep_time(Launcher *launcher)
{
    int64_t now_us = clock_us(CLOCK_MONOTONIC), next_us = reap_overdue(launcher, now_us);
    line_advance(launcher);
    if (launcher->capture_at_us <= now_us)
        capture_send_all(launcher);
    if (launcher->send_at_us <= clock_us(CLOCK_MONOTONIC))
        replies_send(launcher);
    next_us = launcher->capture_at_us < next_us ? launcher->capture_at_us : next_us;
    next_us = launcher->send_at_us < next_us ? launcher->send_at_us : next_us;
    return next_us == INT64_MAX ? -1 : (int)((next_us - now_us + 999) / 1000);
}

static bool take_turn(Loop *loop)
{
    Launcher *launcher = &loop->launcher;
    int timeout_ms = keep_time(launcher);
    struct pollfd *watched = loop->watched;
    size_t count = 0;
    watched[count++] = (struct pollfd){.fd = loop->signals, .events = POLLIN};
    watched[count++] = (struct pollfd){.fd = launcher->socket, .events = POLLIN};
    for (uint32_t owner = 0; owner < 2 * launcher->slot_count; owner++) {
        int fd = launcher->slots[owner / 2].captures[owner % 2].read_fd;
        if (fd >= 0) {
            loop->owners[count] = owner;
            watched[count++] = (struct pollfd){.fd = fd, .events = POLLIN};
        }
    }
    size_t first_stray = count;
    for (size_t i = 0; i < launcher->stray_count; i++)
        watched[count++] = (struct pollfd){.fd = launcher->strays[i], .events = POLLIN};
    if (launcher->is_cut_off || poll(watched, count, timeout_ms) < 0)
        return false;

    for (size_t i = 2; i < count; i++)
        if (watched[i].revents && i < first_stray)
            capture_read(launcher, loop->owners[i] / 2, (int)(loop->owners[i] % 2) + 1);
        else if (watched[i].revents)
            capture_drain_stray(launcher, watched[i].fd);
    if (watched[0].revents && !read_signals(loop))
        return false;
    if (watched[1].revents && !read_requests(loop))
        return false;
    // Wattflow can choose the next task while this one starts.
    if (launcher->line_count && launcher->send_at_us <= clock_us(CLOCK_MONOTONIC))
        replies_send(launcher);
    return true;
}

int main(int argc, char **argv)
{
    static Loop loop;
    if (argc > 5 && strcmp(argv[1], CONNECT_OPTION) == 0)
        return spawn_connected(argv + 2);
    if (argc != 6) {
        fputs(LAUNCHER_NAME " is a part of wattflow, and is started by 'wattflow run'\n", stderr);
        return 2;
    }
    if (set_up(&loop, argv) < 0) {
        perror(LAUNCHER_NAME);
        return 1;
    }
    while (take_turn(&loop))
        continue;
    reap_everything(&loop.launcher);
    return 0;
}
