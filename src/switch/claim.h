// Keeps two wattflows on this host, of any accounts, from switching one port. Between hosts, the batch system
// does that: only one of them can close a node.
#pragma once

#include "switch/switch.h"

// A descriptor that holds the claim until it is closed or this process ends; or -1.
int claim_take(const Switch *power, Error *error);
