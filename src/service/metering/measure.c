#include "service/metering/measure.h"

#include <string.h>
#include <unistd.h>

#include "base/system/clock.h"
#include "format/command.h"
#include "format/settings/settings.h"
#include "lever/lever.h"
#include "meter/bench.h"
#include "profiler/lodging.h"
#include "record/points.h"
#include "record/profile.h"
#include "report/measure/measure.h"
#include "service/fit/sweep.h"
#include "service/metering/notes.h"
#include "service/metering/rig.h"
#include "service/profile/profiler.h"

#define SAVE_EVERY_US (30 * SECOND_US)

typedef struct {
    const MeasureRequest *request;
    Measured *measured;
    Settings *settings;
    Cluster machine;
    Rig rig;
    Bench bench;
    Record *record; // NULL if it cannot be kept, which is no reason not to run the command
    int64_t origin_us, saved_us;
    bool has_started; // any command
    const Lever *lever;
    Positions positions;
    Changes *changes;
    VEC(char *const *) commands; // for each variant
    Points points;
} Session;

static void add_variant(Session *session, char *const *argv, const char *shown, const char *setting)
{
    vec_push(&session->commands, argv);
    vec_push(&session->measured->comparison.variants, (Variant){.command = shown, .setting = setting});
}

static const char *show_command(char *const *argv, Arena *arena)
{
    Text words = {0};
    Task task = {0};
    for (; argv[task.word_count]; task.word_count++)
        text_add_bytes(&words, argv[task.word_count], strlen(argv[task.word_count]) + 1);
    task.command = words.items;
    char *text = command_text(&task);
    const char *kept = arena_copy_text(arena, text);
    free(text);
    vec_free(&words);
    return kept;
}

static int sweep_variants(Session *session, Error *error)
{
    Comparison *comparison = &session->measured->comparison;
    char ***commands = sweep_expand(session->request->sweeps.items, session->request->sweeps.count,
                                    session->commands.items[0], comparison, &session->measured->arena, error);
    session->commands.count = 0;
    for (size_t i = 0; commands && i < comparison->variants.count; i++)
        vec_push(&session->commands, commands[i]);
    return commands ? 0 : -1;
}

static int list_variants(Session *session, Error *error)
{
    const MeasureRequest *request = session->request;
    Arena *arena = &session->measured->arena;
    const char *setting = request->lever ? "as found" : NULL;
    if (request->argv)
        add_variant(session, request->argv, show_command(request->argv, arena), setting);
    for (size_t i = 0; i < request->scripts.count; i++) {
        const char *words[] = {"/bin/sh", "-c", request->scripts.items[i], NULL};
        add_variant(session, memcpy(ARENA_NEW(arena, char *, COUNT_OF(words)), words, sizeof words), words[2],
                    setting);
    }
    if (session->commands.count == 0)
        return error_set(error, ERROR_INPUT, "there is no command to measure");
    session->measured->summary.name = session->measured->comparison.variants.items[0].command;
    if (!request->lever)
        return request->sweeps.count ? sweep_variants(session, error) : 0;
    // What a dead wattflow left must be put back before the positions are worked out from it.
    session->lever = lever_choose(request->lever, session->settings->levers, error);
    session->changes = session->lever ? changes_open(LEVER_JOURNAL, lever_undo, error) : NULL;
    if (!session->changes || session->lever->list(arena, &session->positions, error) < 0)
        return -1;
    for (size_t i = 0; i < session->positions.count; i++)
        add_variant(session, session->commands.items[0],
                    session->measured->comparison.variants.items[0].command,
                    session->positions.items[i].label);
    return 0;
}

static void lose_record(Session *session)
{
    record_destroy(session->record);
    session->record = NULL;
}

static void save_samples(Session *session)
{
    session->saved_us = clock_steady_us();
    if (rig_record_samples(&session->rig, session->record, session->origin_us, &session->measured->mishap) <
        0)
        lose_record(session);
}

static void on_tick(void *context)
{
    Session *session = context;
    if (clock_steady_us() - session->saved_us > SAVE_EVERY_US)
        save_samples(session);
}

