// WfFormat 1.0 to 1.6. Up to 1.4 one list describes the tasks; 1.5 on has a specification and an execution,
// joined by id. The keys of the versions do not clash, so one reader takes them all, in any order.
#include <math.h>

#include "base/json/stream.h"
#include "format/command.h"
#include "format/mentions.h"
#include "format/wfformat/extension.h"

enum {
    LONGEST_COMMAND_MIB = 64
};

typedef enum {
    PART_OLD,
    PART_SPECIFICATION,
    PART_EXECUTION,
} Part;

// What is known of how a task ran.
typedef struct {
    Mention task;
    uint32_t line, word_count;
    const char *command;
    double runtime_s, cores, gpus, memory_bytes;
    Extension extension;
} Execution;

// The task that is being read.
typedef struct {
    Text id, name, category, program;
    Words arguments;
    Indices parents, children, inputs, outputs;
    Execution execution;
} Entry;

typedef struct {
    Reading *reading;
    JsonStream json;
    Entry entry;
    Mentions mentions;
    VEC(Execution) early_executions;
    Words old_ids, plain_names; // one for each task; a name is empty if it is the task's id
    Names repeated_names;
    Text file_name, file_folder, scratch;
    const TaskSetting *last_setting;
    bool has_tasks, has_edges;
    bool is_own; // wattflow wrote it, so its ids are encoded
} Reader;

static void read_into(JsonStream *json, Text *text)
{
    const char *value = json_read_text(json);
    text_set(text, value ? value : "");
}

static const char *read_id(Reader *reader)
{
    const char *id = json_read_text(&reader->json);
    return id && reader->is_own ? id_decode(&reader->scratch, id) : id;
}

static void read_id_into(Reader *reader, Text *text)
{
    const char *id = read_id(reader);
    text_set(text, id ? id : "");
}

static void add_to_list(Reader *reader, Indices *list, uint32_t item)
{
    if (list->count == MOST_TASKS)
        json_fail(&reader->json, "a task lists more than the limit of %d tasks or files", MOST_TASKS);
    vec_push(list, item);
}

static void read_mentions(Reader *reader, Indices *list)
{
    JsonStream *json = &reader->json;
    for (json_open_list(json); json_next_item(json);) {
        const char *name = read_id(reader);
        if (!name)
            continue;
        reader->has_edges = true;
        if (reader->repeated_names.list.count && names_find(&reader->repeated_names, name) != NO_INDEX)
            problems_add(reader->reading->problems, PROBLEM_BROKEN,
                         reading_place(reader->reading, json->line),
                         "several tasks are named '%s', so this edge is ambiguous; give the task's id", name);
        add_to_list(reader, list,
                    mentions_add(&reader->mentions, reader->reading->workflow, name, json->line));
    }
}

static void read_file_ids(Reader *reader, Indices *list)
{
    JsonStream *json = &reader->json;
    for (json_open_list(json); json_next_item(json);) {
        const char *name = read_id(reader);
        if (name && *name)
            add_to_list(reader, list, builder_file(&reader->reading->builder, name));
    }
}

static void read_file(Reader *reader)
{
    JsonStream *json = &reader->json;
    Text *name = &reader->file_name, *folder = &reader->file_folder;
    Indices *link = NULL;
    double bytes = NAN;
    bool is_known = true;
    name->count = folder->count = 0;
    for (json_open_map(json); json_next_key(json);) {
        if (json_key_is(json, "id") || (json_key_is(json, "name") && !name->count)) {
            read_id_into(reader, name);
        } else if (json_key_is(json, "sizeKnown")) {
            is_known = json_read_truth(json);
        } else if (json_key_is(json, "sizeInBytes") || json_key_is(json, "size")) {
            bytes = json_read_number(json);
        } else if (json_key_is(json, "path")) {
            read_into(json, folder);
        } else if (json_key_is(json, "link")) {
            const char *direction = json_read_text(json);
            if (direction && strcasecmp(direction, "input") == 0)
                link = &reader->entry.inputs;
            else if (direction && strcasecmp(direction, "output") == 0)
                link = &reader->entry.outputs;
            else
                json_fail(json, "a file's 'link' must be 'input' or 'output'");
        } else {
            json_skip(json);
        }
    }
    if (!name->count)
        return;
    if (folder->count && folder->items[folder->count - 1] != '/')
        text_add_char(folder, '/');
    text_add(folder, text_string(name));
    uint32_t file = builder_file(&reader->reading->builder, text_string(folder));
    if (bytes >= 0 && is_known)
        builder_set_file_bytes(&reader->reading->builder, file, bytes);
    if (link)
        add_to_list(reader, link, file);
}

