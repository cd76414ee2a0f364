// Words of Slurm's that the release in the tests does not print.
#include "batch/slurm.h"
#include "unit.h"

static void no_node_helps_a_job_that_is_held_after_a_failure(void **state)
{
    (void)state;
    assert_true(slurm_is_held_back("user env retrieval failed requeued held"));
    assert_true(slurm_is_held_back("launch failed requeued held"));
    assert_true(slurm_is_held_back("job requeued in held state"));
    assert_true(slurm_is_held_back("AccountingPolicy"));
    assert_false(slurm_is_held_back("Resources"));
    assert_false(slurm_is_held_back("ReqNodeNotAvail, UnavailableNodes:held1"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_node_helps_a_job_that_is_held_after_a_failure)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
