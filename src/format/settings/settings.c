#include "format/settings/settings.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/containers/names.h"
#include "base/system/boot.h"
#include "base/system/vault.h"
#include "base/text.h"
#include "format/settings/keys.h"
#include "format/settings/node.h"
#include "format/settings/range.h"

#define SYSTEM_FILE "/etc/wattflow/wattflow.yml"

typedef struct {
    Settings *settings;
    bool simulated;
    const Yaml *files[3]; // the one that wins comes first
    size_t file_count;
    Names defined_names, used_names, node_names; // the first two are of types
    VEC(const Yaml *) defined;
    VEC(Node) nodes;
} Reader;

bool settings_names_this_machine(const char *node_name)
{
    HostName own = host_name();
    const char *host = own.text;
    // Either may lack the domain, but two different domains are two machines.
    size_t shorter = strlen(host) < strlen(node_name) ? strlen(host) : strlen(node_name);
    return strcasecmp(node_name, "localhost") == 0 ||
           (shorter > 0 && strncasecmp(host, node_name, shorter) == 0 && strchr(".", host[shorter]) &&
            strchr(".", node_name[shorter]));
}

static const Yaml *first_stated(const Reader *reader, const char *key)
{
    for (size_t i = 0; i < reader->file_count; i++) {
        const Yaml *member = yaml_get(reader->files[i], key);
        if (member && member->kind != YAML_NOTHING)
            return member;
    }
    return NULL;
}

static int define_types(Reader *reader, const Yaml *types, Error *error)
{
    if (!types || types->kind == YAML_NOTHING)
        return 0;
    if (types->kind != YAML_MAP)
        return fields_refuse(types, error, "types must be a map from each type's name to its figures");
    for (const Yaml *type = types->items; type < types->items + types->count; type++) {
        if (settings_check_type(type, error) < 0)
            return -1;
        uint32_t number = names_intern(&reader->defined_names, type->key);
        if (number == reader->defined.count)
            vec_push(&reader->defined, type);
    }
    return 0;
}

static int add_file(Reader *reader, const Yaml *root, Error *error)
{
    static const char *const keys[] = {"types", "nodes", "goal",  "retries", "levers",
                                       "site",  "serve", "slurm", "faults",  NULL};
    if (!root)
        return -1;
    if (root->kind == YAML_NOTHING)
        return 0;
    reader->files[reader->file_count++] = root;
    if (number_keys_check(root, "the settings", cluster_number_keys, keys, error) < 0)
        return -1;
    return define_types(reader, yaml_get(root, "types"), error);
}

static int add_file_if_there(Reader *reader, const char *path, Error *error)
{
    if (access(path, F_OK) == 0 || (errno != ENOENT && errno != ENOTDIR && errno != EACCES))
        return add_file(reader, yaml_read(&reader->settings->arena, path, error), error);
    // It may hold a cap, so it must not be passed over in silence.
    char *misnamed = text_format("%.*syaml", (int)(strlen(path) - strlen("yml")), path);
    int result = access(misnamed, F_OK) == 0
                     ? error_set(error, ERROR_INPUT, "rename %s to %s, which is the name that wattflow reads",
                                 misnamed, path)
                     : 0;
    free(misnamed);
    return result;
}

static int add_users_file(Reader *reader, Error *error)
{
    const char *config = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    if (!(config && *config) && !home)
        return 0;
    char *path = config && *config ? text_format("%s/wattflow/wattflow.yml", config)
                                   : text_format("%s/.config/wattflow/wattflow.yml", home);
    int result = add_file_if_there(reader, arena_copy_text(&reader->settings->arena, path), error);
    free(path);
    return result;
}

static int find_type(const Reader *reader, const Yaml *member, const Yaml **type, Error *error)
{
    const char *name = NULL;
    if (field_text(member, &name, error) < 0)
        return -1;
    uint32_t number = name ? names_find(&reader->defined_names, name) : NO_INDEX;
    *type = number < reader->defined.count ? reader->defined.items[number] : NULL;
    if (*type || !name)
        return 0;
    const char *nearest = text_nearest(name, reader->defined_names.list.items, reader->defined.count);
    return nearest ? fields_refuse(member, error, "unknown type '%s'; did you mean '%s'?", name, nearest)
                   : fields_refuse(member, error, "unknown type '%s'; define it under 'types'", name);
}

