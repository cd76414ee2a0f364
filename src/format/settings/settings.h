// Settings files: reading them in their order, and writing what was read. See docs/reference/settings.md.
#pragma once

#include "model/settings.h"

// Reads `cluster_file` (NULL: ./wattflow.yml), then the user's file, then the system's. For each top-level
// key the first file that has it wins. Only `cluster_file` has to exist. The caller then applies its flags.
Settings *settings_load(const char *cluster_file, Error *error);
// Reads that one file for a simulation: it must list nodes and their watts, and a node needs no `switch`.
Settings *settings_read_simulated(const char *path, Error *error);
void settings_destroy(Settings *settings);
// `map` may be NULL.
int settings_read_goal(const Yaml *map, Goal *goal, Error *error);

// YAML, to release with free(), that settings_parse() turns into exactly the same numbers and flags. Of a
// meter or switch it holds only the kind, so no address or secret.
char *settings_to_text(const Settings *settings);
// `name` is the file that messages name.
Settings *settings_parse(const char *name, const char *text, Error *error);

// Writes the watts, curve, steps and slowdown of `nodes` into the file, which need not exist, and keeps all
// else that it says. A range that holds one of them becomes an entry for each node. `listed` is what the file
// says now.
int settings_update_file(const char *path, const Cluster *listed, const Node *nodes, size_t count,
                         Error *error);

// Whether a node of this name is the machine that wattflow runs on.
bool settings_names_this_machine(const char *node_name);
