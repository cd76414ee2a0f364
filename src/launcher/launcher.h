// The launcher's state, shared by the files of this folder.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/resource.h>
#include <sys/types.h>
#include <time.h>

#include "launcher/protocol.h"

enum {
    REPLY_DELAY_US = 10000
};

// One of a task's two output streams.
typedef struct {
    int read_fd, write_fd; // -1 if it goes to a file; holding the writing end spares a wake-up at each exit
    char *buffer;
    size_t used;
    int64_t sent, left_out;
} Capture;

typedef struct {
    pid_t pid; // 0 for a free slot, and while its task waits
    Request request;
    char *strings; // of the request, until the task starts
    bool has_exited;
    int64_t kill_at_us; // 0 unless it is cancelled
    Reply end;
    Capture captures[2];
} Slot;

typedef struct {
    int socket;
    Roster *roster;
    Slot *slots;
    uint32_t slot_count;
    uint32_t *line, line_first, line_count; // a ring of the slots whose tasks wait for cores
    uint32_t cores, free_cores;
    int strays[MOST_STRAY_PIPES]; // held open by what ended tasks left behind, which would die of a closed
                                  // pipe
    size_t stray_count;
    struct rlimit files_for_tasks;

    char replies[1 << 16];
    size_t reply_bytes;
    int64_t send_at_us, capture_at_us; // when what is held back must go; INT64_MAX if nothing is
    bool is_cut_off;                   // wattflow is gone
} Launcher;

static inline int64_t clock_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000) + now.tv_nsec / 1000;
}

// replies.c
// The reply may wait up to `delay_us` for others, so that wattflow wakes less often.
void replies_add(Launcher *launcher, const Reply *reply, const char *bytes, int64_t delay_us);
void replies_send(Launcher *launcher);

// capture.c
int capture_open(Capture *capture);
void capture_read(Launcher *launcher, uint32_t slot, int stream);
// Passes on what running tasks have printed so far.
void capture_send_all(Launcher *launcher);
void capture_close(Launcher *launcher, uint32_t slot, int stream);
void capture_say(Launcher *launcher, uint32_t slot, int stream, const char *text);
void capture_drain_stray(Launcher *launcher, int fd);

// line.c
// Returns false if memory is short.
bool line_add(Launcher *launcher, const Request *request, const char *strings);
void line_advance(Launcher *launcher);
// Reports the slot's task as cancelled, if it still waits.
void line_cancel(Launcher *launcher, uint32_t slot);

// spawn.c
// Opening a FIFO waits for its other end, and the launcher stands still until its child has become another
// program. So such a child first becomes `wattflow-launcher --connect IN OUT ERR WORD...`, which opens the
// paths that are not empty.
#define CONNECT_OPTION "--connect"
// Takes the words after the option. Returns only if it fails, with the status to exit with.
int spawn_connected(char **words);
void spawn_task(Launcher *launcher, const Request *request, char *strings);

// reap.c
void reap_begin(void);
void reap_children(Launcher *launcher);
void reap_report(Launcher *launcher, uint32_t index);
void reap_cancel(Launcher *launcher, uint32_t index);
// Kills the cancelled tasks whose time is up. Returns when to call it again, or INT64_MAX.
int64_t reap_overdue(Launcher *launcher, int64_t now_us);
// Kills every process below the launcher, and waits for them.
void reap_everything(Launcher *launcher);
