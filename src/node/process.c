#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "node/node.h"

volatile sig_atomic_t stop_signal;
static volatile sig_atomic_t awaited;

static void pass_on(int signal)
{
    stop_signal = signal;
    if (awaited)
        kill(awaited, signal);
}

void process_catch_signals(void)
{
    static const int signals[] = {SIGTERM, SIGINT, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i], &(struct sigaction){.sa_handler = pass_on}, NULL);
}

int process_result(int wait_status)
{
    return WIFSIGNALED(wait_status) ? -WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

_Noreturn static void become(const char *const *words, const char *const *environment, const int streams[3])
{
    enum {
        STATUS_CANNOT_START = 126, // as in a shell
        STATUS_NOT_FOUND = 127,
    };
    int complaints = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    for (int stream = 0; streams && stream < 3; stream++)
        if (streams[stream] >= 0)
            dup2(streams[stream], stream);
    execvpe(words[0], (char *const *)words, environment ? (char *const *)environment : environ);
    int failure = errno;
    dup2(complaints, STDERR_FILENO);
    node_complain("cannot run %s: %s", words[0], strerror(failure));
    _exit(failure == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_START);
}

int process_run(const char *const *words, const char *const *environment, const int streams[3])
{
    pid_t pid = fork();
    if (pid == 0)
        become(words, environment, streams);
    if (pid < 0) {
        node_complain("cannot start %s: %s", words[0], strerror(errno));
        return RESULT_NOT_STARTED;
    }
    awaited = pid;
    int status = 0;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    awaited = 0;
    return process_result(status);
}

void process_exit(int result)
{
    result = stop_signal ? -stop_signal : result;
    if (result < 0 && result > -NSIG) {
        prctl(PR_SET_DUMPABLE, 0); // the core that matters is the job's
        signal(-result, SIG_DFL);
        raise(-result);
    }
    _exit(result < 0 ? ERROR_FAILED : result);
}
