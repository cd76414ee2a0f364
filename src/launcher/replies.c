#include <string.h>
#include <sys/socket.h>

#include "launcher/launcher.h"

static void send_bytes(Launcher *launcher, const char *bytes, size_t length)
{
    while (length > 0 && !launcher->is_cut_off) {
        ssize_t sent = send(launcher->socket, bytes, length, MSG_NOSIGNAL);
        launcher->is_cut_off = sent < 0;
        if (sent > 0) {
            bytes += sent;
            length -= (size_t)sent;
        }
    }
}

void replies_send(Launcher *launcher)
{
    send_bytes(launcher, launcher->replies, launcher->reply_bytes);
    launcher->reply_bytes = 0;
    launcher->send_at_us = INT64_MAX;
}

static void add_bytes(Launcher *launcher, const void *bytes, size_t length)
{
    if (length > sizeof launcher->replies - launcher->reply_bytes) {
        replies_send(launcher);
        send_bytes(launcher, bytes, length);
    } else if (length > 0) {
        memcpy(launcher->replies + launcher->reply_bytes, bytes, length);
        launcher->reply_bytes += length;
    }
}

void replies_add(Launcher *launcher, const Reply *reply, const char *bytes, int64_t delay_us)
{
    add_bytes(launcher, reply, sizeof *reply);
    add_bytes(launcher, bytes, reply->length);
    int64_t due_us = clock_us(CLOCK_MONOTONIC) + delay_us;
    if (due_us < launcher->send_at_us)
        launcher->send_at_us = due_us;
}
