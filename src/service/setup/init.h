// Writes a first settings file, with comments, from what a pool reports.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

typedef struct {
    const char *path;
    const char *engine; // NULL for the batch system that is installed
    bool replaces;      // a file that is there
} InitRequest;

typedef struct {
    const char *system;
    uint32_t nodes, types;
} InitResult;

int init_settings(const InitRequest *request, InitResult *result, Error *error);
