#include "meter/nvidia.h"

#include <math.h>
#include <stdio.h>

#include "base/system/clock.h"
#include "device/visible_gpus.h"
#include "meter/machine/processes.h"

#define USE_LASTS_US (2 * SECOND_US) // the driver samples processes only now and then

enum {
    MOST_USES = 1024
};

typedef struct {
    GpuCard card;
    bool has_counter;
    double last_value;
    int64_t last_us;
    double tasks_share, others_share;
    int64_t use_seen_us;
    unsigned long long use_since_us;
} Gpu;

typedef struct {
    Meter meter;
    const Nvml *nvml;
    VEC(Gpu) gpus; // each is the channel of its number; the next two are the shares
    double tasks_j, others_j;
    NvmlProcessUse uses[MOST_USES];
} Nvidia;

// The power reading is a trailing mean of a second on newer cards, so the counter is preferred. A
// card that draws nothing, or whose counter falls to nothing, has not been read.
static double read_gpu(const Nvml *nvml, const Gpu *gpu)
{
    unsigned long long energy_mj;
    unsigned power_mw;
    if (gpu->has_counter)
        return nvml->energy_mj(gpu->card.device, &energy_mj) == NVML_SUCCESS &&
                       (energy_mj > 0 || gpu->last_value == 0)
                   ? (double)energy_mj / 1e3
                   : NAN;
    return nvml->power_mw(gpu->card.device, &power_mw) == NVML_SUCCESS && power_mw > 0 ? power_mw / 1e3 : NAN;
}

// By each process's use of the card. Where the driver cannot tell, as under MIG, the job has all that it may
// see.
static void update_shares(Nvidia *nvidia, Gpu *gpu, int64_t now_us)
{
    unsigned count = MOST_USES;
    int code = nvidia->nvml->process_use(gpu->card.device, nvidia->uses, &count, gpu->use_since_us);
    if (code != NVML_SUCCESS && code != NVML_NOT_FOUND) {
        gpu->tasks_share = gpu->card.visible;
        gpu->others_share = 0;
        return;
    }
    double tasks = 0, all = 0;
    for (unsigned i = 0; code == NVML_SUCCESS && i < count && i < MOST_USES; i++) {
        const NvmlProcessUse *use = &nvidia->uses[i];
        double weight = fmax(use->compute, use->memory) + use->encoder + use->decoder;
        // In a container the driver's process numbers are the host's, and name nothing here.
        tasks += gpu->card.visible > 0 && process_kinship((pid_t)use->pid) != PROCESS_STRANGER ? weight : 0;
        all += weight;
        gpu->use_since_us = use->time_us > gpu->use_since_us ? use->time_us : gpu->use_since_us;
    }
    if (all > 0)
        gpu->use_seen_us = now_us;
    if (all > 0 || now_us - gpu->use_seen_us > USE_LASTS_US) {
        gpu->tasks_share = all > 0 ? tasks / all : 0;
        gpu->others_share = all > 0 ? 1 - tasks / all : 0;
    }
}

static int read_gpus(Meter *meter, int stop_fd, Error *error)
{
    (void)stop_fd;
    Nvidia *nvidia = (Nvidia *)meter;
    uint32_t count = (uint32_t)nvidia->gpus.count;
    for (uint32_t i = 0; i < count; i++) {
        Gpu *gpu = &nvidia->gpus.items[i];
        double value = read_gpu(nvidia->nvml, gpu);
        int64_t now_us = clock_steady_us();
        meter_report(meter, i, value);
        if (isnan(value)) {
            error_set(error, ERROR_FAILED, "NVML cannot read the GPU");
            continue;
        }
        update_shares(nvidia, gpu, now_us);
        double joules = gpu->has_counter
                            ? value - gpu->last_value
                            : (value + gpu->last_value) / 2 * us_to_seconds(now_us - gpu->last_us);
        if (gpu->last_us && joules > 0) {
            nvidia->tasks_j += joules * gpu->tasks_share;
            nvidia->others_j += joules * gpu->others_share;
        }
        gpu->last_value = value;
        gpu->last_us = now_us;
    }
    meter_report(meter, count, nvidia->tasks_j);
    meter_report(meter, count + 1, nvidia->others_j);
    return 0;
}

static void close_gpus(Meter *meter)
{
    vec_free(&((Nvidia *)meter)->gpus);
}

static void add_gpu(Nvidia *nvidia, const GpuCard *card, size_t number)
{
    Gpu gpu = {*card, .has_counter = true};
    gpu.has_counter = !isnan(read_gpu(nvidia->nvml, &gpu));
    if (!gpu.has_counter && isnan(read_gpu(nvidia->nvml, &gpu)))
        return;
    char name[32];
    snprintf(name, sizeof name, "gpu-%zu", number);
    vec_push(&nvidia->gpus, gpu);
    meter_add_channel(&nvidia->meter, (Channel){name, COMPONENT_GPU, .is_counter = gpu.has_counter});
}

Meter *nvidia_find(Error *error)
{
    static const MeterOps ops = {"nvml", read_gpus, close_gpus, .on_machine = true};
    const Nvml *nvml = nvml_load(error);
    if (!nvml)
        return NULL;
    Nvidia *nvidia = meter_create(&ops, sizeof *nvidia);
    nvidia->nvml = nvml;
    GpuCards cards = gpu_cards(nvml);
    for (size_t i = 0; i < cards.count; i++)
        add_gpu(nvidia, &cards.items[i], i);
    vec_free(&cards);
    if (nvidia->gpus.count == 0) {
        error_set(error, ERROR_FAILED, "no GPU here reports its power");
        meter_destroy(&nvidia->meter);
        return NULL;
    }
    // Reading a card's counter keeps a core busy for milliseconds.
    nvidia->meter.interval_us = MACHINE_INTERVAL_US * (nvidia->gpus.count > 2 ? 5 : 2);
    meter_add_channel(&nvidia->meter, (Channel){"tasks", COMPONENT_GPU_TASKS, .is_counter = true});
    meter_add_channel(&nvidia->meter, (Channel){"others", COMPONENT_GPU_OTHERS, .is_counter = true});
    return &nvidia->meter;
}
