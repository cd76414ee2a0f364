// Turns each node into a task. A plain job's command starts as it is. A node with more to it than that also
// gets the words for the node runner, which reads its submit description afresh at each attempt.
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/paths.h"
#include "format/dagman/dag.h"
#include "model/workflow/node_steps.h"

typedef struct {
    Dag *dag;
    Workflow *workflow;
    Job job;
    NodeFacts facts;
    Words words;
    Text folder, path, file;
    Indices throttles; // for each category
    uint32_t common_throttle, node_count;
    const TaskSetting *last_setting;
    const char *const *last_environment;
} Maker;

static const char *keep(Maker *maker, const char *text, const char *last)
{
    if (!text || (last && strcmp(text, last) == 0))
        return text ? last : NULL;
    maker->dag->reading->builder.command_bytes += strlen(text);
    return arena_copy_text(&maker->workflow->arena, text);
}

static void add_step(Maker *maker, StepWord word, const char *value)
{
    text_add(&maker->words.text, step_word_text(word));
    text_add_char(&maker->words.text, '=');
    words_add(&maker->words, value);
}

#define ADD_STEP(maker, word, format, ...)                                                   \
    (text_add_format(&(maker)->words.text, "%s=" format, step_word_text(word), __VA_ARGS__), \
     words_end(&(maker)->words))

static void add_script_steps(Maker *maker, StepWord word, const Script *script)
{
    if (!script)
        return;
    add_step(maker, word, script->command);
    if (script->defer_status != NO_STATUS)
        ADD_STEP(maker, STEP_DEFER, "%d %d", script->defer_status, script->defer_s);
    if (script->debug_file)
        ADD_STEP(maker, STEP_DEBUG, "%s %s", script->debug_streams, script->debug_file);
}

static void add_job_steps(Maker *maker, const Node *node)
{
    Dag *dag = maker->dag;
    const Names *keys = &dag->submit.macros.names;
    const Description *description = dag->sources.items[node->source].description;
    if (!description || !description->is_inline)
        add_step(
            maker, STEP_SUBMIT_FILE,
            path_join(&maker->path, maker->workflow->folder, names_at(&dag->source_names, node->source)));
    for (size_t i = 0; description && description->is_inline && i < description->statements.count; i++) {
        const Statement *statement = &description->statements.items[i];
        ADD_STEP(maker, STEP_STATEMENT, "%d %s %s", (int)statement->kind, names_at(keys, statement->key),
                 statement->text);
    }
    for (const Var *var = node->vars; var; var = var->earlier)
        ADD_STEP(maker, var->is_appended ? STEP_APPENDED_VAR : STEP_VAR, "%s=%s", names_at(keys, var->key),
                 var->value);
}

static void write_steps(Maker *maker, uint32_t task, NodeRules *rules)
{
    Dag *dag = maker->dag;
    const Node *node = &dag->nodes.items[task];
    const Extras *extras = node->extras ? node->extras : &no_extras;
    words_clear(&maker->words);
    add_step(maker, STEP_NODE, maker->facts.name);
    add_step(maker, STEP_FOLDER,
             path_join(&maker->path, maker->workflow->folder, names_at(&dag->folders, node->folder)));
    ADD_STEP(maker, STEP_DAG_ID, "%u", maker->facts.dag_id);
    ADD_STEP(maker, STEP_CLUSTER, "%u", maker->facts.cluster);
    ADD_STEP(maker, STEP_MAX_RETRIES, "%u", maker->workflow->graph.needs[task].retries);
    ADD_STEP(maker, STEP_NODE_COUNT, "%u", maker->node_count);
    const char *entry = dag->environment.text.items;
    for (uint32_t i = 0; i < dag->environment.count; i++, entry = words_next(entry))
        add_step(maker, STEP_ENVIRONMENT, entry);
    add_script_steps(maker, STEP_PRE, extras->pre);
    add_script_steps(maker, STEP_POST, extras->post);
    if (extras->skip_status != NO_STATUS)
        ADD_STEP(maker, STEP_SKIP_STATUS, "%d", extras->skip_status);
    if (extras->aborting_status != NO_STATUS)
        ADD_STEP(maker, STEP_ABORT_STATUS, "%d", extras->aborting_status);
    if (dag->always_runs_post)
        add_step(maker, STEP_ALWAYS_POST, "1");
    if (node->source != NO_INDEX && !node->is_noop)
        add_job_steps(maker, node);
    rules->steps =
        arena_copy_bytes(&maker->workflow->arena, maker->words.text.items, maker->words.text.count - 1);
    rules->step_count = maker->words.count;
    dag->reading->builder.command_bytes += maker->words.text.count;
}

