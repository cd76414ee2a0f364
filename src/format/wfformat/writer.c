#include <math.h>

#include "base/dates.h"
#include "base/json/json.h"
#include "format/wfformat/extension.h"
#include "format/workflow_writer.h"

enum {
    MOST_REASONS = 10
};

typedef struct {
    const Workflow *workflow;
    const RunExecution *run; // NULL if it is only converted
    FILE *file;
    Text *text; // not yet written
    ParentSearch parents, children;
} Writer;

static void add_id(Text *text, const char *name, bool is_file)
{
    text_add_char(text, '"');
    id_encode(text, name, is_file);
    text_add_char(text, '"');
}

static void add_ids(Writer *writer, const char *key, const uint32_t *numbers, size_t count, bool are_files)
{
    const Names *names = are_files ? &writer->workflow->file_names : &writer->workflow->task_names;
    text_add(writer->text, key);
    for (size_t i = 0; i < count; i++) {
        text_add(writer->text, i ? ", " : "");
        add_id(writer->text, names_at(names, numbers[i]), are_files);
    }
    text_add_char(writer->text, ']');
}

static void write_specification(Writer *writer, uint32_t task)
{
    const Workflow *workflow = writer->workflow;
    const Lists *inputs = &workflow->inputs, *outputs = &workflow->outputs;
    text_add(writer->text, ", \"name\": ");
    json_add_quoted(writer->text, names_at(&workflow->task_names, task));
    text_add(writer->text, ", \"category\": ");
    json_add_quoted(writer->text, names_at(&workflow->kind_names, workflow->graph.needs[task].kind));
    workflow_real_parents(workflow, task, &writer->parents);
    workflow_real_children(workflow, task, &writer->children);
    add_ids(writer, ", \"parents\": [", writer->parents.found.items, writer->parents.found.count, false);
    add_ids(writer, ", \"children\": [", writer->children.found.items, writer->children.found.count, false);
    add_ids(writer, ", \"inputFiles\": [", inputs->items + inputs->start[task], lists_length(inputs, task),
            true);
    add_ids(writer, ", \"outputFiles\": [", outputs->items + outputs->start[task],
            lists_length(outputs, task), true);
}

// The schema forbids an empty argument, and a lone program with a space in it would be read as a script.
static bool needs_shell(const Task *task)
{
    const char *word = task->command;
    for (uint32_t i = 0; i < task->word_count; i++, word = words_next(word))
        if (!*word)
            return true;
    return task->word_count == 0 || (task->word_count == 1 && strpbrk(task->command, " \t\n"));
}

static void write_command(Writer *writer, const Task *task)
{
    Text *text = writer->text;
    bool is_recorded_script = task->word_count == 0 && strcmp(writer->workflow->format, "wfformat") == 0;
    text_add(text, ", \"command\": {\"program\": ");
    if (needs_shell(task) && !is_recorded_script) {
        char *script = command_text(task);
        text_add(text, "\"/bin/sh\", \"arguments\": [\"-c\", ");
        json_add_quoted(text, *script ? script : ":");
        free(script);
    } else {
        const char *word = task->command;
        json_add_quoted(text, word);
        text_add(text, ", \"arguments\": [");
        for (uint32_t i = 1; i < task->word_count; i++) {
            text_add(text, i > 1 ? ", " : "");
            json_add_quoted(text, word = words_next(word));
        }
    }
    text_add(text, "]}");
}

static void add_date(Text *text, int64_t unix_us)
{
    ShownDate date = date_show(unix_us);
    text_add_format(text, "\"executedAt\": \"%.10s", date.text);
    text_add_format(text, "T%.8s.%06dZ\"", date.text + strlen("2024-02-01 "),
                    (int)((unix_us % SECOND_US + SECOND_US) % SECOND_US));
}

static void add_known(Text *text, const char *key, double value)
{
    if (isfinite(value))
        text_add_format(text, ", \"%s\": %.15g", key, value);
}

static void write_use(Writer *writer, const TaskExecution *task, double runtime_s)
{
    Text *text = writer->text;
    text_add(text, ", ");
    add_date(text, writer->run->summary->began_unix_us + task->start_us);
    add_known(text, "avgCPU", 100 * task->usage.cpu_s / runtime_s);
    add_known(text, "readBytes", task->usage.read_bytes);
    add_known(text, "writtenBytes", task->usage.written_bytes);
    add_known(text, "energyInKWh", task->energy_j / 3.6e6);
    add_known(text, "avgPowerInW", task->energy_j / runtime_s);
    if (task->node != NO_INDEX) {
        text_add(text, ", \"machines\": [");
        json_add_quoted(text, writer->run->nodes[task->node].name);
        text_add_char(text, ']');
    }
}

// The format keeps commands in the execution, which must have a time and a date even before any run.
static void write_run(Writer *writer)
{
    const RunExecution *run = writer->run;
    Text *text = writer->text;
    text_add_format(text, "  },\n  \"execution\": {\n   \"makespanInSeconds\": %.15g,\n   ",
                    run ? fmax(run->summary->makespan_s, 0) : 0);
    add_date(text, run ? run->summary->began_unix_us : 0);
    for (uint32_t i = 0; run && i < run->node_count; i++) {
        text_add(text, i ? ",\n    {\"nodeName\": " : ",\n   \"machines\": [\n    {\"nodeName\": ");
        json_add_quoted(text, run->nodes[i].name);
        text_add_format(text, ", \"cpu\": {\"coreCount\": %u}}%s",
                        run->nodes[i].cores ? run->nodes[i].cores : 1,
                        i + 1 == run->node_count ? "\n   ]" : "");
    }
    text_add(text, ",\n");
}

