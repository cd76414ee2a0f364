#include "switch/machine.h"

#include "base/system/clock.h"

#define LONGEST_WAIT_S 60

void machine_start(Machine *machine, bool is_listed, bool has_new_limits)
{
    static const Phase phases[] = {[STAGE_AS_FOUND] = PHASE_UNKNOWN, [STAGE_CLOSING] = PHASE_REOPENING,
                                   [STAGE_HALTING] = PHASE_HALTING,  [STAGE_HALT_FAILED] = PHASE_REOPENING,
                                   [STAGE_OFF] = PHASE_OFF,          [STAGE_WAKING] = PHASE_WAKING,
                                   [STAGE_ON] = PHASE_UNKNOWN};
    machine->entry = logbook_adopt(machine->book, machine->power);
    machine->took_halt = true;
    machine_enter(machine, is_listed && machine->entry.stage == STAGE_AS_FOUND
                               ? PHASE_ON
                               : phases[machine->entry.stage]);
    int64_t age_us = clock_unix_us() - machine->entry.noted_unix_us;
    if (machine->phase == PHASE_WAKING && !has_new_limits && age_us > 0)
        machine->began_us = machine->resent_us = machine->began_us - age_us;
}

void machine_step(Machine *machine)
{
    static void (*const steps[])(Machine *) = {
        [PHASE_UNKNOWN] = step_unknown, [PHASE_ON] = step_on,           [PHASE_CLOSING] = step_closing,
        [PHASE_HALTING] = step_halting, [PHASE_CUTTING] = step_cutting, [PHASE_OFF] = step_off,
        [PHASE_WAKING] = step_waking,   [PHASE_REOPENING] = step_waking};
    machine->is_refusal = false;
    machine->joules = 0;
    machine->due_us = NEVER_US;
    steps[machine->phase](machine);
    if (machine->changes_last && machine->order != ORDER_NONE &&
        machine->phase == (machine->order == ORDER_ON ? PHASE_ON : PHASE_OFF))
        machine_note(machine, STAGE_AS_FOUND, &(Error){0});
    // A connection for each node of a large pool would be too many, and BMCs drop idle ones.
    if (machine->power->kind->close)
        machine->power->kind->close(machine->power);
}

PowerState machine_state(const Machine *machine)
{
    static const PowerState states[] = {[PHASE_UNKNOWN] = POWER_FAILED,   [PHASE_ON] = POWER_ON,
                                        [PHASE_CLOSING] = POWER_DRAINING, [PHASE_HALTING] = POWER_HALTING,
                                        [PHASE_CUTTING] = POWER_HALTING,  [PHASE_OFF] = POWER_OFF,
                                        [PHASE_WAKING] = POWER_BOOTING,   [PHASE_REOPENING] = POWER_DRAINING};
    return machine->has_failed ? POWER_FAILED : states[machine->phase];
}

const char *power_state_name(PowerState state)
{
    static const char *const names[] = {"on", "draining", "halting", "off", "booting", "failed"};
    return names[state];
}

void machine_enter(Machine *machine, Phase phase)
{
    machine->phase = phase;
    machine->has_failed = machine->is_own_boot = false;
    machine->tries = 0;
    machine->silent_us = NEVER_US;
    machine->began_us = machine->resent_us = machine->due_us = clock_steady_us();
}

void machine_arrive(Machine *machine, Phase phase)
{
    bool is_on = phase == PHASE_ON;
    bool is_as_found = machine->entry.stage == STAGE_AS_FOUND || machine->entry.found_on == is_on;
    // If this is not written, the earlier note still leads to a check of the real state.
    Error ignored;
    machine_note(machine, is_as_found ? STAGE_AS_FOUND : is_on ? STAGE_ON : STAGE_OFF, &ignored);
    machine_enter(machine, phase);
}

int machine_note(Machine *machine, Stage stage, Error *error)
{
    if (machine->entry.stage == STAGE_AS_FOUND)
        machine->entry.found_on = machine->phase != PHASE_OFF;
    return logbook_note(machine->book, machine->node, machine->power, &machine->entry, stage, error);
}

void machine_wait(Machine *machine, double seconds)
{
    machine->due_us = clock_steady_us() + us_from_seconds(seconds);
}

void machine_back_off(Machine *machine)
{
    machine_wait(machine, fmin(0.5 * exp2(machine->tries++), LONGEST_WAIT_S));
}

double machine_seconds_in_phase(const Machine *machine)
{
    return us_to_seconds(clock_steady_us() - machine->began_us);
}

int machine_look(const Machine *machine, BatchNode *seen, Error *error)
{
    BatchSurvey survey;
    int result = machine->system->look(machine->node->name, machine->user, &survey, error);
    if (result == 0) {
        *seen = survey.nodes.items[0];
        seen->name = seen->model = seen->mac = "";
    }
    batch_survey_free(&survey);
    return result;
}
