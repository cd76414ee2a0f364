// Snakemake keeps a file of metadata for each output, with its job's rule, inputs and times. A benchmark file
// has one job's CPU time and memory, but neither its name nor when it ran.
#include <fts.h>
#include <string.h>
#include <sys/stat.h>

#include "base/json/stream.h"
#include "base/text.h"
#include "format/log/readers.h"
#include "model/workflow/builder.h"

#define METADATA "/metadata/"

typedef struct {
    JobLog *log;
    WorkflowBuilder builder;
    Names job_keys;
    VEC(LogEntry) jobs; // by the builder's task
    VEC(LogEntry) benchmarks;
    Arena arena;
} Reader;

typedef struct {
    const char *rule, *hash;
    double start_s, end_s;
    Indices inputs;
} Metadata;

bool snakemake_is_benchmark(const TableReader *table)
{
    return table_column(table, "s") != NO_INDEX && table_column(table, "hms") != NO_INDEX;
}

// The file's name is its output's in URL-safe Base64. A long one is cut into folders that begin with @.
static const char *decode_output(Arena *arena, const char *encoded)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    char *name = arena_copy_text(arena, encoded), *end = name;
    for (uint32_t bits = 0, count = 0; *encoded; encoded++) {
        const char *digit = strchr(digits, *encoded);
        if (!digit)
            continue;
        bits = (bits << 6 | (uint32_t)(digit - digits)) & 0xffff;
        if ((count += 6) >= 8)
            *end++ = (char)(bits >> (count -= 8));
    }
    *end = '\0';
    return name;
}

static const char *copy_text(Reader *reader, JsonStream *stream)
{
    const char *text = json_read_text(stream);
    return text ? arena_copy_text(&reader->arena, text) : NULL;
}

static int parse_metadata(Reader *reader, Input *input, Metadata *metadata, Error *error)
{
    JsonStream stream;
    json_stream_begin(&stream, input, error);
    for (json_open_map(&stream); json_next_key(&stream);) {
        if (json_key_is(&stream, "rule")) {
            metadata->rule = copy_text(reader, &stream);
        } else if (json_key_is(&stream, "job_hash")) {
            metadata->hash = copy_text(reader, &stream);
        } else if (json_key_is(&stream, "starttime")) {
            metadata->start_s = json_read_number(&stream);
        } else if (json_key_is(&stream, "endtime")) {
            metadata->end_s = json_read_number(&stream);
        } else if (json_key_is(&stream, "input")) {
            for (json_open_list(&stream); json_next_item(&stream);) {
                const char *name = json_read_text(&stream);
                if (name)
                    vec_push(&metadata->inputs, builder_file(&reader->builder, name));
            }
        } else {
            json_skip(&stream);
        }
    }
    return json_stream_end(&stream);
}

static int64_t time_of(double unix_s)
{
    return unix_s > 0 && unix_s < 1e11 ? us_from_seconds(unix_s) : NO_TIME;
}

// A hash can come again in a later run, so the start must agree too.
static uint32_t find_job(Reader *reader, const Metadata *metadata, const char *path, const char *output)
{
    char *key = text_format("%s %s", metadata->rule, metadata->hash ? metadata->hash : output);
    uint32_t task = names_find(&reader->job_keys, key);
    int64_t start_us = task < reader->jobs.count ? reader->jobs.items[task].job.start_us : NO_TIME;
    if (task != NO_INDEX && !(start_us != NO_TIME && fabs(us_to_seconds(start_us) - metadata->start_s) > 5)) {
        free(key);
        return task;
    }
    names_intern(&reader->job_keys, task == NO_INDEX ? key : path);
    free(key);
    char *name = text_format("%s (%s)", metadata->rule, output);
    LogEntry entry = log_entry((Place){arena_copy_text(&reader->arena, path), 0});
    entry.name = arena_copy_text(&reader->arena, name);
    entry.kind = metadata->rule;
    entry.job.start_us = time_of(metadata->start_s);
    if ((task = builder_add_task(&reader->builder, name, 0, 0)) != NO_INDEX) {
        builder_set_kind(&reader->builder, task, entry.kind);
        vec_push(&reader->jobs, entry);
    }
    free(name);
    return task;
}

