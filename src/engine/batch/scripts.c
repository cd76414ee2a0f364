#include "engine/batch/scripts.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/paths.h"
#include "base/quoting.h"
#include "base/system/places.h"
#include "base/system/wrappers.h"
#include "base/text.h"
#include "launcher/protocol.h"

// Starts a program with a = in its name, which env would take for one more variable.
#define RELAY "/bin/sh -c 'exec \"$0\" \"$@\"'"

static const char *const endings[] = {"sh", "out", "err", "report"}; // of a job's files, by stream

char *scripts_path(const Scripts *scripts, const char *name)
{
    return text_format("%s/%s/%s", scripts->root, scripts->folder, name);
}

static char *job_path(const Scripts *scripts, uint64_t serial, const char *ending)
{
    return text_format("%s/%s/%" PRIu64 ".%s", scripts->root, scripts->folder, serial, ending);
}

// It frees the path and the text.
static int write_file(char *path, Text *text, Error *error)
{
    FILE *file = fopen(path, "we");
    bool written = file && fwrite(text->items, 1, text->count, file) == text->count;
    if (file && fclose(file) != 0)
        written = false;
    int result = written ? 0 : error_from_errno(error, ERROR_FAILED, "cannot write %s", path);
    free(path);
    vec_free(text);
    return result;
}

static bool is_shell_name(const char *name, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (!isalpha((unsigned char)name[i]) && name[i] != '_' &&
            (i == 0 || !isdigit((unsigned char)name[i])))
            return false;
    return length > 0;
}

// Tasks inherit wattflow's environment, as they do on this machine. What the batch system sets for a job,
// such as its scratch folder and its GPUs, stands.
static int write_environment(const Scripts *scripts, Error *error)
{
    Text script = {0};
    for (char **entry = environ; *entry; entry++) {
        int length = (int)strcspn(*entry, "=");
        if (!is_shell_name(*entry, (size_t)length) || !(*entry)[length])
            continue;
        if (!text_starts_with(*entry, "PATH="))
            text_add_format(&script, "[ \"${%.*s+set}\" ] || ", length, *entry);
        text_add(&script, "export ");
        command_add_quoted(&script, *entry);
        text_add_char(&script, '\n');
    }
    // A job that is running may be reading the old one.
    char *draft = scripts_path(scripts, "environment.new"), *path = scripts_path(scripts, "environment");
    int result = write_file(text_format("%s", draft), &script, error);
    if (result == 0 && rename(draft, path) < 0)
        result = error_from_errno(error, ERROR_FAILED, "cannot write %s", path);
    free(draft);
    free(path);
    return result;
}

static char *folder_for(const char *workflow_path)
{
    const char *name = basename(workflow_path);
    return text_format(".wattflow-%08" PRIx32, (uint32_t)hash_bytes(0, name, strlen(name)));
}

int scripts_refuse_leftovers(const char *root, const char *workflow_path, Error *error)
{
    char *folder = folder_for(workflow_path), *path = text_format("%s/%s", root, folder);
    int result =
        access(path, F_OK) < 0
            ? 0
            : error_set(
                  error, ERROR_INPUT,
                  "an earlier run may have jobs in a batch system's queue; use the --engine that it had, or "
                  "remove those jobs and then the folder %s",
                  path);
    free(folder);
    free(path);
    return result;
}

int scripts_open(Scripts *scripts, const char *root, const char *workflow_path, bool in_sandbox, Error *error)
{
    *scripts = (Scripts){text_format("%s", root), folder_for(workflow_path), .in_sandbox = in_sandbox};
    char *path = scripts_path(scripts, "");
    int result = place_make_private_folder(path, error) < 0 ? -1 : write_environment(scripts, error);
    free(path);
    return result;
}

int scripts_use_wrapper(Scripts *scripts, Error *error)
{
    char *path = scripts_path(scripts, "");
    int result = wrappers_copy(path, &scripts->wrappers, error);
    free(path);
    return result;
}

void scripts_remove_folder(const Scripts *scripts, const char *name)
{
    char *path = scripts_path(scripts, name);
    DIR *folder = opendir(path);
    if (folder) {
        for (const struct dirent *entry; (entry = readdir(folder));)
            unlinkat(dirfd(folder), entry->d_name, 0);
        closedir(folder);
        rmdir(path);
    }
    free(path);
}

void scripts_close(Scripts *scripts, bool remove)
{
    if (scripts->root && remove)
        scripts_remove_folder(scripts, "");
    free(scripts->root);
    free(scripts->folder);
    names_free(&scripts->wrappers);
    *scripts = (Scripts){0};
}

static void add_word(Text *script, const char *before, const char *word)
{
    text_add(script, before);
    command_add_quoted(script, word);
}

static void add_output_folders(Text *script, const Workflow *workflow, uint32_t task)
{
    for (uint32_t i = workflow->outputs.start[task]; i < workflow->outputs.start[task + 1]; i++) {
        const char *name = names_at(&workflow->file_names, workflow->outputs.items[i]),
                   *slash = strrchr(name, '/');
        if (!slash)
            continue;
        char *folder = memory_checked(strndup(name, (size_t)(slash - name)));
        add_word(script, "mkdir -p -- ", folder);
        text_add_char(script, '\n');
        free(folder);
    }
}

static void add_place(Text *script, const Scripts *scripts, const Workflow *workflow,
                      const TaskSetting *setting)
{
    Text folder = {0};
    add_word(script, "cd -P -- ",
             path_join(&folder, scripts->in_sandbox ? "." : workflow->folder,
                       setting && setting->folder ? setting->folder : "."));
    text_add(script, " || exit 126\n");
    vec_free(&folder);
}

