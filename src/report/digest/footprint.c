#include "report/digest/footprint.h"

#include "base/dates.h"

double footprint_rate_in(const Curve *watts, uint32_t bin, const Rate *rate, int64_t start_unix_us)
{
    double bin_us = (double)watts->length_us / watts->bins;
    int64_t from_us = (int64_t)(bin * bin_us), to_us = (int64_t)((bin + 1) * bin_us);
    return rate_mean(rate, start_unix_us + from_us, start_unix_us + (to_us > from_us ? to_us : from_us + 1));
}

double footprint_at(const Digest *digest, const Site *site, const Rate *rate, int64_t start_unix_us)
{
    const Curve *watts = &digest->power.watts;
    double weighted = 0, weights = 0;
    for (uint32_t i = 0; i < watts->bins; i++) {
        weighted += watts->values[i] * footprint_rate_in(watts, i, rate, start_unix_us);
        weights += watts->values[i];
    }
    double mean = weights > 0 ? weighted / weights : footprint_rate_in(watts, 0, rate, start_unix_us);
    return view_energy_j(digest->view) * site->pue / JOULES_A_KWH * mean;
}

static int check_cover(const Rate *rate, int64_t start_us, int64_t end_us, Error *error)
{
    if (rate->points.count == 0 || !isnan(rate_mean(rate, start_us, end_us)))
        return 0;
    int64_t first_us = rate->points.items[0].unix_us;
    int64_t last_us = rate->points.items[rate->points.count - 1].unix_us;
    if (start_us >= first_us && end_us <= last_us)
        return error_set(error, ERROR_INPUT, "%s lacks a value for part of the run, %s to %s UTC", rate->file,
                         date_show(start_us).text, date_show(end_us).text);
    return error_set(
        error, ERROR_INPUT,
        "%s covers %s to %s, but the run lasted from %s to %s UTC; --start DATE sets another start",
        rate->file, date_show(first_us).text, date_show(last_us).text, date_show(start_us).text,
        date_show(end_us).text);
}

int footprint_find(Footprint *footprint, const Digest *digest, const Site *site, Error *error)
{
    int64_t start_us = site->start_unix_us ? site->start_unix_us : digest->view->summary->began_unix_us;
    if (check_cover(&site->carbon, start_us, start_us + digest->length_us, error) < 0 ||
        check_cover(&site->price, start_us, start_us + digest->length_us, error) < 0)
        return -1;
    *footprint = (Footprint){.site_j = view_energy_j(digest->view) * site->pue,
                             .co2_g = footprint_at(digest, site, &site->carbon, start_us),
                             .cost = footprint_at(digest, site, &site->price, start_us),
                             .start_unix_us = start_us};
    return 0;
}
