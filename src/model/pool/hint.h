// A forecast of demand as text, which a user leaves on a job of their own and `serve` reads:
//   wattflow1 UNTIL NAME:CORES[@FROM] ...
// NAME is a node or a type of node. Times are Unix seconds, and the hint is void after UNTIL.
#pragma once

#include "base/containers/names.h"
#include "base/text.h"
#include "model/pool/queue.h"

#define HINT_MARK "wattflow1"
#define HINT_JOB_NAME "wattflow-hint"

enum {
    LONGEST_HINT = 1000, // bytes; Slurm takes no longer comment
    LONGEST_HINT_LIFE_S = 3600,
    MOST_HINTS_A_USER = 256, // entries
};

void hint_begin(Text *text, int64_t until_unix_s);
// `from_unix_s` is 0 for now. An entry that does not fit, or whose name is no plain host name, is left out.
void hint_add(Text *text, const char *name, uint32_t cores, int64_t from_unix_s);

typedef struct {
    const Cluster *cluster;
    const Names *node_names;  // numbered as in the cluster
    double now_unix_s, now_s; // one moment on both clocks
} HintContext;

// Adds all of the text's entries to the queue, or else counts it as refused. Names of no node or type are
// passed over.
void hint_read(const char *text, uint64_t user, const HintContext *context, Queue *queue);