// Through env, since a variable's name need not be one that a shell takes.
static void add_variables(Text *script, const char *const *variables)
{
    text_add(script, " /usr/bin/env --");
    for (; *variables; variables++) {
        const char *inherited = strchr(*variables, '=') ? NULL : getenv(*variables);
        char *variable =
            inherited ? text_format("%s=%s", *variables, inherited) : text_format("%s", *variables);
        if (strchr(variable, '='))
            add_word(script, " ", variable);
        free(variable);
    }
}

// Leaves in "$@" the wrapper and its report, or nothing. A transfer fails if there is no report at all.
static void add_wrapper(Text *script, const char *folder, uint64_t serial)
{
    text_add_format(script,
                    "set -- \"$PWD/%s/task-$(uname -m)\" \"$PWD/%s/%" PRIu64 ".report\"\n"
                    "{ true >\"$2\" && \"$1\" --check; } 2>/dev/null </dev/null || set --\n"
                    "case $1 in *=*) set -- " RELAY " \"$@\" ;; esac\n",
                    folder, folder, serial);
}

static void add_command(Text *script, const Task *task, bool is_wrapped)
{
    const TaskSetting *setting = task->setting ? task->setting : &(TaskSetting){0};
    text_add(script, "exec");
    if (setting->environment) {
        add_variables(script, setting->environment);
        if (task->word_count && strchr(task->command, '='))
            text_add(script, " " RELAY);
    }
    // After the variables, which ps would otherwise show for as long as the wrapper runs.
    if (is_wrapped)
        text_add(script, " \"$@\"");
    if (!task->word_count)
        text_add(script, " /bin/sh -c");
    for (const char *word = task->command; word < task->command + task_command_size(task);
         word += strlen(word) + 1)
        add_word(script, " ", word);
    if (setting->stdin_path)
        add_word(script, " <", setting->stdin_path);
    if (setting->stdout_path)
        add_word(script, " >", setting->stdout_path);
    if (setting->stderr_path && setting->stdout_path &&
        strcmp(setting->stderr_path, setting->stdout_path) == 0)
        text_add(script, " 2>&1");
    else if (setting->stderr_path)
        add_word(script, " 2>", setting->stderr_path);
    text_add_char(script, '\n');
}

int scripts_write(const Scripts *scripts, uint64_t serial, const Workflow *workflow, uint32_t task,
                  const Task *started, Error *error)
{
    const TaskSetting *setting = started->setting;
    const char *folder = scripts->folder;
    Text script = {0};
    mode_t mask = umask(022);
    umask(mask);
    text_add_format(&script, "#!/bin/sh\numask %03o\n", (unsigned)mask);
    if (!scripts->in_sandbox)
        text_add_format(&script, "set -C\nexec >%s/%" PRIu64 ".out 2>%s/%" PRIu64 ".err\nset +C\n", folder,
                        serial, folder, serial);
    if (!setting || !setting->clean_environment)
        text_add_format(&script, ". ./%s/environment\n", folder);
    if (scripts->in_sandbox)
        add_output_folders(&script, workflow, task);
    if (scripts->wrappers.list.count)
        add_wrapper(&script, folder, serial);
    add_place(&script, scripts, workflow, setting);
    add_command(&script, started, scripts->wrappers.list.count);
    return write_file(job_path(scripts, serial, "sh"), &script, error);
}

bool scripts_has(const Scripts *scripts, uint64_t serial)
{
    char *path = job_path(scripts, serial, "sh");
    bool has = access(path, F_OK) == 0;
    free(path);
    return has;
}

// Past the start that is kept, it gives the note and moves on to the end. Returns as read().
static ssize_t read_kept(int fd, char *block, size_t size)
{
    struct stat file;
    off_t at = lseek(fd, 0, SEEK_CUR);
    if (at == KEPT_START_BYTES && fstat(fd, &file) == 0 && file.st_size > at + KEPT_END_BYTES)
        return snprintf(block, size, LEFT_OUT_NOTE, (int64_t)(lseek(fd, -KEPT_END_BYTES, SEEK_END) - at));
    return read(fd, block, size);
}

int scripts_collect(const Scripts *scripts, uint64_t serial, uint32_t workflow, uint32_t task,
                    OutputKeeper *keep, void *context, Error *error)
{
    int result = 0;
    for (int stream = 1; stream < (int)COUNT_OF(endings); stream++) {
        char *path = job_path(scripts, serial, endings[stream]), block[1 << 16];
        int fd = open(path, O_RDONLY | O_CLOEXEC);
        for (ssize_t length; fd >= 0 && result == 0 &&
                             (length = (stream == STREAM_WRAPPER ? read(fd, block, sizeof block)
                                                                 : read_kept(fd, block, sizeof block))) > 0;)
            result = keep(context, workflow, task, stream, block, (size_t)length, error);
        if (fd >= 0)
            close(fd);
        free(path);
    }
    return result;
}

void scripts_remove_job(const Scripts *scripts, uint64_t serial)
{
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        char *path = job_path(scripts, serial, endings[i]);
        unlink(path);
        free(path);
    }
}

// Opening a folder makes an NFS client ask whether it has changed.
void scripts_refresh_outputs(const Workflow *workflow, uint32_t task)
{
    Text path = {0};
    for (uint32_t i = workflow->outputs.start[task]; i < workflow->outputs.start[task + 1]; i++) {
        path_join(&path, workflow->folder, names_at(&workflow->file_names, workflow->outputs.items[i]));
        strrchr(path.items, '/')[1] = '\0';
        int fd = open(path.items, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (fd >= 0)
            close(fd);
    }
    vec_free(&path);
}
