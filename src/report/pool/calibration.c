#include "report/pool/calibration.h"

#include <math.h>
#include <string.h>

#include "base/printable.h"
#include "base/units.h"

static const char *work_unit(const LoadPoint *point)
{
    return strcmp(point->kind, "cpu") == 0 ? "Mop" : "MiB";
}

Json *calibration_to_json(const Calibration *calibration, const Node *node)
{
    Json *json = json_new_map();
    json_set(json, "name", json_new_text(node->name));
    json_set(json, "source", json_new_text(calibration->source));
    json_set(json, "idle_w", json_new_number(node->idle_watts));
    json_set(json, "busy_w", json_new_number(node->busy_watts));
    json_set(json, "full_slowdown", json_new_number(node->full_slowdown));
    Json *points = json_set(json, "points", json_new_list());
    for (size_t i = 0; i < calibration->points.count; i++) {
        const LoadPoint *point = &calibration->points.items[i];
        Json *item = json_append(points, json_new_map());
        json_set(item, "workload", json_new_text(point->kind));
        json_set(item, "cores", json_new_number(point->cores));
        json_set(item, "frequency_mhz", json_new_number(point->mhz > 0 ? point->mhz : NAN));
        json_set(item, "power_w", json_new_number(point->watts));
        json_set(item, "work_unit", json_new_text(isnan(point->work_s) ? NULL : work_unit(point)));
        json_set(item, "work_per_s", json_new_number(point->work_s));
        json_set(item, "work_per_j", json_new_number(point->work_s / point->watts));
    }
    return json;
}

void load_point_describe(const LoadPoint *point, Text *text)
{
    text_add(text, point->kind);
    if (point->cores > 0)
        text_add_format(text, " on %g core%s", point->cores, point->cores == 1 ? "" : "s");
    if (point->mhz > 0)
        text_add_format(text, " at %g MHz", point->mhz);
}

void calibration_to_text(const Calibration *calibration, const Node *node, Text *text)
{
    text_add_printable(text, node->name);
    text_add(text, ", measured ");
    text_add_printable(text, calibration->source);
    text_add_format(text, "\n%10s %14s %14s  %s\n", "POWER", "WORK A SECOND", "WORK A JOULE", "WORKLOAD");
    for (size_t i = 0; i < calibration->points.count; i++) {
        const LoadPoint *point = &calibration->points.items[i];
        text_add_format(text, "%10s ", units_show(point->watts, QUANTITY_WATTS).text);
        if (isnan(point->work_s))
            text_add_format(text, "%14s %14s  ", "-", "-");
        else
            text_add_format(text, "%10s %s %10s %s  ", units_show(point->work_s, QUANTITY_NUMBER).text,
                            work_unit(point), units_show(point->work_s / point->watts, QUANTITY_NUMBER).text,
                            work_unit(point));
        load_point_describe(point, text);
        text_add_char(text, '\n');
    }
    if (node->busy_watts < 1.02 * node->idle_watts)
        text_add(text, "The power hardly rose with the load. Is this meter really on this node?\n");
}
