// What a stored run teaches another workflow.
#include "unit.h"

#include <ftw.h>
#include <stdio.h>

#include "format/settings/settings.h"
#include "model/workflow/builder.h"
#include "record/learned.h"
#include "record/record.h"

static char state_folder[] = "/tmp/wattflow-test-XXXXXX";

static int make_state(void **state)
{
    (void)state;
    return mkdtemp(state_folder) ? setenv("WATTFLOW_STATE", state_folder, 1) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static int remove_state(void **state)
{
    (void)state;
    return nftw(state_folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static Workflow *two_tasks(const char *name)
{
    WorkflowBuilder builder;
    builder_begin(&builder, name, name, ".");
    uint32_t source = builder_source(&builder, name);
    builder_set_kind(&builder, builder_add_task(&builder, "first", source, 0), "python");
    builder_set_kind(&builder, builder_add_task(&builder, "second", source, 0), "python");
    return builder_finish(&builder);
}

// Task N runs on node N, and the second takes four times as long.
static void store_run(const Workflow *workflow, const Cluster *cluster)
{
    Error error;
    Observation events[] = {{.kind = OBSERVED_TASK_STARTED},
                            {.kind = OBSERVED_TASK_STARTED, .task = 1, .node = 1},
                            {.time_us = 100000000, .kind = OBSERVED_TASK_ENDED},
                            {.time_us = 400000000, .kind = OBSERVED_TASK_ENDED, .task = 1, .node = 1}};
    Observations seen = {events, COUNT_OF(events), COUNT_OF(events)};
    Record *record = record_create(&(RecordStart){"run", workflow->name, cluster, NULL}, &error);
    assert_non_null(record);
    assert_int_equal(record_workflow(record, workflow, &GOAL_UNSTATED, NULL, &error), 0);
    assert_int_equal(record_step(record, events[3].time_us, &seen, NULL, &error), 0);
    learned_note(workflow, 0, cluster, record_id(record));
    assert_int_equal(record_finish(record, &(Summary){.state = RUN_SUCCEEDED}, &error), 0);
    record_destroy(record);
}

static void another_workflow_learns_the_nodes_and_nothing_else(void **state)
{
    (void)state;
    Error error;
    Settings *settings =
        settings_parse("test", "nodes: [{name: new, cores: 1}, {name: old, cores: 1}]", &error);
    Workflow *earlier = two_tasks("earlier"), *later = two_tasks("later");
    store_run(earlier, &settings->cluster);

    Priors own = learned_priors(&(Lessons){0}, earlier, &settings->cluster),
           other = learned_priors(&(Lessons){0}, later, &settings->cluster);
    assert_true(fabs(own.task_s[0] / own.type_speed[0] - 100) < 0.1);
    assert_true(fabs(other.type_speed[0] / other.type_speed[1] - 4) < 0.01);
    assert_true(isnan(other.task_s[0]) && isnan(other.kind_s[0]));
    priors_free(&own);
    priors_free(&other);
    workflow_destroy(earlier);
    workflow_destroy(later);
    settings_destroy(settings);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(another_workflow_learns_the_nodes_and_nothing_else)};
    return cmocka_run_group_tests(tests, make_state, remove_state);
}
