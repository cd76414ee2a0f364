// The charts that have a value for each bin of time.
#include "report/page/charts.h"

#include <string.h>

#include "record/samples.h"

enum {
    MOST_CHANNELS = 8
};

static Json *rounded(double value)
{
    double unit = pow(10, floor(log10(fabs(value))) - 4);
    return json_new_number(value == 0 ? 0 : round(value / unit) * unit);
}

static Json *curve_to_json(const Curve *curve)
{
    Json *list = json_new_list();
    for (uint32_t i = 0; i < curve->bins; i++)
        json_append(list, rounded(curve->values[i]));
    return list;
}

uint8_t *kind_colours(const Digest *digest)
{
    uint8_t *colours = NEW(uint8_t, digest->view->kinds.list.count);
    for (size_t i = 0; i < digest->kinds.count; i++)
        colours[digest->kinds.items[i].kind] = (uint8_t)(i < COLOURED_KINDS ? i : COLOURED_KINDS);
    return colours;
}

static Json *running_to_json(const Digest *digest)
{
    Curve running[COLOURED_KINDS + 1];
    for (size_t i = 0; i < COUNT_OF(running); i++)
        running[i] = curve_create(TIMELINE_BINS, digest->length_us);
    uint8_t *colours = kind_colours(digest);
    for (size_t i = 0; i < digest->attempts.count; i++) {
        const ViewAttempt *attempt = &digest->attempts.items[i];
        curve_add(&running[colours[digest->view->tasks.items[attempt->task].kind]], attempt->start_us,
                  attempt->end_us, 1);
    }
    free(colours);
    Json *list = json_new_list();
    for (size_t i = 0; i < COUNT_OF(running); i++) {
        curve_finish(&running[i]);
        if (i < digest->kinds.count)
            json_append(list, curve_to_json(&running[i]));
        curve_free(&running[i]);
    }
    return list;
}

static Json *rate_to_json(const Report *report, const Rate *rate)
{
    const Curve *watts = &report->digest.power.watts;
    Json *list = rate->file ? json_new_list() : NULL;
    for (uint32_t i = 0; list && i < watts->bins; i++)
        json_append(list, rounded(footprint_rate_in(watts, i, rate, report->footprint.start_unix_us)));
    return list;
}

Json *timeline_to_json(const Report *report)
{
    const Digest *digest = &report->digest;
    Json *json = json_new_map();
    json_set(json, "length_s", json_new_number(us_to_seconds(digest->length_us)));
    json_set(json, "bins", json_new_integer(TIMELINE_BINS));
    json_set(json, "running", running_to_json(digest));
    json_set(json, "watts", isnan(view_energy_j(digest->view)) ? NULL : curve_to_json(&digest->power.watts));
    json_set(json, "metered_share", json_new_number(digest->power.metered_share));
    json_set(json, "carbon", rate_to_json(report, &report->site->carbon));
    json_set(json, "price", rate_to_json(report, &report->site->price));
    return json;
}

// Channels of one name are summed over the nodes.
typedef struct {
    const Digest *digest;
    Names names;
    Curve watts[MOST_CHANNELS], covered[MOST_CHANNELS];
    int64_t *latest_us; // for each channel of each node
} Channels;

static void add_reading(void *context, const StoredSample *sample)
{
    Channels *channels = context;
    size_t nodes = channels->digest->view->nodes.count;
    if (strcmp(sample->unit, "W") != 0 || strcmp(sample->channel, TOTAL_POWER_CHANNEL) == 0)
        return;
    uint32_t channel = names_intern(&channels->names, sample->channel);
    if (channel >= MOST_CHANNELS)
        return;
    int64_t *latest_us =
        &channels->latest_us[(sample->node < nodes ? sample->node : nodes) * MOST_CHANNELS + channel];
    curve_add(&channels->watts[channel], *latest_us, sample->time_us, sample->value);
    curve_add(&channels->covered[channel], *latest_us, sample->time_us, !isnan(sample->value));
    *latest_us = sample->time_us;
}

static Json *channel_to_json(const char *name, Curve *watts, Curve *covered)
{
    curve_finish(watts);
    curve_finish(covered);
    for (uint32_t i = 0; i < watts->bins; i++)
        watts->values[i] = covered->values[i] > 0.5 ? watts->values[i] / fmin(covered->values[i], 1) : NAN;
    Json *json = json_new_map();
    json_set(json, "name", json_new_text(name));
    json_set(json, "watts", curve_to_json(watts));
    return json;
}

Json *channels_to_json(const Digest *digest, Error *error)
{
    Channels channels = {digest, .latest_us = NEW(int64_t, (digest->view->nodes.count + 1) * MOST_CHANNELS)};
    for (size_t i = 0; i < MOST_CHANNELS; i++) {
        channels.watts[i] = curve_create(TIMELINE_BINS, digest->length_us);
        channels.covered[i] = curve_create(TIMELINE_BINS, digest->length_us);
    }
    Json *list =
        stored_samples(digest->view->run, add_reading, &channels, error) < 0 ? NULL : json_new_list();
    for (uint32_t i = 0; i < MOST_CHANNELS; i++) {
        if (list && i < channels.names.list.count)
            json_append(list, channel_to_json(names_at(&channels.names, i), &channels.watts[i],
                                              &channels.covered[i]));
        curve_free(&channels.watts[i]);
        curve_free(&channels.covered[i]);
    }
    names_free(&channels.names);
    free(channels.latest_us);
    return list;
}