static NodeRules *make_rules(Maker *maker, uint32_t task, uint32_t job_count, bool needs_runner)
{
    const Node *node = &maker->dag->nodes.items[task];
    const Extras *extras = node->extras ? node->extras : &no_extras;
    needs_runner |= extras->pre || extras->post;
    if (!needs_runner && !node->extras && !node->is_done && !node->is_rescued)
        return NULL;
    NodeRules *rules = ARENA_NEW(&maker->workflow->arena, NodeRules, 1);
    *rules = (NodeRules){.job_count = job_count,
                         .refusing_status = extras->refusing_status,
                         .aborting_status = extras->aborting_status,
                         .skip_status = extras->skip_status,
                         .abort_result = extras->abort_result == NO_STATUS ? extras->aborting_status
                                                                           : extras->abort_result,
                         .has_pre_script = extras->pre,
                         .has_post_script = extras->post,
                         .always_runs_post = maker->dag->always_runs_post,
                         .is_done = node->is_done,
                         .is_rescued = node->is_rescued};
    if (needs_runner)
        write_steps(maker, task, rules);
    return rules;
}

// Neighbouring nodes mostly have the same setting, or the same parts of one.
static void set_setting(Maker *maker, uint32_t task, TaskSetting setting)
{
    static const TaskSetting none = {0};
    const TaskSetting *last = maker->last_setting ? maker->last_setting : &none;
    setting.folder = keep(maker, setting.folder && *setting.folder ? setting.folder : NULL, last->folder);
    setting.stdin_path = keep(maker, setting.stdin_path, last->stdin_path);
    setting.stdout_path = keep(maker, setting.stdout_path, last->stdout_path);
    setting.stderr_path = keep(maker, setting.stderr_path, last->stderr_path);
    setting.requirements = keep(maker, setting.requirements, last->requirements);
    if (setting.requirements != last->requirements || setting.folder != last->folder ||
        setting.stdin_path != last->stdin_path || setting.stdout_path != last->stdout_path ||
        setting.stderr_path != last->stderr_path || setting.environment != last->environment ||
        setting.clean_environment != last->clean_environment || setting.rules != last->rules) {
        TaskSetting *kept = ARENA_NEW(&maker->workflow->arena, TaskSetting, 1);
        *kept = setting;
        maker->last_setting = kept;
    }
    maker->workflow->tasks[task].setting = maker->last_setting;
}

static bool exists(Maker *maker, const char *name)
{
    return access(path_join(&maker->path, maker->facts.folder, name), F_OK) == 0;
}

static void check_script(Maker *maker, const Script *script)
{
    if (!script)
        return;
    maker->file.count = 0;
    text_add_bytes(&maker->file, script->command, strcspn(script->command, " \t"));
    const char *program = text_string(&maker->file);
    if (*program != '$' && access(path_join(&maker->path, maker->facts.folder, program), X_OK) != 0)
        problems_add(
            &maker->workflow->problems, PROBLEM_CANNOT_RUN, script->place, "the script '%s' %s", program,
            exists(maker, program) ? "is not executable; use chmod +x"
                                   : "is missing; DAGMan looks for it in the node's folder, and not on PATH");
}

static const Description *open_source(Maker *maker, uint32_t task, bool may_be_made)
{
    Dag *dag = maker->dag;
    uint32_t number = dag->nodes.items[task].source;
    Source *source = &dag->sources.items[number];
    if (source->description || source->is_missing)
        return source->description;
    const char *path = path_join(&maker->file, dag->reading->folder, names_at(&dag->source_names, number));
    Description *description = NEW(Description, 1);
    Error error;
    if (description_read_file(description, &dag->submit, arena_copy_text(&dag->arena, path), &error) == 0)
        return source->description = description;
    description_free(description);
    free(description);
    source->is_missing = !may_be_made;
    if (!may_be_made)
        problems_add(&maker->workflow->problems, PROBLEM_CANNOT_RUN, workflow_place(maker->workflow, task),
                     "the submit file is missing or unfit: %s", error.message);
    return NULL;
}

static void close_source(Source *source)
{
    if (--source->nodes_left > 0 || !source->description)
        return;
    description_free(source->description);
    free(source->description);
    source->description = NULL;
}

