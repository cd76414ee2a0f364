#include <ctype.h>
#include <string.h>

#include "format/settings/range.h"
#include "format/settings/settings.h"
#include "service/import/study.h"

#define LONE_NODE "machine"

typedef struct {
    Study *study;
    NameList hosts; // of all sites, back to back
    Names keys;     // by which nodes are found
    Indices key_nodes;
    Text key;
} Pool;

// Names match in any letter case, and with or without their domain. NODE/PART is of the node.
static const char *key_of(Pool *pool, const char *name)
{
    size_t length = strcspn(name, "/");
    bool is_address = strspn(name, "0123456789.") == length || memchr(name, ':', length);
    pool->key.count = 0;
    for (size_t i = 0; i < length && (is_address || name[i] != '.'); i++)
        text_add_char(&pool->key, (char)tolower((unsigned char)name[i]));
    return text_string(&pool->key);
}

static uint32_t find_node(Pool *pool, const char *name)
{
    uint32_t key = names_find(&pool->keys, name);
    key = key != NO_INDEX ? key : names_find(&pool->keys, key_of(pool, name));
    return key < pool->key_nodes.count ? pool->key_nodes.items[key] : NO_INDEX;
}

static void add_key(Pool *pool, const char *key, uint32_t node)
{
    if (names_intern(&pool->keys, key) == pool->key_nodes.count)
        vec_push(&pool->key_nodes, node);
}

static void index_nodes(Pool *pool)
{
    const Cluster *cluster = pool->study->cluster;
    names_free(&pool->keys);
    pool->keys = (Names){0};
    pool->key_nodes.count = 0;
    for (uint32_t node = 0; node < cluster->node_count; node++)
        add_key(pool, cluster->nodes[node].name, node);
    for (uint32_t node = 0; node < cluster->node_count; node++)
        add_key(pool, key_of(pool, cluster->nodes[node].name), node);
}

// Slurm's lists, such as n[1-4,7],gpu2. The sites' starts count hosts until they are given nodes.
static int expand_sites(Pool *pool, Error *error)
{
    Study *study = pool->study;
    size_t count = study->log.sites.count;
    study->site_nodes.start = ARENA_NEW(&study->arena, uint32_t, count + 1);
    NameList names = {0};
    int result = 0;
    for (uint32_t site = 0; result == 0 && site < count; site++) {
        names.count = 0;
        for (const char *at = names_at(&study->log.site_names, site), *end; result == 0 && *at;
             at = end + !!*end) {
            for (end = at; *end && *end != ',';)
                end = *end == '[' ? strchrnul(end, ']') : end + 1;
            Yaml one = {.kind = YAML_TEXT,
                        .file = study->options->paths[0],
                        .line = 1,
                        .key = "a node list",
                        .text = arena_copy_bytes(&study->arena, at, (size_t)(end - at))};
            result = end > at ? range_expand(&study->arena, &one, &names, error) : 0;
        }
        for (size_t i = 0; i < names.count; i++)
            vec_push(&pool->hosts, names.items[i]);
        if (pool->hosts.count > 100 * MOST_NODES)
            result = error_set(error, ERROR_INPUT, "%s: the node lists name more than %d hosts",
                               study->options->paths[0], 100 * MOST_NODES);
        study->site_nodes.start[site + 1] = (uint32_t)pool->hosts.count;
    }
    vec_free(&names);
    return result;
}

