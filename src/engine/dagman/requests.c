// Joins the controller's requests to DAGMan's jobs. Either may come first, and a request's job may never
// come.
#include "base/containers/heap.h"
#include "engine/dagman/helm.h"

// DAGMan takes up to this long over a node's parents and scripts. After that a throttle must be holding it.
#define PATIENCE_US (20 * SECOND_US)

static void give_leave(DagJob *job, Leave leave, uint32_t pin, int32_t priority)
{
    job->leave = leave;
    job->pin = job->is_many ? NO_INDEX : pin;
    job->priority = priority;
    job->is_told = job->is_being_told = false;
}

static const Request *find_request(Helm *helm, uint32_t workflow, uint32_t task)
{
    uint32_t place = finder_get(&helm->requests_by_task, workflow, task);
    return place == NO_INDEX ? NULL : &helm->requests.items[place];
}

// The last request moves to its place.
void helm_forget_request(Helm *helm, uint32_t workflow, uint32_t task)
{
    uint32_t place = finder_get(&helm->requests_by_task, workflow, task);
    if (place == NO_INDEX)
        return;
    uint32_t last = (uint32_t)--helm->requests.count;
    Request moved = helm->requests.items[place] = helm->requests.items[last];
    finder_move(&helm->requests_by_task, workflow, task, place, NO_INDEX);
    finder_move(&helm->requests_by_task, moved.workflow, moved.task, last, place);
}

static void add_request(Helm *helm, uint32_t workflow, uint32_t task, uint32_t node, int32_t priority)
{
    helm_forget_request(helm, workflow, task);
    finder_move(&helm->requests_by_task, workflow, task, NO_INDEX, (uint32_t)helm->requests.count);
    vec_push(&helm->requests, (Request){workflow, task, node, priority, helm->desk.now_us, 0});
}

void helm_match(Helm *helm, DagJob *job)
{
    const Request *request = job->is_held ? NULL : find_request(helm, job->workflow, job->task);
    if (!request)
        return;
    give_leave(job, LEAVE_REQUESTED, request->node, request->priority);
    helm_forget_request(helm, job->workflow, job->task);
}

void helm_withdraw(Helm *helm, DagJob *job, bool keep)
{
    if (keep && job->leave == LEAVE_REQUESTED)
        add_request(helm, job->workflow, job->task, job->pin, job->priority);
    give_leave(job, LEAVE_NONE, NO_INDEX, 0);
}

static void report_end(Helm *helm, uint32_t workflow, uint32_t task, uint32_t node, Outcome outcome)
{
    desk_report(&helm->desk, OBSERVED_TASK_ENDED, workflow, task, node)->code = (uint16_t)outcome;
}

void helm_take_request(Helm *helm, const Action *action)
{
    if (helm->is_cancelled || helm->dags.items[action->workflow]->is_closed) {
        report_end(helm, action->workflow, action->task, NO_INDEX,
                   helm->is_cancelled ? OUTCOME_CANCELLED : OUTCOME_ABORTED);
        return;
    }
    add_request(helm, action->workflow, action->task, desk_pin(&helm->desk, action), action->priority);
    DagJob *job = helm_latest_job(helm, action->workflow, action->task);
    if (job && !job->awaits_post)
        helm_match(helm, job);
}

void helm_end_requests(Helm *helm, const Dag *dag, Outcome outcome)
{
    for (size_t i = helm->requests.count; i-- > 0;) {
        if (helm->requests.items[i].workflow != dag->number)
            continue;
        report_end(helm, dag->number, helm->requests.items[i].task, NO_INDEX, outcome);
        helm_forget_request(helm, dag->number, helm->requests.items[i].task);
    }
    for (DagJob *job = helm->jobs.items; job < helm->jobs.items + helm->jobs.count; job++)
        if (job->workflow == dag->number && job->task != NO_INDEX &&
            (job->leave == LEAVE_REQUESTED || !job_waits(job)))
            report_end(helm, dag->number, job->task, job->node, outcome);
}

