// The threads that take the machines' steps, and what the caller sees of them.
#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>

#include "base/system/clock.h"
#include "base/system/thread.h"
#include "switch/board.h"

static Unit *end_of(const Switchboard *board)
{
    return board->units + board->setup.cluster->node_count;
}

// For a unit that is not busy.
static Order order_of(const Unit *unit)
{
    const Entry *entry = &unit->machine.entry;
    if (unit->order != ORDER_BACK)
        return unit->order;
    return entry->stage == STAGE_AS_FOUND       ? ORDER_NONE
           : entry->found_on || unit->is_let_go ? ORDER_ON
                                                : ORDER_OFF;
}

static bool wants_to_boot(const Unit *unit)
{
    return order_of(unit) == ORDER_ON && unit->machine.phase == PHASE_OFF;
}

static bool has_room_to_boot(const Switchboard *board, const Unit *unit)
{
    return board->booting < unit->machine.power->boots_at_once &&
           (!board->is_restoring || board->booting < board->most_boots);
}

// The unit whose step is due first; NULL if none has one.
static Unit *next_unit(const Switchboard *board)
{
    Unit *next = NULL;
    for (Unit *unit = board->units; unit < end_of(board); unit++)
        if (unit->machine.power && !unit->is_busy && unit->machine.due_us != NEVER_US &&
            (!wants_to_boot(unit) || has_room_to_boot(board, unit)) &&
            (!next || unit->machine.due_us < next->machine.due_us))
            next = unit;
    return next;
}

static void set_booting(Switchboard *board, Unit *unit, bool is_booting)
{
    board->booting = board->booting + is_booting - unit->is_booting;
    unit->is_booting = is_booting;
}

static void tell(Switchboard *board, Unit *unit)
{
    const Machine *machine = &unit->machine;
    PowerNews news = {(uint32_t)(unit - board->units), machine_state(machine), machine->is_refusal, ""};
    if ((unit->is_told && news.state == unit->told && !news.is_refusal) ||
        (machine->phase == PHASE_UNKNOWN && !machine->has_failed))
        return;
    if (news.is_refusal || news.state == POWER_FAILED)
        snprintf(news.why, sizeof news.why, "%.399s", machine->why.message);
    unit->is_told = true;
    unit->told = news.state;
    vec_push(&board->news, news);
    if (board->setup.wake_fd >= 0)
        eventfd_write(board->setup.wake_fd, 1);
}

// An order to go off lapses if the node cannot be reached, so that it does not strike when the node is back.
static bool is_order_over(const Machine *machine)
{
    if (machine->order == ORDER_ON)
        return machine->phase == PHASE_ON && machine->due_us == NEVER_US;
    return machine->phase == PHASE_OFF || machine->is_refusal ||
           (machine->has_failed && machine->phase != PHASE_HALTING && machine->phase != PHASE_CUTTING);
}

static void take_step(Switchboard *board, Unit *unit)
{
    Machine *machine = &unit->machine;
    machine->order = unit->order = order_of(unit);
    machine->is_exempt = board->is_restoring || board->setup.changes_last;
    machine->changes_last |= unit->is_let_go;
    unit->is_fresh = false;
    unit->is_busy = true;
    set_booting(board, unit, unit->is_booting || wants_to_boot(unit));
    pthread_mutex_unlock(&board->lock);
    machine_step(machine);
    pthread_mutex_lock(&board->lock);
    unit->is_busy = false;
    unit->spent_j += machine->joules;
    unit->was_refused |= machine->is_refusal && !unit->is_fresh;
    set_booting(board, unit, machine_state(machine) == POWER_BOOTING);
    if (unit->is_fresh)
        machine->due_us = 0;
    else if (is_order_over(machine))
        unit->order = ORDER_NONE;
    // Whoever asked is waiting to hear what came of it, even if the state is the same as before.
    if (unit->order == ORDER_NONE &&
        (unit->is_overruled || (machine->order == ORDER_OFF && machine->has_failed)))
        unit->is_told = unit->is_overruled = false;
    tell(board, unit);
    eventfd_write(board->idle_fd, 1);
    pthread_cond_broadcast(&board->stirred);
}

static void *work(void *context)
{
    Switchboard *board = context;
    pthread_mutex_lock(&board->lock);
    while (!board->is_stopping) {
        Unit *unit = next_unit(board);
        int64_t due_us = unit ? unit->machine.due_us : NEVER_US;
        if (!unit)
            pthread_cond_wait(&board->stirred, &board->lock);
        else if (due_us > clock_steady_us())
            condition_wait_until(&board->stirred, &board->lock, due_us);
        else
            take_step(board, unit);
    }
    pthread_mutex_unlock(&board->lock);
    return NULL;
}

