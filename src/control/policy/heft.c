// HEFT (Topcuoglu, Hariri and Wu), applied as tasks become ready: the longest path first, each task to the
// node where it should end first, even if it must wait for that node. Every node stays on.
#include "control/numbers.h"
#include "control/paths.h"
#include "control/policy/policy.h"
#include "control/tasks.h"

enum {
    MOST_WAITING = 32
}; // tasks that one step assigns to busy nodes

typedef struct {
    double free_s;
    const Host *host;
} BusySlot;

typedef struct {
    Paths paths;
    uint32_t next_fit; // tasks done
    VEC(BusySlot) slots;
    Heap waiting;
} Heft;

static void *create(Knowledge *knowledge)
{
    (void)knowledge;
    return NEW(Heft, 1);
}

static void destroy(void *state)
{
    Heft *heft = state;
    vec_free(&heft->slots);
    vec_free(&heft->waiting);
    free(heft);
}

static double seconds_on(const Knowledge *knowledge, TaskRef ref, const Host *host)
{
    const float *paces = runtimes_paces(&knowledge->runtimes, kind_of(knowledge, ref));
    return host->node->task_overhead_s + work_of(knowledge, ref) * paces[host->group] * host->lag;
}

// Within a group the first node with room is as good as any.
static const Host *quickest_free(const Knowledge *knowledge, TaskRef ref)
{
    const Pool *pool = &knowledge->pool;
    Resources needs = resources_of(knowledge, ref);
    const Host *best = pool_first_fit(pool, &(FitCursor){0}, needs);
    for (const Host *host = best; host && knowledge->runtimes.groups.count > 1;
         host = pool_first_fit(pool, &(FitCursor){needs, host->position + 1}, needs))
        if (host->group != best->group && seconds_on(knowledge, ref, host) < seconds_on(knowledge, ref, best))
            best = host;
    return best;
}

// Books the task behind a running one, if it would end before `end_s` there.
static bool book_busy_slot(Heft *heft, const Knowledge *knowledge, TaskRef ref, double end_s)
{
    for (size_t i = heft->slots.count; i < knowledge->attempts.count; i++) {
        const Attempt *attempt = &knowledge->attempts.items[i];
        const Host *host = attempt->node == NO_INDEX ? NULL : &knowledge->pool.hosts[attempt->node];
        double free_s =
            host ? us_to_seconds(attempt->start_us) + seconds_on(knowledge, attempt->ref, host) : INFINITY;
        vec_push(&heft->slots, (BusySlot){most(free_s, now_s(knowledge)), host});
    }
    BusySlot *best = NULL;
    for (size_t i = 0; i < heft->slots.count; i++) {
        BusySlot *slot = &heft->slots.items[i];
        if (slot->host && node_could_hold(slot->host->node, resources_of(knowledge, ref)) &&
            slot->free_s + seconds_on(knowledge, ref, slot->host) < end_s) {
            end_s = slot->free_s + seconds_on(knowledge, ref, slot->host);
            best = slot;
        }
    }
    if (best)
        best->free_s = end_s;
    return best;
}

static void plan(Knowledge *knowledge, void *state)
{
    Heft *heft = state;
    if (knowledge->news & NEWS_TASKS || knowledge->done >= heft->next_fit) {
        paths_begin(&heft->paths, knowledge);
        paths_advance(&heft->paths, knowledge, SIZE_MAX);
        heft->next_fit = knowledge->done + 1 + (uint32_t)least(knowledge->done, knowledge->task_count / 20.0);
    }
    knowledge->news = 0;
    heft->slots.count = 0;
    TaskRef ref;
    const Host *host;
    while (heft->waiting.count < MOST_WAITING && decide_next_task(knowledge, &ref) &&
           (host = quickest_free(knowledge, ref))) {
        double seconds = seconds_on(knowledge, ref, host);
        const KindModel *kind = &knowledge->runtimes.kinds.items[kind_of(knowledge, ref)];
        bool fastest =
            runtimes_paces(&knowledge->runtimes, kind_of(knowledge, ref))[host->group] <= kind->least_pace;
        if (!fastest && book_busy_slot(heft, knowledge, ref, now_s(knowledge) + seconds))
            queue_set_aside(knowledge, &heft->waiting);
        else
            decide_run(knowledge, ref, node_of(&knowledge->pool, host),
                       (Why){REASON_SOONEST_END, seconds, NO_INDEX});
    }
    queue_put_back(knowledge, &heft->waiting);
    unblock_queue(knowledge);
}

const Policy policy_heft = {"heft", ORDER_LONGEST_PATH, create, plan, destroy};
