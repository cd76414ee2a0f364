// A WfFormat instance. It says how long each task took and on which machine, but seldom when.
#include <string.h>

#include "base/json/stream.h"
#include "format/log/readers.h"
#include "format/wfformat/extension.h"
#include "format/workflow_reader.h"
#include "model/pool/slots.h"

typedef struct {
    int64_t start_us;
    double cpu_percent, memory_bytes, read_bytes, written_bytes;
    uint32_t site;
} Execution;

typedef struct {
    JobLog *log;
    JsonStream stream;
    Execution *executions; // for each task
    double makespan_s;
    Date began;
    bool is_own; // wattflow wrote it, so its ids are encoded
    Text decoded;
} Reader;

static const Execution unknown = {NO_TIME, NAN, NAN, NAN, NAN, NO_INDEX};

static Date read_date(JsonStream *stream)
{
    const char *text = json_read_text(stream);
    Date date;
    return text && !date_parse(text, DATE_MONTH_FIRST, &date) ? date : (Date){.unix_us = NO_TIME};
}

static uint32_t read_site(Reader *reader)
{
    const char *name = json_read_text(&reader->stream);
    return name && *name ? job_log_site(reader->log, name) : NO_INDEX;
}

// `task` is NO_INDEX if its id must tell.
static void read_task(Reader *reader, uint32_t task)
{
    JsonStream *stream = &reader->stream;
    Execution execution = unknown;
    for (json_open_map(stream); json_next_key(stream);) {
        if (json_key_is(stream, "id")) {
            const char *name = json_read_text(stream);
            if (name && task == NO_INDEX)
                task = names_find(&reader->log->workflow->task_names,
                                  reader->is_own ? id_decode(&reader->decoded, name) : name);
        } else if (json_key_is(stream, "machine")) {
            execution.site = read_site(reader);
        } else if (json_key_is(stream, "machines")) {
            for (json_open_list(stream); json_next_item(stream);)
                execution.site = read_site(reader);
        } else if (json_key_is(stream, "executedAt")) {
            execution.start_us = read_date(stream).unix_us;
        } else if (json_key_is(stream, "avgCPU")) {
            execution.cpu_percent = json_read_number(stream);
        } else if (json_key_is(stream, "memoryInBytes")) {
            execution.memory_bytes = json_read_number(stream);
        } else if (json_key_is(stream, "memory")) {
            execution.memory_bytes = 1000 * json_read_number(stream);
        } else if (json_key_is(stream, "readBytes")) {
            execution.read_bytes = json_read_number(stream);
        } else if (json_key_is(stream, "writtenBytes")) {
            execution.written_bytes = json_read_number(stream);
        } else {
            json_skip(stream);
        }
    }
    if (task < reader->log->workflow->graph.task_count)
        reader->executions[task] = execution;
}

static void read_machine(Reader *reader)
{
    JsonStream *stream = &reader->stream;
    uint32_t site = NO_INDEX;
    double cores = 0;
    for (json_open_map(stream); json_next_key(stream);) {
        if (json_key_is(stream, "nodeName")) {
            site = read_site(reader);
        } else if (json_key_is(stream, "cpu")) {
            for (json_open_map(stream); json_next_key(stream);)
                if (json_key_is(stream, "coreCount") || json_key_is(stream, "count"))
                    cores = json_read_number(stream);
                else
                    json_skip(stream);
        } else {
            json_skip(stream);
        }
    }
    if (site != NO_INDEX)
        reader->log->sites.items[site] = (Site){NULL, cores >= 1 && cores < 1e5 ? (uint32_t)cores : 0, true};
}

// The same keys stand under "workflow" up to version 1.4, and under its "execution" from 1.5 on.
// The earlier tasks go by their place in the list, since their names may repeat.
static void read_map(Reader *reader, bool has_ids)
{
    JsonStream *stream = &reader->stream;
    for (json_open_map(stream); json_next_key(stream);) {
        if (json_key_is(stream, "workflow") || json_key_is(stream, "execution")) {
            read_map(reader, json_key_is(stream, "execution"));
        } else if (json_key_is(stream, "tasks") || json_key_is(stream, "jobs")) {
            json_open_list(stream);
            for (uint32_t task = 0; json_next_item(stream); task++)
                read_task(reader, has_ids ? NO_INDEX : task);
        } else if (json_key_is(stream, "machines")) {
            for (json_open_list(stream); json_next_item(stream);)
                read_machine(reader);
        } else if (json_key_is(stream, "makespanInSeconds") || json_key_is(stream, "makespan")) {
            reader->makespan_s = json_read_number(stream);
        } else if (json_key_is(stream, "executedAt")) {
            reader->began = read_date(stream);
        } else {
            reader->is_own |= json_key_is(stream, "wattflow");
            json_skip(stream);
        }
    }
}

static double runtime_of(const Workflow *workflow, uint32_t task)
{
    double seconds = workflow->runtime_s ? workflow->runtime_s[task] : NAN;
    return workflow->graph.needs[task].role == ROLE_WORK && seconds < 1e9 ? seconds : NAN;
}

static int64_t span_of(const Workflow *workflow, uint32_t task)
{
    return us_from_seconds(fmax(runtime_of(workflow, task), 0));
}

