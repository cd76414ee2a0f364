#include "base/paths.h"
#include "engine/dagman/helm.h"

#define FIRST_LISTING_US (30 * SECOND_US)

static char *node_log_of(const Helm *helm, const Dag *dag)
{
    const Dagman *dagman = helm->setup.dagman;
    if (dag->outer == NO_INDEX)
        return dagman_node_log(dagman->path, dag->cluster, dagman->owner);
    Text path = {0};
    const Task *task = &helm->dags.items[dag->outer]->workflow->tasks[dag->outer_task];
    char *log =
        dagman_node_log(path_join(&path, dag->workflow->folder, task->command), dag->cluster, dagman->owner);
    vec_free(&path);
    return log;
}

static int catch_up(Helm *helm, Dag *dag, Error *error)
{
    const Workflow *workflow = dag->workflow;
    for (uint32_t task = 0; task < workflow->graph.task_count; task++) {
        const NodeRules *rules = task_rules(&workflow->tasks[task]);
        if (rules->is_done || (rules->is_rescued && !helm->setup.ignores_rescue))
            dag_skip(helm, dag, task);
    }
    dag->is_replaying = helm->setup.dagman->was_running;
    if (dag->is_replaying && dag_read_log(helm, dag, error) < 0)
        return -1;
    for (const DagJob *job = helm->jobs.items; job < helm->jobs.items + helm->jobs.count; job++)
        if (job->workflow == dag->number && job->is_running && job->task != NO_INDEX)
            desk_report(&helm->desk, OBSERVED_TASK_STARTED, job->workflow, job->task, job->node);
    dag->is_replaying = false;
    return 0;
}

static int add_workflow(Engine *engine, const Workflow *workflow, Error *error)
{
    Helm *helm = (Helm *)engine;
    Dag *dag = NEW(Dag, 1);
    *dag = (Dag){.workflow = workflow,
                 .number = (uint32_t)helm->dags.count,
                 .outer = helm->opening.workflow,
                 .outer_task = helm->opening.task,
                 .cluster = (uint32_t)helm->opening.id,
                 .tasks = NEW(DagTask, workflow->graph.task_count)};
    for (size_t i = 1; i < helm->dags.count; i++) {
        Dag *earlier = helm->dags.items[i];
        earlier->is_superseded |= (earlier->outer == dag->outer && earlier->outer_task == dag->outer_task) ||
                                  helm->dags.items[earlier->outer]->is_superseded;
    }
    vec_push(&helm->dags, dag);
    events_open(&dag->events, node_log_of(helm, dag), helm->desk.watch_fd);
    return catch_up(helm, dag, error);
}

static int open_inner_dags(Helm *helm, Error *error)
{
    for (size_t i = 0; i < helm->jobs.count; i++) {
        DagJob *job = &helm->jobs.items[i];
        const Dag *dag = helm->dags.items[job->workflow];
        if (!job->is_running || job->has_inner || job->task == NO_INDEX ||
            dag->workflow->graph.needs[job->task].role != ROLE_SUBFLOW)
            continue;
        job->has_inner = true;
        helm->opening = *job;
        if (!dag->is_left &&
            helm->setup.on_subflow(helm->desk.setup.context, job->workflow, job->task, error) < 0)
            return -1;
    }
    return 0;
}

// Its DAGMan has ended, and the log has been read to its end.
static void close_dag(Helm *helm, Dag *dag)
{
    uint32_t task_count = dag->workflow->graph.task_count;
    bool all_done = dag->has_succeeded;
    for (uint32_t task = 0; task < task_count; task++)
        all_done &= !dag->tasks[task].has_failed;
    for (uint32_t task = 0; all_done && task < task_count; task++)
        if (!dag->tasks[task].is_settled)
            dag_skip(helm, dag, task);
    helm_end_requests(helm, dag, OUTCOME_ABORTED);
    for (size_t i = helm->jobs.count; i-- > 0;)
        if (helm->jobs.items[i].workflow == dag->number)
            helm_drop_job(helm, &helm->jobs.items[i]);
    events_close(&dag->events);
    dag->is_closed = true;
}

static int see_own_event(void *context, const CondorEvent *event, Error *error)
{
    (void)error;
    Helm *helm = context;
    Dag *dag = helm->dags.items[0];
    if (event->cluster != dag->cluster)
        return 0;
    dag->has_ended |= event->kind == CONDOR_TERMINATED || event->kind == CONDOR_ABORTED;
    dag->has_succeeded |= event->kind == CONDOR_TERMINATED && event->has_exit && event->exit_status == 0;
    if (event->kind == CONDOR_HELD)
        desk_notify(&helm->desk, "DAGMan was held (%s); 'condor_release %u' lets it go on", event->reason,
                    event->cluster);
    return 0;
}

