// Reads JSON a value at a time, with no tree, for files of any size.
//
//     for (json_open_map(stream); json_next_key(stream);)
//         if (json_key_is(stream, "id")) id = json_read_text(stream); else json_skip(stream);
//
// A null counts as an empty map or list, NULL text or NAN. The first failure fills the error and sets
// `failed`; from then on every value is null and every loop ends.
#pragma once

#include <string.h>

#include "base/input.h"
#include "base/text.h"

typedef struct {
    Input *input;
    Error *error;
    bool failed;
    uint32_t line;
    char key[64]; // the last that was read, cut to fit
    Text text;
    unsigned depth;
    bool at_first, in_null;
} JsonStream;

void json_stream_begin(JsonStream *stream, Input *input, Error *error);
// Checks that nothing follows the document. Returns 0, or -1 if anything has failed.
int json_stream_end(JsonStream *stream);
// Fails the stream with a message about the current line.
void json_fail(JsonStream *stream, const char *format, ...) PRINTF_LIKE(2, 3);

// The first character of the next value, or NUL at the end of the file.
char json_peek(JsonStream *stream);
void json_open_map(JsonStream *stream);
bool json_next_key(JsonStream *stream);
void json_open_list(JsonStream *stream);
bool json_next_item(JsonStream *stream);
// Valid until the next call. A number, true or false is given as it is written.
const char *json_read_text(JsonStream *stream);
// A number may also be written as text.
double json_read_number(JsonStream *stream);
bool json_read_truth(JsonStream *stream);
void json_skip(JsonStream *stream);

static inline bool json_key_is(const JsonStream *stream, const char *key)
{
    return stream->key[0] == key[0] && strcmp(stream->key, key) == 0;
}