// The program's path starts from the node's folder, and the job's from its own.
static void set_command(Maker *maker, uint32_t task)
{
    const Job *job = &maker->job;
    const Words *command = &job->command;
    if (job->folder && *command->text.items != '/') {
        path_join(&maker->path, maker->workflow->folder,
                  names_at(&maker->dag->folders, maker->dag->nodes.items[task].folder));
        size_t program_size = strlen(command->text.items) + 1;
        path_join(&maker->words.text, maker->path.items, command->text.items);
        text_add_bytes(&maker->words.text, command->text.items + program_size - 1,
                       command->text.count - program_size + 1);
        maker->words.count = command->count;
        command = &maker->words;
    }
    builder_set_command(&maker->dag->reading->builder, task, command->text.items, command->text.count,
                        command->count);
}

static void set_need(Maker *maker, uint32_t task, Need need, double amount, Key key)
{
    const Macro *macro = macros_get(&maker->dag->submit.macros, key);
    if (!isnan(amount))
        reading_set_need(maker->dag->reading, macro ? macro->place : workflow_place(maker->workflow, task),
                         &maker->workflow->graph.needs[task], need, amount);
}

static void check_transfers(Maker *maker, const char *job_folder)
{
    const Macro *macro = macros_get(&maker->dag->submit.macros, KEY_TRANSFER_INPUTS);
    char *list = text_format("%s", maker->job.transfer_inputs);
    for (char *rest = list; rest;) {
        const char *name = text_trim(strsep(&rest, ","));
        if (*name && !strstr(name, "://") && !exists(maker, path_join(&maker->file, job_folder, name)))
            problems_add(&maker->workflow->problems, PROBLEM_CANNOT_RUN, macro->place,
                         "the input '%s' is missing", name);
    }
    free(list);
}

static void make_job(Maker *maker, uint32_t task, const Description *description, TaskSetting *setting)
{
    Submit *submit = &maker->dag->submit;
    Job *job = &maker->job;
    uint32_t job_count = submit_prepare(submit, description, &maker->facts);
    submit_select(submit, 0);
    job_read(job, submit);
    if (job->command.count)
        set_command(maker, task);
    else if (!submit->macros.past_limit && !job->runs_elsewhere)
        problems_add(&maker->workflow->problems, PROBLEM_CANNOT_RUN, description->place,
                     "the submit description names no executable");
    set_need(maker, task, NEED_CORES, job->cores, KEY_REQUEST_CPUS);
    set_need(maker, task, NEED_GPUS, job->gpus, KEY_REQUEST_GPUS);
    set_need(maker, task, NEED_MEMORY_MIB, job->memory_mib, KEY_REQUEST_MEMORY);
    TaskNeeds *needs = &maker->workflow->graph.needs[task];
    if (needs->priority == 0 && fabs(job->priority) <= INT32_MAX)
        needs->priority = (int32_t)job->priority;
    if (job->transformation)
        builder_set_kind(&maker->dag->reading->builder, task, job->transformation);
    if (job->uses_scratch && job->transfer_inputs && !maker->facts.may_lack_files)
        check_transfers(maker, job->folder);

    bool inherits_from_dag = maker->dag->environment.count && macros_get(&submit->macros, KEY_GETENV);
    NodeRules *rules = make_rules(maker, task, job_count,
                                  job_count != 1 || job->uses_scratch || job->max_retries || job->is_noop ||
                                      submit->macros.saw_change || inherits_from_dag || job->runs_elsewhere);
    if (rules)
        rules->program_place = job->is_noop || job->runs_elsewhere           ? PROGRAM_ELSEWHERE
                               : job->uses_scratch && job->transfers_program ? PROGRAM_COPIED
                                                                             : PROGRAM_HERE;
    if (!maker->last_environment || !words_equal_list(&job->environment, maker->last_environment)) {
        maker->last_environment = words_to_list(&job->environment, &maker->workflow->arena);
        maker->dag->reading->builder.command_bytes += job->environment.text.count;
    }
    *setting = (TaskSetting){.folder = job->folder ? path_join(&maker->file, setting->folder, job->folder)
                                                   : setting->folder,
                             .stdin_path = job->stdin_path,
                             .stdout_path = job->stdout_path,
                             .stderr_path = job->stderr_path,
                             .requirements = job->requirements,
                             .environment = maker->last_environment,
                             .clean_environment = !job->inherits_environment,
                             .rules = rules};
}

static void set_kind_and_throttle(Maker *maker, uint32_t task)
{
    TaskNeeds *needs = &maker->workflow->graph.needs[task];
    uint32_t category = needs->throttle;
    needs->throttle = category == NO_INDEX ? maker->common_throttle : maker->throttles.items[category];
    if (needs->kind != NO_INDEX)
        return;
    if (category == NO_INDEX) {
        reading_guess_kind(maker->dag->reading, task, maker->facts.name);
        return;
    }
    const char *name = names_at(&maker->dag->categories, category), *plus = strrchr(name, '+');
    builder_set_kind(&maker->dag->reading->builder, task, plus && plus[1] ? plus + 1 : name);
}

