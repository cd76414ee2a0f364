#include "format/wfformat/extension.h"

#include <ctype.h>
#include <math.h>

#include "base/json/json.h"

static const char *const path_keys[] = {"folder", "stdin", "stdout", "stderr"};

void id_encode(Text *text, const char *name, bool is_file)
{
    for (; *name; name++)
        if (isalnum((unsigned char)*name) || strchr(is_file ? "-_./:" : "-_.", *name))
            text_add_char(text, *name);
        else
            text_add_format(text, "#%02X", (unsigned char)*name);
}

const char *id_decode(Text *scratch, const char *id)
{
    if (!strchr(id, '#'))
        return id;
    for (scratch->count = 0; *id; id++) {
        bool is_code = *id == '#' && isxdigit((unsigned char)id[1]) && isxdigit((unsigned char)id[2]);
        long byte = is_code ? strtol((char[]){id[1], id[2], '\0'}, NULL, 16) : 0;
        text_add_char(scratch, byte ? (char)byte : *id);
        id += byte ? 2 : 0;
    }
    return text_string(scratch);
}

static void write_setting(Text *text, const TaskSetting *setting)
{
    const char *paths[] = {setting->folder, setting->stdin_path, setting->stdout_path, setting->stderr_path};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (!paths[i])
            continue;
        text_add_format(text, "\"%s\": ", path_keys[i]);
        json_add_quoted(text, paths[i]);
        text_add(text, ", ");
    }
    for (const char *const *entry = setting->environment; entry && *entry; entry++) {
        text_add(text, entry == setting->environment ? "\"environment\": [" : "");
        json_add_quoted(text, *entry);
        text_add(text, entry[1] ? ", " : "], ");
    }
    text_add(text, setting->clean_environment ? "\"cleanEnvironment\": true, " : "");
}

void extension_write(Text *text, const Workflow *workflow, uint32_t task)
{
    const TaskNeeds *needs = &workflow->graph.needs[task];
    size_t before = text->count;
    text_add(text, ", \"wattflow\": {");
    size_t opened = text->count;
    if (!workflow->runtime_s || isnan(workflow->runtime_s[task]))
        text_add(text, "\"runtimeKnown\": false, ");
    if (needs->retries)
        text_add_format(text, "\"retries\": %u, ", needs->retries);
    if (needs->priority)
        text_add_format(text, "\"priority\": %d, ", needs->priority);
    if (workflow->tasks[task].setting)
        write_setting(text, workflow->tasks[task].setting);
    text->count = text->count == opened ? before : text->count - strlen(", ");
    text_add(text, text->count == before ? "" : "}");
}

static const char *const *read_environment(JsonStream *json, Arena *arena, const TaskSetting *last)
{
    Words entries = {0};
    for (json_open_list(json); json_next_item(json);) {
        const char *entry = json_read_text(json);
        if (entry)
            words_add(&entries, entry);
    }
    bool is_same = last && last->environment && words_equal_list(&entries, last->environment);
    const char *const *list = is_same ? last->environment : words_to_list(&entries, arena);
    vec_free(&entries.text);
    return list;
}

// False if the key is not a setting's.
static bool read_setting_member(JsonStream *json, Arena *arena, TaskSetting *setting, const TaskSetting *last)
{
    const char **paths[] = {&setting->folder, &setting->stdin_path, &setting->stdout_path,
                            &setting->stderr_path};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (json_key_is(json, path_keys[i])) {
            const char *path = json_read_text(json);
            *paths[i] = path ? arena_copy_text(arena, path) : NULL;
            return true;
        }
    if (json_key_is(json, "environment"))
        setting->environment = read_environment(json, arena, last);
    else if (json_key_is(json, "cleanEnvironment"))
        setting->clean_environment = json_read_truth(json);
    else
        return false;
    return true;
}

Extension extension_read(JsonStream *json, Workflow *workflow, const TaskSetting *last)
{
    Extension extension = {.retries = NAN, .priority = NAN};
    TaskSetting setting = {0};
    bool has_setting = false;
    for (json_open_map(json); json_next_key(json);)
        if (json_key_is(json, "runtimeKnown"))
            extension.lacks_runtime = !json_read_truth(json);
        else if (json_key_is(json, "retries"))
            extension.retries = json_read_number(json);
        else if (json_key_is(json, "priority"))
            extension.priority = json_read_number(json);
        else if (read_setting_member(json, &workflow->arena, &setting, last))
            has_setting = true;
        else
            json_skip(json);
    if (has_setting) {
        TaskSetting *kept = ARENA_NEW(&workflow->arena, TaskSetting, 1);
        *kept = setting;
        extension.setting = kept;
    }
    return extension;
}
