#include "format/arrivals.h"

#include <string.h>
#include <unistd.h>

#include "base/containers/heap.h"
#include "base/paths.h"
#include "base/yaml/fields.h"
#include "format/settings/settings.h"

#define LATEST_ARRIVAL_S 3e7

static const char *beside(Arena *arena, const char *folder, const char *path)
{
    Text joined = {0};
    path_join(&joined, folder, path);
    return text_keep(&joined, arena);
}

static int read_entry(const Yaml *entry, const char *folder, Arena *arena, Arrival *arrival, Error *error)
{
    static const char *const keys[] = {"file", "at", "goal", "history", NULL};
    const Yaml *goal = yaml_get(entry, "goal");
    *arrival = (Arrival){.path = entry->kind == YAML_TEXT ? entry->text : NULL};
    if ((!arrival->path && fields_check_keys(entry, "a workflow", keys, error) < 0) ||
        field_text(yaml_get(entry, "file"), &arrival->path, error) < 0 ||
        field_text(yaml_get(entry, "history"), &arrival->history, error) < 0 ||
        field_quantity(yaml_get(entry, "at"), QUANTITY_SECONDS, &arrival->at_s, error) < 0 ||
        settings_read_goal(goal, &arrival->goal, error) < 0)
        return -1;
    if (!arrival->path)
        return fields_refuse(entry, error, "a workflow needs a 'file'");
    if (arrival->at_s > LATEST_ARRIVAL_S)
        return fields_refuse(entry, error, "'at' counts from the start of the run, and is at most %s",
                             units_show(LATEST_ARRIVAL_S, QUANTITY_SECONDS).text);
    if (!isnan(arrival->goal.power_cap_w) || !isnan(arrival->goal.max_nodes))
        return fields_refuse(
            goal, error,
            "a cap or a limit on nodes holds for the whole pool; give --power-cap or --max-nodes");
    arrival->path = beside(arena, folder, arrival->path);
    const char *history_file = arrival->history ? beside(arena, folder, arrival->history) : NULL;
    if (history_file && access(history_file, F_OK) == 0)
        arrival->history = history_file;
    return 0;
}

static void sort_by_time(Arrivals *arrivals)
{
    Heap order = {0};
    Arrival *listed = memory_copy(arrivals->list.items, arrivals->list.count, sizeof *listed);
    for (size_t i = 0; i < arrivals->list.count; i++)
        heap_push(&order, us_from_seconds(listed[i].at_s), i);
    for (size_t i = 0; order.count; i++)
        arrivals->list.items[i] = listed[heap_pop(&order).value];
    vec_free(&order);
    free(listed);
}

int arrivals_read(const char *path, Arrivals *arrivals, Error *error)
{
    static const char *const keys[] = {"workflows", NULL};
    Arena *arena = &arrivals->arena;
    const Yaml *root = yaml_read(arena, path, error), *list = yaml_get(root, "workflows");
    if (!root || (list && fields_check_keys(root, "a list of workflows", keys, error) < 0))
        return -1;
    if (!list || list->kind != YAML_LIST || list->count == 0)
        return error_set(error, ERROR_INPUT, "%s lists no workflows; it needs a 'workflows' list", path);
    size_t length = (size_t)(basename(path) - path);
    const char *folder = length ? arena_copy_bytes(arena, path, length) : NULL;
    for (size_t i = 0; i < list->count; i++) {
        vec_push(&arrivals->list, (Arrival){0});
        if (read_entry(&list->items[i], folder, arena, &arrivals->list.items[i], error) < 0)
            return -1;
    }
    sort_by_time(arrivals);
    return 0;
}
