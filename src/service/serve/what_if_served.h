// Plays the jobs of a batch system's accounts again: with every node on, under an idle timeout, and under
// `serve`.
#pragma once

#include "report/pool/pool.h"
#include "service/simulate/scenario.h"

// Whether the name is that of a run which was imported from such accounts.
bool served_applies(const char *name);
// Of the sources it uses the run, the cluster and its size. `power_cap_w` is NAN for that of the settings.
int served_compare(const ScenarioSources *sources, double idle_timeout_s, double power_cap_w,
                   const Site *site, PoolComparison *comparison, Error *error);
