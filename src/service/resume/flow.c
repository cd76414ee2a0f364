#include "service/resume/flow.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/hash.h"
#include "model/workflow/node_steps.h"

enum {
    STAMP_EXISTS = 1 // for what has no telling size or time: a device, or a folder that tasks fill
};

static uint64_t hash_text(uint64_t seed, const char *text)
{
    return text ? hash_bytes(seed, text, strlen(text)) : hash_mix(seed + 1);
}

int flow_open(Flow *flow, const Workflow *workflow, const char *scope, Error *error)
{
    size_t file_count = workflow->file_names.list.count;
    *flow = (Flow){.workflow = workflow, .scope = hash_text(0, scope), .writers = NEW(uint32_t, file_count)};
    memset(flow->writers, 0xff, file_count * sizeof *flow->writers);
    for (uint32_t task = 0; task < workflow->graph.task_count; task++)
        for (uint32_t i = workflow->outputs.start[task]; i < workflow->outputs.start[task + 1]; i++)
            flow->writers[workflow->outputs.items[i]] = task;
    flow->folder_fd = open(workflow->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (flow->folder_fd < 0)
        return error_from_errno(error, ERROR_INPUT, "cannot open the working folder %s", workflow->folder);
    return 0;
}

void flow_close(Flow *flow)
{
    if (flow->folder_fd >= 0)
        close(flow->folder_fd);
    free(flow->writers);
    names_free(&flow->trees);
    vec_free(&flow->tree_stamps);
}

uint64_t flow_key(const Flow *flow, uint32_t task)
{
    return hash_text(flow->scope, names_at(&flow->workflow->task_names, task));
}

// Adding a node to a DAG, or moving its folder, changes these words of every node.
static bool step_changes_work(const char *step)
{
    static const StepWord incidental[] = {STEP_DAG_ID,     STEP_CLUSTER, STEP_MAX_RETRIES,
                                          STEP_NODE_COUNT, STEP_FOLDER,  STEP_SUBMIT_FILE};
    for (size_t i = 0; i < COUNT_OF(incidental); i++)
        if (strncmp(step, step_word_text(incidental[i]), strlen(step_word_text(incidental[i]))) == 0)
            return false;
    return true;
}

uint64_t flow_command(const Flow *flow, uint32_t index)
{
    const Workflow *workflow = flow->workflow;
    const Task *task = &workflow->tasks[index];
    uint64_t print = hash_bytes(task->word_count, task->command, task_command_size(task));
    for (uint32_t i = workflow->outputs.start[index]; i < workflow->outputs.start[index + 1]; i++)
        print = hash_text(print, names_at(&workflow->file_names, workflow->outputs.items[i]));
    const TaskSetting *setting = task->setting;
    if (!setting)
        return print;
    const char *paths[] = {setting->folder, setting->stdin_path, setting->stdout_path, setting->stderr_path};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        print = hash_text(print, paths[i]);
    for (const char *const *variable = setting->environment; variable && *variable; variable++)
        print = hash_text(print, *variable);
    const NodeRules *rules = task_rules(task);
    const char *step = rules->steps;
    for (uint32_t i = 0; i < rules->step_count; i++, step += strlen(step) + 1)
        print = step_changes_work(step) ? hash_text(print, step) : print;
    return print + setting->clean_environment + (rules->job_count - 1) * UINT64_C(2);
}

static uint64_t stamp_of(const struct stat *status)
{
    uint64_t seconds = hash_mix(hash_mix((uint64_t)status->st_size) + (uint64_t)status->st_mtim.tv_sec);
    return hash_mix(seconds + (uint64_t)status->st_mtim.tv_nsec) | 2;
}

typedef struct {
    const Flow *flow;
    uint64_t stamp;
} Tree;

static void stamp_member(void *context, const char *path, const struct stat *status)
{
    Tree *tree = context;
    uint32_t file = names_find(&tree->flow->workflow->file_names, path);
    if (file == NO_INDEX || tree->flow->writers[file] == NO_INDEX)
        tree->stamp += hash_text(stamp_of(status), path);
}

// Many tasks may read one large folder, so it is walked once a run.
static uint64_t stamp_tree(Flow *flow, const char *folder)
{
    uint32_t number = names_intern(&flow->trees, folder);
    if (number == flow->tree_stamps.count) {
        Tree tree = {flow, 0};
        flow_walk(flow, folder, stamp_member, &tree);
        vec_push(&flow->tree_stamps, tree.stamp | 2);
    }
    return flow->tree_stamps.items[number];
}

uint64_t flow_stamp(Flow *flow, uint32_t file, double *bytes)
{
    const char *path = names_at(&flow->workflow->file_names, file);
    struct stat status;
    if (fstatat(flow->folder_fd, path, &status, 0) < 0)
        return STAMP_ABSENT;
    if (S_ISDIR(status.st_mode) && flow->writers[file] == NO_INDEX)
        return stamp_tree(flow, path);
    if (!S_ISREG(status.st_mode))
        return STAMP_EXISTS;
    if (bytes)
        *bytes += (double)status.st_size;
    return stamp_of(&status);
}

uint64_t flow_input_print(const Flow *flow, uint32_t file, uint64_t stamp)
{
    return hash_text(stamp, names_at(&flow->workflow->file_names, file));
}

bool flow_lists(const Lists *lists, uint32_t task, uint32_t file)
{
    for (uint32_t i = lists->start[task]; i < lists->start[task + 1]; i++)
        if (lists->items[i] == file)
            return true;
    return false;
}

int flow_open_regular(const Flow *flow, const char *path, struct stat *status)
{
    if (fstatat(flow->folder_fd, path, status, 0) < 0 || !S_ISREG(status->st_mode))
        return -1;
    return openat(flow->folder_fd, path, O_RDONLY | O_CLOEXEC);
}

void flow_walk(const Flow *flow, const char *folder, FileVisitor *visit, void *context)
{
    Names folders = {0};
    Text path = {0};
    names_intern(&folders, folder);
    for (uint32_t i = 0; i < folders.list.count; i++) {
        const char *name = names_at(&folders, i);
        int fd = openat(flow->folder_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        DIR *entries = fd < 0 ? NULL : fdopendir(fd);
        struct stat status;
        for (const struct dirent *entry; entries && (entry = readdir(entries));) {
            path.count = 0;
            if (strcmp(name, ".") != 0)
                text_add_format(&path, "%s%s", name, name[strlen(name) - 1] == '/' ? "" : "/");
            text_add(&path, entry->d_name);
            if (fstatat(fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
                continue;
            if (S_ISREG(status.st_mode))
                visit(context, text_string(&path), &status);
            else if (S_ISDIR(status.st_mode) && entry->d_name[0] != '.')
                names_intern(&folders, text_string(&path));
        }
        if (entries)
            closedir(entries);
    }
    names_free(&folders);
    vec_free(&path);
}
