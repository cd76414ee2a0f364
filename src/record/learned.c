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

static void add_to_index(uint64_t key, const char *run_id)
{
    Index index = read_index(key);
    if (index.count && strcmp(index.ids[0], run_id) == 0)
        return;
    char *path = index_path(key);
    int fd = path ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
    for (size_t i = 0; fd >= 0 && i <= index.count && i < RUNS_KEPT; i++)
        dprintf(fd, "%s\n", i ? index.ids[i - 1] : run_id);
    if (fd >= 0)
        close(fd);
    free(path);
}

void learned_note(const Workflow *workflow, const Cluster *cluster, const char *run_id)
{
    add_to_index(workflow_key(workflow, true), run_id);
    add_to_index(workflow_key(workflow, false), run_id);
    if (has_speeds_to_learn(cluster))
        add_to_index(cluster_key(cluster), run_id);
}

// With `nodes_only`, the runs' tasks and kinds are kept apart from any namesakes, so they only compare nodes.
static void gather(uint64_t key, bool nodes_only, Arena *arena, Timings *timings)
{
    Index index = read_index(key);
    for (size_t i = 0, before = timings->count; i < index.count && timings->count - before < ENOUGH_TIMINGS;
         i++) {
        Error ignored;
        size_t first = timings->count;
        StoredRun *run = stored_open(index.ids[i], &ignored);
        if (run)
            stored_timings(run, arena, timings, &ignored);
        stored_close(run);
        for (Timing *timing = timings->items + first; nodes_only && timing < timings->items + timings->count;
             timing++) {
            timing->task = NULL;
            timing->kind = text_format_in(arena, "%s\n%s", index.ids[i], timing->kind);
        }
    }
}

Priors learned_priors(const Workflow *workflow, const Cluster *cluster)
{
    Arena arena = {0};
    Timings timings = {0};
    gather(workflow_key(workflow, true), false, &arena, &timings);
    if (timings.count == 0)
        gather(workflow_key(workflow, false), false, &arena, &timings);
    if (has_speeds_to_learn(cluster))
        gather(cluster_key(cluster), true, &arena, &timings);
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
