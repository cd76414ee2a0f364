// The process's file of cells, its threads, and fork. Nothing is made until the first hook or region, so a
// program with neither pays only for loading this library.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/runtime.h"

enum {
    MOST_FRAMES = 1 << 20,
    // Under `ulimit -v`, addresses that are merely reserved are lost to the program too.
    CELLS_SHARE = 64,
    FRAMES_SHARE = 2048, // for each thread
    FIRST_SLOTS = 1024,
    CELLS_A_STEP = 1024, // a whole number of pages
    LINUX_MADV_POPULATE_WRITE = 23,
};

Cell *cells;
Thread *threads;
bool hooks_are_off;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t thread_key;
static bool has_settings, has_failed;
static char folder[PATH_MAX - 64];
static int32_t rank = NO_RANK;
static uint32_t capacity, backed, most_frames;

// How many things of that size fit in one share of the process's limit, up to `most`.
static uint32_t fitting_in(__rlimit_resource_t resource, size_t shares, size_t size, uint32_t most)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    return limit.rlim_cur / shares / size < most ? (uint32_t)(limit.rlim_cur / shares / size) : most;
}

void *guest_map(size_t bytes)
{
    void *block =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (block == MAP_FAILED)
        return NULL;
    madvise(block, bytes, MADV_NOHUGEPAGE);
    return block;
}

// Pages are claimed before use, since touching one on a full file system would raise SIGBUS.
static bool back_cells(uint32_t count)
{
    for (; backed < count; backed += CELLS_A_STEP)
        if (backed + CELLS_A_STEP > capacity ||
            (madvise(cells + backed, CELLS_A_STEP * sizeof(Cell), LINUX_MADV_POPULATE_WRITE) < 0 &&
             errno != EINVAL))
            return false;
    return true;
}

Cell *cells_take(uint32_t count)
{
    return back_cells(cells->header.used + count) ? cells + atomic_fetch_add(&cells->header.used, count)
                                                  : NULL;
}

uint32_t cells_add_text(const char *text)
{
    size_t length = strnlen(text, PATH_MAX);
    uint32_t count = (uint32_t)(length / sizeof(Cell) + 1);
    Cell *cell = cells_take(1 + count);
    if (!cell)
        return 0;
    cell->cell_count = count;
    cell->kind = CELL_TEXT;
    memcpy(cell + 1, text, length);
    return (uint32_t)(cell - cells);
}

static bool map_cells(int fd)
{
    capacity = fitting_in(RLIMIT_FSIZE, 1, sizeof(Cell),
                          fitting_in(RLIMIT_AS, CELLS_SHARE, sizeof(Cell), MOST_CELLS));
    size_t bytes = capacity * sizeof(Cell);
    if (flock(fd, LOCK_EX) < 0 || ftruncate(fd, (off_t)bytes) < 0)
        return false;
    cells = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    backed = 0;
    if (cells == MAP_FAILED || !back_cells(1))
        return false;
    madvise(cells, bytes, MADV_DONTDUMP);
    cells->header.version = CELLS_VERSION;
    cells->header.pid = getpid();
    cells->header.rank = rank;
    cells->header.address = (uintptr_t)cells;
    cells->header.used = 1;
    return true;
}

static void create_file(void)
{
    static char draft[PATH_MAX], path[PATH_MAX];
    snprintf(draft, sizeof draft, "%s/draft.XXXXXX", folder);
    int fd = mkostemp(draft, O_CLOEXEC);
    snprintf(path, sizeof path, "%s/" CELLS_PREFIX "%d%s", folder, getpid(), strrchr(draft, '.'));
    has_failed = fd < 0 || !map_cells(fd) || rename(draft, path) < 0;
    if (has_failed)
        cells = NULL;
    if (fd >= 0)
        close(fd);
}

static bool reset_thread(Thread *thread)
{
    thread->edges = edges_create(FIRST_SLOTS);
    thread->cell = thread->edges ? cells_take(2) : NULL;
    if (!thread->cell)
        return false;
    thread->cell[1].kind = CELL_SPARE;
    thread->cell->thread.next = cells->header.first_thread;
    thread->cell->kind = CELL_THREAD;
    cells->header.first_thread = (uint32_t)(thread->cell - cells);
    thread->frames[0] = (Frame){.cell = thread->cell, .stack = UINTPTR_MAX};
    thread->next = threads;
    threads = thread;
    return true;
}

