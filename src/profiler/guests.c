// A program that runs wild may write anything into its cells, so nothing in them is taken on trust.
#include "profiler/guests.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system/process.h"
#include "base/text.h"
#include "runtime/shared.h"

enum {
    FIRST_STATE_LOOK = 3,
    LOOKS_A_STATE = 16,
};

typedef struct {
    uint32_t cell;
    int32_t id;
    uint32_t call, region; // paths, or NO_INDEX
    uint64_t calls;
    uint32_t still_looks; // for which none of those three has changed
    bool waits;
    Trail call_trail, region_trail;
    int event_fd;
    double events;
} GuestThread;

// What a cell was found to be.
typedef struct {
    uint32_t path;
    uint8_t kind;
} Adopted;

typedef struct Guest {
    int fd;
    int32_t pid, rank;
    const Cell *cells;
    uintptr_t address;
    size_t capacity;
    VEC(Adopted) adopted;
    VEC(GuestThread) threads;
} Guest;

static bool is_kind(const Guest *guest, size_t cell, CellKind kind)
{
    return cell < guest->adopted.count && guest->adopted.items[cell].kind == kind;
}

static uint32_t routine_of(const Guest *guest, const Cell *cell, CellKind kind, Sightings *sightings)
{
    uint32_t at = cell->path.text;
    bool has_text = is_kind(guest, at, CELL_TEXT);
    char *text = text_format("%.*s", has_text ? (int)(guest->adopted.items[at].path * sizeof(Cell)) : 0,
                             has_text ? cells_text(guest->cells, at) : "");
    uint32_t routine = kind == CELL_CALL ? sightings_function(sightings, text, cell->path.offset)
                                         : tree_routine(&sightings->tree, text, "");
    free(text);
    return routine;
}

static uint32_t adopt_path(Guests *guests, const Guest *guest, const Cell *cell, CellKind kind)
{
    Sightings *sightings = kind == CELL_CALL ? &guests->functions : &guests->regions;
    *(kind == CELL_CALL ? &guests->has_functions : &guests->has_regions) = true;
    uint32_t parent = cell->parent;
    return tree_path(&sightings->tree,
                     is_kind(guest, parent, kind) ? guest->adopted.items[parent].path : NO_INDEX,
                     routine_of(guest, cell, kind, sightings), guest->rank);
}

// For a text, `path` holds the number of its cells.
static void adopt_cells(Guests *guests, Guest *guest)
{
    for (size_t at; (at = guest->adopted.count) < guest->cells->header.used && at < guest->capacity;) {
        const Cell *cell = &guest->cells[at];
        uint32_t kind = cell->kind, length = kind == CELL_TEXT ? cell->cell_count : 0;
        if (kind == CELL_UNFINISHED || kind > CELL_REGION || length > PATH_MAX ||
            length >= guest->capacity - at)
            return;
        uint32_t path =
            kind == CELL_CALL || kind == CELL_REGION ? adopt_path(guests, guest, cell, kind) : length;
        vec_push(&guest->adopted, (Adopted){path, (uint8_t)kind});
        while (length-- > 0)
            vec_push(&guest->adopted, (Adopted){0, CELL_UNFINISHED});
        if (kind == CELL_THREAD)
            vec_push(&guest->threads,
                     (GuestThread){(uint32_t)at, .call = NO_INDEX, .region = NO_INDEX, .event_fd = -1});
    }
}

static void admit(Guests *guests, const char *name)
{
    Guest guest = {.fd = openat(dirfd(guests->folder), name, O_RDONLY | O_CLOEXEC | O_NONBLOCK),
                   .cells = MAP_FAILED};
    if (guest.fd < 0 && errno == EMFILE) // it waits for another to end
        return;
    unlinkat(dirfd(guests->folder), name, 0);
    struct stat status;
    guest.capacity = fstat(guest.fd, &status) == 0 ? (size_t)status.st_size / sizeof(Cell) : 0;
    if (guest.capacity)
        guest.cells = mmap(NULL, guest.capacity * sizeof(Cell), PROT_READ, MAP_SHARED, guest.fd, 0);
    if (guest.cells == MAP_FAILED) {
        guests->has_missed = true;
        close(guest.fd);
        return;
    }
    guest.pid = guest.cells->header.pid;
    guest.rank = guest.cells->header.rank < 0 ? UNRANKED : guest.cells->header.rank;
    guest.address = guest.cells->header.address;
    vec_push(&guest.adopted, (Adopted){0, CELL_UNFINISHED});
    vec_push(&guests->list, guest);
}

