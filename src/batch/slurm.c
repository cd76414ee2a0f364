// Slurm's nodes, through its own tools. A drain is ours if its reason says so, and no other is ever undone.
#include "batch/slurm.h"

#include <ctype.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "batch/queue.h"

enum {
    YEAR_S = 365 * 86400,
    RESERVATION_NOTICE_S = 3600,
    REGISTERING_US = 500000, // slurmd listens a moment before it tells the controller of its boot
};

static bool is_asleep(const SlurmNode *node)
{
    return HAS_FLAG(node, "powered_down", "powering_down", "powering_up") ||
           (HAS_FLAG(node, "drain") && slurm_has_reason(node, SLURM_RETIRED));
}

static bool is_up(const SlurmNode *node)
{
    return !is_asleep(node) && !HAS_FLAG(node, "not_responding", "down", "future", "unknown");
}

// Slurm itself sets a silent node down, which is nobody's choice.
static bool is_barred(const SlurmNode *node)
{
    return node->node.admission == ADMISSION_CLOSED && !slurm_has_reason(node, "Not responding");
}

// The cores of wattflow's jobs are not another user's. One that has ended since the nodes were read was
// there.
static int leave_out_own_jobs(const char *user, time_t read_at, SlurmNodes *nodes, Error *error)
{
    Text table = {0};
    int result =
        slurm_run(&table, error, "squeue", "--noheader", "--noconvert", "--all", "--states=all", "--user",
                  user, "--name", SLURM_JOB_NAME, "--Format=NodeList:|,NumCPUs:|,EndTime:|,State:");
    const char *job[4];
    for (char *rest = table.items; result == 0 && slurm_next_row(&rest, job, COUNT_OF(job));) {
        if (!slurm_lists("RUNNING,CONFIGURING,COMPLETING", job[3]) && strtoll(job[2], NULL, 10) < read_at)
            continue;
        uint32_t cores = (uint32_t)strtoul(job[1], NULL, 10);
        for (size_t i = 0; i < nodes->list.count; i++) {
            BatchNode *node = &nodes->list.items[i].node;
            if (strcmp(node->name, job[0]) != 0 || node->admission == ADMISSION_CLOSED)
                continue;
            uint32_t own = cores < node->other_cores ? cores : node->other_cores;
            node->other_cores -= own;
            node->user_cores += own;
            node->user_jobs += own > 0;
        }
    }
    vec_free(&table);
    return result;
}

static int read_nodes(const char *hosts, const char *user, SlurmNodes *nodes, Error *error)
{
    time_t read_at = time(NULL);
    if (slurm_read_nodes(hosts, nodes, error) < 0)
        return -1;
    for (size_t i = 0; user && i < nodes->list.count; i++)
        if (nodes->list.items[i].node.busy_cores)
            return leave_out_own_jobs(user, read_at, nodes, error);
    return 0;
}

// A node may go by another name than its host's. "localhost" says nothing of which host is meant.
static void add_manager(BatchSurvey *survey, SlurmNodes *nodes, const char *setting)
{
    char *host = arena_copy_text(&nodes->arena, setting);
    host[strcspn(host, "(")] = '\0';
    if (!*host || strcmp(host, "localhost") == 0)
        return;
    vec_push(&survey->managers, host);
    for (size_t i = 0; i < nodes->list.count; i++)
        if (batch_same_host(nodes->list.items[i].host, host))
            vec_push(&survey->managers, nodes->list.items[i].node.name);
}

// A site that wants nodes switched only on request sets a SuspendTime of NONE, or of a year or more.
static void note_power_saving(BatchSurvey *survey, SlurmNodes *nodes, const char *config)
{
    const char *idle = slurm_setting(config, "SuspendTime", &nodes->arena);
    survey->saves_power = slurm_saves_power(config, &nodes->arena);
    if (!survey->saves_power || !isdigit((unsigned char)*idle) || strtod(idle, NULL) >= YEAR_S)
        return;
    slurm_mark_exceptions(nodes, config);
    for (size_t i = 0; i < nodes->list.count; i++)
        nodes->list.items[i].node.is_switched_by_system = !nodes->list.items[i].is_excepted;
}

