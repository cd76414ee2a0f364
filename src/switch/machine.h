// The state machine of one node. A step blocks for a bounded time, and says when the next one is due.
#pragma once

#include "switch/logbook.h"
#include "switch/notebook.h"
#include "switch/roster.h"
#include "switch/switchboard.h"

typedef enum {
    PHASE_UNKNOWN, // neither in the pool nor known to be off, and not by our doing
    PHASE_ON,
    PHASE_CLOSING, // closed to new work; it is yet to be seen empty
    PHASE_HALTING, // told to halt
    PHASE_CUTTING, // halted, and still powered
    PHASE_OFF,
    PHASE_WAKING,    // powered, and not yet in the pool
    PHASE_REOPENING, // it stays on after all
} Phase;

typedef enum {
    ORDER_NONE,
    ORDER_ON,
    ORDER_OFF,
    ORDER_BACK, // to how it was found; a step gets one of the others instead
} Order;

typedef struct {
    const BatchSystem *system;
    const char *user; // whose idle claims on a node may lapse
    Logbook *book;
    Roster *roster;
    const Node *node;
    Switch *power;
    bool changes_last;
    double recheck_s; // between readings of its switch, while it is off

    // Set before each step.
    Order order;
    bool is_exempt; // from the limit on cycles and from back-off, as an order by hand or to put it back is

    Phase phase;
    bool has_failed;
    bool is_refusal; // the last step ended an order to go off, with the node on
    Error why;       // of the failure or refusal
    int64_t due_us;  // on the steady clock, as the other times are

    int64_t began_us;  // this phase
    int64_t silent_us; // since when a halting node has not answered, or NEVER_US
    int64_t resent_us; // when a waking node was last switched on
    int64_t barred_us; // it is not drained before then
    uint32_t tries;    // in this phase, that failed
    uint32_t setbacks; // attempts to go off that were given up halfway, in a row
    bool took_halt;    // the halt is not known to have failed
    bool is_own_boot;  // it was seen off, and switched on at `began_us`
    bool is_proven;    // its switch is verified, for this attempt to go off
    Identity identity;
    Entry entry;
    Notebook notebook;
    double joules; // of the boot or halt that the last step completed
} Machine;

// Takes up where the journal's entry left off. `is_listed` says that the pool counts the node as up.
// Unless `has_new_limits`, a boot that an earlier owner began has only what is left of its time.
void machine_start(Machine *machine, bool is_listed, bool has_new_limits);
void machine_step(Machine *machine);
PowerState machine_state(const Machine *machine);

// The rest is for the steps, in going_off.c and going_on.c.
void step_on(Machine *machine);
void step_closing(Machine *machine);
void step_halting(Machine *machine);
void step_cutting(Machine *machine);
void step_off(Machine *machine);
void step_unknown(Machine *machine);
void step_waking(Machine *machine);

// The next step is due at once.
void machine_enter(Machine *machine, Phase phase);
// Enters PHASE_ON or PHASE_OFF, and tells the journal.
void machine_arrive(Machine *machine, Phase phase);
int machine_note(Machine *machine, Stage stage, Error *error);
void machine_wait(Machine *machine, double seconds);
// Waits twice as long after each failed try.
void machine_back_off(Machine *machine);
double machine_seconds_in_phase(const Machine *machine);
// The node's own word on itself, without its texts. It fails if the node does not answer.
int machine_look(const Machine *machine, BatchNode *seen, Error *error);
