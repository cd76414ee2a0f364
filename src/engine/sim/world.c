#include "engine/sim/world.h"

void world_plan(World *world, int64_t time_us, EventKind kind, uint32_t index)
{
    if (time_us != NEVER_US)
        heap_push(&world->events, time_us, (uint64_t)kind << 32 | index);
}

void world_update_watts(World *world, uint32_t node)
{
    double watts = ledger_watts(world->ledger, node);
    world->watts += watts - world->hosts[node].watts;
    world->hosts[node].watts = watts;
}

void world_observe(World *world, Observation observation)
{
    observation.time_us = world->now_us;
    ledger_observe(world->ledger, &observation);
    if (observation.node != NO_INDEX)
        world_update_watts(world, observation.node);
    vec_push(&world->unreported, observation);
}

size_t world_open_span(World *world, Span span)
{
    if (!world->setup.keep_schedule)
        return NO_SPAN;
    span.start_us = world->now_us;
    vec_push(&world->schedule, span);
    return world->schedule.count - 1;
}

void world_close_span(World *world, size_t *span)
{
    if (*span != NO_SPAN)
        world->schedule.items[*span].end_us = world->now_us;
    *span = NO_SPAN;
}
