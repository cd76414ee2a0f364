#include "report/digest/critical_path.h"

typedef struct {
    double seconds;   // of the longest chain that ends with this task, once it is settled
    uint32_t attempt; // its last, or NO_INDEX
    uint32_t before;  // on that chain, or NO_INDEX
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

CriticalPath critical_path_find(const RunView *view, const ViewAttempts *attempts)
{
    if (view->lacks_order)
        return (CriticalPath){.seconds = NAN};
    Link *links = NEW(Link, view->tasks.count);
    for (size_t i = 0; i < view->tasks.count; i++)
        links[i] =
            (Link){.attempt = NO_INDEX, .before = NO_INDEX, .next_parent = view->tasks.items[i].first_parent};
    for (uint32_t i = 0; i < attempts->count; i++)
        links[attempts->items[i].task].attempt = i;

    Indices stack = {0};
    uint32_t last = NO_INDEX;
    for (uint32_t task = 0; task < view->tasks.count; task++) {
        if (!links[task].is_reached)
            vec_push(&stack, task);
        settle(view, attempts, links, &stack);
        if (last == NO_INDEX || links[task].seconds > links[last].seconds)
            last = task;
    }
    CriticalPath path = {.seconds = last == NO_INDEX ? 0 : links[last].seconds};
    for (; last != NO_INDEX; last = links[last].before)
        if (links[last].attempt != NO_INDEX)
            vec_push(&stack, links[last].attempt);
    while (stack.count)
        vec_push(&path.attempts, stack.items[--stack.count]);
    vec_free(&stack);
    free(links);
    return path;
}
