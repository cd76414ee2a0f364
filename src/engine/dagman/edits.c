// What steering changes in the queue, and asks of it. A call that fails is worked out afresh for the next
// try.
#include <string.h>
#include <time.h>

#include "base/system/clock.h"
#include "batch/classad.h"
#include "engine/dagman/helm.h"
#include "engine/htcondor/gate.h"

#define LISTING_GAP_US (30 * SECOND_US)
#define RANKING_DELAY_US SECOND_US // a job that starts at once needs no priority
#define PARTING_TIMEOUT_S 20

enum {
    MOST_JOBS_A_CALL = 5000,
    MOST_PINS_A_CALL = 64, // each job gets the table of them all
    PRIORITY_GRAIN = 100,  // jobs that differ by less share a call
    RENEWAL_S = 15,        // before a gate would lapse
    URGENT_S = 3,
    FAILURES_WORTH_TELLING = 6,
    UNLISTINGS_OF_THE_LOST = 2,
};

// The most pressing first.
typedef enum {
    EDIT_HOLD_BACK_NOW,
    EDIT_ADD_GATE,
    EDIT_OPEN,
    EDIT_HOLD_BACK,
    EDIT_RANK,
    EDIT_NONE,
} EditKind;

typedef struct {
    EditKind kind;
    bool is_pinned, has_priority;
    int32_t priority;
    const char *requirements;
} Edit;

static Edit edit_for(const Helm *helm, const DagJob *job, long long now)
{
    Edit edit = {.kind = EDIT_NONE, .requirements = ""};
    // The later jobs of a node still wait when the first has started.
    if (!job_waits(job) && !(job->is_many && job->leave != LEAVE_NONE && !job->awaits_post))
        return edit;
    if (job->gate == GATE_MISSING) {
        edit.kind = EDIT_ADD_GATE;
        edit.requirements = job->requirements;
    } else if (job->gate == GATE_PRESENT && job->leave == LEAVE_NONE) {
        if (!job->is_told || job->until - now <= RENEWAL_S)
            edit.kind = job->until - now <= URGENT_S ? EDIT_HOLD_BACK_NOW : EDIT_HOLD_BACK;
    } else if (!job->is_told && job->gate != GATE_UNKNOWN && job->own.is_known) {
        edit.is_pinned = job->gate == GATE_PRESENT && job->pin != NO_INDEX;
        // The jobs of one cluster may each have their own.
        edit.has_priority = job->leave == LEAVE_REQUESTED && !edit.is_pinned && !job->is_many;
        edit.priority =
            edit.has_priority ? job->priority - (job->priority > 0) * (job->priority % PRIORITY_GRAIN) : 0;
        if (job->gate == GATE_PRESENT)
            edit.kind = EDIT_OPEN;
        else if (edit.has_priority && helm->desk.now_us - job->since_us >= RANKING_DELAY_US)
            edit.kind = EDIT_RANK;
    }
    return edit;
}

static bool is_same_edit(Edit one, Edit other)
{
    bool both_hold_back = one.kind == EDIT_HOLD_BACK_NOW && other.kind == EDIT_HOLD_BACK;
    return (one.kind == other.kind || both_hold_back) && one.is_pinned == other.is_pinned &&
           one.has_priority == other.has_priority && one.priority == other.priority &&
           strcmp(one.requirements, other.requirements) == 0;
}

static void add_id(Text *ids, const DagJob *job)
{
    text_add_format(ids, "%s%u", ids->count ? "," : "", (uint32_t)job->id);
}

static void add_constraint(Tool *tool, Text *ids)
{
    tool_add(tool, "-constraint");
    tool_add_format(tool, "member(ClusterId, {%s})", text_string(ids));
    vec_free(ids);
}

// Each job looks its own node up, so that one call serves many nodes.
static void add_pins(Text *value, const Helm *helm)
{
    text_add_char(value, '[');
    for (const DagJob *job = helm->jobs.items; job < helm->jobs.items + helm->jobs.count; job++) {
        if (!job->is_being_told)
            continue;
        text_add_format(value, "job%u=", (uint32_t)job->id);
        classad_add_string(value, helm->desk.setup.cluster->nodes[job->pin].name);
        text_add_char(value, ';');
    }
    text_add(value, "][strcat(\"job\", ClusterId)]");
}

