// Switches a pool's nodes off and on, safely, from threads of its own. Every change is journalled first, and
// a guardian puts the nodes back if this process dies. docs/reference/switching.md has the rules.
#pragma once

#include "batch/batch.h"
#include "switch/switch.h"

typedef enum {
    POWER_ON,
    POWER_DRAINING,
    POWER_HALTING,
    POWER_OFF,
    POWER_BOOTING,
    POWER_FAILED, // it or its switch does not answer. It is tried again, ever more rarely
} PowerState;

typedef struct {
    uint32_t node;
    PowerState state;
    bool is_refusal; // it was asked to go off, and stays on
    char why[400];   // for a refusal or a failure
} PowerNews;

typedef struct {
    const BatchSystem *system;
    // Borrowed. A node that must not be switched loses `may_switch`, and the others get their learned
    // `boot_s`.
    Cluster *cluster;
    const BatchSurvey *survey; // a recent one, read only while opening
    const char *settings_path; // names the journal, so that a later run with this file adopts it
    double power_cap_w;        // kept to while putting nodes back; NAN or INFINITY for none
    double grace_s;            // how long the guardian waits for a successor to adopt the journal
    bool changes_last;         // a change that is completed is not put back
    int wake_fd;               // an eventfd, written to when there is news; or -1
    // Told, while opening, why a node with a switch will not be switched. `node` is NO_INDEX for all of them.
    void (*on_kept)(void *context, uint32_t node, const char *why);
    void *context;
} SwitchboardSetup;

typedef struct Switchboard Switchboard;

// Adopts what a dead owner left, waking nothing, and waits to learn the state of the nodes that the survey
// lacks. The first news is of each node that keeps `may_switch`. It fails for bad settings.
Switchboard *switchboard_open(const SwitchboardSetup *setup, Error *error);
// Whatever has not been put back is left to the guardian. Takes NULL.
void switchboard_close(Switchboard *board);

// None of these waits. A request replaces the node's last one, and is ignored for a node without
// `may_switch`.
void switchboard_request(Switchboard *board, uint32_t node, bool on);
// Asks for a node that we have changed to be on, and then to be no longer in the journal.
void switchboard_let_go(Switchboard *board, uint32_t node);
// Has the real state of a node that is at rest read again, since someone else seems to have switched it.
void switchboard_doubt(Switchboard *board, uint32_t node);
uint32_t switchboard_boots_at_once(const Switchboard *board);
bool switchboard_next(Switchboard *board, PowerNews *news);

// Waits until each request is met, refused or has failed. False if `stop_fd` (may be -1) became readable
// first.
bool switchboard_await(Switchboard *board, int stop_fd);
// Asks for every node as it was found, and says how many are not. Nothing more is written to `wake_fd`.
uint32_t switchboard_put_back(Switchboard *board);
// Waits for that, as switchboard_await() does. `joules` are those of its boots and halts, from the settings'
// watts. It fails, naming a node and the cause, unless all are back; one that was found off may be refused a
// halt. Only the news and closing may follow.
int switchboard_finish(Switchboard *board, int stop_fd, double *joules, Error *error);

// Why the node is never switched, whatever runs on it; NULL if it may be.
const char *switchboard_exclusion(const Node *node, const BatchSurvey *survey);
// Fails unless this account may close nodes to new work.
int switchboard_check_rights(const BatchSystem *system, const BatchSurvey *survey, Error *error);
// Opens the switch of each node that has one and is not `never_off`, and refuses two that are the same. Close
// each even if this fails.
int switchboard_open_switches(const Cluster *cluster, Switch **switches, Error *error);
const char *power_state_name(PowerState state);
