#include "switch/proof.h"

#include <math.h>
#include <poll.h>
#include <string.h>

#include "base/units.h"
#include "switch/remote.h"

#define LEAST_RISE_W 0.3
#define LEAST_RISE_SHARE 0.03

// Neither a drift nor a neighbour's regular beat follows this.
static const bool pattern[] = {false, true, true, false, true, false, false, true};

typedef struct {
    const Switch *power;
    Meter *meter;
    bool is_loaded, has_failed;
    double least[2], most[2]; // watts, idle and loaded
    Error *why;
} Pulse;

Match proof_look_up(Switch *power, const Identity *node, const Notebook *notebook, Error *why)
{
    error_set(why, ERROR_FAILED, "this kind of switch cannot tell whose it is");
    Match match = power->kind->identify ? power->kind->identify(power, node, why) : MATCH_UNSURE;
    if (match != MATCH_UNSURE)
        return match;
    // A node that has been plugged in elsewhere has booted since.
    if (*node->boot && strcmp(notebook->proven_boot, node->boot) == 0)
        error_set(why, ERROR_FAILED, "its watts followed an earlier pulse of load on the node");
    else if (power->is_vouched_for)
        error_set(why, ERROR_FAILED, "the settings vouch for it");
    else
        return MATCH_UNSURE;
    return MATCH_YES;
}

static Meter *open_meter(const Switch *power)
{
    const MeterKind *kind = power->kind->meter;
    if (!kind || !power->shell)
        return NULL;
    Error ignored;
    Meter *meter = meter_create(kind->ops, kind->size);
    if (kind->set_up(meter, power->map, &ignored) == 0 && kind->add_node(meter, power->map, 0, &ignored) == 0)
        return meter;
    meter_destroy(meter);
    return NULL;
}

bool proof_can_pulse(const Switch *power)
{
    Meter *meter = open_meter(power);
    bool can = meter;
    meter_destroy(meter);
    return can;
}

static void take_reading(void *context)
{
    Pulse *pulse = context;
    Meter *meter = pulse->meter;
    meter->readings.count = 0;
    error_set(pulse->why, ERROR_FAILED, "it gives no watts");
    if (meter->ops->read(meter, pulse->power->stop_fd, pulse->why) < 0 || meter->readings.count == 0 ||
        isnan(meter->readings.items[0].value)) {
        pulse->has_failed = true;
        return;
    }
    pulse->least[pulse->is_loaded] = fmin(pulse->least[pulse->is_loaded], meter->readings.items[0].value);
    pulse->most[pulse->is_loaded] = fmax(pulse->most[pulse->is_loaded], meter->readings.items[0].value);
}

// Each loaded reading is above each idle one, by more than either sort differs within itself.
static bool follows(const Pulse *pulse)
{
    double rise = pulse->least[1] - pulse->most[0];
    double spread = fmax(pulse->most[0] - pulse->least[0], pulse->most[1] - pulse->least[1]);
    return rise > spread && rise >= fmax(LEAST_RISE_W, LEAST_RISE_SHARE * pulse->most[0]);
}

static void run_phase(Pulse *pulse)
{
    const Switch *power = pulse->power;
    if (pulse->is_loaded) {
        pulse->has_failed |= remote_load(power, power->pulse_s, take_reading, pulse, pulse->why) < 0;
    } else {
        poll(&(struct pollfd){power->stop_fd, POLLIN, 0}, 1, (int)(power->pulse_s * 1000));
        take_reading(pulse);
    }
}

Match proof_pulse(Switch *power, const Identity *node, Notebook *notebook, Error *why)
{
    Pulse pulse = {power, open_meter(power), .least = {NAN, NAN}, .most = {NAN, NAN}, .why = why};
    pulse.has_failed = !pulse.meter;
    for (size_t i = 0; i < COUNT_OF(pattern) && !pulse.has_failed && (i < 2 || follows(&pulse)); i++) {
        pulse.is_loaded = pattern[i];
        run_phase(&pulse);
    }
    meter_destroy(pulse.meter);
    if (pulse.has_failed) {
        error_prefix(why, "a pulse of load could not be measured");
        return MATCH_UNSURE;
    }
    error_set(why, ERROR_FAILED, "its watts %s a pulse of load on the node (up to %s idle, from %s loaded)",
              follows(&pulse) ? "followed" : "did not follow", units_show(pulse.most[0], QUANTITY_WATTS).text,
              units_show(pulse.least[1], QUANTITY_WATTS).text);
    if (!follows(&pulse))
        return MATCH_NO;
    memcpy(notebook->proven_boot, node->boot, sizeof node->boot);
    notebook_write(power, notebook);
    return MATCH_YES;
}
