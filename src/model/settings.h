// Everything that the settings files say.
#pragma once

#include "model/loop/goal.h"
#include "model/pool/cluster.h"

typedef struct {
    Cluster cluster; // has no nodes if no file lists any
    Goal goal;
    uint32_t retries;       // for a task whose workflow asks for none
    const Yaml *faults;     // for the simulated engine to read; NULL if not stated
    const Yaml *levers;     // what may be changed on this machine, for the levers to read; NULL if not stated
    const Yaml *site;       // its rates of carbon and money, for reports to read; NULL if not stated
    const Yaml *serve;      // how a whole pool is looked after; NULL if not stated
    const Yaml *slurm;      // what jobs ask of Slurm, for its engine to read; NULL if not stated
    const char *nodes_file; // the file that lists the nodes, or NULL
    Arena arena;
} Settings;
