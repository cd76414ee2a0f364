#include "report/digest/critical_path.h"

typedef struct {
    double seconds;   // of the longest chain that ends with this task, once it is settled
    uint32_t attempt; // its last, or NO_INDEX
    uint32_t before;  // on that chain, or NO_INDEX
    uint32_t inner;   // the end of the longest chain in the workflow that it stands for, or NO_INDEX
    uint32_t next_parent;
    bool is_reached, is_settled;
} Link;

// Depth first, with a stack of its own. An edge that closes a cycle, as in a damaged record, is passed over.
static void settle(const RunView *view, const ViewAttempts *attempts, Link *links, Indices *stack)
{
    while (stack->count) {
        uint32_t task = stack->items[stack->count - 1];
        Link *link = &links[task];
        link->is_reached = true;
        if (link->next_parent == view_parents_end(view, task)) {
            link->seconds += link->attempt == NO_INDEX ? 0 : attempt_seconds(&attempts->items[link->attempt]);
            link->seconds += link->inner == NO_INDEX ? 0 : links[link->inner].seconds;
            link->is_settled = true;
            stack->count--;
            continue;
        }
        uint32_t parent = view->parents.items[link->next_parent];
        if (!links[parent].is_reached) {
            vec_push(stack, parent);
            continue;
        }
        link->next_parent++;
        if (links[parent].is_settled && (link->before == NO_INDEX || links[parent].seconds > link->seconds)) {
            link->seconds = links[parent].seconds;
            link->before = parent;
        }
    }
}

// Returns the end of the longest chain, or NO_INDEX. An inner workflow comes after its outer one, so the last
// is settled first.
static uint32_t settle_all(const RunView *view, const ViewAttempts *attempts, Link *links)
{
    Indices stack = {0};
    uint32_t last = NO_INDEX;
    for (size_t workflow = view->workflow_ends.count; workflow-- > 0;) {
        uint32_t outer = view->outer_tasks.items[workflow];
        uint32_t *longest = outer == NO_INDEX ? &last : &links[outer].inner;
        for (uint32_t task = workflow ? view->workflow_ends.items[workflow - 1] : 0;
             task < view->workflow_ends.items[workflow]; task++) {
            if (!links[task].is_reached)
                vec_push(&stack, task);
            settle(view, attempts, links, &stack);
            if (*longest == NO_INDEX || links[task].seconds > links[*longest].seconds)
                *longest = task;
        }
    }
    vec_free(&stack);
    return last;
}

static Indices chain_to(uint32_t last, const Link *links)
{
    Indices ends = {0}, backwards = {0}, chain = {0};
    vec_push(&ends, last);
    while (ends.count) {
        uint32_t task = ends.items[--ends.count];
        if (task == NO_INDEX)
            continue;
        if (links[task].attempt != NO_INDEX)
            vec_push(&backwards, links[task].attempt);
        vec_push(&ends, links[task].before);
        vec_push(&ends, links[task].inner);
    }
    while (backwards.count)
        vec_push(&chain, backwards.items[--backwards.count]);
    vec_free(&ends);
    vec_free(&backwards);
    return chain;
}

CriticalPath critical_path_find(const RunView *view, const ViewAttempts *attempts)
{
    if (view->lacks_order)
        return (CriticalPath){.seconds = NAN};
    Link *links = NEW(Link, view->tasks.count);
    for (size_t i = 0; i < view->tasks.count; i++)
        links[i] = (Link){.attempt = NO_INDEX,
                          .before = NO_INDEX,
                          .inner = NO_INDEX,
                          .next_parent = view->tasks.items[i].first_parent};
    for (uint32_t i = 0; i < attempts->count; i++)
        links[attempts->items[i].task].attempt = i;
    uint32_t last = settle_all(view, attempts, links);
    CriticalPath path = {chain_to(last, links), last == NO_INDEX ? 0 : links[last].seconds};
    free(links);
    return path;
}
