// For a thread that wakes often, does little, and must not be late.
#pragma once

// Asks for the shortest turns on the CPU. From Linux 6.12, the thread then goes ahead of a busy one when it
// wakes, though it gets no more time in all. It needs no privilege, and older kernels ignore it.
void thread_be_punctual(void);
