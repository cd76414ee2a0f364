#include "service/run/run.h"

#include <unistd.h>

#include "engine/batch/scripts.h"
#include "engine/local/local.h"
#include "engine/local/survivors.h"
#include "format/settings/settings.h"
#include "format/workflow_reader.h"
#include "record/tenants.h"
#include "service/check/check.h"
#include "service/recording.h"
#include "service/run/here.h"
#include "service/run/live.h"
#include "service/run/signals.h"

static void tell_warnings(const Live *live, const Problems *problems)
{
    for (size_t i = 0; i < problems->list.count; i++) {
        char *warning = problem_describe(&problems->list.items[i]);
        aside_notify(&live->aside, "%s", warning);
        free(warning);
    }
}

static int fit_to_this_machine(Live *live, Workflow *workflow, Error *error)
{
    const RunRequest *request = live->request;
    live->energy_note = here_choose_node(live->settings, request->jobs);
    check_workflow(workflow, &live->settings->cluster);
    if (problems_refuse(&workflow->problems, PROBLEM_UNSUPPORTED, error) < 0)
        return -1;
    live->whole_node = live->settings->cluster.nodes[0];
    here_narrow(live->settings, workflow, request->jobs);
    live->setup = choices_to_setup(&request->choices, live->settings, local_traits);
    return 0;
}

static int fit_to_pool(Live *live, Workflow *workflow, Error *error)
{
    if (pooled_open(live, live->batch->system, NULL, workflow, error) < 0)
        return -1;
    pooled_check(live, workflow);
    return problems_refuse(&workflow->problems, PROBLEM_UNSUPPORTED, error);
}

int live_create_controller(Live *live, Error *error)
{
    ControllerSetup setup = live->setup;
    if (live->request->advises && adviser_open(&live->adviser, &setup, error) < 0)
        return -1;
    live->controller = controller_create(&setup, error);
    return live->controller ? 0 : -1;
}

static int fit_to_nodes(Live *live, Workflow *workflow, Error *error)
{
    live->settings = settings_load(live->request->choices.cluster_path, error);
    if (!live->settings || (live->batch ? fit_to_pool : fit_to_this_machine)(live, workflow, error) < 0)
        return -1;
    if (live->company.arrivals && company_check(live, workflow, error) < 0)
        return -1;
    if (!live->waiting->starts.count)
        tell_warnings(live, &workflow->problems);
    else if (!live->company.arrivals)
        live->setup.goal = goal_from_start(live->setup.goal, live->waiting->starts.items);
    live->metering =
        metering_start(&live->settings->cluster, live->batch ? TASKS_IN_OUR_JOBS : TASKS_BELOW_LAUNCHER,
                       &live->aside, error);
    return live->metering ? live_create_controller(live, error) : -1;
}

// Nothing of an earlier run is alive on this machine afterwards.
static int take_over_folder(Live *live, const Workflow *workflow, Error *error)
{
    const RunRequest *request = live->request;
    if (workplace_open(&live->workplace, workflow->folder, error) < 0 ||
        company_take_folders(&live->company, workflow, error) < 0)
        return -1;
    if (!live->batch && scripts_refuse_leftovers(workflow->folder, request->path, error) < 0)
        return -1;
    if (kin_find(&live->kin, &live->workplace, workflow->folder, request->path, &live->aside, error) < 0)
        return -1;
    char *path = workplace_checkpoints(live->workplace.key, workplace_key(basename(request->path)));
    live->checkpoints =
        checkpoints_open(path, live->workplace.folder_fd, request->mode == START_AFRESH, error);
    free(path);
    if (!live->checkpoints)
        return error->kind == ERROR_INPUT
                   ? -1
                   : error_prefix(error, "cannot tell what earlier runs did (--fresh starts over)");
    if (request->mode == START_IF_FINISHED && checkpoints_are_unfinished(live->checkpoints))
        return error_set(error, ERROR_INPUT,
                         "run %s of %s is unfinished; add --resume to continue it, or --fresh to start over",
                         checkpoints_last_run(live->checkpoints), request->path);
    if (live->kin.had_note && !checkpoints_last_run(live->checkpoints))
        checkpoints_cast_doubt(live->checkpoints);
    if (checkpoints_doubt(live->checkpoints, ANY_TIME))
        aside_notify(&live->aside,
                     "after a reboot or damage, not all is known of what the last run did, so tasks may run "
                     "again; files that they do not declare stay as they are");
    else if (request->mode == START_RESUMING && !checkpoints_last_run(live->checkpoints))
        aside_notify(&live->aside, "no earlier run of %s is known in this folder, so every task runs%s",
                     request->path, live->kin.others.count ? "" : " on the files as they are");
    if (request->mode == START_RESUMING && !live->waiting->starts.count)
        company_resume(live);
    int survivors = survivors_end(live->workplace.roster_path, &live->quiet_unix_us, error);
    if (survivors > 0)
        aside_notify(&live->aside, "ended %d process%s that an earlier run had left running", survivors,
                     survivors == 1 ? "" : "es");
    for (size_t i = 0; i < live->kin.others.count; i++)
        checkpoints_borrow(live->checkpoints, live->kin.others.items[i], live->quiet_unix_us);
    return survivors < 0 ? -1 : 0;
}

