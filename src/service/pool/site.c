#include "service/pool/site.h"

#include <string.h>

#include "engine/batch/desk.h"
#include "service/pool/census.h"

// By then a job's pin has lapsed, and the batch system has looked for another node.
#define STARVING_US (200 * SECOND_US)

enum {
    MEMORY_GRAIN_MIB = 128 // HTCondor rounds a request up to this
};

static void tell_census(const PoolSite *site, uint32_t added)
{
    const Settings *settings = site->setup.settings;
    const Cluster *cluster = &settings->cluster;
    if (added && added < cluster->node_count)
        aside_notify(site->setup.aside,
                     "%s does not list %u of the pool's nodes, such as %s, so their watts are assumed",
                     settings->nodes_file, added, cluster->nodes[cluster->node_count - added].name);
}

// A node that has no meter in the settings gets the batch system's.
static int add_meters(const PoolSite *site, Error *error)
{
    Settings *settings = site->setup.settings;
    const Cluster *cluster = &settings->cluster;
    for (Node *node = cluster->nodes; node < cluster->nodes + cluster->node_count; node++) {
        const BatchNode *seen = batch_survey_find(&site->survey, node->name);
        if (node->meter || !seen)
            continue;
        char *text = text_format("{kind: %s, node: '%s'}", site->setup.system->name, seen->name);
        node->meter = yaml_parse(&settings->arena, site->setup.system->name, text, strlen(text), error);
        free(text);
        if (!node->meter)
            return -1;
    }
    return 0;
}

int site_open(PoolSite *site, const SiteSetup *setup, Error *error)
{
    *site = (PoolSite){.setup = *setup};
    Settings *settings = setup->settings;
    const Cluster *cluster = &settings->cluster;
    if (!setup->user)
        site->setup.user = batch_this_user(&settings->arena);
    if (!tool_is_installed(setup->system->tool))
        return error_set(error, ERROR_INPUT, "%s is not on the PATH; run this where you submit your jobs",
                         setup->system->tool);
    if (setup->system->survey(site->setup.user, &site->survey, error) < 0)
        return error_prefix(error, "cannot reach the pool");
    if (setup->engine && setup->engine->narrow &&
        setup->engine->narrow(settings, setup->workflow, &site->survey, error) < 0)
        return -1;
    tell_census(site, census_merge(settings, &site->survey));
    if (site->survey.has_watts && add_meters(site, error) < 0)
        return -1;
    SwitchboardSetup switching = {
        setup->system,  &settings->cluster,       &site->survey, settings->nodes_file, setup->power_cap_w,
        setup->grace_s, .wake_fd = setup->wake_fd};
    PetitionSetup pleading = {setup->system, settings, &site->survey, setup->wake_fd, setup->aside};
    int is_served = setup->advises ? 0 : petition_open(&site->petition, &pleading, error);
    if (is_served < 0)
        return -1;
    if (!setup->advises && !is_served && power_open(&site->power, switching, setup->aside, error) < 0)
        return -1;
    for (Node *node = cluster->nodes; setup->advises && node < cluster->nodes + cluster->node_count; node++)
        node->may_switch &=
            !switchboard_exclusion(node, &site->survey) && batch_survey_find(&site->survey, node->name);
    site->rousing = rousing_create(cluster, setup->power_cap_w, setup->max_nodes);
    site->job_view = census_job_view(cluster, &site->survey, &settings->arena);
    if (site->job_view.node_count == 0)
        return error_set(error, ERROR_FAILED,
                         "the pool has no node that is up, or that wattflow may switch on");
    site->lookout = lookout_start(
        &(LookoutSetup){setup->system, cluster, site->setup.user, setup->wake_fd, setup->may_adopt},
        &site->survey, error);
    return site->lookout ? 0 : -1;
}

void site_close(PoolSite *site)
{
    site_restore(site);
    batch_survey_free(&site->survey);
    rousing_free(&site->rousing);
    *site = (PoolSite){0};
}

