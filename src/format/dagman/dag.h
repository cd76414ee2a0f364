// DAGMan's language, as its manual and HTCondor 23 have it. Like DAGMan, this reads a file twice: first for
// its nodes, and then for all that refers to them.
#pragma once

#include "format/dagman/job.h"
#include "format/reading.h"

// Whether a file that begins so is a DAG.
bool dag_recognise(const char *start);

// What follows is shared by the reader's files.

enum {
    MOST_APPLICATIONS = 25000000
};

typedef struct {
    const char *command;
    const char *debug_file, *debug_streams;
    int32_t defer_status; // or NO_STATUS
    int32_t defer_s;
    Place place;
} Script;

// What few nodes have. Nodes share one for as long as they are told the same.
typedef struct {
    const Script *pre, *post;
    int32_t skip_status, refusing_status, aborting_status; // or NO_STATUS
    int32_t abort_result;                                  // or NO_STATUS
} Extras;

static const Extras no_extras = {NULL, NULL, NO_STATUS, NO_STATUS, NO_STATUS, NO_STATUS};

// One for each task, joins included.
typedef struct {
    const Var *vars;
    const Extras *extras; // or NULL
    uint32_t source;      // into Dag.sources; for a sub-DAG or a join, NO_INDEX
    uint32_t folder : 24; // into Dag.folders
    uint32_t has_parent : 1, has_child : 1, is_noop : 1, is_done : 1, is_rescued : 1;
} Node;

// A submit file, or a description in the DAG itself.
typedef struct {
    Description *description; // of a file, only while its nodes are being turned into tasks
    uint32_t nodes_left;
    bool is_missing;
} Source;

typedef struct {
    bool is_input;
    uint32_t number, task;
} Pin;
typedef VEC(Pin) Pins;

typedef struct {
    Indices initial, terminal;
    Pins pins;
} Splice;

// The top DAG or a splice, with the files that it includes.
typedef struct {
    const char *prefix; // of its nodes' names
    const char *folder; // from the working folder
    Indices nodes;      // its own, which ALL_NODES stands for
    Names splice_names, description_names;
    VEC(Splice) splices;
    Indices descriptions; // into Dag.sources
    Names file_words;
    Pairs unsettled; // (task, file word), while a word may yet turn out to be a description's name
    Pins pins;
} Scope;

typedef struct {
    Reading *reading;
    Scope *scope;
    Place place;
    uint32_t file; // the place's, as the builder numbers it
    Submit submit;
    VEC(Node) nodes;
    Names source_names, folders, categories;
    VEC(Source) sources;
    Arena arena;
    Text name, path;
    Indices category_limits; // NO_INDEX where there is none
    Indices parents, children, chosen;
    Words environment;   // from ENV SET
    size_t applications; // of a line to a node that it does not name, through ALL_NODES or a splice
    uint32_t job_limit;
    bool has_final, in_rescue, always_runs_post, appends_vars;
} Dag;

#define DAG_NOTE(dag, level, ...) problems_add((dag)->reading->problems, level, (dag)->place, __VA_ARGS__)

// Fails for files that include each other in a loop, or that add up to more than the limits.
int dag_check_size(Reading *reading);
// Reads a line of the second pass, whose keyword has been cut off. False if there is no such keyword.
bool dag_read_command(Dag *dag, const char *keyword, char *rest);
bool dag_is_command(const char *keyword, size_t length);
// These two return false for a line of the wrong form.
bool dag_read_parents(Dag *dag, char *rest);
bool dag_read_connect(Dag *dag, char *rest);
void dag_read_config(Dag *dag, char *rest);
// The name with its scope's prefix, valid until the next call.
const char *dag_scoped_name(Dag *dag, const char *name);
// The node's task; or it notes the problem and returns NO_INDEX.
uint32_t dag_find_node(Dag *dag, const char *name);
// A file of the current scope, as this process must spell it. Valid until the next call.
const char *dag_path(Dag *dag, const char *name);
// Gives each node its command and needs.
int dag_make_tasks(Dag *dag);
