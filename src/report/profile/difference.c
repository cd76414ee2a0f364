#include <math.h>

#include "report/columns.h"
#include "report/profile/profile.h"

// Two builds lie in different files, so routines are matched by name alone.
typedef struct {
    const char *name, *file;
    double joules[2], seconds[2], margins_j[2];
    bool is_open; // it is not resolved on one side or the other
} Change;

typedef VEC(Change) Changes;

static double change_j(const Change *change)
{
    return change->joules[1] - change->joules[0];
}

static bool is_clear(const Change *change)
{
    return !change->is_open && fabs(change_j(change)) > hypot(change->margins_j[0], change->margins_j[1]);
}

static int largest_first(const void *left, const void *right)
{
    double a = fabs(change_j(left)), b = fabs(change_j(right));
    return (a < b) - (a > b);
}

// Their texts belong to the trees.
static Changes list_changes(const CallTree *before, const CallTree *after)
{
    Changes changes = {0};
    Names names = {0};
    for (size_t side = 0; side < 2; side++) {
        const CallTree *tree = side ? after : before;
        Cost *costs = NEW(Cost, tree->routines.count);
        for (size_t i = 0; i < tree->paths.count; i++)
            cost_add(&costs[tree->paths.items[i].routine], &tree->paths.items[i].own);
        for (size_t i = 0; i < tree->routines.count; i++) {
            const Routine *routine = &tree->routines.items[i];
            uint32_t at = names_intern(&names, routine->name);
            if (at >= changes.count)
                vec_push(&changes, (Change){.name = routine->name, .file = routine->file});
            Change *change = &changes.items[at];
            change->joules[side] += costs[i].joules;
            change->seconds[side] += costs[i].seconds;
            change->margins_j[side] += routine->margin_j;
            change->is_open |= costs[i].joules > 0 && !routine_is_resolved(routine, costs[i].joules);
        }
        free(costs);
    }
    names_free(&names);
    if (changes.count)
        qsort(changes.items, changes.count, sizeof(Change), largest_first);
    return changes;
}

static Json *changes_to_json(const CallTree *before, const CallTree *after)
{
    Changes changes = list_changes(before, after);
    Json *list = json_new_list();
    for (size_t i = 0; i < changes.count; i++) {
        const Change *change = &changes.items[i];
        Json *json = json_append(list, json_new_map());
        json_set(json, "name", json_new_text(change->name));
        json_set(json, "before_j", json_new_number(change->joules[0]));
        json_set(json, "after_j", json_new_number(change->joules[1]));
        json_set(json, "change_j", json_new_number(change_j(change)));
        json_set(json, "before_s", json_new_number(change->seconds[0]));
        json_set(json, "after_s", json_new_number(change->seconds[1]));
        json_set(json, "resolved", json_new_bool(!change->is_open));
        json_set(json, "beyond_intervals", json_new_bool(is_clear(change)));
    }
    vec_free(&changes);
    return list;
}

Json *profiles_compare_to_json(const Profile *before, const Profile *after)
{
    Json *json = json_new_map();
    json_set(json, "functions", changes_to_json(&before->functions, &after->functions));
    json_set(json, "regions", changes_to_json(&before->regions, &after->regions));
    return json;
}

static const char *verdict_on(const Change *change)
{
    if (change->seconds[0] + change->seconds[1] == 0)
        return "-";
    if (change->is_open)
        return "by time";
    return is_clear(change) ? "beyond intervals" : "within intervals";
}

static void changes_to_text(const char *heading, const CallTree *before, const CallTree *after, Text *text)
{
    if (before->paths.count == 0 || after->paths.count == 0)
        return;
    Changes changes = list_changes(before, after);
    Columns columns = columns_begin(
        (const char *[]){heading, "BEFORE", "AFTER", "CHANGE", "TIME BEFORE", "TIME AFTER", "VERDICT", NULL});
    for (size_t i = 0; i < changes.count && i < USUAL_PROFILE_VIEW.most; i++) {
        const Change *change = &changes.items[i];
        char *name = routine_short_name(&(Routine){change->name, change->file, 0});
        columns_add(&columns, name);
        free(name);
        for (size_t side = 0; side < 2; side++)
            columns_add_quantity(&columns, change->joules[side], QUANTITY_JOULES);
        columns_add_format(&columns, "%c%s", change_j(change) < 0 ? '-' : '+',
                           units_show(fabs(change_j(change)), QUANTITY_JOULES).text);
        for (size_t side = 0; side < 2; side++)
            columns_add_quantity(&columns, change->seconds[side], QUANTITY_SECONDS);
        columns_add(&columns, verdict_on(change));
    }
    text_add_char(text, '\n');
    columns_finish(&columns, text);
    vec_free(&changes);
}

void profiles_compare_to_text(const Profile *before, const Profile *after, Text *text)
{
    changes_to_text("FUNCTION", &before->functions, &after->functions, text);
    changes_to_text("REGION", &before->regions, &after->regions, text);
}
