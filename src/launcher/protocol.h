// What the local engine and its launcher say to each other. Both come from one build, so nothing here has a
// version, except that the roster outlives them.
//
// Usage: wattflow-launcher SOCKET_FD LOCK_FD ROSTER_FD SLOTS CORES
// It holds the lock until the socket closes and every process below it has ended.
#pragma once

#include <inttypes.h>

#define LAUNCHER_NAME "wattflow-launcher"
// In the environment of every task, with a value that no other run has.
#define MARK_VARIABLE "WATTFLOW_RUN"

enum {
    CANCEL_GRACE_US = 2000000, // between SIGTERM and SIGKILL
    DESCRIPTORS_A_SLOT = 4,
    MOST_STRAY_PIPES = 16,
};

// Of each stream of a task, every engine keeps the start and the end, with this note between them.
enum {
    KEPT_START_BYTES = 16 << 20,
    KEPT_END_BYTES = 32 << 10,
};
#define LEFT_OUT_NOTE "\n[wattflow left out %" PRId64 " bytes here]\n"

typedef enum {
    REQUEST_START,
    REQUEST_CANCEL, // the second for a slot kills at once
} RequestKind;

// Tasks start in the order asked, each as soon as its cores are free. A start is followed by `length` bytes
// of strings, each ending in a NUL: the folder and the paths for the three standard streams (empty for the
// defaults), then the variables, then the words.
typedef struct {
    uint32_t kind, slot, length;
    uint32_t cores, variable_count, word_count;
    uint32_t clean_environment;
} Request;

typedef enum {
    REPLY_STARTED,
    REPLY_OUTPUT, // followed by `length` bytes of the stream `status`
    REPLY_ENDED,
    REPLY_NEVER_STARTED, // it was cancelled while it waited
} ReplyKind;

typedef struct {
    uint32_t kind, slot, length;
    int32_t status; // the exit status, or minus the signal
    uint32_t cancelled;
    int64_t time_us; // CLOCK_MONOTONIC
    int64_t cpu_us, peak_memory_bytes;
    int64_t read_bytes, written_bytes; // -1 if the kernel does not count them
} Reply;

// The roster is a file that says which tasks run, for whoever must end them if the launcher dies.
#define ROSTER_VERSION 1

typedef struct {
    int64_t pid;         // which is also its process group; 0 for a free slot
    int64_t alive_at_us; // CLOCK_BOOTTIME; a process with this pid that began later is another one
} RosterEntry;

typedef struct {
    int64_t version, session;
    int64_t empty_since_unix_us; // set by a launcher that has ended every process below it
    char boot[40];
    char mark[80]; // NAME=VALUE
    RosterEntry entries[];
} Roster;
