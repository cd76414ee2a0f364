// The engine's end of the launcher: starting it, and the bytes to and from it.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/text.h"
#include "launcher/protocol.h"
#include "model/workflow/workflow.h"

typedef struct {
    pid_t pid; // 0 until it is started
    int socket;
    Text requests, replies;
    size_t replies_used;
} Link;

// The launcher gets its own copies of both descriptors.
int link_open(Link *link, int lock_fd, int roster_fd, uint32_t slots, uint32_t cores, Error *error);
// Waits until the launcher has ended every process below it. Returns false if it died before.
bool link_close(Link *link);

// Requests are gathered until link_send().
void link_start(Link *link, uint32_t slot, uint32_t cores, const Workflow *workflow, const Task *task);
void link_cancel(Link *link, uint32_t slot);
// Neither of these waits. They return false if the launcher is gone.
bool link_send(Link *link);
bool link_receive(Link *link);
// The next whole reply that was received, and its bytes, which last until link_receive().
bool link_next(Link *link, Reply *reply, const char **bytes);
