// Opens the meters that the settings name, and those found on this machine. It touches no device on the
// network.
#pragma once

#include "meter/monitor.h"

// `local` is the node that is this machine, or NO_INDEX. Close the set even if this fails.
int meter_set_open(MeterSet *set, const Cluster *cluster, uint32_t local, Error *error);
void meter_set_close(MeterSet *set);
// Whether the settings name a kind of meter for the node.
bool meter_is_asked_for(const Node *node);
// Whether the node's meter is on the node itself, so that only wattflow there, or the task wrapper, can read
// it.
bool meter_is_on_node(const Node *node);
// Whether the settings ask for a meter that is on the node, and so for the task wrapper on another machine.
bool meter_needs_wrapper(const Node *node);
