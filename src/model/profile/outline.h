// A call tree as people read it: with inclusive costs, and the dearest first.
#pragma once

#include "model/profile/call_tree.h"

typedef struct {
    const Routine *routine;
    uint32_t parent; // for a path, its parent's place in the outline, or NO_INDEX
    uint32_t depth;
    Cost own, inclusive;
    bool resolved; // its routine is
} OutlineEntry;

typedef VEC(OutlineEntry) OutlineEntries;

typedef struct {
    OutlineEntries paths;    // each is followed by all that it calls
    OutlineEntries routines; // by their own joules; recursion counts once in `inclusive`
    Cost total;
    CallTree tree;
} Outline;

// Of one rank, or of ALL_RANKS merged.
Outline outline_make(const CallTree *tree, int32_t rank);
void outline_free(Outline *outline);