static int add_named(Reader *reader, const Yaml *place, const NameList *names, Node node, Error *error)
{
    Arena *arena = &reader->settings->arena;
    const Yaml **meters = ARENA_NEW(arena, const Yaml *, 2 * names->count),
               **switches = meters + names->count;
    if (range_deal(arena, node.meter, names, meters, error) < 0 ||
        range_deal(arena, node.power_switch, names, switches, error) < 0)
        return -1;
    for (size_t i = 0; i < names->count; i++) {
        node.name = names->items[i];
        node.meter = meters[i];
        node.power_switch = switches[i];
        for (const char *at = node.name; *at; at++)
            if ((unsigned char)*at < ' ' || strchr("[]\x7f", *at))
                return fields_refuse(place, error,
                                     "a node's name cannot hold a control character, or a bracket "
                                     "outside a range such as [01-12]");
        if (names_intern(&reader->node_names, node.name) != reader->nodes.count)
            return fields_refuse(place, error, "node '%s' is listed twice", node.name);
        if (reader->nodes.count == MOST_NODES)
            return fields_refuse(place, error, "the limit is %d nodes", MOST_NODES);
        vec_push(&reader->nodes, node);
    }
    return 0;
}

static int add_entry(Reader *reader, const Yaml *entry, Error *error)
{
    Arena *arena = &reader->settings->arena;
    const Yaml *type, *name = yaml_get(entry, "name");
    Node node;
    if (find_type(reader, yaml_get(entry, "type"), &type, error) < 0 ||
        settings_read_node(arena, entry, type, reader->simulated, &node, error) < 0)
        return -1;
    node.type = names_intern(&reader->used_names, type ? type->key : name->text);
    NameList names = {0};
    int result = range_expand(arena, name, &names, error);
    if (result == 0)
        result = add_named(reader, name, &names, node, error);
    vec_free(&names);
    return result;
}

static int read_nodes(Reader *reader, const Yaml *list, Error *error)
{
    if (!list)
        return 0;
    if (list->kind != YAML_LIST)
        return fields_refuse(list, error, "nodes must be a list, with a '- ' before each node");
    for (size_t i = 0; i < list->count; i++)
        if (add_entry(reader, &list->items[i], error) < 0)
            return -1;
    Arena *arena = &reader->settings->arena;
    Cluster *cluster = &reader->settings->cluster;
    cluster->nodes = ARENA_NEW(arena, Node, reader->nodes.count);
    for (; cluster->node_count < reader->nodes.count; cluster->node_count++)
        cluster->nodes[cluster->node_count] = reader->nodes.items[cluster->node_count];
    cluster->type_names = ARENA_NEW(arena, const char *, reader->used_names.list.count);
    for (; cluster->type_count < reader->used_names.list.count; cluster->type_count++)
        cluster->type_names[cluster->type_count] =
            arena_copy_text(arena, names_at(&reader->used_names, cluster->type_count));
    reader->settings->nodes_file = list->file;
    return 0;
}

int settings_read_goal(const Yaml *map, Goal *goal, Error *error)
{
    static const char *const keys[] = {"fastest", NULL};
    *goal = GOAL_UNSTATED;
    if (!map)
        return 0;
    if (map->kind == YAML_TEXT && strcasecmp(map->text, "fastest") == 0) {
        goal->fastest = true;
        return 0;
    }
    if (number_keys_check(map, "the goal", goal_number_keys, keys, error) < 0 ||
        number_keys_read(map, goal_number_keys, goal, error) < 0 ||
        field_bool(yaml_get(map, "fastest"), &goal->fastest, error) < 0)
        return -1;
    if (goal->save >= 1)
        return fields_refuse(yaml_get(map, "save"), error, "save must be below 100%%");
    if (goal->max_nodes == 0)
        return fields_refuse(yaml_get(map, "max_nodes"), error, "max_nodes must be at least 1");
    return 0;
}

