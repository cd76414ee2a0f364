#include "service/import/import.h"

#include <string.h>
#include <unistd.h>

#include "format/settings/settings.h"
#include "service/import/study.h"

enum {
    SAMPLES_A_BLOCK = 1024
};

// A meter or a curve is of whole machines. Otherwise the run bears whole nodes only if a cluster file lists
// them and nothing suggests that they have other users.
static bool is_shared(const Study *study)
{
    const ImportOptions *options = study->options;
    if (options->sharing != SHARING_UNSTATED)
        return options->sharing == SHARING_SHARED;
    if (options->curve_path || study->meters.count > 0)
        return false;
    return !study->model || study->log.is_shared;
}

static int model_nodes(Study *study, Error *error)
{
    ImportResult *result = study->result;
    if (clocks_align(study, error) < 0 || pool_find_nodes(study, error) < 0 ||
        sizing_complete(study, error) < 0)
        return -1;
    Cluster *cluster = study->cluster;
    result->is_shared = is_shared(study);
    result->accounts = NEW(Account, cluster->node_count);
    result->fit_error_w = NEW(double, cluster->node_count);
    for (uint32_t node = 0; node < cluster->node_count; node++)
        result->fit_error_w[node] = NAN;
    // Other users' load is not in the log, so nothing can be fitted to a shared node.
    if (study->meters.count > 0 && !result->is_shared && fitting_run(study, error) < 0)
        return -1;
    for (uint32_t node = 0; !result->settings->nodes_file && node < cluster->node_count; node++)
        node_assume_switching(&cluster->nodes[node]);
    return 0;
}

static int write_cluster(const char *path, const char *settings, Error *error)
{
    FILE *file = fopen(path, "wxe");
    bool is_written =
        file && fprintf(file,
                        "# Written by `wattflow import`. No log tells how long a node takes to boot\n"
                        "# or halt, so check those figures.\n%s",
                        settings) > 0;
    if (file && fclose(file) == 0 && is_written)
        return 0;
    return error_from_errno(error, ERROR_FAILED, "cannot write %s", path);
}

static int keep_readings(const Study *study, const Meter *meter, Record *record, Error *error)
{
    int64_t times_us[SAMPLES_A_BLOCK];
    double watts[SAMPLES_A_BLOCK];
    SampleBlock block = {meter->node_count == 1 ? meter->node : NO_INDEX, "power", "W", times_us, watts, 0};
    const PowerChannel *channel = meter->channel;
    for (size_t at = reading_after(channel, 0, -1); at < channel->readings.count; at++) {
        const PowerReading *reading = &channel->readings.items[at];
        bool is_last = reading->time_us >= study->window_us;
        times_us[block.count] = is_last ? study->window_us : reading->time_us;
        watts[block.count++] = reading->watts;
        if (is_last)
            break;
        if (block.count == SAMPLES_A_BLOCK && record_samples(record, &block, error) < 0)
            return -1;
        block.count %= SAMPLES_A_BLOCK;
    }
    return record_samples(record, &block, error);
}

static const char *describe_energy(const Study *study)
{
    const ImportResult *result = study->result;
    Arena *arena = &result->settings->arena;
    const char *whose = result->is_shared ? ", for the reserved share of each node" : "";
    if (result->summary.energy.basis == BASIS_MODELLED)
        return text_format_in(arena, "from %s%s", study->model ? study->model : "the built-in model", whose);
    return text_format_in(arena, "from %s",
                          study->meters.count ? study->options->power.paths[0] : "Slurm's ConsumedEnergy");
}

static void keep_facts(Study *study, Record *record, const char *settings)
{
    const ImportResult *result = study->result;
    Text notes = {0};
    notes_to_text(&study->log.notes, &notes);
    record_text(record, "settings", settings);
    record_text(record, "order", result->has_edges ? "stated" : "unknown");
    record_text(record, "notes", text_string(&notes));
    record_number(record, "shared_nodes", result->is_shared);
    record_number(record, "shared_queue",
                  study->log.is_shared ? study->options->sharing != SHARING_DEDICATED
                                       : study->options->sharing == SHARING_SHARED);
    record_number(record, "energy_low_j", result->low_j);
    record_number(record, "energy_high_j", result->high_j);
    record_number(record, "after_end_j", result->after_end_j);
    vec_free(&notes);
}

// A folder may have been given as "." or with a last slash.
static const char *name_of_log(Arena *arena, const char *path)
{
    char *full = *basename(path) == '.' || !*basename(path) ? realpath(path, NULL) : NULL;
    const char *name = arena_copy_text(arena, basename(full ? full : path));
    free(full);
    return name;
}

static int write_record(Study *study, const char *settings, Error *error)
{
    ImportResult *result = study->result;
    Summary *summary = &result->summary;
    summary->verb = "import";
    summary->name = name_of_log(&result->settings->arena, study->options->paths[0]);
    summary->makespan_s = us_to_seconds(study->end_us);
    summary->goal_met = true;
    Record *record = record_create(
        &(RecordStart){.verb = "import", .name = summary->name, .cluster = study->cluster}, error);
    if (!record)
        return -1;
    record_set_date(record, study->began_unix_us);
    int status = transcript_write(study, record, error);
    for (size_t i = 0; status == 0 && i < study->meters.count; i++)
        status = keep_readings(study, &study->meters.items[i], record, error);
    summary->energy_note = describe_energy(study);
    keep_facts(study, record, settings);
    status = status < 0 ? -1 : record_finish(record, summary, error);
    summary->run = arena_copy_text(&result->settings->arena, record_id(record));
    record_destroy(record);
    return status;
}

static int run_study(Study *study, Error *error)
{
    const ImportOptions *options = study->options;
    if (options->new_cluster_path && access(options->new_cluster_path, F_OK) == 0)
        return error_set(error, ERROR_INPUT, "%s exists; remove it, or choose another name",
                         options->new_cluster_path);
    if (job_log_read(&study->log, options->paths, options->path_count, error) < 0 ||
        (options->power.path_count &&
         power_log_read(&study->power, &options->power, &study->log.notes, error) < 0) ||
        model_nodes(study, error) < 0)
        return -1;
    study->result->format = study->log.format;
    study->result->has_edges = study->log.workflow != NULL;
    char *settings = settings_to_text(study->result->settings);
    int status = options->new_cluster_path ? write_cluster(options->new_cluster_path, settings, error) : 0;
    status = status < 0 ? -1 : write_record(study, settings, error);
    free(settings);
    return status;
}

int import_run(const ImportOptions *options, ImportResult *result, Error *error)
{
    *result = (ImportResult){.low_j = NAN, .high_j = NAN};
    Study study = {.options = options, .result = result};
    int status = run_study(&study, error);
    result->notes = study.log.notes;
    study.log.notes = (Notes){0};
    job_log_free(&study.log);
    power_log_free(&study.power);
    vec_free(&study.meters);
    arena_free(&study.arena);
    return status;
}

void import_result_free(ImportResult *result)
{
    settings_destroy(result->settings);
    free(result->accounts);
    free(result->fit_error_w);
    notes_free(&result->notes);
}
