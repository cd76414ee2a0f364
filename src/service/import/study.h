// One import under way, shared by the files of this folder. Times are from the start of the run.
#pragma once

#include "format/log/job_log.h"
#include "record/imported.h"
#include "service/import/import.h"

// What the jobs on a meter's nodes did between two of its readings, in core-seconds.
typedef struct {
    float first_s; // on each node's first busy core, which wakes the rest of the processor
    float further_s;
} Activity;

// A node's draw: at rest, and what its first busy core and each further one add.
typedef struct {
    double idle_w, first_w, further_w;
} Draw;

typedef struct {
    PowerChannel *channel;
    uint32_t node_count;  // that it measures together
    uint32_t node;        // the first of them
    Activity *activities; // for each reading
    Draw draw;            // of each of its nodes
} Meter;

typedef struct {
    const ImportOptions *options;
    ImportResult *result;
    JobLog log;
    PowerLog power;
    Cluster *cluster; // the result's
    Lists site_nodes; // none for a submit host
    uint32_t *node_meters;
    VEC(Meter) meters;
    const char *model;     // in words
    int64_t end_us;        // of the last task
    int64_t window_us;     // the end of the time whose energy counts
    int64_t began_unix_us; // 0 if the run has no date
    Arena arena;
} Study;

// pool.c: the nodes, and which of them each site and each channel of the power log stands for.
int pool_find_nodes(Study *study, Error *error);

// sizing.c: cores and watts for the nodes that no file describes.
int sizing_complete(Study *study, Error *error);
Draw draw_of_node(const Node *node);
void node_set_draw(Node *node, Draw draw, Arena *arena);
void node_assume_switching(Node *node);

// clocks.c: moves the power log's times to the run's, and sets the window and the date.
int clocks_align(Study *study, Error *error);

// fitting.c: gives each metered node the model that fits its readings best.
int fitting_run(Study *study, Error *error);
// The first reading after that time; or the count. `from` is where to start looking.
size_t reading_after(const PowerChannel *channel, size_t from, int64_t time_us);
// The part of its interval that lies in the window.
double reading_seconds(const Study *study, const PowerReading *reading);

// sweep.c: plays the log's jobs in order of time.
typedef struct {
    double cores, gpus; // reserved
    double load;        // cores in use
    double billed_w;    // summed over `billed` jobs, each of which was billed the whole node
    uint32_t jobs, billed;
    int64_t settled_us;
} Occupancy;

typedef struct {
    Job job;
    Occupancy each; // what it adds to each of its nodes
    uint32_t node_count, first_node;
    uint32_t task, attempt; // for the visitor, as is the mark
    double mark_j;
} Running;

typedef struct {
    // A stretch of time in which nothing changes on a node.
    void (*stretch)(void *context, uint32_t node, const Occupancy *held, int64_t to_us);
    // These may be NULL. A job that did not run has a beginning and no end.
    void (*begin)(void *context, Running *running, const char *name);
    int (*end)(void *context, const Running *running, Error *error);
} Visitor;

int sweep_run(Study *study, const Visitor *visitor, void *context, Error *error);
uint32_t running_node(const Study *study, const Running *running, uint32_t index);

// accounts.c: shares out each node's energy.
typedef struct {
    double load_j, gpu_j; // what one busy core, and one GPU, has been charged since the start
    size_t reading;
    double measured_s, modelled_s;
} NodeBooks;

typedef struct {
    Study *study;
    NodeBooks *nodes;
} Accounts;

void accounts_charge(Accounts *accounts, uint32_t index, const Occupancy *held, int64_t to_us);
// The difference between a job's marks at its end and at its start is its energy.
double accounts_mark(const Accounts *accounts, const Running *running);
// Sets each node's total and basis, and returns their sum.
Account accounts_close(Accounts *accounts);

// range.c: how far the built-in model may be off.
typedef struct {
    double least_j, most_idle_j, most_busy_j;
} Range;

void range_add(Range *range, const Running *running);
void range_close(const Range *range, Study *study);

// transcript.c: writes the jobs and their energy into the record, and fills in the summary.
int transcript_write(Study *study, Record *record, Error *error);
