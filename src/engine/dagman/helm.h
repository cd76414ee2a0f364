// The state of the steering engine, shared by its files.
#pragma once

#include "engine/batch/finder.h"
#include "engine/dagman/steering.h"
#include "engine/htcondor/events.h"

typedef struct {
    uint32_t failures;
    bool is_settled; // the controller has been told that it is done, or has failed for good
    bool is_done, is_skipped, has_failed;
} DagTask;

// The DAG, or one run of a sub-DAG.
typedef struct {
    const Workflow *workflow;
    uint32_t number;
    uint32_t outer, outer_task; // NO_INDEX for the DAG itself
    uint32_t cluster; // of its DAGMan, whose jobs come later in the queue than those of an older log
    DagTask *tasks;
    Events events;
    bool is_stale;                 // the log is an earlier DAGMan's
    bool is_replaying;             // what happened before wattflow came
    bool is_left;                  // the controller is done with it
    bool has_ended, has_succeeded; // its DAGMan
    bool is_closed, is_superseded;
} Dag;

// A request that no job can use yet: DAGMan has not submitted one, or it is held.
typedef struct {
    uint32_t workflow, task, node;
    int32_t priority;
    int64_t since_us;
    uint64_t borrower; // the job that has its place meanwhile, or 0
} Request;

typedef enum {
    GATE_NONE,
    GATE_UNKNOWN,
    GATE_MISSING, // and to be added to `requirements`
    GATE_PRESENT,
} GateState;

typedef enum {
    LEAVE_NONE,      // it is to wait
    LEAVE_REQUESTED, // by the controller
    LEAVE_GRANTED,   // without its asking
} Leave;

// What steering changes besides the gate.
typedef struct {
    bool is_known;
    long long priority;
    long long keep_claim_s; // 0 if it keeps none
} Habits;

// A DAG node's cluster of jobs.
typedef struct {
    uint64_t id;             // the cluster; a NOOP's is above 32 bits
    uint32_t workflow, task; // the task is NO_INDEX for a node that the graph lacks
    uint32_t jobs_left;
    bool is_many, is_running, is_held, awaits_post, has_inner, is_stranded;
    uint32_t node; // where it runs
    int64_t since_us;
    int32_t exit_status; // the first that was not 0
    Usage usage;

    Leave leave;
    uint32_t pin;
    int32_t priority;
    bool is_told, is_being_told; // of its leave, or of having none
    GateState gate;
    char *requirements;
    Habits own; // as the job had them; not known while `is_known` is false
    bool has_changed_habits, was_asked_after;
    long long until; // when its gate lapses
} DagJob;

typedef struct {
    Desk desk;
    SteeringSetup setup;
    Events own_events; // of DAGMan's job
    VEC(Dag *) dags;
    VEC(Request) requests;
    VEC(DagJob) jobs; // that have not ended, in no order
    Finder requests_by_task, jobs_by_task, jobs_by_id;
    DagJob opening; // while on_subflow runs
    bool is_cancelled;
    bool is_opening, wants_negotiation; // more gates are about to be opened, and some have been
    long long edit_until;               // what the edit that is under way sets
    uint32_t times_unlisted;
    int64_t next_listing_us, next_query_us;
} Helm;

// jobs.c
DagJob *helm_add_job(Helm *helm, DagJob job);
// Forgets a job, which moves the last to its place.
void helm_drop_job(Helm *helm, DagJob *job);
void helm_free_jobs(Helm *helm);
// These may give NULL. `workflow` matters only for a NOOP's id, which is not the queue's.
DagJob *helm_find_job(Helm *helm, uint32_t workflow, uint64_t id);
DagJob *helm_latest_job(Helm *helm, uint32_t workflow, uint32_t task);

// dag_events.c
int dag_read_log(Helm *helm, Dag *dag, Error *error);
// Tells the controller that the task ran earlier, or needed no job.
void dag_skip(Helm *helm, Dag *dag, uint32_t task);

// requests.c
void helm_take_request(Helm *helm, const Action *action);
// Gives a job that has just come to wait in the queue the request for it, if there is one.
void helm_match(Helm *helm, DagJob *job);
// Takes back a job's leave. With `keep`, its request waits for it.
void helm_withdraw(Helm *helm, DagJob *job, bool keep);
void helm_forget_request(Helm *helm, uint32_t workflow, uint32_t task);
// Lets jobs go that would otherwise wait for nothing.
void helm_review(Helm *helm);
// Ends, for the controller, whatever it has asked of this DAG or has seen start.
void helm_end_requests(Helm *helm, const Dag *dag, Outcome outcome);

// edits.c
// Brings the queue in line with the jobs' leaves, a group of jobs at a time.
void helm_edit(Helm *helm);
// Waits for the queue to open every gate, and to give each job its own habits back.
void helm_put_back(Helm *helm);
// Asks the queue now and then whether DAGMan is still there, and what gates and habits new jobs have.
void helm_list(Helm *helm);

static inline bool job_waits(const DagJob *job)
{
    return !job->is_running && !job->awaits_post && job->id <= UINT32_MAX;
}
