// What /proc says of a process. It is all inline, since the launcher links no library of ours.
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    pid_t pid, parent, group, session;
    bool is_running;
    int processor;                            // that it last ran on
    bool is_dead;                             // a zombie with no thread left
    long long began, threads, resident_pages; // `began` is in clock ticks since boot
    double own_ticks, reaped_ticks; // of CPU time: its own, and that of the children that it has reaped
} Process;

// False if it has gone, which is normal.
static inline bool process_read_stat(const char *path, pid_t pid, Process *process)
{
    char text[1024];
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t length = read(fd, text, sizeof text - 1);
    close(fd);
    text[length > 0 ? length : 0] = '\0';
    // The name before the fields may hold anything, even a bracket.
    char *at = strrchr(text, ')');
    if (!at || strlen(at) < 4)
        return false;
    char state = at[2];
    long long fields[40] = {0}; // numbered as in proc(5)
    at += 3;
    for (size_t i = 4; i <= 39; i++)
        fields[i] = strtoll(at, &at, 10);
    *process = (Process){.pid = pid,
                         .parent = (pid_t)fields[4],
                         .group = (pid_t)fields[5],
                         .session = (pid_t)fields[6],
                         .is_running = state == 'R',
                         .processor = (int)fields[39],
                         .is_dead = (state == 'Z' || state == 'X') && fields[20] <= 1,
                         .began = fields[22],
                         .threads = fields[20],
                         .resident_pages = fields[24],
                         .own_ticks = (double)fields[14] + (double)fields[15],
                         .reaped_ticks = (double)fields[16] + (double)fields[17]};
    return true;
}

static inline bool process_read(pid_t pid, Process *process)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    return process_read_stat(path, pid, process);
}

static inline bool process_read_thread(pid_t pid, pid_t thread, Process *process)
{
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/task/%d/stat", pid, thread);
    return process_read_stat(path, thread, process);
}

// `all` is /proc, opened. Returns false after the last.
static inline bool process_next(DIR *all, Process *process)
{
    for (const struct dirent *entry; all && (entry = readdir(all));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && process_read(pid, process))
            return true;
    }
    return false;
}