static int read_metadata(Reader *reader, const char *path, const char *encoded, Error *error)
{
    Input input;
    Metadata metadata = {.start_s = NAN, .end_s = NAN};
    int result = input_open(&input, path, error) < 0 ? -1 : parse_metadata(reader, &input, &metadata, error);
    const char *output = decode_output(&reader->arena, encoded);
    if (result == 0 && !metadata.rule)
        notes_add(&reader->log->notes, (Place){path, 0},
                  "the job that makes %s did not finish, and is left out", output);
    uint32_t task = result == 0 && metadata.rule ? find_job(reader, &metadata, path, output) : NO_INDEX;
    if (task < reader->jobs.count) {
        // The end is the output's date, which a copy may have kept from long before.
        Job *job = &reader->jobs.items[task].job;
        int64_t end_us = time_of(fmax(metadata.end_s, metadata.start_s));
        job->end_us = end_us > job->end_us ? end_us : job->end_us;
        builder_add_output(&reader->builder, task, builder_file(&reader->builder, output));
        for (size_t i = 0; i < metadata.inputs.count; i++)
            builder_add_input(&reader->builder, task, metadata.inputs.items[i]);
    } else if (result == 0 && metadata.rule) {
        result = error_set(error, ERROR_INPUT, "%s: the metadata of %s is there twice", path, output);
    }
    vec_free(&metadata.inputs);
    input_close(&input);
    return result;
}

// Each row is one repeat of the job. Sizes are in MiB.
static int add_repeat(TableReader *table, LogEntry *entry, Error *error)
{
    static const char *const keys[] = {"s", "cputime", "meanload", "maxrss", "ioin", "ioout", "threads"};
    double figures[COUNT_OF(keys)];
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (table_quantity(table, table_column(table, keys[i]), QUANTITY_NUMBER, &figures[i], error) < 0)
            return -1;
    if (!(figures[0] >= 0))
        return table_refuse(table, error, "the benchmark has no time");
    Usage *usage = &entry->job.usage;
    entry->seconds += figures[0];
    usage->cpu_s += isnan(figures[1]) ? figures[2] / 100 * figures[0] : figures[1];
    usage->peak_memory_bytes = fmax(usage->peak_memory_bytes, figures[3] * 0x1p20);
    usage->read_bytes += figures[4] * 0x1p20;
    usage->written_bytes += figures[5] * 0x1p20;
    entry->cores = figures[6];
    return 0;
}

// Without a rule's name, the kind is the file's folder, or else its name up to the first dot.
static const char *benchmark_kind(Arena *arena, const char *path)
{
    const char *name = basename(path), *folder = name > path ? name - 1 : path;
    while (folder > path && folder[-1] != '/')
        folder--;
    bool names_rule = name - folder > 1 && *folder != '.' && !text_starts_with(folder, "bench");
    return names_rule ? arena_copy_bytes(arena, folder, (size_t)(name - folder - 1))
                      : arena_copy_bytes(arena, name, strcspn(name, "."));
}

static LogEntry begin_benchmark(Reader *reader, const char *path, uint32_t line)
{
    LogEntry entry = log_entry((Place){arena_copy_text(&reader->arena, path), line});
    entry.name = entry.place.file;
    entry.kind = benchmark_kind(&reader->arena, path);
    entry.seconds = 0;
    entry.job.usage = (Usage){0, NAN, 0, 0};
    return entry;
}

static void end_benchmark(Reader *reader, LogEntry entry)
{
    entry.job.usage.cpu_s = entry.job.usage.cpu_s >= 0 ? entry.job.usage.cpu_s : NAN;
    vec_push(&reader->benchmarks, entry);
}

// Benchmarks are often joined into one table, whose rows then say which job they are of.
static char *job_of_row(const TableReader *table)
{
    static const char *const keys[] = {"rulename rule", "jobid", "wildcards", "sample"};
    Text job = {0};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *cell = table_text(table, table_column(table, keys[i]));
        text_add_format(&job, "%s\n", cell ? cell : "");
    }
    return (char *)text_string(&job);
}

