#include <inttypes.h>
#include <string.h>

#include "base/hash.h"
#include "base/paths.h"
#include "format/workflow_reader.h"
#include "model/workflow/builder.h"
#include "record/tenants.h"
#include "service/run/live.h"

static char *real_folder_of(const char *path, Error *error)
{
    int length = (int)(basename(path) - path);
    char *folder = length ? text_format("%.*s", length, path) : text_format("."),
         *real = realpath(folder, NULL);
    if (!real)
        error_from_errno(error, ERROR_INPUT, "cannot read %s", path);
    free(folder);
    return real;
}

static int add_member(WorkflowBuilder *builder, const char *path, Names *files, Error *error)
{
    char *folder = real_folder_of(path, error);
    if (!folder)
        return -1;
    Text whole = {0};
    size_t known = files->list.count;
    bool is_new = names_intern(files, path_join(&whole, folder, basename(path))) == known;
    uint32_t task = is_new ? builder_add_task(builder, path, 0, 0) : NO_INDEX;
    if (task != NO_INDEX) {
        Workflow *frame = builder->workflow;
        TaskSetting *setting = ARENA_NEW(&frame->arena, TaskSetting, 1);
        setting->folder = arena_copy_text(&frame->arena, folder);
        frame->tasks[task].setting = setting;
        frame->graph.needs[task].role = ROLE_SUBFLOW;
        builder_set_kind(builder, task, "workflow");
        builder_set_command(builder, task, basename(path), strlen(basename(path)) + 1, 1);
    }
    vec_free(&whole);
    free(folder);
    return task != NO_INDEX ? 0
                            : error_set(error, ERROR_INPUT,
                                        "%s is named twice, and would overwrite its own outputs", path);
}

Workflow *company_frame(const Arrivals *arrivals, const char *list_path, Error *error)
{
    char *folder = real_folder_of(list_path ? list_path : arrivals->list.items[0].path, error);
    if (!folder)
        return NULL;
    WorkflowBuilder builder;
    Names files = {0};
    builder_begin(&builder, list_path ? basename(list_path) : SEVERAL_NAME, "list", folder);
    builder_source(&builder, list_path ? list_path : SEVERAL_NAME);
    int result = 0;
    for (size_t i = 0; result == 0 && i < arrivals->list.count; i++)
        result = add_member(&builder, arrivals->list.items[i].path, &files, error);
    names_free(&files);
    free(folder);
    if (result < 0)
        builder_abandon(&builder);
    return result < 0 ? NULL : builder_finish(&builder);
}

char *company_name(const Arrivals *arrivals)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < arrivals->list.count; i++)
        hash = hash_bytes(hash, arrivals->list.items[i].path, strlen(arrivals->list.items[i].path));
    return text_format("workflows-%08" PRIx32, (uint32_t)hash);
}

int company_take_folders(Company *company, const Workflow *frame, Error *error)
{
    Names folders = {0};
    int result = 0;
    names_intern(&folders, frame->folder);
    for (uint32_t task = 0; result == 0 && company->arrivals && task < frame->graph.task_count; task++) {
        const char *folder = frame->tasks[task].setting->folder;
        if (names_intern(&folders, folder) <= company->workplaces.count)
            continue;
        vec_push(&company->workplaces, WORKPLACE_CLOSED);
        result = workplace_open(&company->workplaces.items[company->workplaces.count - 1], folder, error);
    }
    names_free(&folders);
    return result;
}

void company_free(Company *company)
{
    for (size_t i = 0; i < company->workplaces.count; i++)
        workplace_close(&company->workplaces.items[i]);
    vec_free(&company->workplaces);
    tenants_free(&company->tenants);
    names_free(&company->begun);
}

static int refuse_shared_outputs(const Workflow *member, Names *outputs, Error *error)
{
    size_t earlier = outputs->list.count;
    Text path = {0};
    int result = 0;
    for (uint32_t i = 0; result == 0 && i < member->outputs.start[member->graph.task_count]; i++)
        if (names_intern(outputs, path_join(&path, member->folder,
                                            names_at(&member->file_names, member->outputs.items[i]))) <
            earlier)
            result = error_set(error, ERROR_INPUT, "another of the workflows also writes %s", path.items);
    vec_free(&path);
    return result;
}

int company_check(Live *live, const Workflow *frame, Error *error)
{
    const Arrivals *arrivals = live->company.arrivals;
    Names outputs = {0};
    int result = 0;
    for (uint32_t task = 0; result == 0 && task < frame->graph.task_count; task++) {
        const Arrival *arrival = &arrivals->list.items[task];
        Workflow *member = subflows_read(live, frame, task, error);
        Goal goal = goal_of_arrival(arrival, &live->setup);
        if (member && refuse_shared_outputs(member, &outputs, error) == 0)
            tenants_add(&live->company.tenants, arrival->path, workflow_task_count(member), &goal,
                        live->waiting->starts.count ? live->waiting->starts.items[task]
                                                    : (Start){.at_s = arrival->at_s});
        else
            result = error_prefix(error, "%s", arrival->path);
        workflow_destroy(member);
    }
    names_free(&outputs);
    setup_for_several(&live->setup, &live->company.tenants);
    return result;
}

bool company_had_begun(const Company *company, const char *path)
{
    return names_find(&company->begun, path) != NO_INDEX;
}

