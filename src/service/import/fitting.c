#include "service/import/study.h"

enum {
    TERMS = 3 // those of a Draw
};

// Where the readings cannot tell two terms apart, this slight pull towards the earlier model decides.
#define PULL 1e-6

// The normal equations, with each reading weighted by its length.
typedef struct {
    double products[TERMS][TERMS], targets[TERMS], squares;
} Equations;

typedef struct {
    Study *study;
    size_t *readings; // for each node
} Gathering;

size_t reading_after(const PowerChannel *channel, size_t from, int64_t time_us)
{
    while (from < channel->readings.count && channel->readings.items[from].time_us <= time_us)
        from++;
    return from;
}

static void gather(void *context, uint32_t node, const Occupancy *held, int64_t to_us)
{
    Gathering *gathering = context;
    Study *study = gathering->study;
    if (study->node_meters[node] == NO_INDEX || held->load <= 0)
        return;
    Meter *meter = &study->meters.items[study->node_meters[node]];
    const PowerChannel *channel = meter->channel;
    double load = fmin(held->load, study->cluster->nodes[node].cores);
    size_t *at = &gathering->readings[node];
    for (int64_t from_us = held->settled_us, until_us; from_us < to_us; from_us = until_us) {
        if ((*at = reading_after(channel, *at, from_us)) == channel->readings.count)
            return;
        until_us =
            channel->readings.items[*at].time_us < to_us ? channel->readings.items[*at].time_us : to_us;
        meter->activities[*at].first_s += (float)(fmin(load, 1) * us_to_seconds(until_us - from_us));
        meter->activities[*at].further_s += (float)(fmax(load - 1, 0) * us_to_seconds(until_us - from_us));
    }
}

double reading_seconds(const Study *study, const PowerReading *reading)
{
    int64_t from_us = reading[-1].time_us > 0 ? reading[-1].time_us : 0;
    return us_to_seconds((reading->time_us < study->window_us ? reading->time_us : study->window_us) -
                         from_us);
}

static Equations set_up(const Study *study, const Meter *meter)
{
    Equations equations = {0};
    for (size_t at = 1; at < meter->channel->readings.count; at++) {
        const PowerReading *reading = &meter->channel->readings.items[at];
        double seconds = reading_seconds(study, reading), watts = reading->watts / meter->node_count;
        if (seconds <= 0 || isnan(watts))
            continue;
        double node_s = seconds * meter->node_count;
        double terms[TERMS] = {1, meter->activities[at].first_s / node_s,
                               meter->activities[at].further_s / node_s};
        for (int i = 0; i < TERMS; i++) {
            for (int j = 0; j < TERMS; j++)
                equations.products[i][j] += seconds * terms[i] * terms[j];
            equations.targets[i] += seconds * terms[i] * watts;
        }
        equations.squares += seconds * watts * watts;
    }
    return equations;
}

static double squared_error(const Equations *equations, const double *model)
{
    double sum = equations->squares;
    for (int i = 0; i < TERMS; i++) {
        sum -= 2 * model[i] * equations->targets[i];
        for (int j = 0; j < TERMS; j++)
            sum += model[i] * model[j] * equations->products[i][j];
    }
    return sum;
}

// With the terms that are not in the bit set `used` held at 0. Returns false if one comes out negative.
static bool solve(Equations equations, unsigned used, double *model)
{
    for (int i = 0; i < TERMS; i++)
        for (int row = 0; (used >> i & 1) && row < TERMS; row++) {
            double factor = row == i ? 0 : equations.products[row][i] / equations.products[i][i];
            for (int j = 0; j < TERMS; j++)
                equations.products[row][j] -= factor * equations.products[i][j];
            equations.targets[row] -= factor * equations.targets[i];
        }
    bool is_sound = true;
    for (int i = 0; i < TERMS; i++)
        is_sound &= (model[i] = used >> i & 1 ? equations.targets[i] / equations.products[i][i] : 0) >= 0;
    return is_sound;
}

