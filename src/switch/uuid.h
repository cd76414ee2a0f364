// A machine's UUID, as its operating system and its BMC each spell it.
#pragma once

#include "switch/switch.h"

// Each text has 32 hexadecimal digits, with anything between them. BMCs differ in their order of bytes. It is
// MATCH_UNSURE if either is missing (NULL will do), or is one that many boards share.
Match uuid_compare(const char *of_node, const char *of_bmc, Error *why);
