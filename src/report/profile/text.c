#include <math.h>
#include <string.h>

#include "base/printable.h"
#include "report/columns.h"
#include "report/profile/profile.h"

#define LEAST_SHOWN_SHARE 0.005 // of the energy, for a branch of the tree

enum {
    NAME_CHARACTERS = 32,
    MOST_INDENT = 24,
};

typedef struct {
    const Profile *profile;
    const ProfileView *view;
    const char *heading;
    bool counts_calls;
    Outline outline;
} Table;

static void cut_brackets(char *name, char open, char close)
{
    char *kept = name;
    for (size_t depth = 0, at = 0; name[at]; at++) {
        depth += name[at] == open && at > 0 && strchr(name + at, close);
        char character = name[at];
        if (depth == 0)
            *kept++ = character;
        depth -= depth > 0 && character == close;
    }
    *kept = '\0';
}

char *routine_short_name(const Routine *routine)
{
    char *name = text_format("%s", routine->name);
    if (*routine->file && strlen(name) > NAME_CHARACTERS)
        cut_brackets(name, '(', ')');
    if (*routine->file && strlen(name) > NAME_CHARACTERS)
        cut_brackets(name, '<', '>');
    return name;
}

static void add_name(Columns *columns, const Routine *routine)
{
    char *name = routine_short_name(routine);
    columns_add(columns, name);
    free(name);
}

// What is set aside, such as a GPU's energy, takes no time.
static bool is_by_time(const OutlineEntry *entry)
{
    return !entry->resolved && entry->own.seconds > 0 && entry->own.joules > 0;
}

static void add_verdict(const OutlineEntry *entry, Columns *columns)
{
    if (entry->resolved)
        columns_add_format(columns, "+-%.1f%%", 100 * entry->routine->margin_j / entry->own.joules);
    else
        columns_add(columns, is_by_time(entry) ? "by time" : "-");
}

static void add_routines(const Table *table, Text *text)
{
    const Profile *profile = table->profile;
    const Outline *outline = &table->outline;
    size_t part_count = profile->parts.count > 1 ? profile->parts.count : 0, shown = 0;
    Columns columns = columns_begin((const char *[]){table->heading, "CALLS", "TIME", "ENERGY", "SHARE",
                                                     "INTERVAL", "POWER", "INCLUSIVE", NULL});
    for (size_t part = 0; part < part_count; part++, columns.width++)
        columns_add(&columns, profile->parts.items[part].name);
    double rest_j = 0;
    for (size_t i = 0; i < outline->routines.count; i++) {
        const OutlineEntry *entry = &outline->routines.items[i];
        if (shown == table->view->most) {
            rest_j += entry->own.joules;
            continue;
        }
        shown++;
        add_name(&columns, entry->routine);
        columns_add_quantity(&columns, table->counts_calls && entry->own.calls > 0 ? entry->own.calls : NAN,
                             QUANTITY_COUNT);
        columns_add_quantity(&columns, entry->own.seconds, QUANTITY_SECONDS);
        columns_add_quantity(&columns, entry->own.joules, QUANTITY_JOULES);
        columns_add_quantity(&columns, entry->own.joules / outline->total.joules, QUANTITY_FRACTION);
        add_verdict(entry, &columns);
        columns_add_quantity(&columns, entry->own.joules / entry->own.seconds, QUANTITY_WATTS);
        columns_add_quantity(&columns, entry->inclusive.joules, QUANTITY_JOULES);
        for (size_t part = 0; part < part_count; part++)
            columns_add_quantity(&columns, entry->own.parts_j[part], QUANTITY_JOULES);
    }
    columns_finish(&columns, text);
    if (shown < outline->routines.count)
        text_add_format(text, "and %zu more, with %s\n", outline->routines.count - shown,
                        units_show(rest_j, QUANTITY_JOULES).text);
}

static void add_paths(const Table *table, Text *text)
{
#define BRANCH "%10s %7s %10s %10s %14s  "
    const Outline *outline = &table->outline;
    text_add_format(text, BRANCH "%s\n", "INCLUSIVE", "SHARE", "OWN", "TIME", "CALLS", table->heading);
    for (size_t i = 0; i < outline->paths.count; i++) {
        const OutlineEntry *entry = &outline->paths.items[i];
        double share = outline->total.joules > 0 ? entry->inclusive.joules / outline->total.joules : 1;
        if (share < LEAST_SHOWN_SHARE)
            continue;
        text_add_format(
            text, BRANCH "%*s", units_show(entry->inclusive.joules, QUANTITY_JOULES).text,
            units_show(share, QUANTITY_FRACTION).text, units_show(entry->own.joules, QUANTITY_JOULES).text,
            units_show(entry->inclusive.seconds, QUANTITY_SECONDS).text,
            table->counts_calls && entry->own.calls > 0 ? units_show(entry->own.calls, QUANTITY_COUNT).text
                                                        : "-",
            2 * (int)(entry->depth < MOST_INDENT ? entry->depth : MOST_INDENT), "");
        text_add_printable(text, entry->routine->name);
        text_add(text, entry->own.joules >= LEAST_SHOWN_SHARE * outline->total.joules && is_by_time(entry)
                           ? "  [by time]\n"
                           : "\n");
    }
}

