// Tasks that wait for cores. They start here, with no word from wattflow between one's end and the next.
#include <stdlib.h>
#include <string.h>

#include "launcher/launcher.h"

static uint32_t *place_in_line(const Launcher *launcher, uint32_t place)
{
    return &launcher->line[(launcher->line_first + place) % launcher->slot_count];
}

bool line_add(Launcher *launcher, const Request *request, const char *strings)
{
    Slot *slot = &launcher->slots[request->slot];
    slot->request = *request;
    slot->strings = malloc(request->length);
    if (!slot->strings)
        return false;
    memcpy(slot->strings, strings, request->length);
    *place_in_line(launcher, launcher->line_count++) = request->slot;
    return true;
}

static void forget_strings(Slot *slot)
{
    free(slot->strings);
    slot->strings = NULL;
}

void line_advance(Launcher *launcher)
{
    while (launcher->line_count && !launcher->is_cut_off) {
        Slot *slot = &launcher->slots[*place_in_line(launcher, 0)];
        if (slot->request.cores > launcher->free_cores)
            return;
        launcher->line_first = (launcher->line_first + 1) % launcher->slot_count;
        launcher->line_count--;
        launcher->free_cores -= slot->request.cores;
        spawn_task(launcher, &slot->request, slot->strings);
        forget_strings(slot);
    }
}

void line_cancel(Launcher *launcher, uint32_t slot)
{
    if (!launcher->slots[slot].strings)
        return;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < launcher->line_count; i++)
        if (*place_in_line(launcher, i) != slot)
            *place_in_line(launcher, kept++) = *place_in_line(launcher, i);
    launcher->line_count = kept;
    forget_strings(&launcher->slots[slot]);
    Reply end = {.kind = REPLY_NEVER_STARTED, .slot = slot, .time_us = clock_us(CLOCK_MONOTONIC)};
    replies_add(launcher, &end, NULL, 0);
}
