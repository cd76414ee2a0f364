// The power limit of the NVIDIA cards that the job has to itself.
#include <math.h>
#include <stdio.h>

#include "device/visible_gpus.h"
#include "lever/moves.h"

typedef struct {
    unsigned now_mw, least_mw, most_mw;
} Limit;

static bool read_limit(const Nvml *nvml, const GpuCard *card, Limit *limit)
{
    return card->visible == 1 && nvml->limit_mw(card->device, &limit->now_mw) == NVML_SUCCESS &&
           nvml->limit_range_mw(card->device, &limit->least_mw, &limit->most_mw) == NVML_SUCCESS;
}

static int write_limit(const Nvml *nvml, NvmlDevice device, const char *uuid, unsigned limit_mw, Error *error)
{
    int code = nvml->set_limit_mw(device, limit_mw);
    if (code == NVML_NO_PERMISSION)
        return error_set(error, ERROR_FAILED, "only root may set the power limit of %s", uuid);
    return code == NVML_SUCCESS ? 0
                                : error_set(error, ERROR_FAILED,
                                            "cannot set the power limit of %s (NVML error %d)", uuid, code);
}

static int list_limits(Arena *arena, Positions *positions, Error *error)
{
    const Nvml *nvml = nvml_load(error);
    if (!nvml)
        return -1;
    GpuCards cards = gpu_cards(nvml);
    Limit limit;
    for (size_t i = 0; i < cards.count && positions->count == 0; i++)
        if (read_limit(nvml, &cards.items[i], &limit))
            positions_spread(arena, positions, limit.now_mw / 1e3, limit.least_mw / 1e3, 1, "W");
    vec_free(&cards);
    return positions->count
               ? 0
               : error_set(error, ERROR_FAILED, "no whole GPU in CUDA_VISIBLE_DEVICES has a power limit");
}

static int set_limit(Changes *changes, const Position *position, Error *error)
{
    const Nvml *nvml = nvml_load(error);
    if (!nvml)
        return -1;
    GpuCards cards = gpu_cards(nvml);
    int result = 0;
    for (const GpuCard *card = cards.items; cards.count && card < cards.items + cards.count && result == 0;
         card++) {
        Limit limit;
        if (!read_limit(nvml, card, &limit))
            continue;
        char before[16];
        snprintf(before, sizeof before, "%u", limit.now_mw);
        result = changes_note(changes, GPU_LIMIT_CHANGE, card->uuid, before, error);
        if (result == 0)
            result = write_limit(nvml, card->device, card->uuid,
                                 (unsigned)fmax(fmin(position->number * 1e3, limit.now_mw), limit.least_mw),
                                 error);
    }
    vec_free(&cards);
    return result;
}

int gpu_limit_undo(const Change *change, Error *error)
{
    const Nvml *nvml = nvml_load(error);
    NvmlDevice device;
    unsigned now_mw, before_mw = (unsigned)strtoul(change->before, NULL, 10);
    if (!nvml)
        return -1;
    if (nvml->by_uuid(change->target, &device) != NVML_SUCCESS)
        return error_set(error, ERROR_FAILED, "cannot find %s", change->target);
    if (nvml->limit_mw(device, &now_mw) == NVML_SUCCESS && now_mw == before_mw)
        return 0;
    return write_limit(nvml, device, change->target, before_mw, error);
}

const Lever gpu_power_lever = {"gpu_power", "GPU power limit", list_limits, set_limit};