// The earlier model, scaled to the measured energy. An idle draw that the user stated is kept if it can be.
static Draw scale_to_total(const Node *node, const Equations *equations)
{
    Draw draw = draw_of_node(node);
    const double *sums = equations->products[0];
    double joules = equations->targets[0], idle_j = draw.idle_w * sums[0];
    double busy_j = draw.first_w * sums[1] + draw.further_w * sums[2];
    bool keeps_idle = !node->watts_assumed && joules > idle_j && busy_j > 0;
    double scale = keeps_idle ? (joules - idle_j) / busy_j : joules / fmax(idle_j + busy_j, 1e-9);
    return (Draw){draw.idle_w * (keeps_idle ? 1 : scale), draw.first_w * scale, draw.further_w * scale};
}

// Least squares with no term below 0. Returns the RMS error, or NAN if the meter read nothing during the run.
static double fit_meter(const Study *study, Meter *meter)
{
    Equations measured = set_up(study, meter), pulled = measured;
    double seconds = measured.products[0][0], least = INFINITY, best[TERMS] = {0}, model[TERMS];
    if (seconds <= 0)
        return NAN;
    Draw earlier = scale_to_total(&study->cluster->nodes[meter->node], &measured);
    const double towards[TERMS] = {earlier.idle_w, earlier.first_w, earlier.further_w};
    for (int i = 0; i < TERMS; i++) {
        pulled.products[i][i] += PULL * seconds;
        pulled.targets[i] += PULL * seconds * towards[i];
    }
    for (unsigned used = 1; used < 1U << TERMS; used++)
        if (solve(pulled, used, model) && squared_error(&pulled, model) < least) {
            least = squared_error(&pulled, model);
            memcpy(best, model, sizeof best);
        }
    meter->draw = (Draw){best[0], best[1], best[2]};
    return sqrt(fmax(squared_error(&measured, best), 0) / seconds);
}

// A node with no readings and no stated watts is taken to be like the others, core for core.
static void model_the_rest(Study *study)
{
    Cluster *cluster = study->cluster;
    double idle_w = 0, busy_w = 0, cores = 0;
    for (uint32_t i = 0; i < cluster->node_count; i++)
        if (!isnan(study->result->fit_error_w[i])) {
            idle_w += cluster->nodes[i].idle_watts;
            busy_w += cluster->nodes[i].busy_watts;
            cores += cluster->nodes[i].cores;
        }
    for (Node *node = cluster->nodes; cores > 0 && node < cluster->nodes + cluster->node_count; node++)
        if (node->watts_assumed) {
            double core_w = (busy_w - idle_w) / cores;
            node_set_draw(node, (Draw){idle_w / cores * node->cores, core_w, core_w},
                          &study->result->settings->arena);
        }
}

int fitting_run(Study *study, Error *error)
{
    for (size_t i = 0; i < study->meters.count; i++) {
        Meter *meter = &study->meters.items[i];
        meter->activities = ARENA_NEW(&study->arena, Activity, meter->channel->readings.count);
    }
    Gathering gathering = {study, ARENA_NEW(&study->arena, size_t, study->cluster->node_count)};
    if (sweep_run(study, &(Visitor){.stretch = gather}, &gathering, error) < 0)
        return -1;
    for (size_t i = 0; i < study->meters.count; i++) {
        Meter *meter = &study->meters.items[i];
        double error_w = fit_meter(study, meter);
        for (uint32_t node = meter->node; !isnan(error_w) && node < meter->node + meter->node_count; node++) {
            node_set_draw(&study->cluster->nodes[node], meter->draw, &study->result->settings->arena);
            study->cluster->nodes[node].gpu_watts = 0; // they are part of what was measured
            study->result->fit_error_w[node] = error_w;
        }
    }
    model_the_rest(study);
    return 0;
}
