#include "batch/queue.h"

#include <string.h>

#include "base/containers/bits.h"
#include "base/hash.h"
#include "base/system/clock.h"

#define FARTHEST_S 86400.0 // jobs that cannot start for longer are of no interest yet

const BatchQueue *batch_queue_of(const BatchSystem *system, Error *error)
{
    if (!system->queue)
        error_set(error, ERROR_INPUT, "wattflow cannot read the queue of %s, which 'serve' needs",
                  system->name);
    return system->queue;
}

int batch_queue_read(const BatchSystem *system, QueueReading *reading, Error *error)
{
    reading->now_unix_s = us_to_seconds(clock_unix_us());
    const BatchQueue *queue = batch_queue_of(system, error);
    int result = queue ? queue->read(reading, error) : -1;
    reading->queue->is_partial = result < 0;
    names_free(&reading->shapes);
    return result;
}

// Keeps the five highest bits, so that jobs which differ by a few MiB are of one shape.
static uint32_t rounded_down(uint32_t number)
{
    int shift = number < 32 ? 0 : 27 - __builtin_clz(number);
    return number >> shift << shift;
}

Want *queue_add(QueueReading *reading, Want jobs, double from_unix_s, const char *place)
{
    double wait_s = from_unix_s - reading->now_unix_s;
    if (wait_s > FARTHEST_S || jobs.count == 0)
        return NULL;
    jobs.memory_mib = rounded_down(jobs.memory_mib);
    jobs.cores = jobs.cores ? jobs.cores : 1;
    jobs.from_s = wait_s > 0 ? reading->now_s + wait_s : 0;
    uint32_t numbers[] = {jobs.cores,
                          jobs.gpus,
                          jobs.memory_mib,
                          jobs.is_alone,
                          jobs.is_apart,
                          jobs.is_gang,
                          wait_s > 0 ? rounded_down((uint32_t)wait_s + 1) : 0};
    jobs.key = hash_bytes(hash_bytes(0, numbers, sizeof numbers), place, strlen(place));
    char key[16];
    for (int i = 0; i < 16; i++)
        key[i] = (char)('a' + (jobs.key >> 4 * i & 15));
    uint32_t number = names_intern_bytes(&reading->shapes, key, 16);
    Queue *queue = reading->queue;
    if (number == queue->wants.count) {
        vec_push(&queue->wants, jobs);
        return &queue->wants.items[number];
    }
    Want *want = &queue->wants.items[number];
    want->count += jobs.count < UINT32_MAX - want->count ? jobs.count : 0;
    want->first = jobs.first < want->first ? jobs.first : want->first;
    want->from_s = fmin(want->from_s, jobs.from_s);
    return NULL;
}

void queue_add_running(QueueReading *reading, RunningJob job, uint32_t gpus, const char *const *hosts,
                       size_t host_count)
{
    for (size_t i = 0; i < host_count; i++) {
        uint32_t index = host_index_find(reading->hosts, hosts[i], strlen(hosts[i]));
        if (index == NO_INDEX)
            continue;
        const Node *node = &reading->cluster->nodes[index];
        job.watts +=
            (node->busy_watts - node->idle_watts) * fmin(job.cores / (double)host_count / node->cores, 1) +
            node->gpu_watts * gpus / (double)host_count;
    }
    job.user = arena_copy_text(&reading->queue->arena, job.user);
    job.account = arena_copy_text(&reading->queue->arena, job.account);
    vec_push(&reading->queue->running, job);
}

void queue_add_hint(QueueReading *reading, const char *user, const char *text)
{
    HintContext context = {reading->cluster, &reading->hosts->exact, reading->now_unix_s, reading->now_s};
    hint_read(text, hash_bytes(0, user, strlen(user)), &context, reading->queue);
}

uint64_t *queue_new_set(QueueReading *reading)
{
    return ARENA_NEW(&reading->queue->arena, uint64_t, bits_words(reading->cluster->node_count));
}

uint32_t queue_count(const char *text)
{
    long long number = strtoll(text, NULL, 10);
    return number < 0 ? 0 : number > INT32_MAX ? INT32_MAX : (uint32_t)number;
}
