#include "format/settings/keys.h"

#include "base/containers/vec.h"
#include "model/settings.h"

const NumberKey node_number_keys[] = {
    {"speed", QUANTITY_NUMBER, offsetof(Node, speed)},
    {"task_overhead_seconds", QUANTITY_SECONDS, offsetof(Node, task_overhead_s)},
    {"full_slowdown", QUANTITY_NUMBER, offsetof(Node, full_slowdown)},
    {"bandwidth", QUANTITY_BYTES_S, offsetof(Node, bandwidth_bytes_s)},
    {"idle_watts", QUANTITY_WATTS, offsetof(Node, idle_watts)},
    {"busy_watts", QUANTITY_WATTS, offsetof(Node, busy_watts)},
    {"off_watts", QUANTITY_WATTS, offsetof(Node, off_watts)},
    {"gpu_watts", QUANTITY_WATTS, offsetof(Node, gpu_watts)},
    {"boot_seconds", QUANTITY_SECONDS, offsetof(Node, boot_s)},
    {"boot_watts", QUANTITY_WATTS, offsetof(Node, boot_watts)},
    {"shutdown_seconds", QUANTITY_SECONDS, offsetof(Node, shutdown_s)},
    {"shutdown_watts", QUANTITY_WATTS, offsetof(Node, shutdown_watts)},
    {0},
};

const NumberKey goal_number_keys[] = {
    {"deadline", QUANTITY_SECONDS, offsetof(Goal, deadline_s)},
    {"slowdown", QUANTITY_FRACTION, offsetof(Goal, slowdown)},
    {"budget", QUANTITY_JOULES, offsetof(Goal, budget_j)},
    {"save", QUANTITY_FRACTION, offsetof(Goal, save)},
    {"power_cap", QUANTITY_WATTS, offsetof(Goal, power_cap_w)},
    {"max_nodes", QUANTITY_COUNT, offsetof(Goal, max_nodes)},
    {0},
};

const NumberKey cluster_number_keys[] = {
    {"start_delay_seconds", QUANTITY_SECONDS, offsetof(Cluster, start_delay_s)},
    {"starts_per_second", QUANTITY_NUMBER, offsetof(Cluster, starts_per_s)},
    {0},
};

int number_keys_check(const Yaml *map, const char *what, const NumberKey *numbers, const char *const *others,
                      Error *error)
{
    VEC(const char *) keys = {0};
    for (; *others; others++)
        vec_push(&keys, *others);
    for (; numbers->key; numbers++)
        vec_push(&keys, numbers->key);
    vec_push(&keys, NULL);
    int result = fields_check_keys(map, what, keys.items, error);
    vec_free(&keys);
    return result;
}

int number_keys_read(const Yaml *map, const NumberKey *numbers, void *target, Error *error)
{
    for (; numbers->key; numbers++)
        if (field_quantity(yaml_get(map, numbers->key), numbers->quantity,
                           (double *)((char *)target + numbers->offset), error) < 0)
            return -1;
    return 0;
}