static bool admit_newcomers(Guests *guests)
{
    size_t before = guests->list.count;
    rewinddir(guests->folder);
    for (const struct dirent *entry; (entry = readdir(guests->folder));)
        if (text_starts_with(entry->d_name, CELLS_PREFIX))
            admit(guests, entry->d_name);
    return guests->list.count > before;
}

static uint32_t spare_path(Guests *guests, const Guest *guest)
{
    guests->has_overflowed = true;
    return tree_path(&guests->functions.tree, NO_INDEX,
                     tree_routine(&guests->functions.tree, "(paths with no room)", ""), guest->rank);
}

static void count_events(Guests *guests, GuestThread *thread, int32_t id)
{
    if (thread->event_fd >= 0) {
        double events = fmax(perf_count(thread->event_fd), thread->events);
        if (thread->region != NO_INDEX)
            guests->regions.tree.paths.items[thread->region].own.events += events - thread->events;
        thread->events = events;
    }
    if (id == thread->id)
        return;
    if (thread->event_fd >= 0)
        close(thread->event_fd);
    thread->event_fd = id > 0 && guests->event ? event_open(guests->event, id) : -1;
    thread->events = 0;
}

static void retire(Guests *guests, Guest *guest)
{
    adopt_cells(guests, guest);
    for (size_t i = 0; i < guest->adopted.count; i++) {
        Adopted adopted = guest->adopted.items[i];
        const Cell *cell = &guest->cells[i];
        if (adopted.kind == CELL_SPARE && cell->path.calls)
            adopted = (Adopted){spare_path(guests, guest), CELL_CALL};
        if (adopted.kind == CELL_CALL || adopted.kind == CELL_REGION)
            cost_add(&(adopted.kind == CELL_CALL ? &guests->functions : &guests->regions)
                          ->tree.paths.items[adopted.path]
                          .own,
                     &(Cost){.calls = (double)cell->path.calls,
                             .flops = cell->path.flops,
                             .bytes = cell->path.bytes});
    }
    for (size_t i = 0; i < guest->threads.count; i++)
        count_events(guests, &guest->threads.items[i], 0);
    munmap((void *)guest->cells, guest->capacity * sizeof(Cell));
    close(guest->fd);
    vec_free(&guest->adopted);
    vec_free(&guest->threads);
}

// Asking the kernel costs far more than a look, so it is only done now and then, for threads that stand
// still.
static void update_state(const Guest *guest, GuestThread *thread)
{
    if (thread->still_looks == 0)
        thread->waits = false;
    if (thread->still_looks % LOOKS_A_STATE != FIRST_STATE_LOOK)
        return;
    Process task;
    thread->waits = process_read_thread(guest->pid, thread->id, &task) && !task.is_running;
}

void guests_strike_busy_cpus(const Guests *guests, cpu_set_t *cpus)
{
    for (size_t at = 0; at < guests->list.count; at++)
        for (size_t i = 0; i < guests->list.items[at].threads.count; i++) {
            const GuestThread *thread = &guests->list.items[at].threads.items[i];
            Process task;
            if (thread->id && !thread->waits &&
                process_read_thread(guests->list.items[at].pid, thread->id, &task) && task.is_running)
                CPU_CLR((size_t)task.processor, cpus);
        }
}

