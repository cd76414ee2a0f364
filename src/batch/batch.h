// What wattflow asks of a batch system about its nodes: one table of functions for each system. Jobs are the
// engines' business.
//
// Each call runs the system's own tools and blocks for a bounded time. None keeps any state, so threads may
// call them side by side. One that fails has learned nothing: a pool that does not answer is not empty.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/containers/vec.h"
#include "base/error.h"

typedef enum {
    ADMISSION_OPEN,
    ADMISSION_CLOSED_BY_US, // by close_if_empty(), in this process or another
    ADMISSION_CLOSED,       // by someone else, whose choice must stand
} Admission;

// A node as the batch system sees it. NAN stands for "not known".
typedef struct {
    const char *name;
    const char *model;      // tells kinds of hardware apart; may be ""
    const char *mac;        // of the interface that the system uses, as aa:bb:cc:dd:ee:ff; may be ""
    const char *partitions; // with commas between, and a * after the default; NULL if the system has none
    const char *address;    // for knock(); NULL if the system has none
    uint32_t cores, gpus, memory_mib;
    uint32_t widest_cores, widest_memory_mib; // the most that one job can have
    uint32_t busy_cores, busy_memory_mib;     // that jobs hold
    uint32_t other_cores;           // that are not to be had, because of anyone but the caller's `user`
    uint32_t user_jobs, user_cores; // that run for that user, and so may be the caller's
    double load, free_memory_bytes;
    Admission admission;
    bool is_empty; // no job runs, is starting or is leaving, and nothing else has a claim on it soon
    bool is_switched_by_system; // when it has been idle for a time
    bool shares_files;          // with this host
} BatchNode;

// Release it with batch_survey_free(), even after a failure.
typedef struct {
    VEC(BatchNode) nodes;       // those that the pool knows to be up, in order of name; may be seconds old
    VEC(BatchNode) sleepers;    // those that are off, and that someone else wakes for a job that waits
    VEC(const char *) barred;   // those that are not up, and that an administrator has taken out of use
    VEC(const char *) managers; // the hosts that the pool cannot do without
    bool has_watts;             // the system gathers them, for the kind of meter that has its name
    bool saves_power;           // the system switches nodes itself, and has a kind of switch of its name
    bool is_unreachable;        // after a look() that failed: its address is known, and nothing is there
    Arena arena;
} BatchSurvey;

typedef struct BatchQueue BatchQueue;

// A node's name is the one that a survey gives, or that less its domain. `user` may be NULL for nobody.
typedef struct {
    const char *name;
    const char *tool; // a program that every installation has
    // The variable that names its settings, and where they are without it. That file tells pools apart.
    const char *config_variable, *usual_config;
    int (*survey)(const char *user, BatchSurvey *survey, Error *error);
    // The node's own word, now, as the survey's only node. It fails if the node does not answer. A node that
    // answers is alive, and one that is also ADMISSION_OPEN is ready.
    int (*look)(const char *node, const char *user, BatchSurvey *survey, Error *error);
    // Fails, saying what is missing, unless this user may close the node. It changes nothing.
    int (*may_close)(const char *node, Error *error);
    // Stops new work if the node has none, in one step that harms no job. Returns 1 if it is closed, and 0 if
    // it was busy or closed already, and is unchanged. A closure need not lapse, so journal it first; after
    // -1 it may have happened. Before going on, look() must show ADMISSION_CLOSED_BY_US and `is_empty`.
    int (*close_if_empty)(const char *node, Error *error);
    // Tells the pool that a closed, empty node is about to go. It may not answer look() afterwards.
    int (*retire)(const char *node, Error *error);
    // Undoes our own close_if_empty() and retire(), also across a boot, and nobody else's closure. Succeeds
    // once the node is alive and none of ours is left, so call it until then after switching a node on.
    int (*reopen)(const char *node, Error *error);
    // A survey of only the nodes that surely meet a job's own requirements. NULL if its jobs have none.
    int (*select)(const char *requirements, BatchSurvey *survey, Error *error);
    // For a system whose look() burdens its manager: whether a node's daemon is at that address. May be NULL.
    bool (*knock)(const char *address);
    bool wakes_nodes; // it may be set up to switch a node on for a job that waits
    // Whether this host belongs to a pool, for a system whose tools often lie about unused. May be NULL.
    bool (*is_set_up)(void);
    const BatchQueue *queue; // NULL if it has none, and so cannot be served
} BatchSystem;

extern const BatchSystem batch_htcondor, batch_slurm;

// Fails for an unknown name, listing the known ones.
const BatchSystem *batch_find(const char *name, Error *error);
// By name, or with NULL the one that is installed.
const BatchSystem *batch_choose(const char *name, Error *error);

void batch_survey_free(BatchSurvey *survey);
// Whether two names are of one host: letter case aside, they are equal, or one is the other less its domain.
bool batch_same_host(const char *one, const char *other);
// NULL if the survey does not have it.
const BatchNode *batch_survey_find(const BatchSurvey *survey, const char *name);
const BatchNode *batch_survey_find_sleeper(const BatchSurvey *survey, const char *name);
bool batch_is_manager(const BatchSurvey *survey, const char *name);
// The account that this process runs as, in `arena`.
const char *batch_this_user(Arena *arena);
