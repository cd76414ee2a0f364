// An append-only file of frames. A frame is read whole or not at all, so a crash leaves a valid prefix.
#pragma once

#include "base/error.h"
#include "record/codec.h"

// Of the journal, the SQLite file and all that they hold. Every later wattflow must open every earlier one.
#define RECORD_VERSION 1

typedef struct {
    int fd; // -1 when closed
    char *path;
    uint64_t offset; // of the next frame, to read or to write
    Bytes pending;   // what journal_flush() writes next
    Bytes window;    // read ahead
    uint64_t window_offset;
} Journal;

#define JOURNAL_CLOSED ((Journal){.fd = -1})

// `flags` are those of open(). A file from a newer wattflow is refused untouched. Close it even on failure.
int journal_open(Journal *journal, const char *path, int flags, Error *error);
void journal_close(Journal *journal);

// Returns 1 with a frame that lasts until the next call, 0 where the whole frames end, or -1.
int journal_read(Journal *journal, Decoder *frame, Error *error);
// Writes `pending` as one frame at `offset`. After a failure, both are as they were.
int journal_flush(Journal *journal, Error *error);
int journal_refuse_version(const char *path, uint32_t version, Error *error);
