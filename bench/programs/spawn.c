// usage: spawn TASKS SLOTS
// Starts `touch tN` for each task and does nothing else, which no runner can beat.
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long tasks = strtol(argv[1], NULL, 10), slots = strtol(argv[2], NULL, 10);
    for (long task = 0; task < tasks; task++) {
        char program[] = "/usr/bin/touch", name[32];
        char *words[] = {program, name, NULL};
        pid_t child;
        snprintf(name, sizeof name, "t%ld", task);
        if (task >= slots)
            wait(NULL);
        if (posix_spawn(&child, program, NULL, NULL, words, environ) != 0)
            return 1;
    }
    while (wait(NULL) > 0)
        continue;
    return 0;
}