static void write_execution(Writer *writer, uint32_t task)
{
    const Workflow *workflow = writer->workflow;
    const TaskNeeds *needs = &workflow->graph.needs[task];
    double runtime_s =
        workflow->runtime_s && !isnan(workflow->runtime_s[task]) ? workflow->runtime_s[task] : 0;
    text_add_format(writer->text, ", \"runtimeInSeconds\": %.15g, \"coreCount\": %u", runtime_s,
                    needs->cores ? needs->cores : 1U);
    if (needs->gpus)
        text_add_format(writer->text, ", \"gpuCount\": %u", needs->gpus);
    const TaskExecution *ran =
        writer->run && writer->run->tasks[task].has_run ? &writer->run->tasks[task] : NULL;
    if (ran && ran->usage.peak_memory_bytes > 0)
        add_known(writer->text, "memoryInBytes", ran->usage.peak_memory_bytes);
    else if (needs->memory_mib)
        add_known(writer->text, "memoryInBytes", ldexp(needs->memory_mib, 20));
    if (ran)
        write_use(writer, ran, runtime_s);
    if (workflow->tasks[task].command)
        write_command(writer, &workflow->tasks[task]);
    extension_write(writer->text, workflow, task);
}

static void write_tasks(Writer *writer, void (*write_rest)(Writer *, uint32_t))
{
    const Workflow *workflow = writer->workflow;
    const char *opening = "   \"tasks\": [\n    {\"id\": ";
    for (uint32_t task = 0; task < workflow->graph.task_count && text_drain(writer->text, writer->file);
         task++) {
        if (workflow->graph.needs[task].role == ROLE_JOIN)
            continue;
        text_add(writer->text, opening);
        add_id(writer->text, names_at(&workflow->task_names, task), false);
        write_rest(writer, task);
        opening = "},\n    {\"id\": ";
    }
    text_add(writer->text, "}\n   ]");
}

static void write_files(Writer *writer)
{
    const Workflow *workflow = writer->workflow;
    size_t count = workflow->file_names.list.count;
    bool *is_used = NEW(bool, count);
    for (const Lists *uses = &workflow->inputs; uses;
         uses = uses == &workflow->inputs ? &workflow->outputs : NULL)
        for (uint32_t i = 0; i < uses->start[workflow->graph.task_count]; i++)
            is_used[uses->items[i]] = true;
    const char *separator = "";
    text_add(writer->text, ",\n   \"files\": [");
    for (uint32_t file = 0; file < count && text_drain(writer->text, writer->file); file++) {
        if (!is_used[file])
            continue;
        text_add(writer->text, separator);
        text_add(writer->text, "\n    {\"id\": ");
        add_id(writer->text, names_at(&workflow->file_names, file), true);
        if (workflow->file_bytes && !isnan(workflow->file_bytes[file]))
            text_add_format(writer->text, ", \"sizeInBytes\": %.0f}", workflow->file_bytes[file]);
        else
            text_add(writer->text, ", \"sizeInBytes\": 0, \"sizeKnown\": false}");
        separator = ",";
    }
    text_add(writer->text, "\n   ]\n");
    free(is_used);
}

static bool has_rules_beyond_format(const Workflow *workflow)
{
    for (uint32_t task = 0; task < workflow->graph.task_count; task++) {
        const TaskNeeds *needs = &workflow->graph.needs[task];
        const TaskSetting *setting = workflow->tasks[task].setting;
        if (needs->role == ROLE_SUBFLOW || needs->is_final || needs->throttle != NO_INDEX ||
            (setting && setting->rules))
            return true;
    }
    return false;
}

// The copy must not run where the original may not, or where it would do something else.
static void write_reasons_not_to_run(const Workflow *workflow, Text *text)
{
    const Problems *problems = &workflow->problems;
    size_t count = 0;
    if (has_rules_beyond_format(workflow) && ++count)
        json_add_quoted(text, "the original has node scripts, throttles, inner workflows or other rules that "
                              "WfFormat cannot hold; run the original");
    for (size_t i = 0; i < problems->list.count && count < MOST_REASONS; i++) {
        if (problems->list.items[i].level > PROBLEM_UNSUPPORTED)
            continue;
        text_add(text, count++ ? ", " : "");
        json_add_quoted(text, problems->list.items[i].message);
    }
}

void wfformat_write_run(const Workflow *workflow, const RunExecution *run, FILE *file)
{
    Text text = {0};
    Writer writer = {.workflow = workflow, .run = run, .file = file, .text = &text};
    text_add(writer.text, "{\n \"name\": ");
    json_add_quoted(writer.text, *workflow->name ? workflow->name : "workflow");
    text_add(writer.text,
             ",\n \"schemaVersion\": \"1.5\",\n \"wattflow\": {\"version\": 1, \"cannotRun\": [");
    write_reasons_not_to_run(workflow, writer.text);
    text_add(writer.text, "]},\n \"workflow\": {\n  \"specification\": {\n");
    write_tasks(&writer, write_specification);
    write_files(&writer);
    write_run(&writer);
    write_tasks(&writer, write_execution);
    text_add(writer.text, "\n  }\n }\n}\n");
    text_drain(&text, file);
    vec_free(&text);
    parent_search_free(&writer.parents);
    parent_search_free(&writer.children);
}

void wfformat_write(const Workflow *workflow, FILE *file)
{
    wfformat_write_run(workflow, NULL, file);
}
