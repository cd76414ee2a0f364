// The way down: stop new work, see that the node is empty, halt it, see that it has halted, and only then cut
// its power. Any doubt on the way leaves it on.
#include <poll.h>
#include <pthread.h>
#include <string.h>

#include "base/system/clock.h"
#include "base/units.h"
#include "switch/machine.h"
#include "switch/proof.h"
#include "switch/remote.h"

#define CLOSING_LIMIT_S 20
#define FIRST_BAR_S 60
#define LONGEST_BAR_S 3600

enum {
    LEAVING_TRIES = 12,
    CUT_TRIES = 3 // before the node is reported as failed
};

static pthread_mutex_t pulsing = PTHREAD_MUTEX_INITIALIZER;

// `why` has been filled in.
static void stay_on(Machine *machine)
{
    double bar_s = fmin(FIRST_BAR_S * exp2(machine->setbacks++), LONGEST_BAR_S);
    machine->barred_us = clock_steady_us() + us_from_seconds(bar_s);
    machine_enter(machine, PHASE_REOPENING);
}

static int check_limits(Machine *machine)
{
    if (machine->is_exempt)
        return 0;
    if (clock_steady_us() < machine->barred_us)
        return error_set(&machine->why, ERROR_FAILED, "the last attempt was given up, so the next must wait");
    if (notebook_halts_this_hour(&machine->notebook) >= machine->power->cycles_an_hour)
        return error_set(&machine->why, ERROR_FAILED, "it has had its cycles_an_hour (%u)",
                         machine->power->cycles_an_hour);
    return 0;
}

static int check_pool(Machine *machine, const BatchNode *seen)
{
    Listing listing;
    Error *why = &machine->why;
    if (!seen->is_empty)
        return error_set(why, ERROR_FAILED, "it has a job, or one is about to start");
    if (seen->admission != ADMISSION_OPEN)
        return error_set(why, ERROR_FAILED, "someone else has drained it");
    if (roster_look_up(machine->roster, machine->node->name, 0, &listing, why) < 0)
        return -1;
    return listing.is_manager ? error_set(why, ERROR_FAILED, "the pool cannot do without it") : 0;
}

static int check_occupants(Machine *machine)
{
    Inspection inspection;
    if (!machine->power->shell)
        return 0;
    if (remote_inspect(machine->power, &inspection, &machine->why) < 0)
        return -1;
    machine->identity = inspection.identity;
    return *inspection.objection ? error_set(&machine->why, ERROR_FAILED, "%s", inspection.objection) : 0;
}

static int refuse_unverified(Machine *machine)
{
    return error_prefix(&machine->why, "%s is not verified as its own", machine->power->address);
}

static int check_switch(Machine *machine)
{
    Switch *power = machine->power;
    Supply supply;
    if (switch_read(power, &supply, &machine->why) < 0)
        return -1;
    if (supply == SUPPLY_OFF) {
        error_set(&machine->why, ERROR_FAILED, "it is off, though the node is up");
        return refuse_unverified(machine);
    }
    Match match = proof_look_up(power, &machine->identity, &machine->notebook, &machine->why);
    machine->is_proven = match == MATCH_YES;
    if (match == MATCH_NO || (match == MATCH_UNSURE && !proof_can_pulse(power)))
        return refuse_unverified(machine);
    return power->kind->check_rights ? power->kind->check_rights(power, &machine->why) : 0;
}

static void begin_closing(Machine *machine)
{
    BatchNode seen = {0};
    int looked = check_limits(machine);
    if (looked == 0 && machine_look(machine, &seen, &machine->why) < 0)
        looked = error_prefix(&machine->why, "it does not answer the batch system");
    // A job's end is logged a moment before its node is free of it.
    if (looked == 0 && !seen.is_empty && seen.other_cores == 0 && machine->tries++ < LEAVING_TRIES) {
        machine_wait(machine, 0.25);
        return;
    }
    machine->tries = 0;
    if (looked < 0 || check_pool(machine, &seen) < 0 || check_occupants(machine) < 0 ||
        check_switch(machine) < 0 || machine_note(machine, STAGE_CLOSING, &machine->why) < 0) {
        machine->is_refusal = true;
        return;
    }
    int closed = machine->system->close_if_empty(machine->node->name, &machine->why);
    if (closed > 0) {
        machine_enter(machine, PHASE_CLOSING);
    } else if (closed < 0) {
        stay_on(machine);
    } else {
        error_set(&machine->why, ERROR_FAILED, "a job, or someone else's drain, came first");
        machine_arrive(machine, PHASE_ON);
        machine->is_refusal = true;
    }
}

