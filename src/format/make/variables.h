// The variables of a Makeflow or a Makefile, by name. A zeroed Variables is empty.
#pragma once

#include "format/reading.h"

enum {
    DEEPEST_EXPANSION = 32,
    LONGEST_EXPANSION_MIB = 128,
    MOST_SUBSTITUTIONS = 20000000, // in one line
};

typedef struct {
    Text value;
    bool is_set;
    bool is_expanded; // make's := as against =
    bool is_exported;
} Variable;

typedef struct {
    Names names;
    VEC(Variable) list;
    size_t bytes; // of all the values
} Variables;

// The variable, which is added unset if it is new. It moves when another is added.
Variable *variables_add(Variables *variables, const char *name);
// NULL unless it is set.
Variable *variables_find(const Variables *variables, const char *name, size_t length);
// Sets the value, or appends to it after a space. False if the values then pass the limit on their size.
bool variables_assign(Variables *variables, Variable *variable, const char *value, bool append);
void variables_free(Variables *variables);

// A setting whose environment is these NAME=VALUE words.
const TaskSetting *setting_with_environment(Workflow *workflow, const Words *environment);
