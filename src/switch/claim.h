// Keeps two wattflows on this host, of any accounts, from switching one node or one port, however their
// settings spell them. Between hosts, the batch system does that: only one of them can close a node.
#pragma once

#include "base/containers/names.h"
#include "batch/batch.h"
#include "switch/switch.h"

// They last until they are released or this process ends. A zeroed Claims has none.
typedef struct {
    VEC(int) fds;
    Names hosts; // less their domains
} Claims;

// After a failure, nothing more is held than before.
int claims_add(Claims *claims, const BatchSystem *system, const Switch *power, Error *error);
void claims_release(Claims *claims);
