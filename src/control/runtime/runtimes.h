// What is known of how long tasks take, with its uncertainty. docs/reference/controller.md gives the model:
//   log(work + FLOOR) = base + level of the kind + offset for the task's feature + noise
//   seconds = overhead + work x pace of the kind on the node's group
#pragma once

#include <math.h>

#include "base/containers/names.h"
#include "control/runtime/earlier.h"
#include "control/runtime/normal.h"
#include "model/pool/cluster.h"
#include "model/workflow/graph.h"
#include "model/workflow/priors.h"

#define WORK_FLOOR_S 0.2 // keeps the logarithm of an instant task finite
#define BRIEF_S 0.02     // beside a shorter task, the time to choose the next one shows

// Further kinds share the last model, so that a workflow with a kind for each task stays cheap.
enum {
    MOST_KINDS = 1024
};
enum {
    SLOWNESS_POINTS = 161,
    SPREAD_POINTS = 7
};

// How much earlier runs say about a kind. Kinds of one family err together.
typedef enum {
    FAMILY_REPEATED, // these very tasks ran before; a task's feature is its earlier time
    FAMILY_FAMILIAR, // other tasks of the kind ran before; the feature is the size of the inputs
    FAMILY_NEW,      // the same, with no earlier time at all
    FAMILY_COUNT,
} Family;

// One kind of task on one group of nodes.
typedef struct {
    double stated_pace;
    double count, y, yy, x, xx, xy; // sums over finished tasks: y is log work less the base, x the feature
    double r, rr;                   // the same for the residual, which is y less the task's offset
    double top;                     // the highest residual among them
    Normal level;                   // of the residual, once count > 0
    double bound;                   // until then, what running tasks put under the level; else -INFINITY
} Cell;

typedef struct {
    Family family;
    uint32_t task_count, finished;
    uint32_t samples;        // tasks that were let past the queue to time it
    uint32_t brief_in_a_row; // of its latest successes, those under BRIEF_S
    double base;
    double feature_variance;    // of earlier times
    Earlier *earlier;           // NULL unless its tasks ran before, and are enough to learn from each other
    bool as_earlier;            // the earlier times are exact
    double size_origin;         // the log of the first input size seen, or NAN
    double sizes, size_squares; // how many sizes have been seen, and their squared differences from the mean
    double mean_size;           // as a feature
    double unsized_doubt;       // see kind_doubt()
    double slope, spread;
    Normal reach; // the log of the spread above the level, over that below
    double spreads[SPREAD_POINTS], spread_weights[SPREAD_POINTS];
    double level, spread_of_level, least_pace; // as believed
} KindModel;

typedef enum {
    SPEED_UNKNOWN,
    SPEED_LEARNED, // from earlier runs
    SPEED_STATED,
} SpeedSource;

typedef struct {
    const Node *example;
    SpeedSource source;
    double weights[SLOWNESS_POINTS]; // of how much slower than stated it is
    double origin;                   // taken off its prior, so that the first group's comes to 0
    Normal slowness;
    bool compared; // with another group on one kind of task; or it is the first group, or its speed was given
    bool doubted;  // not compared, and with a real chance of being far slower than the first group
} GroupModel;

// A task that is still running, and so takes at least this long.
typedef struct {
    uint32_t kind, group;
    double feature, seconds;
} Unfinished;

typedef struct {
    Names kind_names;
    VEC(KindModel) kinds;
    VEC(GroupModel) groups;
    VEC(Cell) cells;              // a row of groups for each kind
    VEC(float) paces;             // as believed, in the same rows
    Normal centres[FAMILY_COUNT]; // of the levels of each family's kinds
    double family_spreads[FAMILY_COUNT];
    double noise;                 // between this run and the earlier one
    uint32_t matches, mismatches; // tasks that took exactly their earlier time, and those that did not
} Runtimes;

// One way that things might be.
typedef struct {
    float *levels, *spreads, *upper_spreads; // by kind
    float *paces;                            // as in Runtimes
} Draw;

// evidence.c
// Gives each node its group.
void runtimes_init(Runtimes *runtimes, const Cluster *cluster, uint32_t *groups);
void runtimes_free(Runtimes *runtimes);
// Gives each of the graph's kinds its number here, and each task its feature.
void runtimes_add_graph(Runtimes *runtimes, const Graph *graph, const Priors *priors, uint32_t *kinds,
                        float *features);
// The feature of a task whose inputs have this size, which is `feature` if earlier runs say more.
double runtimes_size_feature(Runtimes *runtimes, uint32_t kind, double feature, double bytes);
// `seconds` has no overhead in it.
void runtimes_observe(Runtimes *runtimes, uint32_t kind, uint32_t group, double feature, double seconds);

// fit.c: brings every belief up to date.
void runtimes_fit(Runtimes *runtimes, const Unfinished *unfinished, size_t count);
// slowness.c: the part of the fit that compares groups.
void runtimes_fit_slowness(Runtimes *runtimes);
double group_slowness_quantile(const GroupModel *group, double share);
// How far one kind's pace on the group may stray from the group's own.
double group_kind_variance(const GroupModel *group);

// draw.c
// Number `index` of `count` draws that together cover each unknown evenly.
void runtimes_draw(const Runtimes *runtimes, uint64_t seed, uint32_t index, uint32_t count, Draw *draw);
// Sets the beliefs that dispatch goes by.
void runtimes_believe(Runtimes *runtimes);

static inline bool runtimes_exact(const Runtimes *runtimes)
{
    return runtimes->matches > 0 && runtimes->mismatches == 0;
}

static inline Cell *runtimes_cell(const Runtimes *runtimes, uint32_t kind, uint32_t group)
{
    return &runtimes->cells.items[kind * runtimes->groups.count + group];
}

static inline const float *runtimes_paces(const Runtimes *runtimes, uint32_t kind)
{
    return &runtimes->paces.items[kind * runtimes->groups.count];
}

static inline bool kind_is_timed(const KindModel *kind)
{
    return kind->family == FAMILY_REPEATED || kind->finished > 0;
}

// A task whose inputs do not exist yet has NAN for a feature, and is taken to be like those seen so far.
static inline double kind_feature(const KindModel *kind, double feature)
{
    return isnan(feature) ? kind->mean_size : feature;
}

// How much longer than its kind's level a task should be, in logs.
static inline double kind_offset(const KindModel *kind, double feature)
{
    return kind->earlier && !kind->as_earlier ? earlier_offset(kind->earlier, feature)
                                              : kind->slope * kind_feature(kind, feature);
}

// A task's spread, as a multiple of its kind's.
static inline double kind_doubt(const KindModel *kind, double feature)
{
    if (isnan(feature))
        return kind->unsized_doubt;
    return kind->earlier && !kind->as_earlier ? earlier_doubt(kind->earlier, feature) : 1;
}

static inline double kind_work(const KindModel *kind, double level, double feature)
{
    double work = exp(kind->base + level + kind_offset(kind, feature)) - WORK_FLOOR_S;
    return work > 0 ? work : 0;
}

// The work that a task is believed to be.
static inline double runtimes_work(const Runtimes *runtimes, uint32_t kind, double feature)
{
    const KindModel *model = &runtimes->kinds.items[kind];
    return kind_work(model, model->level, feature);
}
