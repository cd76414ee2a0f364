// Runs a job that mostly waits, such as a question to a node, for many nodes at once.
#pragma once

#include <stdint.h>

// Calls `job` with each number below `count`, from several threads, and returns when all are done.
void side_by_side(uint32_t count, void (*job)(void *context, uint32_t number), void *context);
