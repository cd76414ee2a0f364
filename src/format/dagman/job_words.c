#include <string.h>

#include "format/dagman/job.h"

// Adds one word of the newer syntax: single quotes group, and a quote of either kind is doubled to keep it.
static const char *add_quoted_word(const char *at, Words *words, const char **fault)
{
    bool is_grouped = false;
    for (; *at && (is_grouped || !strchr(" \t\n", *at)); at++) {
        if (*at == '"' && at[1] != '"')
            break;
        if (*at == '\'' && !(is_grouped && at[1] == '\''))
            is_grouped = !is_grouped;
        else
            text_add_char(&words->text, *at == '"' || *at == '\'' ? *at++ : *at);
    }
    words_end(words);
    *fault = is_grouped ? "a single quote is never closed" : NULL;
    return at;
}

static const char *split_newer(const char *at, Words *words)
{
    const char *fault = NULL;
    for (at++; !fault && *(at += strspn(at, " \t\n")) && (*at != '"' || at[1] == '"');)
        at = add_quoted_word(at, words, &fault);
    if (!fault && (!*at || at[1]))
        return *at ? "a double quote inside the value must be doubled"
                   : "the closing double quote is missing";
    return fault;
}

const char *job_split_arguments(const char *text, Words *words)
{
    if (*text == '"')
        return split_newer(text, words);
    for (const char *at = text; *(at += strspn(at, " \t\n")); words_end(words)) {
        for (size_t length; (length = strcspn(at, " \t\n\\\"")) || *at == '\\';) {
            at += !length && at[1] == '"';
            text_add_bytes(&words->text, at, length ? length : 1);
            at += length ? length : 1;
        }
        if (*at == '"') {
            words_end(words);
            return "a double quote must be written \\\", unless the whole value is in double quotes";
        }
    }
    return NULL;
}

const char *job_split_environment(const char *text, Words *words)
{
    size_t first = words->text.count;
    const char *fault = *text == '"' ? split_newer(text, words) : NULL;
    for (const char *at = text; *text != '"' && *(at += strspn(at, "; \t\n")); words_end(words)) {
        size_t length = strcspn(at, ";\n");
        text_add_bytes(&words->text, at, length);
        at += length;
    }
    for (size_t at = first; !fault && at < words->text.count; at += strlen(words->text.items + at) + 1)
        if (!strchr(words->text.items + at, '=') || words->text.items[at] == '=')
            fault = "each entry must be NAME=VALUE";
    return fault;
}
