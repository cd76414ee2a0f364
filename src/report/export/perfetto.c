#include "report/export/perfetto.h"

#include <inttypes.h>

#include "base/containers/heap.h"
#include "base/json/json.h"
#include "record/samples.h"

// The run as a whole is the first process, then come the nodes, and then attempts on no known node.
enum {
    RUN_PROCESS = 1
};

typedef struct {
    const Digest *digest;
    FILE *file;
    Text line, sentence;
    uint32_t threads; // so far. Perfetto wants a thread's number to be unique across processes
    uint32_t findings_thread, actions_thread;
} Trace;

static uint32_t process_of(const Trace *trace, uint32_t node)
{
    size_t count = trace->digest->view->nodes.count;
    return RUN_PROCESS + 1 + (node < count ? node : (uint32_t)count);
}

// Leaves the event open for more keys.
static Text *begin_event(Trace *trace, char phase, const char *name, uint32_t process)
{
    trace->line.count = 0;
    text_add_format(&trace->line, ",\n{\"ph\":\"%c\",\"pid\":%u,\"name\":", phase, process);
    json_add_quoted(&trace->line, name);
    return &trace->line;
}

// Its last key is "args", whose map is still open.
static void end_event(Trace *trace)
{
    text_add(&trace->line, "}}");
    fputs(text_string(&trace->line), trace->file);
}

static void add_number(Text *line, const char *key, double value)
{
    if (isfinite(value))
        text_add_format(line, ",\"%s\":%.15g", key, value);
}

static void name_process(Trace *trace, uint32_t process, const char *name)
{
    text_add(begin_event(trace, 'M', "process_name", process), ",\"args\":{\"name\":");
    json_add_quoted(&trace->line, name);
    end_event(trace);
}

static uint32_t add_thread(Trace *trace, uint32_t process, const char *name)
{
    text_add_format(begin_event(trace, 'M', "thread_name", process),
                    ",\"tid\":%u,\"args\":{\"name\":", ++trace->threads);
    json_add_quoted(&trace->line, name);
    end_event(trace);
    return trace->threads;
}

static Text *begin_slice(Trace *trace, const char *name, const char *category, const Span *span,
                         uint32_t thread)
{
    Text *line = begin_event(trace, 'X', name, process_of(trace, span->node));
    text_add_format(line, ",\"tid\":%u,\"ts\":%" PRId64 ",\"dur\":%.0f,\"cat\":", thread, span->start_us,
                    (double)span->end_us - (double)span->start_us);
    json_add_quoted(line, category);
    text_add(line, ",\"args\":{");
    return line;
}

static void add_attempt(Trace *trace, const ViewAttempt *attempt, uint32_t thread)
{
    const RunView *view = trace->digest->view;
    const ViewTask *task = &view->tasks.items[attempt->task];
    Span span = {.start_us = attempt->start_us, .end_us = attempt->end_us, .node = attempt->node};
    Text *line = begin_slice(trace, task->name, names_at(&view->kinds, task->kind), &span, thread);
    text_add_format(line, "\"outcome\":\"%s\",\"cores\":%u", attempt_outcome_name(attempt), task->cores);
    add_number(line, "energy_j", attempt->energy_j);
    add_number(line, "cpu_s", attempt->cpu_s);
    add_number(line, "peak_memory_bytes", attempt->peak_memory_bytes);
    end_event(trace);
}

// Each attempt takes the lane of its node that has been free for longest, or else a new one.
static void add_attempts(Trace *trace)
{
    const ViewAttempts *attempts = &trace->digest->attempts;
    size_t node_count = trace->digest->view->nodes.count;
    Heap by_start = {0}, *lanes = NEW(Heap, node_count + 1);
    for (size_t i = 0; i < attempts->count; i++)
        heap_push(&by_start, attempts->items[i].start_us, i);
    while (by_start.count) {
        const ViewAttempt *attempt = &attempts->items[heap_pop(&by_start).value];
        Heap *own = &lanes[attempt->node == NO_INDEX ? node_count : attempt->node];
        uint32_t process = process_of(trace, attempt->node);
        if (attempt->node == NO_INDEX && own->count == 0)
            name_process(trace, process, "unknown node");
        uint32_t thread = own->count && own->items[0].key <= attempt->start_us
                              ? (uint32_t)heap_pop(own).value
                              : add_thread(trace, process, "tasks");
        heap_push(own, attempt->end_us, thread);
        add_attempt(trace, attempt, thread);
    }
    for (size_t i = 0; i <= node_count; i++)
        vec_free(&lanes[i]);
    free(lanes);
    vec_free(&by_start);
}

