#include "control/paths.h"
#include "control/policy/policy.h"

static void *create(Knowledge *knowledge)
{
    (void)knowledge;
    return NEW(Paths, 1);
}

static void plan(Knowledge *knowledge, void *state)
{
    if (knowledge->news & NEWS_TASKS) {
        paths_begin(state, knowledge);
        paths_advance(state, knowledge, SIZE_MAX);
    }
    knowledge->news = 0;
    first_fit_dispatch(knowledge);
    unblock_queue(knowledge);
}

const Policy policy_adaptive = {"adaptive", ORDER_LONGEST_PATH, create, plan, NULL};
