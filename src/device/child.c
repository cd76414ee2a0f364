#include "device/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/system/clock.h"

enum {
    READ_BYTES = 256 * 1024,
    TIE_FD = 10,                   // in the child, above those that a shell script names
    MOST_OUTPUT_BYTES = 256 << 20, // a queue of a million jobs
    PATIENCE_MS = 200              // for a child to exit once it has closed its output or been told to end
};

static int spawn(pid_t *pid, const char *const *argv, const int streams[3], int tie_fd)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawn_file_actions_init(&files);
    for (int i = 0; i < 3; i++)
        posix_spawn_file_actions_adddup2(&files, streams[i], i);
    if (tie_fd >= 0)
        posix_spawn_file_actions_adddup2(&files, tie_fd, TIE_FD);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    int cause = posix_spawnp(pid, argv[0], &files, &attributes, (char *const *)argv, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return cause;
}

static int start(Child *child, const char *const *argv, const char *input, int tie_fd, Error *error)
{
    int ends[2] = {-1, -1}, input_fd = memfd_create("input", MFD_CLOEXEC),
        errors_fd = memfd_create("errors", MFD_CLOEXEC);
    bool ready = input_fd >= 0 && errors_fd >= 0 && pipe2(ends, O_CLOEXEC) == 0 &&
                 (!input || pwrite(input_fd, input, strlen(input), 0) >= 0);
    // A fast stream then never waits for its reader.
    fcntl(ends[0], F_SETPIPE_SZ, 1 << 20);
    *child = (Child){0, ends[0], errors_fd, -1};
    int cause = ready ? spawn(&child->pid, argv, (int[]){input_fd, ends[1], errors_fd}, tie_fd) : errno;
    close(input_fd);
    close(ends[1]);
    if (cause == 0)
        return 0;
    close(ends[0]);
    close(errors_fd);
    child->pid = 0;
    errno = cause;
    return error_from_errno(error, ERROR_FAILED, "cannot start %s", argv[0]);
}

int child_start(Child *child, const char *const *argv, const char *input, Error *error)
{
    return start(child, argv, input, -1, error);
}

// The child holds a pipe to which nothing is written, so the only event that it can signal is the closing of
// our end. Unlike PR_SET_PDEATHSIG, that reaches every part of a pipeline.
int child_start_tied(Child *child, const char *const *argv, Error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_from_errno(error, ERROR_FAILED, "cannot start %s", argv[0]);
    int result = start(child, argv, NULL, ends[0], error);
    if (result == 0) {
        fcntl(ends[0], F_SETOWN, -child->pid);
        fcntl(ends[0], F_SETSIG, SIGKILL);
        fcntl(ends[0], F_SETFL, O_ASYNC);
        child->tie_fd = ends[1];
    } else {
        close(ends[1]);
    }
    close(ends[0]);
    return result;
}

// Leaves it unreaped, so that its process group's number cannot pass to another.
static bool exits_soon(pid_t pid)
{
    for (int waited_ms = 0; waited_ms < PATIENCE_MS; waited_ms++) {
        siginfo_t info = {0};
        if (waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid)
            return true;
        usleep(1000);
    }
    return false;
}

static int quote_errors(int fd, int status, Error *error)
{
    char tail[700] = "";
    off_t size = lseek(fd, 0, SEEK_END), most = sizeof tail - 1;
    ssize_t length = pread(fd, tail, (size_t)most, size > most ? size - most : 0);
    while (length > 0 && tail[length - 1] == '\n')
        tail[--length] = '\0';
    for (char *at = tail; (at = strchr(at, '\n'));)
        *at = ' ';
    if (*tail)
        return error_set(error, ERROR_FAILED, "%s", tail);
    return WIFEXITED(status) ? error_set(error, ERROR_FAILED, "it exited with status %d", WEXITSTATUS(status))
                             : error_set(error, ERROR_FAILED, "it was ended by signal %d", WTERMSIG(status));
}

int child_finish(Child *child, bool output_ended, Error *error)
{
    if (!child->pid)
        return 0;
    close(child->output_fd);
    if (!output_ended)
        kill(-child->pid, SIGTERM);
    exits_soon(child->pid);
    kill(-child->pid, SIGKILL);
    int status = 0;
    while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    int result = status == 0 ? 0 : quote_errors(child->errors_fd, status, error);
    close(child->errors_fd);
    if (child->tie_fd >= 0)
        close(child->tie_fd);
    child->pid = 0;
    return result;
}

void child_peek_errors(const Child *child, char *text, size_t size)
{
    ssize_t length = child->pid ? pread(child->errors_fd, text, size - 1, 0) : 0;
    text[length > 0 ? length : 0] = '\0';
}

ReadResult read_before(int fd, int stop_fd, int64_t deadline_us, Text *into)
{
    struct pollfd waits[] = {{fd, POLLIN, 0}, {stop_fd, POLLIN, 0}};
    for (int64_t left_us; (left_us = deadline_us - clock_steady_us()) > 0;) {
        if (poll(waits, 2, (int)(left_us / 1000) + 1) <= 0)
            continue;
        if (waits[1].revents)
            break;
        vec_reserve(into, into->count + READ_BYTES + 1);
        ssize_t length = read(fd, into->items + into->count, READ_BYTES);
        if (length < 0 && (errno == EINTR || errno == EAGAIN))
            continue;
        into->count += length > 0 ? (size_t)length : 0;
        return length > 0 ? READ_SOME : READ_ENDED;
    }
    return READ_LATE;
}

int child_run(const char *const *argv, const char *input, int stop_fd, double timeout_s, Text *output,
              Error *error)
{
    Child child;
    if (child_start(&child, argv, input, error) < 0)
        return -1;
    int64_t deadline_us = clock_steady_us() + us_from_seconds(timeout_s);
    ReadResult read;
    do
        read = read_before(child.output_fd, stop_fd, deadline_us, output);
    while (read == READ_SOME && output->count < MOST_OUTPUT_BYTES);
    int result = child_finish(&child, read == READ_ENDED, error);
    if (read == READ_SOME)
        return error_set(error, ERROR_FAILED, "it prints more than %d MiB", MOST_OUTPUT_BYTES >> 20);
    return read == READ_ENDED ? result : error_set(error, ERROR_FAILED, "no answer in %g s", timeout_s);
}
