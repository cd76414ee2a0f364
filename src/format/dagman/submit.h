// HTCondor's submit descriptions: their statements, and the jobs that they queue.
#pragma once

#include "format/command.h"
#include "format/dagman/keys.h"
#include "format/dagman/lines.h"
#include "format/dagman/macros.h"

enum {
    MOST_JOBS_A_NODE = 1000000
};

typedef enum {
    STATEMENT_SET,
    STATEMENT_IF,
    STATEMENT_ELIF,
    STATEMENT_ELSE,
    STATEMENT_ENDIF,
    STATEMENT_INCLUDE,
    STATEMENT_QUEUE,
} StatementKind;

typedef struct {
    StatementKind kind;
    uint32_t key;
    const char *text; // the value, the condition, the file or the queue's arguments
    Place place;
} Statement;

// A zeroed Description is empty.
typedef struct {
    VEC(Statement) statements;
    Text text; // holds the statements' texts
    Place place;
    bool is_inline; // and so needs no queue statement
} Description;

// One name="value" of a VARS line.
typedef struct Var {
    const struct Var *earlier;
    const char *value;
    uint32_t key;
    bool is_appended; // it overrides the description
} Var;

// What a description's queue statement asks for: `count` jobs for each item.
typedef struct {
    uint32_t count;
    Indices keys; // of the macros that an item fills
    Words items;
    const char *item; // the last that was used
    uint32_t item_index;
} Queue;

// What DAGMan tells a node's jobs.
typedef struct {
    const char *name;
    const char *folder; // that the description is submitted from, as this process must spell it
    const Var *vars;    // the last first
    uint32_t dag_id, cluster, retry, dag_status, failed_count;
    bool may_lack_files; // something runs before it that may yet make them
} NodeFacts;

typedef struct {
    Macros macros;
    Queue queue;
    VEC(const Var *) vars;
    VEC(Description *) included;
    Text text;
    const NodeFacts *node;
    const Statement *queue_statement;
    char digits[KEY_ITEM][12]; // the values of the macros that are numbers
} Submit;

void submit_begin(Submit *submit, Problems *problems);
void submit_free(Submit *submit);

// Reads to the end of the file, or to a line that begins with `closer`. Faults in it are noted as problems.
int description_read(Description *description, Submit *submit, Lines *lines, const char *closer,
                     Error *error);
int description_read_file(Description *description, Submit *submit, const char *path, Error *error);
void description_free(Description *description);

// Sets the macros as they stand at the queue statement, and returns the number of jobs.
uint32_t submit_prepare(Submit *submit, const Description *description, const NodeFacts *node);
// Sets those that tell one job from the next. Jobs are selected in order, from 0.
void submit_select(Submit *submit, uint32_t process);

// For the queue statement, which has a file of its own.
uint32_t queue_read(Submit *submit, const Statement *statement);
void queue_select_item(Submit *submit, uint32_t index);