static void use_thread(Thread *thread)
{
    local = (Local){thread->frames, thread->frames + most_frames, thread->edges, thread->cell, thread, true};
    thread->cell->thread.call = thread->cell->thread.region = thread->cell;
    thread->cell->thread.id = (int32_t)syscall(SYS_gettid);
}

bool thread_attach(void)
{
    if (local.thread)
        return true;
    Thread *thread = threads;
    while (thread && thread->cell->thread.id)
        thread = thread->next;
    size_t bytes = sizeof *thread + (most_frames + 1) * sizeof(Frame);
    if (!thread && (thread = guest_map(bytes)) && !reset_thread(thread)) {
        munmap(thread, bytes);
        thread = NULL;
    }
    if (!thread)
        return false;
    thread->region_count = thread->jump_count = 0;
    use_thread(thread);
    pthread_setspecific(thread_key, thread);
    return true;
}

static void detach(void)
{
    local = (Local){.top = &no_frame, .limit = &no_frame, .is_inside = local.is_inside};
}

// However the thread ends, its open frames and regions end with it.
static void end_thread(void *unused)
{
    (void)unused;
    Visit visit;
    if (!local.thread || !guest_enter(&visit))
        return;
    local.cell->thread.id = 0;
    detach();
    guest_leave(&visit);
}

// The child goes on from the same frames and regions, in a file of its own, with no calls counted yet.
static void copy_open_paths(Thread *thread, const Frame *top, const Cell *old)
{
    use_thread(thread);
    for (Frame *frame = thread->frames + 1; frame <= top; frame++) {
        frame->cell = path_extend(frame[-1].cell, frame->cell->path.key, NULL);
        frames_cut(frame);
    }
    for (size_t i = 0; i < thread->region_count && i < MOST_REGIONS; i++) {
        const Cell *was = thread->regions[i].cell;
        local.cell->thread.region = thread->regions[i].cell =
            path_extend(local.cell->thread.region, was->path.key, cells_text(old, was->path.text));
    }
}

static void start_child(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    Cell *old = cells;
    size_t old_bytes = capacity * sizeof(Cell);
    Local parent = local;
    cells = NULL;
    threads = NULL;
    mappings_forget_all();
    detach();
    Visit visit;
    if (parent.thread && guest_enter(&visit)) {
        if (reset_thread(parent.thread))
            copy_open_paths(parent.thread, parent.top, old);
        guest_leave(&visit);
    }
    if (old)
        munmap(old, old_bytes);
}

// Another library's constructor may call a hook before this has run, so guest_enter() calls it too.
__attribute__((constructor)) static void read_settings(void)
{
    if (has_settings)
        return;
    has_settings = true;
    const char *given = getenv(FOLDER_VARIABLE), *variables[] = {RANK_VARIABLES};
    has_failed = !given || strlen(given) >= sizeof folder ||
                 pthread_key_create(&thread_key, end_thread) != 0 ||
                 pthread_atfork(NULL, NULL, start_child) != 0;
    hooks_are_off = has_failed || getenv(NO_HOOKS_VARIABLE);
    if (has_failed)
        return;
    most_frames = fitting_in(RLIMIT_AS, FRAMES_SHARE, sizeof(Frame), MOST_FRAMES);
    memcpy(folder, given, strlen(given) + 1);
    for (size_t i = 0; i < sizeof variables / sizeof *variables && rank == NO_RANK; i++)
        if ((given = getenv(variables[i])))
            rank = (int32_t)strtol(given, NULL, 10);
}

const char *guest_folder(void)
{
    return folder;
}

bool guest_enter(Visit *visit)
{
    if (local.is_inside || has_failed)
        return false;
    visit->saved_errno = errno;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &visit->signals);
    local.is_inside = true;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &visit->cancel_state);
    pthread_mutex_lock(&lock);
    read_settings();
    if (!cells && !has_failed)
        create_file();
    if (!cells)
        guest_leave(visit);
    return cells != NULL;
}

void guest_leave(const Visit *visit)
{
    pthread_mutex_unlock(&lock);
    local.is_inside = false;
    pthread_setcancelstate(visit->cancel_state, NULL);
    pthread_sigmask(SIG_SETMASK, &visit->signals, NULL);
    errno = visit->saved_errno;
}
