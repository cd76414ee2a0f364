#include "record/learned.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/places.h"

enum {
    RUNS_KEPT = 4,
    ENOUGH_TIMINGS = 10000, // past which older runs add too little to be worth reading
};

typedef struct {
    char ids[RUNS_KEPT][32]; // newest first
    size_t count;
} Index;

static char *index_path(const Workflow *workflow, bool by_folder)
{
    uint64_t key = hash_bytes(by_folder, workflow->name, strlen(workflow->name));
    if (by_folder)
        key = hash_bytes(key, workflow->folder, strlen(workflow->folder));
    for (uint32_t task = 0; !by_folder && task < workflow->graph.task_count; task++)
        key = hash_bytes(key, workflow->tasks[task].command, task_command_size(&workflow->tasks[task]));
    Error ignored;
    char *folder = place_in_state("learned", &ignored), *path = NULL;
    if (folder && place_make_folder(folder, &ignored) == 0)
        path = text_format("%s/%016" PRIx64, folder, key);
    free(folder);
    return path;
}

static Index read_index(const char *path)
{
    Index index = {0};
    FILE *file = path ? fopen(path, "re") : NULL;
    while (file && index.count < RUNS_KEPT && fscanf(file, "%31s", index.ids[index.count]) == 1)
        index.count++;
    if (file)
        fclose(file);
    return index;
}

void learned_note(const Workflow *workflow, const char *run_id)
{
    for (int by_folder = 0; by_folder < 2; by_folder++) {
        char *path = index_path(workflow, by_folder);
        Index index = read_index(path);
        int fd = path ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
        for (size_t i = 0; fd >= 0 && i <= index.count && i < RUNS_KEPT; i++)
            dprintf(fd, "%s\n", i ? index.ids[i - 1] : run_id);
        if (fd >= 0)
            close(fd);
        free(path);
    }
}

static void gather(const Workflow *workflow, bool by_folder, Arena *arena, Timings *timings)
{
    char *path = index_path(workflow, by_folder);
    Index index = read_index(path);
    free(path);
    for (size_t i = 0; i < index.count && timings->count < ENOUGH_TIMINGS; i++) {
        Error ignored;
        StoredRun *run = stored_open(index.ids[i], &ignored);
        if (run)
            stored_timings(run, arena, timings, &ignored);
        stored_close(run);
    }
}

Priors learned_priors(const Workflow *workflow, const Cluster *cluster)
{
    Arena arena = {0};
    Timings timings = {0};
    gather(workflow, true, &arena, &timings);
    if (timings.count == 0)
        gather(workflow, false, &arena, &timings);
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
