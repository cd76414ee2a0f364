#include "engine/local/local.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/containers/heap.h"
#include "base/system/clock.h"
#include "engine/local/link.h"
#include "engine/local/survivors.h"

enum {
    OWN_DESCRIPTORS = 12, // of the launcher, beside those for tasks
    BRIEF_QUEUE = 8,
};

typedef struct {
    uint32_t workflow, task; // NO_INDEX for a free slot
} Slot;

typedef struct {
    Engine engine;
    LocalSetup setup;
    Link link;
    VEC(const Workflow *) workflows;
    Slot *slots; // for the tasks that the launcher runs or holds in line
    uint32_t slot_count;
    Indices free_slots;
    Heap queue; // requests that wait for room, by priority and then in order
    uint32_t queued_ever;
    int64_t free_gpus, free_memory_mib; // the launcher counts the cores
    Observations unreported;
    int64_t origin_us, now_us;
} Local;

const EngineTraits local_traits = {.real_time = true, .brief_queue = BRIEF_QUEUE};

uint32_t local_most_tasks(void)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    double spare = (double)files.rlim_max - OWN_DESCRIPTORS - MOST_STRAY_PIPES;
    return (uint32_t)fmin(fmax(1, spare / DESCRIPTORS_A_SLOT), UINT16_MAX);
}

static int add_workflow(Engine *engine, const Workflow *workflow, Error *error)
{
    (void)error;
    vec_push(&((Local *)engine)->workflows, workflow);
    return 0;
}

static const TaskNeeds *needs_of(const Local *local, Slot slot)
{
    return &local->workflows.items[slot.workflow]->graph.needs[slot.task];
}

static void change_room(Local *local, Slot slot, int sign)
{
    const TaskNeeds *needs = needs_of(local, slot);
    local->free_gpus += sign * (int64_t)needs->gpus;
    local->free_memory_mib += sign * (int64_t)needs->memory_mib;
}

static Slot first_queued(const Local *local)
{
    return (Slot){(uint32_t)(local->queue.items[0].value >> 32), (uint32_t)local->queue.items[0].value};
}

static void start_what_fits(Local *local)
{
    while (local->queue.count && local->free_slots.count) {
        Slot next = first_queued(local);
        const TaskNeeds *needs = needs_of(local, next);
        if (needs->gpus > local->free_gpus || needs->memory_mib > local->free_memory_mib)
            return;
        heap_pop(&local->queue);
        change_room(local, next, -1);
        uint32_t slot = local->free_slots.items[--local->free_slots.count];
        local->slots[slot] = next;
        link_start(&local->link, slot, needs->cores, local->workflows.items[next.workflow],
                   local->engine.task_to_start(local->engine.context, next.workflow, next.task));
    }
}

static int act(Engine *engine, const Action *actions, size_t count, Error *error)
{
    Local *local = (Local *)engine;
    for (const Action *action = actions; action < actions + count; action++) {
        if (action->kind != ACTION_RUN)
            continue;
        const Workflow *workflow = local->workflows.items[action->workflow];
        const Task *task = &workflow->tasks[action->task];
        if (!task->command && !task_rules(task)->steps)
            return error_set(error, ERROR_INPUT, "task '%s' has no command",
                             names_at(&workflow->task_names, action->task));
        int64_t rank = (-1 - (int64_t)action->priority) * (INT64_C(1) << 32) + local->queued_ever++;
        heap_push(&local->queue, rank, (uint64_t)action->workflow << 32 | action->task);
    }
    start_what_fits(local);
    link_send(&local->link); // the next wait notices a dead launcher
    return 0;
}

// Whatever was told late happened no sooner than what was told before it.
static int64_t advance(Local *local, int64_t clock_us)
{
    if (clock_us - local->origin_us > local->now_us)
        local->now_us = clock_us - local->origin_us;
    return local->now_us;
}

static Observation observation_of(Slot slot, ObservationKind kind, int64_t time_us)
{
    return (Observation){.time_us = time_us,
                         .kind = (uint16_t)kind,
                         .workflow = slot.workflow,
                         .task = slot.task,
                         .usage = {NAN, NAN, NAN, NAN}};
}

static void observe_never_started(Local *local, Slot slot)
{
    Observation end = observation_of(slot, OBSERVED_TASK_ENDED, local->now_us);
    end.code = OUTCOME_CANCELLED;
    end.node = NO_INDEX;
    vec_push(&local->unreported, end);
}

// NO_INDEX stands for every workflow.
static void cancel_workflow(Engine *engine, uint32_t workflow)
{
    Local *local = (Local *)engine;
    Heap kept = {0};
    for (; local->queue.count; heap_pop(&local->queue)) {
        if (workflow == NO_INDEX || workflow == first_queued(local).workflow)
            observe_never_started(local, first_queued(local));
        else
            heap_push(&kept, local->queue.items[0].key, local->queue.items[0].value);
    }
    vec_free(&local->queue);
    local->queue = kept;
    for (uint32_t slot = 0; slot < local->slot_count; slot++)
        if (local->slots[slot].task != NO_INDEX &&
            (workflow == NO_INDEX || workflow == local->slots[slot].workflow))
            link_cancel(&local->link, slot);
    link_send(&local->link);
}

static void cancel(Engine *engine)
{
    cancel_workflow(engine, NO_INDEX);
}

static double bytes_counted(int64_t bytes)
{
    return bytes < 0 ? NAN : (double)bytes;
}

