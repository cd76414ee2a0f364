// Switches nodes on or off for good, by the same path as a run does.
#pragma once

#include "base/containers/vec.h"
#include "model/settings.h"

typedef struct {
    const char *node, *state;
    const char *why; // that it is not as asked; NULL if it is
} Switched;

typedef struct {
    Settings *settings; // holds the results' texts
    const char *engine; // NULL for the batch system that is installed
    char *const *names; // of nodes or types, or ranges as in the settings; up to a NULL
    bool on;
    void (*on_change)(const char *node, const char *state);
} HandRequest;

typedef struct {
    VEC(Switched) nodes;
    int signal; // that ended the wait, or 0
} HandResult;

// It fails only if nothing could be tried. Release the result's nodes in either case.
int switch_by_hand(const HandRequest *request, HandResult *result, Error *error);
