#include "base/containers/spool.h"

#include <string.h>
#include <unistd.h>

enum {
    RUN_BYTES = 16 << 20,
    READ_BYTES = 64 << 10,
};

typedef struct {
    int64_t key;
    size_t size; // with this frame
} Frame;

static int compare_items(const void *a, const void *b)
{
    return heap_before(*(const HeapItem *)a, *(const HeapItem *)b) ? -1 : 1;
}

static Frame frame_at(const char *bytes)
{
    Frame frame;
    memcpy(&frame, bytes, sizeof frame);
    return frame;
}

static int file_failure(Error *error)
{
    return error_from_errno(error, ERROR_FAILED, "cannot sort through a temporary file in " P_tmpdir);
}

// Records that never filled a run need no file.
static int close_run(Spool *spool, bool in_memory, Error *error)
{
    if (!in_memory && !spool->file && !(spool->file = tmpfile()))
        return file_failure(error);
    if (spool->order.count > 1)
        qsort(spool->order.items, spool->order.count, sizeof *spool->order.items, compare_items);
    SpoolRun run = {.first = in_memory ? 0 : ftello(spool->file)};
    for (size_t i = 0; i < spool->order.count; i++) {
        const char *record = spool->bytes.items + spool->order.items[i].value;
        if (in_memory)
            text_add_bytes(&run.buffer, record, frame_at(record).size);
        else
            fwrite_unlocked(record, 1, frame_at(record).size, spool->file);
    }
    run.end = in_memory ? 0 : ftello(spool->file);
    vec_push(&spool->runs, run);
    spool->bytes.count = spool->order.count = 0;
    return !in_memory && (fflush(spool->file) != 0 || ferror(spool->file)) ? file_failure(error) : 0;
}

int spool_add(Spool *spool, int64_t key, const void *head, size_t head_size, const char *tail, Error *error)
{
    size_t tail_size = strlen(tail) + 1;
    Frame frame = {key, sizeof frame + head_size + tail_size};
    vec_push(&spool->order, (HeapItem){key, spool->bytes.count});
    text_add_bytes(&spool->bytes, (const char *)&frame, sizeof frame);
    text_add_bytes(&spool->bytes, head, head_size);
    text_add_bytes(&spool->bytes, tail, tail_size);
    return spool->bytes.count < RUN_BYTES ? 0 : close_run(spool, false, error);
}

// Makes sure that the buffer holds `wanted` unread bytes, if the run has them.
static int fill(Spool *spool, SpoolRun *run, size_t wanted, Error *error)
{
    size_t kept = run->buffer.count - run->at, left = (size_t)(run->end - run->next);
    if (kept >= wanted || left == 0)
        return 0;
    size_t count = left < wanted + READ_BYTES ? left : wanted + READ_BYTES;
    vec_reserve(&run->buffer, kept + count);
    memmove(run->buffer.items, run->buffer.items + run->at, kept);
    if (pread(fileno(spool->file), run->buffer.items + kept, count, run->next) != (ssize_t)count)
        return file_failure(error);
    run->next += (off_t)count;
    run->buffer.count = kept + count;
    run->at = 0;
    return 0;
}

static int offer(Spool *spool, size_t index, Error *error)
{
    SpoolRun *run = &spool->runs.items[index];
    if (fill(spool, run, sizeof(Frame), error) < 0)
        return -1;
    if (run->at < run->buffer.count)
        heap_push(&spool->order, frame_at(run->buffer.items + run->at).key, index);
    return 0;
}

int spool_rewind(Spool *spool, Error *error)
{
    if (!spool->is_sealed && close_run(spool, !spool->file, error) < 0)
        return -1;
    spool->is_sealed = true;
    vec_free(&spool->bytes);
    vec_free(&spool->order);
    for (size_t i = 0; i < spool->runs.count; i++) {
        SpoolRun *run = &spool->runs.items[i];
        run->next = run->first;
        run->at = 0;
        run->buffer.count = spool->file ? 0 : run->buffer.count;
        if (offer(spool, i, error) < 0)
            return -1;
    }
    return 0;
}

int spool_next(Spool *spool, void *head, size_t head_size, const char **tail, Error *error)
{
    if (spool->order.count == 0)
        return 0;
    size_t index = heap_pop(&spool->order).value;
    SpoolRun *run = &spool->runs.items[index];
    size_t size = frame_at(run->buffer.items + run->at).size;
    // With the next frame read too, nothing moves until the next call.
    if (fill(spool, run, size + sizeof(Frame), error) < 0)
        return -1;
    const char *record = run->buffer.items + run->at + sizeof(Frame);
    memcpy(head, record, head_size);
    *tail = record + head_size;
    run->at += size;
    return offer(spool, index, error) < 0 ? -1 : 1;
}

void spool_free(Spool *spool)
{
    for (size_t i = 0; i < spool->runs.count; i++)
        vec_free(&spool->runs.items[i].buffer);
    vec_free(&spool->runs);
    vec_free(&spool->bytes);
    vec_free(&spool->order);
    if (spool->file)
        fclose(spool->file);
}