static void record_moments(Session *session, const Trial *trial)
{
    int64_t *times_us = NEW(int64_t, trial->moments.count);
    double *values = NEW(double, trial->moments.count);
    for (const MomentField *field = moment_fields; field->name && session->record; field++) {
        bool known = false;
        for (size_t i = 0; i < trial->moments.count; i++) {
            times_us[i] =
                trial->start_us - session->origin_us + us_from_seconds(trial->moments.items[i].time_s);
            values[i] = moment_value(&trial->moments.items[i], field);
            known |= !isnan(values[i]);
        }
        SampleBlock block = {0, field->name, field->unit, times_us, values, known ? trial->moments.count : 0};
        if (record_samples(session->record, &block, &session->measured->mishap) < 0)
            lose_record(session);
    }
    free(values);
    free(times_us);
}

// Beside other tasks or ranks that profile themselves, the machine's energy must not be counted by each.
static void keep_profile(Session *session, const Trial *trial, Profile *profile)
{
    if (session->request->task_folder || lodging_is_in_rank())
        profile_rescale(profile, trial->energy.tasks_j);
    if (!session->request->task_folder && lodging_is_in_rank())
        profile_note(profile,
                     "each rank profiled itself, so this is only its share of what the node drew above idle");
    profile_add(&session->measured->profile, profile);
}

static void keep_trial(Session *session, Variant *variant, Trial *trial, Profile *profile)
{
    if (session->request->watch)
        keep_profile(session, trial, profile);
    if (trial->exit_status == 0 && !trial->stop_signal)
        sweep_add_point(&session->points, &session->measured->comparison, variant, trial, profile);
    Summary *summary = &session->measured->summary;
    summary->tasks++;
    *(trial->exit_status == 0 ? &summary->done : &summary->failed) += 1;
    summary->makespan_s += trial->seconds;
    account_add(&summary->energy, &trial->energy);
    components_add(&session->measured->components, &trial->components);
    record_moments(session, trial);
    for (size_t i = 0; i < trial->moments.count; i++) {
        const char **governor = &trial->moments.items[i].governor;
        *governor = *governor ? arena_copy_text(&session->measured->arena, *governor) : NULL;
    }
    if (variant->trials.count > 0)
        vec_free(&variant->trials.items[variant->trials.count - 1].moments);
    vec_push(&variant->trials, *trial);
}

// Returns 1 to go on, 0 if the series is over, or -1.
static int run_variant(Session *session, size_t index, bool is_warmup, Error *error)
{
    Measured *measured = session->measured;
    int pending = bench_pending_signal(&session->bench);
    if (pending) {
        measured->summary.state = RUN_STOPPED;
        measured->exit_status = 128 + pending;
        return 0;
    }
    if (session->lever && index > 0 &&
        session->lever->set(session->changes, &session->positions.items[index - 1], error) < 0)
        return -1;
    Trial trial;
    Profile profile = {0};
    char *const *argv = session->commands.items[index];
    int result = session->request->watch
                     ? profiler_run(&session->bench, session->request->watch, argv, &trial, &profile, error)
                     : bench_run(&session->bench, argv, &trial, error);
    session->has_started |= result == 0;
    measured->signal = trial.signal;
    measured->exit_status = trial.exit_status;
    if (trial.stop_signal || trial.exit_status)
        measured->summary.state = trial.stop_signal ? RUN_STOPPED : RUN_FAILED;
    bool goes_on = measured->summary.state == RUN_SUCCEEDED;
    if (result == 0 && (!is_warmup || !goes_on))
        keep_trial(session, &measured->comparison.variants.items[index], &trial, &profile);
    else
        trial_free(&trial);
    profile_free(&profile);
    if (result == 0 && session->lever && goes_on && trial.energy.basis == BASIS_MODELLED)
        return error_set(
            error, ERROR_FAILED,
            "no meter read this machine, and the model knows nothing of this lever; see 'wattflow doctor'");
    return result < 0 || (session->changes && changes_undo(session->changes, error) < 0) ? -1 : goes_on;
}

