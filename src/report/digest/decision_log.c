#include "report/digest/decision_log.h"

enum {
    MOST_KEPT_ACTIONS = 1200,
    MOST_KEPT_FINDINGS = 200,
};

Decision decision_of_action(int64_t now_us, const Decisions *decisions, size_t action)
{
    Decision decision = {.time_us = now_us, .is_action = true, .action = decisions->actions.items[action]};
    decision.has_finding = decision.action.finding < decisions->findings.count;
    if (decision.has_finding)
        decision.finding = decisions->findings.items[decision.action.finding];
    return decision;
}

void decision_describe(const Decision *decision, const RunView *view, Text *text)
{
    const Action *action = &decision->action;
    const Finding *finding = &decision->finding;
    if (decision->is_action)
        action_describe(text, action, view_subject(view, action->workflow, action->task, action->node));
    if (decision->is_action && decision->has_finding)
        text_add_char(text, ' ');
    if (decision->has_finding)
        finding_describe(text, finding, view_subject(view, finding->workflow, finding->task, finding->node));
}

// Counts one more, and says whether to keep it. `most` is even.
static bool lane_admits(DecisionLane *lane, size_t most)
{
    if (lane->count++ & ((UINT64_C(1) << lane->halvings) - 1))
        return false;
    if (lane->kept.count == most) {
        lane->kept.count /= 2;
        lane->halvings++;
        for (size_t i = 0; i < lane->kept.count; i++)
            lane->kept.items[i] = lane->kept.items[2 * i];
    }
    return true;
}

void decision_log_add(DecisionLog *log, int64_t now_us, const Decisions *decisions)
{
    for (size_t i = 0; i < decisions->actions.count; i++) {
        uint32_t kind = decisions->actions.items[i].kind;
        if (kind < LANES_OF_ACTIONS && lane_admits(&log->lanes[kind], MOST_KEPT_ACTIONS))
            vec_push(&log->lanes[kind].kept, decision_of_action(now_us, decisions, i));
    }
    DecisionLane *lanes = &log->lanes[LANES_OF_ACTIONS];
    for (size_t i = 0; i < decisions->findings.count; i++) {
        const Finding *finding = &decisions->findings.items[i];
        if (finding->kind < LANES - LANES_OF_ACTIONS &&
            lane_admits(&lanes[finding->kind], MOST_KEPT_FINDINGS))
            vec_push(&lanes[finding->kind].kept,
                     (Decision){.time_us = now_us, .has_finding = true, .finding = *finding});
    }
}

const char *decision_lane_name(size_t lane)
{
    return lane < LANES_OF_ACTIONS ? action_name((uint32_t)lane)
                                   : finding_name((uint32_t)lane - LANES_OF_ACTIONS);
}

void decision_log_free(DecisionLog *log)
{
    for (size_t i = 0; i < LANES; i++)
        vec_free(&log->lanes[i].kept);
}
