#include "meter/sampler.h"

#include <math.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/system/clock.h"
#include "base/system/thread.h"

#define WAIT_US (5 * SECOND_US) // for a reading that was asked for
#define STOP_US (2 * SECOND_US) // for a thread to end
#define MOST_AGE_US (SECOND_US / 10)
#define COARSE_US (600 * SECOND_US)
#define STACK_BYTES (1 << 20)

typedef struct {
    Sampler *sampler;
    Meter *meter;
    pthread_t thread;
    bool started, is_reading;
    bool is_silent; // it was waited for in vain, and has given nothing since
    VEC(Track *) tracks;
    int64_t asked_us, answered_us; // a reading at or after the first is wanted
    Error fault;                   // of the last read, if it failed
} Worker;

struct Sampler {
    pthread_mutex_t lock;
    pthread_cond_t asked, answered;
    Worker *workers;
    size_t count;
    int stop_fd;
    bool stopping;
    TrackAdded *added;
    void *context;
};

static void adopt_channels(Worker *worker)
{
    const Meter *meter = worker->meter;
    while (worker->tracks.count < meter->channels.count) {
        Track *track = NEW(Track, 1);
        track->channel = meter->channels.items[worker->tracks.count];
        track->patience_us = 3 * (SECOND_US + meter->interval_us) + (track->channel.coarse ? COARSE_US : 0);
        vec_push(&worker->tracks, track);
        worker->sampler->added(worker->sampler->context, meter, track);
    }
}

// Returns the time of the latest reading.
static int64_t store_readings(Worker *worker, int64_t read_us, bool boundary, const Error *remark)
{
    Meter *meter = worker->meter;
    int64_t latest_us = 0;
    for (const Reading *reading = meter->readings.items; meter->readings.count > 0;
         reading++, meter->readings.count--) {
        Track *track = worker->tracks.items[reading->channel];
        latest_us = reading->time_us ? reading->time_us : read_us;
        if (isfinite(reading->value))
            track_add(track, latest_us, reading->value, boundary);
        else
            track_fail(track, remark->kind ? remark->message : "the meter gives no value");
    }
    return latest_us;
}

// An answer that was long in coming is about the time when it came.
static int64_t time_of_reading(int64_t began_us)
{
    int64_t now_us = clock_steady_us(), age_us = (now_us - began_us) / 2;
    return now_us - (age_us < MOST_AGE_US ? age_us : MOST_AGE_US);
}

// Called with the lock held, which it lets go meanwhile.
static void read_once(Worker *worker)
{
    Sampler *sampler = worker->sampler;
    Meter *meter = worker->meter;
    int64_t asked_us = worker->asked_us;
    bool boundary = asked_us > worker->answered_us;
    worker->is_reading = true;
    pthread_mutex_unlock(&sampler->lock);
    Error error;
    error.kind = ERROR_NONE;
    int64_t began_us = clock_steady_us();
    int result = meter->ops->read(meter, sampler->stop_fd, &error);
    int64_t read_us = !meter->ops->on_machine ? time_of_reading(began_us) : boundary ? asked_us : began_us;
    pthread_mutex_lock(&sampler->lock);
    worker->is_reading = false;
    if (sampler->stopping)
        return;
    adopt_channels(worker);
    int64_t latest_us = store_readings(worker, read_us, boundary, &error);
    worker->is_silent &= !latest_us;
    if (result < 0)
        worker->fault = error;
    else if (latest_us)
        worker->fault.kind = ERROR_NONE;
    for (size_t i = 0; result < 0 && i < worker->tracks.count; i++)
        track_fail(worker->tracks.items[i], error.message);
    if (boundary && (result < 0 || !meter->ops->streams || latest_us >= asked_us))
        worker->answered_us = asked_us;
    if (boundary || result < 0)
        pthread_cond_signal(&sampler->answered);
}

// Just when a slow counter moves is known only as well as it is watched. So it is read ten times as often
// while its next step is due.
static int64_t next_read_us(const Worker *worker, int64_t began_us)
{
    int64_t interval_us = worker->meter->interval_us, next_us = began_us + interval_us;
    for (size_t i = 0; worker->meter->times_steps && i < worker->tracks.count; i++) {
        const Track *track = worker->tracks.items[i];
        int64_t due_us = track->last_us + track->step_us, close_us = due_us - interval_us / 3;
        if (close_us < began_us + interval_us / 10)
            close_us = began_us + interval_us / 10;
        if (track->channel.is_counter && track->step_us > interval_us * 3 / 2 &&
            close_us < due_us + interval_us && close_us < next_us)
            next_us = close_us;
    }
    return next_us;
}

static void *work(void *argument)
{
    Worker *worker = argument;
    Sampler *sampler = worker->sampler;
    const Meter *meter = worker->meter;
    if (meter->times_steps)
        thread_be_punctual();
    pthread_mutex_lock(&sampler->lock);
    for (int64_t due_us = 0; !sampler->stopping;) {
        bool asked = worker->asked_us > worker->answered_us && !worker->is_reading,
             flowing = meter->ops->streams && !worker->fault.kind;
        if (!asked && !flowing && condition_wait_until(&sampler->asked, &sampler->lock, due_us))
            continue;
        int64_t began_us = clock_steady_us();
        if (!worker->is_reading)
            read_once(worker);
        due_us = next_read_us(worker, began_us);
    }
    pthread_mutex_unlock(&sampler->lock);
    return NULL;
}

