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

// A frame below the stack pointer was left without its exit hook.
static void drop_dead_frames(uintptr_t stack, uintptr_t site)
{
    stack_t signal_stack;
    if (local.top->stack >= stack ||
        (sigaltstack(NULL, &signal_stack) == 0 && signal_stack.ss_flags & SS_ONSTACK))
        return;
    while (local.top->stack < stack && local.top->site != site)
        local.top--;
}

static void enter_attached(uintptr_t function, uintptr_t stack, uintptr_t site)
{
    drop_dead_frames(stack, site);
    Frame *top = local.top;
    if (top < local.limit) {
        push(top, (Frame){function, path_extend(top->cell, function, NULL), stack, site});
    } else {
        path_extend(top->cell, function, NULL)->path.calls++;
        // The last frame now matches no function, so that exits come to exit_slowly().
        local.thread->hidden_calls = top->function ? 2 : local.thread->hidden_calls + 1;
        top->function = 0;
    }
}

__attribute__((noinline)) static void enter_slowly(uintptr_t function, uintptr_t stack, uintptr_t site)
{
    Visit visit;
    if (hooks_are_off || !guest_enter(&visit))
        return;
    if (!hooks_are_off && thread_attach())
        enter_attached(function, stack, site);
    guest_leave(&visit);
}

void __cyg_profile_func_enter(void *function, void *site)
{
    Frame *top = local.top;
    uintptr_t stack = CALLERS_STACK();
    Cell *cell = top < local.limit && stack <= top->stack
                     ? edges_find(local.edges, top->cell, (uintptr_t)function)
                     : NULL;
    if (__builtin_expect(cell != NULL, 1))
        push(top, (Frame){(uintptr_t)function, cell, stack, (uintptr_t)site});
    else
        enter_slowly((uintptr_t)function, stack, (uintptr_t)site);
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
