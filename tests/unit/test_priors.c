#include <math.h>

#include "format/settings/settings.h"
#include "model/workflow/builder.h"
#include "model/workflow/priors.h"
#include "unit.h"

// Tasks a1 and a2 are of kind a, and b1 is of kind b. Types are named after their nodes.
static Priors learn(const Timing *timings, size_t count)
{
    static const char *const tasks[][2] = {{"a1", "a"}, {"a2", "a"}, {"b1", "b"}};
    Error error;
    Settings *settings =
        settings_parse("test",
                       "nodes: [{name: known, cores: 1, speed: 2, task_overhead_seconds: 10},"
                       " {name: untimed, cores: 1}, {name: unused, cores: 1}]",
                       &error);
    assert_non_null(settings);
    WorkflowBuilder builder;
    builder_begin(&builder, "test", "test", ".");
    uint32_t source = builder_source(&builder, "test");
    for (size_t i = 0; i < COUNT_OF(tasks); i++)
        builder_set_kind(&builder, builder_add_task(&builder, tasks[i][0], source, 0), tasks[i][1]);
    Workflow *workflow = builder_finish(&builder);
    Priors priors = priors_learn(workflow, &settings->cluster, timings, count);
    workflow_destroy(workflow);
    settings_destroy(settings);
    return priors;
}

// cmocka's own comparison lets NAN pass.
static void assert_near(double value, double wanted)
{
    assert_true(fabs(value - wanted) < 1e-4 * wanted);
}

static void takes_the_node_out_of_a_timing(void **state)
{
    (void)state;
    Timing timings[] = {{"a1", "a", "known", 60, 0}, {"a2", "a", NULL, 400, 0}};
    Priors priors = learn(timings, COUNT_OF(timings));
    assert_near(priors.task_s[0], 100);
    assert_near(priors.kind_s[0], 200);
    assert_true(isnan(priors.task_s[2]) && isnan(priors.kind_s[1]));
    priors_free(&priors);
}

static void the_newest_run_counts_most(void **state)
{
    (void)state;
    Timing timings[] = {{"a1", "a", NULL, 100, 0}, {"a1", "a", NULL, 100, 0}, {"a1", "a", NULL, 200, 0}};
    Priors priors = learn(timings, COUNT_OF(timings));
    assert_near(priors.task_s[0], 150);
    priors_free(&priors);
}

static void a_namesake_of_another_kind_is_another_task(void **state)
{
    (void)state;
    Timing timing = {"a1", "b", NULL, 100, 0};
    Priors priors = learn(&timing, 1);
    assert_true(isnan(priors.task_s[0]));
    assert_near(priors.kind_s[1], 100);
    priors_free(&priors);
}

static void another_workflow_teaches_the_speed_of_a_type(void **state)
{
    (void)state;
    Timing timings[] = {
        {NULL, "other", "known", 60, 0}, {NULL, "other", "untimed", 400, 0}, {"b1", "b", "untimed", 80, 0}};
    Priors priors = learn(timings, COUNT_OF(timings));
    assert_near(priors.type_speed[1], 0.25);
    assert_near(priors.task_s[2], 20);
    assert_true(isnan(priors.type_speed[0]) && isnan(priors.type_speed[2]));
    priors_free(&priors);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(takes_the_node_out_of_a_timing),
        cmocka_unit_test(the_newest_run_counts_most),
        cmocka_unit_test(a_namesake_of_another_kind_is_another_task),
        cmocka_unit_test(another_workflow_teaches_the_speed_of_a_type),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