void live_record_process(Record *record)
{
    char *process = process_identity(getpid());
    record_text(record, "process", process);
    free(process);
}

int live_open_books(Live *live, const Workflow *workflow, Error *error)
{
    const Cluster *cluster = &live->settings->cluster;
    const char *verb = live_is_steering(live) ? "steer" : "run";
    live->ledger = ledger_create(cluster);
    live->record = live->waiting->record;
    live->waiting->record = NULL;
    if (live->record)
        record_begin(live->record, cluster, live->ledger);
    else if (!(live->record =
                   record_create(&(RecordStart){verb, workflow->name, cluster, live->ledger}, error)))
        return -1;
    metering_attach(live->metering, live->ledger, live->record, live->energy_note);
    live->aside.run_id = record_id(live->record);
    live->aside.run_folder = record_folder(live->record);
    recording_keep_setup(live->record, &live->setup, live->settings);
    record_tenants(live->record, &live->company.tenants);
    live_record_process(live->record);
    record_number(live->record, "advises", live->request->advises);
    record_text(live->record, "engine",
                live_is_steering(live) ? "dagman"
                : live->batch          ? live->batch->system->name
                                       : "local");
    return 0;
}

static int open_checkpoints(Live *live, Error *error)
{
    bool resumes = live->request->mode == START_RESUMING;
    record_text(live->record, "resumes", resumes ? checkpoints_last_run(live->checkpoints) : NULL);
    return checkpoints_begin(live->checkpoints, record_id(live->record), resumes, error) < 0
               ? -1
               : kin_note_unfinished(&live->kin, error);
}

static Engine *local_engine(Live *live, Error *error)
{
    LocalSetup setup = {
        .node = live->settings->cluster.nodes,
        .lock_fd = live->workplace.folder_fd,
        .roster_path = live->workplace.roster_path,
        .run_id = record_id(live->record),
        .wake_fd = signals_catch(error),
        .on_output = attempt_keep_output,
        .context = live,
    };
    return setup.wake_fd < 0 ? NULL : local_create(&setup, error);
}

// The workflow is the caller's, even if this fails.
static int get_ready(Live *live, const char *list_path, Workflow **workflow, Error *error)
{
    const Arrivals *arrivals = live->company.arrivals;
    *workflow = arrivals ? company_frame(arrivals, list_path, error)
                         : workflow_read_as_is(live->request->path, error);
    live->replaced.task_count = arrivals ? (uint32_t)arrivals->list.count : 0;
    if (!*workflow || profiling_check(live, *workflow, error) < 0 || fit_to_nodes(live, *workflow, error) < 0)
        return -1;
    return take_over_folder(live, *workflow, error);
}

static int begin(Live *live, const char *list_path, Error *error)
{
    Workflow *workflow;
    if (get_ready(live, list_path, &workflow, error) == 0 && live_open_books(live, workflow, error) == 0 &&
        open_checkpoints(live, error) == 0)
        live->engine = live->batch ? pooled_engine(live, workflow, error) : local_engine(live, error);
    if (live->engine)
        return live_add_workflow(live, workflow, &(FlowOrigin){.earlier = NO_INDEX}, error);
    workflow_destroy(workflow);
    return -1;
}

static void stop_engine(Live *live)
{
    if (live->engine)
        live->engine->ops->destroy(live->engine);
    live->engine = NULL;
}

static void judge(const Live *live, RunResult *result)
{
    Summary *summary = &result->summary;
    const Tenants *tenants = &live->company.tenants;
    result->allowed = (Allowance){NAN, NAN};
    result->broke_cap = live->broke_cap;
    summary->goal_met = !live->broke_cap;
    for (size_t i = 0; i < tenants->list.count; i++)
        summary->goal_met &= tenant_meets_goal(&tenants->list.items[i]);
    if (tenants->list.count)
        return;
    ControllerStatus status = controller_status(live->controller);
    // With no choice of nodes, the run is its own stock schedule.
    bool is_stock = !live_is_pooled(live) || !live->pins;
    Goal goal = live->setup.goal;
    goal.deadline_s += company_spare_s(live, 0);
    result->allowed = goal_allowance(&goal, is_stock ? summary->makespan_s : status.stock_s,
                                     is_stock ? summary->energy.total_j : status.stock_j);
    summary->goal_met &= summary_is_within(summary, result->allowed);
}

