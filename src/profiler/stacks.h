// Turns a copy of a thread's stack into a call path, by the tables that C++ exceptions use. Programs need no
// frame pointers, and no debugging information.
#pragma once

#include "profiler/objects.h"
#include "profiler/sightings.h"

typedef struct {
    uint64_t start, end, offset;
    uint32_t object;
} CodeMap;

typedef VEC(CodeMap) CodeMaps; // a later one hides what it overlaps

typedef struct {
    uint64_t instruction, stack_pointer, frame_pointer, link; // `link` is Arm's return register
    const unsigned char *bytes;                               // from the stack pointer on
    size_t size;
} StackCopy;

// Set the first two fields, and zero the rest.
typedef struct {
    Objects *objects;
    Sightings *sightings;
    PairNumbers site_keys;
    VEC(struct CodeSite) sites;
    VEC(uint32_t) routines;
} Unwinder;

uint32_t unwinder_path(Unwinder *unwinder, const CodeMaps *maps, const StackCopy *stack, int32_t rank);
void unwinder_free(Unwinder *unwinder);
