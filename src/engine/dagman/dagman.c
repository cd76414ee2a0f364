#include "engine/dagman/dagman.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/system/places.h"
#include "batch/batch.h"
#include "batch/classad.h"
#include "batch/tool.h"
#include "engine/htcondor/gate.h"

#define QUEUE_TIMEOUT_S 120

static int is_dag(const struct dirent *entry)
{
    const char *ending = strrchr(entry->d_name, '.');
    return ending && strcmp(ending, ".dag") == 0;
}

static const char *only_dag_in(const char *folder, Arena *arena, Error *error)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_dag, alphasort);
    if (count < 0) {
        error_from_errno(error, ERROR_INPUT, "cannot read the folder %s", folder);
        return NULL;
    }
    const char *name = count == 1 ? arena_copy_text(arena, entries[0]->d_name) : NULL;
    if (!name)
        error_set(error, ERROR_INPUT, "%s holds %d files that end in .dag; name the DAG itself", folder,
                  count);
    while (count > 0)
        free(entries[--count]);
    free(entries);
    return name;
}

static const char *keep(Arena *arena, char *text)
{
    const char *kept = arena_copy_text(arena, text);
    free(text);
    return kept;
}

int dagman_locate(Dagman *dagman, const char *path, Error *error)
{
    *dagman = (Dagman){0};
    Arena *arena = &dagman->arena;
    struct stat status;
    if (stat(path, &status) < 0)
        return error_from_errno(error, ERROR_INPUT, "cannot open %s", path);
    bool is_folder = S_ISDIR(status.st_mode);
    const char *name = is_folder ? only_dag_in(path, arena, error) : basename(path);
    if (!name)
        return -1;
    const char *folder = is_folder      ? path
                         : name == path ? "."
                                        : arena_copy_bytes(arena, path, (size_t)(name - path));
    char *real = realpath(folder, NULL);
    if (!real)
        return error_from_errno(error, ERROR_INPUT, "cannot open the folder of %s", path);
    dagman->folder = keep(arena, real);
    dagman->path = keep(arena, text_format("%s/%s", dagman->folder, name));
    dagman->log_path = keep(arena, text_format("%s.dagman.log", dagman->path));
    dagman->owner = batch_this_user(arena);
    dagman->is_planned = access(keep(arena, text_format("%s/braindump.yml", dagman->folder)), F_OK) == 0 &&
                         access(keep(arena, text_format("%s.condor.sub", dagman->path)), F_OK) == 0;
    return 0;
}

int dagman_find(Dagman *dagman, Error *error)
{
    Tool tool = {0};
    Text table = {0}, log = {0};
    tool_add(&tool, "condor_q", "-allusers", "-constraint",
             "JobUniverse == 7 && JobStatus != 3 && JobStatus != 4", "-af:t", "ClusterId", "Owner", "Iwd",
             "UserLog");
    int result = tool_run(&tool, QUEUE_TIMEOUT_S, &table, error);
    text_string(&table);
    char *rest = table.items;
    for (const char *fields[4]; result == 0 && classad_next_row(&rest, fields, COUNT_OF(fields));) {
        if (!place_is_same_file(path_join(&log, fields[2], fields[3]), dagman->log_path))
            continue;
        dagman->cluster = (uint32_t)strtoul(fields[0], NULL, 10);
        dagman->owner = arena_copy_text(&dagman->arena, fields[1]);
        dagman->was_running = true;
    }
    vec_free(&table);
    vec_free(&log);
    return result;
}

// This setting reaches every job that DAGMan submits, and not DAGMan itself. It takes the place of the site's
// own, which must therefore be part of it.
static const char *gate_variable(Text *variable)
{
    Text sites = {0};
    text_add(variable, "_CONDOR_APPEND_REQ_VANILLA=");
    if (*classad_setting("APPEND_REQ_VANILLA", &sites) || *classad_setting("APPEND_REQUIREMENTS", &sites))
        text_add_format(variable, "(%s) && ", text_string(&sites));
    gate_add(variable);
    vec_free(&sites);
    return text_string(variable);
}

int dagman_launch(Dagman *dagman, bool is_gated, bool is_afresh, char *const *options, Error *error)
{
    static const char receipt[] = "submitted to cluster ";
    Tool tool = {0};
    Text variable = {0}, output = {0};
    const char *name = basename(dagman->path), *guard = *name == '-' ? "./" : "";
    tool_set_place(&tool, dagman->folder, is_gated ? gate_variable(&variable) : NULL);
    tool_add(&tool, dagman->is_planned ? "condor_submit" : "condor_submit_dag");
    if (is_afresh && !dagman->is_planned)
        tool_add(&tool, "-force");
    tool_add_words(&tool, (const char *const *)options);
    tool_add_format(&tool, "%s%s%s", guard, name, dagman->is_planned ? ".condor.sub" : "");
    int result = tool_run(&tool, QUEUE_TIMEOUT_S, &output, error);
    const char *number = strstr(text_string(&output), receipt);
    dagman->cluster = number ? (uint32_t)strtoul(number + strlen(receipt), NULL, 10) : 0;
    if (result == 0 && !dagman->cluster)
        result = error_set(error, ERROR_FAILED, "no DAGMan was submitted: %s", text_string(&output));
    if (result < 0 && strstr(error->message, "\"-f\""))
        error_set(error, ERROR_INPUT,
                  "an earlier DAGMan has left its files beside %s; add --fresh to run it anew", name);
    vec_free(&variable);
    vec_free(&output);
    return result;
}

char *dagman_node_log(const char *path, uint32_t cluster, const char *owner)
{
    const char *name = basename(path);
    char *folder = memory_checked(strndup(path, (size_t)(name - path))), *number = text_format("%u", cluster);
    const char *const macros[][2] = {
        {"@(DAG_DIR)", folder}, {"@(DAG_FILE)", name}, {"@(CLUSTER)", number}, {"@(OWNER)", owner}};
    Text setting = {0}, expanded = {0}, joined = {0};
    const char *at = classad_setting("DAGMAN_DEFAULT_NODE_LOG", &setting);
    for (at = *at ? at : "@(DAG_FILE).nodes.log"; *at;) {
        size_t i = 0;
        while (i < COUNT_OF(macros) && strncmp(at, macros[i][0], strlen(macros[i][0])) != 0)
            i++;
        if (i < COUNT_OF(macros))
            text_add(&expanded, macros[i][1]);
        else
            text_add_char(&expanded, *at);
        at += i < COUNT_OF(macros) ? strlen(macros[i][0]) : 1;
    }
    path_join(&joined, folder, text_string(&expanded));
    vec_free(&setting);
    vec_free(&expanded);
    free(folder);
    free(number);
    return joined.items;
}