static int close_books(Live *live, RunResult *result, Error *error)
{
    Summary *summary = &result->summary;
    result->signal = summary->state == RUN_STOPPED ? signals_first() : 0;
    profiling_finish(live);
    company_close(live, summary->state);
    judge(live, result);
    result->tenants = live->company.tenants;
    live->company.tenants = (Tenants){0};
    if ((live->checkpoints &&
         checkpoints_end(live->checkpoints, summary->state == RUN_SUCCEEDED, error) < 0) ||
        record_finish(live->record, summary, error) < 0)
        return -1;
    if (summary->state == RUN_SUCCEEDED)
        kin_note_finished(&live->kin);
    summary->run = arena_copy_text(&result->arena, summary->run);
    summary->name = arena_copy_text(&result->arena, summary->name);
    summary->energy_note = arena_copy_text(&result->arena, summary->energy_note);
    return 0;
}

static int run_to_end(Live *live, RunResult *result, Error *error)
{
    const RunListener *listener = &live->request->listener;
    if (listener->begun)
        listener->begun(listener->context, record_id(live->record), record_folder(live->record));
    int status = live_supervise(live, error);
    bool succeeded = status == 0 && live->flows.items[0].has_succeeded;
    Summary *summary = &result->summary;
    *summary = live_summary(live, succeeded ? RUN_SUCCEEDED : signals_first() ? RUN_STOPPED : RUN_FAILED);
    if (live_is_steering(live) && status == 0)
        status = steer_await_verdict(live, summary, error);
    bool leaves_jobs = live->engine->ops->is_cut_off && live->engine->ops->is_cut_off(live->engine);
    stop_engine(live);
    if (live_is_pooled(live))
        summary->restore_j += site_restore(&live->site);
    result->unrestored = live->site.unrestored;
    Error later;
    if (close_books(live, result, status == 0 ? error : &later) == 0 && status == 0)
        return 0;
    Error cause = *error;
    return error_set(error, ERROR_FAILED, "%s. %s", cause.message,
                     live_is_steering(live) ? "DAGMan goes on alone"
                     : leaves_jobs
                         ? "Its jobs are left as they are; once the queue is back, --resume takes them over"
                         : "No task is left running; once that is mended, --resume continues");
}

static void let_go_of_nodes(Live *live)
{
    stop_engine(live);
    wishes_free(&live->wishes);
    site_close(&live->site);
    metering_stop(live->metering);
}

static void let_go_of_the_rest(Live *live)
{
    arena_free(&live->dagman.arena);
    attempts_free(live);
    vec_free(&live->unreported);
    vec_free(&live->profiler_words.text);
    checkpoints_close(live->checkpoints);
    record_destroy(live->record);
    kin_free(&live->kin);
    lessons_free(&live->lessons);
    workplace_close(&live->workplace);
    company_free(&live->company);
    ledger_destroy(live->ledger);
    controller_destroy(live->controller);
    adviser_close(&live->adviser);
    live_free_flows(live);
    settings_destroy(live->settings);
}

// See waiting.h. It leaves in the summary what a run that never starts is known by.
static int wait_for_low_rate(Live trial, const char *list_path, RunResult *result, Error *error)
{
    Workflow *workflow;
    int status =
        get_ready(&trial, list_path, &workflow, error) < 0 ? -1 : waiting_plan(&trial, trial.waiting, error);
    let_go_of_nodes(&trial);
    if (status == 0 && trial.waiting->until_unix_us) {
        const Tenants *tenants = &trial.company.tenants;
        result->summary = (Summary){.verb = "run",
                                    .name = arena_copy_text(&result->arena, workflow->name),
                                    .tasks = tenants->list.count ? 0 : workflow_task_count(workflow)};
        for (size_t i = 0; i < tenants->list.count; i++)
            result->summary.tasks += tenants->list.items[i].tasks;
        status = waiting_pass(&trial, &result->summary, trial.waiting, error);
    }
    let_go_of_the_rest(&trial);
    workflow_destroy(workflow);
    return status;
}

int run_workflow(const RunRequest *request, RunResult *result, Error *error)
{
    *result = (RunResult){0};
    signals_harden();
    bool has_company = request->arrivals && request->arrivals->list.count;
    RunRequest named = *request;
    char *name = has_company && !request->path ? company_name(request->arrivals) : NULL;
    named.path = name ? name : request->path;
    Waiting waiting = {0};
    Live live = {.request = &named,
                 .company.arrivals = has_company ? request->arrivals : NULL,
                 .waiting = &waiting,
                 .batch = request->engine.batch,
                 .workplace = WORKPLACE_CLOSED,
                 .aside = {.notify = request->listener.notice, .context = request->listener.context}};
    int status = request->aim ? wait_for_low_rate(live, request->path, result, error) : 0;
    if (status == 0 && !(waiting.record && signals_count()))
        status =
            (live_is_steering(&live) ? steer_begin(&live, error) : begin(&live, request->path, error)) < 0
                ? -1
                : run_to_end(&live, result, error);
    if (waiting.record && waiting_give_up(&waiting, result, status < 0 ? &(Error){0} : error) < 0)
        status = -1;
    result->start = waiting.starts.count && !has_company ? waiting.starts.items[0] : (Start){0};
    let_go_of_nodes(&live);
    let_go_of_the_rest(&live);
    record_destroy(waiting.record);
    vec_free(&waiting.starts);
    free(name);
    return status;
}