static void add_work(const Table *table, Text *text)
{
    const char *event = table->profile->event;
    Columns columns = columns_begin((const char *[]){"WORK A JOULE", "MFLOP", "BYTES", event, NULL});
    for (size_t i = 0; i < table->outline.routines.count && i < table->view->most; i++) {
        const OutlineEntry *entry = &table->outline.routines.items[i];
        const Cost *cost = &entry->inclusive;
        if (cost->flops + cost->bytes + cost->events == 0)
            continue;
        add_name(&columns, entry->routine);
        columns_add_quantity(&columns, cost->flops > 0 ? cost->flops / 1e6 / cost->joules : NAN,
                             QUANTITY_NUMBER);
        columns_add_quantity(&columns, cost->bytes > 0 ? cost->bytes / cost->joules : NAN, QUANTITY_BYTES);
        if (event)
            columns_add_quantity(&columns, cost->events / cost->joules, QUANTITY_NUMBER);
    }
    text_add_char(text, '\n');
    columns_finish(&columns, text);
}

// Returns the share of the energy that is not resolved.
static double add_table(Table table, const CallTree *tree, Text *text)
{
    if (tree->paths.count == 0)
        return 0;
    table.outline = outline_make(tree, table.view->rank);
    text_add_char(text, '\n');
    (table.view->as_tree ? add_paths : add_routines)(&table, text);
    const Cost *total = &table.outline.total;
    if (total->flops + total->bytes + total->events > 0)
        add_work(&table, text);
    double open_j = 0, total_j = total->joules;
    for (size_t i = 0; i < table.outline.routines.count; i++) {
        const OutlineEntry *entry = &table.outline.routines.items[i];
        open_j += is_by_time(entry) ? entry->own.joules : 0;
    }
    outline_free(&table.outline);
    return open_j > 0 ? open_j / total_j : 0;
}

static void add_ranks(const Profile *profile, const ProfileView *view, Text *text)
{
    Ranks ranks = view->rank == ALL_RANKS ? profile_ranks(profile) : (Ranks){0};
    if (ranks.count == 0)
        return;
    Columns columns = columns_begin((const char *[]){"RANK", "TIME", "ENERGY", "MOST IN", NULL});
    for (size_t i = 0; i < ranks.count && i < view->most; i++) {
        Outline outline = outline_make(profile_main_tree(profile), ranks.items[i]);
        columns_add_format(&columns, "%d", ranks.items[i]);
        columns_add_quantity(&columns, outline.total.seconds, QUANTITY_SECONDS);
        columns_add_quantity(&columns, outline.total.joules, QUANTITY_JOULES);
        add_name(&columns,
                 outline.routines.count ? outline.routines.items[0].routine : &(Routine){"-", "", 0});
        outline_free(&outline);
    }
    text_add_char(text, '\n');
    columns_finish(&columns, text);
    if (ranks.count > view->most)
        text_add_format(text, "and %zu more\n", ranks.count - view->most);
    vec_free(&ranks);
}

void profile_to_text(const Profile *profile, const ProfileView *view, Text *text)
{
    Table functions = {profile, view, profile->method == PROFILED_HOOKS ? "FUNCTION" : "FUNCTION (SAMPLED)",
                       .counts_calls = profile->method == PROFILED_HOOKS};
    Table regions = {profile, view, profile->method == PROFILED_SPANS ? "SPAN" : "REGION",
                     .counts_calls = true};
    double open = add_table(functions, &profile->functions, text);
    open = fmax(open, add_table(regions, &profile->regions, text));
    add_ranks(profile, view, text);
    bool is_notable = open >= LEAST_SHOWN_SHARE;
    if (is_notable || profile->notes.list.count)
        text_add_char(text, '\n');
    if (is_notable)
        text_add_format(
            text,
            "Note    %s of the energy is not resolved: no meter told those apart, so they share it by time\n",
            units_show(open, QUANTITY_FRACTION).text);
    for (uint32_t i = 0; i < profile->notes.list.count; i++) {
        text_add(text, "Note    ");
        text_add_printable(text, names_at(&profile->notes, i));
        text_add_char(text, '\n');
    }
}

void profile_write_folded(const Profile *profile, int32_t rank, FILE *file)
{
    Outline outline = outline_make(profile_main_tree(profile), rank);
    size_t *ends = NEW(size_t, outline.paths.count);
    Text line = {0};
    for (size_t i = 0; i < outline.paths.count; i++) {
        const OutlineEntry *entry = &outline.paths.items[i];
        line.count = entry->parent == NO_INDEX ? 0 : ends[entry->parent];
        if (entry->parent != NO_INDEX)
            text_add_char(&line, ';');
        size_t start = line.count;
        text_add_printable(&line, entry->routine->name);
        for (ends[i] = line.count; start < line.count; start++)
            if (line.items[start] == ';')
                line.items[start] = ':';
        if (entry->own.joules >= 5e-7)
            fprintf(file, "%s %.0f\n", text_string(&line), entry->own.joules * 1e6);
    }
    vec_free(&line);
    free(ends);
    outline_free(&outline);
}
