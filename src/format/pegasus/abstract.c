#include "format/pegasus/abstract.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"

static const Profile no_profile = {{NAN, NAN, NAN, NAN, NAN, NAN}};

void abstract_begin(Abstract *abstract, Reading *reading, const char *format)
{
    *abstract = (Abstract){.reading = reading, .workflow_profile = no_profile};
    reading->workflow->format = format;
    reading->workflow->is_abstract = true;
    problems_add(reading->problems, PROBLEM_UNSUPPORTED, reading_place(reading, 1),
                 "a Pegasus workflow must be planned before it can run; give wattflow the DAG that "
                 "pegasus-plan writes");
}

// NAN unless the whole text is a number. Memory is in MB unless it has a unit.
static double profile_number(ProfileKey key, const char *text)
{
    char *end;
    double number = strtod(text, &end);
    if (end > text && !end[strspn(end, " \t\r\n")])
        return isfinite(number) ? number : NAN;
    Error unread;
    if (key == PROFILE_MEMORY_MIB && units_parse(text, QUANTITY_BYTES, &number, &unread) == 0)
        return number / (1 << 20);
    return NAN;
}

void abstract_set_profile(Abstract *abstract, Profile *profile, Place place, const char *space,
                          const char *key, const char *value)
{
    static const struct {
        const char *space, *key;
        ProfileKey meaning;
    } known[] = {{"pegasus", "runtime", PROFILE_RUNTIME_S}, {"pegasus", "job.runtime", PROFILE_RUNTIME_S},
                 {"pegasus", "cores", PROFILE_CORES},       {"pegasus", "gpus", PROFILE_GPUS},
                 {"pegasus", "memory", PROFILE_MEMORY_MIB}, {"condor", "request_cpus", PROFILE_CORES},
                 {"condor", "request_gpus", PROFILE_GPUS},  {"condor", "request_memory", PROFILE_MEMORY_MIB},
                 {"condor", "priority", PROFILE_PRIORITY},  {"dagman", "retry", PROFILE_RETRIES},
                 {"dagman", "priority", PROFILE_PRIORITY}};
    for (size_t i = 0; space && key && value && i < COUNT_OF(known); i++) {
        if (strcasecmp(space, known[i].space) != 0 || strcasecmp(key, known[i].key) != 0)
            continue;
        ProfileKey meaning = known[i].meaning;
        double number = profile_number(meaning, value);
        TaskNeeds unused;
        if (isnan(number))
            problems_add(abstract->reading->problems, PROBLEM_WARNING, place,
                         "%s is not a plain number, so it is left out", key);
        if (meaning <= PROFILE_RETRIES)
            reading_set_need(abstract->reading, place, &unused, (Need)meaning, number);
        // The published synthetic workflows drew their runtimes from a normal distribution.
        if (meaning == PROFILE_RUNTIME_S && number < 0 && !abstract->has_negative_runtime)
            problems_add(abstract->reading->problems, PROBLEM_WARNING, place,
                         "this runtime is negative; it and any like it count as 0");
        abstract->has_negative_runtime |= meaning == PROFILE_RUNTIME_S && number < 0;
        profile->values[meaning] = meaning != PROFILE_PRIORITY && number < 0 ? 0 : number;
    }
}

uint32_t abstract_transformation(Abstract *abstract, const char *space, const char *name, const char *version)
{
    abstract->text.count = 0;
    text_add_format(&abstract->text, "%s::%s:%s", space ? space : "", name, version ? version : "");
    uint32_t number = names_intern(&abstract->transformation_names, text_string(&abstract->text));
    if (number == abstract->transformations.count)
        vec_push(&abstract->transformations, (Transformation){.profile = no_profile});
    return number;
}

void abstract_set_program(Abstract *abstract, uint32_t transformation, const char *url)
{
    const char **program = &abstract->transformations.items[transformation].program;
    if (url && *url && !*program)
        *program = arena_copy_text(&abstract->reading->workflow->arena,
                                   text_starts_with(url, "file:///") ? url + 7 : url);
}

uint32_t abstract_add_job(Abstract *abstract, uint32_t line, const char *id, const char *space,
                          const char *name, const char *version)
{
    Reading *reading = abstract->reading;
    if (!id || !*id || !name || !*name) {
        problems_add(reading->problems, PROBLEM_BROKEN, reading_place(reading, line),
                     "a job needs an id and a name");
        return NO_INDEX;
    }
    uint32_t task = builder_add_task(&reading->builder, id, 0, line);
    if (task == NO_INDEX)
        return task;
    builder_set_kind(&reading->builder, task, name);
    vec_push(&abstract->jobs,
             (AbstractJob){abstract_transformation(abstract, space, name, version), no_profile});
    return task;
}

