// The part of GNU make's language that describes a plain graph: explicit rules and plain variables.
// Everything else is refused.
#pragma once

#include "format/make/variables.h"

int makefile_read(Reading *reading);

// What follows is shared by the reader's three files.

typedef struct {
    uint32_t line;
    // Makefile.mentions has, from `first` on, its targets, its prerequisites, and its order-only ones.
    uint32_t first, target_count, normal_count, order_only_count;
    bool is_grouped;
    const char *recipe; // unexpanded lines, each ending in a NUL, up to an empty one; or NULL
} Rule;

// Each file and phony name has one.
typedef struct {
    uint32_t recipe_rule; // or NO_INDEX
    uint32_t last_other;  // into Makefile.others, or NO_INDEX
    uint32_t task;        // or NO_INDEX
    bool is_phony, is_needed;
} Target;

// A rule that only adds prerequisites to a target.
typedef struct {
    uint32_t rule, earlier;
} OtherRule;

typedef struct {
    Reading *reading;
    Place place;
    Variables variables;
    VEC(Rule) rules;
    VEC(Target) targets; // by the file's number
    VEC(OtherRule) others;
    Indices mentions;
    Arena recipes;
    uint32_t first_goal;
    bool exports_all, is_serial;
    // While a recipe is expanded: its target and its prerequisites.
    const char *target;
    const Indices *prerequisites;
    bool used_target;
    size_t substitutions;
    bool past_limit;
} Makefile;

// Notes that the current line needs more of GNU make, as `what` says. Returns -1.
int makefile_refuse(Makefile *makefile, const char *what);
// Appends `length` bytes of text with its variables expanded, or notes a problem and returns -1.
int makefile_expand(Makefile *makefile, const char *text, size_t length, Text *out);
// Whether make itself gives the variable a value.
bool makefile_has_built_in(const char *name);
// Turns the rules that the default goal needs into tasks.
int makefile_add_tasks(Makefile *makefile);
// Fails past a limit.
int makefile_check_progress(Makefile *makefile);
