#include "model/energy/calibration.h"

#include <math.h>
#include <string.h>

static bool is_compute(const LoadPoint *point)
{
    return strcmp(point->kind, "cpu") == 0 || strcmp(point->kind, "idle") == 0;
}

// No meter is good to more digits.
static double rounded(double value)
{
    double scale = value >= 100 ? 10 : (value >= 10 ? 100 : 1000);
    return round(value * scale) / scale;
}

static const LoadPoint *point_at(const Calibration *calibration, double cores)
{
    for (size_t i = 0; i < calibration->points.count; i++) {
        const LoadPoint *point = &calibration->points.items[i];
        if (is_compute(point) && point->mhz == 0 && point->cores == cores)
            return point;
    }
    return NULL;
}

// A measured full load is seldom exactly 100%.
static double nominal_load(CurvePoint point)
{
    return point.load > 0.99 ? 1 : point.load;
}

bool calibration_add_curve(Calibration *calibration, const CurvePoint *curve, size_t count, uint32_t cores)
{
    for (size_t first = 0, end; first < count; first = end) {
        double load = nominal_load(curve[first]), sum = 0;
        for (end = first; end < count && nominal_load(curve[end]) == load; end++)
            sum += curve[end].watts;
        vec_push(&calibration->points,
                 (LoadPoint){first ? "cpu" : "idle", load * cores, 0, sum / (double)(end - first), NAN});
    }
    return nominal_load(curve[count - 1]) == 1;
}

// Noise may put a point below idle, where the settings allow none.
Node calibration_apply(const Calibration *calibration, const Node *node, Arena *arena)
{
    const LoadPoint *one = point_at(calibration, 1), *full = point_at(calibration, node->cores),
                    *fastest = NULL;
    CurvePoint *curve = ARENA_NEW(arena, CurvePoint, calibration->points.count);
    FrequencyStep *steps = ARENA_NEW(arena, FrequencyStep, calibration->points.count);
    Node result = *node;
    result.idle_watts = rounded(point_at(calibration, 0)->watts);
    result.busy_watts = fmax(rounded(full->watts), result.idle_watts);
    result.watts_assumed = false;
    if (one && one->work_s > 0 && full->work_s > 0)
        result.full_slowdown = rounded(fmax(one->work_s * node->cores / full->work_s, 1));
    result.curve_count = result.step_count = 0;
    for (size_t i = 0; i < calibration->points.count; i++) {
        const LoadPoint *point = &calibration->points.items[i];
        double watts = fmax(rounded(point->watts), result.idle_watts);
        if (is_compute(point) && point->mhz == 0) {
            curve[result.curve_count++] = (CurvePoint){point->cores / node->cores, watts};
        } else if (point->mhz > 0) {
            fastest = fastest ? fastest : point;
            steps[result.step_count++] = (FrequencyStep){
                point->mhz, fmax(rounded(fmin(point->work_s / fastest->work_s, 1)), 0.001), watts};
        }
    }
    result.curve = curve;
    result.steps = steps;
    return result;
}
