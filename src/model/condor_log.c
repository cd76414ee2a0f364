#include "model/condor_log.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/dates.h"

enum {
    LONGEST_LINE = 1 << 20,
    MIB = 1 << 20,
};

// What follows the prefix, or NULL.
static const char *after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return *text == *prefix && strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

static void keep(char *field, size_t size, const char *text, const char *stops)
{
    size_t length = strcspn(text, stops);
    length = length < size ? length : size - 1;
    memcpy(field, text, length);
    field[length] = '\0';
}

// Reads up to nine digits, and steps over the character after them.
static uint32_t take_number(const char **at)
{
    uint32_t number = 0;
    for (int i = 0; i < 10 && isdigit((unsigned char)**at); i++)
        number = number * 10 + (uint32_t)(*(*at)++ - '0');
    *at += **at != '\0';
    return number;
}

// DAGMan writes -01 for a node that had no job.
static uint32_t take_id(const char **at)
{
    bool is_none = **at == '-';
    *at += is_none;
    uint32_t number = take_number(at);
    return is_none ? NO_INDEX : number;
}

bool condor_log_begins_event(const char *line)
{
    return isdigit((unsigned char)line[0]) && isdigit((unsigned char)line[1]) &&
           isdigit((unsigned char)line[2]) && line[3] == ' ' && line[4] == '(';
}

// Moves a time in 1972 to the year that keeps it nearest to the event before. A year is taken to have a
// 29 February only if the log shows one.
static int64_t place_in_year(CondorLog *log, int64_t time_us)
{
    const int64_t day_us = 86400 * SECOND_US, leap_day_us = date_to_unix_s(1972, 2, 29) * SECOND_US;
    if (log->last_us && time_us < log->last_us - 183 * day_us) {
        log->years_us += (log->saw_leap_day ? 366 : 365) * day_us;
        log->saw_leap_day = false;
    } else if (log->last_us && time_us > log->last_us + 335 * day_us) {
        log->years_us -= 365 * day_us; // an event that was written late
    }
    bool is_later = time_us >= leap_day_us + day_us;
    if (!log->last_us && is_later)
        log->years_us = day_us; // the first event keeps its day and month
    log->last_us = time_us;
    log->saw_leap_day |= time_us >= leap_day_us && !is_later;
    return time_us + log->years_us - (is_later && !log->saw_leap_day ? day_us : 0);
}

static int read_time(CondorLog *log, const char *at, Error *error)
{
    size_t length = strcspn(at, " T");
    length += at[length] ? 1 + strcspn(at + length + 1, " ") : 0;
    char text[64] = "1972/"; // that year has every day that one can have
    CondorEvent *event = &log->event;
    event->has_year = strcspn(at, " ") != 5 || at[2] != '/';
    size_t prefix = event->has_year ? 0 : strlen(text);
    length = length < 48 ? length : 48;
    memcpy(text + prefix, at, length);
    text[prefix + length] = '\0';
    Date date;
    if (!strchr(text, ':') || date_parse(text, DATE_MONTH_FIRST, &date))
        return error_set(error, ERROR_INPUT,
                         "%s:%u: the date '%s' is in neither of HTCondor's styles, 2024-02-01 13:05:00 and "
                         "02/01 13:05:00",
                         log->path, log->line, text + prefix);
    event->has_zone = date.has_zone;
    event->time_us = event->has_year ? date.unix_us : place_in_year(log, date.unix_us);
    return 0;
}

// <ADDRESS:PORT?addrs=...&alias=NAME&...>
static void read_host(CondorEvent *event, const char *host)
{
    host += *host == '<';
    bool bracketed = *host == '[';
    keep(event->address, sizeof event->address, host + bracketed, bracketed ? "]" : ":?> ");
    const char *alias = strstr(host, "alias=");
    keep(event->host, sizeof event->host, alias ? alias + strlen("alias=") : event->address, "&>");
}

static int begin_event(CondorLog *log, const char *line, Error *error)
{
    CondorEvent *event = &log->event;
    event->kind = take_number(&line);
    line++;
    event->cluster = take_id(&line);
    event->proc = take_id(&line);
    event->subproc = take_id(&line);
    event->line = log->line;
    *event->dag_node = *event->host = *event->address = *event->reason = '\0';
    event->hold_code = event->exit_status = 0;
    event->has_exit = event->has_slot = false;
    event->usage = (Usage){NAN, NAN, NAN, NAN};
    event->cores = event->gpus = event->memory_mib = NAN;
    log->in_event = true;
    const char *host = strstr(line, "host: ");
    if (host)
        read_host(event, host + strlen("host: "));
    return read_time(log, line + (*line == ' '), error);
}

// DAYS HH:MM:SS
static double take_duration(const char **at)
{
    double seconds = take_number(at) * 24.0;
    seconds = (seconds + take_number(at)) * 60;
    seconds = (seconds + take_number(at)) * 60;
    return seconds + take_number(at);
}

