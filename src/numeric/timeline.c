#include "numeric/timeline.h"

enum {
    MOST_PRESENCES = 1 << 18
};

void timeline_add(Timeline *timeline, uint32_t activity, double seconds)
{
    vec_push(&timeline->presences, (Presence){activity, (float)seconds, 0, 0});
}

// A change fell somewhere between two samples, which gives a variance of 1/12 of their distance squared. An
// activity that only one sample saw may have been there by chance, and then the whole sample is in doubt.
void timeline_add_sample(Timeline *timeline, Trail *trail, uint32_t activity, double seconds, double apart_s)
{
    float blur_s = 0;
    if (trail->repeats && trail->activity != activity) {
        blur_s = (float)(apart_s * sqrt((trail->repeats == 1 ? 11 : 1) / 12.0));
        blur_s *= random_next(&timeline->random) & 1 ? 1 : -1;
        vec_push(&timeline->presences, (Presence){trail->activity, 0, 0, -blur_s});
        trail->repeats = 0;
    }
    *trail = (Trail){activity, trail->repeats + 1};
    vec_push(&timeline->presences, (Presence){activity, (float)seconds, 0, blur_s});
}

static int by_activity(const void *left, const void *right)
{
    uint32_t a = ((const Presence *)left)->activity, b = ((const Presence *)right)->activity;
    return (a > b) - (a < b);
}

// Moves presences down to `kept`, one for each activity, and returns where they end.
static uint32_t pack(Presence *presences, uint32_t kept, uint32_t first, uint32_t end)
{
    qsort(presences + first, end - first, sizeof *presences, by_activity);
    for (uint32_t start = kept, i = first; i < end; i++) {
        if (kept == start || presences[kept - 1].activity != presences[i].activity) {
            presences[kept++] = presences[i];
            continue;
        }
        presences[kept - 1].seconds += presences[i].seconds;
        presences[kept - 1].share_s += presences[i].share_s;
        presences[kept - 1].blur_s += presences[i].blur_s;
    }
    return kept;
}

static void thin(Timeline *timeline)
{
    if (timeline->presences.count < MOST_PRESENCES || timeline->presences.count < timeline->crowded_at)
        return;
    Slice *slices = timeline->slices.items;
    size_t count = timeline->slices.count, joined = 0;
    timeline->grain_s = 3 * (slices[count - 1].end_s - slices[0].start_s) / (double)count;
    uint32_t first = 0, kept = 0;
    for (size_t i = 0; i < count;) {
        Slice slice = slices[i++];
        for (; i < count && slices[i].end_s - slice.start_s <= timeline->grain_s; i++)
            slice = (Slice){slice.start_s, slices[i].end_s, slices[i].end, 0};
        kept = pack(timeline->presences.items, kept, first, slice.end);
        first = slice.end;
        slice.end = kept;
        slices[joined++] = slice;
    }
    timeline->slices.count = joined;
    timeline->presences.count = kept;
    timeline->crowded_at = kept + kept / 4;
}

void timeline_cut(Timeline *timeline, double start_s, double end_s)
{
    Presence *first = timeline->presences.items + slice_first(timeline, timeline->slices.count);
    const Presence *end = timeline->presences.items + timeline->presences.count;
    double seconds = 0;
    for (const Presence *presence = first; presence < end; presence++)
        seconds += presence->seconds;
    for (Presence *presence = first; presence < end; presence++)
        presence->share_s = (float)(presence->seconds / seconds * (end_s - start_s));
    vec_push(&timeline->slices, (Slice){start_s, end_s, (uint32_t)timeline->presences.count, 0});
    thin(timeline);
}

void timeline_free(Timeline *timeline)
{
    vec_free(&timeline->slices);
    vec_free(&timeline->presences);
}
