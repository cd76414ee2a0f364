#include "profiler/watcher.h"

#include <pthread.h>
#include <signal.h>

#include "base/system/clock.h"
#include "base/system/thread.h"
#include "profiler/guests.h"
#include "profiler/lodging.h"
#include "profiler/samples.h"

enum {
    QUICK_LOOK_US = 400,    // while the program leaves a core free
    SPARING_LOOK_US = 5000, // when each look takes time from it
    LOOK_US_A_THREAD = 50,  // with many threads, looks are further apart
    EMPTY_LOOK_US = 20000,  // while no process has hooks or regions
    USUAL_SAMPLE_US = 5003, // out of step with the kernel's tick, and with round timers
    SETTLED_US = 2000,      // after this, no CPU is still writing an earlier record
    SAMPLES_A_DRAIN = 4,
    LOOKS_A_MOVE = 32,
};

struct Watcher {
    JoulesSoFar *joules;
    void *context;
    int64_t asked_us; // between looks or samples; 0 for the usual
    int64_t start_us;
    cpu_set_t cpus; // that wattflow may use
    bool has_free_cpu;
    _Atomic int64_t end_us; // 0 while the program runs
    Lodging lodging;
    CountedEvent event;
    Guests guests;
    Samples samples;
    Error refusal; // of sampling, if its kind is set
    bool is_sampling, has_thread;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t wake; // at the beginning and at the end
};

static void pause_for(Watcher *watcher, int64_t us)
{
    int64_t until_us = clock_steady_us() + us;
    pthread_mutex_lock(&watcher->lock);
    if (!watcher->end_us)
        condition_wait_until(&watcher->wake, &watcher->lock, until_us);
    pthread_mutex_unlock(&watcher->lock);
}

static void await_beginning(Watcher *watcher)
{
    pthread_mutex_lock(&watcher->lock);
    while (!watcher->start_us && !watcher->end_us)
        pthread_cond_wait(&watcher->wake, &watcher->lock);
    pthread_mutex_unlock(&watcher->lock);
}

static int64_t usual_pause_us(const Watcher *watcher, int64_t now_us)
{
    int64_t crowded_us = LOOK_US_A_THREAD * (int64_t)watcher->guests.thread_count;
    int64_t us = watcher->has_free_cpu ? QUICK_LOOK_US : SPARING_LOOK_US;
    us = watcher->asked_us ? watcher->asked_us : crowded_us > us ? crowded_us : us;
    // The longer that nobody has come, the less a late first look matters.
    if (watcher->guests.list.count == 0)
        us += llround(fmin((double)(now_us - watcher->start_us) / 20, EMPTY_LOOK_US));
    int64_t drain_us = SAMPLES_A_DRAIN * watcher->samples.period_us;
    return watcher->is_sampling && drain_us < us ? drain_us : us;
}

// On a machine that others use too, the kernel would often wake this thread on the program's own CPU.
static void keep_out_of_the_way(Watcher *watcher)
{
    cpu_set_t free_cpus = watcher->cpus;
    guests_strike_busy_cpus(&watcher->guests, &free_cpus);
    watcher->has_free_cpu =
        CPU_COUNT(&free_cpus) > 0 && watcher->guests.running_count < (size_t)CPU_COUNT(&watcher->cpus);
    sched_setaffinity(0, sizeof free_cpus, watcher->has_free_cpu ? &free_cpus : &watcher->cpus);
}

static void follow_samples(Watcher *watcher, int64_t now_us)
{
    if (watcher->is_sampling && watcher->guests.has_functions) {
        samples_close(&watcher->samples);
        watcher->is_sampling = false;
    }
    if (watcher->is_sampling)
        samples_take(&watcher->samples, now_us - SETTLED_US);
}

// A look stands for the time that is nearer to it than to any other. Pauses vary, so that looks cannot fall
// into step with the program.
static void *watch(void *argument)
{
    Watcher *watcher = argument;
    thread_be_punctual();
    await_beginning(watcher);
    Random random = {0};
    int64_t origin_us = watcher->samples.origin_us = watcher->start_us, look_us = origin_us,
            cut_us = origin_us;
    for (uint64_t looks = 0;; looks++) {
        pause_for(watcher,
                  llround((double)usual_pause_us(watcher, look_us) * (0.75 + random_unit(&random) / 2)));
        int64_t now_us = clock_steady_us(), end_us = watcher->end_us,
                until_us = end_us ? end_us : (look_us + now_us) / 2;
        if (until_us > cut_us) {
            guests_cut(&watcher->guests, us_to_seconds(cut_us - origin_us),
                       us_to_seconds(until_us - origin_us));
            cut_us = until_us;
        }
        if (end_us)
            return NULL;
        look_us = now_us;
        bool had_guests = watcher->guests.list.count > 0;
        guests_look(&watcher->guests);
        follow_samples(watcher, now_us);
        double busy_cores = fmax(watcher->is_sampling ? watcher->samples.busy_cores : 0,
                                 (double)watcher->guests.running_count);
        if (looks % LOOKS_A_MOVE == 0 || (!had_guests && watcher->guests.list.count))
            keep_out_of_the_way(watcher);
        *watcher->lodging.joules = watcher->joules(watcher->context, now_us, busy_cores);
    }
}

