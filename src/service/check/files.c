#include "service/check/files.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/text.h"
#include "format/command.h"

enum {
    MOST_PARENTS_SEARCHED = 100
};

static const char *task_name(const Workflow *workflow, uint32_t task)
{
    return names_at(&workflow->task_names, task);
}

// For each file, the first task that writes it, plus one; or 0.
static uint32_t *find_writers(const Workflow *workflow)
{
    uint32_t *writers = NEW(uint32_t, workflow->file_names.list.count);
    for (uint32_t task = workflow->graph.task_count; task-- > 0;)
        for (uint32_t i = workflow->outputs.start[task]; i < workflow->outputs.start[task + 1]; i++)
            writers[workflow->outputs.items[i]] = task + 1;
    return writers;
}

void check_writers(Workflow *workflow)
{
    uint32_t *writers = find_writers(workflow);
    for (uint32_t task = 0; task < workflow->graph.task_count; task++)
        for (uint32_t i = workflow->outputs.start[task]; i < workflow->outputs.start[task + 1]; i++) {
            uint32_t file = workflow->outputs.items[i], first = writers[file] - 1;
            if (first == task || !writers[file])
                continue;
            problems_add(&workflow->problems, workflow->is_abstract ? PROBLEM_WARNING : PROBLEM_CANNOT_RUN,
                         workflow_place(workflow, task), "two tasks write '%s': '%s', and '%s' at line %u",
                         names_at(&workflow->file_names, file), task_name(workflow, task),
                         task_name(workflow, first), workflow->tasks[first].line);
            writers[file] = 0;
        }
    free(writers);
}

const char *check_full_path(Text *path, const Workflow *workflow, uint32_t task, const char *name)
{
    const TaskSetting *setting = workflow->tasks[task].setting;
    Text folder = {0};
    path_join(path, path_join(&folder, workflow->folder, setting && setting->folder ? setting->folder : ""),
              name);
    vec_free(&folder);
    return path->items;
}

static bool mentions(const Task *task, const char *name)
{
    const TaskSetting *setting = task->setting;
    if (setting && setting->stdout_path && strstr(setting->stdout_path, name))
        return true;
    size_t program_size = task->command && task->word_count ? strlen(task->command) + 1 : 0;
    return task->command &&
           memmem(task->command + program_size, task_command_size(task) - program_size, name, strlen(name));
}

bool check_may_be_made(const Workflow *workflow, uint32_t task, const char *path)
{
    const Lists *parents = &workflow->graph.parents;
    if (task_rules(&workflow->tasks[task])->has_pre_script)
        return true;
    for (uint32_t i = 0; i < lists_length(parents, task) && i < MOST_PARENTS_SEARCHED; i++)
        if (mentions(&workflow->tasks[parents->items[parents->start[task] + i]], basename(path)))
            return true;
    return false;
}

// A DAG does not say what its nodes write, so only what a first node reads can be known to be missing.
static void check_standard_input(Workflow *workflow, uint32_t task, Text *path)
{
    const TaskSetting *setting = workflow->tasks[task].setting;
    if (!setting || !setting->stdin_path || lists_length(&workflow->graph.parents, task) ||
        workflow->graph.needs[task].is_final || task_rules(&workflow->tasks[task])->has_pre_script ||
        task_rules(&workflow->tasks[task])->is_done)
        return;
    if (access(check_full_path(path, workflow, task, setting->stdin_path), F_OK) != 0)
        problems_add(&workflow->problems, PROBLEM_CANNOT_RUN, workflow_place(workflow, task),
                     "the input '%s' of '%s' is missing", setting->stdin_path, task_name(workflow, task));
}

void check_inputs(Workflow *workflow)
{
    uint32_t *is_settled = find_writers(workflow);
    Text path = {0};
    for (uint32_t task = 0; task < workflow->graph.task_count; task++) {
        check_standard_input(workflow, task, &path);
        for (uint32_t i = workflow->inputs.start[task]; i < workflow->inputs.start[task + 1]; i++) {
            uint32_t file = workflow->inputs.items[i];
            const char *name = names_at(&workflow->file_names, file);
            if (!is_settled[file] && access(path_join(&path, workflow->folder, name), F_OK) != 0)
                problems_add(&workflow->problems, PROBLEM_CANNOT_RUN, workflow_place(workflow, task),
                             "the input '%s' of '%s' is missing, and no task writes it", name,
                             task_name(workflow, task));
            is_settled[file] = 1;
        }
    }
    vec_free(&path);
    free(is_settled);
}