static void add_states(Trace *trace)
{
    const Schedule *rests = &trace->digest->rests;
    uint32_t *threads = NEW(uint32_t, trace->digest->view->nodes.count);
    for (size_t i = 0; i < rests->count; i++) {
        const Span *rest = &rests->items[i];
        if (rest->code == NODE_ON)
            continue;
        if (!threads[rest->node])
            threads[rest->node] = add_thread(trace, process_of(trace, rest->node), "state");
        begin_slice(trace, node_state_name(rest->code), "state", rest, threads[rest->node]);
        end_event(trace);
    }
    free(threads);
}

static void add_counter(Trace *trace, uint32_t process, const StoredSample *sample)
{
    if (!isfinite(sample->value))
        return;
    text_add_format(begin_event(trace, 'C', sample->channel, process), ",\"ts\":%" PRId64 ",\"args\":{",
                    sample->time_us);
    json_add_quoted(&trace->line, sample->unit);
    text_add_format(&trace->line, ":%.6g", sample->value);
    end_event(trace);
}

static void add_sample(void *trace, const StoredSample *sample)
{
    add_counter(trace, sample->node == NO_INDEX ? RUN_PROCESS : process_of(trace, sample->node), sample);
}

static void add_power(Trace *trace)
{
    const Curve *watts = &trace->digest->power.watts;
    for (uint32_t bin = 0; !isnan(view_energy_j(trace->digest->view)) && bin <= watts->bins; bin++) {
        StoredSample sample = {NO_INDEX, "power", "W", llround((double)watts->length_us * bin / watts->bins),
                               watts->values[bin - (bin == watts->bins)]};
        if (bin == 0 || bin == watts->bins || sample.value != watts->values[bin - 1])
            add_sample(trace, &sample);
    }
}

static void add_decision(Trace *trace, const Decision *decision, const char *name)
{
    uint32_t *thread = decision->is_action ? &trace->actions_thread : &trace->findings_thread;
    if (!*thread)
        *thread = add_thread(trace, RUN_PROCESS, decision->is_action ? "actions" : "findings");
    trace->sentence.count = 0;
    decision_describe(decision, trace->digest->view, &trace->sentence);
    text_add_format(begin_event(trace, 'i', name ? name : "unknown", RUN_PROCESS),
                    ",\"tid\":%u,\"ts\":%" PRId64 ",\"s\":\"t\",\"args\":{\"why\":", *thread,
                    decision->time_us);
    json_add_quoted(&trace->line, text_string(&trace->sentence));
    end_event(trace);
}

static int add_decisions(void *trace, int64_t now_us, const Observations *seen, const Decisions *decisions,
                         Error *error)
{
    (void)seen, (void)error;
    for (size_t i = 0; i < decisions->findings.count; i++) {
        Decision found = {.time_us = now_us, .has_finding = true, .finding = decisions->findings.items[i]};
        add_decision(trace, &found, finding_name(found.finding.kind));
    }
    for (size_t i = 0; i < decisions->actions.count; i++) {
        Decision done = decision_of_action(now_us, decisions, i);
        add_decision(trace, &done, action_name(done.action.kind));
    }
    return 0;
}

int perfetto_write(const Digest *digest, FILE *file, Error *error)
{
    const RunView *view = digest->view;
    // A thread with the number of a process would be taken for its main thread.
    Trace trace = {.digest = digest, .file = file, .threads = RUN_PROCESS + 1 + (uint32_t)view->nodes.count};
    fprintf(file,
            "{\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":%d,\"name\":\"process_sort_index\","
            "\"args\":{\"sort_index\":-1}}",
            RUN_PROCESS);
    name_process(&trace, RUN_PROCESS, "wattflow");
    for (uint32_t node = 0; node < view->nodes.count; node++)
        name_process(&trace, process_of(&trace, node), view->nodes.items[node].name);
    add_power(&trace);
    add_states(&trace);
    add_attempts(&trace);
    int result = stored_steps(view->run, add_decisions, &trace, error);
    if (result == 0)
        result = stored_samples(view->run, add_sample, &trace, error);
    fputs("\n]}\n", file);
    vec_free(&trace.line);
    vec_free(&trace.sentence);
    return result;
}
