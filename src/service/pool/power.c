#include "service/pool/power.h"

#include <sys/eventfd.h>

#include "base/hash.h"

static void tell_kept(void *context, uint32_t node, const char *why)
{
    const PoolPower *power = context;
    if (node == NO_INDEX)
        aside_notify(power->aside, "no node will be switched: %s", why);
    else
        aside_notify(power->aside, "%s will not be switched: %s", power->cluster->nodes[node].name, why);
}

int power_open(PoolPower *power, SwitchboardSetup setup, const Aside *aside, Error *error)
{
    const Cluster *cluster = setup.cluster;
    *power = (PoolPower){.cluster = cluster,
                         .aside = aside,
                         .wake_fd = setup.wake_fd,
                         .said = NEW(uint64_t, cluster->node_count),
                         .is_expected = NEW(bool, cluster->node_count)};
    for (uint32_t node = 0; node < cluster->node_count; node++)
        power->is_expected[node] =
            cluster->nodes[node].may_switch && batch_survey_find(setup.survey, cluster->nodes[node].name);
    setup.on_kept = tell_kept;
    setup.context = power;
    return (power->board = switchboard_open(&setup, error)) ? 0 : -1;
}

static Observation state_of(uint32_t node, NodeState state)
{
    return (Observation){.kind = OBSERVED_NODE_STATE,
                         .code = (uint16_t)state,
                         .workflow = NO_INDEX,
                         .task = NO_INDEX,
                         .node = node};
}

void power_act(PoolPower *power, const Action *action, bool is_in_doubt)
{
    if (!power->board || (action->kind != ACTION_SWITCH_OFF && action->kind != ACTION_SWITCH_ON))
        return;
    if (action->kind == ACTION_SWITCH_OFF && is_in_doubt) {
        vec_push(&power->unreported, state_of(action->node, NODE_ON));
        eventfd_write(power->wake_fd, 1);
    } else {
        switchboard_request(power->board, action->node, action->kind == ACTION_SWITCH_ON);
    }
}

static void tell_reason(PoolPower *power, const PowerNews *news)
{
    uint64_t hash = hash_bytes(0, news->why, strlen(news->why));
    if (*news->why && hash != power->said[news->node]) {
        power->said[news->node] = hash;
        aside_notify(power->aside, news->is_refusal ? "%s stays on: %s" : "%s is out of use: %s",
                     power->cluster->nodes[news->node].name, news->why);
    }
}

void power_take(PoolPower *power, Observations *seen)
{
    static const NodeState states[] = {
        [POWER_ON] = NODE_ON,   [POWER_DRAINING] = NODE_HALTING, [POWER_HALTING] = NODE_HALTING,
        [POWER_OFF] = NODE_OFF, [POWER_BOOTING] = NODE_BOOTING,  [POWER_FAILED] = NODE_ABSENT};
    for (size_t i = 0; i < power->unreported.count; i++)
        vec_push(seen, power->unreported.items[i]);
    power->unreported.count = 0;
    for (PowerNews news; power->board && switchboard_next(power->board, &news);) {
        tell_reason(power, &news);
        if (news.state != POWER_ON || !power->is_expected[news.node])
            vec_push(seen, state_of(news.node, states[news.state]));
        power->is_expected[news.node] = false;
    }
}

int power_restore(PoolPower *power, double *joules, Error *error)
{
    double spent_j = 0;
    int result = 0;
    if (power->board) {
        uint32_t changed = switchboard_put_back(power->board);
        eventfd_read(power->wake_fd, &(eventfd_t){0});
        if (changed)
            aside_notify(power->aside, "putting %u node%s back", changed, changed == 1 ? "" : "s");
        result = switchboard_finish(power->board, power->wake_fd, &spent_j, error);
        for (PowerNews news; switchboard_next(power->board, &news);)
            if (news.is_refusal)
                tell_reason(power, &news);
    }
    power_close(power);
    *joules += spent_j;
    if (result == 0)
        return 0;
    Error cause = *error;
    return error_set(error, ERROR_FAILED, "%s. Once that is mended, 'wattflow restore' does whatever is left",
                     cause.message);
}

void power_close(PoolPower *power)
{
    switchboard_close(power->board);
    free(power->said);
    free(power->is_expected);
    vec_free(&power->unreported);
    *power = (PoolPower){0};
}
