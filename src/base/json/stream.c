#include "base/json/stream.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    DEEPEST = 100,
    LONGEST_TEXT_MIB = 64,
    LONGEST_GAP_MIB = 256,
    LONGEST_LITERAL = 400
};

void json_stream_begin(JsonStream *stream, Input *input, Error *error)
{
    *stream = (JsonStream){.input = input, .error = error, .line = 1};
}

void json_fail(JsonStream *stream, const char *format, ...)
{
    if (stream->failed)
        return;
    char reason[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    error_set(stream->error, ERROR_INPUT, "%s:%u: %s", stream->input->path, stream->line, reason);
    stream->failed = true;
}

static bool refill(JsonStream *stream)
{
    int more = stream->failed ? 0 : input_more(stream->input, stream->error);
    stream->failed |= more < 0;
    return more > 0;
}

static void fail_expecting(JsonStream *stream, const char *expected)
{
    const Input *input = stream->input;
    unsigned char found = (unsigned char)*input->at;
    if (input->at == input->end)
        json_fail(stream, "broken JSON: the file ends where %s should be", expected);
    else if (found >= ' ' && found < 0x7f)
        json_fail(stream, "broken JSON: found '%c' where %s should be", found, expected);
    else
        json_fail(stream, "broken JSON: found the byte 0x%02x where %s should be", found, expected);
}

static char skip_space(JsonStream *stream)
{
    Input *input = stream->input;
    for (size_t gap = 0; !stream->failed;) {
        char *at = input->at;
        for (; *at == ' ' || *at == '\n' || *at == '\t' || *at == '\r'; at++)
            stream->line += *at == '\n';
        gap += (size_t)(at - input->at);
        input->at = at;
        if (gap >> 20 >= LONGEST_GAP_MIB)
            json_fail(stream, "white space runs on past the limit of %d MiB", LONGEST_GAP_MIB);
        else if (at != input->end || !refill(stream))
            break;
    }
    return stream->failed ? '\0' : *input->at;
}

char json_peek(JsonStream *stream)
{
    char next = *stream->input->at;
    return next > ' ' && !stream->failed ? next : skip_space(stream);
}

static bool take(JsonStream *stream, char wanted)
{
    bool found = json_peek(stream) == wanted;
    stream->input->at += found;
    return found;
}

// Makes sure that a token of up to `length` bytes does not straddle two blocks.
static void want(JsonStream *stream, size_t length)
{
    while ((size_t)(stream->input->end - stream->input->at) < length && refill(stream))
        continue;
}

// The value of \uXXXX, or -1.
static long unicode_escape(const char *at)
{
    char digits[5] = {0};
    if (at[0] != '\\' || at[1] != 'u' || strspn(strncpy(digits, at + 2, 4), "0123456789abcdefABCDEF") != 4)
        return -1;
    return strtol(digits, NULL, 16);
}

static void add_character(Text *text, long code)
{
    int trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    text_add_char(text, (char)((trailing ? 0xff80 >> trailing : 0) | code >> 6 * trailing));
    while (trailing-- > 0)
        text_add_char(text, (char)(0x80 | (code >> 6 * trailing & 0x3f)));
}

static void read_escape(JsonStream *stream)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    Input *input = stream->input;
    want(stream, 12);
    const char *letter = input->at[1] ? strchr(letters, input->at[1]) : NULL;
    if (letter) {
        text_add_char(&stream->text, meanings[letter - letters]);
        input->at += 2;
        return;
    }
    long code = unicode_escape(input->at);
    if (code <= 0) {
        json_fail(stream, code ? "broken JSON: a backslash in text must be written \\\\"
                               : "text may not hold a NUL character");
        return;
    }
    input->at += 6;
    long low = unicode_escape(input->at);
    if (code >> 10 == 0xd800 >> 10 && low >> 10 == 0xdc00 >> 10) {
        code = 0x10000 + ((code & 0x3ff) << 10) + (low & 0x3ff);
        input->at += 6;
    }
    add_character(&stream->text, code >= 0xd800 && code < 0xe000 ? 0xfffd : code);
}

// Reads from after the opening quote. Text with no escapes stays where it is.
static const char *read_quoted(JsonStream *stream)
{
    Input *input = stream->input;
    stream->text.count = 0;
    while (!stream->failed) {
        char *start = input->at, *at = start;
        while ((unsigned char)*at >= ' ' && *at != '"' && *at != '\\')
            at++;
        input->at = at + (*at == '"');
        if (*at == '"' && stream->text.count == 0) {
            *at = '\0';
            return start;
        }
        text_add_bytes(&stream->text, start, (size_t)(at - start));
        if (*at == '"')
            return text_string(&stream->text);
        if (stream->text.count >> 20 >= LONGEST_TEXT_MIB)
            json_fail(stream, "a text is longer than the limit of %d MiB", LONGEST_TEXT_MIB);
        else if (*at == '\\')
            read_escape(stream);
        else if (at != input->end || !refill(stream))
            fail_expecting(stream, "a closing quote");
    }
    return NULL;
}