static void observe_end(Local *local, const Reply *reply)
{
    Observation end =
        observation_of(local->slots[reply->slot], OBSERVED_TASK_ENDED, advance(local, reply->time_us));
    // A task may catch the signal and exit with 0, its work half done.
    end.code = reply->cancelled ? OUTCOME_CANCELLED : reply->status == 0 ? OUTCOME_SUCCEEDED : OUTCOME_FAILED;
    end.exit_status = reply->status;
    end.usage = (Usage){us_to_seconds(reply->cpu_us), (double)reply->peak_memory_bytes,
                        bytes_counted(reply->read_bytes), bytes_counted(reply->written_bytes)};
    vec_push(&local->unreported, end);
}

static void free_slot(Local *local, uint32_t slot)
{
    change_room(local, local->slots[slot], 1);
    local->slots[slot].task = NO_INDEX;
    vec_push(&local->free_slots, slot);
}

static int take_replies(Local *local, Error *error)
{
    Reply reply;
    for (const char *bytes; link_next(&local->link, &reply, &bytes);) {
        Slot slot = local->slots[reply.slot];
        if (reply.kind == REPLY_STARTED)
            vec_push(&local->unreported,
                     observation_of(slot, OBSERVED_TASK_STARTED, advance(local, reply.time_us)));
        else if (reply.kind == REPLY_ENDED)
            observe_end(local, &reply);
        else if (reply.kind == REPLY_NEVER_STARTED)
            observe_never_started(local, slot);
        else if (local->setup.on_output(local->setup.context, slot.workflow, slot.task, reply.status, bytes,
                                        reply.length, error) < 0)
            return -1;
        if (reply.kind == REPLY_ENDED || reply.kind == REPLY_NEVER_STARTED)
            free_slot(local, reply.slot);
    }
    return 0;
}

// Returns 1 if it is time to stop waiting.
static int listen_once(Local *local, int64_t until_us, Error *error)
{
    Link *link = &local->link;
    struct pollfd watched[] = {{link->socket, link->requests.count ? POLLIN | POLLOUT : POLLIN, 0},
                               {local->setup.wake_fd, POLLIN, 0}};
    int64_t elapsed_us = clock_steady_us() - local->origin_us;
    int64_t left_us = until_us > elapsed_us ? until_us - elapsed_us : 0;
    struct timespec timeout = {left_us / SECOND_US, left_us % SECOND_US * 1000};
    if (ppoll(watched, COUNT_OF(watched), &timeout, NULL) < 0 && errno != EINTR)
        return error_from_errno(error, ERROR_FAILED, "cannot wait for the tasks");
    if (watched[0].revents && (!link_receive(link) || !link_send(link)))
        return error_set(error, ERROR_FAILED,
                         "the process that runs the tasks (" LAUNCHER_NAME ") was killed");
    if (take_replies(local, error) < 0)
        return -1;
    eventfd_t ignored;
    if (watched[1].revents)
        eventfd_read(local->setup.wake_fd, &ignored);
    if (!watched[1].revents && clock_steady_us() - local->origin_us < until_us)
        return 0;
    advance(local, clock_steady_us());
    return 1;
}

static int wait_for_news(Engine *engine, int64_t until_us, Observations *seen, int64_t *now_us, Error *error)
{
    Local *local = (Local *)engine;
    if (!local->origin_us)
        local->origin_us = clock_steady_us();
    if (until_us == NEVER_US && !local->unreported.count && local->free_slots.count == local->slot_count)
        return error_set(error, ERROR_FAILED, "no task runs, and none can start");
    int result = 0;
    while (result == 0 && !local->unreported.count)
        result = listen_once(local, until_us, error);
    for (size_t i = 0; i < local->unreported.count; i++)
        vec_push(seen, local->unreported.items[i]);
    local->unreported.count = 0;
    *now_us = local->now_us;
    return result < 0 ? -1 : 0;
}

static void destroy(Engine *engine)
{
    Local *local = (Local *)engine;
    Error ignored; // the next run here tries again
    int64_t quiet_unix_us;
    if (!link_close(&local->link))
        survivors_end(local->setup.roster_path, &quiet_unix_us, &ignored);
    vec_free(&local->workflows);
    vec_free(&local->free_slots);
    vec_free(&local->queue);
    vec_free(&local->unreported);
    free(local->slots);
    free(local);
}

static const EngineOps local_ops = {.name = "local",
                                    .add_workflow = add_workflow,
                                    .act = act,
                                    .wait = wait_for_news,
                                    .cancel = cancel,
                                    .cancel_workflow = cancel_workflow,
                                    .destroy = destroy};

Engine *local_create(const LocalSetup *setup, Error *error)
{
    const Node *node = setup->node;
    uint32_t slots = node->cores * (1 + BRIEF_QUEUE);
    Local *local = NEW(Local, 1);
    *local = (Local){
        .engine = {.ops = &local_ops, .traits = local_traits},
        .setup = *setup,
        .slots = NEW(Slot, slots),
        .slot_count = slots,
        .free_gpus = node->gpus,
        .free_memory_mib = node->memory_mib ? node->memory_mib : INT64_MAX,
    };
    for (uint32_t slot = slots; slot-- > 0;) {
        local->slots[slot].task = NO_INDEX;
        vec_push(&local->free_slots, slot);
    }
    char *mark = text_format("%s.%d", setup->run_id, getpid());
    int roster = roster_create(setup->roster_path, slots, mark, error);
    free(mark);
    int result = roster < 0 ? -1 : link_open(&local->link, setup->lock_fd, roster, slots, node->cores, error);
    if (roster >= 0)
        close(roster);
    if (result == 0)
        return &local->engine;
    destroy(&local->engine);
    return NULL;
}
