// Which nodes may be switched at all, and putting them back.
#include <math.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/containers/names.h"
#include "base/system/boot.h"
#include "base/system/thread.h"
#include "switch/board.h"

#define RECHECK_S 120
#define RECHECK_S_A_NODE 3.0 // bounds the cost on a large pool

enum {
    NODES_ASKED_FOR_RIGHTS = 3
};

const char *switchboard_exclusion(const Node *node, const BatchSurvey *survey)
{
    if (!node->power_switch)
        return "it has no 'switch' in the settings";
    if (node->never_off)
        return "it is marked never_off";
    if (batch_same_host(node->name, host_name().text) || batch_same_host(node->name, "localhost"))
        return "wattflow itself runs on it";
    // Slurm forgets why a node was drained once it has powered it down, and the drain could never be undone.
    const BatchNode *seen = batch_survey_find(survey, node->name);
    seen = seen ? seen : batch_survey_find_sleeper(survey, node->name);
    const char *kind = yaml_get_text(node->power_switch, "kind");
    if (seen && seen->is_switched_by_system && !(kind && strcasecmp(kind, slurm_switch.name) == 0))
        return "Slurm's power saving switches it too; work through that with 'switch: {kind: slurm}'";
    return batch_is_manager(survey, node->name) ? "the pool cannot do without it" : NULL;
}

// `node` may be NO_INDEX, for all.
static void keep_on(Switchboard *board, uint32_t node, const char *why)
{
    for (uint32_t i = 0; i < board->setup.cluster->node_count; i++) {
        if (node != NO_INDEX && node != i)
            continue;
        board->setup.cluster->nodes[i].may_switch = false;
        switch_close(board->units[i].machine.power);
        board->units[i].machine.power = NULL;
    }
    board->setup.on_kept(board->setup.context, node, why);
}

static bool has_candidates(const Cluster *cluster)
{
    for (uint32_t i = 0; i < cluster->node_count; i++)
        if (cluster->nodes[i].may_switch)
            return true;
    return false;
}

// Rights are taken to be the same on every node. A survey may list nodes that have gone, which show nothing.
int switchboard_check_rights(const BatchSystem *system, const BatchSurvey *survey, Error *error)
{
    int result = 0;
    for (size_t i = 0; i < survey->nodes.count && i < NODES_ASKED_FOR_RIGHTS; i++) {
        const char *node = survey->nodes.items[i].name;
        BatchSurvey own;
        if (system->may_close(node, &(Error){0}) == 0)
            return 0;
        bool answers = system->look(node, NULL, &own, &(Error){0}) == 0;
        batch_survey_free(&own);
        if (answers && (result = system->may_close(node, error)) == 0)
            return 0;
    }
    return result;
}

int switchboard_open_switches(const Cluster *cluster, Switch **switches, Error *error)
{
    Names addresses = {0};
    VEC(const char *) owners = {0};
    int result = 0;
    for (uint32_t i = 0; i < cluster->node_count && result == 0; i++) {
        const Node *node = &cluster->nodes[i];
        if (!node->power_switch || node->never_off)
            continue;
        switches[i] = switch_open(node, error);
        uint32_t address = switches[i] ? names_intern(&addresses, switches[i]->address) : NO_INDEX;
        if (!switches[i])
            result = -1;
        else if (address < owners.count)
            result = fields_refuse(node->power_switch, error,
                                   "%s and %s have the very same switch, so cutting one would cut the other",
                                   owners.items[address], node->name);
        vec_push(&owners, node->name);
    }
    vec_free(&owners);
    names_free(&addresses);
    return result;
}

static int open_switches(Switchboard *board, Error *error)
{
    const Cluster *cluster = board->setup.cluster;
    Switch **switches = NEW(Switch *, cluster->node_count);
    int result = switchboard_open_switches(cluster, switches, error);
    for (uint32_t i = 0; i < cluster->node_count; i++) {
        if (cluster->nodes[i].may_switch)
            board->units[i].machine.power = switches[i];
        else
            switch_close(switches[i]);
    }
    free(switches);
    return result;
}