static bool is_in_use(Helm *helm, uint64_t id)
{
    const DagJob *job = helm_find_job(helm, NO_INDEX, id);
    return job && (job->leave == LEAVE_GRANTED || job->is_running);
}

// The places of the jobs that have no leave, by how long they have waited.
static Heap line_up(const Helm *helm)
{
    Heap line = {0};
    for (size_t i = 0; i < helm->jobs.count; i++) {
        const DagJob *job = &helm->jobs.items[i];
        if (job_waits(job) && !job->is_held && job->leave == LEAVE_NONE)
            heap_push(&line, (int64_t)job->id, i);
    }
    return line;
}

// The controller keeps a place for each request. Were it to stay empty while DAGMan waits for its queued jobs
// to run, neither would ever move.
static void lend_places(Helm *helm)
{
    Heap line = line_up(helm);
    for (size_t i = 0; line.count && i < helm->requests.count; i++) {
        Request *request = &helm->requests.items[i];
        const Graph *graph = &helm->dags.items[request->workflow]->workflow->graph;
        if (helm->desk.now_us - request->since_us < PATIENCE_US ||
            graph->needs[request->task].role != ROLE_WORK || is_in_use(helm, request->borrower))
            continue;
        DagJob *job = &helm->jobs.items[heap_pop(&line).value];
        give_leave(job, LEAVE_GRANTED, request->node, 0);
        request->borrower = job->id;
    }
    vec_free(&line);
}

// Nothing but the end of its lease makes HTCondor start such a job elsewhere. Vacating it would only forfeit
// the chance that its node comes back.
static void tell_if_stranded(Helm *helm, DagJob *job)
{
    if (!job->is_running || job->is_stranded || job->awaits_post || !desk_is_absent(&helm->desk, job->node))
        return;
    job->is_stranded = true;
    desk_notify(&helm->desk,
                "job %u was on that node; HTCondor starts it again once its job_lease_duration is over, "
                "which is 40 minutes by default",
                (uint32_t)job->id);
}

static void note_feeding(Helm *helm)
{
    bool any_runs = false, any_waits = false;
    for (const DagJob *job = helm->jobs.items; job < helm->jobs.items + helm->jobs.count; job++) {
        any_runs |= job->is_running && !job->has_inner;
        any_waits |= job_waits(job) && !job->is_held && job->leave != LEAVE_NONE;
    }
    desk_note_feeding(&helm->desk, any_runs, any_waits);
}

void helm_review(Helm *helm)
{
    note_feeding(helm);
    helm->desk.job_count = helm->jobs.count + helm->requests.count;
    for (size_t i = helm->requests.count; i-- > 0;) {
        Request *request = &helm->requests.items[i];
        if (!desk_is_absent(&helm->desk, request->node))
            continue;
        report_end(helm, request->workflow, request->task, NO_INDEX, OUTCOME_LOST);
        helm_forget_request(helm, request->workflow, request->task);
    }
    for (DagJob *job = helm->jobs.items; job < helm->jobs.items + helm->jobs.count; job++) {
        const Dag *dag = helm->dags.items[job->workflow];
        tell_if_stranded(helm, job);
        if (!job_waits(job))
            continue;
        if (desk_is_absent(&helm->desk, job->pin) || desk_has_filled(&helm->desk, job->pin)) {
            if (job->leave == LEAVE_REQUESTED)
                report_end(helm, job->workflow, job->task, NO_INDEX, OUTCOME_LOST);
            helm_withdraw(helm, job, false);
        }
        bool is_unknown = dag->is_left || job->task == NO_INDEX || dag->tasks[job->task].is_settled;
        if (is_unknown && job->leave == LEAVE_NONE)
            give_leave(job, LEAVE_GRANTED, NO_INDEX, 0);
    }
    if (helm->desk.setup.pins)
        lend_places(helm);
}
