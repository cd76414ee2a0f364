// Follows a plan: places the ready tasks, and switches and tunes the nodes.
#pragma once

#include "control/decide.h"
#include "control/plan/forecast.h"

typedef struct {
    Plan plan;
    Placer placer;
    double end_s;           // as forecast
    int64_t next_change_us; // when a window next opens or closes, or a boot is due
    int64_t next_boot_us, planned_us;
    bool held;        // the cap or a halt is holding a change up
    uint32_t finding; // that made the plan, if that was in this step
    bool is_new;      // nothing has been dispatched by this plan yet
    bool was_uneven;  // the last plan began with an imbalance
    Heap passed_over;
} Follower;

void follower_init(Follower *follower, Knowledge *knowledge);
void follower_free(Follower *follower);
// Takes up a plan that was made for this outlook.
void follower_adopt(Follower *follower, Knowledge *knowledge, const Outlook *outlook, const Plan *plan,
                    double end_s);
// Closes every node, for the time between workflows.
void follower_close(Follower *follower);
// Opens, closes, switches and tunes the nodes for which that is due.
void follow_nodes(Follower *follower, Knowledge *knowledge);
// Places the ready tasks that the plan has room for.
void follow_queue(Follower *follower, Knowledge *knowledge);