// A DAG's end is seen before its own log is read, so none of its events is missed.
static int read_logs(Helm *helm, Error *error)
{
    if (events_read(&helm->own_events, see_own_event, helm, error) < 0)
        return -1;
    for (size_t i = 0; i < helm->dags.count; i++) {
        Dag *dag = helm->dags.items[i];
        if (dag->is_closed)
            continue;
        dag->has_ended |= i > 0 && helm->dags.items[dag->outer]->has_ended;
        if (dag_read_log(helm, dag, error) < 0)
            return -1;
        if (dag->has_ended)
            close_dag(helm, dag);
    }
    return open_inner_dags(helm, error);
}

static void steer(Helm *helm)
{
    helm_review(helm);
    if (!helm->setup.only_watches)
        helm_edit(helm);
}

static int work(Desk *desk, Error *error)
{
    Helm *helm = (Helm *)desk;
    if (helm->is_cancelled)
        return 0;
    if (read_logs(helm, error) < 0)
        return -1;
    helm_list(helm);
    steer(helm);
    return 0;
}

static int act(Engine *engine, const Action *actions, size_t count, Error *error)
{
    (void)error;
    Helm *helm = (Helm *)engine;
    for (const Action *action = actions; action < actions + count; action++) {
        if (action->kind == ACTION_RUN)
            helm_take_request(helm, action);
        else if (action->kind == ACTION_FINISH)
            helm->dags.items[action->workflow]->is_left = true;
    }
    if (count && !helm->is_cancelled)
        steer(helm);
    return 0;
}

static void cancel(Engine *engine)
{
    Helm *helm = (Helm *)engine;
    for (size_t i = 0; !helm->is_cancelled && i < helm->dags.count; i++)
        helm_end_requests(helm, helm->dags.items[i], OUTCOME_CANCELLED);
    helm->is_cancelled = true;
}

static void destroy(Engine *engine)
{
    Helm *helm = (Helm *)engine;
    if (!helm->setup.only_watches && !helm->desk.is_cut_off)
        helm_put_back(helm);
    helm_free_jobs(helm);
    for (size_t i = 0; i < helm->dags.count; i++) {
        events_close(&helm->dags.items[i]->events);
        free(helm->dags.items[i]->tasks);
        free(helm->dags.items[i]);
    }
    events_close(&helm->own_events);
    desk_close(&helm->desk);
    vec_free(&helm->dags);
    vec_free(&helm->requests);
    finder_free(&helm->requests_by_task);
    free(helm);
}

Engine *steering_create(const SteeringSetup *setup)
{
    static const EngineOps ops = {.name = "dagman",
                                  .add_workflow = add_workflow,
                                  .act = act,
                                  .wait = desk_wait,
                                  .destroy = destroy,
                                  .cancel = cancel,
                                  .hear = desk_hear,
                                  .is_cut_off = desk_is_cut_off,
                                  .starved_us = desk_starved_us};
    Helm *helm = NEW(Helm, 1);
    *helm = (Helm){.setup = *setup,
                   .opening = {.id = setup->dagman->cluster, .workflow = NO_INDEX, .task = NO_INDEX},
                   .next_listing_us = FIRST_LISTING_US};
    desk_open(&helm->desk, &ops, &setup->desk, work);
    events_open(&helm->own_events, text_format("%s", setup->dagman->log_path), helm->desk.watch_fd);
    return &helm->desk.engine;
}

void steering_let_go(Engine *engine)
{
    Helm *helm = (Helm *)engine;
    for (size_t i = 0; i < helm->dags.count; i++)
        helm->dags.items[i]->is_left = true;
}

DagVerdict steering_verdict(const Engine *engine)
{
    const Helm *helm = (const Helm *)engine;
    DagVerdict verdict = {helm->dags.items[0]->is_closed, helm->dags.items[0]->has_succeeded, 0, 0, 0, 0};
    for (size_t i = 0; i < helm->dags.count; i++) {
        const Dag *dag = helm->dags.items[i];
        verdict.tasks += dag->is_superseded ? 0 : workflow_task_count(dag->workflow);
        for (uint32_t task = 0; !dag->is_superseded && task < dag->workflow->graph.task_count; task++) {
            verdict.done += dag->tasks[task].is_done;
            verdict.skipped += dag->tasks[task].is_skipped;
            verdict.failed += dag->tasks[task].has_failed;
        }
    }
    return verdict;
}
