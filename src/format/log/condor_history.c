// The job ads that condor_history prints: with -long, -json, -jsonl or -af:h, or as its own file holds them.
#include <ctype.h>
#include <string.h>

#include "base/json/stream.h"
#include "base/text.h"
#include "format/log/readers.h"

// clang-format off
#define EACH_ATTRIBUTE(X) \
    X(ClusterId) X(ProcId) X(DAGNodeName) X(Cmd) X(Owner) X(AcctGroup) X(JobUniverse) X(JobStatus) \
    X(QDate) X(JobStartDate) X(JobCurrentStartDate) X(CompletionDate) X(EnteredCurrentStatus) \
    X(RemoteWallClockTime) X(LastRemoteWallClockTime) X(LastRemoteHost) X(RemoteHost) \
    X(RequestCpus) X(CpusProvisioned) X(RequestGPUs) X(RequestMemory) X(MemoryProvisioned) X(ResidentSetSize) \
    X(RemoteUserCpu) X(RemoteSysCpu) X(BytesRecvd) X(BytesSent) X(ExitCode) X(ExitSignal)
// clang-format on
#define AS_NUMBER(name) AD_##name,
#define AS_TEXT(name) #name,

enum {
    EACH_ATTRIBUTE(AS_NUMBER) ATTRIBUTE_COUNT
};
static const char *const attributes[] = {EACH_ATTRIBUTE(AS_TEXT)};

// HTCondor's own numbers.
enum {
    UNIVERSE_SCHEDULER = 7,
    UNIVERSE_LOCAL = 12,
    STATUS_RUNNING = 2,
    STATUS_REMOVED = 3,
};

typedef struct {
    JobLog *log;
    Place place; // where the ad begins; its line is 0 between ads
    Text values[ATTRIBUTE_COUNT];
} Ad;

static void set_attribute(Ad *ad, const char *name, size_t length, const char *value)
{
    for (size_t i = 0; value && i < ATTRIBUTE_COUNT; i++)
        if ((*name | ' ') == (*attributes[i] | ' ') && strncasecmp(name, attributes[i], length) == 0 &&
            !attributes[i][length])
            text_set(&ad->values[i], strcasecmp(value, "undefined") == 0 ? "" : value);
}

static const char *text_of(const Ad *ad, int attribute)
{
    return ad->values[attribute].count ? ad->values[attribute].items : NULL;
}

// NAN for an expression.
static double number_of(const Ad *ad, int attribute)
{
    const char *text = text_of(ad, attribute);
    char *end = NULL;
    double number = text ? strtod(text, &end) : NAN;
    return text && !*end && number >= 0 && number < 1e15 ? number : NAN;
}

static double first_known(double first, double second)
{
    return isnan(first) ? second : first;
}

static int64_t time_of(const Ad *ad, int attribute)
{
    double seconds = number_of(ad, attribute);
    return seconds > 0 && seconds < 1e11 ? us_from_seconds(seconds) : NO_TIME;
}

static void read_run(const Ad *ad, LogEntry *entry)
{
    Job *job = &entry->job;
    double status = number_of(ad, AD_JobStatus), code = number_of(ad, AD_ExitCode),
           signal = number_of(ad, AD_ExitSignal);
    job->submit_us = job->ready_us = time_of(ad, AD_QDate);
    job->start_us =
        time_of(ad, text_of(ad, AD_JobCurrentStartDate) ? AD_JobCurrentStartDate : AD_JobStartDate);
    job->end_us = time_of(ad, AD_CompletionDate);
    // A job that was removed has no date of completion, and may have waited long after its last run.
    if (status != STATUS_RUNNING)
        entry->seconds =
            first_known(number_of(ad, AD_LastRemoteWallClockTime), number_of(ad, AD_RemoteWallClockTime));
    if (job->end_us == NO_TIME && status == STATUS_REMOVED &&
        (isnan(entry->seconds) || !text_of(ad, AD_LastRemoteWallClockTime)))
        job->end_us = time_of(ad, AD_EnteredCurrentStatus);
    if (job->start_us == NO_TIME && !(entry->seconds > 0))
        job->state = JOB_NOT_RUN;
    job->exit_status = code < 256 ? (int32_t)code : signal < 128 ? -(int32_t)signal : 0;
    job->outcome = status == STATUS_REMOVED ? OUTCOME_CANCELLED
                   : job->exit_status       ? OUTCOME_FAILED
                                            : OUTCOME_SUCCEEDED;
    job->usage = (Usage){number_of(ad, AD_RemoteUserCpu) + first_known(number_of(ad, AD_RemoteSysCpu), 0),
                         number_of(ad, AD_ResidentSetSize) * 1024, number_of(ad, AD_BytesRecvd),
                         number_of(ad, AD_BytesSent)};
    entry->cores = first_known(number_of(ad, AD_CpusProvisioned), number_of(ad, AD_RequestCpus));
    entry->gpus = number_of(ad, AD_RequestGPUs);
    entry->memory_bytes =
        first_known(number_of(ad, AD_RequestMemory), number_of(ad, AD_MemoryProvisioned)) * 0x1p20;
}

