// A run whose tasks go to a batch system.
#include "service/pool/census.h"
#include "service/run/live.h"
#include "service/run/signals.h"

#define START_DELAY_S 0.3 // onto a slot that is already claimed

// Once the controller has its nodes, it is too late to take a switch from it.
void pooled_heed_wishes(Live *live, const Workflow *workflow)
{
    const Cluster *cluster = &live->settings->cluster;
    bool *is_needed = NEW(bool, cluster->node_count);
    uint32_t kept = 0;
    wishes_add(&live->wishes, workflow, is_needed);
    for (uint32_t i = 0; i < cluster->node_count; i++) {
        Node *node = &cluster->nodes[i];
        if (!is_needed[i] || !node->may_switch || !batch_survey_find(&live->site.survey, node->name))
            continue;
        kept++;
        node->may_switch = live->controller;
    }
    free(is_needed);
    if (kept && live->controller)
        site_keep_all_on(&live->site, "not every node meets some tasks' requirements");
    else if (kept)
        aside_notify(&live->aside, "%u node%s on, for tasks whose requirements not every node meets", kept,
                     kept == 1 ? " stays" : "s stay");
}

int pooled_open(Live *live, const BatchSystem *system, const char *user, const Workflow *workflow,
                Error *error)
{
    Goal goal = choices_to_setup(&live->request->choices, live->settings, batch_traits).goal;
    SiteSetup setup = {system,
                       live->settings,
                       user,
                       live->request->advises,
                       signals_catch(error),
                       &live->aside,
                       .power_cap_w = goal.power_cap_w,
                       .max_nodes = goal.max_nodes,
                       .may_adopt = live->request->mode == START_RESUMING || live_is_steering(live),
                       .engine = live->batch,
                       .workflow = workflow};
    if (setup.wake_fd < 0 || site_open(&live->site, &setup, error) < 0)
        return -1;
    if ((!isnan(goal.power_cap_w) || !isnan(goal.max_nodes)) && !live->site.survey.nodes.count &&
        !site_traits(&live->site).can_switch)
        return error_set(error, ERROR_FAILED,
                         "every node is asleep, and a limit on nodes or watts cannot be kept while the batch "
                         "system chooses which to wake");
    Cluster *cluster = &live->settings->cluster;
    cluster->start_delay_s = cluster->start_delay_s > 0 ? cluster->start_delay_s : START_DELAY_S;
    live->wishes = (Wishes){.system = system, .cluster = cluster, .survey = &live->site.survey};
    pooled_heed_wishes(live, workflow);
    live->energy_note = census_describe_watts(live->settings);
    live->setup = choices_to_setup(&live->request->choices, live->settings, site_traits(&live->site));
    return 0;
}

void pooled_check(const Live *live, Workflow *workflow)
{
    fit_check(workflow, live->request->engine, &live->site.survey, &live->site.job_view);
}

static void notify(void *context, const char *sentence)
{
    aside_notify(&((Live *)context)->aside, "%s", sentence);
}

static bool allows(void *context, const Action *action)
{
    const Live *live = context;
    return wishes_allow(&live->wishes, &live->flows.items[action->workflow].workflow->tasks[action->task],
                        action->node);
}

DeskSetup pooled_desk(Live *live)
{
    const Goal *goal = &live->setup.goal;
    bool is_limited = !isnan(goal->power_cap_w) || !isnan(goal->max_nodes);
    bool would_pin = controller_pins_tasks(live->controller);
    bool pins = live->pins = would_pin && (is_limited || !site_is_crowded(&live->site));
    if (would_pin && !pins)
        aside_notify(&live->aside, "other users hold most of the pool, so no job is kept to a node");
    return (DeskSetup){
        &live->settings->cluster,     pins, live->site.setup.wake_fd, allows, notify, live, !is_limited,
        live->request->outage_limit_s};
}

static uint64_t key_of(void *context, uint32_t workflow, uint32_t task)
{
    return flow_key(&((Live *)context)->flows.items[workflow].flow, task);
}

Engine *pooled_engine(Live *live, const Workflow *workflow, Error *error)
{
    return live->batch->create(
        &(JobsSetup){.desk = pooled_desk(live),
                     .folder = workflow->folder,
                     .workflow_path = live->request->path,
                     .transfers_files = fit_transfers_files(live->request->engine, &live->site.survey),
                     .any_file_domain = live->request->engine.files == FILES_SHARED,
                     .memory_mib_a_core = site_memory_mib_a_core(&live->site),
                     .uses_wrapper = metering_needs_wrapper(live->metering),
                     .on_output = attempt_keep_output,
                     .key_of = key_of,
                     .survey = &live->site.survey,
                     .slurm = live->settings->slurm,
                     .gives_back = !live->request->advises},
        error);
}
