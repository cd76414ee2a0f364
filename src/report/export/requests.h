// Requests for cores and memory that fit what each kind of task used, in another tool's own settings.
#pragma once

#include "report/digest/kinds.h"

typedef struct {
    const KindTotal *kind;
    uint32_t cores, mib; // 0 where the run gives no reason to change it
} Request;

typedef struct {
    const char *run;
    double margin;
    VEC(Request) list;
} Requests;

typedef struct {
    const char *name;
    void (*write)(const Requests *requests, Text *text);
} RequestDialect;

// Up to one with no name.
extern const RequestDialect request_dialects[];

// Fails if the run does not show what any kind used.
int requests_find(Requests *requests, const RunView *view, const KindTotals *kinds, double margin,
                  Error *error);
Json *requests_to_json(const Requests *requests);