int workers_start(Switchboard *board, Error *error)
{
    size_t wanted = 0;
    for (Unit *unit = board->units; unit < end_of(board); unit++) {
        if (unit->machine.power) {
            wanted += wanted < MOST_WORKERS;
            set_booting(board, unit, unit->machine.phase == PHASE_WAKING);
            tell(board, unit);
        }
    }
    for (; board->worker_count < wanted; board->worker_count++)
        if (thread_start(&board->workers[board->worker_count], NULL, work, board) < 0)
            return error_from_errno(error, ERROR_FAILED, "cannot start to switch nodes");
    return 0;
}

void workers_stop(Switchboard *board)
{
    pthread_mutex_lock(&board->lock);
    board->is_stopping = true;
    pthread_cond_broadcast(&board->stirred);
    pthread_mutex_unlock(&board->lock);
    if (board->worker_count)
        eventfd_write(board->stop_fd, 1);
    for (; board->worker_count > 0; board->worker_count--)
        pthread_join(board->workers[board->worker_count - 1], NULL);
}

void workers_give_order(Switchboard *board, Unit *unit, Order order)
{
    unit->is_overruled |= unit->order != ORDER_NONE && unit->order != order;
    unit->order = order;
    unit->is_fresh = true;
    unit->was_refused = false;
    unit->ordered_us = clock_steady_us();
    if (!unit->is_busy)
        unit->machine.due_us = 0;
    pthread_cond_broadcast(&board->stirred);
}

void switchboard_request(Switchboard *board, uint32_t node, bool on)
{
    pthread_mutex_lock(&board->lock);
    if (board->units[node].machine.power)
        workers_give_order(board, &board->units[node], on ? ORDER_ON : ORDER_OFF);
    pthread_mutex_unlock(&board->lock);
}

void switchboard_let_go(Switchboard *board, uint32_t node)
{
    pthread_mutex_lock(&board->lock);
    board->units[node].is_let_go = true;
    if (board->units[node].machine.power)
        workers_give_order(board, &board->units[node], ORDER_BACK);
    pthread_mutex_unlock(&board->lock);
}

void switchboard_doubt(Switchboard *board, uint32_t node)
{
    pthread_mutex_lock(&board->lock);
    Unit *unit = &board->units[node];
    if (!unit->is_busy && unit->machine.power && unit->order == ORDER_NONE) {
        if (unit->machine.phase == PHASE_ON)
            machine_enter(&unit->machine, PHASE_UNKNOWN);
        if (unit->machine.phase == PHASE_OFF)
            unit->machine.due_us = 0;
        pthread_cond_broadcast(&board->stirred);
    }
    pthread_mutex_unlock(&board->lock);
}

bool switchboard_next(Switchboard *board, PowerNews *news)
{
    pthread_mutex_lock(&board->lock);
    bool has_one = board->news_taken < board->news.count;
    if (has_one)
        *news = board->news.items[board->news_taken++];
    else
        board->news_taken = board->news.count = 0;
    pthread_mutex_unlock(&board->lock);
    return has_one;
}

static bool is_settled(const Switchboard *board, const Unit *unit)
{
    if (!unit->machine.power || (unit->is_told && unit->order == ORDER_NONE))
        return true;
    if (unit->is_busy || unit->is_fresh || !unit->machine.has_failed)
        return false;
    return !board->is_patient || unit->machine.phase == PHASE_WAKING ||
           unit->machine.phase == PHASE_REOPENING ||
           clock_steady_us() - unit->ordered_us > us_from_seconds(unit->machine.power->boot_limit_s);
}

bool switchboard_await(Switchboard *board, int stop_fd)
{
    struct pollfd waits[] = {{board->idle_fd, POLLIN, 0}, {stop_fd, POLLIN, 0}};
    while (!waits[1].revents) {
        eventfd_read(board->idle_fd, &(eventfd_t){0});
        pthread_mutex_lock(&board->lock);
        const Unit *unit = board->units;
        while (unit < end_of(board) && is_settled(board, unit))
            unit++;
        pthread_mutex_unlock(&board->lock);
        if (unit == end_of(board))
            return true;
        poll(waits, COUNT_OF(waits), -1);
    }
    return false;
}
