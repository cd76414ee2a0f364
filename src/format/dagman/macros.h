// The macros of one HTCondor job, and their expansion. Names are in any letter case.
#pragma once

#include <stdbool.h>

#include "base/containers/names.h"
#include "base/random.h"
#include "base/text.h"
#include "model/workflow/problems.h"

typedef struct {
    const char *value; // unexpanded
    Place place;
    uint32_t job; // it is set only for the job with this number
    bool changes; // from one attempt or process to the next
} Macro;

typedef struct {
    Names names; // in lower case; a name's number is its key
    VEC(Macro) list;
    uint32_t job;
    VEC(char *) owned; // values that last for this job
    Text name;
    Problems *problems;
    Place place; // of what is being expanded
    Random random;
    size_t steps;
    bool saw_change; // something that was expanded for this job may differ next time
    bool past_limit;
} Macros;

// Forgets the values, but not the keys.
void macros_next_job(Macros *macros);
void macros_free(Macros *macros);

// "+Name" is the same as "MY.Name".
uint32_t macros_key(Macros *macros, const char *name, size_t length);
// The value is borrowed for this job. It may refer to the macro's own earlier value.
void macros_set(Macros *macros, uint32_t key, const char *value, Place place);
// The value is copied.
void macros_set_copy(Macros *macros, uint32_t key, const char *value, bool changes);
// NULL if it is not set for this job.
const Macro *macros_get(const Macros *macros, uint32_t key);

// Replaces `out` with the expansion, and returns it trimmed. What cannot be expanded is noted as a problem.
char *macros_expand(Macros *macros, const char *text, Place place, Text *out);
// The value of arithmetic on plain numbers, or NAN.
double macros_arithmetic(const char *text);

// For the functions, which have a file of their own.
void macros_add_expansion(Macros *macros, const char *text, unsigned depth, Text *out);
// Adds the value of $NAME(ARGUMENTS), whose arguments it may change; false if there is no such function.
bool macros_call(Macros *macros, const char *name, char *arguments, unsigned depth, Text *out);