// "NAME : USAGE REQUEST ALLOCATED", where the usage may be blank, and assigned devices may follow.
static void read_resource(CondorEvent *event, const char *line)
{
    double figures[3] = {NAN, NAN, NAN};
    const char *at = strchr(line, ':');
    for (int i = 0; at && i < 3; i++) {
        char *end;
        double figure = strtod(at + (i == 0), &end);
        if (end == at + (i == 0) || !(figure >= 0 && figure < 1e12))
            break;
        figures[0] = figures[1];
        figures[1] = figures[2];
        figures[2] = figure;
        at = end;
    }
    if (*line == 'M') {
        event->usage.peak_memory_bytes = figures[0] * MIB;
        event->memory_mib = figures[1];
    } else {
        *(*line == 'C' ? &event->cores : &event->gpus) = figures[2];
    }
}

// "FIGURE  -  LABEL"
static void read_figure(CondorEvent *event, const char *line)
{
    const char *label = strstr(line, "  -  ");
    label = label ? label + strlen("  -  ") : "";
    if (after(label, "Run Bytes Sent"))
        event->usage.written_bytes = strtod(line, NULL);
    else if (after(label, "Run Bytes Received"))
        event->usage.read_bytes = strtod(line, NULL);
    else if (after(label, "MemoryUsage"))
        event->usage.peak_memory_bytes = strtod(line, NULL) * MIB;
}

static void read_exit(CondorEvent *event, const char *line)
{
    const char *value = strstr(line, "(return value "), *signal = strstr(line, "(signal ");
    if (!value && !signal)
        return;
    const char *digits = value ? value + strlen("(return value ") : signal + strlen("(signal ");
    digits += *digits == '-';
    event->has_exit = true;
    event->exit_status = (int32_t)take_number(&digits) * (value ? 1 : -1);
}

static void read_detail(CondorEvent *event, const char *line)
{
    const char *rest;
    if (isdigit((unsigned char)*line)) {
        read_figure(event, line);
    } else if ((rest = after(line, "Usr "))) {
        if (!strstr(rest, "Run Remote"))
            return;
        event->usage.cpu_s = take_duration(&rest);
        rest = after(rest, " Sys ");
        event->usage.cpu_s += rest ? take_duration(&rest) : 0;
    } else if (*line == '(') {
        read_exit(event, line);
    } else if (after(line, "Cpus  ") || after(line, "Gpus  ") || after(line, "GPUs  ") ||
               after(line, "Memory (MB)")) {
        read_resource(event, line);
    } else if ((rest = after(line, "DAG Node: "))) {
        keep(event->dag_node, sizeof event->dag_node, rest, "");
    } else if ((rest = after(line, "SlotName: ")) && (rest = strrchr(rest, '@'))) {
        keep(event->host, sizeof event->host, rest + 1, "");
        event->has_slot = true;
    } else if ((rest = after(line, "Cpus = "))) {
        event->cores = take_number(&rest);
    } else if ((rest = after(line, "Code "))) {
        event->hold_code = (int)take_number(&rest);
    } else if (!*event->reason) {
        keep(event->reason, sizeof event->reason, line, "");
    }
}

// Takes the line in `partial`. Returns 1 if it completes an event.
static int read_line(CondorLog *log, Error *error)
{
    Text *text = &log->partial;
    while (text->count > 0 && isspace((unsigned char)text->items[text->count - 1]))
        text->count--;
    const char *line = text_string(text);
    text->count = 0;
    log->line++;
    if (condor_log_begins_event(line))
        return log->in_event ? error_set(error, ERROR_INPUT, "%s:%u: this event has no closing '...'",
                                         log->path, log->event.line)
                             : begin_event(log, line, error);
    while (*line == ' ' || *line == '\t')
        line++;
    if (strcmp(line, "...") == 0) {
        bool completes = log->in_event;
        log->in_event = false;
        return completes;
    }
    if (log->in_event)
        read_detail(&log->event, line);
    else if (*line)
        return error_set(error, ERROR_INPUT, "%s:%u: this is not the start of an HTCondor event", log->path,
                         log->line);
    return 0;
}

int condor_log_feed(CondorLog *log, const char *bytes, size_t length, CondorVisitor *visit, void *context,
                    Error *error)
{
    for (const char *end = bytes + length; bytes < end;) {
        const char *stop = memchr(bytes, '\n', (size_t)(end - bytes));
        text_add_bytes(&log->partial, bytes, (size_t)((stop ? stop : end) - bytes));
        if (log->partial.count > LONGEST_LINE)
            return error_set(error, ERROR_INPUT, "%s:%u: the line is longer than the limit of 1 MiB",
                             log->path, log->line + 1);
        if (!stop)
            break;
        bytes = stop + 1;
        int completes = read_line(log, error);
        if (completes < 0 || (completes && visit(context, &log->event, error) < 0))
            return -1;
    }
    return 0;
}

int condor_log_end(CondorLog *log, CondorVisitor *visit, void *context, Error *error)
{
    const char *rest = text_string(&log->partial);
    rest += strspn(rest, " \t\r");
    if (after(rest, "..."))
        return condor_log_feed(log, "\n", 1, visit, context, error);
    if (*rest && !log->in_event) {
        log->in_event = true;
        log->event.line = log->line + 1;
    }
    return 0;
}

void condor_log_free(CondorLog *log)
{
    vec_free(&log->partial);
}
