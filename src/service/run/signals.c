#include "service/run/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <sys/eventfd.h>
#include <unistd.h>

// A library's own thread may take the signal.
static _Atomic int count, first;
static int wake_fd = -1;

static void note_signal(int number)
{
    int saved = errno;
    first = first ? first : number;
    count++;
    const uint64_t one = 1;
    (void)!write(wake_fd, &one, sizeof one);
    errno = saved;
}

void signals_harden(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); // if it came ignored, no child could be waited for
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
}

int signals_catch(Error *error)
{
    if (wake_fd < 0 && (wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        return error_from_errno(error, ERROR_FAILED, "cannot listen for signals");
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART}, hangup;
    sigfillset(&action.sa_mask);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    // Under nohup the run goes on without its terminal.
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
    return wake_fd;
}

int signals_count(void)
{
    return count;
}

int signals_first(void)
{
    return first;
}
