// How a live run stands. It is a small file of its own, so a look costs the same for a run of any size.
#pragma once

#include "base/arena.h"
#include "model/pool/cluster.h"
#include "record/codec.h"

typedef struct {
    const char *name;
    uint32_t tasks, done, running, failed_attempts;
} GlanceKind;

typedef struct {
    const char *name;
    NodeState state;
    uint32_t cores, busy_cores;
} GlanceNode;

typedef struct {
    const char *name, *node; // `node` is "" if it is not known
    int64_t start_us;
} GlanceTask;

typedef struct {
    int64_t time_us;
    const char *sentence;
} GlanceNews;

// No list is longer than this.
enum {
    MOST_GLANCED = 64
};

// A zeroed one is empty.
typedef struct {
    int64_t written_unix_us;
    double watts, left_s; // NAN if unknown
    uint32_t running, kind_count;
    uint32_t nodes_in[NODE_ABSENT + 1]; // by state
    VEC(GlanceKind) kinds;              // those with work under way or left, before the others
    VEC(GlanceNode) nodes;
    VEC(GlanceTask) tasks; // the longest running first
    VEC(GlanceNews) news;  // the latest findings, and actions other than starts; oldest first
    Arena arena;
} Glance;

void glance_encode(const Glance *glance, Bytes *bytes);
// Whether the stored run with this id has one. Only a run that is going or died does. Release it either way.
bool glance_read(Glance *glance, const char *id);
void glance_free(Glance *glance);
