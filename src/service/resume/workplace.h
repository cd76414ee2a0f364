// A working folder, held against other runs, and its corner of the state folder.
#pragma once

#include <stdint.h>

#include "base/error.h"

#define LOCK_FILE "lock"
#define ROSTER_FILE "roster"

typedef struct {
    int folder_fd; // locked; whoever runs the tasks holds a copy until they have all ended
    int claim_fd;  // locked by this process alone, and seen from other machines that share the state folder
    uint64_t key;  // of its path
    char *roster_path;
} Workplace;

#define WORKPLACE_CLOSED ((Workplace){.folder_fd = -1, .claim_fd = -1})

// Nothing is written in the working folder itself. Close the workplace even if this fails.
int workplace_open(Workplace *workplace, const char *folder, Error *error);
void workplace_close(Workplace *workplace);

// Of a folder's path, or a workflow file's name.
uint64_t workplace_key(const char *text);
// Paths in any working folder's corner, to release with free(). Some workplace must have been opened.
char *workplace_file(uint64_t folder_key, const char *name);
char *workplace_checkpoints(uint64_t folder_key, uint64_t name_key);