static int read_benchmark(Reader *reader, const char *path, bool was_named, Error *error)
{
    TableReader table;
    int more = table_open(&table, path, error);
    if (more < 0 || !snakemake_is_benchmark(&table)) {
        table_close(&table);
        if (was_named && more == 0)
            error_set(error, ERROR_INPUT, "%s is no Snakemake benchmark, as the files before it are", path);
        return was_named ? -1 : 0;
    }
    LogEntry entry = begin_benchmark(reader, path, table.line + 1);
    char *job = NULL;
    while (more == 0 && (more = table_next(&table, error)) > 0) {
        char *previous = job;
        job = job_of_row(&table);
        if (previous && strcmp(previous, job) != 0) {
            end_benchmark(reader, entry);
            entry = begin_benchmark(reader, path, table.line);
        }
        free(previous);
        const char *rule = table_text(&table, table_column(&table, "rulename rule"));
        entry.kind = rule ? arena_copy_text(&reader->arena, rule) : entry.kind;
        more = add_repeat(&table, &entry, error);
    }
    if (more == 0 && !job)
        notes_add(&reader->log->notes, (Place){path, table.line},
                  "the benchmark has no rows, so it takes no time");
    notes_on_table_end(&reader->log->notes, &table);
    end_benchmark(reader, entry);
    free(job);
    table_close(&table);
    return more;
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool is_worth_entering(const FTSENT *folder)
{
    if (folder->fts_level == 0 || strcmp(folder->fts_name, ".snakemake") == 0)
        return true;
    size_t above = (size_t)(folder->fts_pathlen - folder->fts_namelen);
    bool in_state = above >= 11 && text_starts_with(folder->fts_path + above - 11, ".snakemake/");
    return in_state ? strcmp(folder->fts_name, "metadata") == 0 : *folder->fts_name != '.';
}

static int read_found(Reader *reader, const FTSENT *file, Error *error)
{
    const char *path = file->fts_path, *encoded = strstr(path, ".snakemake" METADATA);
    if (encoded)
        return read_metadata(reader, path, encoded + strlen(".snakemake" METADATA), error);
    if (strncmp(path, &METADATA[1], strlen(METADATA) - 1) == 0)
        return read_metadata(reader, path, path + strlen(METADATA) - 1, error);
    bool may_be_one = file->fts_level == 0 || file->fts_statp->st_size < 1 << 16;
    return may_be_one ? read_benchmark(reader, path, file->fts_level == 0, error) : 0;
}

static int walk(Reader *reader, const char *path, Error *error)
{
    FTS *tree =
        fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_names);
    int result = tree ? 0 : error_from_errno(error, ERROR_INPUT, "cannot read %s", path);
    for (FTSENT *found; result == 0 && (found = fts_read(tree));) {
        if (found->fts_info == FTS_D && !is_worth_entering(found))
            fts_set(tree, found, FTS_SKIP);
        else if (found->fts_info == FTS_F)
            result = read_found(reader, found, error);
        else if (found->fts_info == FTS_DNR || found->fts_info == FTS_NS || found->fts_info == FTS_ERR)
            result = error_set(error, ERROR_INPUT, "cannot read %s: %s", found->fts_path,
                               strerror(found->fts_errno));
    }
    if (tree)
        fts_close(tree);
    return result;
}

// The rule that is its kind, or else the longest that its path names.
static uint32_t rule_of_benchmark(const Names *rules, const LogEntry *benchmark)
{
    uint32_t best = names_find(rules, benchmark->kind);
    size_t longest = best == NO_INDEX ? 0 : SIZE_MAX;
    for (uint32_t rule = 0; longest != SIZE_MAX && rule < rules->list.count; rule++)
        if (strlen(names_at(rules, rule)) > longest && strstr(benchmark->name, names_at(rules, rule)))
            longest = strlen(names_at(rules, best = rule));
    return best;
}

