#include "meter/coverage.h"

#include <math.h>
#include <string.h>

#define MIRROR_SKEW_J 10.0 // what one counter may gain between two reads of it

typedef struct {
    Source *sources;
    size_t count;
    bool named;
} Choice;

static bool can_count(const Choice *choice, const Source *source, Component component)
{
    return source->track->channel.component == component && source->track->alive && !source->is_mirror &&
           (source->meter->named || !choice->named || component == COMPONENT_GPU);
}

// Some kernels show one socket's counter once for each of its dies.
static bool is_mirror(const Choice *choice, const Track *track)
{
    for (size_t i = 0; track->channel.mirrors && i < choice->count; i++) {
        const Track *other = choice->sources[i].track;
        if (strcmp(other->channel.name, track->channel.mirrors) == 0)
            return track->alive && fabs(track->last_value - other->last_value) < MIRROR_SKEW_J &&
                   fabs(track->total_j - other->total_j) <= 0.1 * other->total_j;
    }
    return false;
}

static double joules_of(const Choice *choice, Component component)
{
    double joules = 0;
    for (size_t i = 0; i < choice->count; i++)
        if (can_count(choice, &choice->sources[i], component))
            joules += choice->sources[i].track->total_j;
    return joules;
}

// Two meters may see the same thing, so only the first that has the component counts. No two see the same
// GPU.
static bool count_all(const Choice *choice, Component component)
{
    const Meter *meter = NULL;
    for (Source *source = choice->sources; source < choice->sources + choice->count; source++)
        if (can_count(choice, source, component) &&
            (!meter || meter == source->meter || (component == COMPONENT_GPU && !meter->named))) {
            meter = meter ? meter : source->meter;
            source->counted = true;
        }
    if (!meter)
        return false;
    // A supply that is silent so far is a gap in the whole, and not a smaller whole.
    for (Source *source = choice->sources; source < choice->sources + choice->count; source++)
        source->counted |= source->meter == meter && meter->named && !source->track->channel.is_counter &&
                           source->track->channel.component == component;
    return true;
}

// Nobody knows how such sensors nest, and the largest alone cannot be too much.
static bool count_largest_sensor(const Choice *choice)
{
    Source *largest = NULL;
    for (Source *source = choice->sources; source < choice->sources + choice->count; source++)
        if (can_count(choice, source, COMPONENT_SENSOR) &&
            (!largest || source->track->last_watts > largest->track->last_watts))
            largest = source;
    if (largest)
        largest->counted = true;
    return largest != NULL;
}

static Coverage count_listed(const Choice *choice, const char *const *sum)
{
    bool alive = false;
    for (Source *source = choice->sources; source < choice->sources + choice->count; source++)
        for (const char *const *name = sum; *name; name++)
            if (strcmp(*name, source->track->channel.name) == 0) {
                source->counted = true;
                alive |= source->track->alive;
            }
    return alive ? COVERAGE_PARTS : COVERAGE_NONE;
}

Coverage coverage_choose(Source *sources, size_t count, const char *const *sum, bool named)
{
    const Choice choice = {sources, count, named};
    for (size_t i = 0; i < count; i++) {
        sources[i].counted = false;
        sources[i].is_mirror = is_mirror(&choice, sources[i].track);
    }
    if (sum)
        return count_listed(&choice, sum);
    // Some boards' psys counts less than the packages inside it.
    bool platform_holds = joules_of(&choice, COMPONENT_PLATFORM) >= joules_of(&choice, COMPONENT_PACKAGE);
    if (count_all(&choice, COMPONENT_NODE) || (platform_holds && count_all(&choice, COMPONENT_PLATFORM)))
        return COVERAGE_WHOLE;
    bool has_parts = count_all(&choice, COMPONENT_PACKAGE);
    if (!has_parts && count_all(&choice, COMPONENT_BATTERY))
        return COVERAGE_WHOLE;
    has_parts |= count_all(&choice, COMPONENT_RAIL);
    if (has_parts)
        count_all(&choice, COMPONENT_DRAM);
    has_parts = has_parts || count_largest_sensor(&choice);
    bool has_gpus = count_all(&choice, COMPONENT_GPU);
    return has_parts ? COVERAGE_PARTS : (has_gpus ? COVERAGE_GPUS : COVERAGE_NONE);
}