// Starts each task as soon as its parents and its machine allow. Returns the end of the last.
static int64_t lay_out(Reader *reader)
{
    const JobLog *log = reader->log;
    const Graph *graph = &log->workflow->graph;
    uint32_t *waiting = NEW(uint32_t, graph->task_count);
    Heap ready = {0}, *busy = NEW(Heap, log->sites.count);
    int64_t last_us = 0;
    for (uint32_t task = 0; task < graph->task_count; task++) {
        reader->executions[task].start_us = 0;
        if (!(waiting[task] = lists_length(&graph->parents, task)))
            heap_push(&ready, 0, task);
    }
    while (ready.count > 0) {
        uint32_t task = (uint32_t)heap_pop(&ready).value;
        Execution *own = &reader->executions[task];
        int64_t span_us = span_of(log->workflow, task);
        if (own->site != NO_INDEX) {
            uint32_t size = log->sites.items[own->site].cores, cores = graph->needs[task].cores;
            own->start_us = slots_take(&busy[own->site], size, cores, own->start_us);
            slots_hold(&busy[own->site], size, cores, own->start_us + span_us);
        }
        int64_t end_us = own->start_us + span_us < NEVER_US / 4 ? own->start_us + span_us : NEVER_US / 4;
        last_us = end_us > last_us ? end_us : last_us;
        for (uint32_t i = graph->children.start[task]; i < graph->children.start[task + 1]; i++) {
            Execution *child = &reader->executions[graph->children.items[i]];
            child->start_us = end_us > child->start_us ? end_us : child->start_us;
            if (--waiting[graph->children.items[i]] == 0)
                heap_push(&ready, child->start_us, graph->children.items[i]);
        }
    }
    for (size_t site = 0; site < log->sites.count; site++)
        vec_free(&busy[site]);
    vec_free(&ready);
    free(busy);
    free(waiting);
    return last_us;
}

// The starts are spread to fill the recorded makespan.
static void invent_starts(Reader *reader)
{
    JobLog *log = reader->log;
    int64_t last_us = lay_out(reader),
            began_us = reader->began.unix_us == NO_TIME ? 0 : reader->began.unix_us;
    int64_t makespan_us =
        reader->makespan_s > 0 && reader->makespan_s < 1e9 ? us_from_seconds(reader->makespan_s) : 0;
    double stretch = last_us > 0 ? fmax((double)makespan_us / (double)last_us, 1) : 1;
    for (uint32_t task = 0; task < log->workflow->graph.task_count; task++)
        reader->executions[task].start_us =
            began_us + llround((double)reader->executions[task].start_us * stretch);
    job_log_include(log, began_us);
    job_log_include(log, began_us + makespan_us);
    notes_add(&log->notes, NOWHERE, "the instance has no start times, so they are estimated from its edges%s",
              last_us <= makespan_us || !makespan_us ? "" : ", which take longer than its stated makespan");
}

static int add_jobs(Reader *reader, const char *path, Error *error)
{
    JobLog *log = reader->log;
    const Workflow *workflow = log->workflow;
    for (uint32_t task = 0; task < workflow->graph.task_count; task++) {
        const TaskNeeds *needs = &workflow->graph.needs[task];
        const Execution *execution = &reader->executions[task];
        LogEntry entry = log_entry((Place){path, workflow->tasks[task].line});
        entry.name = names_at(&workflow->task_names, task);
        entry.kind = workflow->graph.kind_names[needs->kind];
        entry.host = execution->site == NO_INDEX ? NULL : names_at(&log->site_names, execution->site);
        entry.seconds = runtime_of(workflow, task);
        entry.cores = needs->cores;
        entry.job.start_us = isnan(entry.seconds) ? NO_TIME : execution->start_us;
        entry.job.usage =
            (Usage){execution->cpu_percent >= 0 ? execution->cpu_percent / 100 * entry.seconds : NAN,
                    execution->memory_bytes, execution->read_bytes, execution->written_bytes};
        if (needs->role != ROLE_JOIN && job_log_add(log, &entry, error) < 0)
            return -1;
    }
    return log->ran > 0 ? 0 : error_set(error, ERROR_INPUT, "%s records no run: no task has a runtime", path);
}

int instance_read(JobLog *log, Input *input, Error *error)
{
    if (log->format)
        return error_set(error, ERROR_INPUT, "%s is a whole run, so import it alone", input->path);
    log->format = "wfformat";
    log->cpu_field = "avgCPU";
    log->host_field = "machines";
    if (input_rewind(input, error) < 0 || !(log->workflow = workflow_read(input->path, error)))
        return -1;
    uint32_t count = log->workflow->graph.task_count;
    Reader reader = {
        .log = log, .executions = NEW(Execution, count), .makespan_s = NAN, .began.unix_us = NO_TIME};
    for (uint32_t task = 0; task < count; task++)
        reader.executions[task] = unknown;
    json_stream_begin(&reader.stream, input, error);
    read_map(&reader, false);
    int result = json_stream_end(&reader.stream);
    bool has_starts = true;
    for (uint32_t task = 0; task < count; task++) {
        Execution *execution = &reader.executions[task];
        has_starts &= execution->start_us != NO_TIME || isnan(runtime_of(log->workflow, task));
        execution->site = log->sites.count == 1 ? 0 : execution->site;
    }
    if (!has_starts)
        invent_starts(&reader);
    result = result < 0 ? -1 : add_jobs(&reader, input->path, error);
    free(reader.executions);
    vec_free(&reader.decoded);
    return result;
}
