// No name that a user can give leads to a batch system without a queue, so the command cannot show this.
#include <string.h>

#include "batch/queue.h"
#include "unit.h"

static void a_system_gets_its_own_queue_or_none(void **state)
{
    (void)state;
    Error error = {0};
    assert_ptr_equal(batch_queue_of(&batch_htcondor, &error), &htcondor_queue);
    assert_ptr_equal(batch_queue_of(&batch_slurm, &error), &slurm_queue);
    assert_null(batch_queue_of(&(BatchSystem){.name = "pbs"}, &error));
    assert_int_equal(error.kind, ERROR_INPUT);
    assert_non_null(strstr(error.message, "pbs"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_system_gets_its_own_queue_or_none)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