static const char *after_digits(const char *at)
{
    while (*at >= '0' && *at <= '9')
        at++;
    return at;
}

// The length of the number at `start`, or 0.
static size_t number_length(const char *start)
{
    const char *digits = start + (*start == '-'), *at = after_digits(digits);
    if (at > digits && *at == '.')
        at = after_digits(digits = at + 1);
    if (at > digits && (*at == 'e' || *at == 'E'))
        at = after_digits(digits = at + 1 + (at[1] == '+' || at[1] == '-'));
    return at > digits ? (size_t)(at - start) : 0;
}

// Python writes NaN for a missing number, so that counts as null.
static const char *read_literal(JsonStream *stream)
{
    static const char *const words[] = {"null", "NaN", "true", "false"};
    Input *input = stream->input;
    want(stream, LONGEST_LITERAL);
    size_t length = number_length(input->at);
    bool is_null = false;
    for (size_t i = 0; !length && i < COUNT_OF(words); i++) {
        length = strncmp(input->at, words[i], strlen(words[i])) == 0 ? strlen(words[i]) : 0;
        is_null = i < 2;
    }
    if (!length)
        fail_expecting(stream, "a value");
    stream->text.count = 0;
    text_add_bytes(&stream->text, input->at, length);
    input->at += length;
    return is_null || stream->failed ? NULL : text_string(&stream->text);
}

const char *json_read_text(JsonStream *stream)
{
    if (take(stream, '"'))
        return read_quoted(stream);
    char next = json_peek(stream);
    if (next == '{' || next == '[')
        json_fail(stream, "'%s' has a %s where one value should be", stream->key,
                  next == '{' ? "map" : "list");
    return stream->failed ? NULL : read_literal(stream);
}

double json_read_number(JsonStream *stream)
{
    const char *text = json_read_text(stream);
    if (!text)
        return NAN;
    double number = *text && !text[number_length(text)] ? strtod(text, NULL) : NAN;
    if (isfinite(number))
        return number;
    json_fail(stream, "'%s' should be a number", stream->key);
    return NAN;
}

bool json_read_truth(JsonStream *stream)
{
    const char *text = json_read_text(stream);
    return text && strcmp(text, "true") == 0;
}

static void open_container(JsonStream *stream, char bracket, const char *noun)
{
    stream->at_first = true;
    if (take(stream, bracket)) {
        if (++stream->depth > DEEPEST)
            json_fail(stream, "nested deeper than the limit of %d levels", DEEPEST);
        return;
    }
    char next = json_peek(stream);
    stream->in_null = next != '[' && next != '{' && !json_read_text(stream);
    if (!stream->in_null)
        json_fail(stream, "'%s' has something else where a %s should be", stream->key, noun);
}

void json_open_map(JsonStream *stream)
{
    open_container(stream, '{', "map { }");
}

void json_open_list(JsonStream *stream)
{
    open_container(stream, '[', "list [ ]");
}

static bool next_member(JsonStream *stream, char bracket)
{
    bool at_first = stream->at_first, in_null = stream->in_null;
    stream->at_first = stream->in_null = false;
    if (in_null)
        return false;
    if (take(stream, bracket)) {
        stream->depth--;
        return false;
    }
    if (!at_first && !take(stream, ','))
        fail_expecting(stream, bracket == '}' ? "',' or '}'" : "',' or ']'");
    return !stream->failed;
}

bool json_next_item(JsonStream *stream)
{
    return next_member(stream, ']');
}

bool json_next_key(JsonStream *stream)
{
    if (!next_member(stream, '}'))
        return false;
    if (!take(stream, '"'))
        fail_expecting(stream, "a key in double quotes");
    const char *key = read_quoted(stream);
    size_t length = 0;
    for (; key && key[length] && length < sizeof stream->key - 1; length++)
        stream->key[length] = key[length] >= ' ' ? key[length] : '?';
    stream->key[length] = '\0';
    if (!take(stream, ':'))
        fail_expecting(stream, "':'");
    return !stream->failed;
}

void json_skip(JsonStream *stream)
{
    char next = json_peek(stream);
    if (next == '{')
        for (json_open_map(stream); json_next_key(stream);)
            json_skip(stream);
    else if (next == '[')
        for (json_open_list(stream); json_next_item(stream);)
            json_skip(stream);
    else
        json_read_text(stream);
}

int json_stream_end(JsonStream *stream)
{
    json_peek(stream);
    if (stream->input->at != stream->input->end)
        fail_expecting(stream, "the end of the file");
    vec_free(&stream->text);
    return stream->failed ? -1 : 0;
}
