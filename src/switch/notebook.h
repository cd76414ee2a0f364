// What is remembered of a node and its switch from one run to the next, in the state folder.
#pragma once

#include "switch/switch.h"

typedef struct {
    double boot_s;              // as seen; NAN if it never was
    char proven_boot[40];       // the boot during which a pulse of load showed the switch to be the node's
    char halted_boot[40];       // the last that was told to halt
    VEC(int64_t) halts_unix_us; // of the last hour
} Notebook;

// What cannot be read or written is merely found out again.
void notebook_read(const Switch *power, Notebook *notebook);
void notebook_write(const Switch *power, const Notebook *notebook);
void notebook_add_boot(Notebook *notebook, double seconds);
// Forgets older halts.
size_t notebook_halts_this_hour(Notebook *notebook);
