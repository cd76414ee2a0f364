// What every engine on a batch system has: a clock, errands, the news for the controller, and the wait.
#pragma once

#include "base/containers/names.h"
#include "engine/batch/errand.h"
#include "engine/engine.h"
#include "model/pool/cluster.h"

#define USUAL_OUTAGE_LIMIT_S 3600

typedef struct {
    const Cluster *cluster; // borrowed
    bool pins;              // tasks are kept to the nodes that the controller names
    int wake_fd;            // an eventfd; waiting ends early, and empties it, once it is written to
    // Whether the task's own requirements let it run on the action's node. May be NULL.
    bool (*allows)(void *context, const Action *action);
    void (*notify)(void *context, const char *sentence);
    void *context;
    bool pins_may_lapse;   // no limit on nodes or watts rests on them
    double outage_limit_s; // for which the queue may be away; 0 for USUAL_OUTAGE_LIMIT_S
} DeskSetup;

// What an engine's errands are for.
enum {
    SUBMITTING,
    ORDERING, // removals and edits
    LISTING,
    LOOKING, // at other users' jobs
    PROMPTING,
    ERRAND_COUNT
};

typedef struct Desk Desk;
// Takes in whatever has happened, and starts whatever is due. It is called several times a second at least.
typedef int DeskWork(Desk *desk, Error *error);

// The first member of such an engine's state.
struct Desk {
    Engine engine;
    DeskSetup setup;
    DeskWork *work;
    Errand errands[ERRAND_COUNT];
    int watch_fd;    // for tails
    int children_fd; // the engine's own, which also ends a sleep; or -1
    Observations unreported;
    int64_t origin_us, now_us; // time starts with the first wait
    int64_t *absent_since_us;  // for each node, or NEVER_US
    Names short_names;         // of the nodes, in lower case and less any domain
    Indices short_name_nodes;
    size_t job_count;   // that each round of work goes through
    int64_t fed_us;     // when a job last ran, or none was free to
    bool is_cut_off;    // the queue does not answer
    int64_t cut_off_us; // since then
    bool *has_filled;   // for each node: others have just taken all its cores
};

extern const EngineTraits batch_traits;

void desk_open(Desk *desk, const EngineOps *ops, const DeskSetup *setup, DeskWork *work);
void desk_close(Desk *desk);

// Some of EngineOps. The wait fails once the queue has been away for too long.
int desk_wait(Engine *engine, int64_t until_us, Observations *seen, int64_t *now_us, Error *error);
void desk_hear(Engine *engine, const Observation *observation);
bool desk_is_cut_off(const Engine *engine);
int64_t desk_starved_us(const Engine *engine);

// Works outside the loop, whose clock stands still meanwhile. It fails if that takes over a minute.
int desk_work_until(Desk *desk, DeskWork *work, bool (*is_done)(const Desk *desk), Error *error);
void desk_note_feeding(Desk *desk, bool any_job_runs, bool any_is_free_to);
// Adds one of this moment, for the caller to fill in further before it adds another.
Observation *desk_report(Desk *desk, ObservationKind kind, uint32_t workflow, uint32_t task, uint32_t node);
void desk_notify(Desk *desk, const char *format, ...) PRINTF_LIKE(2, 3);
// Tells the user once when the queue stops answering, as a tool's complaint shows, and with NULL when it is
// back.
void desk_note_contact(Desk *desk, const Error *complaint);

// NO_INDEX for a host that is none of the cluster's.
uint32_t desk_find_node(const Desk *desk, const char *host);
// The node that the engine is to keep this task to, or NO_INDEX.
uint32_t desk_pin(const Desk *desk, const Action *action);
bool desk_is_absent(const Desk *desk, uint32_t node);
// Whether others have taken all of its cores since the engine last worked.
bool desk_has_filled(const Desk *desk, uint32_t node);
// How long to wait for a silent job of that age: the more work a mistake would lose, the longer.
int64_t desk_patience_us(int64_t age_us);
// Whether a job that began at that time on that node is given up for dead.
bool desk_gives_up(const Desk *desk, uint32_t node, int64_t started_us);
