// Looks after a whole pool until it is told to stop.
#pragma once

#include "base/error.h"
#include "report/pool/served.h"

typedef struct {
    const char *cluster_path; // NULL to look in the usual places
    const char *engine;       // NULL for that of the settings, or the one that is installed
    bool advises;             // whatever the settings say
    bool looks_once;          // and then ends; it implies `advises`
    void (*tell)(void *context, const char *sentence);
    void *context;
} ServeRequest;

// It takes over SIGHUP (reload), SIGINT (put the nodes back and end) and SIGTERM (end, and leave the nodes
// for a while to a successor) for the whole process.
int serve_pool(const ServeRequest *request, Served *served, Error *error);
