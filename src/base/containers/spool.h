// Sorts any number of records in a fixed amount of memory, through a temporary file. A zeroed Spool is empty.
#pragma once

#include <stdio.h>

#include "base/containers/heap.h"
#include "base/text.h"

// A sorted stretch of the file, and the part of it that has been read.
typedef struct {
    off_t first, next, end;
    Text buffer;
    size_t at;
} SpoolRun;

typedef struct {
    Text bytes;
    Heap order; // of the records in `bytes`; while reading, of the runs
    FILE *file;
    VEC(SpoolRun) runs;
    bool is_sealed;
} Spool;

// A record is its two parts, back to back.
int spool_add(Spool *spool, int64_t key, const void *head, size_t head_size, const char *tail, Error *error);
// Begins a reading. Nothing may be added afterwards.
int spool_rewind(Spool *spool, Error *error);
// Gives records by rising key, and equal keys in the order that they came. The tail lasts until the next
// call. Returns 1, 0 at the end, or -1.
int spool_next(Spool *spool, void *head, size_t head_size, const char **tail, Error *error);
void spool_free(Spool *spool);
