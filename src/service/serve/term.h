// One set of settings in force: the pool's nodes as they describe them, their switches and the steward. A
// reload ends one term and begins the next.
#pragma once

#include "batch/queue.h"
#include "control/steward/steward.h"
#include "device/address.h"
#include "model/settings.h"
#include "report/pool/served.h"
#include "service/pool/power.h"
#include "service/serve/serve.h"

typedef struct {
    uint8_t state;     // a NodeState: from its switch, or as advised
    bool is_asked_off; // and no news has come of that
    bool is_barred;    // an administrator has drained it, so it is not woken
    double since_s;
    double kept_until_s; // after it was refused a halt
    uint32_t refusals;   // in a row
} Stall;

typedef struct {
    Settings *settings;
    Serving serving;
    Address metrics; // its host is NULL for none
    const BatchSystem *system;
    BatchSurvey survey; // the latest
    HostIndex hosts;
    Steward *steward;
    PoolPower power;
    Stall *stalls;
    Berth *berths;
} Term;

// Reads the settings and surveys the pool, changing nothing. Close the term even if this fails.
int term_prepare(Term *term, const ServeRequest *request, Error *error);
// Takes over the switches, and whatever the last holder of these settings left switched off.
int term_begin(Term *term, const Aside *aside, int wake_fd, Error *error);
// Wakes the nodes that the next term would not take over, and waits for them or for a signal.
void term_hand_over(Term *term, Term *next);
// Lets go of the switches, and leaves the nodes as they are. The term may begin again.
void term_end(Term *term);
void term_close(Term *term);

// Takes in the switches' news, surveys the nodes and fills in the berths.
int term_look(Term *term, double now_s, Served *served, Error *error);
// Whether any job could change a decision.
bool term_needs_queue(const Term *term);
void term_act(Term *term, const Action *action, double now_s);
// The modelled draw as the berths show it, and with every node on.
void term_watts(const Term *term, double *watts, double *always_on_watts);