static size_t count_working_sites(const JobLog *log)
{
    size_t count = 0;
    for (size_t site = 0; site < log->sites.count; site++)
        count += log->sites.items[site].does_work;
    return count;
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

// The nodes have no cores until they are sized.
static void make_nodes(Pool *pool, Names *names)
{
    Study *study = pool->study;
    settings_destroy(study->result->settings);
    Settings *settings = study->result->settings = NEW(Settings, 1);
    settings->goal = GOAL_UNSTATED;
    study->cluster = &settings->cluster;
    if (names->list.count == 0)
        names_intern(names, LONE_NODE);
    qsort(names->list.items, names->list.count, sizeof *names->list.items, compare_names);
    study->cluster->node_count = (uint32_t)names->list.count;
    study->cluster->nodes = ARENA_NEW(&settings->arena, Node, names->list.count);
    for (uint32_t node = 0; node < names->list.count; node++)
        study->cluster->nodes[node] = node_plain(arena_copy_text(&settings->arena, names_at(names, node)), 0);
    names_free(names);
    index_nodes(pool);
}

// The log's hosts, and where a power log knows some of them by name, its other nodes too: they stood idle.
static void make_nodes_from_log(Pool *pool)
{
    Study *study = pool->study;
    const JobLog *log = &study->log;
    bool any_works = count_working_sites(log) > 0, any_metered = false;
    Names names = {0}, known = {0}, metered = {0};
    for (size_t i = 0; i < study->power.channels.count; i++)
        names_intern(&metered, key_of(pool, study->power.channels.items[i].name));
    for (uint32_t site = 0; site < log->sites.count; site++) {
        const char *address = log->sites.items[site].address;
        for (uint32_t i = study->site_nodes.start[site]; i < study->site_nodes.start[site + 1]; i++) {
            const char *host = pool->hosts.items[i];
            if (names_find(&names, host) != NO_INDEX)
                continue;
            bool is_metered = names_find(&metered, key_of(pool, host)) != NO_INDEX ||
                              (address && names_find(&metered, address) != NO_INDEX);
            any_metered |= is_metered;
            if (is_metered || !any_works || log->sites.items[site].does_work)
                names_intern(&names, host);
            names_intern(&known, key_of(pool, host));
            names_intern(&known, address ? address : "");
        }
    }
    for (size_t i = 0; any_metered && i < study->power.channels.count; i++) {
        const char *channel = study->power.channels.items[i].name;
        if (names_find(&known, key_of(pool, channel)) != NO_INDEX)
            continue;
        names_intern_bytes(&names, channel, strcspn(channel, "/"));
        notes_add(&study->log.notes, NOWHERE,
                  "no job ran on '%s' of the power log; it counts as an idle node", channel);
    }
    names_free(&known);
    names_free(&metered);
    make_nodes(pool, &names);
}

// Returns the first host that is no node, or NULL.
static const char *place_sites(Pool *pool, bool is_lone)
{
    Study *study = pool->study;
    JobLog *log = &study->log;
    const uint32_t *first_hosts = study->site_nodes.start;
    Lists nodes = {ARENA_NEW(&study->arena, uint32_t, log->sites.count + 1),
                   ARENA_NEW(&study->arena, uint32_t, pool->hosts.count + log->sites.count)};
    bool any_works = count_working_sites(log) > 0;
    for (uint32_t site = 0, used = 0; site < log->sites.count; nodes.start[++site] = used) {
        const Site *about = &log->sites.items[site];
        bool is_submit_host = any_works && !about->does_work;
        for (uint32_t i = first_hosts[site]; i < first_hosts[site + 1]; i++) {
            uint32_t node = find_node(pool, pool->hosts.items[i]);
            node = node == NO_INDEX && about->address ? find_node(pool, about->address) : node;
            node = node == NO_INDEX && is_lone && !is_submit_host ? 0 : node;
            if (node == NO_INDEX && !is_submit_host)
                return pool->hosts.items[i];
            if (node == NO_INDEX) {
                notes_add(&log->notes, NOWHERE,
                          "%s ran only what belongs on a submit host; those jobs take time, but no energy is "
                          "counted for it",
                          pool->hosts.items[i]);
                continue;
            }
            nodes.items[used++] = node;
            if (about->address)
                add_key(pool, about->address, node);
            if (!study->cluster->nodes[node].cores)
                study->cluster->nodes[node].cores = about->cores;
        }
    }
    study->site_nodes = nodes;
    return NULL;
}

// Returns 1 if no settings describe the log's nodes.
static int take_stated_nodes(Pool *pool, Error *error)
{
    Study *study = pool->study;
    const char *path = study->options->cluster_path;
    Settings *settings = study->result->settings = settings_load(path, error);
    if (!settings)
        return -1;
    study->cluster = &settings->cluster;
    if (study->cluster->node_count == 0)
        return path ? error_set(error, ERROR_INPUT, "%s lists no nodes", path) : 1;
    index_nodes(pool);
    const char *stranger =
        place_sites(pool, path && study->cluster->node_count == 1 && count_working_sites(&study->log) == 1);
    if (stranger && path)
        return error_set(error, ERROR_INPUT, "jobs ran on '%s', but %s has no such node", stranger, path);
    if (stranger) {
        notes_add(&study->log.notes, NOWHERE, "%s has no node '%s', so it is not used", settings->nodes_file,
                  stranger);
        return 1;
    }
    study->model = settings->nodes_file;
    if (study->log.without_site == study->log.ran && study->cluster->node_count > 1)
        notes_add(&study->log.notes, NOWHERE,
                  "the jobs name no node, so each is put on the next one with room");
    return 0;
}

static void add_meter(Study *study, PowerChannel *channel, uint32_t node, uint32_t count)
{
    for (uint32_t i = node; i < node + count; i++)
        study->node_meters[i] = (uint32_t)study->meters.count;
    vec_push(&study->meters, (Meter){.channel = channel, .node_count = count, .node = node});
}

static void find_meters(Pool *pool)
{
    Study *study = pool->study;
    PowerLog *power = &study->power;
    uint32_t count = study->cluster->node_count;
    study->node_meters = memset(ARENA_NEW(&study->arena, uint32_t, count), 0xff, count * sizeof(uint32_t));
    for (size_t i = 0; i < power->channels.count; i++) {
        uint32_t node = find_node(pool, power->channels.items[i].name);
        if (node != NO_INDEX && study->node_meters[node] == NO_INDEX)
            add_meter(study, &power->channels.items[i], node, 1);
        else if (node != NO_INDEX)
            power_channel_add(study->meters.items[study->node_meters[node]].channel,
                              &power->channels.items[i]);
    }
    bool any_matched = study->meters.count > 0;
    for (size_t i = 0; i < power->channels.count; i++) {
        PowerChannel *channel = &power->channels.items[i];
        if (any_matched && find_node(pool, channel->name) == NO_INDEX)
            notes_add(&study->log.notes, NOWHERE, "'%s' of the power log is no node, and is left out",
                      channel->name);
        else if (!any_matched && i == 0)
            add_meter(study, channel, 0, count);
        else if (!any_matched)
            power_channel_add(&power->channels.items[0], channel);
    }
    if (!any_matched && power->channels.count > 0 && (count > 1 || power->channels.count > 1))
        notes_add(&study->log.notes, NOWHERE,
                  "the power log names no node, so it is taken to cover them all (channels added up: %zu); "
                  "--power-columns can say otherwise",
                  power->channels.count);
}

static int find_nodes(Pool *pool, Error *error)
{
    Study *study = pool->study;
    if (expand_sites(pool, error) < 0)
        return -1;
    if (study->options->curve_path) {
        Names names = {0};
        if (pool->hosts.count == 1)
            names_intern(&names, pool->hosts.items[0]);
        else if (count_working_sites(&study->log) > 1)
            notes_add(&study->log.notes, NOWHERE,
                      "the log names several hosts, but a curve is of one machine that ran everything");
        make_nodes(pool, &names);
        place_sites(pool, true);
        study->model = study->options->curve_path;
        return 0;
    }
    int result = take_stated_nodes(pool, error);
    if (result <= 0)
        return result;
    make_nodes_from_log(pool);
    place_sites(pool, false);
    return study->cluster->node_count <= MOST_NODES
               ? 0
               : error_set(error, ERROR_INPUT, "%s: the limit is %d nodes", study->options->paths[0],
                           MOST_NODES);
}

int pool_find_nodes(Study *study, Error *error)
{
    Pool pool = {.study = study};
    int result = find_nodes(&pool, error);
    if (result == 0)
        find_meters(&pool);
    vec_free(&pool.hosts);
    names_free(&pool.keys);
    vec_free(&pool.key_nodes);
    vec_free(&pool.key);
    return result;
}
