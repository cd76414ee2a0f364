// The steward's answers to jobs and hints that misbehave, which a modelled pool never shows.
#include <math.h>

#include "control/steward/steward.h"
#include "unit.h"

enum {
    NODES = 6,
    CORES = 4,
    STEP_S = 5
};

// Three nodes of each of two types, which halt and boot at once.
typedef struct {
    Node nodes[NODES];
    Cluster cluster;
    Steward *steward;
    Berth berths[NODES];
    Queue queue;
    double now_s, on_node_s;
    uint32_t boots[2]; // by type
} Bed;

static void open_bed_under(Bed *bed, double cap_w, uint32_t boots_at_once)
{
    *bed = (Bed){.cluster = {.nodes = bed->nodes, .node_count = NODES, .type_count = 2}};
    for (uint32_t i = 0; i < NODES; i++) {
        bed->nodes[i] = node_plain("node", CORES);
        node_assume_watts(&bed->nodes[i]);
        bed->nodes[i].type = i / 3;
        bed->nodes[i].may_switch = true;
        bed->berths[i] = berth_empty(&bed->nodes[i], NODE_OFF);
    }
    Serving serving = {.hint_share = 0.5,
                       .power_cap_w = cap_w,
                       .boots_at_once = boots_at_once,
                       .interval_s = STEP_S,
                       .stuck_s = 90};
    bed->steward = steward_create(&bed->cluster, &serving, NAN);
}

static void open_bed(Bed *bed)
{
    open_bed_under(bed, NAN, 0);
}

// One step, whose requests come to nothing. Returns how many there are.
static size_t look(Bed *bed)
{
    return steward_step(bed->steward, bed->now_s += STEP_S, bed->berths, &bed->queue)->actions.count;
}

static void close_bed(Bed *bed)
{
    steward_destroy(bed->steward);
    queue_free(&bed->queue);
}

static void pass(Bed *bed, int seconds)
{
    for (; seconds > 0; seconds -= STEP_S) {
        const Decisions *decisions =
            steward_step(bed->steward, bed->now_s += STEP_S, bed->berths, &bed->queue);
        for (size_t i = 0; i < decisions->actions.count; i++) {
            const Action *action = &decisions->actions.items[i];
            bed->berths[action->node].state = action->kind == ACTION_SWITCH_ON ? NODE_ON : NODE_OFF;
            bed->boots[bed->nodes[action->node].type] += action->kind == ACTION_SWITCH_ON;
        }
        for (uint32_t i = 0; i < NODES; i++)
            bed->on_node_s += bed->berths[i].state == NODE_ON ? STEP_S : 0;
    }
}

static void a_job_that_no_node_takes_has_each_tried_once_and_then_keeps_none_on(void **state)
{
    (void)state;
    Bed bed;
    open_bed(&bed);
    vec_push(&bed.queue.wants, (Want){.count = 1, .cores = 1});
    pass(&bed, 1500);
    assert_int_equal(bed.boots[0], 3);
    assert_int_equal(bed.boots[1], 3);
    assert_true(bed.on_node_s < 120 * NODES);
    pass(&bed, 86400);
    assert_true(bed.on_node_s < 0.04 * NODES * 86400);
    close_bed(&bed);
}

static void a_job_that_no_node_takes_does_not_hide_one_that_comes_after_it(void **state)
{
    (void)state;
    Bed bed;
    open_bed(&bed);
    vec_push(&bed.queue.wants, (Want){.count = 1, .cores = 1});
    pass(&bed, 1000);
    assert_int_equal(look(&bed), 0);
    bed.queue.wants.items[0].count++;
    assert_int_equal(look(&bed), 1);
    close_bed(&bed);
}

// Its halt may yet be refused. A node draws 40 W when full.
static void a_node_that_is_halting_counts_against_the_cap(void **state)
{
    (void)state;
    Bed bed;
    open_bed_under(&bed, 79, 0);
    bed.berths[0].state = NODE_HALTING;
    vec_push(&bed.queue.wants, (Want){.count = 1, .cores = 1, .nodes = &(uint64_t){1 << 5}});
    assert_int_equal(look(&bed), 0);
    assert_true(steward_is_capped(bed.steward));
    bed.berths[0].state = NODE_OFF;
    assert_int_equal(look(&bed), 1);
    close_bed(&bed);
}

