// What a DAG's node log says, as the controller needs to hear it.
#include <time.h>

#include "engine/dagman/helm.h"
#include "engine/htcondor/gate.h"

typedef struct {
    Helm *helm;
    Dag *dag;
} Reading;

// DAGMan numbers the jobs that it only pretends to run by their subproc.
static uint64_t id_of(const CondorEvent *event)
{
    return event->cluster ? event->cluster : (UINT64_C(1) << 32) + event->subproc;
}

static DagJob *find_job(const Reading *reading, const CondorEvent *event)
{
    DagJob *job = helm_find_job(reading->helm, reading->dag->number, id_of(event));
    return job && job->workflow == reading->dag->number ? job : NULL;
}

void dag_skip(Helm *helm, Dag *dag, uint32_t task)
{
    bool is_join = dag->workflow->graph.needs[task].role == ROLE_JOIN;
    dag->tasks[task] = (DagTask){.is_settled = true, .is_done = !is_join, .is_skipped = !is_join};
    helm_forget_request(helm, dag->number, task);
    if (!is_join)
        desk_report(&helm->desk, OBSERVED_TASK_SKIPPED, dag->number, task, NO_INDEX);
}

// DAGMan submits a node only after its parents, some of which it may have passed without a word.
static void skip_ancestors(Helm *helm, Dag *dag, uint32_t task)
{
    const Lists *parents = &dag->workflow->graph.parents;
    Indices unexplored = {0};
    for (vec_push(&unexplored, task); unexplored.count;) {
        uint32_t child = unexplored.items[--unexplored.count];
        for (uint32_t i = parents->start[child]; i < parents->start[child + 1]; i++) {
            if (dag->tasks[parents->items[i]].is_settled)
                continue;
            dag_skip(helm, dag, parents->items[i]);
            vec_push(&unexplored, parents->items[i]);
        }
    }
    vec_free(&unexplored);
}

static GateState gate_of_new_job(const Helm *helm)
{
    if (!helm->desk.setup.pins)
        return GATE_NONE;
    return helm->setup.dagman->was_running ? GATE_UNKNOWN : GATE_PRESENT;
}

static void see_submission(const Reading *reading, const CondorEvent *event)
{
    Helm *helm = reading->helm;
    DagJob *sibling = find_job(reading, event);
    if (sibling) {
        sibling->jobs_left++;
        return;
    }
    const Workflow *workflow = reading->dag->workflow;
    uint32_t task = names_find(&workflow->task_names, event->dag_node);
    bool is_subflow = task != NO_INDEX && workflow->graph.needs[task].role == ROLE_SUBFLOW;
    if (task != NO_INDEX)
        skip_ancestors(helm, reading->dag, task);
    DagJob job = {.id = id_of(event),
                  .workflow = reading->dag->number,
                  .task = task,
                  .jobs_left = 1,
                  .is_many = task != NO_INDEX && task_rules(&workflow->tasks[task])->job_count > 1,
                  .node = NO_INDEX,
                  .since_us = helm->desk.now_us,
                  .usage = {NAN, NAN, NAN, NAN},
                  .pin = NO_INDEX,
                  .gate = is_subflow ? GATE_NONE : gate_of_new_job(helm),
                  .until = time(NULL) + GATE_GRACE_S};
    helm_match(helm, helm_add_job(helm, job));
}

static void report_end(const Reading *reading, const DagJob *job, Outcome outcome)
{
    Observation *end =
        desk_report(&reading->helm->desk, OBSERVED_TASK_ENDED, job->workflow, job->task, job->node);
    end->code = (uint16_t)outcome;
    end->exit_status = job->exit_status;
    end->usage = job->usage;
}

static void judge(const Reading *reading, const DagJob *job)
{
    Dag *dag = reading->dag;
    if (job->task == NO_INDEX)
        return;
    DagTask *task = &dag->tasks[job->task];
    helm_forget_request(reading->helm, job->workflow, job->task);
    if (job->exit_status == 0 && (dag->is_replaying || job->id > UINT32_MAX)) {
        dag_skip(reading->helm, dag, job->task);
        return;
    }
    const NodeRules *rules = task_rules(&dag->workflow->tasks[job->task]);
    task->is_done = job->exit_status == 0;
    task->is_skipped = false;
    task->has_failed = !task->is_done;
    bool is_refused = task->has_failed && job->exit_status == rules->refusing_status;
    task->is_settled |=
        task->is_done || is_refused || task->failures >= dag->workflow->graph.needs[job->task].retries;
    task->failures += task->has_failed;
    report_end(reading, job,
               task->is_done ? OUTCOME_SUCCEEDED
               : is_refused  ? OUTCOME_REFUSED
                             : OUTCOME_FAILED);
}

static void see_start(const Reading *reading, DagJob *job, const CondorEvent *event)
{
    Desk *desk = &reading->helm->desk;
    bool is_subflow =
        job->task != NO_INDEX && reading->dag->workflow->graph.needs[job->task].role == ROLE_SUBFLOW;
    if (job->is_running && (job->is_many || is_subflow))
        return;
    bool tells = job->task != NO_INDEX && !reading->dag->is_replaying;
    if (job->is_running && tells)
        report_end(reading, job, OUTCOME_LOST);
    job->is_running = true;
    job->is_stranded = false;
    job->node = is_subflow ? NO_INDEX : desk_find_node(desk, event->host);
    job->since_us = desk->now_us;
    if (tells)
        desk_report(desk, OBSERVED_TASK_STARTED, job->workflow, job->task, job->node);
}

