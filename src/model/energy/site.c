#include "model/energy/site.h"

#include "base/microseconds.h"

static double area_until(const RatePoint *point, int64_t unix_us)
{
    return point->area + (isnan(point->value) ? 0 : point->value * us_to_seconds(unix_us - point->unix_us));
}

void rate_add_point(Rate *rate, int64_t unix_us, double value)
{
    RatePoint point = {unix_us, value, 0, 0};
    if (rate->points.count) {
        const RatePoint *before = &rate->points.items[rate->points.count - 1];
        point.area = area_until(before, unix_us);
        point.gaps = before->gaps + (isnan(before->value) != 0);
    }
    vec_push(&rate->points, point);
}

// The last point at or before that time, which is not before the first.
static const RatePoint *point_at(const Rate *rate, int64_t unix_us)
{
    size_t low = 0;
    for (size_t high = rate->points.count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(rate->points.items[middle].unix_us <= unix_us ? &low : &high) = middle;
    }
    return &rate->points.items[low];
}

double rate_mean(const Rate *rate, int64_t from_unix_us, int64_t to_unix_us)
{
    if (rate->points.count == 0)
        return rate->fixed;
    if (from_unix_us < rate->points.items[0].unix_us)
        return NAN;
    const RatePoint *first = point_at(rate, from_unix_us), *last = point_at(rate, to_unix_us - 1);
    if (first == last || isnan(last->value))
        return last->value;
    if (first->gaps != last->gaps)
        return NAN;
    return (area_until(last, to_unix_us) - area_until(first, from_unix_us)) /
           us_to_seconds(to_unix_us - from_unix_us);
}

void site_free(Site *site)
{
    vec_free(&site->carbon.points);
    vec_free(&site->price.points);
    free(site->carbon.file);
    free(site->price.file);
    free(site->currency);
}
