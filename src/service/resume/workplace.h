// A working folder, held against other runs, and its corner of the state folder.
#pragma once

#include "base/error.h"

typedef struct {
    int folder_fd; // locked; whoever runs the tasks holds a copy until they have all ended
    int claim_fd;  // locked by this process alone, and seen from other machines that share the state folder
    char *state;
    char *roster_path;
} Workplace;

#define WORKPLACE_CLOSED ((Workplace){.folder_fd = -1, .claim_fd = -1})

// Nothing is written in the working folder itself. Close the workplace even if this fails.
int workplace_open(Workplace *workplace, const char *folder, Error *error);
void workplace_close(Workplace *workplace);
// Where the checkpoints of the workflow in this file are kept; to release with free().
char *workplace_checkpoints(const Workplace *workplace, const char *workflow_path);
