// What is wrong with a workflow. A zeroed Problems is empty.
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/containers/names.h"
#include "base/error.h"

// From the gravest down.
typedef enum {
    PROBLEM_BROKEN,      // the file has no sound meaning, such as a cycle; nothing can use it
    PROBLEM_CANNOT_RUN,  // it would fail or do harm here, such as a missing program; it can be simulated
    PROBLEM_UNSUPPORTED, // sound, but `run` cannot honour it
    PROBLEM_WARNING,
    PROBLEM_LEVELS,
} ProblemLevel;

typedef struct {
    const char *file; // NULL if the problem lies in no file
    uint32_t line;    // or 0
} Place;

typedef struct {
    ProblemLevel level;
    Place place;
    const char *message; // safe to print: it has no control characters
} Problem;

typedef struct {
    VEC(Problem) list; // the first thousand of each level
    size_t counts[PROBLEM_LEVELS];
    Names seen;
    Arena arena;
} Problems;

// Returns -1. A problem that is there already is not added again.
int problems_add(Problems *problems, ProblemLevel level, Place place, const char *format, ...)
    PRINTF_LIKE(4, 5);
// How many are at least as grave as `level`.
size_t problems_count(const Problems *problems, ProblemLevel level);
// "FILE:LINE: MESSAGE", to release with free().
char *problem_describe(const Problem *problem);
// Returns 0 if none is as grave as `level`; else fails, listing as many as fit.
int problems_refuse(const Problems *problems, ProblemLevel level, Error *error);
void problems_free(Problems *problems);
