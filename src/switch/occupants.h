// Who and what is on a node besides the batch system, from the lines of its report.
#pragma once

#include <stdbool.h>

#include "base/containers/vec.h"
#include "base/error.h"

typedef struct {
    long pid, parent, user;
    const char *terminal, *program;
} Occupant;

// Its texts point into the report. A zeroed one is empty.
typedef struct {
    long self;       // the shell that wrote the report
    long first_user; // accounts below it are the system's; 0 if the node does not say
    const char *login, *export;
    VEC(Occupant) processes;
} Occupants;

// A line's first word, and the rest, which it may change.
void occupants_take(Occupants *occupants, const char *tag, char *text);
// Whether any of them keeps the node on, and then why. `harmless` lists programs, up to a NULL.
bool occupants_object(const Occupants *occupants, const char *const *harmless, Error *why);