void company_resume(Live *live)
{
    Tenants *tenants = &live->company.tenants;
    const char *id = tenants->list.count ? checkpoints_last_run(live->checkpoints) : NULL;
    StoredRun *run = id ? stored_open(id, &(Error){0}) : NULL;
    Tenants earlier = run ? stored_tenants(run) : (Tenants){0};
    for (size_t i = 0; i < earlier.list.count; i++)
        if (!isnan(earlier.list.items[i].arrived_s))
            names_intern(&live->company.begun, earlier.list.items[i].name);
    for (size_t i = 0; i < tenants->list.count; i++)
        if (company_had_begun(&live->company, tenants->list.items[i].name))
            tenants->list.items[i].start.at_s = 0;
    tenants_free(&earlier);
    stored_close(run);
}

// NO_INDEX for the frame.
static uint32_t member_of(const Live *live, uint32_t workflow)
{
    const FlowOrigin *origin = &live->flows.items[workflow].origin;
    while (origin->depth > 1)
        origin = &live->flows.items[origin->workflow].origin;
    return origin->depth ? origin->task : NO_INDEX;
}

Goal company_goal(const Live *live, uint32_t workflow)
{
    uint32_t member = live->company.arrivals ? member_of(live, workflow) : NO_INDEX;
    if (member == NO_INDEX)
        return live->setup.goal;
    const Tenant *tenant = &live->company.tenants.list.items[member];
    Goal goal = goal_from_start(tenant->goal, &tenant->start);
    goal.deadline_s -= us_to_seconds(live->now_us) - tenant->arrived_s;
    goal.budget_j -= tenant_joules(tenant);
    return goal;
}

double company_spare_s(const Live *live, uint32_t workflow)
{
    uint32_t member = !live->company.arrivals ? 0
                      : workflow == NO_INDEX  ? NO_INDEX
                                              : member_of(live, workflow);
    return member < live->waiting->starts.count ? live->waiting->starts.items[member].spare_s : 0;
}

const char *company_name_of(const Live *live, uint32_t workflow)
{
    uint32_t member = live->company.arrivals && workflow != NO_INDEX ? member_of(live, workflow) : NO_INDEX;
    return member == NO_INDEX ? NULL : live->company.tenants.list.items[member].name;
}

void company_note_finish(Live *live, uint32_t workflow)
{
    double stock_j = controller_stock_share_j(live->controller, workflow);
    if (isnan(stock_j) || !live_is_pooled(live) || !live->pins)
        return;
    Tenant *tenant = &live->company.tenants.list.items[member_of(live, workflow)];
    tenant->stock_j = fmax(tenant->stock_j, 0) + stock_j;
}

// Brings each workflow's tasks' joules up to date, and gives the run's account.
static Account settle(Live *live)
{
    Tenants *tenants = &live->company.tenants;
    for (size_t i = 0; i < tenants->list.count; i++)
        tenants->list.items[i].tasks_j = 0;
    for (uint32_t workflow = 1; tenants->list.count && workflow < live->announced; workflow++)
        tenants->list.items[member_of(live, workflow)].tasks_j +=
            ledger_workflow_joules(live->ledger, workflow);
    return ledger_account(live->ledger, NO_INDEX);
}

bool company_admits(const Live *live, const Action *opening)
{
    return !live->company.arrivals || opening->workflow > 0 ||
           us_from_seconds(live->company.tenants.list.items[opening->task].start.at_s) <= live->now_us;
}

void company_note_arrival(Live *live, const FlowOrigin *origin)
{
    if (!live->company.arrivals || origin->depth != 1)
        return;
    Tenants *tenants = &live->company.tenants;
    ledger_settle(live->ledger, NO_INDEX, live->now_us);
    Account pool = settle(live);
    tenants_arrive(tenants, origin->task, &pool, us_to_seconds(live->now_us));
    record_tenant(live->record, tenants, origin->task);
}

int company_await(void *context, int64_t now_us, int64_t *next_us, Error *error)
{
    (void)error;
    Live *live = context;
    const Tenants *tenants = &live->company.tenants;
    *next_us = NEVER_US;
    for (size_t i = 0; i < tenants->list.count && !live->signals_heeded; i++) {
        const Tenant *tenant = &tenants->list.items[i];
        if (isnan(tenant->arrived_s) && isnan(tenant->ended_s) &&
            us_from_seconds(tenant->start.at_s) < *next_us)
            *next_us = us_from_seconds(tenant->start.at_s);
    }
    live->is_urgent |= *next_us <= now_us;
    return 0;
}

void company_observe(Live *live, const Observation *seen)
{
    bool succeeded = seen->code == OUTCOME_SUCCEEDED;
    if (!live->company.arrivals || seen->workflow > 0 || seen->kind != OBSERVED_TASK_ENDED)
        return;
    Tenants *tenants = &live->company.tenants;
    ledger_settle(live->ledger, NO_INDEX, seen->time_us);
    Account pool = settle(live);
    RunState state = succeeded ? RUN_SUCCEEDED : seen->code == OUTCOME_CANCELLED ? RUN_STOPPED : RUN_FAILED;
    tenants_end(tenants, seen->task, state, &pool, us_to_seconds(seen->time_us));
    record_tenant(live->record, tenants, seen->task);
    // The frame's tasks are none of the user's.
    live->replaced.done += succeeded;
    live->replaced.failed += !succeeded && seen->code != OUTCOME_CANCELLED;
}

void company_close(Live *live, RunState state)
{
    Tenants *tenants = &live->company.tenants;
    settle(live);
    for (Tenant *tenant = tenants->list.items; tenant < tenants->list.items + tenants->list.count; tenant++) {
        tenant->state = tenant->state == RUN_GOING ? state : tenant->state;
        // With no choice of nodes, the run is its own stock schedule.
        if (!isnan(tenant->goal.save) && isnan(tenant->stock_j))
            tenant->stock_j = tenant_joules(tenant);
    }
    record_tenants(live->record, tenants);
}
