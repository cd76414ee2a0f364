// The way up, and finding out the real state. Nothing here cuts power: a node that does not answer may be
// checking its disks.
#include <string.h>

#include "base/system/clock.h"
#include "base/units.h"
#include "switch/machine.h"
#include "switch/remote.h"

#define LONGEST_REST_S 5 // without power, for a supply to run down
#define FIRST_RESEND_S 2

enum {
    WAKE_TRIES = 3 // before the node is reported as failed
};

static bool shell_answers(const Machine *machine)
{
    Inspection inspection;
    Error ignored;
    return machine->power->shell && remote_inspect(machine->power, &inspection, &ignored) == 0;
}

void step_unknown(Machine *machine)
{
    BatchNode seen;
    Supply supply;
    if (machine_look(machine, &seen, &machine->why) == 0) {
        machine_arrive(machine, PHASE_ON);
        return;
    }
    if (switch_read(machine->power, &supply, &machine->why) == 0) {
        if (supply == SUPPLY_OFF || (supply == SUPPLY_UNKNOWN && !shell_answers(machine))) {
            machine_arrive(machine, PHASE_OFF);
            return;
        }
        if (machine->order == ORDER_ON) {
            machine_enter(machine, PHASE_WAKING);
            return;
        }
        error_set(&machine->why, ERROR_FAILED, "it has power, but does not answer the batch system");
    }
    machine->has_failed = true;
    machine_back_off(machine);
}

// A node that the journal already has as changed may be put back even if the disk is full.
static void wake(Machine *machine)
{
    Switch *power = machine->power;
    Supply supply = SUPPLY_UNKNOWN;
    bool is_noted =
        machine_note(machine, STAGE_WAKING, &machine->why) == 0 || machine->entry.stage == STAGE_OFF;
    if (is_noted && switch_read(power, &supply, &machine->why) == 0 &&
        (supply == SUPPLY_ON || power->kind->turn_on(power, &machine->why) == 0)) {
        machine_enter(machine, PHASE_WAKING);
        machine->is_own_boot = supply != SUPPLY_ON;
        machine_wait(machine, machine->is_own_boot ? fmin(machine->node->boot_s / 2, FIRST_RESEND_S) : 0);
        return;
    }
    machine_back_off(machine);
    machine->has_failed = machine->tries >= WAKE_TRIES;
}

// Someone may have switched it on.
static void recheck(Machine *machine)
{
    BatchNode seen;
    Supply supply;
    Error ignored;
    bool is_read = switch_read(machine->power, &supply, &ignored) == 0;
    if (supply == SUPPLY_ON || (supply == SUPPLY_UNKNOWN && machine_look(machine, &seen, &ignored) == 0)) {
        machine_enter(machine, PHASE_WAKING);
        return;
    }
    machine->has_failed &= !is_read;
    machine_wait(machine, machine->recheck_s);
}

void step_off(Machine *machine)
{
    const Switch *power = machine->power;
    double rest_s =
        (power->kind->cut ? fmin(LONGEST_REST_S, power->settle_s) : 0) - machine_seconds_in_phase(machine);
    if (machine->order != ORDER_ON)
        recheck(machine);
    else if (rest_s > 0 && machine->entry.stage != STAGE_AS_FOUND)
        machine_wait(machine, rest_s);
    else
        wake(machine);
}

// A boot that our own switching brought about shows that the node is still on the same port.
static void learn_from_boot(Machine *machine)
{
    Notebook *notebook = &machine->notebook;
    Inspection inspection;
    Error ignored;
    machine->joules =
        machine->node->boot_watts * fmin(machine_seconds_in_phase(machine), machine->power->boot_limit_s);
    if (!machine->has_failed)
        notebook_add_boot(notebook, machine_seconds_in_phase(machine));
    bool was_proven = *notebook->proven_boot && strcmp(notebook->proven_boot, notebook->halted_boot) == 0;
    if (was_proven && machine->power->shell && remote_inspect(machine->power, &inspection, &ignored) == 0)
        memcpy(notebook->proven_boot, inspection.identity.boot, sizeof notebook->proven_boot);
    notebook_write(machine->power, notebook);
}

// A request may have been lost, and a halt that was given up on may have come after all. A node that has
// failed is left alone, as someone may be mending it.
static void keep_powered(Machine *machine)
{
    Switch *power = machine->power;
    Supply supply;
    Error ignored;
    double unsent_s = us_to_seconds(clock_steady_us() - machine->resent_us);
    if (unsent_s < FIRST_RESEND_S || unsent_s < machine_seconds_in_phase(machine) / 2)
        return;
    machine->resent_us = clock_steady_us();
    if (switch_read(power, &supply, &ignored) < 0)
        return;
    if (machine->entry.stage == STAGE_HALTING && machine->took_halt && power->shell &&
        (power->kind->cut || !power->kind->read) && !shell_answers(machine)) {
        machine_enter(machine, PHASE_HALTING);
    } else if (supply == SUPPLY_OFF && !machine->is_own_boot && !machine->has_failed) {
        machine_arrive(machine, PHASE_OFF);
    } else if (!machine->has_failed && (supply == SUPPLY_OFF || !power->kind->read)) {
        power->kind->turn_on(power, &ignored);
    }
}

void step_waking(Machine *machine)
{
    const Switch *power = machine->power;
    BatchNode seen;
    Error trouble;
    Phase phase = machine->phase;
    if (machine->system->reopen(machine->node->name, &trouble) == 0 &&
        machine_look(machine, &seen, &trouble) == 0 && seen.admission != ADMISSION_CLOSED_BY_US &&
        seen.cores > 0) {
        if (machine->is_own_boot)
            learn_from_boot(machine);
        machine_arrive(machine, PHASE_ON);
        machine->is_refusal = phase == PHASE_REOPENING && machine->order == ORDER_OFF;
        return;
    }
    keep_powered(machine);
    if (machine->phase != phase)
        return;
    if (machine_seconds_in_phase(machine) < power->boot_limit_s) {
        machine_wait(machine, fmax(0.25, fmin(2, machine_seconds_in_phase(machine) / 20)));
        return;
    }
    if (!machine->has_failed)
        error_set(&machine->why, ERROR_FAILED, "it did not join the pool within %s",
                  units_show(power->boot_limit_s, QUANTITY_SECONDS).text);
    machine->has_failed = true;
    machine_back_off(machine);
}
