// What the users of Slurm's tools share.
#pragma once

#include "base/containers/names.h"
#include "batch/batch.h"
#include "batch/tool.h"

#define SLURM_JOB_NAME "wattflow"
#define SLURM_TIMEOUT_S 30

// Before a tool's first word. The user's own formats and filters are left out, and times are Unix seconds.
void slurm_begin(Tool *tool, const char *folder);
// Runs a tool to its end. `output` may be NULL.
#define slurm_run(output, error, ...) \
    slurm_run_words((const char *const[]){__VA_ARGS__, NULL}, (output), (error))
int slurm_run_words(const char *const *words, Text *output, Error *error);

// Cuts the next line of a table at its bars; the last field keeps the rest. Shorter lines are passed over.
bool slurm_next_row(char **table, const char **fields, size_t count);
// The VALUE of a word KEY=VALUE in scontrol's text, or "".
const char *slurm_value(const char *text, const char *key, Arena *arena);
// The value of a line "KEY = VALUE" of `scontrol show config`, or "" also for "(null)".
const char *slurm_setting(const char *config, const char *key, Arena *arena);
// The plugin by which the controller keeps each node's watts up to date, or NULL.
const char *slurm_energy_source(const char *config, Arena *arena);
// Whether the site has programs with which Slurm switches nodes.
bool slurm_saves_power(const char *config, Arena *arena);
// Whether a list such as idle+drain or main*,gpu has the word.
bool slurm_lists(const char *list, const char *word);
// The GPUs in a list such as gpu:a100:4(S:0-1),nic:1 or gres:gpu:2 or cpu=1,gres/gpu=2.
uint32_t slurm_count_gpus(const char *resources);
// Adds the names in a list such as node[1-3,7],rack[1-2]n[01-04].
void slurm_expand(const char *hosts, Names *names);
bool slurm_hosts_have(const char *hosts, const char *name);
// Whether a job that waits for this reason would be helped by no node. One that is not known here would be.
bool slurm_is_held_back(const char *reason);

// The number of the job that this process runs in, or NULL.
const char *slurm_allocation(void);
// A run's view of that job. It has no look(), and no way to close a node.
extern const BatchSystem batch_slurm_allocation;

typedef struct {
    BatchNode node;
    const char *state, *reason; // as sinfo has them: "idle+drain", "none"
    const char *host;
    bool is_excepted; // from power saving, after slurm_mark_exceptions()
} SlurmNode;

// Release it with slurm_nodes_free(), even after a failure.
typedef struct {
    VEC(SlurmNode) list; // in order of name
    Arena arena;
} SlurmNodes;

// The controller's view of the nodes in a list of hosts, which must have one at least; or with NULL of all.
int slurm_read_nodes(const char *hosts, SlurmNodes *nodes, Error *error);
void slurm_nodes_free(SlurmNodes *nodes);
// `config` is what `scontrol show config` prints. False if it names something that is none of the nodes, such
// as a set of nodes, which Slurm's tools do not spell out.
bool slurm_mark_exceptions(SlurmNodes *nodes, const char *config);
// Whether its state has any of these.
#define HAS_FLAG(node, ...) slurm_has_flag((node), (const char *const[]){__VA_ARGS__, NULL})
bool slurm_has_flag(const SlurmNode *node, const char *const *flags);
// Whether the node is in one of these partitions, or with NULL in the default one.
bool slurm_in_partition(const BatchNode *node, const char *partitions);
bool slurm_knock(const char *address);

// The reasons that mark a drain as ours: while the node is up, and from when it may be off.
#define SLURM_CLOSED "wattflow"
#define SLURM_RETIRED "wattflow: off to save energy"
bool slurm_has_reason(const SlurmNode *node, const char *reason);
// `scontrol update`. `reason` may be NULL.
int slurm_set_state(const char *node, const char *state, const char *reason, Error *error);
