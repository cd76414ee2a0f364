#include "record/learned.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/system/places.h"
#include "base/text.h"

enum {
    RUNS_KEPT = 4,
    ENOUGH_TIMINGS = 10000, // past which older runs add too little to be worth reading
};

// An entry is a run's id, and then a dot and a number if it means one of the run's workflows.
typedef struct {
    char ids[RUNS_KEPT][32]; // newest first
    size_t count;
} Index;

static uint64_t workflow_key(const Workflow *workflow, bool by_folder)
{
    uint64_t key = hash_bytes(by_folder, workflow->name, strlen(workflow->name));
    if (by_folder)
        key = hash_bytes(key, workflow->folder, strlen(workflow->folder));
    for (uint32_t task = 0; !by_folder && task < workflow->graph.task_count; task++)
        key = hash_bytes(key, workflow->tasks[task].command, task_command_size(&workflow->tasks[task]));
    return key;
}

static uint64_t cluster_key(const Cluster *cluster)
{
    uint64_t key = 0;
    for (uint32_t type = 0; type < cluster->type_count; type++)
        key += hash_bytes(2, cluster->type_names[type], strlen(cluster->type_names[type]));
    return key;
}

static bool has_speeds_to_learn(const Cluster *cluster)
{
    for (uint32_t i = 0; cluster->type_count > 1 && i < cluster->node_count; i++)
        if (isnan(cluster->nodes[i].speed))
            return true;
    return false;
}

static char *index_path(uint64_t key)
{
    Error ignored;
    char *folder = place_in_state("learned", &ignored), *path = NULL;
    if (folder && place_make_folder(folder, &ignored) == 0)
        path = text_format("%s/%016" PRIx64, folder, key);
    free(folder);
    return path;
}

static Index read_index(uint64_t key)
{
    Index index = {0};
    char *path = index_path(key);
    FILE *file = path ? fopen(path, "re") : NULL;
    while (file && index.count < RUNS_KEPT && fscanf(file, "%31s", index.ids[index.count]) == 1)
        index.count++;
    if (file)
        fclose(file);
    free(path);
    return index;
}

static void add_to_index(uint64_t key, const char *entry)
{
    Index index = read_index(key);
    if (index.count && strncmp(index.ids[0], entry, strcspn(entry, ".")) == 0)
        return;
    char *path = index_path(key);
    int fd = path ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
    for (size_t i = 0; fd >= 0 && i <= index.count && i < RUNS_KEPT; i++)
        dprintf(fd, "%s\n", i ? index.ids[i - 1] : entry);
    if (fd >= 0)
        close(fd);
    free(path);
}

void learned_note(const Workflow *workflow, uint32_t number, const Cluster *cluster, const char *run_id)
{
    char *entry = text_format("%s.%u", run_id, number);
    add_to_index(workflow_key(workflow, true), entry);
    add_to_index(workflow_key(workflow, false), entry);
    free(entry);
    if (has_speeds_to_learn(cluster))
        add_to_index(cluster_key(cluster), run_id);
}

static void read_run(const char *id, Arena *arena, Timings *timings)
{
    Error ignored;
    StoredRun *run = stored_open(id, &ignored);
    if (run)
        stored_timings(run, arena, timings, &ignored);
    stored_close(run);
}

static Timings *lesson_of(Lessons *lessons, const char *entry)
{
    uint32_t number = names_intern(&lessons->entries, entry);
    if (number == lessons->timings.count)
        vec_push(&lessons->timings, (Timings){0});
    return &lessons->timings.items[number];
}

static void read_lessons(Lessons *lessons, const char *id)
{
    Timings all = {0};
    read_run(id, &lessons->arena, &all);
    lesson_of(lessons, id);
    for (size_t i = 0; i < all.count; i++) {
        char *entry = text_format("%s.%u", id, all.items[i].workflow);
        Timings *own = lesson_of(lessons, entry);
        vec_push(own, all.items[i]);
        free(entry);
    }
    vec_free(&all);
}

void lessons_free(Lessons *lessons)
{
    for (size_t i = 0; i < lessons->timings.count; i++)
        vec_free(&lessons->timings.items[i]);
    vec_free(&lessons->timings);
    names_free(&lessons->entries);
    arena_free(&lessons->arena);
}

// A run's first workflow is seldom asked for twice, and may be vast, so its timings are not kept.
static void add_timings(Lessons *lessons, const char *entry, Arena *arena, Timings *timings)
{
    const char *number = strchrnul(entry, '.'),
               *id = arena_copy_bytes(arena, entry, (size_t)(number - entry));
    if (*number && strcmp(number, ".0") != 0) {
        if (names_find(&lessons->entries, id) == NO_INDEX)
            read_lessons(lessons, id);
        const Timings *own = lesson_of(lessons, entry);
        for (size_t i = 0; i < own->count; i++)
            vec_push(timings, own->items[i]);
        return;
    }
    size_t kept = timings->count;
    read_run(id, arena, timings);
    for (size_t i = kept; i < timings->count; i++)
        if (!*number || timings->items[i].workflow == 0)
            timings->items[kept++] = timings->items[i];
    timings->count = kept;
}

// With `nodes_only`, the runs' tasks and kinds are kept apart from any namesakes, so they only compare nodes.
static void gather(Lessons *lessons, uint64_t key, bool nodes_only, Arena *arena, Timings *timings)
{
    Index index = read_index(key);
    for (size_t i = 0, before = timings->count; i < index.count && timings->count - before < ENOUGH_TIMINGS;
         i++) {
        size_t first = timings->count;
        add_timings(lessons, index.ids[i], arena, timings);
        for (Timing *timing = timings->items + first; nodes_only && timing < timings->items + timings->count;
             timing++) {
            timing->task = NULL;
            timing->kind = text_format_in(arena, "%s\n%s", index.ids[i], timing->kind);
        }
    }
}

Priors learned_priors(Lessons *lessons, const Workflow *workflow, const Cluster *cluster)
{
    Arena arena = {0};
    Timings timings = {0};
    gather(lessons, workflow_key(workflow, true), false, &arena, &timings);
    if (timings.count == 0)
        gather(lessons, workflow_key(workflow, false), false, &arena, &timings);
    if (has_speeds_to_learn(cluster))
        gather(lessons, cluster_key(cluster), true, &arena, &timings);
    for (size_t i = 0; i < timings.count / 2; i++) {
        Timing newer = timings.items[i];
        timings.items[i] = timings.items[timings.count - 1 - i];
        timings.items[timings.count - 1 - i] = newer;
    }
    Priors priors = priors_learn(workflow, cluster, timings.items, timings.count);
    vec_free(&timings);
    arena_free(&arena);
    return priors;
}
