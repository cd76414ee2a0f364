// The state of a switchboard, shared by the files of this folder.
#pragma once

#include <pthread.h>

#include "switch/claim.h"
#include "switch/machine.h"

enum {
    MOST_WORKERS = 16
};

// A node's machine, and what the workers need to know of it.
typedef struct {
    Machine machine; // belongs to the worker while `is_busy`
    bool is_busy, is_booting;
    bool is_told; // it has had its first news, of `told`
    PowerState told;
    Order order;
    bool is_fresh; // no step has had the order yet
    bool was_refused;
    bool is_let_go;
    bool is_overruled; // its order replaced one that was not over
    int64_t ordered_us;
    double spent_j; // on boots and halts
} Unit;

struct Switchboard {
    SwitchboardSetup setup;
    Logbook *book;
    Roster roster;
    Claims claims;
    Unit *units; // for each node; one with no `machine.power` is not switched
    int stop_fd, idle_fd;
    uint32_t most_boots;
    bool is_patient; // a switch that does not answer is waited for as long as a boot
    pthread_t workers[MOST_WORKERS];
    size_t worker_count;
    Arena arena;

    pthread_mutex_t lock; // over what follows, and the units
    pthread_cond_t stirred;
    bool is_stopping, is_restoring;
    uint32_t booting;
    VEC(PowerNews) news;
    size_t news_taken;
};

// switchboard.c. The same as switchboard_open(), for the journal's own nodes, and with no guardian. It takes
// `book`.
Switchboard *board_open_for_recovery(const SwitchboardSetup *setup, Logbook *book, const Terms *terms,
                                     Error *error);

// workers.c
int workers_start(Switchboard *board, Error *error);
void workers_stop(Switchboard *board);
// Call it with the lock held.
void workers_give_order(Switchboard *board, Unit *unit, Order order);
