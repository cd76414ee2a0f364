// A BMC's power reading through Redfish. The resource is found by following links, once.
#include <math.h>

#include "base/containers/names.h"
#include "base/json/find.h"
#include "device/redfish.h"
#include "meter/kinds.h"

typedef struct {
    Meter meter;
    Http http;
    const char *system, *chassis; // their ids; each may be NULL
    Names paths;                  // the sum of `pointer` in these is the node's draw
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
    names_intern(&bmc->paths, path);
    bmc->pointer = pointer;
}

// It releases the chassis.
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

static void forget_sources(Redfish *bmc)
{
    names_free(&bmc->paths);
    bmc->pointer = NULL;
}

static void refuse(Redfish *bmc, const char *why)
{
    if (!bmc->has_failed)
        error_set(bmc->error, ERROR_FAILED, "%s %s", bmc->http.origin, why);
    bmc->has_failed = true;
}

// NULL also if the service lists none at all, as a PDU's may.
static Json *get_system(Redfish *bmc, Json *root)
{
    Json *all = get(bmc, json_find_text(root, "/Systems/@odata.id")), *system = NULL;
    if (!bmc->has_failed && (bmc->system || json_find(all, "/Members/0"))) {
        const char *link = redfish_choose_system(&bmc->http, all, bmc->system, bmc->error);
        bmc->has_failed = !link;
        system = get(bmc, link);
    }
    json_free(all);
    return system;
}

// An enclosure is a chassis too, so no other may stand in for the one that holds the system alone.
static void try_own_chassis(Redfish *bmc, Json *system)
{
    Json *chassis = get(bmc, json_find_text(system, "/Links/Chassis/0/@odata.id"));
    if (json_find(chassis, "/Links/ComputerSystems/1"))
        refuse(bmc, "has several systems in the node's chassis; if one chassis is the node's alone, name it "
                    "with 'chassis'");
    try_chassis(bmc, chassis);
    if (!bmc->pointer)
        refuse(
            bmc,
            "gives no power reading for its system's chassis; if another has it, name that with 'chassis'");
}

static void try_every_chassis(Redfish *bmc, Json *all)
{
    const char *found = NULL;
    Json *member;
    for (size_t i = 0; (member = json_item(json_find(all, "/Members"), i)); i++) {
        const char *link = json_find_text(member, "/@odata.id");
        try_chassis(bmc, get(bmc, link));
        if (bmc->pointer && found)
            refuse(bmc, "has several chassis with a power reading; name the node's with 'chassis'");
        found = bmc->pointer ? link : found;
        forget_sources(bmc);
    }
    try_chassis(bmc, get(bmc, found));
}

static int discover(Redfish *bmc)
{
    Json *root = redfish_get_root(&bmc->http, bmc->stop_fd, bmc->error);
    if (!root)
        return -1;
    Json *system = bmc->chassis ? NULL : get_system(bmc, root);
    bool is_linked = json_find(system, "/Links/Chassis/0");
    Json *all = get(bmc, is_linked ? NULL : json_find_text(root, "/Chassis/@odata.id"));
    if (is_linked)
        try_own_chassis(bmc, system);
    else if (bmc->chassis)
        try_chassis(bmc, get(bmc, redfish_member(all, bmc->chassis)));
    else if (bmc->system)
        refuse(bmc, "does not say which chassis holds that system; name it with 'chassis'");
    else
        try_every_chassis(bmc, all);
    if (!bmc->pointer)
        refuse(bmc, bmc->chassis ? "has no chassis of that id with a power reading"
                                 : "has no chassis with a power reading");
    json_free(all);
    json_free(system);
    json_free(root);
    if (bmc->has_failed)
        forget_sources(bmc);
    return bmc->has_failed ? -1 : 0;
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
    for (uint32_t i = 0; i < bmc->paths.list.count && !isnan(watts); i++)
        watts += read_watts(bmc, names_at(&bmc->paths, i), bmc->pointer);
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
    forget_sources(bmc);
}

static int set_up(Meter *meter, const Yaml *map, Error *error)
{
    Redfish *bmc = (Redfish *)meter;
    if (http_read_settings(&meter->arena, map, "https", &bmc->http, error) < 0 ||
        field_text(yaml_get(map, "system"), &bmc->system, error) < 0)
        return -1;
    return field_text(yaml_get(map, "chassis"), &bmc->chassis, error);
}

static const MeterOps ops = {"redfish", read_bmc, close_bmc, false, false};
const MeterKind redfish_meter = {
    "redfish", KEYS(REDFISH_KEYS, "chassis"), NO_KEYS, sizeof(Redfish), &ops, set_up, add_whole_node};