static int start_workers(Sampler *sampler, Error *error)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int result = 0;
    for (Worker *worker = sampler->workers; worker < sampler->workers + sampler->count && result == 0;
         worker++) {
        worker->started = thread_start(&worker->thread, &attributes, work, worker) == 0;
        if (!worker->started)
            result = error_from_errno(error, ERROR_FAILED, "cannot start a thread for each of %zu meters",
                                      sampler->count);
    }
    pthread_attr_destroy(&attributes);
    return result;
}

Sampler *sampler_start(Meters *meters, TrackAdded *added, void *context, Error *error)
{
    Sampler *sampler = NEW(Sampler, 1);
    *sampler = (Sampler){PTHREAD_MUTEX_INITIALIZER,
                         .workers = NEW(Worker, meters->count),
                         .count = meters->count,
                         .stop_fd = eventfd(0, EFD_CLOEXEC),
                         .added = added,
                         .context = context};
    condition_init(&sampler->asked);
    condition_init(&sampler->answered);
    for (size_t i = 0; i < sampler->count; i++) {
        sampler->workers[i] = (Worker){sampler, meters->items[i], .asked_us = clock_steady_us()};
        adopt_channels(&sampler->workers[i]);
    }
    vec_free(meters);
    if (start_workers(sampler, error) == 0)
        return sampler;
    sampler_stop(sampler);
    return NULL;
}

void sampler_stop(Sampler *sampler)
{
    if (!sampler)
        return;
    pthread_mutex_lock(&sampler->lock);
    sampler->stopping = true;
    pthread_cond_broadcast(&sampler->asked);
    pthread_mutex_unlock(&sampler->lock);
    eventfd_write(sampler->stop_fd, 1);
    struct timespec deadline = clock_timespec(clock_unix_us() + STOP_US);
    bool stuck = false;
    for (Worker *worker = sampler->workers; worker < sampler->workers + sampler->count; worker++) {
        if (worker->started && pthread_timedjoin_np(worker->thread, NULL, &deadline) != 0) {
            thread_abandon(worker->thread);
            stuck = true;
            continue;
        }
        meter_destroy(worker->meter);
        for (size_t i = 0; i < worker->tracks.count; i++) {
            vec_free(&worker->tracks.items[i]->spans);
            free(worker->tracks.items[i]);
        }
        vec_free(&worker->tracks);
    }
    // A thread that hangs in a driver keeps what it may yet touch.
    if (stuck)
        return;
    close(sampler->stop_fd);
    free(sampler->workers);
    free(sampler);
}

void sampler_lock(Sampler *sampler)
{
    pthread_mutex_lock(&sampler->lock);
}

void sampler_unlock(Sampler *sampler)
{
    pthread_mutex_unlock(&sampler->lock);
}

// A meter whose last read failed is not waited for, nor twice for the same silence.
static void await_answers(Sampler *sampler, bool on_machine, bool elsewhere)
{
    int64_t deadline_us = clock_steady_us() + WAIT_US;
    for (Worker *worker = sampler->workers; worker < sampler->workers + sampler->count; worker++)
        while ((worker->meter->ops->on_machine ? on_machine : elsewhere) &&
               worker->answered_us < worker->asked_us && !worker->fault.kind && !worker->is_silent)
            worker->is_silent = !condition_wait_until(&sampler->answered, &sampler->lock, deadline_us) &&
                                worker->answered_us < worker->asked_us;
}

void sampler_await_first(Sampler *sampler)
{
    pthread_mutex_lock(&sampler->lock);
    await_answers(sampler, false, true);
    pthread_mutex_unlock(&sampler->lock);
}

void sampler_read_now(Sampler *sampler, int64_t time_us, bool only_machine)
{
    bool wakes = false;
    pthread_mutex_lock(&sampler->lock);
    for (Worker *worker = sampler->workers; worker < sampler->workers + sampler->count; worker++) {
        if (!worker->meter->ops->on_machine && only_machine)
            continue;
        worker->asked_us = time_us;
        // On a busy machine, waking its thread would take far longer than the read.
        if (worker->meter->never_blocks && !worker->is_reading)
            read_once(worker);
        else
            wakes = true;
    }
    if (wakes)
        pthread_cond_broadcast(&sampler->asked);
    await_answers(sampler, true, !only_machine);
    // A periodic reading may have slipped in since that time, and taken the step that belongs before it.
    for (const Worker *worker = sampler->workers; worker < sampler->workers + sampler->count; worker++)
        for (size_t i = 0; worker->meter->ops->on_machine && i < worker->tracks.count; i++)
            track_move_to_edge(worker->tracks.items[i], time_us);
    pthread_mutex_unlock(&sampler->lock);
}

const char *sampler_fault(const Sampler *sampler, const Meter *meter)
{
    for (const Worker *worker = sampler->workers; worker < sampler->workers + sampler->count; worker++)
        if (worker->meter == meter && worker->fault.kind)
            return worker->fault.message;
    return "";
}