// HTCondor will start it again, and the controller says anew where.
static void see_interruption(const Reading *reading, DagJob *job)
{
    if (!job->is_running || job->is_many || job->has_inner)
        return;
    if (job->task != NO_INDEX && !reading->dag->is_replaying)
        report_end(reading, job, OUTCOME_LOST);
    job->is_running = false;
    job->node = NO_INDEX;
    job->since_us = reading->helm->desk.now_us;
    helm_withdraw(reading->helm, job, false);
}

static void see_hold(const Reading *reading, DagJob *job, const CondorEvent *event)
{
    see_interruption(reading, job);
    job->is_held = true;
    if (!job->is_running)
        helm_withdraw(reading->helm, job, true);
    if (!reading->dag->is_replaying)
        desk_notify(&reading->helm->desk,
                    "node %s waits, as its job is held (%s); 'condor_release %u' lets it go on",
                    job->task == NO_INDEX ? "" : names_at(&reading->dag->workflow->task_names, job->task),
                    event->reason, event->cluster);
}

static void end_inner(Helm *helm, const DagJob *job)
{
    for (size_t i = 1; job->has_inner && i < helm->dags.count; i++) {
        Dag *inner = helm->dags.items[i];
        inner->has_succeeded |= inner->cluster == job->id && job->exit_status == 0;
        inner->has_ended |= inner->cluster == job->id;
    }
}

// A job that succeeds frees its cores at once, so its node is taken to have succeeded too. A POST script may
// yet say otherwise.
static void see_end(const Reading *reading, DagJob *job, const CondorEvent *event)
{
    if (!job->exit_status)
        job->exit_status = event->kind == CONDOR_ABORTED || !event->has_exit ? 1 : event->exit_status;
    if (event->kind == CONDOR_TERMINATED && !job->is_many)
        job->usage = (Usage){event->usage.cpu_s, event->usage.peak_memory_bytes, NAN, NAN};
    if (job->awaits_post || --job->jobs_left)
        return;
    end_inner(reading->helm, job);
    job->awaits_post = job->exit_status && job->task != NO_INDEX &&
                       task_rules(&reading->dag->workflow->tasks[job->task])->has_post_script;
    if (job->awaits_post)
        return;
    judge(reading, job);
    helm_drop_job(reading->helm, job);
}

static void see_post_script(const Reading *reading, DagJob *job, const CondorEvent *event)
{
    uint32_t task = names_find(&reading->dag->workflow->task_names, event->dag_node);
    DagJob ended = job ? *job
                       : (DagJob){.workflow = reading->dag->number,
                                  .task = task,
                                  .node = NO_INDEX,
                                  .usage = {NAN, NAN, NAN, NAN}};
    ended.exit_status = event->exit_status;
    if (job || (task != NO_INDEX && reading->dag->tasks[task].is_done != (event->exit_status == 0)))
        judge(reading, &ended);
    if (job)
        helm_drop_job(reading->helm, job);
}

static int see_event(void *context, const CondorEvent *event, Error *error)
{
    (void)error;
    const Reading *reading = context;
    // An earlier DAGMan's log is there until this one starts. An event with no job is as old as the one
    // before.
    bool has_job = event->cluster && event->cluster != NO_INDEX;
    if (has_job || event->line == 1)
        reading->dag->is_stale = has_job && event->cluster <= reading->dag->cluster;
    if (reading->dag->is_stale)
        return 0;
    DagJob *job = find_job(reading, event);
    uint32_t task = names_find(&reading->dag->workflow->task_names, event->dag_node);
    if (event->kind == CONDOR_SUBMITTED)
        see_submission(reading, event);
    else if (event->kind == CONDOR_POST_SCRIPT_ENDED)
        see_post_script(reading, job, event);
    else if (event->kind == CONDOR_PRE_SKIP && task != NO_INDEX)
        dag_skip(reading->helm, reading->dag, task);
    if (!job || event->kind == CONDOR_SUBMITTED || event->kind == CONDOR_POST_SCRIPT_ENDED)
        return 0;
    if (event->kind == CONDOR_EXECUTING) {
        see_start(reading, job, event);
    } else if (event->kind == CONDOR_TERMINATED || event->kind == CONDOR_ABORTED) {
        see_end(reading, job, event);
    } else if (event->kind == CONDOR_HELD) {
        see_hold(reading, job, event);
    } else if (event->kind == CONDOR_RELEASED) {
        job->is_held = false;
        helm_match(reading->helm, job);
    } else if (event_is_interruption(event)) {
        see_interruption(reading, job);
    }
    return 0;
}

int dag_read_log(Helm *helm, Dag *dag, Error *error)
{
    return events_read(&dag->events, see_event, &(Reading){helm, dag}, error);
}
