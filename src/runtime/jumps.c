// Ways out of a function that call no exit hook: longjmp, and a throw through code that clang built. Each
// function here stands in front of the library's own, closes the frames that are gone, and passes the call
// on.
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/runtime.h"

typedef void (*Function)(void);

static Function find(void *scope, const char *name)
{
    union {
        void *data;
        Function function;
    } symbol = {dlsym(scope, name)};
    return symbol.function;
}

// Notes the frame that a buffer leads back to. If there are too many, the oldest is forgotten.
__attribute__((noinline)) static void note_jump(const void *buffer)
{
    Thread *thread = local.thread;
    if (!thread)
        return;
    size_t kept = 0;
    for (size_t i = thread->jump_count == MOST_JUMPS; i < thread->jump_count; i++)
        if (thread->jumps[i].top <= local.top && thread->jumps[i].buffer != buffer)
            thread->jumps[kept++] = thread->jumps[i];
    thread->jumps[kept] = (Jump){buffer, local.top};
    thread->jump_count = kept + 1;
}

static void take_jump(const void *buffer)
{
    for (size_t i = 0; local.thread && i < local.thread->jump_count; i++)
        if (local.thread->jumps[i].buffer == buffer && local.thread->jumps[i].top <= local.top)
            frames_cut(local.thread->jumps[i].top);
}

// It is looked up at the start, since dlsym is not safe in a signal handler.
#define DEFINE_NEXT(name)                                      \
    static Function next_##name;                               \
    __attribute__((constructor)) static void find_##name(void) \
    {                                                          \
        next_##name = find(RTLD_NEXT, #name);                  \
    }

// setjmp saves its caller's frame, so the last line must be a tail call. CMakeLists.txt sees to that.
#define DEFINE_SETJMP(name)                                           \
    DEFINE_NEXT(name)                                                 \
    EXPORTED int guest_##name(void *buffer, int mask) __asm__(#name); \
    int guest_##name(void *buffer, int mask)                          \
    {                                                                 \
        if (!next_##name)                                             \
            find_##name();                                            \
        note_jump(buffer);                                            \
        return ((int (*)(void *, int))next_##name)(buffer, mask);     \
    }

#define DEFINE_LONGJMP(name)                                            \
    DEFINE_NEXT(name)                                                   \
    EXPORTED void guest_##name(void *buffer, int value) __asm__(#name); \
    void guest_##name(void *buffer, int value)                          \
    {                                                                   \
        if (!next_##name)                                               \
            find_##name();                                              \
        take_jump(buffer);                                              \
        ((void (*)(void *, int))next_##name)(buffer, value);            \
    }

// NOLINTBEGIN(bugprone-reserved-identifier)
DEFINE_SETJMP(setjmp)
DEFINE_SETJMP(_setjmp)
DEFINE_SETJMP(__sigsetjmp)
DEFINE_LONGJMP(longjmp)
DEFINE_LONGJMP(_longjmp)
DEFINE_LONGJMP(siglongjmp)
DEFINE_LONGJMP(__longjmp_chk)
DEFINE_NEXT(dlclose)

EXPORTED void *__cxa_begin_catch(void *exception);
// NOLINTEND(bugprone-reserved-identifier)

// What the catcher's own library binds to, which may be out of the program's sight (a Python module, say).
typedef struct {
    const void *site;
    unsigned unloads;
    Function begin_catch, find_fde;
} CatchBinding;

static _Atomic unsigned unloads;
static _Thread_local CatchBinding binding __attribute__((tls_model("initial-exec")));

EXPORTED int dlclose(void *handle)
{
    if (!next_dlclose)
        find_dlclose();
    int result = ((int (*)(void *))next_dlclose)(handle);
    unloads++;
    Visit visit;
    if (cells && guest_enter(&visit)) {
        mappings_forget_unloaded();
        guest_leave(&visit);
    }
    return result;
}

static void bind_catch(const void *site)
{
    int saved_errno = errno;
    binding = (CatchBinding){NULL, unloads, find(RTLD_NEXT, "__cxa_begin_catch"),
                             find(RTLD_NEXT, "_Unwind_Find_FDE")};
    Dl_info place;
    void *library = !binding.begin_catch && dladdr(site, &place)
                        ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
                        : NULL;
    if (library) {
        binding = (CatchBinding){site, unloads, find(library, "__cxa_begin_catch"),
                                 find(library, "_Unwind_Find_FDE")};
        find_dlclose();
        ((int (*)(void *))next_dlclose)(library);
    }
    errno = saved_errno;
}

static int32_t read_int32(const unsigned char *bytes)
{
    int32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

// Whether a function's exception table lists any type to catch. A table in another layout than the compilers'
// usual one (augmentation "zPLR", 4-byte addresses) may.
static bool may_catch(uintptr_t function)
{
    enum {
        CIE_AUGMENTATION = 9,
        CIE_DATA_LENGTH = 17,
        FDE_DATA_LENGTH = 16,
        RELATIVE = 0x10,
        OMITTED = 0xff
    };
    void *bases[3];
    const unsigned char *fde =
        binding.find_fde ? ((const unsigned char *(*)(uintptr_t, void *))binding.find_fde)(function, bases)
                         : NULL;
    if (!fde)
        return true;
    const unsigned char *cie = fde + 4 - read_int32(fde + 4), *field = fde + FDE_DATA_LENGTH + 1;
    if (strcmp((const char *)cie + CIE_AUGMENTATION, "zPLR") != 0 || fde[FDE_DATA_LENGTH] != 4)
        return strchr((const char *)cie + CIE_AUGMENTATION, 'L') != NULL;
    bool is_relative = cie[CIE_DATA_LENGTH + cie[CIE_DATA_LENGTH] - 1] & RELATIVE;
    intptr_t address = read_int32(field) + (is_relative ? (intptr_t)field : 0);
    const unsigned char *table = (const unsigned char *)address; // NOLINT(performance-no-int-to-ptr)
    return read_int32(field) != 0 && (table[0] != OMITTED || table[1] != OMITTED);
}

// Functions that were inlined into the catching one share its stack pointer, so their own code has to tell.
void *__cxa_begin_catch(void *exception) // NOLINT(bugprone-reserved-identifier)
{
    const void *site = __builtin_return_address(0);
    if (!binding.begin_catch || binding.unloads != unloads || (binding.site && binding.site != site))
        bind_catch(site);
    if (!binding.begin_catch)
        abort();
    if (local.thread) {
        uintptr_t stack = CALLERS_STACK();
        Frame *top = local.top;
        while (top->stack < stack ||
               (top->stack == stack && top[-1].stack == stack && !may_catch(top->function)))
            top--;
        frames_cut(top);
    }
    return ((void *(*)(void *))binding.begin_catch)(exception);
}
