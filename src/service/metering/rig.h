// The settings' meters, running: what every verb that measures starts with.
#pragma once

#include "meter/meter_set.h"
#include "model/settings.h"
#include "record/record.h"

// A zeroed Rig may be closed.
typedef struct {
    bool nodes_may_be_off; // set it before opening; see MeterSet
    bool is_hasty;         // the same: this machine's meters are read ten times as often as by default
    MeterSet set;
    Monitor *monitor;
} Rig;

// The node that is this machine, or NO_INDEX. A file with a single node is about this machine, whatever it
// calls it.
uint32_t cluster_local_node(const Cluster *cluster);
// Makes sure that the settings have a node for this machine, with all its cores if none is stated, and
// returns it.
uint32_t settings_add_local_node(Settings *settings);

// It returns once each meter has given a first reading, has failed, or has been waited for long enough.
int rig_open(Rig *rig, const Cluster *cluster, uint32_t local, Error *error);
void rig_close(Rig *rig);
// A SeriesTaker, for series whose time 0 is the record's.
int rig_record_series(void *record, const Series *series, Error *error);
// Moves the readings so far into the record, whose time 0 is `origin_us`. With no record they are dropped.
int rig_record_samples(Rig *rig, Record *record, int64_t origin_us, Error *error);
