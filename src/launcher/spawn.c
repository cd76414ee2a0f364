#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launcher/launcher.h"

enum {
    STATUS_CANNOT_START = 126, // as in a shell
    STATUS_NOT_FOUND = 127,
    CONNECT_WORDS = 5, // before the task's own
};

#define FAILURE_FORMAT "wattflow: cannot %s %s: %s\n"

typedef struct {
    const char *folder, *paths[3];
    char **connect_words, **words, **environment;
    Slot *slot;
    RosterEntry *entry;
    const struct rlimit *files;

    // The child shares our memory until it becomes the task, and says here why it could not.
    const char *volatile failed_to, *volatile failed_on;
    volatile int failure;
} Plan;

static char *take_string(char **strings)
{
    char *string = *strings;
    *strings += strlen(string) + 1;
    return string;
}

static bool is_set_in(const char *variable, char *const *variables, size_t count)
{
    size_t length = strcspn(variable, "=") + 1;
    for (size_t i = 0; i < count; i++)
        if (strncmp(variables[i], variable, length) == 0)
            return true;
    return false;
}

// The words and the environment share one block, which starts at `connect_words`.
static int unpack(Plan *plan, const Request *request, char *strings, char *mark)
{
    size_t inherited = 0, count = 0;
    while (!request->clean_environment && environ[inherited])
        inherited++;
    plan->folder = take_string(&strings);
    for (int stream = 0; stream < 3; stream++)
        plan->paths[stream] = take_string(&strings);
    plan->connect_words =
        calloc((size_t)request->word_count + request->variable_count + inherited + CONNECT_WORDS + 3,
               sizeof(char *));
    if (!plan->connect_words)
        return -1;
    plan->connect_words[0] = (char *)LAUNCHER_NAME;
    plan->connect_words[1] = (char *)CONNECT_OPTION;
    plan->words = plan->connect_words + CONNECT_WORDS;
    plan->environment = plan->words + request->word_count + 1;
    plan->environment[count++] = mark;
    for (uint32_t i = 0; i < request->variable_count; i++)
        plan->environment[count++] = take_string(&strings);
    for (size_t i = 0, own = count; i < inherited; i++)
        if (!is_set_in(environ[i], plan->environment, own))
            plan->environment[count++] = environ[i];
    for (uint32_t i = 0; i < request->word_count; i++)
        plan->words[i] = take_string(&strings);
    return 0;
}

static int note_failure(Plan *plan, const char *failed_to, const char *failed_on)
{
    plan->failure = errno;
    plan->failed_to = failed_to;
    plan->failed_on = failed_on;
    return errno == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_START;
}

// The launcher's own standard input is /dev/null.
static int connect_stream(const Plan *plan, int stream)
{
    const char *path = plan->paths[stream];
    if (!*path)
        return stream == 0 ? 0 : dup2(plan->slot->captures[stream - 1].write_fd, stream);
    if (stream == 2 && strcmp(path, plan->paths[1]) == 0)
        return dup2(1, 2);
    int fd = open(path, O_CLOEXEC | (stream == 0 ? O_RDONLY : O_WRONLY | O_CREAT | O_TRUNC), 0666);
    return fd < 0 ? -1 : dup2(fd, stream);
}

static bool is_fifo(const char *path)
{
    struct stat status;
    return *path && stat(path, &status) == 0 && S_ISFIFO(status.st_mode);
}

// Returns only if it fails, with the status to exit with.
__attribute__((noinline)) static int become_task(Plan *plan)
{
    // The task is on the roster before it can do anything.
    plan->entry->alive_at_us = clock_us(CLOCK_BOOTTIME);
    plan->entry->pid = getpid();
    setpgid(0, 0);
    if (*plan->folder && chdir(plan->folder) < 0)
        return note_failure(plan, "enter", plan->folder);
    bool has_fifo = false;
    for (int stream = 0; stream < 3; stream++) {
        bool may_wait = is_fifo(plan->paths[stream]);
        has_fifo |= may_wait;
        plan->connect_words[2 + stream] = (char *)(may_wait ? plan->paths[stream] : "");
        if (!may_wait && connect_stream(plan, stream) < 0)
            return note_failure(plan, "open", plan->paths[stream]);
    }
    setrlimit(RLIMIT_NOFILE, plan->files);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    environ = plan->environment; // so that the task's own PATH is searched
    execvp(has_fifo ? "/proc/self/exe" : plan->words[0], has_fifo ? plan->connect_words : plan->words);
    return note_failure(plan, "run", plan->words[0]);
}

int spawn_connected(char **words)
{
    Plan plan = {.paths = {words[0], words[1], words[2]}};
    int stream = 0;
    while (stream < 3 && (!*words[stream] || connect_stream(&plan, stream) >= 0))
        stream++;
    if (stream == 3)
        execvp(words[3], words + 3);
    int status = note_failure(&plan, stream < 3 ? "open" : "run", words[stream]);
    fprintf(stderr, FAILURE_FORMAT, plan.failed_to, plan.failed_on, strerror(plan.failure));
    return status;
}

// posix_spawn cannot write the roster, and resets each signal in turn. With no handler here, vfork is safe.
static pid_t start_process(Plan *plan)
{
    char **own_environment = environ;
    pid_t pid = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (pid == 0)
        _exit(become_task(plan)); // NOLINT(clang-analyzer-unix.Vfork)
    environ = own_environment;
    return pid;
}

static int open_captures(const Plan *plan)
{
    for (int stream = 1; stream <= 2; stream++)
        if (!*plan->paths[stream] && capture_open(&plan->slot->captures[stream - 1]) < 0)
            return -1;
    return 0;
}

void spawn_task(Launcher *launcher, const Request *request, char *strings)
{
    Slot *slot = &launcher->slots[request->slot];
    Plan plan = {.slot = slot,
                 .entry = &launcher->roster->entries[request->slot],
                 .files = &launcher->files_for_tasks};
    Reply started = {.kind = REPLY_STARTED, .slot = request->slot, .time_us = clock_us(CLOCK_MONOTONIC)};
    replies_add(launcher, &started, NULL, REPLY_DELAY_US);
    slot->has_exited = false;
    slot->kill_at_us = 0;
    slot->end = (Reply){.kind = REPLY_ENDED, .slot = request->slot};

    bool ready = unpack(&plan, request, strings, launcher->roster->mark) == 0 && open_captures(&plan) == 0;
    pid_t pid = ready ? start_process(&plan) : -1;
    if (pid < 0)
        slot->end.status = note_failure(&plan, "start", "a process");
    if (plan.failed_to) {
        char message[PATH_MAX + 128];
        snprintf(message, sizeof message, FAILURE_FORMAT, plan.failed_to, plan.failed_on,
                 strerror(plan.failure));
        capture_say(launcher, request->slot, 2, message);
    }
    free(plan.connect_words);
    if (pid < 0)
        reap_report(launcher, request->slot);
    else
        slot->pid = pid;
}