void step_on(Machine *machine)
{
    BatchNode seen;
    if (machine->order == ORDER_OFF)
        begin_closing(machine);
    else if (machine->order == ORDER_ON && machine_look(machine, &seen, &machine->why) < 0)
        machine_enter(machine, PHASE_UNKNOWN);
    else if (machine->order == ORDER_ON && seen.admission == ADMISSION_CLOSED_BY_US)
        machine_enter(machine, PHASE_REOPENING);
}

// It takes long, so the node is looked at again afterwards.
static void prove_by_pulse(Machine *machine)
{
    if (pthread_mutex_trylock(&pulsing) != 0) {
        error_set(&machine->why, ERROR_FAILED,
                  "other ports are being verified; 'wattflow doctor' does that ahead");
        if (machine_seconds_in_phase(machine) > machine->power->halt_limit_s)
            stay_on(machine);
        else
            machine_wait(machine, 1);
        return;
    }
    machine->is_proven =
        proof_pulse(machine->power, &machine->identity, &machine->notebook, &machine->why) == MATCH_YES;
    pthread_mutex_unlock(&pulsing);
    if (machine->is_proven) {
        machine_enter(machine, PHASE_CLOSING);
    } else {
        refuse_unverified(machine);
        stay_on(machine);
    }
}

// Whether the call that has just failed may have been ended by us.
static bool is_cut_short(const Machine *machine)
{
    return poll(&(struct pollfd){machine->power->stop_fd, POLLIN, 0}, 1, 0) != 0;
}

// The last inspection comes after the batch system has let go, so that it is as late as can be.
static void halt(Machine *machine)
{
    Switch *power = machine->power;
    memcpy(machine->entry.boot, machine->identity.boot, sizeof machine->entry.boot);
    if (check_occupants(machine) < 0 || machine_note(machine, STAGE_HALTING, &machine->why) < 0) {
        stay_on(machine);
        return;
    }
    memcpy(machine->notebook.halted_boot, machine->entry.boot, sizeof machine->entry.boot);
    vec_push(&machine->notebook.halts_unix_us, clock_unix_us());
    notebook_halts_this_hour(&machine->notebook);
    notebook_write(power, &machine->notebook);
    machine_enter(machine, PHASE_HALTING);
    machine->took_halt =
        (power->halt ? remote_halt(power, &machine->why) : power->kind->ask_halt(power, &machine->why)) == 0;
    if (!machine->took_halt && !is_cut_short(machine))
        machine_note(machine, STAGE_HALT_FAILED, &(Error){0});
}

void step_closing(Machine *machine)
{
    BatchNode seen;
    if (machine->order != ORDER_OFF) {
        machine_enter(machine, PHASE_REOPENING);
        return;
    }
    int looked = machine_look(machine, &seen, &machine->why);
    bool is_closed = looked == 0 && seen.is_empty && seen.admission == ADMISSION_CLOSED_BY_US;
    if (looked == 0 && !is_closed)
        error_set(&machine->why, ERROR_FAILED, "it did not come to be drained and empty");
    // Just after a boot, the pool may not yet know all of the node's daemons, so retiring is tried again too.
    if (is_closed && !machine->is_proven)
        prove_by_pulse(machine);
    else if (is_closed && machine->system->retire(machine->node->name, &machine->why) == 0)
        halt(machine);
    else if (machine_seconds_in_phase(machine) < CLOSING_LIMIT_S)
        machine_wait(machine, 0.5);
    else
        stay_on(machine);
}

typedef enum {
    HEARD_NOTHING,
    HEARD_ANSWER,
    HEARD_NEW_BOOT,
    HEARD_DOUBT, // the pool is silent too, or lists a job on the node
} Hearing;