bool site_is_crowded(const PoolSite *site)
{
    uint64_t cores = 0, other_cores = 0;
    for (const BatchNode *node = site->survey.nodes.items;
         node < site->survey.nodes.items + site->survey.nodes.count; node++) {
        cores += node->cores;
        other_cores += node->other_cores;
    }
    const Cluster *cluster = &site->setup.settings->cluster;
    for (const Node *node = cluster->nodes; site->petition && node < cluster->nodes + cluster->node_count;
         node++)
        cores += node->may_switch && !batch_survey_find(&site->survey, node->name) ? node->cores : 0;
    return other_cores && 2 * other_cores >= cores && (site->petition || !site_traits(site).can_switch);
}

uint32_t site_memory_mib_a_core(const PoolSite *site)
{
    uint32_t least = UINT32_MAX;
    for (const Node *node = site->job_view.nodes; node < site->job_view.nodes + site->job_view.node_count;
         node++)
        if (node->memory_mib && node->memory_mib / node->cores < least)
            least = node->memory_mib / node->cores;
    return least == UINT32_MAX        ? MEMORY_GRAIN_MIB
           : least < MEMORY_GRAIN_MIB ? least
                                      : least - least % MEMORY_GRAIN_MIB;
}

EngineTraits site_traits(const PoolSite *site)
{
    const Cluster *cluster = &site->setup.settings->cluster;
    EngineTraits traits = batch_traits;
    for (uint32_t node = 0; node < cluster->node_count; node++)
        traits.can_switch |= cluster->nodes[node].may_switch;
    traits.wakes_nodes = site->setup.system->wakes_nodes && !traits.can_switch;
    traits.must_restore = traits.can_switch && !site->petition;
    return traits;
}

void site_keep_all_on(PoolSite *site, const char *why)
{
    if (!site->power.board || !site_traits(site).can_switch)
        return;
    Indices woken = {0};
    uint32_t left = rousing_round(&site->rousing, &woken);
    if (left && site->told_rousing != left + 1)
        aside_notify(site->setup.aside,
                     "%s, but the limit on watts or nodes keeps %u off; any room goes to them in turn", why,
                     left);
    else if (site->told_rousing != left + 1)
        aside_notify(site->setup.aside, "every node is kept on, since %s", why);
    site->told_rousing = left + 1;
    for (size_t i = 0; i < woken.count; i++)
        power_act(&site->power, &(Action){.kind = ACTION_SWITCH_ON, .node = woken.items[i]}, false);
    vec_free(&woken);
}

void site_act(PoolSite *site, const Engine *engine, const Action *actions, size_t count)
{
    for (const Action *action = actions; action < actions + count; action++) {
        lookout_hear_action(site->lookout, action);
        petition_act(site->petition, action);
        bool is_held = action->kind == ACTION_SWITCH_OFF && rousing_holds(&site->rousing, action->node);
        power_act(&site->power, action, is_held || engine->ops->is_cut_off(engine));
    }
}

void site_observe(PoolSite *site, Engine *engine, Observations *seen, size_t first, int64_t now_us)
{
    size_t own = seen->count;
    if (engine->ops->starved_us && engine->ops->starved_us(engine) > STARVING_US &&
        now_us - site->roused_us > STARVING_US) {
        site->roused_us = now_us;
        site_keep_all_on(site, "jobs wait and none of the nodes that are on takes them");
    }
    power_take(&site->power, seen);
    petition_take(site->petition, seen);
    for (size_t i = first; i < seen->count; i++)
        lookout_hear(site->lookout, &seen->items[i]);
    size_t lookouts = seen->count;
    lookout_take(site->lookout, seen);
    for (size_t i = own; i < seen->count; i++) {
        Observation *news = &seen->items[i];
        news->time_us = now_us;
        const Node *node = &site->setup.settings->cluster.nodes[news->node];
        engine->ops->hear(engine, news);
        rousing_hear(&site->rousing, news);
        if (i >= lookouts && news->kind == OBSERVED_NODE_STATE &&
            (node->may_switch || !batch_survey_find_sleeper(&site->survey, node->name)))
            aside_notify(site->setup.aside,
                         news->code == NODE_ON ? "%s has joined the pool" : "%s does not answer", node->name);
    }
}

double site_restore(PoolSite *site)
{
    lookout_stop(site->lookout);
    site->lookout = NULL;
    petition_close(site->petition);
    site->petition = NULL;
    double joules = 0;
    Error error;
    if (power_restore(&site->power, &joules, &error) < 0)
        site->unrestored = error;
    return joules;
}
