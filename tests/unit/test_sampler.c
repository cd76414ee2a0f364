// The readings at the edges of a measurement.
#include "unit.h"

#include <stdatomic.h>
#include <unistd.h>

#include "base/system/clock.h"
#include "meter/sampler.h"

typedef struct {
    Meter meter;
    _Atomic double joules;
    atomic_uint reads;
} Counter;

static int read_counter(Meter *meter, int stop_fd, Error *error)
{
    (void)stop_fd, (void)error;
    meter_report(meter, 0, ((Counter *)meter)->joules);
    ((Counter *)meter)->reads++;
    return 0;
}

static void keep_track(void *context, const Meter *meter, Track *track)
{
    (void)meter;
    track->most_watts = 1000;
    track->patience_us = 1000 * SECOND_US;
    *(Track **)context = track;
}

// Two, since one may have been under way.
static void await_reads(Counter *counter)
{
    for (unsigned before = counter->reads; counter->reads < before + 2;)
        usleep(1000);
}

// A step just before the end is in the window, though a periodic reading comes before the last. A step that
// is seen only later is not.
static void a_window_has_the_steps_before_its_end(void **state)
{
    (void)state;
    static const MeterOps ops = {"counter", read_counter, .on_machine = true};
    Counter *counter = meter_create(&ops, sizeof *counter);
    counter->meter.interval_us = 20000;
    counter->joules = 100;
    meter_add_channel(&counter->meter, (Channel){"package", COMPONENT_PACKAGE, .is_counter = true});
    Meters meters = {0};
    vec_push(&meters, &counter->meter);
    Track *track;
    Sampler *sampler = sampler_start(&meters, keep_track, &track, &(Error){0});
    int64_t start_us = clock_steady_us();
    sampler_read_now(sampler, start_us, true);
    await_reads(counter);
    counter->joules = 140;
    int64_t end_us = clock_steady_us() + 1;
    await_reads(counter);
    counter->joules = 145;
    await_reads(counter);
    sampler_read_now(sampler, end_us, false);
    sampler_lock(sampler);
    double joules = track_take(track, start_us, end_us).measured_j;
    sampler_unlock(sampler);
    sampler_stop(sampler);
    assert_float_equal(joules, 40, 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_window_has_the_steps_before_its_end)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
