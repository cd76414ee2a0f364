// Where `serve` has a pool's switches, a run asks it for nodes with a hint, and learns from surveys what came
// of that. To the controller this is one more way of switching nodes, in which a request may come to nothing.
#pragma once

#include "batch/batch.h"
#include "model/loop/decision.h"
#include "model/loop/observation.h"
#include "model/settings.h"
#include "service/resume/aside.h"

typedef struct Petition Petition;

typedef struct {
    const BatchSystem *system;
    Settings *settings; // borrowed; the nodes that `serve` switches get `may_switch`
    const BatchSurvey *survey;
    int wake_fd; // an eventfd, written to when there is news
    const Aside *aside;
} PetitionSetup;

// Returns 1 if the settings say that `serve` switches the pool, so that this run must not. The petition is
// NULL otherwise, and also if no hint can be left.
int petition_open(Petition **result, const PetitionSetup *setup, Error *error);
// Each of these takes NULL, and only the first waits.
void petition_close(Petition *petition);
void petition_act(Petition *petition, const Action *action);
// Appends the news, with no times.
void petition_take(Petition *petition, Observations *seen);
