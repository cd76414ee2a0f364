#include "profiler/rings.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "profiler/events.h"

// A sample holds the registers in the order of their numbers in asm/perf_regs.h.
#if defined(__aarch64__)
#define REGISTERS (UINT64_C(0xf) << 29)
enum {
    AT_FRAME_POINTER,
    AT_LINK,
    AT_STACK_POINTER,
    AT_INSTRUCTION,
    REGISTER_COUNT
};
#else
#define REGISTERS (UINT64_C(0x7) << 6)
enum {
    AT_FRAME_POINTER,
    AT_STACK_POINTER,
    AT_INSTRUCTION,
    REGISTER_COUNT,
    AT_LINK
};
#endif

enum {
    RING_BYTES = 512 * 1024, // for each CPU: what the kernel lets any user lock
    STACK_BYTES = 16 * 1024,
};

typedef struct Ring {
    int fd;
    struct perf_event_mmap_page *page;
} Ring;

static size_t mapped_bytes(void)
{
    return RING_BYTES + (size_t)sysconf(_SC_PAGESIZE);
}

int rings_open(Rings *rings, int64_t period_us, Error *error)
{
    struct perf_event_attr wanted = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = (uint64_t)period_us * 1000,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = REGISTERS,
        .sample_stack_user = STACK_BYTES,
        .disabled = 1,
        .inherit = 1,
        .enable_on_exec = 1,
        .mmap = 1,
        .comm = 1,
        .comm_exec = 1,
        .task = 1,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .watermark = 1,
        .wakeup_watermark = RING_BYTES,
    };
    for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++) {
        Ring ring = {.fd = perf_open(&wanted, 0, cpu)};
        if (ring.fd < 0 && errno == ENODEV) // it is offline
            continue;
        if (ring.fd < 0)
            return perf_refusal(error, "sampling through perf events");
        ring.page = mmap(NULL, mapped_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, ring.fd, 0);
        if (ring.page == MAP_FAILED) {
            close(ring.fd);
            return error_set(
                error, ERROR_FAILED,
                "the kernel refuses the memory for samples; end other profilers, or raise 'ulimit -l'");
        }
        vec_push(&rings->list, ring);
    }
    return 0;
}

void rings_close(Rings *rings)
{
    for (size_t i = 0; i < rings->list.count; i++) {
        munmap(rings->list.items[i].page, mapped_bytes());
        close(rings->list.items[i].fd);
    }
    vec_free(&rings->list);
    vec_free(&rings->order);
    vec_free(&rings->copy);
}

// Records are made of whole words, counted here from the oldest.
static const uint64_t *word_of(const Ring *ring, size_t word)
{
    return (const uint64_t *)ring->page +
           (ring->page->data_offset + (ring->page->data_tail + 8 * word) % RING_BYTES) / 8;
}

static void queue_oldest(Rings *rings, size_t number, int64_t until_us)
{
    const Ring *ring = &rings->list.items[number];
    if (__atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE) == ring->page->data_tail)
        return;
    const struct perf_event_header *header = (const void *)word_of(ring, 0);
    int64_t time_us =
        (int64_t)*word_of(ring, header->type == PERF_RECORD_SAMPLE ? 2 : header->size / 8U - 1) / 1000;
    if (time_us <= until_us)
        heap_push(&rings->order, time_us, number);
}

void rings_drain(Rings *rings, int64_t until_us, RecordTaker *take, void *context)
{
    for (size_t i = 0; i < rings->list.count; i++)
        queue_oldest(rings, i, until_us);
    while (rings->order.count) {
        HeapItem next = heap_pop(&rings->order);
        const Ring *ring = &rings->list.items[next.value];
        RingRecord record = {(const void *)word_of(ring, 0), next.key, (uint32_t)next.value};
        size_t size = record.header->size;
        if (ring->page->data_tail % RING_BYTES + size > RING_BYTES) {
            for (rings->copy.count = 0; rings->copy.count < size / 8;)
                vec_push(&rings->copy, *word_of(ring, rings->copy.count));
            record.header = (const void *)rings->copy.items;
        }
        take(context, &record);
        __atomic_store_n(&ring->page->data_tail, ring->page->data_tail + size, __ATOMIC_RELEASE);
        queue_oldest(rings, next.value, until_us);
    }
}

StackCopy rings_sampled_stack(const RingRecord *record, uint32_t *pid)
{
    const struct {
        struct perf_event_header header;
        uint32_t pid, thread;
        uint64_t time_ns, abi, registers[REGISTER_COUNT], room;
        uint64_t stack[]; // `room` bytes, and then how many of them were filled
    } *sample = (const void *)record->header;
    *pid = sample->pid;
    if (sample->abi != PERF_SAMPLE_REGS_ABI_64)
        return (StackCopy){0};
    uint64_t registers[AT_LINK + REGISTER_COUNT] = {0};
    memcpy(registers, sample->registers, sizeof sample->registers);
    return (StackCopy){registers[AT_INSTRUCTION],
                       registers[AT_STACK_POINTER],
                       registers[AT_FRAME_POINTER],
                       registers[AT_LINK],
                       (const unsigned char *)sample->stack,
                       sample->room ? (size_t)sample->stack[sample->room / 8] : 0};
}
