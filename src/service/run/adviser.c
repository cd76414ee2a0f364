#include "service/run/adviser.h"

#include "model/loop/reasons.h"

const Goal adviser_plain_goal = {NAN, NAN, NAN, NAN, NAN, NAN, .fastest = true};

int adviser_open(Adviser *adviser, ControllerSetup *setup, Error *error)
{
    *adviser = (Adviser){.controller = controller_create(setup, error),
                         .cluster = setup->cluster,
                         .is_told_off = NEW(bool, setup->cluster->node_count)};
    setup->policy = setup->traits.has_queue ? "stock" : NULL;
    setup->goal = adviser_plain_goal;
    setup->traits.can_switch = setup->traits.can_set_step = false;
    return adviser->controller ? 0 : -1;
}

void adviser_close(Adviser *adviser)
{
    controller_destroy(adviser->controller);
    free(adviser->is_told_off);
    vec_free(&adviser->seen);
}

// A task's start shows that its node has stayed on.
static void take_observations(Adviser *adviser, const Observations *seen)
{
    adviser->seen.count = 0;
    for (const Observation *one = seen->items; one < seen->items + seen->count; one++) {
        if (one->kind == OBSERVED_TASK_STARTED && one->node != NO_INDEX && adviser->is_told_off[one->node]) {
            adviser->is_told_off[one->node] = false;
            vec_push(&adviser->seen, (Observation){.time_us = one->time_us,
                                                   .kind = OBSERVED_NODE_STATE,
                                                   .code = NODE_ON,
                                                   .workflow = NO_INDEX,
                                                   .task = NO_INDEX,
                                                   .node = one->node});
        }
        vec_push(&adviser->seen, *one);
    }
}

const Decisions *adviser_step(Adviser *adviser, int64_t now_us, const Observations *seen, const Aside *aside)
{
    take_observations(adviser, seen);
    const Decisions *advice =
        controller_step(adviser->controller, now_us, adviser->seen.items, adviser->seen.count);
    adviser->next_step_us = advice->next_step_us;
    for (size_t i = 0; i < advice->actions.count; i++) {
        const Action *action = &advice->actions.items[i];
        if (action->kind == ACTION_RUN || action->node == NO_INDEX)
            continue;
        adviser->is_told_off[action->node] |= action->kind == ACTION_SWITCH_OFF;
        Text sentence = {0};
        action_describe(&sentence, action, (Subject){.node = adviser->cluster->nodes[action->node].name});
        aside_notify(aside, "advice, not followed: %s", text_string(&sentence));
        vec_free(&sentence);
    }
    return advice;
}