// An ad keeps only its last run. Of those before, it tells when the first began and how long all took.
static int add_earlier_runs(const Ad *ad, LogEntry *last, Error *error)
{
    Job *job = &last->job;
    LogEntry earlier = *last;
    earlier.job.start_us = time_of(ad, AD_JobStartDate);
    if (earlier.job.start_us == NO_TIME || earlier.job.start_us >= job->start_us)
        return 0;
    double last_s =
        job->end_us == NO_TIME ? fmax(last->seconds, 0) : us_to_seconds(job->end_us - job->start_us);
    earlier.seconds = number_of(ad, AD_RemoteWallClockTime) - last_s;
    if (!(earlier.seconds > 0))
        return 0;
    earlier.seconds = fmin(earlier.seconds, us_to_seconds(job->start_us - earlier.job.start_us));
    earlier.job.end_us = NO_TIME;
    earlier.job.outcome = OUTCOME_LOST;
    earlier.job.usage = (Usage){NAN, NAN, NAN, NAN};
    job->ready_us = NO_TIME;
    notes_add(&ad->log->notes, ad->place,
              "'%s' ran more than once; its earlier runs count as one, on its last host", last->name);
    return job_log_add(ad->log, &earlier, error);
}

static int add_job(const Ad *ad, Error *error)
{
    LogEntry entry = log_entry(ad->place);
    const char *program = text_of(ad, AD_Cmd) ? basename(text_of(ad, AD_Cmd)) : "job";
    if (strcmp(program, "condor_dagman") == 0) {
        notes_add(&ad->log->notes, ad->place, "this is DAGMan itself, not one of its jobs");
        return 0;
    }
    char id[64];
    snprintf(id, sizeof id, "%.0f.%.0f", first_known(number_of(ad, AD_ClusterId), ad->place.line),
             first_known(number_of(ad, AD_ProcId), 0));
    entry.name = text_of(ad, AD_DAGNodeName) ? text_of(ad, AD_DAGNodeName) : id;
    entry.kind = text_of(ad, AD_DAGNodeName) ? NULL : program;
    entry.user = text_of(ad, AD_Owner);
    entry.account = text_of(ad, AD_AcctGroup);
    const char *slot = text_of(ad, text_of(ad, AD_RemoteHost) ? AD_RemoteHost : AD_LastRemoteHost);
    double universe = number_of(ad, AD_JobUniverse);
    entry.is_chore = universe == UNIVERSE_SCHEDULER || universe == UNIVERSE_LOCAL;
    entry.host = entry.is_chore ? "localhost" : slot && strrchr(slot, '@') ? strrchr(slot, '@') + 1 : slot;
    read_run(ad, &entry);
    return add_earlier_runs(ad, &entry, error) < 0 ? -1 : job_log_add(ad->log, &entry, error);
}

static int end_ad(Ad *ad, Error *error)
{
    int result = ad->place.line ? add_job(ad, error) : 0;
    ad->place.line = 0;
    for (size_t i = 0; i < ATTRIBUTE_COUNT; i++)
        ad->values[i].count = 0;
    return result;
}

