#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/yaml/edit.h"
#include "format/settings/range.h"
#include "format/settings/settings.h"
#include "format/settings/write.h"

typedef struct {
    Text document, value;
    size_t item; // of the list of nodes
    Error *error;
} Editor;

// Sets the key of the current item to the value that has been put together.
static int commit(Editor *editor, const char *key)
{
    int result = yaml_edit_set(&editor->document, "nodes", editor->item, key, text_string(&editor->value),
                               editor->error);
    editor->value.count = 0;
    return result;
}

static int set_number(Editor *editor, const char *key, double number)
{
    text_add_format(&editor->value, "%.10g", number);
    return commit(editor, key);
}

static int set_curve(Editor *editor, const Node *node)
{
    text_add_char(&editor->value, '{');
    for (uint32_t i = 1; i + 1 < node->curve_count; i++)
        text_add_format(&editor->value, "%s%.6g%%: %.10g", i > 1 ? ", " : "", 100 * node->curve[i].load,
                        node->curve[i].watts);
    text_add_char(&editor->value, '}');
    return commit(editor, "curve");
}

static int set_steps(Editor *editor, const Node *node)
{
    for (uint32_t i = 0; i < node->step_count; i++)
        text_add_format(&editor->value, "%s{mhz: %.10g, speed: %.10g, busy_watts: %.10g}", i ? ", " : "[",
                        node->steps[i].mhz, node->steps[i].speed, node->steps[i].busy_watts);
    text_add_char(&editor->value, ']');
    return commit(editor, "frequency_steps");
}

// `before` is NULL for a node that is new to the file.
static int set_figures(Editor *editor, const Node *node, const Node *before)
{
    if ((!before && set_number(editor, "cores", node->cores) < 0) ||
        set_number(editor, "idle_watts", node->idle_watts) < 0 ||
        set_number(editor, "busy_watts", node->busy_watts) < 0 ||
        ((node->curve_count > 2 || (before && before->curve)) && set_curve(editor, node) < 0) ||
        (node->full_slowdown != (before ? before->full_slowdown : 1) &&
         set_number(editor, "full_slowdown", node->full_slowdown) < 0))
        return -1;
    if (before && before->watts_disclaimed) {
        text_add(&editor->value, "false");
        if (commit(editor, "watts_assumed") < 0)
            return -1;
    }
    return node->step_count ? set_steps(editor, node) : 0;
}

// The entry's own members, and those of its type that were dealt out, with the values that this node got.
static int set_device(Editor *editor, const char *key, const Yaml *own, const Yaml *dealt,
                      const Yaml *neighbours)
{
    Yaml map = {.kind = YAML_MAP}, members[64];
    bool differs = false;
    for (size_t i = 0; dealt && dealt->kind == YAML_MAP && i < dealt->count; i++) {
        const Yaml *member = &dealt->items[i];
        bool is_dealt = member->text && strcmp(member->text, neighbours->items[i].text) != 0;
        differs |= is_dealt;
        if (is_dealt || yaml_get(own, member->key))
            members[map.count++] = *member;
    }
    if (!differs)
        return 0;
    map.items = members;
    settings_add_tree(&editor->value, &map);
    return commit(editor, key);
}

static int split_entry(Editor *editor, const Yaml *entry, const Node *nodes, size_t count)
{
    int result = 0;
    for (size_t i = 1; i < count && result == 0; i++)
        result = yaml_edit_copy_item(&editor->document, "nodes", editor->item, editor->error);
    for (size_t i = 0; i < count && result == 0; i++, editor->item++) {
        const Node *node = &nodes[i], *neighbour = &nodes[i == 0];
        settings_add_quoted(&editor->value, node->name);
        if (commit(editor, "name") < 0 ||
            set_device(editor, "meter", yaml_get(entry, "meter"), node->meter, neighbour->meter) < 0 ||
            set_device(editor, "switch", yaml_get(entry, "switch"), node->power_switch,
                       neighbour->power_switch) < 0)
            result = -1;
    }
    editor->item -= count;
    return result;
}

static const Node *find_named(const Node *nodes, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(nodes[i].name, name) == 0)
            return &nodes[i];
    return NULL;
}

// `listed` are the entry's nodes.
static int edit_entry(Editor *editor, const Yaml *entry, const Node *listed, size_t listed_count,
                      const Node *nodes, size_t count)
{
    bool touched = false;
    for (size_t i = 0; i < listed_count; i++)
        touched |= find_named(nodes, count, listed[i].name) != NULL;
    if (touched && listed_count > 1 && split_entry(editor, entry, listed, listed_count) < 0)
        return -1;
    for (size_t i = 0; i < (touched ? listed_count : 1); i++, editor->item++) {
        const Node *node = find_named(nodes, count, listed[i].name);
        if (node && set_figures(editor, node, &listed[i]) < 0)
            return -1;
    }
    return 0;
}

