// The two functions that -finstrument-functions calls. They only move along the thread's call tree.
#include "runtime/runtime.h"

// NOLINTBEGIN(bugprone-reserved-identifier): the compilers chose these names
EXPORTED void __cyg_profile_func_enter(void *function, void *site);
EXPORTED void __cyg_profile_func_exit(void *function, void *site);

Frame no_frame;
_Thread_local Local local = {.top = &no_frame, .limit = &no_frame};

// A signal handler that runs before the frame is counted uses the same place, so it is written again
// afterwards.
static inline void push(Frame *top, Frame frame)
{
    frame.cell->path.calls++;
    top[1].cell = frame.cell;
    top[1].stack = frame.stack;
    atomic_signal_fence(memory_order_seq_cst);
    local.top = top + 1;
    atomic_signal_fence(memory_order_seq_cst);
    top[1] = frame;
    atomic_store_explicit(&local.cell->thread.call, frame.cell, memory_order_relaxed);
}

// Where a function keeps its return address, or some place in its frame below that. Arm may sign the top
// bits.
static uintptr_t find_return_slot(uintptr_t stack, uintptr_t site)
{
    const uintptr_t *slot = (const uintptr_t *)stack; // NOLINT(performance-no-int-to-ptr)
    uintptr_t outermost = local.top > local.thread->frames ? local.thread->frames[1].stack : 0;
    while ((uintptr_t)slot < outermost && (*slot ^ site) << 16 != 0)
        slot++;
    return (uintptr_t)slot;
}

// A jump that nothing here saw, such as a throw inside a static libstdc++, leaves frames without their exit
// hooks. A caller's stack pointer is above the new function's return address, so only the new function's
// hosts may lie lower. An inlined function may have been entered with arguments on the stack, so its host
// decides.
static void drop_dead_frames(const Frame *entered, uintptr_t site)
{
    uintptr_t slot = find_return_slot(entered->stack, site);
    Frame *top = local.top;
    for (Frame *frame = top; frame->stack <= slot; frame--)
        if (frame->site == entered->site ? frame->place == entered->place
                                         : frame->stack < entered->stack || frame->site != frame[-1].site)
            top = frame - 1;
    stack_t signal_stack;
    if (top != local.top && !(sigaltstack(NULL, &signal_stack) == 0 && signal_stack.ss_flags & SS_ONSTACK))
        local.top = top;
}

static void enter_attached(Frame frame, uintptr_t site)
{
    uintptr_t function = frame.function;
    drop_dead_frames(&frame, site);
    Frame *top = local.top;
    if (top < local.limit) {
        frame.cell = path_extend(top->cell, function, NULL);
        push(top, frame);
    } else {
        path_extend(top->cell, function, NULL)->path.calls++;
        // The last frame now matches no function, so that exits come to exit_slowly().
        local.thread->hidden_calls = top->function ? 2 : local.thread->hidden_calls + 1;
        top->function = 0;
    }
}

__attribute__((noinline)) static void enter_slowly(uintptr_t function, uintptr_t stack, uintptr_t site,
                                                   uint32_t place)
{
    Visit visit;
    if (hooks_are_off || !guest_enter(&visit))
        return;
    if (!hooks_are_off && thread_attach())
        enter_attached((Frame){function, NULL, stack, (uint32_t)site, place}, site);
    guest_leave(&visit);
}

void __cyg_profile_func_enter(void *function, void *site)
{
    Frame *top = local.top;
    uintptr_t stack = CALLERS_STACK();
    uint32_t place = (uint32_t)(uintptr_t)__builtin_return_address(0);
    Cell *cell = top < local.limit && stack <= top->stack
                     ? edges_find(local.edges, top->cell, (uintptr_t)function)
                     : NULL;
    if (__builtin_expect(cell != NULL, 1))
        push(top, (Frame){(uintptr_t)function, cell, stack, (uint32_t)(uintptr_t)site, place});
    else
        enter_slowly((uintptr_t)function, stack, (uintptr_t)site, place);
}

// Closes the frames above the function's own as well. An exit with no entry changes nothing.
__attribute__((noinline)) static void exit_slowly(uintptr_t function)
{
    if (local.top == &no_frame)
        return;
    if (local.top == local.limit && !local.top->function) {
        if (--local.thread->hidden_calls == 0)
            frames_cut(local.top - 1);
        return;
    }
    Frame *frame = local.top;
    while (frame > local.thread->frames && frame->function != function)
        frame--;
    if (frame > local.thread->frames)
        frames_cut(frame - 1);
}

void __cyg_profile_func_exit(void *function, void *site)
{
    (void)site;
    Frame *top = local.top;
    if (__builtin_expect(top->function == (uintptr_t)function, 1))
        frames_cut(top - 1);
    else
        exit_slowly((uintptr_t)function);
}
// NOLINTEND(bugprone-reserved-identifier)
