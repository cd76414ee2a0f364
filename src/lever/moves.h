// What the levers share.
#pragma once

#include "lever/lever.h"

#define GPU_LIMIT_CHANGE "gpu-limit"

// Notes a file's value, if it has one, so that it is put back even if only a side effect changes it.
int file_note(Changes *changes, const char *folder, const char *name, Error *error);
// Notes it and writes the new value.
int file_move(Changes *changes, const char *folder, const char *name, const char *value, Error *error);
int file_check_writable(const char *folder, const char *name, Error *error);
// Up to six even steps from `most` down to `least`, labelled in `unit`s of `unit_size`.
void positions_spread(Arena *arena, Positions *positions, double most, double least, double unit_size,
                      const char *unit);
void positions_add(Arena *arena, Positions *positions, double number, double unit_size, const char *unit);
int gpu_limit_undo(const Change *change, Error *error);
