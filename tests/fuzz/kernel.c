#include "kernel.h"
#include "profiler/guests.h"

#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "engine/local/machine.h"
#include "harness.h"
#include "lever/lever.h"
#include "meter/machine/activity.h"
#include "meter/machine/machine.h"
#include "profiler/samples.h"
#include "runtime/runtime.h"
#include "stand_ins.h"

enum {
    PERIOD_US = 1000
};

// Each reader hears the same replies from the start.
void read_sysfs(const uint8_t *data, size_t size)
{
    Error error;
    for (const MachineMeter *kind = machine_meters; kind->kind; kind++) {
        replies_begin(data, size);
        Meter *meter = kind->find(&error);
        if (meter)
            meter->ops->read(meter, -1, &error);
        meter_destroy(meter);
    }
    const Lever *const of_sysfs[] = {&governor_lever, &frequency_lever, &cpu_power_lever};
    for (size_t i = 0; i < COUNT_OF(of_sysfs); i++) {
        Arena arena = {0};
        Positions positions = {0};
        replies_begin(data, size);
        harness_require(of_sysfs[i]->list(&arena, &positions, &error) < 0 || positions.count > 0,
                        "a lever that is there has a position");
        vec_free(&positions);
        arena_free(&arena);
    }
}

uint32_t cells_add_text(const char *text)
{
    return (uint32_t)strlen(text);
}

void paths_forget(uintptr_t start, uintptr_t end)
{
    (void)start, (void)end;
}

void read_proc(const uint8_t *data, size_t size)
{
    Activity activity;
    replies_begin(NULL, 0);
    activity_open(&activity);
    activity_begin(&activity, 0);
    replies_begin(data, size);
    activity_take(&activity, 1, &(Moment){0});
    activity_close(&activity);
    replies_begin(data, size);
    process_kinship(1);
    replies_begin(data, size);
    Machine machine = machine_probe();
    harness_require(machine.cores > 0 && machine.memory_mib > 0, "a machine has a core and memory");
    replies_begin(data, size);
    mapping_at(0x1000);
    mappings_forget_all();
}

static ElfFile *open_nothing(const char *path)
{
    (void)path;
    return NULL;
}

static void close_nothing(ElfFile *file)
{
    (void)file;
}

// The kernel frames a record, and the program decides what is in it: three bytes give its type, its length in
// words and the time since the last, and its words follow. Returns its size in words.
static size_t frame_record(uint64_t *words, const uint8_t **data, const uint8_t *end, uint64_t *time_ns)
{
    static const uint32_t types[] = {PERF_RECORD_SAMPLE, PERF_RECORD_MMAP, PERF_RECORD_FORK,
                                     PERF_RECORD_EXIT,   PERF_RECORD_COMM, PERF_RECORD_LOST};
    // The words of a sample before its stack, which has its size on either side.
#if defined(__aarch64__)
    const size_t fixed = 8;
#else
    const size_t fixed = 7;
#endif
    uint32_t type = types[(*data)[0] % COUNT_OF(types)];
    size_t count = fixed + 3 + (*data)[1] % 16, taken = (count - 1) * 8;
    *time_ns += (*data)[2] * UINT64_C(10000);
    *data += 3;
    taken = taken < (size_t)(end - *data) ? taken : (size_t)(end - *data);
    memset(words, 0, count * 8);
    memcpy(words + 1, *data, taken);
    *data += taken;
    memcpy(words, &(struct perf_event_header){type, PERF_RECORD_MISC_COMM_EXEC, (uint16_t)(count * 8)}, 8);
    if (type == PERF_RECORD_SAMPLE) {
        words[2] = *time_ns;
        words[3] %= 3;
        words[fixed] = words[count - 1] = (count - fixed - 2) * 8;
    } else {
        words[count - 2] = 0; // ends a mapping's path
        words[count - 1] = *time_ns;
    }
    return count;
}

void read_perf_records(const uint8_t *data, size_t size)
{
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE), all_bytes = page_bytes + STAND_IN_RING_BYTES;
    int fd = memfd_create("ring", MFD_CLOEXEC);
    harness_require(ftruncate(fd, (off_t)all_bytes) == 0, "a ring can be made");
    struct perf_event_mmap_page *page = mmap(NULL, all_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    harness_require(page != MAP_FAILED, "a ring can be mapped");
    page->data_offset = page_bytes;
    // Near the end, so that a record wraps round it.
    page->data_head = page->data_tail = STAND_IN_RING_BYTES - 200;
    uint64_t time_ns = 0, words[32], *ring = (uint64_t *)page + page_bytes / 8;
    for (const uint8_t *end = data + size; end - data >= 3;)
        for (size_t i = 0, count = frame_record(words, &data, end, &time_ns); i < count;
             i++, page->data_head += 8)
            ring[page->data_head % STAND_IN_RING_BYTES / 8] = words[i];

    static const Symbols no_symbols = {.open = open_nothing, .close = close_nothing};
    Objects objects = {.symbols = &no_symbols};
    Samples samples;
    Error error;
    stand_in_perf_event(fd);
    replies_begin((const uint8_t *)"PMI_RANK=1", size % 2 ? strlen("PMI_RANK=1") : 0);
    harness_require(samples_open(&samples, &objects, PERIOD_US, &error) == 0, "the ring can be opened");
    samples_finish(&samples, (int64_t)time_ns / 1000 + PERIOD_US);
    harness_require(page->data_tail == page->data_head, "every record is taken");
    samples_close(&samples);
    sightings_free(&samples.functions);
    objects_close(&objects);
    munmap(page, all_bytes);
}

// The lock stands for a program that still runs.
void read_cells(const uint8_t *data, size_t size)
{
    char *path = text_format("%s", harness_file(CELLS_PREFIX "1", data, size));
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    harness_require(flock(fd, LOCK_EX) == 0, "the cells can be locked");
    Guests guests = {.folder = opendir(dirname(path))};
    replies_begin(NULL, 0);
    for (int look = 0; look < 5; look++) {
        guests_look(&guests);
        guests_cut(&guests, look, look + 1);
    }
    close(fd);
    guests_finish(&guests);
    sightings_free(&guests.functions);
    sightings_free(&guests.regions);
    closedir(guests.folder);
    free(path);
}
