// The node runner: a DAGMan node's PRE script, jobs and POST script, as one task whose exit status is the
// node's result. model/workflow/node_steps.h lists its arguments. It speaks only to the task's standard
// error.
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "format/dagman/job.h"
#include "model/workflow/node_steps.h"

// A result is an exit status, minus a signal, or one of these, which are DAGMan's own.
enum {
    RESULT_NOT_STARTED = -1001,
    RESULT_SKIPPED = -1004,
};

typedef struct {
    const char *command; // NULL if there is none
    const char *defer, *debug;
} NodeScript;

typedef struct {
    const char *values[STEP_WORD_COUNT]; // the last of each word, or NULL
    NodeScript pre, post;
    Description description;
    const Var *vars;
    Submit submit;
    Problems problems;
    Arena arena;

    int pre_result, job_result;
    uint32_t job_count, aborted_count;
    uint32_t exit_counts[UINT8_MAX + 1];
} Node;

// The value of a word that is a number, or 0.
uint32_t node_number(const Node *node, StepWord word);
void node_complain(const char *format, ...) PRINTF_LIKE(1, 2);
// Changes the working folder, or complains.
int node_enter(const char *folder);

// process.c
// Set once the task is told to stop. The signal is passed on to the process that is being waited for.
extern volatile sig_atomic_t stop_signal;
void process_catch_signals(void);
// Runs a program to its end, and returns its result. `streams` are descriptors, or -1 to inherit.
int process_run(const char *const *words, const char *const *environment, const int streams[3]);
int process_result(int wait_status);
// Ends this process so that its parent sees the result.
_Noreturn void process_exit(int result);

// script.c
int script_run(const Node *node, const NodeScript *script);

// jobs.c
// Returns the result of the first job that fails, or 0.
int jobs_run(Node *node);

// scratch.c
typedef struct {
    const Job *job;
    char *path;   // absolute
    Names before; // each file's name, size and time, once the inputs were in
} Scratch;
// Both work from the job's own folder. The first leaves the program's path in the scratch folder in
// `program`.
int scratch_fill(Scratch *scratch, Text *program);
int scratch_bring_back(const Scratch *scratch);
void scratch_remove(const Scratch *scratch);