// Both heaps are of one rule, by duration. Each benchmark goes to the job that took about as long.
static void pair_up(Reader *reader, Heap *jobs, Heap *benchmarks)
{
    while (benchmarks->count > 0) {
        HeapItem own = heap_pop(benchmarks);
        const LogEntry *benchmark = &reader->benchmarks.items[own.value];
        if (jobs->count == 0) {
            notes_add(&reader->log->notes, benchmark->place,
                      "no job in the metadata is left for this benchmark, so it is not used");
            continue;
        }
        HeapItem nearest = heap_pop(jobs);
        while (jobs->count > benchmarks->count &&
               llabs(jobs->items[0].key - own.key) <= llabs(nearest.key - own.key))
            nearest = heap_pop(jobs);
        LogEntry *job = &reader->jobs.items[nearest.value];
        job->seconds = benchmark->seconds;
        job->cores = benchmark->cores;
        job->job.usage = benchmark->job.usage;
    }
}

static void apply_benchmarks(Reader *reader)
{
    const Names *rules = &reader->builder.workflow->kind_names;
    size_t count = rules->list.count + 1; // the last is for benchmarks of no rule
    Heap *jobs = NEW(Heap, count), *benchmarks = NEW(Heap, count);
    for (size_t i = 0; i < reader->jobs.count; i++) {
        const LogEntry *job = &reader->jobs.items[i];
        if (job->job.start_us != NO_TIME && job->job.end_us != NO_TIME)
            heap_push(&jobs[names_find(rules, job->kind)], job->job.end_us - job->job.start_us, i);
    }
    for (size_t i = 0; i < reader->benchmarks.count; i++) {
        const LogEntry *benchmark = &reader->benchmarks.items[i];
        uint32_t rule = rule_of_benchmark(rules, benchmark);
        heap_push(&benchmarks[rule == NO_INDEX ? count - 1 : rule], us_from_seconds(benchmark->seconds), i);
    }
    for (size_t rule = 0; rule < count; rule++) {
        pair_up(reader, &jobs[rule], &benchmarks[rule]);
        vec_free(&jobs[rule]);
        vec_free(&benchmarks[rule]);
    }
    free(jobs);
    free(benchmarks);
}

static int add_jobs(Reader *reader, Error *error)
{
    JobLog *log = reader->log;
    if (reader->jobs.count > 0)
        apply_benchmarks(reader);
    if (reader->jobs.count == 0 && reader->benchmarks.count > 1)
        notes_add(&log->notes, NOWHERE,
                  "benchmarks have no dates, so their jobs are put one after another; the folder that holds "
                  ".snakemake has the true times");
    log->clock = reader->jobs.count > 0 ? CLOCK_ZONED : CLOCK_NONE;
    for (size_t i = 0; i < (reader->jobs.count ? reader->jobs.count : reader->benchmarks.count); i++)
        if (job_log_add(log, reader->jobs.count ? &reader->jobs.items[i] : &reader->benchmarks.items[i],
                        error) < 0)
            return -1;
    return 0;
}

int snakemake_read(JobLog *log, const char *const *paths, size_t count, Error *error)
{
    if (job_log_set_format(log, "snakemake", paths[0], error) < 0)
        return -1;
    log->cpu_field = "cpu_time (from benchmark files)";
    log->cores_field = "threads (from --benchmark-extended)";
    Reader reader = {.log = log};
    builder_begin(&reader.builder, "Snakefile", "snakemake", ".");
    builder_source(&reader.builder, paths[0]);
    int result = 0;
    for (size_t i = 0; result == 0 && i < count; i++)
        result = walk(&reader, paths[i], error);
    result = result < 0 ? -1 : add_jobs(&reader, error);
    builder_link_files(&reader.builder, LINK_SOLE_WRITERS);
    Workflow *workflow = builder_finish(&reader.builder);
    if (reader.jobs.count > 0 && workflow->graph.order)
        log->workflow = workflow;
    else
        workflow_destroy(workflow);
    names_free(&reader.job_keys);
    vec_free(&reader.jobs);
    vec_free(&reader.benchmarks);
    arena_free(&reader.arena);
    return result;
}