static void read_files(Reader *reader)
{
    for (json_open_list(&reader->json); json_next_item(&reader->json);)
        read_file(reader);
}

static void read_arguments(Reader *reader)
{
    JsonStream *json = &reader->json;
    for (json_open_list(json); json_next_item(json);) {
        const char *argument = json_read_text(json);
        if (argument)
            words_add(&reader->entry.arguments, argument);
        if (reader->entry.arguments.text.count >> 20 >= LONGEST_COMMAND_MIB)
            json_fail(json, "a task's arguments are longer than the limit of %d MiB", LONGEST_COMMAND_MIB);
    }
}

static void read_command(Reader *reader)
{
    JsonStream *json = &reader->json;
    if (json_peek(json) == '"') {
        read_into(json, &reader->entry.program);
        return;
    }
    for (json_open_map(json); json_next_key(json);)
        if (json_key_is(json, "program"))
            read_into(json, &reader->entry.program);
        else if (json_key_is(json, "arguments"))
            read_arguments(reader);
        else
            json_skip(json);
}

static void read_task_member(Reader *reader)
{
    JsonStream *json = &reader->json;
    Entry *entry = &reader->entry;
    if (json_key_is(json, "id"))
        read_id_into(reader, &entry->id);
    else if (json_key_is(json, "name"))
        read_into(json, &entry->name);
    else if (json_key_is(json, "parents"))
        read_mentions(reader, &entry->parents);
    else if (json_key_is(json, "children"))
        read_mentions(reader, &entry->children);
    else if (json_key_is(json, "inputFiles"))
        read_file_ids(reader, &entry->inputs);
    else if (json_key_is(json, "outputFiles"))
        read_file_ids(reader, &entry->outputs);
    else if (json_key_is(json, "runtimeInSeconds") || json_key_is(json, "runtime"))
        entry->execution.runtime_s = json_read_number(json);
    else if (json_key_is(json, "command"))
        read_command(reader);
    else if (json_key_is(json, "coreCount") || json_key_is(json, "cores"))
        entry->execution.cores = json_read_number(json);
    else if (json_key_is(json, "gpuCount"))
        entry->execution.gpus = json_read_number(json);
    else if (json_key_is(json, "memoryInBytes"))
        entry->execution.memory_bytes = json_read_number(json);
    else if (json_key_is(json, "memory"))
        entry->execution.memory_bytes = 1000 * json_read_number(json);
    else if (json_key_is(json, "category"))
        read_into(json, &entry->category);
    else if (json_key_is(json, "wattflow"))
        entry->execution.extension = extension_read(json, reader->reading->workflow, reader->last_setting);
    else if (json_key_is(json, "files"))
        read_files(reader);
    else if (json_key_is(json, "arguments"))
        read_arguments(reader);
    else
        json_skip(json);
}

// A program with white space in it and no arguments is a script, as Nextflow's runs are recorded.
static void keep_command(Reader *reader)
{
    Entry *entry = &reader->entry;
    Execution *execution = &entry->execution;
    execution->word_count = entry->arguments.count;
    if (entry->program.count) {
        bool is_script = !entry->arguments.count && strpbrk(text_string(&entry->program), " \t\n");
        execution->word_count += !is_script;
        text_add_char(&entry->program, '\0');
    }
    text_add_bytes(&entry->program, entry->arguments.text.items, entry->arguments.text.count);
    if (entry->program.count)
        execution->command = arena_copy_bytes(&reader->reading->workflow->arena, entry->program.items,
                                              entry->program.count - 1);
}

static void apply_execution(Reader *reader, uint32_t task, const Execution *execution)
{
    Reading *reading = reader->reading;
    Place place = reading_place(reading, execution->line);
    TaskNeeds *needs = &reading->workflow->graph.needs[task];
    const Extension *extension = &execution->extension;
    if (extension->setting)
        reading->workflow->tasks[task].setting = reader->last_setting = extension->setting;
    if (fabs(extension->priority) <= INT32_MAX)
        needs->priority = (int32_t)extension->priority;
    reading_set_need(reading, place, needs, NEED_RETRIES, extension->retries);
    reading_set_need(reading, place, needs, NEED_CORES, execution->cores);
    reading_set_need(reading, place, needs, NEED_GPUS, execution->gpus);
    reading_set_need(reading, place, needs, NEED_MEMORY_MIB, execution->memory_bytes / (1 << 20));
    if (execution->runtime_s < 0)
        problems_add(reading->problems, PROBLEM_BROKEN, place, "the runtime of '%s' is negative",
                     names_at(&reading->workflow->task_names, task));
    else if (!isnan(execution->runtime_s) && !extension->lacks_runtime)
        builder_set_runtime(&reading->builder, task, execution->runtime_s);
    if (execution->command) {
        reading->workflow->tasks[task].command = execution->command;
        reading->workflow->tasks[task].word_count = execution->word_count;
    }
}