static void hints_leave_jobs_a_boot_and_room_under_the_cap(void **state)
{
    (void)state;
    for (int is_cap = 0; is_cap < 2; is_cap++) {
        Bed bed;
        open_bed_under(&bed, is_cap ? 120 : NAN, is_cap ? 0 : 3);
        vec_push(&bed.queue.hints, (Hint){.node = NO_INDEX, .type = 0, .cores = 3 * CORES});
        assert_int_equal(look(&bed), 2);
        close_bed(&bed);
    }
}

static void a_hint_does_not_hasten_the_sleep_of_a_node_that_it_did_not_wake(void **state)
{
    (void)state;
    Bed bed;
    open_bed(&bed);
    steward_destroy(bed.steward);
    bed.nodes[0].boot_s = 100;
    bed.nodes[0].boot_watts = 20;
    bed.steward = steward_create(&bed.cluster, &(Serving){.hint_share = 1, .power_cap_w = NAN}, NAN);
    bed.berths[0].state = NODE_ON;
    vec_push(&bed.queue.hints, (Hint){.node = 0, .cores = 1});
    pass(&bed, 10);
    bed.queue.hints.count = 0;
    pass(&bed, 100);
    assert_int_equal(bed.berths[0].state, NODE_ON);
    close_bed(&bed);
}

static void a_part_of_a_queue_wakes_nodes_and_lets_none_sleep(void **state)
{
    (void)state;
    Bed bed;
    open_bed(&bed);
    bed.queue.is_partial = true;
    vec_push(&bed.queue.wants, (Want){.count = 1, .cores = 1});
    pass(&bed, 10);
    bed.queue.wants.count = 0;
    pass(&bed, 990);
    assert_true(bed.on_node_s == 1000);
    close_bed(&bed);
}

static void room_that_has_only_just_come_free_is_kept_for_a_job_that_has_waited_long(void **state)
{
    (void)state;
    Bed bed;
    open_bed(&bed);
    for (uint32_t i = 0; i < NODES; i++)
        bed.berths[i] = (Berth){.state = NODE_ON, .is_in_use = true};
    vec_push(&bed.queue.wants, (Want){.count = 1, .cores = 1});
    pass(&bed, 5000);
    bed.berths[0] = berth_empty(&bed.nodes[0], NODE_ON);
    pass(&bed, 80);
    assert_int_equal(bed.berths[0].state, NODE_ON);
    close_bed(&bed);
}

static void a_hint_that_never_comes_true_wastes_a_bounded_share_and_holds_up_no_job(void **state)
{
    (void)state;
    Bed bed;
    open_bed(&bed);
    for (uint32_t type = 0; type < 2; type++)
        vec_push(&bed.queue.hints, (Hint){.node = NO_INDEX, .type = type, .cores = UINT32_MAX});
    pass(&bed, 600);
    assert_true(bed.on_node_s == 3 * 600);
    pass(&bed, 86400);
    assert_true(bed.on_node_s < 1.1 * 86400);
    vec_push(&bed.queue.wants, (Want){.count = NODES, .cores = CORES});
    pass(&bed, STEP_S);
    for (uint32_t i = 0; i < NODES; i++)
        assert_int_equal(bed.berths[i].state, NODE_ON);
    close_bed(&bed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_that_no_node_takes_has_each_tried_once_and_then_keeps_none_on),
        cmocka_unit_test(a_job_that_no_node_takes_does_not_hide_one_that_comes_after_it),
        cmocka_unit_test(a_node_that_is_halting_counts_against_the_cap),
        cmocka_unit_test(hints_leave_jobs_a_boot_and_room_under_the_cap),
        cmocka_unit_test(a_hint_does_not_hasten_the_sleep_of_a_node_that_it_did_not_wake),
        cmocka_unit_test(a_part_of_a_queue_wakes_nodes_and_lets_none_sleep),
        cmocka_unit_test(room_that_has_only_just_come_free_is_kept_for_a_job_that_has_waited_long),
        cmocka_unit_test(a_hint_that_never_comes_true_wastes_a_bounded_share_and_holds_up_no_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