static int read_files(Reader *reader, Error *error)
{
    Settings *settings = reader->settings;
    for (size_t i = reader->file_count; i-- > 0;)
        if (number_keys_read(reader->files[i], cluster_number_keys, &settings->cluster, error) < 0)
            return -1;
    settings->faults = first_stated(reader, "faults");
    settings->slurm = first_stated(reader, "slurm");
    settings->site = first_stated(reader, "site");
    settings->serve = first_stated(reader, "serve");
    settings->levers = first_stated(reader, "levers");
    if (field_count(first_stated(reader, "retries"), &settings->retries, error) < 0 ||
        settings_read_goal(first_stated(reader, "goal"), &settings->goal, error) < 0)
        return -1;
    if (settings->retries > UINT16_MAX)
        return fields_refuse(first_stated(reader, "retries"), error, "retries must be at most %d",
                             UINT16_MAX);
    return read_nodes(reader, first_stated(reader, "nodes"), error);
}

// `added` is the result of adding the files.
static Settings *finish(Reader *reader, int added, Error *error)
{
    int result = added < 0 ? -1 : read_files(reader, error);
    names_free(&reader->defined_names);
    names_free(&reader->used_names);
    names_free(&reader->node_names);
    vec_free(&reader->defined);
    vec_free(&reader->nodes);
    if (result == 0)
        return reader->settings;
    settings_destroy(reader->settings);
    return NULL;
}

static void take_secrets(const Yaml *device)
{
    for (size_t i = 0; device && device->kind == YAML_MAP && i < device->count; i++) {
        const char *ending = strrchr(device->items[i].key, '_');
        if (ending && strcmp(ending, "_env") == 0 && device->items[i].text)
            vault_take(device->items[i].text);
    }
}

// Even a device that this command never opens has its secret in the environment that tasks would inherit.
static void take_secrets_of(const Yaml *entries)
{
    for (size_t i = 0; entries && i < entries->count; i++) {
        take_secrets(yaml_get(&entries->items[i], "meter"));
        take_secrets(yaml_get(&entries->items[i], "switch"));
    }
}

Settings *settings_load(const char *cluster_file, Error *error)
{
    Reader reader = {.settings = NEW(Settings, 1)};
    int added = cluster_file
                    ? add_file(&reader, yaml_read(&reader.settings->arena, cluster_file, error), error)
                    : add_file_if_there(&reader, "wattflow.yml", error);
    if (added == 0 && cluster_file && reader.file_count == 0)
        added = error_set(error, ERROR_INPUT, "%s is empty", cluster_file);
    if (added == 0)
        added = add_users_file(&reader, error);
    if (added == 0)
        added = add_file_if_there(&reader, SYSTEM_FILE, error);
    for (size_t i = 0; i < reader.file_count; i++) {
        take_secrets_of(yaml_get(reader.files[i], "types"));
        take_secrets_of(yaml_get(reader.files[i], "nodes"));
    }
    return finish(&reader, added, error);
}

Settings *settings_read_simulated(const char *path, Error *error)
{
    Reader reader = {.settings = NEW(Settings, 1), .simulated = true};
    int added = add_file(&reader, yaml_read(&reader.settings->arena, path, error), error);
    const Yaml *nodes = first_stated(&reader, "nodes");
    if (added == 0 && (!nodes || (nodes->kind == YAML_LIST && nodes->count == 0)))
        added = error_set(error, ERROR_INPUT, "%s lists no nodes; it needs a 'nodes' list", path);
    return finish(&reader, added, error);
}

Settings *settings_parse(const char *name, const char *text, Error *error)
{
    Reader reader = {.settings = NEW(Settings, 1)};
    const Yaml *root = yaml_parse(&reader.settings->arena, name, text, strlen(text), error);
    return finish(&reader, add_file(&reader, root, error), error);
}

void settings_destroy(Settings *settings)
{
    if (settings)
        arena_free(&settings->arena);
    free(settings);
}
