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
    bool is_dead;                             // a zombie with no thread left
    long long began, threads, resident_pages; // `began` is in clock ticks since boot
    double own_ticks, reaped_ticks; // of CPU time: its own, and that of the children that it has reaped
} Process;

// False if it has gone, which is normal.
static inline bool process_read(pid_t pid, Process *process)
{
    char text[1024];
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t length = read(fd, text, sizeof text - 1);
    close(fd);
    text[length > 0 ? length : 0] = '\0';
    // The name before the fields may hold anything, even a bracket.
    char *at = strrchr(text, ')');
    if (!at || strlen(at) < 4)
        return false;
    bool is_zombie = at[2] == 'Z' || at[2] == 'X';
    long long fields[25] = {0}; // numbered as in proc(5)
    at += 3;
    for (size_t i = 4; i <= 24; i++)
        fields[i] = strtoll(at, &at, 10);
    *process = (Process){.pid = pid,
                         .parent = (pid_t)fields[4],
                         .group = (pid_t)fields[5],
                         .session = (pid_t)fields[6],
                         .is_dead = is_zombie && fields[20] <= 1,
                         .began = fields[22],
                         .threads = fields[20],
                         .resident_pages = fields[24],
                         .own_ticks = (double)fields[14] + (double)fields[15],
                         .reaped_ticks = (double)fields[16] + (double)fields[17]};
    return true;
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
