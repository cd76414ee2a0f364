#include <poll.h>

#include "base/dates.h"
#include "base/system/clock.h"
#include "format/flatten.h"
#include "format/workflow_reader.h"
#include "record/learned.h"
#include "service/run/here.h"
#include "service/run/live.h"
#include "service/run/signals.h"

enum {
    LONGEST_NAP_MS = 5000 // the clock may be set, or the machine suspended
};

static Workflow *read_flat(const Live *live, const char *path, Error *error)
{
    Text assumed = {0};
    Workflow *workflow = workflow_read(path, error);
    workflow = workflow ? workflow_flatten(workflow, &assumed, error) : NULL;
    vec_free(&assumed);
    if (workflow && !live_is_pooled(live))
        here_fit_tasks(live->settings->cluster.nodes, workflow);
    return workflow;
}

static void tell_starts(const Live *live, const Waiting *waiting)
{
    for (size_t i = 0; i < waiting->starts.count; i++) {
        const char *name = live->company.arrivals ? live->company.arrivals->list.items[i].path : NULL;
        if (name && company_had_begun(&live->company, name))
            continue;
        Text sentence = {0};
        deferral_describe(&sentence, live->request->aim, name, &waiting->starts.items[i]);
        aside_notify(&live->aside, "%s", text_string(&sentence));
        vec_free(&sentence);
    }
}

int waiting_plan(Live *live, Waiting *waiting, Error *error)
{
    const Arrivals *several = live->company.arrivals;
    const Arrival *arrivals =
        several ? several->list.items : &(Arrival){live->request->path, .goal = GOAL_UNSTATED};
    size_t count = several ? several->list.count : 1;
    if (live_is_pooled(live) && (site_is_crowded(&live->site) || live->batch == &engine_slurm_steps)) {
        aside_notify(&live->aside, "nothing waits for a lower rate, since the room may not be there later");
        return 0;
    }
    for (size_t i = 0; i < count; i++)
        vec_push(&waiting->starts, several ? live->company.tenants.list.items[i].start : (Start){0});
    Deferral deferral = {
        live->request->aim, live->settings, &live->request->choices, live_is_pooled(live), {0}};
    Priors *priors = NEW(Priors, count);
    Workflow *workflow;
    for (size_t i = 0; i < count && (workflow = read_flat(live, arrivals[i].path, error)); i++) {
        priors[i] = learned_priors(&live->lessons, workflow, &live->settings->cluster);
        vec_push(&deferral.candidates,
                 (Candidate){workflow, &priors[i], true, &arrivals[i], &waiting->starts.items[i],
                             company_had_begun(&live->company, arrivals[i].path)});
    }
    double wait_s = 0;
    int64_t now_us = clock_unix_us();
    int result = deferral.candidates.count == count ? deferral_choose(&deferral, &wait_s, error) : -1;
    waiting->until_unix_us = wait_s > 0 ? now_us + us_from_seconds(wait_s) : 0;
    if (result == 0)
        tell_starts(live, waiting);
    for (size_t i = 0; i < deferral.candidates.count; i++) {
        workflow_destroy((Workflow *)deferral.candidates.items[i].workflow);
        priors_free(&priors[i]);
    }
    free(priors);
    vec_free(&deferral.candidates);
    return result;
}

// A wait that ran over counts against the deadlines, and first against the time that was to be left unused.
static void note_overrun(Waiting *waiting)
{
    double over_s = fmax(us_to_seconds(clock_unix_us() - waiting->until_unix_us), 0);
    for (Start *start = waiting->starts.items; start < waiting->starts.items + waiting->starts.count;
         start++) {
        double late_s = fmax(over_s - start->at_s, 0);
        start->at_s = fmax(start->at_s - over_s, 0);
        start->delay_s += late_s;
        start->spare_s = fmax(start->spare_s - late_s, 0);
    }
}

int waiting_pass(const Live *live, const Summary *summary, Waiting *waiting, Error *error)
{
    static const Cluster no_nodes = {0};
    struct pollfd wake = {.fd = signals_catch(error), .events = POLLIN};
    if (wake.fd < 0 ||
        !(waiting->record = record_create(&(RecordStart){"run", summary->name, &no_nodes, NULL}, error)))
        return -1;
    live_record_process(waiting->record);
    char *note = text_format("until the work starts, at %s UTC", date_show(waiting->until_unix_us).text);
    int result =
        record_progress(waiting->record, &(Summary){.tasks = summary->tasks, .energy_note = note}, error);
    free(note);
    const RunListener *listener = &live->request->listener;
    if (result == 0 && listener->begun)
        listener->begun(listener->context, record_id(waiting->record), record_folder(waiting->record));
    for (int64_t left_us;
         result == 0 && !signals_count() && (left_us = waiting->until_unix_us - clock_unix_us()) > 0;)
        poll(&wake, 1, left_us / 1000 < LONGEST_NAP_MS ? (int)(left_us / 1000) + 1 : LONGEST_NAP_MS);
    note_overrun(waiting);
    return result;
}

int waiting_give_up(Waiting *waiting, RunResult *result, Error *error)
{
    Summary *summary = &result->summary;
    result->signal = signals_first();
    summary->state = result->signal ? RUN_STOPPED : RUN_FAILED;
    int status = record_finish(waiting->record, summary, error);
    summary->run = arena_copy_text(&result->arena, summary->run);
    return status;
}
