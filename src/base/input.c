#include "base/input.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/memory.h"
#include "base/text.h"

enum {
    MIB = 1 << 20,
    BLOCK_BYTES = 64 * 1024,
    LONGEST_LINE_MIB = 256,
    // Workflows shrink some 10 to 60 times under gzip, and a file made to exhaust its reader about 1,000.
    MOST_EXPANSION = 200,
    EXPANSION_COUNTS_FROM = 32 * MIB,
};

static int read_failure(const Input *input, Error *error)
{
    int code;
    gzerror(input->file, &code);
    if (code == Z_OK)
        return 0;
    if (code == Z_ERRNO)
        return error_from_errno(error, ERROR_INPUT, "cannot read %s", input->path);
    return error_set(error, ERROR_INPUT, "%s: the gzip data is %s", input->path,
                     code == Z_BUF_ERROR ? "cut short" : "damaged");
}

static int check_expansion(const Input *input, Error *error)
{
    z_off_t plain = gztell(input->file);
    if (plain < EXPANSION_COUNTS_FROM)
        return 0;
    z_off_t packed = gzoffset(input->file); // unknown in a pipe
    if (packed < 0 || plain / MOST_EXPANSION <= packed)
        return 0;
    return error_set(error, ERROR_INPUT,
                     "%s grows more than %d times when unpacked, which is the limit; if it is genuine, "
                     "unpack it with gunzip first",
                     input->path, MOST_EXPANSION);
}

int input_more(Input *input, Error *error)
{
    size_t kept = (size_t)(input->end - input->at);
    if (input->at != input->buffer)
        memmove(input->buffer, input->at, kept);
    if (kept + BLOCK_BYTES > input->capacity) {
        input->capacity = kept + kept / 2 + BLOCK_BYTES;
        input->buffer = memory_resize(input->buffer, input->capacity + 1, 1);
    }
    int count = gzread(input->file, input->buffer + kept, BLOCK_BYTES);
    input->at = input->buffer;
    input->end = input->buffer + kept + (count > 0 ? count : 0);
    *input->end = '\0';
    if (count <= 0)
        return read_failure(input, error);
    return check_expansion(input, error) < 0 ? -1 : 1;
}

static int read_start(Input *input, Error *error)
{
    input->at = input->end = input->buffer;
    input->line = 0;
    if (input_more(input, error) < 0)
        return -1;
    if (text_starts_with(input->at, "\xef\xbb\xbf"))
        input->at += 3;
    if (text_starts_with(input->at, "\xff\xfe") || text_starts_with(input->at, "\xfe\xff"))
        return error_set(error, ERROR_INPUT, "%s is saved as UTF-16; save it as UTF-8", input->path);
    const char *carriage_return = strchr(input->at, '\r');
    input->line_end = carriage_return && carriage_return[1] && !strchr(input->at, '\n') ? '\r' : '\n';
    return 0;
}

int input_open(Input *input, const char *path, Error *error)
{
    *input = (Input){.path = path, .capacity = BLOCK_BYTES, .file = gzopen(path, "rbe")};
    if (!input->file)
        return error_from_errno(error, ERROR_INPUT, "cannot read %s", path);
    input->buffer = memory_resize(NULL, input->capacity + 1, 1);
    return read_start(input, error);
}

int input_rewind(Input *input, Error *error)
{
    if (gzrewind(input->file) < 0)
        return error_set(error, ERROR_INPUT, "%s must be read twice, so give a file and not a pipe",
                         input->path);
    return read_start(input, error);
}

uint64_t input_bytes_read(const Input *input)
{
    return (uint64_t)gztell(input->file);
}

void input_close(Input *input)
{
    if (input->file)
        gzclose(input->file);
    free(input->buffer);
    *input = (Input){0};
}

int input_line(Input *input, char **line, Error *error)
{
    char *stop;
    for (size_t searched = 0; (stop = strchrnul(input->at + searched, input->line_end)) == input->end;) {
        searched = (size_t)(input->end - input->at);
        if (searched > (size_t)LONGEST_LINE_MIB * MIB)
            return error_set(error, ERROR_INPUT, "%s:%u: the line is longer than the limit of %d MiB",
                             input->path, input->line + 1, LONGEST_LINE_MIB);
        int more = input_more(input, error);
        if (more < 0 || (more == 0 && searched == 0))
            return more;
        if (more == 0) {
            stop = input->end;
            break;
        }
    }
    input->line++;
    if (stop != input->end && !*stop)
        return error_set(error, ERROR_INPUT, "%s:%u: this is not text, as it holds a NUL byte", input->path,
                         input->line);
    *line = input->at;
    input->at = stop + (stop != input->end);
    while (stop > *line && stop[-1] == '\r')
        stop--;
    *stop = '\0';
    return 1;
}
