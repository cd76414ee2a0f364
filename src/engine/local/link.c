#include "engine/local/link.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/system/places.h"

enum {
    RECEIVE_BYTES = 1 << 17
};

// Returns 0 or an error number. Tasks get the signals that wattflow ignores for itself back at their
// defaults.
static int spawn_launcher(pid_t *pid, char *const *words)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    sigset_t defaults;
    sigemptyset(&defaults);
    sigaddset(&defaults, SIGPIPE);
    sigaddset(&defaults, SIGXFSZ);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &defaults);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    int failure = posix_spawn(pid, words[0], &actions, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

int link_open(Link *link, int lock_fd, int roster_fd, uint32_t slots, uint32_t cores, Error *error)
{
    char *program = place_of_helper(LAUNCHER_NAME, error);
    if (!program)
        return -1;
    int ends[2], failure;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        failure = errno;
    } else {
        const int values[] = {ends[1], lock_fd, roster_fd, (int)slots, (int)cores};
        char numbers[COUNT_OF(values)][16];
        for (size_t i = 0; i < COUNT_OF(values); i++)
            snprintf(numbers[i], sizeof numbers[i], "%d", values[i]);
        for (size_t i = 0; i < 3; i++)
            fcntl(values[i], F_SETFD, 0);
        failure = spawn_launcher(&link->pid, (char *[]){program, numbers[0], numbers[1], numbers[2],
                                                        numbers[3], numbers[4], NULL});
        fcntl(lock_fd, F_SETFD, FD_CLOEXEC);
        close(ends[1]);
        link->socket = ends[0];
        if (failure)
            close(ends[0]);
    }
    if (failure) {
        link->pid = 0;
        error_set(error, ERROR_FAILED, "cannot start %s: %s", program, strerror(failure));
    }
    free(program);
    return failure ? -1 : 0;
}

bool link_close(Link *link)
{
    int status = 0;
    if (link->pid) {
        close(link->socket);
        waitpid(link->pid, &status, 0);
    }
    vec_free(&link->requests);
    vec_free(&link->replies);
    *link = (Link){0};
    return status == 0;
}

static void add_string(Text *text, const char *string)
{
    text_add(text, string ? string : "");
    text_add_char(text, '\0');
}

void link_start(Link *link, uint32_t slot, uint32_t cores, const Workflow *workflow, const Task *task)
{
    const TaskSetting *setting = task->setting ? task->setting : &(TaskSetting){0};
    Request request = {.kind = REQUEST_START,
                       .slot = slot,
                       .cores = cores,
                       .word_count = task->word_count ? task->word_count : 3,
                       .clean_environment = setting->clean_environment};
    Text *out = &link->requests;
    size_t header_at = out->count;
    text_add_bytes(out, (const char *)&request, sizeof request);
    if (!setting->folder || setting->folder[0] != '/') {
        text_add(out, workflow->folder);
        text_add_char(out, '/');
    }
    add_string(out, setting->folder);
    add_string(out, setting->stdin_path);
    add_string(out, setting->stdout_path);
    add_string(out, setting->stderr_path);
    for (const char *const *entry = setting->environment; entry && *entry;
         entry++, request.variable_count++) {
        const char *inherited = strchr(*entry, '=') ? NULL : getenv(*entry);
        if (inherited)
            text_add_format(out, "%s=", *entry);
        add_string(out, inherited ? inherited : *entry);
    }
    if (!task->word_count) {
        add_string(out, "/bin/sh");
        add_string(out, "-c");
    }
    text_add_bytes(out, task->command, task_command_size(task));
    request.length = (uint32_t)(out->count - header_at - sizeof request);
    memcpy(out->items + header_at, &request, sizeof request);
}

void link_cancel(Link *link, uint32_t slot)
{
    Request request = {.kind = REQUEST_CANCEL, .slot = slot};
    text_add_bytes(&link->requests, (const char *)&request, sizeof request);
}

static void drop_front(Text *text, size_t length)
{
    text->count -= length;
    if (text->count)
        memmove(text->items, text->items + length, text->count);
}

bool link_send(Link *link)
{
    if (link->requests.count == 0)
        return true;
    ssize_t sent =
        send(link->socket, link->requests.items, link->requests.count, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent > 0)
        drop_front(&link->requests, (size_t)sent);
    return sent > 0 || errno == EAGAIN;
}

bool link_receive(Link *link)
{
    Text *in = &link->replies;
    drop_front(in, link->replies_used);
    link->replies_used = 0;
    vec_reserve(in, in->count + RECEIVE_BYTES);
    ssize_t length = recv(link->socket, in->items + in->count, RECEIVE_BYTES, MSG_DONTWAIT);
    if (length > 0)
        in->count += (size_t)length;
    return length > 0 || (length < 0 && errno == EAGAIN);
}

bool link_next(Link *link, Reply *reply, const char **bytes)
{
    size_t left = link->replies.count - link->replies_used;
    if (left < sizeof *reply)
        return false;
    memcpy(reply, link->replies.items + link->replies_used, sizeof *reply);
    if (left < sizeof *reply + reply->length)
        return false;
    *bytes = link->replies.items + link->replies_used + sizeof *reply;
    link->replies_used += sizeof *reply + reply->length;
    return true;
}
