// What tasks print. Of each stream the start and the end are passed on, so that no task can fill the disk.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "launcher/launcher.h"

enum {
    BUFFER_BYTES = 2 * KEPT_END_BYTES,
    HOLD_US = 1000000,
    MOST_LAST_READS = 40, // enough for the largest pipe, even if something left behind keeps writing
};

int capture_open(Capture *capture)
{
    int ends[2];
    if (!capture->buffer)
        capture->buffer = malloc(BUFFER_BYTES);
    if (!capture->buffer || pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    *capture = (Capture){.read_fd = ends[0], .write_fd = ends[1], .buffer = capture->buffer};
    return 0;
}

static Capture *capture_of(Launcher *launcher, uint32_t slot, int stream)
{
    return &launcher->slots[slot].captures[stream - 1];
}

static void send_piece(Launcher *launcher, uint32_t slot, int stream, const char *bytes, size_t length)
{
    Reply reply = {.kind = REPLY_OUTPUT, .slot = slot, .length = (uint32_t)length, .status = stream};
    if (length > 0)
        replies_add(launcher, &reply, bytes, 0);
}

void capture_say(Launcher *launcher, uint32_t slot, int stream, const char *text)
{
    send_piece(launcher, slot, stream, text, strlen(text));
}

static void send_buffer(Launcher *launcher, uint32_t slot, int stream)
{
    Capture *capture = capture_of(launcher, slot, stream);
    send_piece(launcher, slot, stream, capture->buffer, capture->used);
    capture->sent += (int64_t)capture->used;
    capture->used = 0;
}

static ssize_t read_more(Launcher *launcher, uint32_t slot, int stream)
{
    Capture *capture = capture_of(launcher, slot, stream);
    if (capture->used == BUFFER_BYTES && capture->sent < KEPT_START_BYTES) {
        send_buffer(launcher, slot, stream);
    } else if (capture->used == BUFFER_BYTES) {
        capture->used = KEPT_END_BYTES;
        capture->left_out += BUFFER_BYTES - KEPT_END_BYTES;
        memcpy(capture->buffer, capture->buffer + BUFFER_BYTES - KEPT_END_BYTES, KEPT_END_BYTES);
    }
    ssize_t length = read(capture->read_fd, capture->buffer + capture->used, BUFFER_BYTES - capture->used);
    if (length > 0)
        capture->used += (size_t)length;
    return length;
}

void capture_read(Launcher *launcher, uint32_t slot, int stream)
{
    if (read_more(launcher, slot, stream) > 0 && launcher->capture_at_us == INT64_MAX)
        launcher->capture_at_us = clock_us(CLOCK_MONOTONIC) + HOLD_US;
}

void capture_send_all(Launcher *launcher)
{
    for (uint32_t slot = 0; slot < launcher->slot_count; slot++)
        for (int stream = 1; stream <= 2; stream++)
            if (capture_of(launcher, slot, stream)->sent < KEPT_START_BYTES)
                send_buffer(launcher, slot, stream);
    launcher->capture_at_us = INT64_MAX;
}

void capture_close(Launcher *launcher, uint32_t slot, int stream)
{
    Capture *capture = capture_of(launcher, slot, stream);
    if (capture->read_fd < 0)
        return;
    close(capture->write_fd);
    ssize_t length = 1;
    for (int i = 0; length > 0 && i < MOST_LAST_READS; i++)
        length = read_more(launcher, slot, stream);
    if (length != 0 && launcher->stray_count < MOST_STRAY_PIPES)
        launcher->strays[launcher->stray_count++] = capture->read_fd;
    else
        close(capture->read_fd);
    capture->read_fd = capture->write_fd = -1;

    if (capture->left_out) {
        char note[80];
        snprintf(note, sizeof note, LEFT_OUT_NOTE, capture->left_out);
        capture_say(launcher, slot, stream, note);
    }
    send_buffer(launcher, slot, stream);
}

void capture_drain_stray(Launcher *launcher, int fd)
{
    char dropped[1 << 14];
    if (read(fd, dropped, sizeof dropped) != 0)
        return;
    close(fd);
    for (size_t i = 0; i < launcher->stray_count; i++)
        if (launcher->strays[i] == fd)
            launcher->strays[i] = launcher->strays[--launcher->stray_count];
}
