// A counter that moves on a steady beat, seen by looks that come late.
#include "base/random.h"
#include "numeric/trace.h"
#include "unit.h"

#define PERIOD_S 0.1
#define POLL_S 0.001

// On a busy machine, a third of the looks are held up for as much as 40 ms.
static void late_looks_go_back_on_the_beat_and_leave_the_rest_there(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 20; seed++) {
        Random random = random_stream(seed, 0);
        Trace trace = {.poll_s = POLL_S};
        double seen_s = 0;
        for (int beat = 1; beat <= 300; beat++) {
            double late_s = random_unit(&random) * (beat % 3 == 1 ? 0.04 : POLL_S);
            trace_add(&trace, (Step){seen_s, beat * PERIOD_S + late_s, 1}, true);
            seen_s = beat * PERIOD_S + late_s;
        }
        assert_true(trace_steady(&trace));
        for (size_t i = 0; i < trace.steps.count; i++)
            assert_true(fabs(trace.steps.items[i].end_s - (double)(i + 1) * PERIOD_S - POLL_S / 2) <
                        POLL_S / 2);
        vec_free(&trace.steps);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(late_looks_go_back_on_the_beat_and_leave_the_rest_there)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
