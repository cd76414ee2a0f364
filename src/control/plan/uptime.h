// The energy that a forecast's nodes take apart from their tasks: idle, off, halting and booting.
#pragma once

#include "control/plan/outlook.h"

typedef struct {
    double since_s;     // when it last fell idle or became busy
    double opens_s;     // when it takes work from; infinite if never
    double first_use_s; // of a task that is not yet running; infinite if none comes
    double last_end_s;
    bool asleep;  // off, or on its way off
    bool planned; // its next rest is as the plan says; later ones will be planned when they come
} Uptime;

Uptime uptime_begin(const Outlook *outlook, uint32_t node, Window window);
// Each returns the joules of the stretch that it ends.
double uptime_wake(Uptime *uptime, const Outlook *outlook, uint32_t node, double now_s);
double uptime_rest(Uptime *uptime, const Outlook *outlook, uint32_t node, double now_s);
double uptime_end(Uptime *uptime, const Outlook *outlook, uint32_t node, Window window, double end_s);

// The shortest idle gap that repays a halt and a boot, and the shortest that repays a halt at the end of the
// run.
double cycle_break_even_s(const Node *node, double boot_s);
double halt_break_even_s(const Node *node, double boot_s, bool must_restore);
