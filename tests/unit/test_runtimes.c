#include "base/random.h"
#include "control/runtime/earlier.h"
#include "control/runtime/normal.h"
#include "unit.h"

static void assert_within(double value, double wanted, double margin)
{
    assert_true(fabs(value - wanted) <= margin);
}

static void a_quantile_has_its_share_below_it(void **state)
{
    (void)state;
    for (int percent = 1; percent < 100; percent++)
        assert_within(1 - exp(normal_log_above(normal_quantile(percent / 100.0))), percent / 100.0, 3e-4);
}

static void the_far_tail_joins_the_near_one(void **state)
{
    (void)state;
    assert_within(normal_hazard(6 - 1e-9), normal_hazard(6 + 1e-9), 2e-3);
    assert_within(normal_log_above(6 - 1e-9), normal_log_above(6 + 1e-9), 2e-3);
    for (int floor = -8; floor < 40; floor++)
        assert_true(normal_quantile_above(floor, 0.01) >= floor &&
                    isfinite(normal_quantile_above(floor, 0.99)));
}

static void draws_fall_in_separate_strata(void **state)
{
    (void)state;
    for (uint32_t count = 1; count <= 32; count *= 2)
        for (uint64_t key = 0; key < 50; key++) {
            uint64_t strata = 0;
            for (uint32_t index = 0; index < count; index++)
                strata |= UINT64_C(1) << (int)(stratified_share(key, index, count) * count);
            assert_int_equal(strata, (UINT64_C(1) << count) - 1);
        }
}

// The share of an earlier time's difference from the mean that is expected again.
static double kept_share(double true_spread, double noise)
{
    Earlier earlier = {0};
    Random random = random_stream(1, 0);
    for (int i = 0; i < 2000; i++)
        earlier_add(&earlier, hypot(true_spread, noise) * random_normal(&random));
    earlier_fit(&earlier, noise);
    return (earlier_offset(&earlier, 0.2) - earlier_offset(&earlier, -0.2)) / 0.4;
}

static void an_earlier_time_counts_as_far_as_tasks_truly_differ(void **state)
{
    (void)state;
    assert_true(kept_share(0, 0.15) < 0.35);
    assert_within(kept_share(0.15, 0.15), 0.57, 0.1);
    assert_true(kept_share(0.6, 0.15) > 0.85);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_quantile_has_its_share_below_it),
        cmocka_unit_test(the_far_tail_joins_the_near_one),
        cmocka_unit_test(draws_fall_in_separate_strata),
        cmocka_unit_test(an_earlier_time_counts_as_far_as_tasks_truly_differ),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
