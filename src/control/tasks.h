// Moves tasks from phase to phase, and keeps the queue of ready ones.
#pragma once

#include "control/knowledge.h"

void task_make_ready(Knowledge *knowledge, TaskRef ref);
// Begins an attempt, which holds its resources on `node`.
Attempt *task_place(Knowledge *knowledge, TaskRef ref, uint32_t node);
// Ends the attempt, if there is one. The task then waits for one of the calls below, or to be made ready
// again.
void task_withdraw(Knowledge *knowledge, TaskRef ref);
void task_succeed(Knowledge *knowledge, TaskRef ref);
void task_fail(Knowledge *knowledge, TaskRef ref);

// The task that is next in line, if any. It stays in the queue.
bool queue_first(Knowledge *knowledge, TaskRef *ref);
// One of the queue's entries, in no exact order. Returns false if it is stale or may not start now.
bool queue_at(const Knowledge *knowledge, size_t place, TaskRef *ref);
// Where a task stands in line; the least goes first.
int64_t queue_key(const Knowledge *knowledge, TaskRef ref);
// Puts the queue in order again after beliefs have changed.
void queue_reorder(Knowledge *knowledge);
// Takes the first in line out of the queue, so that the next can be looked at; and returns all that were
// taken.
void queue_set_aside(Knowledge *knowledge, Heap *aside);
void queue_put_back(Knowledge *knowledge, Heap *aside);