static void add_changes(Tool *tool, const Helm *helm, Edit edit, long long until)
{
    Text value = {0};
    if (edit.kind == EDIT_ADD_GATE) {
        text_add_format(&value, "(%s) && ", edit.requirements);
        gate_add(&value);
        tool_add_format(tool, "Requirements=%s", text_string(&value));
        value.count = 0;
    }
    if (edit.kind != EDIT_RANK) {
        if (edit.is_pinned)
            add_pins(&value, helm);
        else
            classad_add_string(&value, "");
        tool_add_format(tool, GATE_NODE "=%s", text_string(&value));
        tool_add_format(tool, GATE_UNTIL "=%lld", until);
    }
    // When it ends, the next job for its slot is still behind its gate.
    if (edit.is_pinned)
        tool_add_format(tool, "KeepClaimIdle=%d", KEEP_CLAIM_S);
    if (edit.has_priority)
        tool_add_format(tool, "JobPrio=%d", edit.priority);
    vec_free(&value);
}

static void start_edit(Helm *helm)
{
    long long now = time(NULL);
    DagJob *first = helm->jobs.items, *end = first + helm->jobs.count;
    Edit edit = {.kind = EDIT_NONE};
    for (const DagJob *job = first; job < end; job++) {
        Edit own = edit_for(helm, job, now);
        edit = own.kind < edit.kind ? own : edit;
    }
    helm->is_opening = false;
    if (edit.kind == EDIT_NONE)
        return;
    helm->edit_until = edit.kind != EDIT_OPEN ? gate_deadline(GATE_LEASE_S)
                       : edit.is_pinned       ? gate_deadline(GATE_PIN_S)
                                              : 0;
    Text ids = {0};
    size_t count = 0, most = edit.is_pinned ? MOST_PINS_A_CALL : MOST_JOBS_A_CALL;
    for (DagJob *job = first; job < end; job++) {
        job->is_being_told = count < most && is_same_edit(edit, edit_for(helm, job, now));
        count += job->is_being_told;
        job->has_changed_habits |= job->is_being_told && (edit.is_pinned || edit.has_priority);
        if (job->is_being_told)
            add_id(&ids, job);
    }
    helm->is_opening = edit.kind == EDIT_OPEN && count == most;
    Tool tool = {0};
    tool_add(&tool, "condor_qedit");
    add_constraint(&tool, &ids);
    add_changes(&tool, helm, edit, helm->edit_until);
    errand_start(&helm->desk.errands[ORDERING], &tool, NULL);
}

static void take_edit(Helm *helm)
{
    for (DagJob *job = helm->jobs.items; job < helm->jobs.items + helm->jobs.count; job++) {
        if (!job->is_being_told)
            continue;
        job->is_being_told = false;
        job->is_told = job->gate != GATE_MISSING;
        job->until = helm->edit_until;
        job->gate = job->gate == GATE_MISSING ? GATE_PRESENT : job->gate;
        helm->wants_negotiation |= job->is_told && job->gate == GATE_PRESENT && job->leave != LEAVE_NONE;
    }
}

static void prompt(Helm *helm)
{
    Errand *errand = &helm->desk.errands[PROMPTING];
    errand_finish(errand);
    if (!errand_is_ready(errand) || !helm->wants_negotiation || helm->is_opening)
        return;
    helm->wants_negotiation = false;
    Tool tool = {0};
    tool_add(&tool, "condor_reschedule");
    errand_start(errand, &tool, NULL);
}

void helm_edit(Helm *helm)
{
    Errand *errand = &helm->desk.errands[ORDERING];
    ErrandNews news = errand_finish(errand);
    if (news == ERRAND_SUCCEEDED)
        take_edit(helm);
    // It also fails for jobs that have just left the queue.
    if (news > ERRAND_SUCCEEDED && errand->failures > 1)
        helm->next_listing_us = 0;
    if (news > ERRAND_SUCCEEDED && errand->failures == FAILURES_WORTH_TELLING && !helm->desk.is_cut_off)
        desk_notify(&helm->desk, "the jobs cannot be steered (%s)", errand->complaint.message);
    if (errand_is_ready(errand))
        start_edit(helm);
    prompt(helm);
}

static void open_gates(const Helm *helm)
{
    Error ignored; // the gates then lapse by themselves
    Tool tool = {0};
    for (size_t i = 0; i < helm->dags.count; i++) {
        if (helm->dags.items[i]->is_closed)
            continue;
        tool_add(&tool, "condor_qedit", "-constraint");
        tool_add_format(&tool, "DAGManJobId == %u && JobUniverse == 5 && JobStatus != 4",
                        helm->dags.items[i]->cluster);
        tool_add(&tool, GATE_UNTIL "=0");
        if (tool_run(&tool, PARTING_TIMEOUT_S, NULL, &ignored) < 0)
            continue;
        tool_add(&tool, "condor_reschedule");
        tool_run(&tool, PARTING_TIMEOUT_S, NULL, &ignored);
    }
}

