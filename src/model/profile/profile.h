// Energy by function and by region. Each of the two trees adds up to the whole.
#pragma once

#include "base/error.h"
#include "model/profile/call_tree.h"

// Records store these numbers.
typedef enum {
    PROFILED_REGIONS, // no functions were seen
    PROFILED_HOOKS,
    PROFILED_SAMPLES,
    PROFILED_SPANS, // imported, and kept as regions
} ProfileMethod;

typedef struct {
    const char *name; // "package", "gpu", or a board's channel
    bool counted;     // in the whole; the others overlap those that are
} ProfilePart;

// A zeroed Profile is empty.
typedef struct {
    ProfileMethod method;
    CallTree functions, regions;
    VEC(ProfilePart) parts;
    const char *event; // that regions counted, or NULL
    Names notes;       // a sentence each
    Arena arena;
} Profile;

typedef VEC(int32_t) Ranks;

// The component's place, or NO_INDEX if there is no room for another.
uint32_t profile_part(Profile *profile, const char *name, bool counted);
void profile_note(Profile *profile, const char *format, ...) PRINTF_LIKE(2, 3);
void profile_add(Profile *sum, const Profile *other);
// Scales all its joules so that they add up to that. Other processes' are left out first.
void profile_rescale(Profile *profile, double joules);
// In ascending order.
Ranks profile_ranks(const Profile *profile);
void profile_free(Profile *profile);

// Stands for the energy that the meter shows to be no part of the program.
#define OTHER_PROCESSES "(other processes)"