typedef struct {
    Workflow *workflow;
    uint32_t *writers;
    Names checked; // each program with the folder and PATH that it was looked for in
    Text program, key, path, candidate;
} ProgramSearch;

// 0, ENOENT or EACCES.
static int try_program(const char *path, bool is_copied)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return ENOENT;
    return S_ISREG(status.st_mode) && (is_copied || access(path, X_OK) == 0) ? 0 : EACCES;
}

static const char *search_path_of(const TaskSetting *setting)
{
    for (const char *const *entry = setting ? setting->environment : NULL; entry && *entry; entry++)
        if (text_starts_with(*entry, "PATH="))
            return *entry + 5;
    return NULL;
}

// 0 too if some task writes it.
static int try_candidate(ProgramSearch *search, uint32_t task, const char *name)
{
    const Workflow *workflow = search->workflow;
    const char *path = check_full_path(&search->path, workflow, task, name);
    size_t folder_length = strlen(workflow->folder);
    bool is_inside = strncmp(path, workflow->folder, folder_length) == 0 && path[folder_length] == '/';
    uint32_t file =
        names_find(&workflow->file_names, is_inside ? path_plain(path + folder_length + 1) : path);
    if (file == NO_INDEX)
        file = names_find(&workflow->file_names, path);
    if (file != NO_INDEX && search->writers[file])
        return 0;
    return try_program(path, task_rules(&workflow->tasks[task])->program_place == PROGRAM_COPIED);
}

static int find_program(ProgramSearch *search, uint32_t task, const char *program, const char *folders)
{
    if (strchr(program, '/'))
        return try_candidate(search, task, program);
    folders = folders ? folders : getenv("PATH");
    folders = folders ? folders : "/bin:/usr/bin";
    for (const char *end = folders; *end; folders = end + 1) {
        end = strchrnul(folders, ':');
        search->candidate.count = 0;
        text_add_format(&search->candidate, "%.*s%s%s", (int)(end - folders), folders,
                        end > folders ? "/" : "", program);
        if (try_candidate(search, task, text_string(&search->candidate)) == 0)
            return 0;
    }
    return ENOENT;
}

static void check_program(ProgramSearch *search, uint32_t task, const char *program)
{
    Workflow *workflow = search->workflow;
    const TaskSetting *setting = workflow->tasks[task].setting;
    const char *folders = search_path_of(setting);
    text_set(&search->key, program);
    text_add_char(&search->key, '\n');
    text_add(&search->key, *program != '/' && setting && setting->folder ? setting->folder : "");
    text_add(&search->key, folders ? folders : "");
    if (names_find_bytes(&search->checked, search->key.items, search->key.count) != NO_INDEX)
        return;
    int fault = find_program(search, task, program, folders);
    bool is_path = strchr(program, '/'),
         may_be_made = fault && is_path && check_may_be_made(workflow, task, program);
    if (!may_be_made)
        names_intern_bytes(&search->checked, search->key.items, search->key.count);
    if (fault)
        problems_add(&workflow->problems, may_be_made ? PROBLEM_WARNING : PROBLEM_CANNOT_RUN,
                     workflow_place(workflow, task), "the program '%s' of '%s' %s%s", program,
                     task_name(workflow, task),
                     fault == EACCES ? "is not executable (see chmod +x)"
                     : is_path       ? "is missing"
                                     : "is missing from PATH",
                     may_be_made ? ", so an earlier step must see to that" : "");
}

void check_programs(Workflow *workflow)
{
    ProgramSearch search = {.workflow = workflow, .writers = find_writers(workflow)};
    for (uint32_t task = 0; task < workflow->graph.task_count; task++) {
        const Task *declared = &workflow->tasks[task];
        const NodeRules *rules = task_rules(&workflow->tasks[task]);
        if (workflow->graph.needs[task].role != ROLE_WORK || !declared->command || rules->is_done ||
            rules->program_place == PROGRAM_ELSEWHERE)
            continue;
        if (declared->word_count)
            check_program(&search, task, declared->command);
        else if (command_first_program(declared->command, &search.program))
            check_program(&search, task, search.program.items);
    }
    free(search.writers);
    names_free(&search.checked);
    Text *texts[] = {&search.program, &search.key, &search.path, &search.candidate};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        vec_free(texts[i]);
}