static void start_unit(Switchboard *board, uint32_t index, const char *user, bool is_recovery)
{
    const SwitchboardSetup *setup = &board->setup;
    Node *node = &setup->cluster->nodes[index];
    Machine *machine = &board->units[index].machine;
    Error cause;
    if (claims_add(&board->claims, setup->system, machine->power, &cause) < 0) {
        keep_on(board, index, cause.message);
        return;
    }
    *machine = (Machine){setup->system,
                         user,
                         board->book,
                         &board->roster,
                         node,
                         machine->power,
                         .changes_last = setup->changes_last,
                         .recheck_s = fmax(fmin(RECHECK_S, machine->power->boot_limit_s / 2),
                                           RECHECK_S_A_NODE * setup->cluster->node_count)};
    machine->power->stop_fd = board->stop_fd;
    notebook_read(machine->power, &machine->notebook);
    if (!isnan(machine->notebook.boot_s))
        node->boot_s = machine->notebook.boot_s;
    machine_start(machine, !setup->changes_last && batch_survey_find(setup->survey, node->name),
                  is_recovery || setup->changes_last);
}

static int start_units(Switchboard *board, const Terms *terms, bool is_recovery, Error *error)
{
    board->most_boots = terms->most_boots;
    board->stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    board->idle_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (board->stop_fd < 0 || board->idle_fd < 0)
        return error_from_errno(error, ERROR_FAILED, "cannot start to switch nodes");
    const char *user = batch_this_user(&board->arena);
    for (uint32_t i = 0; i < board->setup.cluster->node_count; i++)
        if (board->units[i].machine.power)
            start_unit(board, i, user, is_recovery);
    if (logbook_begin(board->book, terms, !is_recovery, error) < 0 || workers_start(board, error) < 0)
        return -1;
    switchboard_await(board, -1);
    return 0;
}

// With every node idle, how many may boot instead.
static uint32_t boots_within_cap(const Cluster *cluster, double cap_w)
{
    double idle_watts = 0, most_extra = 0;
    for (const Node *node = cluster->nodes; node < cluster->nodes + cluster->node_count; node++) {
        idle_watts += node->idle_watts;
        most_extra = fmax(most_extra, node->may_switch ? node->boot_watts - node->idle_watts : 0);
    }
    return isfinite(cap_w) && most_extra > 0
               ? (uint32_t)fmin(fmax(1, (cap_w - idle_watts) / most_extra), UINT32_MAX)
               : UINT32_MAX;
}

static int open_board(Switchboard *board, Error *error)
{
    const SwitchboardSetup *setup = &board->setup;
    const Cluster *cluster = setup->cluster;
    for (uint32_t i = 0; i < cluster->node_count; i++) {
        const char *why =
            cluster->nodes[i].may_switch ? switchboard_exclusion(&cluster->nodes[i], setup->survey) : NULL;
        if (why)
            keep_on(board, i, why);
    }
    // This comes first, as an ordinary user may share the settings but not their secrets.
    Error cause;
    if (has_candidates(cluster) && switchboard_check_rights(setup->system, setup->survey, &cause) < 0)
        keep_on(board, NO_INDEX, cause.message);
    if (!has_candidates(cluster))
        return 0;
    if (open_switches(board, error) < 0)
        return -1;
    char *name = logbook_name(setup->settings_path);
    board->book = logbook_open(name, false, error);
    free(name);
    if (!board->book && error->kind == ERROR_INPUT) {
        keep_on(board, NO_INDEX, "another wattflow is switching these nodes, or putting them back");
        return 0;
    }
    Terms terms = {setup->system->name, setup->grace_s, boots_within_cap(cluster, setup->power_cap_w)};
    return board->book ? start_units(board, &terms, false, error) : -1;
}

static Switchboard *create(const SwitchboardSetup *setup)
{
    Switchboard *board = NEW(Switchboard, 1);
    *board = (Switchboard){.setup = *setup,
                           .units = NEW(Unit, setup->cluster->node_count),
                           .roster = {setup->system, .lock = PTHREAD_MUTEX_INITIALIZER},
                           .stop_fd = -1,
                           .idle_fd = -1,
                           .lock = PTHREAD_MUTEX_INITIALIZER};
    condition_init(&board->stirred);
    return board;
}

