#include "record/encoding.h"

// Times are stored against the step's own, which makes them short. Damaged bytes may wrap around.
static void put_time(Bytes *bytes, int64_t time_us, int64_t now_us)
{
    put_signed(bytes, (int64_t)((uint64_t)time_us - (uint64_t)now_us));
}

static int64_t get_time(Decoder *from, int64_t now_us)
{
    return (int64_t)((uint64_t)get_signed(from) + (uint64_t)now_us);
}

// One pattern for every NAN, whose sign differs between processors.
static void put_figure(Bytes *bytes, double value)
{
    put_double(bytes, isnan(value) ? NAN : value);
}

_Static_assert(sizeof(Usage) == 4 * sizeof(double) && sizeof(NodeSample) == sizeof(Usage),
               "a new figure needs a place in the encoding, and a new RECORD_VERSION");

void observations_encode(Bytes *bytes, int64_t now_us, const Observations *seen)
{
    put_unsigned(bytes, seen->count);
    for (size_t i = 0; i < seen->count; i++) {
        const Observation *observation = &seen->items[i];
        put_time(bytes, observation->time_us, now_us);
        put_unsigned(bytes, observation->kind);
        put_unsigned(bytes, observation->code);
        put_signed(bytes, observation->exit_status);
        put_index(bytes, observation->workflow);
        put_index(bytes, observation->task);
        put_index(bytes, observation->node);
        // `sample` lies in the same place.
        put_figure(bytes, observation->usage.cpu_s);
        put_figure(bytes, observation->usage.peak_memory_bytes);
        put_figure(bytes, observation->usage.read_bytes);
        put_figure(bytes, observation->usage.written_bytes);
    }
}

void observations_decode(Decoder *from, int64_t now_us, Observations *seen)
{
    seen->count = get_count(from);
    vec_reserve(seen, seen->count);
    for (size_t i = 0; i < seen->count; i++) {
        Observation *observation = &seen->items[i];
        observation->time_us = get_time(from, now_us);
        observation->kind = (uint16_t)get_unsigned(from);
        observation->code = (uint16_t)get_unsigned(from);
        observation->exit_status = (int32_t)get_signed(from);
        observation->workflow = get_index(from);
        observation->task = get_index(from);
        observation->node = get_index(from);
        observation->usage.cpu_s = get_double(from);
        observation->usage.peak_memory_bytes = get_double(from);
        observation->usage.read_bytes = get_double(from);
        observation->usage.written_bytes = get_double(from);
    }
}

static void put_finding(Bytes *bytes, const Finding *finding)
{
    put_unsigned(bytes, finding->kind);
    put_index(bytes, finding->workflow);
    put_index(bytes, finding->task);
    put_index(bytes, finding->node);
    put_figure(bytes, finding->seen);
    put_figure(bytes, finding->expected);
}

static void get_finding(Decoder *from, Finding *finding)
{
    finding->kind = (uint32_t)get_unsigned(from);
    finding->workflow = get_index(from);
    finding->task = get_index(from);
    finding->node = get_index(from);
    finding->seen = get_double(from);
    finding->expected = get_double(from);
}

static void put_action(Bytes *bytes, const Action *action)
{
    put_unsigned(bytes, action->kind);
    put_unsigned(bytes, action->reason);
    put_index(bytes, action->finding);
    put_index(bytes, action->workflow);
    put_index(bytes, action->task);
    put_index(bytes, action->node);
    put_unsigned(bytes, action->attempt);
    put_unsigned(bytes, action->amount);
    put_signed(bytes, action->priority);
    put_figure(bytes, action->value);
}

static void get_action(Decoder *from, Action *action)
{
    action->kind = (uint16_t)get_unsigned(from);
    action->reason = (uint16_t)get_unsigned(from);
    action->finding = get_index(from);
    action->workflow = get_index(from);
    action->task = get_index(from);
    action->node = get_index(from);
    action->attempt = (uint32_t)get_unsigned(from);
    action->amount = (uint32_t)get_unsigned(from);
    action->priority = (int32_t)get_signed(from);
    action->value = get_double(from);
}

void decisions_encode(Bytes *bytes, int64_t now_us, const Decisions *decisions)
{
    put_unsigned(bytes, decisions->findings.count);
    for (size_t i = 0; i < decisions->findings.count; i++)
        put_finding(bytes, &decisions->findings.items[i]);
    put_unsigned(bytes, decisions->actions.count);
    for (size_t i = 0; i < decisions->actions.count; i++)
        put_action(bytes, &decisions->actions.items[i]);
    put_unsigned(bytes, decisions->next_step_us != NEVER_US);
    if (decisions->next_step_us != NEVER_US)
        put_time(bytes, decisions->next_step_us, now_us);
}

void decisions_decode(Decoder *from, int64_t now_us, Decisions *decisions)
{
    decisions->findings.count = get_count(from);
    vec_reserve(&decisions->findings, decisions->findings.count);
    for (size_t i = 0; i < decisions->findings.count; i++)
        get_finding(from, &decisions->findings.items[i]);
    decisions->actions.count = get_count(from);
    vec_reserve(&decisions->actions, decisions->actions.count);
    for (size_t i = 0; i < decisions->actions.count; i++)
        get_action(from, &decisions->actions.items[i]);
    decisions->next_step_us = get_unsigned(from) ? get_time(from, now_us) : NEVER_US;
}
