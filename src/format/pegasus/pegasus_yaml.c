// Pegasus 5's YAML. Jobs and dependencies are taken one at a time, so the file may be of any length.
#include <string.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/text.h"
#include "base/yaml/yaml.h"
#include "format/pegasus/abstract.h"

typedef struct {
    Abstract abstract;
    Words words;
} Reader;

bool pegasus_yaml_recognise(const char *start)
{
    static const char *const keys[] = {"pegasus",
                                       "x-pegasus",
                                       "jobs",
                                       "jobDependencies",
                                       "siteCatalog",
                                       "replicaCatalog",
                                       "transformationCatalog"};
    if (text_starts_with(start, "---") || text_starts_with(start, "%YAML"))
        return true;
    // The same words could be a rule's targets, but a rule's command would follow after a tab.
    bool is_flow = *start == '{';
    if (!is_flow && strstr(start, "\n\t") && !text_starts_with(start, "pegasus: ") &&
        !text_starts_with(start, "x-pegasus:"))
        return false;
    for (const char *line = start; line; line = is_flow ? NULL : strpbrk(line, "\r\n")) {
        line += strspn(line, is_flow ? "{ \t\r\n\"'" : "\r\n\"'");
        size_t length = strcspn(line, "\"' :\r\n");
        for (size_t i = 0; i < COUNT_OF(keys) && line[length + strspn(line + length, "\"' ")] == ':'; i++)
            if (strlen(keys[i]) == length && strncmp(keys[i], line, length) == 0)
                return true;
    }
    return false;
}

static Place place_of(const Yaml *value)
{
    return (Place){value->file, value->line};
}

// The member if it is of that kind; else, after noting one of another kind, an empty one.
static const Yaml *member_of(Reader *reader, const Yaml *map, const char *key, YamlKind kind)
{
    static const Yaml empty = {0};
    const Yaml *member = yaml_get(map, key);
    if (member && member->kind != kind && member->kind != YAML_NOTHING)
        problems_add(reader->abstract.reading->problems, PROBLEM_BROKEN, place_of(member),
                     "'%s' must be a %s", key, kind == YAML_LIST ? "list" : "map");
    return member && member->kind == kind ? member : &empty;
}

static void read_profiles(Reader *reader, const Yaml *owner, Profile *profile)
{
    const Yaml *spaces = member_of(reader, owner, "profiles", YAML_MAP);
    for (size_t i = 0; i < spaces->count; i++) {
        const Yaml *space = &spaces->items[i];
        for (size_t j = 0; space->kind == YAML_MAP && j < space->count; j++)
            abstract_set_profile(&reader->abstract, profile, place_of(&space->items[j]), space->key,
                                 space->items[j].key, space->items[j].text);
    }
}

static const char *size_of(const Yaml *file)
{
    const char *size = yaml_get_text(file, "size");
    return size ? size : yaml_get_text(yaml_get(file, "metadata"), "size");
}

static void read_uses(Reader *reader, const Yaml *job, uint32_t task)
{
    static const char *const streams[] = {"stdin", "stdout", "stderr"};
    const Yaml *uses = member_of(reader, job, "uses", YAML_LIST);
    for (size_t i = 0; i < uses->count; i++) {
        const Yaml *use = &uses->items[i];
        const char *link = yaml_get_text(use, "type");
        uint32_t file =
            abstract_add_use(&reader->abstract, task, place_of(use), yaml_get_text(use, "lfn"), link);
        abstract_set_size(&reader->abstract, file, size_of(use), link && strcasecmp(link, "output") == 0);
    }
    for (int stream = 0; stream < 3; stream++)
        abstract_set_stream(&reader->abstract, task, stream, yaml_get_text(job, streams[stream]));
}

// A job that is a whole workflow stays one task, which goes by its type.
static void read_job(Reader *reader, const Yaml *job)
{
    Abstract *abstract = &reader->abstract;
    const char *type = yaml_get_text(job, "type"), *file = yaml_get_text(job, "file");
    bool is_workflow = type && file && strcmp(type, "job") != 0;
    const char *name = is_workflow ? type : yaml_get_text(job, "name");
    uint32_t task = abstract_add_job(abstract, job->line, yaml_get_text(job, "id"),
                                     yaml_get_text(job, "namespace"), name, yaml_get_text(job, "version"));
    if (task == NO_INDEX)
        return;
    words_clear(&reader->words);
    words_add(&reader->words, name);
    if (is_workflow)
        words_add(&reader->words, file);
    const Yaml *arguments = member_of(reader, job, "arguments", YAML_LIST);
    for (size_t i = 0; i < arguments->count; i++) {
        const Yaml *argument = &arguments->items[i];
        const char *word = argument->kind == YAML_MAP ? yaml_get_text(argument, "lfn") : argument->text;
        if (word)
            words_add(&reader->words, word);
    }
    builder_set_command(&abstract->reading->builder, task, reader->words.text.items, reader->words.text.count,
                        reader->words.count);
    read_uses(reader, job, task);
    Profile *profile = &abstract->jobs.items[task].profile;
    abstract_set_profile(abstract, profile, place_of(job), "pegasus", "runtime",
                         yaml_get_text(yaml_get(job, "metadata"), "runtime"));
    read_profiles(reader, job, profile);
}

