#include "profiler/samples.h"

#include <stdio.h>
#include <string.h>

#include "base/microseconds.h"
#include "base/text.h"
#include "runtime/shared.h"

// A process's code.
typedef struct Space {
    CodeMaps maps;
    int32_t rank;
    bool has_rank;
    int64_t other_threads;
} Space;

// The part of a sample that lies in the next slice.
typedef struct Overhang {
    uint32_t activity;
    double seconds;
} Overhang;

int samples_open(Samples *samples, Objects *objects, int64_t period_us, Error *error)
{
    *samples = (Samples){.unwinder = {objects, .sightings = &samples->functions}, .period_us = period_us};
    int status = rings_open(&samples->rings, period_us, error);
    samples->trails = NEW(Trail, samples->rings.list.count);
    return status;
}

void samples_close(Samples *samples)
{
    rings_close(&samples->rings);
    unwinder_free(&samples->unwinder);
    for (size_t i = 0; i < samples->spaces.count; i++)
        vec_free(&samples->spaces.items[i].maps);
    vec_free(&samples->spaces);
    vec_free(&samples->overhangs);
    pairs_free(&samples->pids);
    free(samples->trails);
    samples->trails = NULL;
}

static Space *space_of(Samples *samples, uint32_t pid)
{
    uint32_t number = pairs_intern(&samples->pids, pid, 0);
    if (number == samples->spaces.count)
        vec_push(&samples->spaces, (Space){.rank = UNRANKED});
    return &samples->spaces.items[number];
}

static int32_t rank_of(uint32_t pid)
{
    static const char *const variables[] = {RANK_VARIABLES};
    char *path = text_format("/proc/%u/environ", pid), *entry = NULL;
    FILE *file = fopen(path, "re");
    int32_t rank = UNRANKED;
    for (size_t size = 0, trusted = COUNT_OF(variables); file && getdelim(&entry, &size, '\0', file) > 0;)
        for (size_t i = 0; i < trusted; i++)
            if (strncmp(entry, variables[i], strlen(variables[i])) == 0 &&
                entry[strlen(variables[i])] == '=') {
                rank = (int32_t)strtol(strchr(entry, '=') + 1, NULL, 10);
                trusted = i;
            }
    if (file)
        fclose(file);
    free(entry);
    free(path);
    return rank < 0 ? UNRANKED : rank;
}

static void cut(Samples *samples, int64_t length_us)
{
    Timeline *timeline = &samples->functions.timeline;
    double busy_s = 0, length_s = us_to_seconds(length_us);
    for (size_t i = slice_first(timeline, timeline->slices.count); i < timeline->presences.count; i++)
        busy_s += timeline->presences.items[i].seconds;
    // Samples come a little early or late, which is no sign of waiting.
    if (busy_s < 0.75 * length_s)
        sightings_add_remainder(&samples->functions, "(waiting, or in the kernel)", length_s - busy_s);
    timeline_cut(timeline, us_to_seconds(samples->slice_us), us_to_seconds(samples->slice_us + length_us));
    samples->slice_us += length_us;
    samples->busy_cores = busy_s / length_s;
    for (size_t i = 0; i < samples->overhangs.count; i++)
        timeline_add(timeline, samples->overhangs.items[i].activity, samples->overhangs.items[i].seconds);
    samples->overhangs.count = 0;
}

// A sample stands for the period around it. Returns where that starts, which is then in the open slice.
static int64_t advance(Samples *samples, int64_t time_us)
{
    int64_t start_us = time_us - samples->origin_us - samples->period_us / 2;
    while (start_us >= samples->slice_us + samples->period_us)
        cut(samples, samples->period_us);
    return start_us > samples->slice_us ? start_us : samples->slice_us;
}

static void take_sample(Samples *samples, const RingRecord *record)
{
    uint32_t pid;
    StackCopy stack = rings_sampled_stack(record, &pid);
    Space *space = space_of(samples, pid);
    if (!space->has_rank)
        space->rank = rank_of(pid);
    space->has_rank = true;
    uint32_t path = unwinder_path(&samples->unwinder, &space->maps, &stack, space->rank),
             activity = activity_of(path, false);
    int64_t start_us = advance(samples, record->time_us);
    double period_s = us_to_seconds(samples->period_us),
           later_s = us_to_seconds(start_us - samples->slice_us);
    samples->functions.tree.paths.items[path].own.seconds += period_s;
    timeline_add_sample(&samples->functions.timeline, &samples->trails[record->ring], activity,
                        period_s - later_s, period_s);
    vec_push(&samples->overhangs, (Overhang){activity, later_s});
}

static void take_mapping(Samples *samples, const RingRecord *record)
{
    const struct {
        struct perf_event_header header;
        uint32_t pid, thread;
        uint64_t start, length, offset;
        char path[];
    } *mapping = (const void *)record->header;
    CodeMaps *maps = &space_of(samples, mapping->pid)->maps;
    CodeMap map = {mapping->start, mapping->start + mapping->length, mapping->offset,
                   objects_number(samples->unwinder.objects, mapping->path)};
    size_t kept = 0;
    for (size_t i = 0; i < maps->count; i++)
        if (maps->items[i].start < map.start || maps->items[i].end > map.end)
            maps->items[kept++] = maps->items[i];
    maps->count = kept;
    vec_push(maps, map);
}

static void take_fork(Samples *samples, uint32_t pid, uint32_t parent_pid)
{
    Space parent = *space_of(samples, parent_pid), *child = space_of(samples, pid);
    if (pid == parent_pid) {
        child->other_threads++;
        return;
    }
    vec_free(&child->maps);
    *child = (Space){.rank = parent.rank, .has_rank = parent.has_rank};
    for (size_t i = 0; i < parent.maps.count; i++)
        vec_push(&child->maps, parent.maps.items[i]);
}

static void forget(Space *space)
{
    vec_free(&space->maps);
    *space = (Space){.rank = UNRANKED};
}

static void take_record(void *context, const RingRecord *record)
{
    Samples *samples = context;
    const struct perf_event_header *header = record->header;
    const uint32_t *pids = (const void *)(header + 1); // the process's, and for a fork then its parent's
    if (header->type == PERF_RECORD_SAMPLE)
        take_sample(samples, record);
    else if (header->type == PERF_RECORD_MMAP)
        take_mapping(samples, record);
    else if (header->type == PERF_RECORD_FORK)
        take_fork(samples, pids[0], pids[1]);
    else if (header->type == PERF_RECORD_LOST)
        samples->lost += ((const uint64_t *)(header + 1))[1];
    else if ((header->type == PERF_RECORD_COMM && header->misc & PERF_RECORD_MISC_COMM_EXEC) ||
             (header->type == PERF_RECORD_EXIT && space_of(samples, pids[0])->other_threads-- == 0 &&
              !samples->lost))
        forget(space_of(samples, pids[0]));
}

void samples_take(Samples *samples, int64_t until_us)
{
    rings_drain(&samples->rings, until_us, take_record, samples);
    advance(samples, until_us);
}

void samples_finish(Samples *samples, int64_t end_us)
{
    samples_take(samples, end_us);
    for (int64_t left_us; (left_us = end_us - samples->origin_us - samples->slice_us) > 0;)
        cut(samples, left_us < samples->period_us ? left_us : samples->period_us);
    Timeline *timeline = &samples->functions.timeline;
    timeline->presences.count = slice_first(timeline, timeline->slices.count);
}
