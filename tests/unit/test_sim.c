// The simulated engine, driven by hand: what it refuses, what it queues, and what it lets be seen.
#include <string.h>

#include "base/text.h"
#include "engine/sim/sim.h"
#include "format/settings/settings.h"
#include "model/workflow/builder.h"
#include "unit.h"

#define FIGURES "idle_watts: 100, busy_watts: 200, boot_seconds: 60, shutdown_seconds: 5"
#define NODES(cores, more) "nodes: [{name: 'n[0-1]', cores: " #cores ", " FIGURES more "}]\n"

typedef struct {
    Settings *told, *truth;
    Workflow *workflow;
    Engine *engine;
    Observations seen;
    int64_t now_us;
    Error error;
} Rig;

// Tasks 0 to 2 take 100 s each, and 2 has two cores. Task 3 waits for 0 and 1 through a join.
static Workflow *make_workflow(void)
{
    WorkflowBuilder builder;
    builder_begin(&builder, "test", "test", ".");
    uint32_t source = builder_source(&builder, "test");
    static const char *const names[] = {"a", "b", "wide", "last"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        builder_set_runtime(&builder, builder_add_task(&builder, names[i], source, 0), 100);
    builder.workflow->graph.needs[2].cores = 2;
    uint32_t join = builder_add_join(&builder, source, 0), file = builder_file(&builder, "a.out");
    builder_add_edge(&builder, 0, join);
    builder_add_edge(&builder, 1, join);
    builder_add_edge(&builder, join, 3);
    builder_set_file_bytes(&builder, file, 1234);
    builder_add_input(&builder, 3, file);
    return builder_finish(&builder);
}

static Rig make_rig(const char *told, const char *truth)
{
    Rig rig = {.workflow = make_workflow()};
    rig.told = settings_parse("told", told, &rig.error);
    rig.truth = settings_parse("truth", truth, &rig.error);
    assert_string_equal(rig.error.message, "");
    rig.told->cluster.nodes[0].may_switch = true;
    SimSetup setup = {.told = &rig.told->cluster, .truth = &rig.truth->cluster, .faults = rig.truth->faults};
    rig.engine = sim_create(&setup, &rig.error);
    assert_int_equal(rig.engine->ops->add_workflow(rig.engine, rig.workflow, &rig.error), 0);
    assert_int_equal(rig.engine->ops->wait(rig.engine, 0, &rig.seen, &rig.now_us, &rig.error), 0);
    return rig;
}

static void free_rig(Rig *rig)
{
    rig->engine->ops->destroy(rig->engine);
    workflow_destroy(rig->workflow);
    settings_destroy(rig->told);
    settings_destroy(rig->truth);
    vec_free(&rig->seen);
}

static int try_action(Rig *rig, ActionKind kind, uint32_t task, uint32_t node)
{
    Action action = {
        .kind = (uint16_t)kind, .task = task, .node = node, .attempt = 1, .priority = (int32_t)task};
    return rig->engine->ops->act(rig->engine, &action, 1, &rig->error);
}

static void ask(Rig *rig, ActionKind kind, uint32_t task, uint32_t node)
{
    assert_int_equal(try_action(rig, kind, task, node), 0);
}

static void expect_refusal(Rig *rig, ActionKind kind, uint32_t task, uint32_t node, const char *words)
{
    assert_int_equal(try_action(rig, kind, task, node), -1);
    assert_non_null(strstr(rig->error.message, words));
}

// Waits for the next batch, and compares it in words: "9: ended 0/3 on 1" is task 0, with code 3, on node 1.
static void expect(Rig *rig, const char *wanted)
{
    static const char *const kinds[] = {"skipped", "inputs", "queued", "started", "progress",
                                        "ended",   "state",  "step",   "sample"};
    rig->seen.count = 0;
    assert_int_equal(rig->engine->ops->wait(rig->engine, NEVER_US, &rig->seen, &rig->now_us, &rig->error), 0);
    Text text = {0};
    text_add_format(&text, "%g:", us_to_seconds(rig->now_us));
    for (size_t i = 0; i < rig->seen.count; i++) {
        const Observation *seen = &rig->seen.items[i];
        text_add_format(&text, "%s %s", i ? "," : "", kinds[seen->kind]);
        if (seen->kind == OBSERVED_NODE_STATE)
            text_add_format(&text, " %s", node_state_name(seen->code));
        else if (seen->task != NO_INDEX)
            text_add_format(&text, seen->code ? " %u/%u" : " %u", seen->task, seen->code);
        if (seen->node != NO_INDEX)
            text_add_format(&text, " on %u", seen->node);
    }
    assert_string_equal(text_string(&text), wanted);
    vec_free(&text);
}

static void refuses_what_the_controller_could_know(void **state)
{
    (void)state;
    Rig rig = make_rig(NODES(2, ""), NODES(2, ""));
    expect_refusal(&rig, ACTION_RUN, 3, 0, "'last' on n0, but a parent has not succeeded");
    expect_refusal(&rig, ACTION_RUN, 9, 0, "does not exist");
    expect_refusal(&rig, ACTION_RUN, 0, 9, "does not exist");
    ask(&rig, ACTION_RUN, 0, 1);
    expect_refusal(&rig, ACTION_RUN, 0, 0, "under way or done");
    expect_refusal(&rig, ACTION_RUN, 2, 1, "no room");
    expect_refusal(&rig, ACTION_SWITCH_OFF, 0, 1, "never to be switched");
    expect_refusal(&rig, ACTION_SWITCH_ON, 0, 0, "which is on");
    ask(&rig, ACTION_SWITCH_OFF, 0, 0);
    expect_refusal(&rig, ACTION_RUN, 1, 0, "not on");
    expect_refusal(&rig, ACTION_SWITCH_ON, 0, 0, "which is halting");
    free_rig(&rig);
}

static void drains_halts_and_boots(void **state)
{
    (void)state;
    Rig rig = make_rig(NODES(2, ""), NODES(2, ""));
    ask(&rig, ACTION_RUN, 0, 0);
    ask(&rig, ACTION_SWITCH_OFF, 0, 0);
    expect(&rig, "0: started 0 on 0");
    expect(&rig, "100: ended 0 on 0, state halting on 0");
    expect(&rig, "105: state off on 0");
    ask(&rig, ACTION_SWITCH_ON, 0, 0);
    ask(&rig, ACTION_RUN, 1, 0);
    expect(&rig, "105: state booting on 0, queued 1 on 0");
    expect(&rig, "165: state on on 0, started 1 on 0");
    expect(&rig, "265: ended 1 on 0, inputs 3");
    assert_true(rig.seen.items[1].usage.read_bytes == 1234);
    assert_int_equal(rig.engine->ops->wait(rig.engine, NEVER_US, &rig.seen, &rig.now_us, &rig.error), -1);
    assert_non_null(strstr(rig.error.message, "stuck"));
    free_rig(&rig);
}

static void queues_by_priority_where_the_world_has_less_room(void **state)
{
    (void)state;
    Rig rig = make_rig(NODES(4, ""), NODES(2, "") "faults: {other_load: {node: n0, cores: 2, until: 50}}");
    ask(&rig, ACTION_RUN, 0, 0);
    ask(&rig, ACTION_RUN, 2, 0);
    expect(&rig, "0: queued 0 on 0, queued 2 on 0");
    expect(&rig, "50: sample on 0, started 2 on 0");
    expect(&rig, "150: ended 2 on 0, started 0 on 0");
    free_rig(&rig);
}

static void moves_a_task_that_its_node_can_never_hold(void **state)
{
    (void)state;
    Rig rig = make_rig(NODES(2, ""),
                       "nodes: [{name: n1, cores: 2, " FIGURES "}, {name: n0, cores: 1, " FIGURES "}]");
    ask(&rig, ACTION_RUN, 2, 0);
    ask(&rig, ACTION_RUN, 0, NO_INDEX);
    ask(&rig, ACTION_RUN, 1, NO_INDEX);
    expect(&rig, "0: started 2 on 1, started 0 on 0, queued 1");
    free_rig(&rig);
}

static void loses_what_a_dead_node_ran_or_was_to_run(void **state)
{
    (void)state;
    Rig rig = make_rig(NODES(2, "") "start_delay_seconds: 10",
                       NODES(2, "") "start_delay_seconds: 10\nstarts_per_second: 0.05\n"
                                    "faults: {node_dies: {node: n0, at: 20}}");
    ask(&rig, ACTION_RUN, 0, 0);
    ask(&rig, ACTION_RUN, 1, 0);
    expect(&rig, "0: queued 0 on 0, queued 1 on 0");
    expect(&rig, "10: started 0 on 0");
    expect(&rig, "20: ended 0/3 on 0, state absent on 0");
    expect(&rig, "30: ended 1/3");
    free_rig(&rig);
}

// A call at the time that a task would have ended alone would give its runtime away.
static void retimes_tasks_without_a_word(void **state)
{
    (void)state;
    Rig rig = make_rig(NODES(2, ""), NODES(2, ", full_slowdown: 2"));
    ask(&rig, ACTION_RUN, 0, 0);
    expect(&rig, "0: started 0 on 0");
    assert_int_equal(rig.engine->ops->wait(rig.engine, 40 * SECOND_US, &rig.seen, &rig.now_us, &rig.error),
                     0);
    ask(&rig, ACTION_RUN, 1, 0);
    expect(&rig, "40: started 1 on 0");
    expect(&rig, "160: ended 0 on 0");
    expect(&rig, "200: ended 1 on 0, inputs 3");
    free_rig(&rig);
}

static void meters_tell_the_true_mean_unless_silent(void **state)
{
    (void)state;
    Rig rig = make_rig(NODES(2, ""), NODES(2, "") "faults: {overdraws: {node: n0, at: 15},"
                                                  " meter_silent: {node: n1, at: 15, until: 25}}");
    ask(&rig, ACTION_RUN, 0, 0);
    expect(&rig, "0: started 0 on 0");
    expect(&rig, "10: sample on 0, sample on 1");
    assert_float_equal(rig.seen.items[0].sample.watts, 150, 1e-3);
    expect(&rig, "20: sample on 0");
    assert_float_equal(rig.seen.items[0].sample.watts, 187.5, 1e-3);
    expect(&rig, "30: sample on 0, sample on 1");
    assert_float_equal(rig.seen.items[0].sample.watts, 225, 1e-3);
    assert_float_equal(rig.seen.items[1].sample.watts, 100, 1e-3);
    free_rig(&rig);
}

static void ends_a_run_in_which_no_time_passes(void **state)
{
    (void)state;
    Rig rig = make_rig(NODES(2, ""), NODES(2, ""));
    int result = 0;
    for (int calls = 0; result == 0 && calls < 1000000; calls++) {
        ask(&rig, ACTION_SET_STEP, 0, 0);
        rig.seen.count = 0;
        result = rig.engine->ops->wait(rig.engine, NEVER_US, &rig.seen, &rig.now_us, &rig.error);
    }
    assert_non_null(strstr(rig.error.message, "lets no time pass"));
    free_rig(&rig);
}

static void ends_a_run_that_only_cycles_a_node(void **state)
{
    (void)state;
    Rig rig = make_rig(NODES(2, ""), NODES(2, ""));
    for (int i = 0; i < 10000 && try_action(&rig, i % 2 ? ACTION_SWITCH_ON : ACTION_SWITCH_OFF, 0, 0) == 0;
         i++)
        for (int news = 0; news < 2; news++)
            rig.engine->ops->wait(rig.engine, NEVER_US, &rig.seen, &rig.now_us, &rig.error);
    assert_non_null(strstr(rig.error.message, "boot n0 yet again"));
    free_rig(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(refuses_what_the_controller_could_know),
        cmocka_unit_test(drains_halts_and_boots),
        cmocka_unit_test(queues_by_priority_where_the_world_has_less_room),
        cmocka_unit_test(moves_a_task_that_its_node_can_never_hold),
        cmocka_unit_test(loses_what_a_dead_node_ran_or_was_to_run),
        cmocka_unit_test(retimes_tasks_without_a_word),
        cmocka_unit_test(meters_tell_the_true_mean_unless_silent),
        cmocka_unit_test(ends_a_run_in_which_no_time_passes),
        cmocka_unit_test(ends_a_run_that_only_cycles_a_node),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