static int edit_document(Editor *editor, const char *path, const Cluster *listed, const Node *nodes,
                         size_t count)
{
    Arena arena = {0};
    const Yaml *root = yaml_parse(&arena, path, text_string(&editor->document), editor->document.count,
                                  editor->error),
               *entries = yaml_get(root, "nodes");
    int result = root ? 0 : -1;
    size_t first = 0;
    for (size_t i = 0; entries && i < entries->count && result == 0; i++) {
        NameList names = {0};
        const Yaml *name = yaml_get(&entries->items[i], "name");
        if (!name || !name->text || range_expand(&arena, name, &names, editor->error) < 0 ||
            first + names.count > listed->node_count)
            result = error_set(editor->error, ERROR_FAILED, "it has changed meanwhile");
        else
            result = edit_entry(editor, &entries->items[i], listed->nodes + first, names.count, nodes, count);
        first += names.count;
        vec_free(&names);
    }
    for (size_t i = 0; i < count && result == 0; i++) {
        if (find_named(listed->nodes, first, nodes[i].name))
            continue;
        settings_add_quoted(&editor->value, nodes[i].name);
        result = yaml_edit_add_item(&editor->document, "nodes", "name", text_string(&editor->value),
                                    editor->error);
        editor->value.count = 0;
        result = result < 0 ? -1 : set_figures(editor, &nodes[i], NULL);
        editor->item++;
    }
    arena_free(&arena);
    return result;
}

static int read_document(const char *path, Text *document, struct stat *status, Error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return errno == ENOENT ? 0 : error_from_errno(error, ERROR_FAILED, "cannot read it");
    char block[8192];
    for (size_t length; (length = fread(block, 1, sizeof block, file)) > 0;)
        text_add_bytes(document, block, length);
    int result = ferror(file) || fstat(fileno(file), status) < 0 || access(path, W_OK) < 0
                     ? error_from_errno(error, ERROR_FAILED, "cannot change it")
                     : 0;
    fclose(file);
    return result;
}

// Through a YAML anchor, one entry's new figures would become another node's too.
static int check_others(const Cluster *before, const Cluster *after, const Node *nodes, size_t count,
                        Error *error)
{
    for (uint32_t i = 0; i < before->node_count && i < after->node_count; i++) {
        const Node *old = &before->nodes[i], *now = &after->nodes[i];
        if ((old->idle_watts != now->idle_watts || old->busy_watts != now->busy_watts) &&
            strcmp(old->name, now->name) == 0 && !find_named(nodes, count, now->name))
            return error_set(
                error, ERROR_FAILED,
                "%s would get these watts too, through a YAML anchor; put what the nodes share under 'types'",
                now->name);
    }
    return 0;
}

// The new text replaces the old in one step, and only if it still reads as settings.
static int replace_file(const char *path, const Text *document, const struct stat *before,
                        const Cluster *listed, const Node *nodes, size_t count, Error *error)
{
    char *real = realpath(path, NULL), *draft = text_format("%s.new-%d", real ? real : path, getpid());
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, before->st_mode ? 0600 : 0666);
    if (fd >= 0 && before->st_mode) {
        (void)!fchown(fd, before->st_uid, before->st_gid);
        fchmod(fd, before->st_mode & 0777);
    }
    bool written =
        fd >= 0 && write(fd, document->items, document->count) == (ssize_t)document->count && fsync(fd) == 0;
    int result = written ? 0 : error_from_errno(error, ERROR_FAILED, "cannot write beside it");
    Settings *check = written ? settings_load(draft, error) : NULL;
    if (written && !check)
        result = error_prefix(error, "the new figures do not fit what else it says");
    if (check)
        result = check_others(listed, &check->cluster, nodes, count, error);
    if (result == 0 && rename(draft, real ? real : path) < 0)
        result = error_from_errno(error, ERROR_FAILED, "cannot replace it");
    if (fd >= 0)
        close(fd);
    if (fd >= 0 && result < 0)
        unlink(draft);
    settings_destroy(check);
    free(draft);
    free(real);
    return result;
}

int settings_update_file(const char *path, const Cluster *listed, const Node *nodes, size_t count,
                         Error *error)
{
    Editor editor = {.error = error};
    struct stat before = {0};
    bool done = read_document(path, &editor.document, &before, error) == 0 &&
                edit_document(&editor, path, listed, nodes, count) == 0 &&
                replace_file(path, &editor.document, &before, listed, nodes, count, error) == 0;
    vec_free(&editor.document);
    vec_free(&editor.value);
    error->kind = done ? error->kind : ERROR_FAILED;
    return done ? 0 : error_prefix(error, "%s is left as it was", path);
}