static int read_config(BatchSurvey *survey, SlurmNodes *nodes, Error *error)
{
    static const char *const keys[] = {"SlurmctldHost[0]", "SlurmctldHost[1]", "SlurmctldHost[2]",
                                       "AccountingStorageHost", "AccountingStorageBackupHost"};
    Text config = {0};
    int result = slurm_run(&config, error, "scontrol", "show", "config");
    for (size_t i = 0; result == 0 && i < COUNT_OF(keys); i++)
        add_manager(survey, nodes, slurm_setting(config.items, keys[i], &nodes->arena));
    if (result == 0)
        note_power_saving(survey, nodes, config.items);
    survey->has_watts = result == 0 && slurm_energy_source(config.items, &nodes->arena);
    vec_free(&config);
    return result;
}

static int survey_cluster(const char *user, BatchSurvey *survey, Error *error)
{
    SlurmNodes nodes;
    *survey = (BatchSurvey){0};
    int result = read_nodes(NULL, user, &nodes, error) < 0 ? -1 : read_config(survey, &nodes, error);
    for (size_t i = 0; result == 0 && i < nodes.list.count; i++) {
        const SlurmNode *node = &nodes.list.items[i];
        if (is_up(node))
            vec_push(&survey->nodes, node->node);
        else if (is_asleep(node) && node->node.admission != ADMISSION_CLOSED)
            vec_push(&survey->sleepers, node->node);
        else if (is_barred(node))
            vec_push(&survey->barred, node->node.name);
    }
    survey->arena = nodes.arena;
    vec_free(&nodes.list);
    return result;
}

// The controller takes minutes to notice a dead node, so its slurmd must answer too.
static int read_live_node(const char *name, const char *user, SlurmNodes *nodes, Error *error)
{
    if (read_nodes(name, user, nodes, error) < 0)
        return -1;
    const SlurmNode *node = nodes->list.items;
    if (nodes->list.count > 1 || !batch_same_host(node->node.name, name))
        return error_set(error, ERROR_INPUT, "'%s' is not one node's name", name);
    if (HAS_FLAG(node, "powered_down", "powering_up") || !slurm_knock(node->node.address))
        return error_set(error, ERROR_FAILED, "the slurmd of %s does not answer", name);
    return 0;
}

static int look(const char *name, const char *user, BatchSurvey *survey, Error *error)
{
    SlurmNodes nodes;
    int result = read_live_node(name, user, &nodes, error);
    *survey = (BatchSurvey){.arena = nodes.arena};
    if (result == 0)
        vec_push(&survey->nodes, nodes.list.items[0].node);
    vec_free(&nodes.list);
    return result;
}

static int may_close(const char *node, Error *error)
{
    Arena arena = {0};
    Text config = {0}, level = {0};
    Error ignored;
    const char *user = batch_this_user(&arena);
    int result = geteuid() == 0 ? 0 : slurm_run(&config, error, "scontrol", "show", "config");
    if (result == 0 && geteuid() != 0) {
        const char *owner = strchr(slurm_setting(config.items, "SlurmUser", &arena), '(');
        bool is_owner = owner && strtoul(owner + 1, NULL, 10) == geteuid();
        if (!is_owner && (slurm_run(&level, &ignored, "sacctmgr", "--noheader", "--parsable2", "show", "user",
                                    user, "format=AdminLevel") < 0 ||
                          !strstr(level.items, "Administrator")))
            result = error_set(error, ERROR_FAILED,
                               "this account may not drain %s: it is not root, SlurmUser or one of Slurm's "
                               "administrators",
                               node);
    }
    vec_free(&config);
    vec_free(&level);
    arena_free(&arena);
    return result;
}

