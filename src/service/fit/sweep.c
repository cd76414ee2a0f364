#include "service/fit/sweep.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "model/profile/outline.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define LEAST_KEPT_SHARE 0.001 // of the energy, for a routine to have columns

enum {
    MOST_POINTS = 10000
};

typedef struct {
    char **values;
    size_t count;
} Axis;

static bool is_mentioned(const char *name, char *const *argv)
{
    char *mark = text_format("{%s}", name);
    while (*argv && !strstr(*argv, mark))
        argv++;
    free(mark);
    return *argv != NULL;
}

static bool is_range(const char *values)
{
    return fnmatch("+([0-9])@(..|:|-)+([0-9])?(@(..|:)+([0-9]))", values, FNM_EXTMATCH) == 0;
}

static int read_axis(const char *sweep, char *const *argv, Comparison *comparison, Axis *axis, Arena *arena,
                     Error *error)
{
    char *rest = arena_copy_text(arena, sweep), *name = text_trim(strsep(&rest, "="));
    if (!rest || !*name || name[strspn(name, NAME_CHARACTERS)])
        return error_set(error, ERROR_INPUT,
                         "--sweep '%s' is not NAME=A,B,C with a name of letters, digits and _", sweep);
    for (size_t i = 0; i < comparison->parameter_count; i++)
        if (strcmp(comparison->parameters[i], name) == 0)
            return error_set(error, ERROR_INPUT, "--sweep names %s twice", name);
    if (!is_mentioned(name, argv))
        return error_set(error, ERROR_INPUT, "--sweep %s: the command has no {%s}", name, name);
    if (is_range(rest))
        return error_set(error, ERROR_INPUT,
                         "--sweep takes a list, and no range: %s=$(seq -s, FIRST STEP LAST) makes one", name);
    comparison->parameters[comparison->parameter_count++] = name;
    axis->values = ARENA_NEW(arena, char *, strlen(rest) + 1);
    while (rest)
        if (!*(axis->values[axis->count++] = text_trim(strsep(&rest, ","))))
            return error_set(error, ERROR_INPUT, "--sweep %s has an empty value", name);
    return 0;
}

// Other braces stay as they are, and a value is never looked into.
static char *fill_in(const char *word, const Comparison *comparison, const char *const *values, Arena *arena)
{
    Text filled = {0};
    while (*word) {
        size_t length = *word == '{' ? strspn(word + 1, NAME_CHARACTERS) : 0, at = 0;
        while (at < comparison->parameter_count &&
               (strlen(comparison->parameters[at]) != length || word[length + 1] != '}' ||
                strncmp(comparison->parameters[at], word + 1, length) != 0))
            at++;
        if (at == comparison->parameter_count) {
            text_add_char(&filled, *word++);
            continue;
        }
        text_add(&filled, values[at]);
        word += length + 2;
    }
    return text_keep(&filled, arena);
}

// The last parameter changes fastest.
static Variant variant_at(size_t point, const Axis *axes, const Comparison *comparison, const char *command,
                          Arena *arena)
{
    const char **values = ARENA_NEW(arena, const char *, comparison->parameter_count);
    for (size_t i = comparison->parameter_count; i-- > 0; point /= axes[i].count)
        values[i] = axes[i].values[point % axes[i].count];
    Text label = {0};
    for (size_t i = 0; i < comparison->parameter_count; i++)
        text_add_format(&label, "%s%s=%s", i ? " " : "", comparison->parameters[i], values[i]);
    Variant variant = {.command = fill_in(command, comparison, values, arena),
                       .setting = arena_copy_text(arena, text_string(&label)),
                       .values = values};
    vec_free(&label);
    return variant;
}

char ***sweep_expand(const char *const *sweeps, size_t count, char *const *argv, Comparison *comparison,
                     Arena *arena, Error *error)
{
    Axis *axes = ARENA_NEW(arena, Axis, count);
    comparison->parameters = ARENA_NEW(arena, const char *, count);
    size_t point_count = 1, word_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (read_axis(sweeps[i], argv, comparison, &axes[i], arena, error) < 0)
            return NULL;
        if ((point_count *= axes[i].count) > MOST_POINTS) {
            error_set(error, ERROR_INPUT, "the sweep has more than %d points", MOST_POINTS);
            return NULL;
        }
    }
    while (argv[word_count])
        word_count++;
    const char *command = comparison->variants.items[--comparison->variants.count].command;
    char ***commands = ARENA_NEW(arena, char **, point_count);
    for (size_t point = 0; point < point_count; point++) {
        Variant variant = variant_at(point, axes, comparison, command, arena);
        vec_push(&comparison->variants, variant);
        commands[point] = ARENA_NEW(arena, char *, word_count + 1);
        for (size_t i = 0; i < word_count; i++)
            commands[point][i] = fill_in(argv[i], comparison, variant.values, arena);
    }
    return commands;
}

static void add_figure(Points *points, const char *name, const char *ending, double number)
{
    char *column = text_format("%s%s", name, ending);
    double before = points_get(points, points->rows.count - 1, names_find(&points->columns, column)).number;
    if (!isnan(number))
        points_set(points, column, (PointValue){NULL, isnan(before) ? number : before + number});
    free(column);
}

static void add_routines(Points *points, const CallTree *tree)
{
    Outline outline = outline_make(tree, ALL_RANKS);
    for (size_t i = 0; i < outline.routines.count; i++) {
        const OutlineEntry *entry = &outline.routines.items[i];
        if (entry->inclusive.joules < LEAST_KEPT_SHARE * outline.total.joules)
            continue;
        add_figure(points, entry->routine->name, *entry->routine->file ? ".energy_j" : ".region_j",
                   *entry->routine->file ? entry->own.joules : entry->inclusive.joules);
        add_figure(points, entry->routine->name, *entry->routine->file ? ".time_s" : ".region_s",
                   *entry->routine->file ? entry->own.seconds : entry->inclusive.seconds);
        if (*entry->routine->file)
            add_figure(points, entry->routine->name, ".inclusive_j", entry->inclusive.joules);
    }
    outline_free(&outline);
}

void sweep_add_point(Points *points, const Comparison *comparison, const Variant *variant, const Trial *trial,
                     const Profile *profile)
{
    points_add_row(points);
    add_figure(points, "time", "_s", trial->seconds);
    add_figure(points, "energy", "_j", trial->energy.total_j);
    add_figure(points, "command", "_j", trial->energy.tasks_j);
    add_figure(points, "power", "_w", trial->energy.total_j / trial->seconds);
    add_figure(points, "cpu", "_s", trial->cpu_s);
    add_figure(points, "busy", "_cores", (trial->cpu_s + trial->other_cpu_s) / trial->seconds);
    add_figure(points, "peak_memory", "_bytes", trial->peak_memory_bytes);
    add_figure(points, "read", "_bytes", trial->read_bytes);
    add_figure(points, "written", "_bytes", trial->written_bytes);
    add_figure(points, MEASURED_COLUMN, "", trial->energy.basis == BASIS_MEASURED);
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        add_figure(points, counter_name((Counter)i), "", trial->counts[i]);
    for (size_t i = 0; i < trial->components.count; i++)
        if (component_stands_alone(&trial->components, i))
            add_figure(points, component_label(&trial->components.items[i]), "_j",
                       trial->components.items[i].joules);
    add_routines(points, &profile->functions);
    add_routines(points, &profile->regions);
    for (size_t i = 0; i < comparison->parameter_count; i++)
        points_set(points, comparison->parameters[i], (PointValue){variant->values[i], NAN});
}
