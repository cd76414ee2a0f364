// Slurm's own power saving: the site's programs do the switching, and Slurm may wake the node for any job.
#include "batch/slurm.h"

#include <poll.h>
#include <string.h>

#include "base/system/clock.h"
#include "switch/switch.h"

enum {
    POLL_MS = 500
};

// 1 or 0, for whether the node's state has any of two flags.
static int has_flag(const Switch *power, const char *one, const char *other, Error *error)
{
    SlurmNodes nodes;
    int result = slurm_read_nodes(power->node, &nodes, error);
    if (result == 0)
        result = HAS_FLAG(nodes.list.items, one, other);
    slurm_nodes_free(&nodes);
    return result;
}

static int read_state(Switch *power, Supply *supply, Error *error)
{
    int is_down = has_flag(power, "powered_down", "powering_down", error);
    if (is_down >= 0)
        *supply = is_down ? SUPPLY_OFF : SUPPLY_ON;
    return is_down < 0 ? -1 : 0;
}

// Slurm drops, without a word, a request that comes before the end of its SuspendTimeout.
static int turn_on(Switch *power, Error *error)
{
    int64_t deadline_us = clock_steady_us() + us_from_seconds(power->halt_limit_s);
    for (int is_early; (is_early = has_flag(power, "power_down", "powering_down", error)) != 0;) {
        if (is_early < 0)
            return -1;
        if (clock_steady_us() > deadline_us ||
            poll(&(struct pollfd){power->stop_fd, POLLIN, 0}, 1, POLL_MS) > 0)
            return error_set(error, ERROR_FAILED, "Slurm is still powering it down");
    }
    return slurm_set_state(power->node, "power_up", NULL, error);
}

// The node is drained by now. Slurm lifts the drain as it powers the node down.
static int power_down(Switch *power, Error *error)
{
    return slurm_set_state(power->node, "power_down", NULL, error);
}

// An order by name would override the site's exceptions.
static int check_exceptions(const Switch *power, const char *config, Error *error)
{
    SlurmNodes nodes;
    int result = slurm_read_nodes(NULL, &nodes, error);
    bool are_known = slurm_mark_exceptions(&nodes, config);
    for (size_t i = 0; result == 0 && i < nodes.list.count; i++)
        if (nodes.list.items[i].is_excepted && batch_same_host(nodes.list.items[i].node.name, power->node))
            result = error_set(error, ERROR_FAILED, "slurm.conf excepts it from power saving");
    if (result == 0 && !are_known)
        result = error_set(error, ERROR_FAILED,
                           "SuspendExcNodes has a name that sinfo does not list, so it may except this node");
    slurm_nodes_free(&nodes);
    return result;
}

static int check_rights(Switch *power, Error *error)
{
    Arena arena = {0};
    Text config = {0};
    int result = slurm_run(&config, error, "scontrol", "show", "config");
    if (result == 0 && !slurm_saves_power(config.items, &arena))
        result = error_set(error, ERROR_FAILED,
                           "Slurm's power saving is not set up: slurm.conf needs a SuspendProgram and a "
                           "ResumeProgram");
    if (result == 0)
        result = check_exceptions(power, config.items, error);
    vec_free(&config);
    arena_free(&arena);
    return result;
}

static int set_up(Switch *power, const Yaml *map, Error *error)
{
    if (power->halt)
        return fields_refuse(map, error,
                             "Slurm's SuspendProgram halts the node, so this switch takes no 'halt'");
    if (!yaml_get(map, "shell"))
        power->shell = NULL;
    power->is_vouched_for = true;
    switch_set_address(power, text_format("Slurm's power saving for %s", power->node));
    return 0;
}

static const char *const no_keys[] = {NULL};

const SwitchKind slurm_switch = {
    .name = "slurm",
    .keys = no_keys,
    .size = sizeof(Switch),
    .set_up = set_up,
    .turn_on = turn_on,
    .read = read_state,
    .ask_halt = power_down,
    .check_rights = check_rights,
};
