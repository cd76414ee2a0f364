#include "format/flatten.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/printable.h"
#include "format/workflow_reader.h"
#include "model/workflow/builder.h"

enum {
    MOST_PARTS = 10000,
    MOST_NAME_MIB = 512,
};

// A workflow that is read once, however many tasks stand for it.
typedef struct {
    Workflow *workflow;
    uint32_t *inner; // for each task, the part that it stands for, or NO_INDEX
    double size;     // its tasks and joins when flat; 0 while it is being measured
    double name_bytes;
} Part;

typedef struct {
    Names keys;
    VEC(Part) parts;
    WorkflowBuilder builder;
    Text name;
    const char *first_missing;
    uint32_t missing_count, done_count;
    Error *error;
} Flattener;

// The tasks that come before and after all else that one task stands for.
typedef struct {
    uint32_t first, last;
} Span;

static bool is_done(const Task *task)
{
    return task_rules(task)->is_done || task_rules(task)->is_rescued;
}

static int measure(Flattener *flattener, uint32_t part, unsigned depth);

static int refuse(const Flattener *flattener, Place place, const char *what, int limit, const char *noun)
{
    return error_set(flattener->error, ERROR_INPUT, "%s:%u: %s the limit of %d%s", place.file, place.line,
                     what, limit, noun);
}

// Leaves `*part` as it is if the file is missing.
static int find_part(Flattener *flattener, const Workflow *outer, uint32_t task, unsigned depth,
                     uint32_t *part)
{
    const TaskSetting *setting = outer->tasks[task].setting;
    Text *key = &flattener->name, folder = {0};
    path_join(&folder, outer->folder, setting && setting->folder ? setting->folder : "");
    bool exists = outer->tasks[task].command &&
                  access(path_join(key, folder.items, outer->tasks[task].command), F_OK) == 0;
    text_add_format(key, "\n%s", folder.items);
    vec_free(&folder);
    if (!exists) {
        if (flattener->missing_count++ == 0)
            flattener->first_missing = names_at(&outer->task_names, task);
        return 0;
    }
    for (const char *const *entry = setting ? setting->environment : NULL; entry && *entry; entry++)
        text_add_format(key, "\n%s", *entry);
    *part = names_intern(&flattener->keys, text_string(key));
    bool is_known = *part < flattener->parts.count;
    if (depth == DEEPEST_SUBFLOW || (is_known && flattener->parts.items[*part].size == 0))
        return refuse(flattener, workflow_place(outer, task),
                      "inner workflows run each other in a loop, or are nested deeper than", DEEPEST_SUBFLOW,
                      "");
    if (is_known)
        return 0;
    if (*part > MOST_PARTS)
        return refuse(flattener, workflow_place(outer, task), "a simulation cannot take more than",
                      MOST_PARTS, " different inner workflows");
    Workflow *inner = workflow_read_inner(outer, task, flattener->error);
    vec_push(&flattener->parts, (Part){.workflow = inner});
    if (!inner || problems_refuse(&inner->problems, PROBLEM_BROKEN, flattener->error) < 0)
        return -1;
    return measure(flattener, *part, depth + 1);
}

// A few short files can stand for a vast graph, which this finds out before memory is spent on it.
static int measure(Flattener *flattener, uint32_t part, unsigned depth)
{
    const Workflow *workflow = flattener->parts.items[part].workflow;
    uint32_t *inner = flattener->parts.items[part].inner = NEW(uint32_t, workflow->graph.task_count);
    double size = 1, name_bytes = 0;
    for (uint32_t task = 0; task < workflow->graph.task_count; task++) {
        inner[task] = NO_INDEX;
        bool is_left = !is_done(&workflow->tasks[task]);
        if (is_left && workflow->graph.needs[task].role == ROLE_SUBFLOW &&
            find_part(flattener, workflow, task, depth, &inner[task]) < 0)
            return -1;
        const Part *held = inner[task] == NO_INDEX ? NULL : &flattener->parts.items[inner[task]];
        double count = held ? held->size : is_left ? task_rules(&workflow->tasks[task])->job_count : 0;
        size += count + (count == 1 ? 0 : 2);
        name_bytes +=
            count * (double)strlen(names_at(&workflow->task_names, task)) + (held ? held->name_bytes : 0);
        if (size > MOST_TASKS + 1)
            return refuse(flattener, workflow_place(workflow, task),
                          "with its inner workflows and queued jobs, the workflow is past", MOST_TASKS,
                          " tasks");
        if (name_bytes > MOST_NAME_MIB * 0x1p20)
            return refuse(flattener, workflow_place(workflow, task), "the names of inner tasks are past",
                          MOST_NAME_MIB, " MiB");
    }
    flattener->parts.items[part].size = size;
    flattener->parts.items[part].name_bytes = name_bytes;
    return 0;
}

