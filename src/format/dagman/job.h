// What one job of a submit description runs, and how.
#pragma once

#include "format/dagman/submit.h"

// A zeroed Job is ready to fill, and may be filled again. Texts are NULL where the description has none.
typedef struct {
    Words command;     // the program's path is as the description has it, from the node's folder
    Words environment; // NAME=VALUE, or a bare NAME to be inherited
    bool inherits_environment;
    const char *folder; // from the node's folder; the other paths start from here
    const char *stdin_path, *stdout_path, *stderr_path;
    const char *transformation, *requirements;
    double cores, gpus, memory_mib, priority; // NAN if not stated
    uint32_t max_retries;
    int success_status; // the exit status that ends those retries
    bool is_noop, runs_elsewhere;

    bool uses_scratch, transfers_program, preserves_paths, transfers_only_on_success;
    const char *transfer_inputs, *transfer_outputs, *remaps; // with no `transfer_outputs`, every new file

    Text values[KEY_COUNT];
    Text inherit_list; // the last getenv list, and the names that it picked
    Words inherited;
} Job;

// Reads the job that is selected. What cannot be honoured is noted as a problem.
void job_read(Job *job, Submit *submit);
void job_free(Job *job);

// Both of HTCondor's syntaxes: in double quotes the newer, else the older. They return a fault, or NULL.
const char *job_split_arguments(const char *text, Words *words);
const char *job_split_environment(const char *text, Words *words);