// Before 1.5 a task goes by its name, which Nextflow's runs repeat.
static const char *old_task_name(Reader *reader)
{
    Entry *entry = &reader->entry;
    const char *name = text_string(entry->name.count ? &entry->name : &entry->id);
    if (!entry->id.count || names_find(&reader->reading->workflow->task_names, name) == NO_INDEX)
        return name;
    names_intern(&reader->repeated_names, name);
    reader->scratch.count = 0;
    text_add_format(&reader->scratch, "%s_%s", name, text_string(&entry->id));
    return text_string(&reader->scratch);
}

static void add_task(Reader *reader, Part part)
{
    WorkflowBuilder *builder = &reader->reading->builder;
    Entry *entry = &reader->entry;
    const char *id =
        part == PART_OLD ? old_task_name(reader) : text_string(entry->id.count ? &entry->id : &entry->name);
    uint32_t task = builder_add_task(builder, id, 0, entry->execution.line);
    if (task == NO_INDEX)
        return;
    if (part == PART_OLD)
        words_add(&reader->old_ids, text_string(&entry->id));
    if (entry->category.count)
        builder_set_kind(builder, task, text_string(&entry->category));
    for (size_t i = 0; i < entry->parents.count; i++)
        mentions_add_edge(&reader->mentions, builder, entry->parents.items[i], task);
    for (size_t i = 0; i < entry->children.count; i++)
        mentions_add_edge(&reader->mentions, builder, task, entry->children.items[i]);
    for (size_t i = 0; i < entry->inputs.count; i++)
        builder_add_input(builder, task, entry->inputs.items[i]);
    for (size_t i = 0; i < entry->outputs.count; i++)
        builder_add_output(builder, task, entry->outputs.items[i]);
    words_add(&reader->plain_names,
              entry->name.count && strcmp(text_string(&entry->name), id) != 0 ? entry->name.items : "");
    apply_execution(reader, task, &entry->execution);
}

static void add_execution(Reader *reader)
{
    Execution *execution = &reader->entry.execution;
    const Workflow *workflow = reader->reading->workflow;
    const char *id = text_string(&reader->entry.id);
    execution->task = mentions_add(&reader->mentions, workflow, id, execution->line);
    if (execution->task < workflow->graph.task_count)
        apply_execution(reader, execution->task, execution);
    else
        vec_push(&reader->early_executions, *execution);
}

static void read_tasks(Reader *reader, Part part)
{
    JsonStream *json = &reader->json;
    Entry *entry = &reader->entry;
    reader->has_tasks |= part != PART_EXECUTION;
    for (json_open_list(json); json_next_item(json);) {
        entry->id.count = entry->name.count = entry->category.count = entry->program.count = 0;
        entry->parents.count = entry->children.count = entry->inputs.count = entry->outputs.count = 0;
        words_clear(&entry->arguments);
        json_open_map(json);
        entry->execution = (Execution){.line = json->line,
                                       .runtime_s = NAN,
                                       .cores = NAN,
                                       .gpus = NAN,
                                       .memory_bytes = NAN,
                                       .extension = {.retries = NAN, .priority = NAN}};
        while (json_next_key(json))
            read_task_member(reader);
        if (!entry->id.count && (part == PART_EXECUTION || !entry->name.count))
            json_fail(json, "a task has no %s", part == PART_OLD ? "'name'" : "'id'");
        if (json->failed)
            return;
        keep_command(reader);
        if (part == PART_EXECUTION)
            add_execution(reader);
        else
            add_task(reader, part);
        json->failed = reading_check_progress(reader->reading) < 0;
    }
}

static void read_part(Reader *reader, Part part)
{
    JsonStream *json = &reader->json;
    for (json_open_map(json); json_next_key(json);)
        if (json_key_is(json, "tasks") || (part == PART_OLD && json_key_is(json, "jobs")))
            read_tasks(reader, part);
        else if (part == PART_OLD && json_key_is(json, "specification"))
            read_part(reader, PART_SPECIFICATION);
        else if (part == PART_OLD && json_key_is(json, "execution"))
            read_part(reader, PART_EXECUTION);
        else if (part == PART_SPECIFICATION && json_key_is(json, "files"))
            read_files(reader);
        else
            json_skip(json);
}