// One use of a part.
typedef struct {
    const Part *part;
    const char *prefix;
    double priority;
    uint32_t first_throttle;
} Use;

static void copy_files(WorkflowBuilder *builder, uint32_t copy, const Workflow *workflow, uint32_t task)
{
    const Lists *both[] = {&workflow->inputs, &workflow->outputs};
    for (size_t side = 0; side < COUNT_OF(both); side++)
        for (uint32_t i = both[side]->start[task]; i < both[side]->start[task + 1]; i++) {
            uint32_t original = both[side]->items[i];
            uint32_t file = builder_file(builder, names_at(&workflow->file_names, original));
            (side ? builder_add_output : builder_add_input)(builder, copy, file);
            if (workflow->file_bytes)
                builder_set_file_bytes(builder, file, workflow->file_bytes[original]);
        }
}

static uint32_t add_job(Flattener *flattener, const Use *use, uint32_t task, uint32_t process)
{
    WorkflowBuilder *builder = &flattener->builder;
    const Workflow *workflow = use->part->workflow;
    const Task *declared = &workflow->tasks[task];
    flattener->name.count = 0;
    text_add_format(&flattener->name, "%s%s", use->prefix, names_at(&workflow->task_names, task));
    if (process)
        text_add_format(&flattener->name, ".%u", process);
    while (names_find(&builder->workflow->task_names, text_string(&flattener->name)) != NO_INDEX)
        text_add_char(&flattener->name, '\'');
    const char *source = workflow_place(workflow, task).file;
    uint32_t copy =
        builder_add_task(builder, flattener->name.items,
                         builder_source(builder, source ? source : workflow->name), declared->line);
    TaskNeeds needs = workflow->graph.needs[task];
    needs.role = ROLE_WORK;
    needs.cores = needs.cores ? needs.cores : 1;
    needs.is_final = false; // its edges put it last
    needs.priority = (int32_t)fmax(-INT32_MAX, fmin(use->priority + needs.priority, INT32_MAX));
    needs.throttle += needs.throttle == NO_INDEX ? 0 : use->first_throttle;
    builder->workflow->graph.needs[copy] = needs;
    builder_set_kind(builder, copy, workflow->graph.kind_names[needs.kind]);
    if (declared->command)
        builder_set_command(builder, copy, declared->command, task_command_size(declared),
                            declared->word_count);
    builder_set_runtime(builder, copy, workflow->runtime_s ? workflow->runtime_s[task] : NAN);
    copy_files(builder, copy, workflow, task);
    return copy;
}

static void add_within(WorkflowBuilder *builder, Span outer, Span inner)
{
    builder_add_edge(builder, outer.first, inner.first);
    builder_add_edge(builder, inner.last, outer.last);
}

static void add_part(Flattener *flattener, Use use, const Span *around);

static Span add_task(Flattener *flattener, const Use *use, uint32_t task)
{
    WorkflowBuilder *builder = &flattener->builder;
    const Workflow *workflow = use->part->workflow;
    const TaskNeeds *needs = &workflow->graph.needs[task];
    uint32_t inner = use->part->inner[task], job_count = task_rules(&workflow->tasks[task])->job_count;
    bool was_done = is_done(&workflow->tasks[task]);
    if (needs->role == ROLE_JOIN || (!was_done && inner == NO_INDEX && job_count == 1)) {
        uint32_t only =
            needs->role == ROLE_JOIN ? builder_add_join(builder, 0, 0) : add_job(flattener, use, task, 0);
        return (Span){only, only};
    }
    // What follows a node that is done waits for nothing, so its two ends are not linked.
    Span span = {builder_add_join(builder, 0, 0), 0};
    span.last = builder_add_join(builder, 0, 0);
    flattener->done_count += was_done;
    if (inner != NO_INDEX) {
        char *prefix = text_format("%s%s+", use->prefix, names_at(&workflow->task_names, task));
        add_part(flattener, (Use){&flattener->parts.items[inner], prefix, use->priority + needs->priority, 0},
                 &span);
        free(prefix);
    }
    for (uint32_t process = 0; !was_done && inner == NO_INDEX && process < job_count; process++) {
        uint32_t job = add_job(flattener, use, task, process);
        add_within(builder, span, (Span){job, job});
    }
    if (!was_done)
        builder_add_edge(builder, span.first, span.last);
    return span;
}

