#include "service/loop.h"

#include "base/system/clock.h"

static int take_step(const Loop *loop, int64_t *until_us, int64_t *arrival_us, Observations *seen,
                     Error *error)
{
    Engine *engine = loop->engine;
    Step step = {.seen = seen};
    seen->count = 0;
    if (engine->ops->wait(engine, *until_us, seen, &step.now_us, error) < 0 ||
        (loop->admit && loop->admit(loop->context, step.now_us, arrival_us, error) < 0))
        return -1;
    int64_t began_us = engine->traits.real_time ? clock_steady_us() : 0;
    step.decisions = controller_step(loop->controller, step.now_us, seen->items, seen->count);
    step.wall_s = engine->traits.real_time ? us_to_seconds(clock_steady_us() - began_us) : NAN;
    *until_us = step.decisions->next_step_us < *arrival_us ? step.decisions->next_step_us : *arrival_us;
    if (loop->on_step && loop->on_step(loop->context, &step, error) < 0)
        return -1;
    return engine->ops->act(engine, step.decisions->actions.items, step.decisions->actions.count, error);
}

int loop_run(const Loop *loop, Error *error)
{
    Observations seen = {0};
    int64_t until_us = 0, arrival_us = NEVER_US;
    int result;
    do
        result = take_step(loop, &until_us, &arrival_us, &seen, error);
    while (result == 0 && (arrival_us != NEVER_US || !controller_status(loop->controller).finished));
    vec_free(&seen);
    return result;
}