static void read_dependency(Reader *reader, const Yaml *dependency)
{
    const Yaml *children = member_of(reader, dependency, "children", YAML_LIST);
    if (!yaml_get(dependency, "children"))
        abstract_add_edge(&reader->abstract, dependency->line, NULL, NULL);
    for (size_t i = 0; i < children->count; i++)
        abstract_add_edge(&reader->abstract, children->items[i].line, yaml_get_text(dependency, "id"),
                          children->items[i].text);
}

static int take_item(void *context, const char *list_key, const Yaml *item, Error *error)
{
    Reader *reader = context;
    (void)error; // it is the reading's own
    if (strcmp(list_key, "jobs") == 0)
        read_job(reader, item);
    else if (strcmp(list_key, "jobDependencies") == 0)
        read_dependency(reader, item);
    return reading_check_progress(reader->abstract.reading);
}

// Which site a job runs at is the planner's choice, so the first stands for all.
static void read_transformations(Reader *reader, const Yaml *catalog)
{
    Abstract *abstract = &reader->abstract;
    const Yaml *entries = member_of(reader, catalog, "transformations", YAML_LIST);
    for (size_t i = 0; i < entries->count; i++) {
        const Yaml *entry = &entries->items[i], *sites = member_of(reader, entry, "sites", YAML_LIST);
        const char *name = yaml_get_text(entry, "name");
        uint32_t number = abstract_transformation(abstract, yaml_get_text(entry, "namespace"),
                                                  name ? name : "", yaml_get_text(entry, "version"));
        read_profiles(reader, entry, &abstract->transformations.items[number].profile);
        read_profiles(reader, sites->items, &abstract->transformations.items[number].profile);
        abstract_set_program(abstract, number, yaml_get_text(sites->items, "pfn"));
    }
}

static void read_replicas(Reader *reader, const Yaml *catalog)
{
    const Yaml *entries = member_of(reader, catalog, "replicas", YAML_LIST);
    for (size_t i = 0; i < entries->count; i++) {
        const char *name = yaml_get_text(&entries->items[i], "lfn");
        uint32_t file = name ? names_find(&reader->abstract.reading->workflow->file_names, name) : NO_INDEX;
        abstract_set_size(&reader->abstract, file, size_of(&entries->items[i]), false);
    }
}

// A catalog is in the workflow, or in the file beside it that Pegasus would look for.
static const Yaml *find_catalog(Reader *reader, Arena *arena, const Yaml *root, const char *key,
                                const char *file)
{
    Reading *reading = reader->abstract.reading;
    const char *path = path_join(&reader->words.text, reading->folder, file);
    if (yaml_get(root, key) || access(path, F_OK) != 0)
        return member_of(reader, root, key, YAML_MAP);
    Error error;
    const Yaml *catalog = yaml_read(arena, path, &error);
    if (!catalog)
        problems_add(reading->problems, PROBLEM_WARNING, reading_place(reading, 0),
                     "a catalog is left out: %s", error.message);
    return catalog;
}

static int read_root(Reader *reader, Arena *arena, const Yaml *root)
{
    Reading *reading = reader->abstract.reading;
    const char *version = yaml_get_text(root, "pegasus"), *name = yaml_get_text(root, "name");
    if (!yaml_get(root, "jobs"))
        return error_set(
            reading->error, ERROR_INPUT,
            "%s: this YAML is not a Pegasus workflow, as it has no 'jobs'; settings go after --cluster",
            root->file);
    if (!version || *version != '5')
        return error_set(reading->error, ERROR_INPUT,
                         "%s: a Pegasus workflow must give its version, such as pegasus: \"5.0\"; wattflow "
                         "reads version 5",
                         root->file);
    if (name)
        reading->workflow->name = arena_copy_text(&reading->workflow->arena, name);
    member_of(reader, root, "jobs", YAML_LIST);
    member_of(reader, root, "jobDependencies", YAML_LIST);
    read_profiles(reader, root, &reader->abstract.workflow_profile);
    read_transformations(reader,
                         find_catalog(reader, arena, root, "transformationCatalog", "transformations.yml"));
    read_replicas(reader, find_catalog(reader, arena, root, "replicaCatalog", "replicas.yml"));
    return 0;
}

int pegasus_yaml_read(Reading *reading)
{
    Reader reader = {0};
    Arena arena = {0};
    abstract_begin(&reader.abstract, reading, "pegasus");
    const Yaml *root = yaml_stream(&arena, &reading->input, take_item, &reader, reading->error);
    int result = root ? read_root(&reader, &arena, root) : -1;
    arena_free(&arena);
    vec_free(&reader.words.text);
    return abstract_end(&reader.abstract, result);
}