// One call serves all the jobs that had the same. Returns false once there is none left, or the queue is
// silent.
static bool restore_some_habits(Helm *helm)
{
    Text ids = {0};
    Habits own = {0};
    size_t count = 0;
    for (DagJob *job = helm->jobs.items;
         job < helm->jobs.items + helm->jobs.count && count < MOST_JOBS_A_CALL; job++) {
        if (!job->has_changed_habits ||
            (count && (job->own.priority != own.priority || job->own.keep_claim_s != own.keep_claim_s)))
            continue;
        own = job->own;
        job->has_changed_habits = false;
        add_id(&ids, job);
        count++;
    }
    if (!count)
        return false;
    Tool tool = {0};
    tool_add(&tool, "condor_qedit");
    add_constraint(&tool, &ids);
    tool_add_format(&tool, "JobPrio=%lld", own.priority);
    if (own.keep_claim_s)
        tool_add_format(&tool, "KeepClaimIdle=%lld", own.keep_claim_s);
    else
        tool_add(&tool, "KeepClaimIdle=undefined");
    // It also fails for jobs that have left the queue.
    int64_t deadline_us = clock_steady_us() + PARTING_TIMEOUT_S * SECOND_US;
    return tool_run(&tool, PARTING_TIMEOUT_S, NULL, &(Error){0}) == 0 || clock_steady_us() < deadline_us;
}

void helm_put_back(Helm *helm)
{
    errand_free(&helm->desk.errands[ORDERING]);
    while (restore_some_habits(helm))
        continue;
    if (helm->desk.setup.pins)
        open_gates(helm);
}

// Its gate, and what an edit would overwrite.
static bool is_to_be_asked_after(const Helm *helm, const DagJob *job)
{
    bool may_be_edited = job_waits(job) || (job->is_many && !job->awaits_post && job->id <= UINT32_MAX);
    return may_be_edited && !job->own.is_known && !helm->setup.only_watches;
}

static void take_listing(Helm *helm, char *table)
{
    helm->times_unlisted++;
    for (const char *fields[4]; classad_next_row(&table, fields, COUNT_OF(fields));) {
        uint64_t id = strtoul(fields[0], NULL, 10);
        if (id == helm->setup.dagman->cluster)
            helm->times_unlisted = 0;
        DagJob *job = helm_find_job(helm, NO_INDEX, id);
        if (job && !job->own.is_known)
            job->own = (Habits){true, strtoll(fields[1], NULL, 10), strtoll(fields[2], NULL, 10)};
        if (!job || job->gate != GATE_UNKNOWN)
            continue;
        // An edit goes to a whole cluster, whose jobs' requirements may differ.
        job->gate = strstr(fields[3], GATE_UNTIL)        ? GATE_PRESENT
                    : job->is_many || job->jobs_left > 1 ? GATE_NONE
                                                         : GATE_MISSING;
        job->requirements = job->gate == GATE_MISSING ? text_format("%s", fields[3]) : NULL;
    }
    helm->dags.items[0]->has_ended |= helm->times_unlisted >= UNLISTINGS_OF_THE_LOST;
}

void helm_list(Helm *helm)
{
    Errand *errand = &helm->desk.errands[LISTING];
    ErrandNews news = errand_finish(errand);
    if (news != ERRAND_NO_NEWS)
        desk_note_contact(&helm->desk, errand->failures ? &errand->complaint : NULL);
    if (news == ERRAND_SUCCEEDED)
        take_listing(helm, errand->output.items);
    // A job that has just left the queue is asked after again, until the log says so.
    for (size_t i = 0; news != ERRAND_NO_NEWS && i < helm->jobs.count; i++)
        if (helm->jobs.items[i].was_asked_after && is_to_be_asked_after(helm, &helm->jobs.items[i]))
            helm->next_query_us = helm->desk.now_us + SECOND_US / 4;
    if (!errand_is_ready(errand) || helm->desk.now_us < helm->next_query_us)
        return;
    Text ids = {0};
    size_t count = 0;
    for (DagJob *job = helm->jobs.items; job < helm->jobs.items + helm->jobs.count; job++) {
        job->was_asked_after = is_to_be_asked_after(helm, job) && count++ < MOST_JOBS_A_CALL;
        if (job->was_asked_after)
            add_id(&ids, job);
    }
    if (!count && !errand->failures && helm->desk.now_us < helm->next_listing_us)
        return;
    helm->next_listing_us = helm->desk.now_us + LISTING_GAP_US;
    add_id(&ids, &(DagJob){.id = helm->setup.dagman->cluster});
    Tool tool = {0};
    tool_add(&tool, "condor_q", "-allusers");
    add_constraint(&tool, &ids);
    // Raw is the spelling that condor_qedit reads. unparse() doubles backslashes, and gives a list many
    // lines.
    tool_add(&tool, "-af:tr", "ClusterId", "JobPrio", "KeepClaimIdle", "Requirements");
    errand_start(errand, &tool, NULL);
}
