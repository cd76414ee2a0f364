#include "service/serve/usage.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/input.h"
#include "base/json/find.h"
#include "base/output.h"
#include "base/system/places.h"

#define DAY_S 86400.0
#define FINEST_SHARE (1.0 / 1024) // of a row's age, that its stretch may be while there is room
#define COARSEST_SHARE 1e10

enum {
    COARSENINGS = 9
};

static const char *keep(UsageTable *table, const char *text)
{
    uint32_t number = names_intern(&table->texts, text ? text : "");
    return names_at(&table->texts, number);
}

void usage_add(UsageTable *table, UsageRow row, int64_t stretch)
{
    row.user = keep(table, row.user);
    row.account = keep(table, row.account);
    char key[80];
    snprintf(key, sizeof key, "%p %p %" PRId64, (const void *)row.user, (const void *)row.account, stretch);
    uint32_t number = names_intern(&table->keys, key);
    if (number == table->rows.count) {
        vec_push(&table->rows, row);
        return;
    }
    UsageRow *sum = &table->rows.items[number];
    sum->from_unix_s = fmin(sum->from_unix_s, row.from_unix_s);
    sum->to_unix_s = fmax(sum->to_unix_s, row.to_unix_s);
    sum->jobs += row.jobs;
    sum->core_s += row.core_s;
    sum->energy_j += row.energy_j;
}

void usage_free(UsageTable *table)
{
    vec_free(&table->rows);
    names_free(&table->keys);
    names_free(&table->texts);
    *table = (UsageTable){0};
}

char *usage_path(const char *system, Error *error)
{
    char *name = text_format("serve/usage-%s.jsonl", system), *path = place_in_state(name, error);
    free(name);
    return path;
}

int usage_read(const char *path, UsageTable *table, Error *error)
{
    struct stat file;
    if (stat(path, &file) == 0 ? file.st_size == 0 : errno == ENOENT)
        return 0;
    Input input;
    int result = input_open(&input, path, error);
    for (char *line; result >= 0 && (result = input_line(&input, &line, error)) > 0;) {
        Json *json = json_parse(line);
        UsageRow row = {json_find_number(json, "/from_unix_s"), json_find_number(json, "/to_unix_s"),
                        json_find_text(json, "/user"),          json_find_text(json, "/account"),
                        json_find_number(json, "/jobs"),        json_find_number(json, "/core_s"),
                        json_find_number(json, "/energy_j")};
        if (row.from_unix_s >= 0 && row.from_unix_s <= row.to_unix_s && row.to_unix_s < 1e12 &&
            row.jobs >= 0 && row.jobs + row.core_s + row.energy_j < 1e18)
            usage_add(table, row, (int64_t)table->rows.count);
        json_free(json);
    }
    input_close(&input);
    return result;
}

// Each line begins with its break, so that one which a crash cut short spoils no other.
static void add_line(Text *text, const UsageRow *row)
{
    text_add_format(text, "\n{\"from_unix_s\":%.3f,\"to_unix_s\":%.3f,\"user\":", row->from_unix_s,
                    row->to_unix_s);
    json_add_quoted(text, row->user);
    text_add(text, ",\"account\":");
    json_add_quoted(text, row->account);
    text_add_format(text, ",\"jobs\":%.0f,\"core_s\":%.10g,\"energy_j\":%.10g}", row->jobs, row->core_s,
                    row->energy_j);
}

// An hour, or a power of two of days. They begin at midnight UTC, so that a date seldom falls inside one.
static double stretch_s(double at_most_s)
{
    return at_most_s < DAY_S / 24 ? DAY_S / 24 : DAY_S * exp2(floor(log2(fmax(at_most_s / DAY_S, 1))));
}

// Each row goes into a stretch of that share of its age.
static void write_merged(const UsageTable *table, double share, Text *text)
{
    UsageTable merged = {0};
    double newest_unix_s = 0;
    for (size_t i = 0; i < table->rows.count; i++)
        newest_unix_s = fmax(newest_unix_s, table->rows.items[i].to_unix_s);
    for (size_t i = 0; i < table->rows.count; i++) {
        const UsageRow *row = &table->rows.items[i];
        double length_s = stretch_s(share * (newest_unix_s - row->to_unix_s + 1));
        usage_add(&merged, *row, (int64_t)(floor(row->from_unix_s / length_s) * length_s));
    }
    text->count = 0;
    for (size_t i = 0; i < merged.rows.count; i++)
        add_line(text, &merged.rows.items[i]);
    usage_free(&merged);
}

// Half of the room is left for new rows. Nothing is lost unless there is no room for one row a user, and then
// it fails.
static int rewrite(const char *path, const UsageTable *fresh, double most_bytes, Error *error)
{
    UsageTable all = {0};
    Text text = {0};
    Output output;
    int result = usage_read(path, &all, error);
    for (size_t i = 0; i < fresh->rows.count; i++)
        usage_add(&all, fresh->rows.items[i], (int64_t)all.rows.count);
    for (int step = 0;
         result == 0 && step < COARSENINGS && (step == 0 || (double)text.count > most_bytes / 2); step++)
        write_merged(&all, step + 1 < COARSENINGS ? FINEST_SHARE * exp2(2 * step) : COARSEST_SHARE, &text);
    if (result == 0 && (double)text.count > most_bytes)
        result = error_set(error, ERROR_FAILED, "'keep' is too small for this many users");
    if (result == 0 && (result = output_open_private(&output, path, error)) == 0) {
        bool is_written =
            text_drain(&text, output.file) && fflush(output.file) == 0 && fsync(fileno(output.file)) == 0;
        result = output_close(
            &output, is_written ? 0 : error_from_errno(error, ERROR_FAILED, "cannot write %s", path), error);
    }
    vec_free(&text);
    usage_free(&all);
    return result;
}

int usage_append(const char *path, const UsageTable *table, double most_bytes, Error *error)
{
    Text text = {0};
    struct stat old = {0};
    stat(path, &old);
    for (size_t i = 0; i < table->rows.count; i++)
        add_line(&text, &table->rows.items[i]);
    int result = 0;
    if ((double)old.st_size + (double)text.count > most_bytes) {
        result = rewrite(path, table, most_bytes, error);
    } else if (text.count) {
        int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
        if (fd < 0 || write(fd, text.items, text.count) != (ssize_t)text.count) {
            result = error_from_errno(error, ERROR_FAILED, "cannot write %s", path);
            (void)!ftruncate(fd, old.st_size); // all of these rows come again
        }
        if (fd >= 0)
            close(fd);
    }
    vec_free(&text);
    return result;
}
