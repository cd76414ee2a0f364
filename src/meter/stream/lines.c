#include "meter/stream/lines.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

#define SOLE_COLUMN "total"

enum {
    MOST_COLUMNS = 4096,
    EXACT_DIGITS = 15
};

// Plain decimals, which nearly all are, take a tenth of strtod's time this way.
static bool parse_value(char *field, double *value)
{
    static const double tens[] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    uint64_t digits = 0;
    char *at = field, *point = NULL;
    for (;; at++) {
        if (*at >= '0' && *at <= '9')
            digits = digits * 10 + (uint64_t)(*at - '0');
        else if ((*at == '.' || *at == ',') && !point)
            *(point = at) = '.';
        else
            break;
    }
    if (!*at && at - field <= EXACT_DIGITS) {
        *value = at - field > (point != NULL) ? (double)digits / tens[point ? at - point - 1 : 0] : NAN;
        return true;
    }
    *value = strtod(field, &at);
    return at > field && (!*at || strcmp(at + (*at == ' '), "W") == 0);
}

static char *trimmed(char *field, char *end)
{
    while (*field == ' ' || *field == '"')
        field++;
    while (end > field && (end[-1] == ' ' || end[-1] == '"'))
        end--;
    *end = '\0';
    return field;
}

static bool may_be_one_decimal(const char *line)
{
    int length = 0;
    sscanf(line, " %*[0-9],%*[0-9] %n", &length);
    return length > 0 && !line[length];
}

// Beside semicolons or tabs, or in the only column, a comma marks decimals.
static void split(Lines *lines, char *line)
{
    const char *separator = ";\t, ";
    while (separator[1] && !strchr(line, *separator))
        separator++;
    if (lines->has_header && lines->columns.count == 1 && may_be_one_decimal(line))
        separator = " ";
    lines->fields.count = 0;
    for (bool last = false; !last && lines->fields.count <= MOST_COLUMNS;) {
        char *end = line;
        // A heading keeps its unit: "power (mW)".
        while (*end && (*end != *separator || (*end == ' ' && (end[1] == '(' || end[1] == '['))))
            end++;
        last = !*end;
        char *field = trimmed(line, end);
        bool is_filler = *separator == ' ' ? !*field || strcmp(field, "W") == 0
                                           : last && !*field && lines->fields.count == lines->columns.count;
        if (!is_filler)
            vec_push(&lines->fields, field);
        line = end + 1;
    }
}

static void set_columns(Lines *lines, const char *const *names, size_t count)
{
    lines->columns.count = 0;
    for (size_t i = 0; i < count; i++)
        vec_push(&lines->columns, names_intern(&lines->names, names[i]));
}

void lines_name_columns(Lines *lines, const char *const *names)
{
    size_t count = 0;
    while (names[count])
        count++;
    set_columns(lines, names, count);
    lines->has_header = lines->header_is_fixed = true;
}

static void number_columns(Lines *lines, size_t count)
{
    lines->columns.count = 0;
    for (size_t i = 0; i < count; i++) {
        char name[32] = SOLE_COLUMN;
        if (count > 1)
            snprintf(name, sizeof name, "channel-%zu", i + 1);
        vec_push(&lines->columns, names_intern(&lines->names, name));
    }
}

// NAME=VALUE NAME=VALUE ...
static bool parse_pairs(Lines *lines)
{
    for (size_t i = 0; i < lines->fields.count; i++) {
        char *equals = strchr(lines->fields.items[i], '=');
        if (!equals || !parse_value(equals + 1, &lines->values.items[i]) ||
            lines->names.list.count > MOST_COLUMNS)
            return false;
        *equals = '\0';
    }
    set_columns(lines, (const char *const *)lines->fields.items, lines->fields.count);
    return true;
}

bool lines_parse(Lines *lines, char *line)
{
    line += text_starts_with(line, "\ufeff") ? 3 : 0;
    bool is_comment = *line == '#';
    if (!lines->has_header && !lines->has_rows && may_be_one_decimal(line)) {
        lines->is_ambiguous = true;
        return false;
    }
    split(lines, line + is_comment);
    size_t count = lines->fields.count, numbers = 0, filled = 0;
    if (count == 0 || count > MOST_COLUMNS)
        return false;
    vec_reserve(&lines->values, count);
    lines->values.count = count;
    if (strchr(lines->fields.items[0], '='))
        return !is_comment && parse_pairs(lines);
    for (size_t i = 0; i < count; i++) {
        bool is_number = parse_value(lines->fields.items[i], &lines->values.items[i]);
        lines->values.items[i] = is_number ? lines->values.items[i] : NAN;
        filled += *lines->fields.items[i] != '\0';
        numbers += is_number && *lines->fields.items[i];
    }
    // The last line of words before the first row is the header; any above it is a title.
    if (filled > 0 && numbers == 0 && !lines->has_rows && !lines->header_is_fixed &&
        lines->names.list.count < MOST_COLUMNS) {
        set_columns(lines, (const char *const *)lines->fields.items, count);
        lines->has_header = true;
    }
    if (is_comment || numbers == 0 || (numbers < filled && !lines->has_header))
        return false;
    if (count != lines->columns.count && !lines->has_rows && !lines->header_is_fixed && numbers == filled)
        lines->has_header = false;
    if (!lines->has_header && (!lines->has_rows || count > lines->columns.count))
        number_columns(lines, count);
    lines->has_rows |= count == lines->columns.count;
    lines->is_ambiguous &= !lines->has_rows;
    return count == lines->columns.count;
}

// #d,-,18,WATTS,VOLTS,...; with the watts in tenths.
bool lines_parse_wattsup(Lines *lines, char *line)
{
    char *record = strstr(line, "#d,");
    if (!record)
        return false;
    split(lines, strsep(&record, ";"));
    double tenths;
    if (lines->fields.count < 5 || !parse_value(lines->fields.items[3], &tenths))
        return false;
    number_columns(lines, 1);
    lines->values.count = 0;
    vec_push(&lines->values, tenths / 10);
    return true;
}

void lines_free(Lines *lines)
{
    names_free(&lines->names);
    vec_free(&lines->columns);
    vec_free(&lines->values);
    vec_free(&lines->fields);
}
