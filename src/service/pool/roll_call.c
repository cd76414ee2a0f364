#include "service/pool/roll_call.h"

#include <math.h>

#include "base/system/thread.h"
#include "service/metering/survey.h"
#include "service/pool/census.h"
#include "switch/remote.h"

typedef struct {
    Switch *power;     // NULL if it has none that this account can use
    Inspection before; // zeroed unless its shell answers
} Called;

typedef struct {
    const BatchSystem *system;
    const BatchSurvey *pool;
    const Cluster *cluster;
    Called *called;
    NodeStatus *statuses;
} Roll;

static NodeStatus status_of(const BatchNode *seen)
{
    if (!seen)
        return (NodeStatus){PRESENCE_ABSENT, NAN, NAN, NAN, NAN, NAN};
    return (NodeStatus){seen->admission == ADMISSION_OPEN ? PRESENCE_ON : PRESENCE_DRAINING,
                        seen->busy_cores,
                        seen->load,
                        ldexp(seen->memory_mib, 20),
                        seen->free_memory_bytes,
                        NAN};
}

static void call(void *context, uint32_t index)
{
    const Roll *roll = context;
    const Node *node = &roll->cluster->nodes[index];
    Called *called = &roll->called[index];
    Error ignored;
    roll->statuses[index] = status_of(batch_survey_find(roll->pool, node->name));
    if (!node->power_switch || !(called->power = switch_open(node, &ignored)))
        return;
    BatchSurvey own;
    Supply supply = SUPPLY_ON;
    bool answers = roll->system->look(node->name, NULL, &own, &ignored) == 0;
    roll->statuses[index] = status_of(answers ? own.nodes.items : NULL);
    batch_survey_free(&own);
    if (!answers && switch_read(called->power, &supply, &ignored) == 0 && supply == SUPPLY_OFF)
        roll->statuses[index].state = PRESENCE_OFF;
    if (answers && called->power->shell && remote_inspect(called->power, &called->before, &ignored) < 0)
        called->before = (Inspection){0};
}

static void call_again(void *context, uint32_t index)
{
    const Roll *roll = context;
    Called *called = &roll->called[index];
    Inspection after;
    if (called->before.uptime_s > 0 && remote_inspect(called->power, &after, &(Error){0}) == 0 &&
        after.uptime_s > called->before.uptime_s && after.identity.mac_count > 0)
        roll->statuses[index].network_bytes_s =
            (after.traffic_bytes - called->before.traffic_bytes) / (after.uptime_s - called->before.uptime_s);
    switch_close(called->power);
}

int roll_call(const BatchSystem *system, const BatchSurvey *pool, Settings *settings, double seconds,
              Survey *survey, NodeStatus **statuses, Error *error)
{
    census_merge(settings, pool);
    uint32_t count = settings->cluster.node_count;
    *statuses = ARENA_NEW(&settings->arena, NodeStatus, count);
    Roll roll = {system, pool, &settings->cluster, NEW(Called, count), *statuses};
    threads_share(NODES_ASKED_AT_ONCE, count, call, &roll);
    int result = survey_take(settings, seconds, *statuses, survey, error);
    threads_share(NODES_ASKED_AT_ONCE, count, call_again, &roll);
    free(roll.called);
    return result;
}
