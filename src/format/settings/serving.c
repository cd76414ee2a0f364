#include "format/settings/serving.h"

#include <strings.h>

#include "base/yaml/fields.h"
#include "format/settings/keys.h"

#define SHORTEST_INTERVAL_S 0.1

int serving_read(const Settings *settings, Serving *serving, Error *error)
{
    static const char *const keys[] = {"switching", "warm_nodes", "engine", "metrics", NULL};
    static const NumberKey numbers[] = {
        {"hint_share", QUANTITY_FRACTION, offsetof(Serving, hint_share)},
        {"power_cap", QUANTITY_WATTS, offsetof(Serving, power_cap_w)},
        {"interval", QUANTITY_SECONDS, offsetof(Serving, interval_s)},
        {"stuck_after", QUANTITY_SECONDS, offsetof(Serving, stuck_s)},
        {"grace", QUANTITY_SECONDS, offsetof(Serving, grace_s)},
        {"keep", QUANTITY_BYTES, offsetof(Serving, keep_bytes)},
        {0},
    };
    *serving = (Serving){.hint_share = 0.5,
                         .power_cap_w = settings->goal.power_cap_w,
                         .interval_s = 5,
                         .stuck_s = 90,
                         .grace_s = 60,
                         .keep_bytes = 20 << 20,
                         .metrics = "127.0.0.1"};
    const Yaml *map = settings->serve;
    if (!map)
        return 0;
    if (number_keys_check(map, "serve", numbers, keys, error) < 0 ||
        number_keys_read(map, numbers, serving, error) < 0 ||
        field_bool(yaml_get(map, "switching"), &serving->switches, error) < 0 ||
        field_count(yaml_get(map, "warm_nodes"), &serving->warm_nodes, error) < 0 ||
        field_text(yaml_get(map, "engine"), &serving->engine, error) < 0 ||
        field_text(yaml_get(map, "metrics"), &serving->metrics, error) < 0)
        return -1;
    if (strcasecmp(serving->metrics, "off") == 0 || strcasecmp(serving->metrics, "false") == 0)
        serving->metrics = NULL;
    if (serving->interval_s < SHORTEST_INTERVAL_S)
        return fields_refuse(yaml_get(map, "interval"), error, "interval must be at least %g s",
                             SHORTEST_INTERVAL_S);
    if (serving->keep_bytes < LEAST_KEPT_BYTES)
        return fields_refuse(yaml_get(map, "keep"), error, "keep is a size, of at least 4KiB");
    if (serving->hint_share > 1)
        return fields_refuse(yaml_get(map, "hint_share"), error, "hint_share is at most 100%%");
    return 0;
}
