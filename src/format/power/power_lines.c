// The meters' own formats, which are lines with no header: Watts Up, OmegaWatt, and perf stat.
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "format/power/readings.h"

typedef struct {
    Readings *readings;
    Input *input;
    int64_t count;
    double joules;
    char separator;
} Lines;

// Returns what is wrong with the line, or NULL.
typedef const char *LineReader(Lines *lines, char *line);

static bool read_number(const char *text, double *number)
{
    char *end;
    *number = text ? strtod(text, &end) : NAN;
    return text && end > text && !end[strspn(end, " \t")] && *number >= 0 && *number < 1e18;
}

static void add_watts(Lines *lines, const char *name, int64_t time_us, double watts)
{
    readings_add(lines->readings, readings_channel(lines->readings, name, MEASURE_WATTS), time_us, watts);
}

// "#d,-,18," and then tenths of a watt, once a second. Other records answer commands.
static const char *read_watts_up(Lines *lines, char *line)
{
    char *rest = strstr(line, "#d,");
    if (!rest)
        return NULL;
    char *fields[4];
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        fields[i] = strsep(&rest, ",");
    double tenths = NAN;
    if (!rest || (strcmp(fields[3], "_") != 0 && !read_number(fields[3], &tenths)))
        return "this is no whole Watts Up record";
    // A record is for the second that has just passed.
    if (lines->count == 0)
        add_watts(lines, "power", 0, tenths / 10);
    add_watts(lines, "power", ++lines->count * SECOND_US, *fields[3] == '_' ? NAN : tenths / 10);
    return NULL;
}

// DATE TIME NUMBER WATTS VOLTS AMPS
static const char *read_watts_up_logger(Lines *lines, char *line)
{
    char day[16], clock[24], watts[24], amps[24], both[48];
    double value;
    Date date;
    if (sscanf(line, "%15s %23s %*s %23s %*s %23s", day, clock, watts, amps) != 4 ||
        !read_number(watts, &value))
        return "this is not DATE TIME NUMBER WATTS VOLTS AMPS";
    snprintf(both, sizeof both, "%s %s", day, clock);
    const char *fault = date_parse(both, DATE_ORDER_UNKNOWN, &date);
    if (!fault)
        add_watts(lines, "power", date.unix_us, value);
    lines->readings->log->is_local_time = true;
    return fault;
}

// As a spreadsheet may have saved it: in quotes, or with a decimal comma. NULL after the last.
static char *next_cell(char **line, char separator)
{
    char *cell = strsep(line, (char[]){separator, '\0'});
    if (!cell)
        return NULL;
    cell += strspn(cell, " \t\"");
    for (char *end = cell + strlen(cell); end > cell && strchr(" \t\"", end[-1]);)
        *--end = '\0';
    char *comma = strchr(cell, ',');
    if (comma)
        *comma = '.';
    return cell;
}

// Two fields for debugging, the time, OK, and the watts of each port.
static const char *read_omegawatt(Lines *lines, char *line)
{
    char *fields[4], name[24];
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        fields[i] = next_cell(&line, lines->separator);
    double seconds, watts;
    if (!fields[3] || strcmp(fields[3], "OK") != 0) {
        notes_add(lines->readings->notes, (Place){lines->input->path, lines->input->line},
                  "the meter did not mark this row OK, so it is left out");
        return NULL;
    }
    if (!read_number(fields[2], &seconds) || seconds > 1e11)
        return "the third field is no time";
    for (unsigned port = 0; line; port++) {
        const char *field = next_cell(&line, lines->separator);
        if (!*field)
            continue;
        if (!read_number(field, &watts))
            return "a port's watts are no number";
        snprintf(name, sizeof name, "port%u", port);
        add_watts(lines, name, us_from_seconds(seconds), watts);
    }
    return NULL;
}

// The last number before `to`, since a socket's may come first. perf groups digits by the locale, and always
// prints decimals.
static double read_grouped(const char *from, const char *to)
{
    double number = 0, scale = 0;
    for (; from < to; from++) {
        if (isdigit((unsigned char)*from)) {
            number = number * 10 + (*from - '0');
            scale *= 10;
        } else if (*from == '.' || *from == ',') {
            scale = 1;
        } else if (text_starts_with(from, "  ") && isdigit((unsigned char)from[2])) {
            number = scale = 0;
        }
    }
    return scale > 0 ? number / scale : number;
}

// The package and the memory make the whole; cores and graphics lie inside the package.
static const char *read_perf(Lines *lines, char *line)
{
    const char *unit = strstr(line, " Joules "), *elapsed = strstr(line, " seconds time elapsed");
    if (unit && (strstr(unit, "energy-pkg") || strstr(unit, "energy-ram")))
        lines->joules += read_grouped(line, unit);
    if (!elapsed)
        return NULL;
    const char *spread = strstr(line, " +- "); // of repeated runs, after their mean
    double seconds = read_grouped(line, spread && spread < elapsed ? spread : elapsed);
    if (lines->readings->total > 0 || !(lines->joules > 0 && seconds > 0 && seconds < 1e9))
        return "there must be one count of power/energy-pkg/ over one time";
    uint32_t channel = readings_channel(lines->readings, "package and memory", MEASURE_COUNTER);
    readings_add(lines->readings, channel, 0, 0);
    readings_add(lines->readings, channel, us_from_seconds(seconds), lines->joules);
    lines->readings->log->is_total = true;
    return NULL;
}

static bool has_ok_in_fourth_cell(const char *text, char separator)
{
    for (const char *row = text; *row; row += strcspn(row, "\r\n"), row += *row != '\0') {
        char copy[256], *rest = copy, *cell = NULL;
        snprintf(copy, sizeof copy, "%.*s", (int)strcspn(row, "\r\n"), row);
        for (int i = 0; i < 4; i++)
            cell = next_cell(&rest, separator);
        if (rest && strcmp(cell, "OK") == 0)
            return true;
    }
    return false;
}

// The first block shows the format.
static LineReader *recognise(const char *text, char *separator)
{
    char line[256], rest;
    const char *start = text + strspn(text, " \t\r\n");
    snprintf(line, sizeof line, "%.*s", (int)strcspn(start, "\r\n"), start);
    if (strstr(text, " Joules ") && strstr(text, "power/energy-"))
        return read_perf;
    if (strstr(text, "#d,-,"))
        return read_watts_up;
    int length = 0;
    if (sscanf(line, "%*4[0-9]-%*2[0-9]-%*2[0-9] %*[0-9:.] %*[0-9] %*[0-9.] %*[0-9.] %*[0-9.]%n %c", &length,
               &rest) < 1 &&
        length > 0)
        return read_watts_up_logger;
    for (const char *tried = ",;\t|"; *tried && !strcasestr(line, "time"); tried++) {
        *separator = *tried;
        if (has_ok_in_fourth_cell(text, *separator))
            return read_omegawatt;
    }
    return NULL;
}

int power_lines_read(Readings *readings, Input *input, Error *error)
{
    Lines lines = {.readings = readings, .input = input};
    LineReader *read = *input->at ? recognise(input->at, &lines.separator) : NULL;
    if (!read)
        return 1;
    char *line;
    int more;
    while ((more = input_line(input, &line, error)) > 0) {
        bool ends_open = line + strlen(line) == input->end;
        const char *fault = line[strspn(line, " \t")] ? read(&lines, line) : NULL;
        if (fault && !ends_open)
            return error_set(error, ERROR_INPUT, "%s:%u: %s", input->path, input->line, fault);
        if (fault)
            notes_add(readings->notes, (Place){input->path, input->line}, "the last line is left out: %s",
                      fault);
    }
    return more;
}