static void read_own_header(Reader *reader)
{
    JsonStream *json = &reader->json;
    reader->is_own = !reader->has_tasks;
    for (json_open_map(json); json_next_key(json);) {
        if (!json_key_is(json, "cannotRun")) {
            json_skip(json);
            continue;
        }
        for (json_open_list(json); json_next_item(json);) {
            const char *reason = json_read_text(json);
            problems_add(reader->reading->problems, PROBLEM_UNSUPPORTED,
                         reading_place(reader->reading, json->line), "%s", reason ? reason : "");
        }
    }
}

static void read_document(Reader *reader)
{
    JsonStream *json = &reader->json;
    Workflow *workflow = reader->reading->workflow;
    for (json_open_map(json); json_next_key(json);) {
        if (json_key_is(json, "workflow")) {
            read_part(reader, PART_OLD);
        } else if (json_key_is(json, "name")) {
            const char *name = json_read_text(json);
            if (name && *name)
                workflow->name = arena_copy_text(&workflow->arena, name);
        } else if (json_key_is(json, "wattflow")) {
            read_own_header(reader);
        } else if (json_key_is(json, "rules")) {
            json_fail(json, "this is Makeflow's JSON or JX, which wattflow does not read; write it in "
                            "Makeflow's make-like language");
        } else if (json_key_is(json, "schemaVersion")) {
            double version = json_read_number(json);
            if (version < 1 || version > 1.6)
                json_fail(json, "this is WfFormat %g; wattflow reads 1.0 to 1.6", version);
        } else {
            json_skip(json);
        }
    }
    if (!reader->has_tasks)
        json_fail(json, "this JSON is not WfFormat: it has no list of tasks under 'workflow'");
}

static void review_commands(Reader *reader)
{
    Workflow *workflow = reader->reading->workflow;
    const char *name = reader->plain_names.text.items;
    bool has_lacked_command = false;
    for (uint32_t task = 0; task < reader->plain_names.count; task++, name = words_next(name)) {
        if (!workflow->tasks[task].command && !has_lacked_command)
            problems_add(reader->reading->problems, PROBLEM_UNSUPPORTED, workflow_place(workflow, task),
                         "'%s' has no command, and perhaps others too; add 'command' to each task's "
                         "execution, or simulate the workflow",
                         names_at(&workflow->task_names, task));
        has_lacked_command |= !workflow->tasks[task].command;
        const char *own_name = *name ? name : names_at(&workflow->task_names, task);
        if (workflow->graph.needs[task].kind != NO_INDEX)
            continue;
        // A recorded script begins with set-up that is the same for many steps, so its name says more.
        if (workflow->tasks[task].word_count)
            reading_guess_kind(reader->reading, task, own_name);
        else
            reading_name_kind(reader->reading, task, own_name);
    }
}

static void settle(Reader *reader)
{
    const char *id = reader->old_ids.text.items;
    for (uint32_t task = 0; task < reader->old_ids.count; task++, id = words_next(id))
        mentions_alias(&reader->mentions, id, task);
    mentions_settle(&reader->mentions, reader->reading);
    for (size_t i = 0; i < reader->early_executions.count; i++) {
        const Execution *execution = &reader->early_executions.items[i];
        uint32_t task = mentions_task(&reader->mentions, execution->task);
        if (task != NO_INDEX)
            apply_execution(reader, task, execution);
    }
    review_commands(reader);
}

static void reader_free(Reader *reader)
{
    Entry *entry = &reader->entry;
    Text *texts[] = {&entry->id,
                     &entry->name,
                     &entry->category,
                     &entry->program,
                     &entry->arguments.text,
                     &reader->file_name,
                     &reader->file_folder,
                     &reader->scratch,
                     &reader->old_ids.text,
                     &reader->plain_names.text};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        vec_free(texts[i]);
    Indices *lists[] = {&entry->parents, &entry->children, &entry->inputs, &entry->outputs};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        vec_free(lists[i]);
    vec_free(&reader->early_executions);
    names_free(&reader->repeated_names);
    mentions_free(&reader->mentions);
}

int wfformat_read(Reading *reading)
{
    Reader reader = {.reading = reading};
    json_stream_begin(&reader.json, &reading->input, reading->error);
    read_document(&reader);
    int result = json_stream_end(&reader.json);
    if (result == 0)
        settle(&reader);
    reader_free(&reader);
    // Where the file states its edges, tasks that share an output name are not taken to feed each other.
    if (result == 0)
        builder_link_files(&reading->builder, reader.has_edges ? LINK_SOLE_WRITERS : LINK_SHARED_WRITERS);
    return result;
}