// 1 if a reservation of the node has begun or soon will.
static int is_reserved(const char *name, Arena *arena, Error *error)
{
    Text table = {0};
    int result = slurm_run(&table, error, "scontrol", "--oneliner", "show", "reservations");
    for (char *rest = table.items, *line; result == 0 && (line = strsep(&rest, "\n"));)
        result =
            strtoll(slurm_value(line, "StartTime", arena), NULL, 10) < time(NULL) + RESERVATION_NOTICE_S &&
            strtoll(slurm_value(line, "EndTime", arena), NULL, 10) >= time(NULL) &&
            slurm_hosts_have(slurm_value(line, "Nodes", arena), name);
    vec_free(&table);
    return result;
}

// Slurm has no drain with a condition. A job that slips in runs on unharmed, and the drain is taken back.
static int close_if_empty(const char *name, Error *error)
{
    SlurmNodes before = {0}, after = {0};
    Arena arena = {0};
    int reserved = is_reserved(name, &arena, error);
    int result = reserved < 0 ? -1 : read_live_node(name, NULL, &before, error);
    const BatchNode *node = result == 0 ? &before.list.items[0].node : NULL;
    if (node && !reserved && node->is_empty && node->admission == ADMISSION_OPEN) {
        if (slurm_set_state(node->name, "drain", SLURM_CLOSED, error) < 0 ||
            slurm_read_nodes(node->name, &after, error) < 0)
            result = -1;
        else if (after.list.items[0].node.admission == ADMISSION_CLOSED_BY_US)
            result =
                after.list.items[0].node.is_empty ? 1 : slurm_set_state(node->name, "undrain", NULL, error);
    }
    slurm_nodes_free(&before);
    slurm_nodes_free(&after);
    arena_free(&arena);
    return result;
}

static int retire(const char *name, Error *error)
{
    SlurmNodes nodes;
    int result = slurm_read_nodes(name, &nodes, error);
    if (result == 0)
        result = nodes.list.items[0].node.admission == ADMISSION_CLOSED_BY_US
                     ? slurm_set_state(name, "drain", SLURM_RETIRED, error)
                     : error_set(error, ERROR_FAILED, "someone else has drained or resumed it");
    slurm_nodes_free(&nodes);
    return result;
}

static int reopen(const char *name, Error *error)
{
    SlurmNodes nodes;
    int result = read_live_node(name, NULL, &nodes, error);
    if (result == 0 && slurm_has_reason(nodes.list.items, SLURM_RETIRED)) {
        slurm_nodes_free(&nodes);
        usleep(REGISTERING_US);
        result = read_live_node(name, NULL, &nodes, error);
    }
    const SlurmNode *node = nodes.list.items;
    if (result == 0 && HAS_FLAG(node, "power_down", "powering_down"))
        result = error_set(error, ERROR_FAILED, "Slurm is powering %s down", name);
    bool is_ours = result == 0 && node->node.admission == ADMISSION_CLOSED_BY_US;
    if (is_ours)
        result = slurm_set_state(name, HAS_FLAG(node, "down") ? "resume" : "undrain", NULL, error);
    // Slurm gives a resumed node no job until it has heard from it.
    if (result == 0 && (is_ours || HAS_FLAG(node, "not_responding")))
        result = error_set(error, ERROR_FAILED, "Slurm has yet to hear from %s", name);
    slurm_nodes_free(&nodes);
    return result;
}

// A distribution's tools with no settings would search DNS for a controller. A site's own build has its own.
static bool is_set_up(void)
{
    return getenv("SLURM_CONF") || getenv("SLURM_CONF_SERVER") || access("/usr/bin/sinfo", F_OK) < 0 ||
           access("/etc/slurm/slurm.conf", F_OK) == 0 || access("/run/slurm/conf/slurm.conf", F_OK) == 0;
}

const BatchSystem batch_slurm = {
    .name = "slurm",
    .tool = "sinfo",
    .config_variable = "SLURM_CONF",
    .usual_config = "/etc/slurm/slurm.conf",
    .survey = survey_cluster,
    .look = look,
    .may_close = may_close,
    .close_if_empty = close_if_empty,
    .retire = retire,
    .reopen = reopen,
    .knock = slurm_knock,
    .wakes_nodes = true,
    .is_set_up = is_set_up,
    .queue = &slurm_queue,
};