// The variants take turns, so that a machine that warms up or gets busy treats all alike.
static int run_series(Session *session, Error *error)
{
    const MeasureRequest *request = session->request;
    session->bench = (Bench){session->rig.monitor, session->machine.nodes, &session->measured->arena, on_tick,
                             .context = session};
    bench_open(&session->bench);
    session->origin_us = session->saved_us = clock_steady_us();
    int result = 1;
    for (uint64_t round = 0; round < (uint64_t)request->warmups + request->repeats && result > 0; round++)
        for (size_t i = 0; i < session->commands.count && result > 0; i++)
            result = run_variant(session, i, round < request->warmups, error);
    bench_close(&session->bench);
    return result < 0 ? -1 : 0;
}

static void close_record(Session *session)
{
    Measured *measured = session->measured;
    Summary *summary = &measured->summary;
    if (!session->has_started) {
        record_discard(session->record);
        session->record = NULL;
        return;
    }
    save_samples(session);
    if (session->request->task_folder) {
        char *path =
            text_format("%s/%d-%lld", session->request->task_folder, getpid(), (long long)session->origin_us);
        profile_save(&measured->profile, path, &measured->mishap);
        free(path);
    }
    if (!session->record)
        return;
    record_components(session->record, &measured->components);
    record_points(session->record, &session->points);
    if (session->request->watch && summary->tasks > 0)
        record_profile(session->record, &measured->profile, &measured->mishap);
    if (record_finish(session->record, summary, &measured->mishap) == 0)
        summary->run = arena_copy_text(&measured->arena, summary->run);
    else
        summary->run = NULL;
}

static int run_session(Session *session, Error *error)
{
    Measured *measured = session->measured;
    Summary *summary = &measured->summary;
    uint32_t local = settings_add_local_node(session->settings);
    session->machine = session->settings->cluster;
    session->machine.nodes += local;
    session->machine.node_count = 1;
    session->rig.is_hasty = session->request->watch != NULL;
    if (rig_open(&session->rig, &session->machine, 0, error) < 0 || list_variants(session, error) < 0)
        return -1;
    if (session->lever && !monitor_watches(session->rig.monitor, 0))
        return error_set(
            error, ERROR_INPUT,
            "tuning needs a meter, since the model knows nothing of this lever; see 'wattflow doctor'");
    summary->began_unix_us = clock_unix_us();
    if (!session->request->task_folder)
        session->record = record_create(&(RecordStart){summary->verb, summary->name, &session->machine, NULL},
                                        &measured->mishap);
    int result = run_series(session, error);
    if (result < 0)
        summary->state = RUN_FAILED;
    summary->energy_note = note_on_energy(
        &measured->components, note_on_model(session->settings, session->machine.nodes, &measured->arena),
        &measured->arena);
    if (summary->energy.basis != BASIS_MEASURED)
        measured->hint = session->rig.set.hint;
    close_record(session);
    return result;
}

int measure(const MeasureRequest *request, Measured *measured, Error *error)
{
    *measured = (Measured){
        .summary = {.verb = request->verb, .state = RUN_SUCCEEDED, .goal_met = true},
        .comparison = {.lever = request->lever, request->slowdown, request->work, request->work_unit}};
    Session session = {request, measured,
                       .settings = request->task_folder ? settings_parse("no settings", "", error)
                                                        : settings_load(request->cluster_path, error)};
    int result = session.settings ? run_session(&session, error) : -1;
    Error later;
    if (changes_close(session.changes, &later) < 0) {
        *error = later;
        measured->exit_status = 0;
        result = -1;
    }
    rig_close(&session.rig);
    record_destroy(session.record);
    settings_destroy(session.settings);
    vec_free(&session.positions);
    vec_free(&session.commands);
    points_free(&session.points);
    return result;
}

void measured_free(Measured *measured)
{
    for (size_t i = 0; i < measured->comparison.variants.count; i++) {
        Variant *variant = &measured->comparison.variants.items[i];
        for (size_t trial = 0; trial < variant->trials.count; trial++)
            trial_free(&variant->trials.items[trial]);
        vec_free(&variant->trials);
    }
    vec_free(&measured->comparison.variants);
    vec_free(&measured->components);
    profile_free(&measured->profile);
    arena_free(&measured->arena);
}
