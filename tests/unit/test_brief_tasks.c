// When the controller lets brief tasks stand in line for a core.
#include <stdio.h>

#include "control/controller.h"
#include "format/settings/settings.h"
#include "model/workflow/builder.h"
#include "unit.h"

enum {
    TASKS = 200,
    CORES = 2,
    DEPTH = 8,
};

static Workflow *make_workflow(void)
{
    WorkflowBuilder builder;
    builder_begin(&builder, "test", "test", ".");
    uint32_t source = builder_source(&builder, "test");
    for (int i = 0; i < TASKS; i++) {
        char name[16];
        snprintf(name, sizeof name, "t%d", i);
        builder_set_kind(&builder, builder_add_task(&builder, name, source, 0), "alike");
    }
    return builder_finish(&builder);
}

static Observation observed(ObservationKind kind, uint32_t task, int64_t time_us)
{
    return (Observation){.time_us = time_us, .kind = (uint16_t)kind, .task = task, .code = OUTCOME_SUCCEEDED};
}

// Runs the tasks in the order asked, CORES at a time, and returns the most that ever waited for a core.
static size_t longest_line(int64_t task_us, const char *more_settings)
{
    Error error = {0};
    char text[200];
    snprintf(text, sizeof text, "nodes: [{name: n, cores: %d, idle_watts: 10, busy_watts: 20}]\n%s", CORES,
             more_settings);
    Settings *settings = settings_parse("test", text, &error);
    assert_string_equal(error.message, "");
    Workflow *workflow = make_workflow();
    ControllerSetup setup = {
        .cluster = &settings->cluster, .goal = settings->goal, .traits = {.brief_queue = DEPTH}};
    Controller *controller = controller_create(&setup, &error);
    controller_add_workflow(controller, &workflow->graph, &setup.goal, NULL);

    uint32_t asked[TASKS];
    size_t asked_count = 0, started = 0, ended = 0, longest = 0;
    Observations seen = {0};
    for (int64_t now_us = 0; !controller_status(controller).finished; now_us += task_us) {
        assert_true(now_us < 2 * TASKS * task_us);
        seen.count = 0;
        for (size_t i = ended; i < started; i++)
            vec_push(&seen, observed(OBSERVED_TASK_STARTED, asked[i], now_us - task_us));
        for (; ended < started; ended++)
            vec_push(&seen, observed(OBSERVED_TASK_ENDED, asked[ended], now_us));
        const Decisions *decisions = controller_step(controller, now_us, seen.items, seen.count);
        for (size_t i = 0; i < decisions->actions.count; i++)
            if (decisions->actions.items[i].kind == ACTION_RUN)
                asked[asked_count++] = decisions->actions.items[i].task;
        started = asked_count < ended + CORES ? asked_count : ended + CORES;
        longest = asked_count - started > longest ? asked_count - started : longest;
    }
    assert_int_equal(ended, TASKS);
    vec_free(&seen);
    controller_destroy(controller);
    workflow_destroy(workflow);
    settings_destroy(settings);
    return longest;
}

static void brief_tasks_stand_in_a_short_line(void **state)
{
    (void)state;
    assert_in_range(longest_line(1000, ""), CORES, CORES * DEPTH);
}

static void longer_tasks_are_chosen_only_when_a_core_is_free(void **state)
{
    (void)state;
    assert_int_equal(longest_line(100000, ""), 0);
}

static void nothing_stands_in_line_under_a_power_cap(void **state)
{
    (void)state;
    assert_int_equal(longest_line(1000, "goal: {power_cap: 16}\n"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(brief_tasks_stand_in_a_short_line),
        cmocka_unit_test(longer_tasks_are_chosen_only_when_a_core_is_free),
        cmocka_unit_test(nothing_stands_in_line_under_a_power_cap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
