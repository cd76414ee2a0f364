// The programs and libraries whose functions were seen. Each is read when it is first needed.
#pragma once

#include "base/error.h"
#include "model/profile/call_tree.h"
#include "modules/symbols.h"

typedef struct {
    const Symbols *symbols;
    Names paths;
    VEC(struct Object) list;
} Objects;

// Close them even if this fails.
int objects_open(Objects *objects, Error *error);
void objects_close(Objects *objects);
uint32_t objects_number(Objects *objects, const char *path);
// NULL if it cannot be read.
ElfFile *objects_file(Objects *objects, uint32_t number);
// The routine of `named` for one that was sighted: a function under the name that its source gives it.
uint32_t objects_name_routine(Objects *objects, const Routine *sighted, CallTree *named);