Switchboard *switchboard_open(const SwitchboardSetup *setup, Error *error)
{
    Switchboard *board = create(setup);
    if (open_board(board, error) == 0)
        return board;
    switchboard_close(board);
    return NULL;
}

Switchboard *board_open_for_recovery(const SwitchboardSetup *setup, Logbook *book, const Terms *terms,
                                     Error *error)
{
    Switchboard *board = create(setup);
    board->book = book;
    for (uint32_t i = 0; i < setup->cluster->node_count; i++) {
        Error cause;
        if (!(board->units[i].machine.power = switch_open(&setup->cluster->nodes[i], &cause)))
            keep_on(board, i, cause.message);
    }
    if (start_units(board, terms, true, error) == 0)
        return board;
    switchboard_close(board);
    return NULL;
}

// A node that has power and does not come has had all that a guardian could do.
static bool is_past_help(const Machine *machine)
{
    return machine->has_failed && (machine->phase == PHASE_WAKING || machine->phase == PHASE_REOPENING);
}

void switchboard_close(Switchboard *board)
{
    if (!board)
        return;
    workers_stop(board);
    bool guardian_may_help = false;
    for (Unit *unit = board->units; unit < board->units + board->setup.cluster->node_count; unit++) {
        guardian_may_help |= unit->machine.entry.stage != STAGE_AS_FOUND && !is_past_help(&unit->machine);
        switch_close(unit->machine.power);
        vec_free(&unit->machine.notebook.halts_unix_us);
    }
    claims_release(&board->claims);
    logbook_close(board->book, guardian_may_help);
    if (board->stop_fd >= 0)
        close(board->stop_fd);
    if (board->idle_fd >= 0)
        close(board->idle_fd);
    batch_survey_free(&board->roster.survey);
    vec_free(&board->news);
    arena_free(&board->arena);
    free(board->units);
    free(board);
}

// Call it once the workers have stopped.
static int check_all_back(Switchboard *board, Error *error)
{
    uint32_t count = 0;
    for (Unit *unit = board->units; unit < board->units + board->setup.cluster->node_count; unit++) {
        Machine *machine = &unit->machine;
        // One that was found off, and is now in use, must not be taken from its users later.
        if (unit->was_refused)
            machine_note(machine, STAGE_AS_FOUND, &(Error){0});
        if (machine->entry.stage != STAGE_AS_FOUND && count++ == 0)
            error_set(error, ERROR_FAILED, "%s is not back %s: %s", machine->node->name,
                      machine->entry.found_on ? "on" : "off",
                      machine->has_failed ? machine->why.message : "it is on its way");
    }
    if (count > 1)
        error_prefix(error, "%u nodes are not as they were found", count);
    return count ? -1 : 0;
}

uint32_t switchboard_put_back(Switchboard *board)
{
    pthread_mutex_lock(&board->lock);
    board->is_restoring = true;
    board->setup.wake_fd = -1;
    for (Unit *unit = board->units; unit < board->units + board->setup.cluster->node_count; unit++) {
        unit->spent_j = 0;
        if (unit->machine.power)
            workers_give_order(board, unit, ORDER_BACK);
    }
    pthread_mutex_unlock(&board->lock);
    return board->book ? logbook_changed(board->book) : 0;
}

int switchboard_finish(Switchboard *board, int stop_fd, double *joules, Error *error)
{
    switchboard_await(board, stop_fd);
    workers_stop(board);
    *joules = 0;
    for (uint32_t i = 0; i < board->setup.cluster->node_count; i++)
        *joules += board->units[i].spent_j;
    return check_all_back(board, error);
}

uint32_t switchboard_boots_at_once(const Switchboard *board)
{
    uint32_t fewest = UINT32_MAX;
    for (const Unit *unit = board->units; unit < board->units + board->setup.cluster->node_count; unit++)
        if (unit->machine.power && unit->machine.power->boots_at_once < fewest)
            fewest = unit->machine.power->boots_at_once;
    return fewest;
}