// A throttle counts nodes, so it lets through as many jobs as that many of its widest nodes have.
static uint32_t add_throttles(WorkflowBuilder *builder, const Workflow *workflow)
{
    const Graph *graph = &workflow->graph;
    uint32_t first = (uint32_t)builder->throttle_limits.count;
    for (uint32_t i = 0; i < graph->throttle_count; i++)
        builder_add_throttle(builder, graph->throttle_limits[i]);
    for (uint32_t task = 0; task < graph->task_count; task++) {
        uint32_t throttle = graph->needs[task].throttle;
        if (throttle == NO_INDEX)
            continue;
        double jobs =
            (double)graph->throttle_limits[throttle] * task_rules(&workflow->tasks[task])->job_count;
        uint32_t *limit = &builder->throttle_limits.items[first + throttle];
        *limit = (uint32_t)fmax(*limit, fmin(jobs, INT32_MAX));
    }
    return first;
}

static void add_part(Flattener *flattener, Use use, const Span *around)
{
    WorkflowBuilder *builder = &flattener->builder;
    const Graph *graph = &use.part->workflow->graph;
    Span *spans = NEW(Span, graph->task_count);
    uint32_t final = NO_INDEX;
    use.first_throttle = add_throttles(builder, use.part->workflow);
    for (uint32_t task = 0; task < graph->task_count; task++) {
        spans[task] = add_task(flattener, &use, task);
        final = graph->needs[task].is_final ? task : final;
    }
    // The outermost FINAL node also runs after a failure, which edges would prevent.
    if (!around && final != NO_INDEX && spans[final].first == spans[final].last) {
        builder->workflow->graph.needs[spans[final].first].is_final = true;
        final = NO_INDEX;
    }
    for (uint32_t task = 0; task < graph->task_count; task++) {
        for (uint32_t i = graph->parents.start[task]; i < graph->parents.start[task + 1]; i++)
            builder_add_edge(builder, spans[graph->parents.items[i]].last, spans[task].first);
        if (final != NO_INDEX && task != final)
            builder_add_edge(builder, spans[task].last, spans[final].first);
        if (around)
            add_within(builder, *around, spans[task]);
    }
    free(spans);
}

static bool is_flat(const Workflow *workflow)
{
    for (uint32_t task = 0; task < workflow->graph.task_count; task++)
        if (workflow->graph.needs[task].role == ROLE_SUBFLOW || is_done(&workflow->tasks[task]) ||
            task_rules(&workflow->tasks[task])->job_count != 1)
            return false;
    return true;
}

static void give_account(const Flattener *flattener, Text *account)
{
    if (flattener->done_count)
        text_add_format(account,
                        "Left out, since the DAG or its rescue file marks them as done: %u of its nodes.\n",
                        flattener->done_count);
    if (!flattener->missing_count)
        return;
    text_add_format(
        account,
        "Counted as one task each, since their files are not written yet: %u inner workflows, first '",
        flattener->missing_count);
    text_add_printable(account, flattener->first_missing);
    text_add(account, "'.\n");
}

Workflow *workflow_flatten(Workflow *workflow, Text *account, Error *error)
{
    if (is_flat(workflow))
        return workflow;
    Flattener flattener = {.error = error};
    Workflow *flat = NULL;
    names_intern(&flattener.keys, "");
    vec_push(&flattener.parts, (Part){.workflow = workflow});
    if (measure(&flattener, 0, 0) == 0) {
        builder_begin(&flattener.builder, workflow->name, workflow->format, workflow->folder);
        builder_source(&flattener.builder, workflow->name);
        add_part(&flattener, (Use){.part = flattener.parts.items, .prefix = ""}, NULL);
        flat = builder_finish(&flattener.builder);
        give_account(&flattener, account);
    }
    if (flat && problems_refuse(&flat->problems, PROBLEM_BROKEN, error) < 0) {
        workflow_destroy(flat);
        flat = NULL;
    }
    for (size_t i = 0; i < flattener.parts.count; i++) {
        workflow_destroy(flattener.parts.items[i].workflow);
        free(flattener.parts.items[i].inner);
    }
    vec_free(&flattener.parts);
    names_free(&flattener.keys);
    vec_free(&flattener.name);
    return flat;
}
