// Tasks that stage their files at the same time slow one another, as far as a log has shown.
#include "engine/sim/world.h"

// Running tasks are timed again only when the crowd has changed by this share, which keeps a large world
// quick.
#define NOTICED_CHANGE 0.03

static const Crowding *crowding_of(const World *world, const Attempt *attempt)
{
    const Crowding *crowding = world->flows.items[attempt->workflow].workflow->crowding;
    return crowding ? &crowding[attempt->task] : NULL;
}

double crowd_stretch(const World *world, const Attempt *attempt)
{
    const Crowding *own = crowding_of(world, attempt);
    return own ? fmax(1 + own->cost * (fmin(world->noticed_crowd, own->most) - own->seen), 1e-3) : 1;
}

void crowd_change(World *world, const Attempt *attempt, int sign)
{
    const Crowding *own = crowding_of(world, attempt);
    if (!own)
        return;
    world->crowd += sign * (double)own->weight;
    if (fabs(world->crowd - world->noticed_crowd) <= NOTICED_CHANGE * fmax(world->noticed_crowd, 1))
        return;
    world->noticed_crowd = world->crowd;
    for (uint32_t index = 0; index < world->attempts.count; index++)
        if (world->attempts.items[index].end_us != NEVER_US && world->attempts.items[index].node != NO_INDEX)
            attempt_retime(world, index);
}