static int set_up(Watcher *watcher, const WatchOptions *options, Objects *objects, Error *error)
{
    if ((options->event && event_choose(options->event, &watcher->event, error) < 0) ||
        lodging_open(&watcher->lodging, options->only_samples, error) < 0)
        return -1;
    watcher->guests = (Guests){watcher->lodging.folder, .event = options->event ? &watcher->event : NULL};
    int64_t asked_us = options->rate_hz > 0 ? us_from_seconds(1 / options->rate_hz) : 0;
    watcher->asked_us = asked_us;
    sched_getaffinity(0, sizeof watcher->cpus, &watcher->cpus);
    watcher->has_thread = thread_start(&watcher->thread, NULL, watch, watcher) == 0;
    if (!watcher->has_thread)
        return error_from_errno(error, ERROR_FAILED, "cannot start a thread to watch the program");
    watcher->is_sampling = samples_open(&watcher->samples, objects, asked_us ? asked_us : USUAL_SAMPLE_US,
                                        &watcher->refusal) == 0;
    if (watcher->is_sampling)
        return 0;
    samples_close(&watcher->samples);
    *error = watcher->refusal;
    return options->only_samples ? -1 : 0;
}

Watcher *watcher_create(const WatchOptions *options, Objects *objects, JoulesSoFar *joules, void *context,
                        Error *error)
{
    Watcher *watcher = NEW(Watcher, 1);
    *watcher = (Watcher){
        .joules = joules, .context = context, .has_free_cpu = true, .lock = PTHREAD_MUTEX_INITIALIZER};
    condition_init(&watcher->wake);
    if (set_up(watcher, options, objects, error) == 0)
        return watcher;
    watcher_destroy(watcher);
    return NULL;
}

char *const *watcher_environment(const Watcher *watcher)
{
    return watcher->lodging.environment.items;
}

void watcher_begin(Watcher *watcher, int64_t start_us)
{
    pthread_mutex_lock(&watcher->lock);
    watcher->start_us = start_us;
    pthread_mutex_unlock(&watcher->lock);
    pthread_cond_signal(&watcher->wake);
}

void watcher_end(Watcher *watcher, int64_t end_us)
{
    pthread_mutex_lock(&watcher->lock);
    watcher->end_us = end_us;
    pthread_mutex_unlock(&watcher->lock);
    pthread_cond_signal(&watcher->wake);
}

static void join(Watcher *watcher)
{
    if (!watcher->has_thread)
        return;
    if (!watcher->end_us)
        watcher_end(watcher, clock_steady_us());
    pthread_join(watcher->thread, NULL);
    watcher->has_thread = false;
    guests_finish(&watcher->guests);
}

Watched watcher_finish(Watcher *watcher, Profile *profile)
{
    join(watcher);
    Guests *guests = &watcher->guests;
    Watched watched = {NULL, guests->has_regions ? &guests->regions : NULL};
    if (guests->has_functions) {
        profile->method = PROFILED_HOOKS;
        watched.functions = &guests->functions;
    } else if (watcher->is_sampling) {
        samples_finish(&watcher->samples, watcher->end_us);
        profile->method = PROFILED_SAMPLES;
        watched.functions = &watcher->samples.functions;
        if (watcher->samples.lost)
            profile_note(
                profile,
                "samples were lost on a busy machine, and their time counts as waiting; try a lower --rate");
    } else {
        profile_note(profile,
                     "no functions were seen: the program was not built with -finstrument-functions, and %s",
                     watcher->refusal.message);
    }
    if (guests->has_overflowed || guests->has_missed)
        profile_note(profile, "some call paths or processes found no room; see whether /dev/shm is full");
    return watched;
}

void watcher_destroy(Watcher *watcher)
{
    if (!watcher)
        return;
    join(watcher);
    samples_close(&watcher->samples);
    sightings_free(&watcher->samples.functions);
    sightings_free(&watcher->guests.functions);
    sightings_free(&watcher->guests.regions);
    lodging_close(&watcher->lodging);
    pthread_cond_destroy(&watcher->wake);
    free(watcher);
}
