// Nodes that are woken for jobs that starve keep to the limits, and each gets its turn.
#include <math.h>

#include "service/pool/rousing.h"
#include "unit.h"

enum {
    NODES = 5
};

static void tell(Rousing *rousing, uint32_t node, NodeState state)
{
    rousing_hear(rousing, &(Observation){.kind = OBSERVED_NODE_STATE, .code = (uint16_t)state, .node = node});
}

// Node 0 is on for good. The controller switches off any other that is not held. Returns the most that were
// on.
static uint32_t play(double cap_w, double max_nodes, uint32_t *boots)
{
    Node *nodes = NEW(Node, NODES);
    for (uint32_t i = 0; i < NODES; i++)
        nodes[i] = (Node){.cores = 4, .idle_watts = 50, .busy_watts = 100, .may_switch = i > 0};
    Rousing rousing = rousing_create(&(Cluster){.nodes = nodes, .node_count = NODES}, cap_w, max_nodes);
    uint32_t most_on = 0;
    for (int round = 0; round < 4 * NODES; round++) {
        Indices woken = {0};
        uint32_t on = 0;
        for (uint32_t i = 1; i < NODES; i++)
            if (!rousing_holds(&rousing, i))
                tell(&rousing, i, NODE_OFF);
        rousing_round(&rousing, &woken);
        for (size_t i = 0; i < woken.count; i++) {
            tell(&rousing, woken.items[i], NODE_ON);
            boots[woken.items[i]]++;
        }
        for (uint32_t i = 0; i < NODES; i++)
            on += rousing.states[i] == NODE_ON;
        most_on = on > most_on ? on : most_on;
        vec_free(&woken);
    }
    rousing_free(&rousing);
    free(nodes);
    return most_on;
}

static void with_no_limit_all_wake_once(void **state)
{
    (void)state;
    uint32_t boots[NODES] = {0};
    assert_int_equal(play(NAN, NAN, boots), NODES);
    assert_memory_equal(boots, ((uint32_t[]){0, 1, 1, 1, 1}), sizeof boots);
}

static void under_a_limit_they_take_turns(void **state)
{
    (void)state;
    for (int is_cap = 0; is_cap < 2; is_cap++) {
        uint32_t boots[NODES] = {0};
        assert_int_equal(play(is_cap ? 160 : NAN, is_cap ? NAN : 2, boots), 2);
        for (uint32_t i = 1; i < NODES; i++)
            assert_true(boots[i] >= 2);
    }
    assert_int_equal(play(149, NAN, (uint32_t[NODES]){0}), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_no_limit_all_wake_once),
        cmocka_unit_test(under_a_limit_they_take_turns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
