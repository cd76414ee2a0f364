#include "record/journal.h"

#include <endian.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/text.h"

enum {
    READ_AHEAD = 1 << 16
};

// Both are little-endian.
typedef struct {
    char magic[8];
    uint32_t version;
} FileHeader;

typedef struct {
    uint32_t length, checksum;
} FrameHeader;

static const char magic[8] = "wattflow";

static uint32_t checksum(const uint8_t *bytes, size_t length)
{
    return (uint32_t)hash_bytes(0, bytes, length);
}

static int write_parts(Journal *journal, struct iovec *parts, int count, Error *error)
{
    uint64_t offset = journal->offset;
    // A short write is followed by another, which tells why it was short.
    while (count > 0) {
        ssize_t written = pwritev(journal->fd, parts, count, (off_t)offset);
        if (written < 0)
            return error_from_errno(error, ERROR_FAILED, "cannot write the record %s", journal->path);
        offset += (uint64_t)written;
        for (; count > 0 && (size_t)written >= parts->iov_len; parts++, count--)
            written -= (ssize_t)parts->iov_len;
        if (count > 0)
            *parts = (struct iovec){(char *)parts->iov_base + written, parts->iov_len - (size_t)written};
    }
    journal->offset = offset;
    return 0;
}

int journal_refuse_version(const char *path, uint32_t version, Error *error)
{
    return error_set(error, ERROR_INPUT,
                     "%s has format version %u, and this wattflow reads up to %d; use a newer wattflow", path,
                     version, RECORD_VERSION);
}

int journal_open(Journal *journal, const char *path, int flags, Error *error)
{
    *journal = (Journal){.fd = open(path, flags | O_CLOEXEC, 0600), .path = text_format("%s", path)};
    FileHeader header;
    ssize_t length = journal->fd < 0 ? -1 : pread(journal->fd, &header, sizeof header, 0);
    if (length < 0)
        return error_from_errno(error, ERROR_FAILED, "cannot open the record %s", path);
    if (length < (ssize_t)sizeof header && (flags & O_CREAT)) {
        memcpy(header.magic, magic, sizeof magic);
        header.version = htole32(RECORD_VERSION);
        return write_parts(journal, &(struct iovec){&header, sizeof header}, 1, error);
    }
    if (length < (ssize_t)sizeof header || memcmp(header.magic, magic, sizeof magic) != 0)
        return error_set(error, ERROR_FAILED, "the record %s is damaged", path);
    if (le32toh(header.version) > RECORD_VERSION)
        return journal_refuse_version(path, le32toh(header.version), error);
    journal->offset = sizeof header;
    return 0;
}

void journal_close(Journal *journal)
{
    if (journal->fd >= 0)
        close(journal->fd);
    free(journal->path);
    vec_free(&journal->pending);
    vec_free(&journal->window);
    *journal = JOURNAL_CLOSED;
}

// Points at `length` bytes from the journal's offset. Returns 1, 0 if the file has fewer, or -1.
static int look(Journal *journal, size_t length, const uint8_t **bytes)
{
    Bytes *window = &journal->window;
    if (journal->offset < journal->window_offset ||
        journal->offset + length > journal->window_offset + window->count) {
        struct stat file;
        if (fstat(journal->fd, &file) < 0)
            return -1;
        if (journal->offset + length > (uint64_t)file.st_size)
            return 0;
        vec_reserve(window, length + READ_AHEAD);
        ssize_t got = pread(journal->fd, window->items, length + READ_AHEAD, (off_t)journal->offset);
        journal->window_offset = journal->offset;
        window->count = got < 0 ? 0 : (size_t)got;
        if (window->count < length)
            return got < 0 ? -1 : 0;
    }
    *bytes = window->items + (journal->offset - journal->window_offset);
    return 1;
}

int journal_read(Journal *journal, Decoder *frame, Error *error)
{
    FrameHeader header = {0};
    const uint8_t *bytes = NULL;
    int found = look(journal, sizeof header, &bytes);
    if (found > 0) {
        memcpy(&header, bytes, sizeof header);
        found = look(journal, sizeof header + le32toh(header.length), &bytes);
    }
    if (found < 0)
        return error_from_errno(error, ERROR_FAILED, "cannot read the record %s", journal->path);
    size_t length = le32toh(header.length);
    if (!found || checksum(bytes + sizeof header, length) != le32toh(header.checksum)) {
        journal->window.count = 0; // the writer may yet mend these bytes
        return 0;
    }
    *frame = (Decoder){bytes + sizeof header, bytes + sizeof header + length, false};
    journal->offset += sizeof header + length;
    return 1;
}

int journal_flush(Journal *journal, Error *error)
{
    Bytes *pending = &journal->pending;
    if (pending->count == 0)
        return 0;
    FrameHeader header = {htole32((uint32_t)pending->count),
                          htole32(checksum(pending->items, pending->count))};
    struct iovec parts[] = {{&header, sizeof header}, {pending->items, pending->count}};
    if (write_parts(journal, parts, 2, error) < 0)
        return -1;
    pending->count = 0;
    return 0;
}