static void make_task(Maker *maker, uint32_t task)
{
    Dag *dag = maker->dag;
    const Node *node = &dag->nodes.items[task];
    const Extras *extras = node->extras ? node->extras : &no_extras;
    TaskSetting setting = {.folder = names_at(&dag->folders, node->folder)};
    maker->facts.name = names_at(&maker->workflow->task_names, task);
    maker->facts.folder = path_join(&maker->folder, dag->reading->folder, setting.folder);
    maker->facts.vars = node->vars;
    maker->facts.cluster = maker->facts.dag_id + 1 + task;
    maker->facts.may_lack_files =
        extras->pre || node->has_parent || node->is_done || maker->workflow->graph.needs[task].is_final;
    if (!node->is_done) {
        check_script(maker, extras->pre);
        check_script(maker, extras->post);
    }
    const Description *description = NULL;
    if (node->is_noop) {
        builder_set_command(&dag->reading->builder, task, "/bin/true", sizeof "/bin/true", 1);
        builder_set_runtime(&dag->reading->builder, task, 0);
    } else if (node->source == NO_INDEX) {
        maker->workflow->graph.needs[task].role = ROLE_SUBFLOW;
    } else {
        description = open_source(maker, task, extras->pre || node->is_done);
    }
    if (description)
        make_job(maker, task, description, &setting);
    else
        setting.rules = make_rules(maker, task, 1, false);
    set_setting(maker, task, setting);
    set_kind_and_throttle(maker, task);
    if (node->source != NO_INDEX)
        close_source(&dag->sources.items[node->source]);
}

// A task has one throttle, so the limit on the whole DAG holds for the nodes that have no tighter one.
static void make_throttles(Maker *maker)
{
    Dag *dag = maker->dag;
    WorkflowBuilder *builder = &dag->reading->builder;
    maker->common_throttle = dag->job_limit ? builder_add_throttle(builder, dag->job_limit) : NO_INDEX;
    for (size_t i = 0; i < dag->category_limits.count; i++) {
        uint32_t limit = dag->category_limits.items[i];
        bool is_tighter = limit < (dag->job_limit ? dag->job_limit : NO_INDEX);
        vec_push(&maker->throttles,
                 is_tighter ? builder_add_throttle(builder, limit) : maker->common_throttle);
        if (is_tighter && dag->job_limit)
            problems_add(&maker->workflow->problems, PROBLEM_WARNING, reading_place(dag->reading, 0),
                         "nodes under a MAXJOBS do not count towards DAGMAN_MAX_JOBS_SUBMITTED; use -j to "
                         "limit them all");
    }
}

// Cluster numbers stay the same when a run is resumed, and differ between the DAGs of one run.
static uint32_t dag_id(const Workflow *workflow)
{
    uint64_t folder_hash = hash_bytes(0, workflow->folder, strlen(workflow->folder));
    return 1000 * (1 + (uint32_t)(hash_bytes(folder_hash, workflow->name, strlen(workflow->name)) % 2000000));
}

int dag_make_tasks(Dag *dag)
{
    Workflow *workflow = dag->reading->workflow;
    Maker maker = {.dag = dag,
                   .workflow = workflow,
                   .facts.dag_id = dag_id(workflow),
                   .node_count = workflow_task_count(workflow)};
    make_throttles(&maker);
    for (uint32_t task = 0; task < dag->nodes.count; task++)
        if (dag->nodes.items[task].source != NO_INDEX)
            dag->sources.items[dag->nodes.items[task].source].nodes_left++;
    int result = 0;
    for (uint32_t task = 0; task < dag->nodes.count && result == 0; task++) {
        if (workflow->graph.needs[task].role != ROLE_JOIN)
            make_task(&maker, task);
        if (dag->submit.macros.past_limit)
            result = error_set(
                dag->reading->error, ERROR_INPUT,
                "%s:%u: the macros of node '%s' refer to each other in a loop, or expand past the limit",
                workflow_place(workflow, task).file, workflow->tasks[task].line, maker.facts.name);
        else
            result = reading_check_progress(dag->reading);
    }
    job_free(&maker.job);
    vec_free(&maker.throttles);
    Text *texts[] = {&maker.words.text, &maker.folder, &maker.path, &maker.file};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        vec_free(texts[i]);
    return result;
}
