// What the readers of logs share.
#pragma once

#include "base/table/reader.h"
#include "format/log/job_log.h"

// A job as its reader found it. Any two of start, end and `seconds` give the third.
typedef struct {
    Job job;
    Place place;
    const char *name;
    const char *kind;           // NULL to take it from the name
    const char *host, *address; // may be NULL
    const char *user, *account; // may be NULL
    double seconds;             // that it ran for
    double cores, gpus, memory_bytes;
    uint64_t id;          // tells jobs of one name apart, or 0
    bool has_local_times; // its dates name no zone
    bool is_chore;        // of the kind that runs on a submit host
} LogEntry;

LogEntry log_entry(Place place);
int job_log_add(JobLog *log, const LogEntry *entry, Error *error);
uint32_t job_log_site(JobLog *log, const char *host);
// After the last job: notes the figures that only some jobs lack.
void job_log_tell_gaps(JobLog *log);
// Widens the run to take in that time.
void job_log_include(JobLog *log, int64_t time_us);
// Fails if an earlier file was of another format.
int job_log_set_format(JobLog *log, const char *format, const char *path, Error *error);

int condor_jobs_read(JobLog *log, Input *input, Error *error);
// After the last file: adds the jobs that event logs leave open, unless `result` is a failure already.
int condor_jobs_close(JobLog *log, int result, Error *error);
int instance_read(JobLog *log, Input *input, Error *error);
// By a file's first block, or by a table's header. Either `input` or `table` is NULL.
bool condor_history_recognise(const char *start);
bool condor_history_recognise_table(const TableReader *table);
int condor_history_read(JobLog *log, Input *input, TableReader *table, Error *error);
// Benchmark files, and folders that hold them or Snakemake's metadata.
int snakemake_read(JobLog *log, const char *const *paths, size_t count, Error *error);
bool snakemake_is_benchmark(const TableReader *table);

// Each takes a table whose header it recognises.
bool nextflow_recognise(const TableReader *table);
int nextflow_read(JobLog *log, TableReader *table, Error *error);
bool sacct_recognise(const TableReader *table);
int sacct_read(JobLog *log, TableReader *table, Error *error);
int job_table_read(JobLog *log, TableReader *table, Error *error);

// status.c: sets the entry's state and outcome from a word such as COMPLETED or OUT_OF_MEMORY, or from the
// exit status if `word` is NULL.
int entry_set_status(LogEntry *entry, const TableReader *table, const char *word, Error *error);
// "1", or Slurm's "0:9" for a signal. NULL gives 0.
int32_t exit_status_of(const char *text);
