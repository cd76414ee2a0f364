// What wattflow keeps in its state folder. The first byte says which file the rest is. Where that is a series
// of frames, the bytes get a true checksum, so that they reach the readers behind it.
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/dates.h"
#include "base/system/places.h"
#include "harness.h"
#include "record/checkpoints.h"
#include "record/database.h"
#include "record/learned.h"
#include "record/points.h"
#include "report/export/tables.h"
#include "report/live/status.h"
#include "service/simulate/scenario.h"
#include "service/stored/explain.h"
#include "service/stored/export.h"
#include "service/stored/owners.h"
#include "service/stored/report.h"
#include "switch/logbook.h"

#define RUN "20270104-000000-0001"
#define IN_RUN "runs/" RUN "/"

static FILE *sink;
static Error error;
static Site site = {.carbon.fixed = 400, .price.fixed = 0.3, .pue = 1};

static void begin(void)
{
    setenv("WATTFLOW_STATE", harness_folder(), 1);
    const char *folders[] = {IN_RUN, "changes"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        char *path = place_in_state(folders[i], &error);
        harness_require(place_make_folder(path, &error) == 0, "a state folder can be made");
        free(path);
    }
    sink = fopen("/dev/null", "we");
}

static const char *write_frame(const char *name, const uint8_t *data, size_t size)
{
    const char *path = harness_file(name, NULL, 0);
    Journal journal;
    harness_require(journal_open(&journal, path, O_RDWR | O_CREAT, &error) == 0, "a journal can be made");
    for (size_t i = 0; i < size; i++)
        vec_push(&journal.pending, data[i]);
    harness_require(journal_flush(&journal, &error) == 0, "a journal can be written");
    journal_close(&journal);
    return path;
}

static void tell(void *context, const StoryLine *line)
{
    (void)context;
    harness_require(line->sentence, "each line has a sentence");
}

static void explain(void)
{
    Replay replay;
    if (replay_open(&replay, RUN, &error) == 0) {
        explain_steps(&replay, (Story){.tell = tell}, &error);
        TaskHistory history;
        Text output = {0};
        if (explain_task(&replay, "a", NO_INDEX, &history, &error) == 0)
            stored_output(replay.run, history.workflow, history.task, 0, 1, &output, &error);
        task_history_free(&history);
        vec_free(&output);
        if (replay.settings)
            replay_verify(&replay, &(Verification){0}, &error);
    }
    replay_close(&replay);
}

static void report(void)
{
    Report made;
    Text text = {0};
    if (report_open(&made, RUN, &site, &error) == 0) {
        report_find_alternatives(&made, SIMULATE_NEVER);
        report_to_text(&made, &text);
        json_free(report_to_json(&made, SIZE_MAX));
    }
    report_close(&made);
    vec_free(&text);
}

static void export(void)
{
    RunView view;
    Text text = {0};
    if (view_open(&view, RUN, &error) == 0) {
        for (size_t table = 0; export_table_name(table); table++) {
            Sheet sheet = {.file = sink, .format = SHEET_CSV};
            export_table(&view, table, &sheet, &error);
            sheet_finish(&sheet);
        }
        export_wfformat(&view, 0, sink, &error);
        export_perfetto(&view, sink, &error);
        json_free(export_requests(&view, request_dialects, DEFAULT_REQUEST_MARGIN, &text, &error));
    }
    view_close(&view);
    vec_free(&text);
}

// As `simulate`, and a later run of the same workflow.
static void learn(void)
{
    Scenario scenario;
    if (scenario_load(&scenario, &(ScenarioSources){.workflow = RUN, .history = RUN, .scale = 1}, &error) ==
        0) {
        learned_note(scenario.workflow, 0, &scenario.told->cluster, RUN);
        Priors priors = learned_priors(&(Lessons){0}, scenario.workflow, &scenario.told->cluster);
        priors_free(&priors);
    }
    scenario_free(&scenario);
}

// As `fit` and `report --by`.
static void total(void)
{
    OwnerTotals totals = {0};
    owners_total(&(OwnersRequest){.run = RUN, .since_unix_us = NO_TIME}, &site, &totals, &error);
    owner_totals_free(&totals);
    StoredRun *run = stored_open(RUN, &error);
    Points points = {0};
    if (run)
        stored_points(run, &points);
    points_free(&points);
    stored_close(run);
}

static void show_status(void)
{
    Arena arena = {0};
    Glance glance;
    Text text = {0};
    Status status = {.glance = glance_read(&glance, RUN) ? &glance : NULL};
    store_summary(RUN, &arena, &status.summary, &error);
    status_to_text(&status, MOST_GLANCED, &text);
    json_free(status_to_json(&status));
    vec_free(&text);
    glance_free(&glance);
    arena_free(&arena);
}

static void resume(const char *path)
{
    Checkpoints *log = checkpoints_open(path, AT_FDCWD, false, &error);
    if (log)
        checkpoints_find(log, 0);
    checkpoints_close(log);
}

// It is only read: nothing is put back.
static void read_node_journal(const uint8_t *data, size_t size)
{
    char name[64 + HOST_NAME_MAX] = "changes/" LOGBOOK_PREFIX "0@";
    gethostname(name + strlen(name), HOST_NAME_MAX);
    harness_file(name, data, size);
    logbook_close(logbook_open(LOGBOOK_PREFIX "0", false, &error), false);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct {
        char letter;
        void (*read)(void);
    } readers[] = {{'e', explain}, {'r', report}, {'x', export},
                   {'l', learn},   {'o', total},  {'s', show_status}};
    if (!sink)
        begin();
    if (size-- == 0)
        return 0;
    char letter = (char)*data++;
    const char *files[] = {IN_RUN JOURNAL_FILE, IN_RUN DATABASE_FILE, IN_RUN TOTALS_FILE, IN_RUN GLANCE_FILE};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        harness_file(files[i], NULL, 0);
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if (letter == readers[i].letter) {
            write_frame(IN_RUN JOURNAL_FILE, data, size);
            harness_file(IN_RUN OUTPUT_FILE, "out\nerr\n", 8);
            readers[i].read();
        }
    if (letter == 't' || letter == 'g') {
        write_frame(letter == 't' ? IN_RUN TOTALS_FILE : IN_RUN GLANCE_FILE, data, size);
        show_status();
    } else if (letter == 'c') {
        resume(write_frame("checkpoints", data, size));
    } else if (letter == 'f') {
        resume(harness_file("checkpoints", data, size));
    } else if (letter == 'n') {
        read_node_journal(data, size);
    }
    return 0;
}
