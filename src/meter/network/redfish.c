// A BMC's power reading through Redfish. The resource is found by following links, once.
#include <math.h>
#include <string.h>

#include "base/json_find.h"
#include "device/http.h"
#include "meter/kinds.h"

typedef struct {
    Meter meter;
    Http http;
    const char *chassis;     // its id, or NULL for the system's own
    VEC(const char *) paths; // the sum of `pointer` in these is the node's draw
    const char *pointer;
    bool has_failed; // a request of this search did, so what it found may not be all, nor the best
    int stop_fd;
    Error *error;
} Redfish;

static Json *get(Redfish *bmc, const char *path)
{
    if (!path || bmc->has_failed)
        return NULL;
    Json *resource = http_get_json(&bmc->http, path, bmc->stop_fd, bmc->error);
    bmc->has_failed = !resource && bmc->http.status != 404 && bmc->http.status / 100 != 3;
    return resource;
}

// The resource that `link` in `parent` leads to. It releases the parent.
static Json *follow(Redfish *bmc, Json *parent, const char *link)
{
    Json *child = get(bmc, json_find_text(json_find(parent, link), "/@odata.id"));
    json_free(parent);
    return child;
}

static double read_watts(Redfish *bmc, const char *path, const char *pointer)
{
    Json *resource = get(bmc, path);
    double watts = json_find_number(resource, pointer);
    json_free(resource);
    return watts;
}

static void try_source(Redfish *bmc, const char *path, const char *pointer)
{
    if (isnan(read_watts(bmc, path, pointer)))
        return;
    vec_push(&bmc->paths, arena_copy_text(&bmc->meter.arena, path));
    bmc->pointer = pointer;
}

static void try_chassis(Redfish *bmc, Json *chassis)
{
    try_source(bmc, json_find_text(chassis, "/EnvironmentMetrics/@odata.id"), "/PowerWatts/Reading");
    if (!bmc->pointer)
        try_source(bmc, json_find_text(chassis, "/Power/@odata.id"), "/PowerControl/0/PowerConsumedWatts");
    if (bmc->pointer) {
        json_free(chassis);
        return;
    }
    Json *supplies = follow(bmc, follow(bmc, chassis, "/PowerSubsystem"), "/PowerSupplies"), *member;
    for (size_t i = 0; (member = json_item(json_find(supplies, "/Members"), i)); i++) {
        Json *supply = get(bmc, json_find_text(member, "/@odata.id"));
        try_source(bmc, json_find_text(supply, "/Metrics/@odata.id"), "/InputPowerWatts/Reading");
        json_free(supply);
    }
    json_free(supplies);
}

static bool is_wanted(const Redfish *bmc, const char *path)
{
    const char *id = path ? strstr(path, "/Chassis/") : NULL;
    if (!id || !bmc->chassis)
        return path != NULL;
    id += strlen("/Chassis/");
    return strcspn(id, "/") == strlen(bmc->chassis) && strncmp(id, bmc->chassis, strlen(bmc->chassis)) == 0;
}

static int discover(Redfish *bmc)
{
    Json *root = get(bmc, "/redfish/v1"), *member;
    if (!root)
        root = bmc->http.status / 100 == 3 ? get(bmc, "/redfish/v1/") : NULL;
    if (!root)
        return -1;
    // An enclosure is a chassis too, so no other may stand in for the one that holds the system.
    Json *system =
        bmc->chassis ? NULL : follow(bmc, get(bmc, json_find_text(root, "/Systems/@odata.id")), "/Members/0");
    bool is_linked = json_find(system, "/Links/Chassis/0");
    try_chassis(bmc, follow(bmc, system, "/Links/Chassis/0"));
    Json *all = get(bmc, is_linked ? NULL : json_find_text(root, "/Chassis/@odata.id"));
    for (size_t i = 0; !bmc->pointer && (member = json_item(json_find(all, "/Members"), i)); i++)
        if (is_wanted(bmc, json_find_text(member, "/@odata.id")))
            try_chassis(bmc, get(bmc, json_find_text(member, "/@odata.id")));
    json_free(all);
    json_free(root);
    if (bmc->has_failed) {
        bmc->pointer = NULL;
        bmc->paths.count = 0;
        return -1;
    }
    if (!bmc->pointer && is_linked)
        return error_set(
            bmc->error, ERROR_FAILED,
            "%s gives no power reading for its system's chassis; if another has it, name that with 'chassis'",
            bmc->http.origin);
    return bmc->pointer ? 0
                        : error_set(bmc->error, ERROR_FAILED, "%s has no chassis%s with a power reading",
                                    bmc->http.origin, bmc->chassis ? " of that id" : "");
}

static int read_bmc(Meter *meter, int stop_fd, Error *error)
{
    Redfish *bmc = (Redfish *)meter;
    bmc->stop_fd = stop_fd;
    bmc->error = error;
    bmc->has_failed = false;
    if (!bmc->pointer && discover(bmc) < 0)
        return -1;
    double watts = 0;
    for (size_t i = 0; i < bmc->paths.count && !isnan(watts); i++)
        watts += read_watts(bmc, bmc->paths.items[i], bmc->pointer);
    if (isnan(watts))
        return bmc->http.status == 200
                   ? error_set(error, ERROR_FAILED, "%s gives no power reading just now", bmc->http.origin)
                   : -1;
    meter_report(meter, 0, watts);
    return 0;
}

static void close_bmc(Meter *meter)
{
    Redfish *bmc = (Redfish *)meter;
    http_disconnect(&bmc->http);
    vec_free(&bmc->paths);
}

static int set_up(Meter *meter, const Yaml *map, Error *error)
{
    Redfish *bmc = (Redfish *)meter;
    if (http_read_settings(&meter->arena, map, "https", &bmc->http, error) < 0)
        return -1;
    return field_text(yaml_get(map, "chassis"), &bmc->chassis, error);
}

static const MeterOps ops = {"redfish", read_bmc, close_bmc, false, false};
const MeterKind redfish_meter = {
    "redfish", KEYS(HTTP_KEYS, "chassis"), NO_KEYS, sizeof(Redfish), &ops, set_up, add_whole_node};