// The length of the name, if the line is NAME = VALUE; else 0.
static size_t name_length(const char *line)
{
    size_t length = 0;
    while (isalnum((unsigned char)line[length]) || line[length] == '_')
        length++;
    return text_starts_with(line + length, " = ") ? length : 0;
}

// An empty line ends an ad, and in HTCondor's own file a line of stars.
static int read_long(Ad *ad, Input *input, Error *error)
{
    char *line;
    int more;
    while ((more = input_line(input, &line, error)) > 0) {
        bool ends_open = line + strlen(line) == input->end;
        size_t length = name_length(line = text_trim(line));
        if (!*line || text_starts_with(line, "***") || text_starts_with(line, "-- ")) {
            if (end_ad(ad, error) < 0)
                return -1;
            continue;
        }
        if (!length && !ends_open)
            return error_set(error, ERROR_INPUT, "%s:%u: this is not NAME = VALUE", input->path, input->line);
        ad->place.line = ad->place.line ? ad->place.line : input->line;
        char *value = length ? line + length + 3 : NULL,
             *quote = value && *value == '"' ? strrchr(++value, '"') : NULL;
        if (quote)
            *quote = '\0';
        set_attribute(ad, line, length, value);
    }
    // Attributes come in the order of their names, so a whole ad reaches at least as far as this one.
    if (more == 0 && ad->place.line && !text_of(ad, AD_RequestCpus)) {
        notes_add(&ad->log->notes, ad->place, "the last ad is cut short, and left out");
        return 0;
    }
    return more < 0 ? -1 : end_ad(ad, error);
}

static int read_json_ad(Ad *ad, JsonStream *stream)
{
    ad->place.line = stream->line;
    for (json_open_map(stream); json_next_key(stream);)
        if (json_peek(stream) == '{' || json_peek(stream) == '[')
            json_skip(stream);
        else
            set_attribute(ad, stream->key, strlen(stream->key), json_read_text(stream));
    return stream->failed ? -1 : end_ad(ad, stream->error);
}

static int read_json(Ad *ad, Input *input, Error *error)
{
    JsonStream stream;
    json_stream_begin(&stream, input, error);
    while (!stream.failed && json_peek(&stream)) {
        if (json_peek(&stream) != '[')
            stream.failed = read_json_ad(ad, &stream) < 0;
        else
            for (json_open_list(&stream); json_next_item(&stream);)
                stream.failed = read_json_ad(ad, &stream) < 0;
    }
    return json_stream_end(&stream);
}

static int read_columns(Ad *ad, TableReader *table, Error *error)
{
    int more;
    while ((more = table_next(table, error)) > 0) {
        ad->place.line = table->line;
        for (uint32_t i = 0; i < table->columns.count; i++)
            set_attribute(ad, table->columns.items[i].heading, strlen(table->columns.items[i].heading),
                          table_text(table, i));
        if (end_ad(ad, error) < 0)
            return -1;
    }
    return more;
}

bool condor_history_recognise(const char *start)
{
    if (*start == '{' || *start == '[')
        return strstr(start, "\"QDate\"") || strstr(start, "\"ClusterId\"");
    return (name_length(start) || text_starts_with(start, "-- ")) &&
           (strstr(start, "QDate = ") || strstr(start, "ClusterId = "));
}

bool condor_history_recognise_table(const TableReader *table)
{
    return table_column(table, "qdate jobcurrentstartdate jobstartdate remotewallclocktime") != NO_INDEX;
}

int condor_history_read(JobLog *log, Input *input, TableReader *table, Error *error)
{
    Ad ad = {.log = log, .place.file = table ? table->path : input->path};
    if (job_log_set_format(log, "condor_history", ad.place.file, error) < 0)
        return -1;
    log->cpu_field = "RemoteUserCpu";
    log->cores_field = "RequestCpus";
    log->host_field = "LastRemoteHost";
    int result = table                                                   ? read_columns(&ad, table, error)
                 : strchr("{[", input->at[strspn(input->at, " \t\r\n")]) ? read_json(&ad, input, error)
                                                                         : read_long(&ad, input, error);
    for (size_t i = 0; i < ATTRIBUTE_COUNT; i++)
        vec_free(&ad.values[i]);
    return result;
}