static Hearing listen_to(const Machine *machine)
{
    Inspection inspection;
    BatchNode seen;
    Listing listing;
    Error ignored;
    if (machine->power->shell && remote_inspect(machine->power, &inspection, &ignored) == 0)
        return strcmp(inspection.identity.boot, machine->entry.boot) == 0 ? HEARD_ANSWER : HEARD_NEW_BOOT;
    if (machine_look(machine, &seen, &ignored) == 0)
        return HEARD_ANSWER;
    if (roster_look_up(machine->roster, machine->node->name, machine->began_us, &listing, &ignored) < 0 ||
        listing.is_busy)
        return HEARD_DOUBT;
    return is_cut_short(machine) ? HEARD_DOUBT : HEARD_NOTHING;
}

static void arrive_off(Machine *machine, int64_t halted_us)
{
    machine->joules = machine->node->shutdown_watts * us_to_seconds(clock_steady_us() - halted_us);
    machine->setbacks = 0;
    machine_arrive(machine, PHASE_OFF);
}

// A node's services stop before its disks are safe, so it must stay silent for a while. One that ought to go
// off by itself gets all of the limit. After a halt that failed, silence is more likely the network's.
static void wait_out_silence(Machine *machine, bool seems_powered)
{
    const Switch *power = machine->power;
    bool is_stuck = seems_powered && !power->needs_cut;
    double left_s = (is_stuck ? power->halt_limit_s : power->settle_s) -
                    us_to_seconds(clock_steady_us() - machine->silent_us);
    if (left_s > 0) {
        machine_wait(machine, fmin(left_s, fmax(0.25, power->settle_s / 5)));
    } else if (!power->needs_cut && !is_stuck && (power->shell || machine->took_halt)) {
        arrive_off(machine, machine->began_us);
    } else if (machine->took_halt && power->shell && power->kind->cut) {
        int64_t halted_us = machine->began_us;
        machine_enter(machine, PHASE_CUTTING);
        machine->began_us = halted_us;
    } else {
        if (machine->took_halt)
            error_set(&machine->why, ERROR_FAILED,
                      "it did not go off, and with no 'shell' it is never forced to");
        stay_on(machine);
    }
}

void step_halting(Machine *machine)
{
    Switch *power = machine->power;
    Supply supply;
    Error ignored;
    int64_t asked_us = clock_steady_us();
    bool seems_powered = switch_read(power, &supply, &ignored) < 0 || supply == SUPPLY_ON;
    if (supply == SUPPLY_OFF) {
        arrive_off(machine, machine->began_us);
        return;
    }
    Hearing hearing = listen_to(machine);
    if (hearing == HEARD_NOTHING) {
        machine->has_failed = false;
        machine->silent_us = machine->silent_us == NEVER_US ? asked_us : machine->silent_us;
        wait_out_silence(machine, seems_powered);
        return;
    }
    machine->silent_us = NEVER_US;
    double limit_s = machine->took_halt ? power->halt_limit_s : power->settle_s;
    if (hearing != HEARD_NEW_BOOT && machine_seconds_in_phase(machine) < limit_s) {
        machine_wait(machine, fmax(0.25, power->settle_s / 10));
    } else if (hearing == HEARD_DOUBT) {
        error_set(&machine->why, ERROR_FAILED,
                  "it is silent, but the pool does not confirm that it has gone");
        machine->has_failed = true;
        machine_back_off(machine);
    } else {
        if (hearing == HEARD_NEW_BOOT)
            error_set(&machine->why, ERROR_FAILED, "it started again after its halt");
        else if (machine->took_halt)
            error_set(&machine->why, ERROR_FAILED, "it did not halt within %s",
                      units_show(limit_s, QUANTITY_SECONDS).text);
        stay_on(machine);
    }
}

// Even a node that is wanted again goes through this, as only a new supply of power will start it.
void step_cutting(Machine *machine)
{
    Switch *power = machine->power;
    Supply supply;
    Hearing hearing = machine->tries ? listen_to(machine) : HEARD_NOTHING;
    if (hearing == HEARD_ANSWER || hearing == HEARD_NEW_BOOT) {
        error_set(&machine->why, ERROR_FAILED, "it started again after its halt");
        stay_on(machine);
        return;
    }
    if (hearing == HEARD_NOTHING && power->kind->cut(power, &machine->why) == 0 &&
        switch_read(power, &supply, &machine->why) == 0) {
        if (supply != SUPPLY_ON) {
            arrive_off(machine, machine->began_us);
            return;
        }
        error_set(&machine->why, ERROR_FAILED, "%s stays on when told to go off", power->address);
    }
    machine_back_off(machine);
    machine->has_failed = machine->tries >= CUT_TRIES;
}
