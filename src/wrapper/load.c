#include "wrapper/load.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/system/clock.h"

#define MIB (1U << 20)
#define DUTY_US 20000 // a part of a core is that share of each such period

enum {
    LANES = 8,
    ROUNDS = 8192,
    MEMORY_MIB_IN_ALL = 256, // well beyond the caches
    LEAST_MEMORY_MIB = 16,
    FILE_MIB = 64
};

typedef struct Worker Worker;
// A millisecond's work or so. Returns its amount.
typedef double Step(Worker *worker);

struct Worker {
    pthread_t thread;
    Step *step;
    double duty, seconds, work;
    char *buffer;
    size_t mib, next;
    int fd;
    volatile double sink;
};

// Independent lanes of integer and floating-point work keep the core's units busy.
static double compute(Worker *worker)
{
    uint64_t integers[LANES];
    double reals[LANES];
    for (size_t lane = 0; lane < LANES; lane++)
        reals[lane] = (double)(integers[lane] = lane + worker->next++);
    for (int round = 0; round < ROUNDS; round++)
        for (size_t lane = 0; lane < LANES; lane++) {
            integers[lane] = hash_mix(integers[lane] + 1);
            reals[lane] = reals[lane] * 0.999 + 1.5;
        }
    for (size_t lane = 0; lane < LANES; lane++)
        worker->sink = reals[lane] + (double)integers[lane];
    return LANES * ROUNDS / 1e6;
}

static double copy_memory(Worker *worker)
{
    size_t from = worker->next++ % worker->mib, to = (from + worker->mib / 2) % worker->mib;
    memcpy(worker->buffer + to * MIB, worker->buffer + from * MIB, MIB);
    return 1;
}

static double write_disk(Worker *worker)
{
    off_t place = (off_t)(worker->next++ % FILE_MIB * MIB);
    return pwrite(worker->fd, worker->buffer, MIB, place) == MIB && fdatasync(worker->fd) == 0 ? 1 : NAN;
}

// Random bytes, so that neither the kernel nor a disk can save the work.
static void prepare(Worker *worker)
{
    uint64_t *words = memory_zeroed(worker->mib, MIB);
    for (size_t i = 0; i < worker->mib * MIB / sizeof *words; i++)
        words[i] = hash_mix(i + 1);
    worker->buffer = (char *)words;
    char name[] = ".wattflow-load-XXXXXX";
    worker->fd = worker->step == write_disk ? mkstemp(name) : -1;
    if (worker->fd >= 0)
        unlink(name);
}

static void *work(void *argument)
{
    Worker *worker = argument;
    prepare(worker);
    int64_t end_us = clock_steady_us() + us_from_seconds(worker->seconds);
    worker->work = worker->step(worker);
    for (int64_t now_us; (now_us = clock_steady_us()) < end_us && !isnan(worker->work);) {
        int64_t phase_us = now_us % DUTY_US;
        if ((double)phase_us < worker->duty * DUTY_US)
            worker->work += worker->step(worker);
        else
            usleep((useconds_t)(DUTY_US - phase_us));
    }
    free(worker->buffer);
    return NULL;
}

double load_run(const char *kind, double cores, double seconds)
{
    Step *step =
        strcmp(kind, "memory") == 0 ? copy_memory : (strcmp(kind, "disk") == 0 ? write_disk : compute);
    size_t count = (size_t)ceil(cores), started = 0;
    Worker *workers = NEW(Worker, count);
    for (; started < count; started++) {
        size_t memory_mib =
            MEMORY_MIB_IN_ALL / count > LEAST_MEMORY_MIB ? MEMORY_MIB_IN_ALL / count : LEAST_MEMORY_MIB;
        workers[started] = (Worker){.step = step,
                                    .duty = fmin(cores - (double)started, 1),
                                    .seconds = seconds,
                                    .mib = step == copy_memory ? memory_mib : step == write_disk};
        if (pthread_create(&workers[started].thread, NULL, work, &workers[started]) != 0)
            break;
    }
    if (count == 0)
        clock_sleep_until(CLOCK_MONOTONIC, clock_steady_us() + us_from_seconds(seconds));
    double done = started == count ? 0 : NAN;
    for (size_t i = 0; i < started; i++) {
        pthread_join(workers[i].thread, NULL);
        done += workers[i].work;
    }
    free(workers);
    return done;
}
