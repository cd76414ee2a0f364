#include "service/metering/rig.h"

#include <signal.h>
#include <unistd.h>

#include "base/system/boot.h"
#include "format/settings/settings.h"

uint32_t cluster_local_node(const Cluster *cluster)
{
    for (uint32_t i = 0; i < cluster->node_count; i++)
        if (cluster->node_count == 1 || settings_names_this_machine(cluster->nodes[i].name))
            return i;
    return NO_INDEX;
}

uint32_t settings_add_local_node(Settings *settings)
{
    Cluster *cluster = &settings->cluster, listed = *cluster;
    if (cluster_local_node(cluster) != NO_INDEX)
        return cluster_local_node(cluster);
    Node node = node_plain(arena_copy_text(&settings->arena, host_name().text),
                           (uint32_t)sysconf(_SC_NPROCESSORS_ONLN));
    node.type = listed.type_count;
    cluster->nodes = ARENA_NEW(&settings->arena, Node, ++cluster->node_count);
    cluster->type_names = ARENA_NEW(&settings->arena, const char *, ++cluster->type_count);
    for (uint32_t i = 0; i < cluster->node_count; i++)
        cluster->nodes[i] = i < listed.node_count ? listed.nodes[i] : node;
    for (uint32_t i = 0; i < cluster->type_count; i++)
        cluster->type_names[i] = i < listed.type_count ? listed.type_names[i] : node.name;
    return listed.node_count;
}

int rig_open(Rig *rig, const Cluster *cluster, uint32_t local, Error *error)
{
    signal(SIGCHLD, SIG_DFL); // if it came ignored, no helper could be waited for
    if (meter_set_open(&rig->set, cluster, local, error) < 0)
        return -1;
    rig->set.nodes_may_be_off = rig->nodes_may_be_off;
    for (size_t i = 0; rig->is_hasty && i < rig->set.meters.count; i++) {
        Meter *meter = rig->set.meters.items[i];
        meter->times_steps = meter->ops->on_machine && !yaml_get(cluster->nodes[local].meter, "interval");
        if (meter->times_steps)
            meter->interval_us /= 10;
    }
    if (!(rig->monitor = monitor_start(&rig->set, cluster, error)))
        return -1;
    monitor_await(rig->monitor);
    return 0;
}

void rig_close(Rig *rig)
{
    monitor_stop(rig->monitor);
    meter_set_close(&rig->set);
    rig->monitor = NULL;
}

typedef struct {
    Record *record;
    int64_t origin_us;
} Destination;

int rig_record_series(void *record, const Series *series, Error *error)
{
    SampleBlock block = {series->node,           series->channel,     "W",
                         series->times_us.items, series->watts.items, series->watts.count};
    return record_samples(record, &block, error);
}

static int record_series(void *context, const Series *series, Error *error)
{
    const Destination *to = context;
    for (size_t i = 0; i < series->times_us.count; i++)
        series->times_us.items[i] -= to->origin_us;
    return rig_record_series(to->record, series, error);
}

int rig_record_samples(Rig *rig, Record *record, int64_t origin_us, Error *error)
{
    return monitor_drain_series(rig->monitor, record ? record_series : NULL,
                                &(Destination){record, origin_us}, error);
}
