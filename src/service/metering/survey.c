#include "service/metering/survey.h"

#include "base/system/clock.h"
#include "service/metering/rig.h"

static void collect(Rig *rig, uint32_t node_count, Survey *survey)
{
    for (uint32_t node = 0; node < node_count; node++)
        for (Measurement measurement; monitor_next(rig->monitor, node, &measurement);)
            account_add(&survey->accounts[node],
                        &(Account){.total_j = measurement.joules, .basis = measurement_basis(&measurement)});
    rig_record_samples(rig, NULL, 0, NULL);
}

// Nothing is known of the nodes' work, so gaps are filled as if they were idle.
static void watch(Rig *rig, const Cluster *cluster, Survey *survey)
{
    int64_t cut_us = clock_steady_us(), end_us = cut_us + us_from_seconds(survey->seconds);
    monitor_begin(rig->monitor, cut_us);
    while (cut_us < end_us) {
        int64_t length_us = end_us - cut_us < SECOND_US ? end_us - cut_us : SECOND_US;
        cut_us += length_us;
        clock_sleep_until(CLOCK_MONOTONIC, cut_us);
        for (uint32_t node = 0; node < cluster->node_count; node++)
            monitor_cut(rig->monitor, node, cut_us,
                        cluster->nodes[node].idle_watts * us_to_seconds(length_us), (CpuUse){0});
        if (cut_us == end_us)
            monitor_end(rig->monitor, end_us);
        collect(rig, cluster->node_count, survey);
    }
}

int survey_take(Settings *settings, double seconds, const NodeStatus *statuses, Survey *survey, Error *error)
{
    const Cluster *cluster = &settings->cluster;
    *survey = (Survey){seconds, .accounts = ARENA_NEW(&settings->arena, Account, cluster->node_count)};
    Rig rig = {.nodes_may_be_off = statuses};
    int result = rig_open(&rig, cluster, cluster_local_node(cluster), error);
    for (uint32_t node = 0; statuses && node < cluster->node_count && result == 0; node++)
        monitor_set_on(rig.monitor, node, statuses[node].state != PRESENCE_OFF);
    if (result == 0)
        watch(&rig, cluster, survey);
    for (uint32_t node = 0; node < cluster->node_count && result == 0; node++)
        monitor_totals(rig.monitor, node, &settings->arena, &survey->components);
    rig_close(&rig);
    return result;
}
