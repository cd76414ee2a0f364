#include "service/stored/replay.h"

#include "format/settings/settings.h"
#include "record/encoding.h"
#include "service/recording.h"

typedef struct {
    const Replay *replay;
    Verification *result;
    Controller *controller;
    size_t arrived;
    Bytes recorded, replayed;
} Verifier;

int replay_open(Replay *replay, const char *name, Error *error)
{
    *replay = (Replay){.run = stored_open(name, error)};
    if (!replay->run)
        return -1;
    if (stored_text(replay->run, "seed") &&
        !(replay->settings = recording_load_setup(replay->run, &replay->setup, error)))
        return -1;
    for (uint32_t i = 0, count = stored_workflow_count(replay->run); i < count; i++) {
        StoredWorkflow stored;
        if (stored_graph(replay->run, i, &stored, error) < 0)
            return -1;
        vec_push(&replay->workflows, stored);
    }
    return 0;
}

void replay_close(Replay *replay)
{
    for (size_t i = 0; i < replay->workflows.count; i++) {
        workflow_destroy(replay->workflows.items[i].workflow);
        priors_free(&replay->workflows.items[i].priors);
    }
    vec_free(&replay->workflows);
    settings_destroy(replay->settings);
    stored_close(replay->run);
}

static int verify_step(void *context, int64_t now_us, const Observations *seen, const Decisions *recorded,
                       Error *error)
{
    (void)error;
    Verifier *verifier = context;
    Verification *result = verifier->result;
    if (result->differs)
        return 0;
    for (; verifier->arrived < verifier->replay->workflows.count; verifier->arrived++) {
        const StoredWorkflow *next = &verifier->replay->workflows.items[verifier->arrived];
        if (next->first_step > result->steps)
            break;
        controller_add_workflow(verifier->controller, &next->workflow->graph, &next->goal, &next->priors);
    }
    verifier->recorded.count = verifier->replayed.count = 0;
    decisions_encode(&verifier->recorded, now_us, recorded);
    decisions_encode(&verifier->replayed, now_us,
                     controller_step(verifier->controller, now_us, seen->items, seen->count));
    result->time_us = now_us;
    result->differs =
        verifier->recorded.count != verifier->replayed.count ||
        memcmp(verifier->recorded.items, verifier->replayed.items, verifier->recorded.count) != 0;
    if (!result->differs) {
        result->steps++;
        result->findings += recorded->findings.count;
        result->actions += recorded->actions.count;
    }
    return 0;
}

int replay_verify(const Replay *replay, Verification *result, Error *error)
{
    *result = (Verification){0};
    Verifier verifier = {
        .replay = replay, .result = result, .controller = controller_create(&replay->setup, error)};
    if (!verifier.controller)
        return -1;
    int status = stored_steps(replay->run, verify_step, &verifier, error);
    controller_destroy(verifier.controller);
    vec_free(&verifier.recorded);
    vec_free(&verifier.replayed);
    return status;
}