static void look_at_thread(Guests *guests, Guest *guest, size_t number)
{
    const Cell *cell = &guest->cells[guest->threads.items[number].cell];
    int32_t id = cell->thread.id;
    size_t call_at = id ? ((uintptr_t)cell->thread.call - guest->address) / sizeof(Cell) : 0;
    size_t region_at = id ? ((uintptr_t)cell->thread.region - guest->address) / sizeof(Cell) : 0;
    if (call_at >= guest->adopted.count || region_at >= guest->adopted.count)
        adopt_cells(guests, guest);
    uint32_t call = is_kind(guest, call_at, CELL_CALL)    ? guest->adopted.items[call_at].path
                    : is_kind(guest, call_at, CELL_SPARE) ? spare_path(guests, guest)
                                                          : NO_INDEX;
    uint32_t region =
        is_kind(guest, region_at, CELL_REGION) ? guest->adopted.items[region_at].path : NO_INDEX;
    uint64_t calls = call == NO_INDEX ? 0 : guest->cells[call_at].path.calls;
    GuestThread *thread = &guest->threads.items[number];
    count_events(guests, thread, id);
    thread->still_looks = call == thread->call && region == thread->region && calls == thread->calls
                              ? thread->still_looks + 1
                              : 0;
    thread->id = id;
    thread->call = call;
    thread->region = region;
    thread->calls = calls;
    if (call == NO_INDEX && region == NO_INDEX)
        return;
    update_state(guest, thread);
    guests->thread_count++;
    guests->running_count += !thread->waits;
}

void guests_look(Guests *guests)
{
    admit_newcomers(guests);
    guests->thread_count = guests->running_count = 0;
    for (size_t i = guests->list.count; i-- > 0;) {
        Guest *guest = &guests->list.items[i];
        if (flock(guest->fd, LOCK_SH | LOCK_NB) == 0) {
            retire(guests, guest);
            *guest = guests->list.items[--guests->list.count];
            continue;
        }
        adopt_cells(guests, guest);
        for (size_t thread = 0; thread < guest->threads.count; thread++)
            look_at_thread(guests, guest, thread);
    }
}

static bool runs_a_function(const Guests *guests)
{
    for (size_t at = 0; at < guests->list.count; at++) {
        const Guest *guest = &guests->list.items[at];
        for (size_t i = 0; i < guest->threads.count; i++)
            if (guest->threads.items[i].call != NO_INDEX && !guest->threads.items[i].waits)
                return true;
    }
    return false;
}

static void add_sample(Sightings *sightings, Trail *trail, uint32_t path, bool waits, bool draws,
                       double seconds)
{
    if (path != NO_INDEX)
        sightings->tree.paths.items[path].own.seconds += seconds;
    if (path != NO_INDEX && draws)
        timeline_add_sample(&sightings->timeline, trail, activity_of(path, waits), seconds, seconds);
}

static void cut(Sightings *sightings, const char *remainder, double start_s, double end_s)
{
    Timeline *timeline = &sightings->timeline;
    if (timeline->presences.count == slice_first(timeline, timeline->slices.count))
        sightings_add_remainder(sightings, remainder, end_s - start_s);
    timeline_cut(timeline, start_s, end_s);
}

// A function that waits while another runs gets no energy. A region does, since it may be waiting for a GPU.
void guests_cut(Guests *guests, double start_s, double end_s)
{
    bool all_wait = !runs_a_function(guests);
    for (size_t i = 0; i < guests->list.count; i++)
        for (size_t number = 0; number < guests->list.items[i].threads.count; number++) {
            GuestThread *thread = &guests->list.items[i].threads.items[number];
            add_sample(&guests->functions, &thread->call_trail, thread->call, thread->waits,
                       all_wait || !thread->waits, end_s - start_s);
            add_sample(&guests->regions, &thread->region_trail, thread->region, thread->waits, true,
                       end_s - start_s);
        }
    cut(&guests->functions, "(outside any function)", start_s, end_s);
    cut(&guests->regions, "(outside any region)", start_s, end_s);
}

void guests_finish(Guests *guests)
{
    do
        while (guests->list.count)
            retire(guests, &guests->list.items[--guests->list.count]);
    while (admit_newcomers(guests));
    vec_free(&guests->list);
}