uint32_t abstract_add_use(Abstract *abstract, uint32_t task, Place place, const char *name, const char *link)
{
    WorkflowBuilder *builder = &abstract->reading->builder;
    link = link ? link : "none";
    bool is_input = !strcasecmp(link, "input"), is_output = !strcasecmp(link, "output"),
         is_both = !strcasecmp(link, "inout");
    if (!name || !*name ||
        !(is_input || is_output || is_both || !strcasecmp(link, "checkpoint") || !strcasecmp(link, "none"))) {
        problems_add(
            abstract->reading->problems, PROBLEM_BROKEN, place,
            "a file that a job uses needs a name, and input, output, inout, checkpoint or none as its link");
        return NO_INDEX;
    }
    uint32_t file = builder_file(builder, name);
    if (is_input || is_both)
        builder_add_input(builder, task, file);
    if (is_output || is_both)
        builder_add_output(builder, task, file);
    return file;
}

void abstract_set_size(Abstract *abstract, uint32_t file, const char *size, bool overrides)
{
    WorkflowBuilder *builder = &abstract->reading->builder;
    double bytes;
    Error unread;
    bool is_known = file < builder->file_bytes.count && !isnan(builder->file_bytes.items[file]);
    if (file != NO_INDEX && size && (overrides || !is_known) &&
        units_parse(size, QUANTITY_BYTES, &bytes, &unread) == 0)
        builder_set_file_bytes(builder, file, bytes);
}

void abstract_set_stream(Abstract *abstract, uint32_t task, int stream, const char *name)
{
    Workflow *workflow = abstract->reading->workflow;
    if (!name)
        return;
    TaskSetting *setting = ARENA_NEW(&workflow->arena, TaskSetting, 1);
    if (workflow->tasks[task].setting)
        *setting = *workflow->tasks[task].setting;
    const char **paths[] = {&setting->stdin_path, &setting->stdout_path, &setting->stderr_path};
    *paths[stream] = arena_copy_text(&workflow->arena, name);
    workflow->tasks[task].setting = setting;
}

void abstract_add_edge(Abstract *abstract, uint32_t line, const char *parent, const char *child)
{
    Reading *reading = abstract->reading;
    if (!parent || !child) {
        problems_add(reading->problems, PROBLEM_BROKEN, reading_place(reading, line),
                     "a dependency needs the ids of both its jobs");
        return;
    }
    abstract->has_edges = true;
    Mention from = mentions_add(&abstract->mentions, reading->workflow, parent, line);
    mentions_add_edge(&abstract->mentions, &reading->builder, from,
                      mentions_add(&abstract->mentions, reading->workflow, child, line));
}

// As in Pegasus, the catalog's profiles come before the job's own, and those before the workflow's.
static void settle_job(Abstract *abstract, uint32_t task)
{
    Reading *reading = abstract->reading;
    const AbstractJob *job = &abstract->jobs.items[task];
    const Transformation *transformation = &abstract->transformations.items[job->transformation];
    TaskNeeds *needs = &reading->workflow->graph.needs[task];
    for (ProfileKey key = 0; key < PROFILE_KEYS; key++) {
        double value = transformation->profile.values[key];
        value = isnan(value) ? job->profile.values[key] : value;
        value = isnan(value) ? abstract->workflow_profile.values[key] : value;
        if (key <= PROFILE_RETRIES)
            reading_set_need(reading, workflow_place(reading->workflow, task), needs, (Need)key, value);
        else if (key == PROFILE_PRIORITY && fabs(value) <= INT32_MAX)
            needs->priority = (int32_t)value;
        else if (key == PROFILE_RUNTIME_S && !isnan(value))
            builder_set_runtime(&reading->builder, task, value);
    }
    const Task *declared = &reading->workflow->tasks[task];
    if (!transformation->program || !declared->command)
        return;
    size_t name_length = strlen(declared->command);
    text_set(&abstract->text, transformation->program);
    text_add_bytes(&abstract->text, declared->command + name_length,
                   task_command_size(declared) - name_length);
    builder_set_command(&reading->builder, task, abstract->text.items, abstract->text.count,
                        declared->word_count);
}

int abstract_end(Abstract *abstract, int result)
{
    Reading *reading = abstract->reading;
    for (uint32_t task = 0; result == 0 && task < abstract->jobs.count; task++) {
        settle_job(abstract, task);
        result = reading_check_progress(reading);
    }
    if (result == 0) {
        mentions_settle(&abstract->mentions, reading);
        builder_link_files(&reading->builder, abstract->has_edges ? LINK_SOLE_WRITERS : LINK_SHARED_WRITERS);
    }
    mentions_free(&abstract->mentions);
    vec_free(&abstract->jobs);
    vec_free(&abstract->transformations);
    names_free(&abstract->transformation_names);
    vec_free(&abstract->text);
    return result;
}
