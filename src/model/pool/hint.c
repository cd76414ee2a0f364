#include "model/pool/hint.h"

#include <inttypes.h>
#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

void hint_begin(Text *text, int64_t until_unix_s)
{
    text->count = 0;
    text_add_format(text, HINT_MARK " %" PRId64, until_unix_s);
}

void hint_add(Text *text, const char *name, uint32_t cores, int64_t from_unix_s)
{
    size_t before = text->count;
    text_add_format(text, " %s:%u", name, cores);
    if (from_unix_s)
        text_add_format(text, "@%" PRId64, from_unix_s);
    if (text->count > LONGEST_HINT || name[strspn(name, NAME_CHARACTERS)])
        text->count = before;
}

// At most twelve digits. Returns -1 if there are none.
static double take_number(const char **at)
{
    size_t digits = strspn(*at, "0123456789");
    double number = 0;
    for (size_t i = 0; i < digits; i++)
        number = 10 * number + (*(*at)++ - '0');
    return digits && digits <= 12 ? number : -1;
}

static uint32_t find_type(const Cluster *cluster, const char *name, size_t length)
{
    for (uint32_t type = 0; type < cluster->type_count; type++)
        if (strlen(cluster->type_names[type]) == length &&
            memcmp(cluster->type_names[type], name, length) == 0)
            return type;
    return NO_INDEX;
}

static bool read_entry(const char **at, const HintContext *context, Hint *hint)
{
    size_t length = strcspn(*at, " :");
    hint->node = names_find_bytes(context->node_names, *at, length);
    hint->type = hint->node == NO_INDEX ? find_type(context->cluster, *at, length) : NO_INDEX;
    *at += length;
    if (**at != ':')
        return false;
    ++*at;
    double cores = take_number(at), from_unix_s = 0;
    if (**at == '@') {
        ++*at;
        from_unix_s = take_number(at);
    }
    hint->cores = cores < UINT32_MAX ? (uint32_t)(cores > 0 ? cores : 0) : UINT32_MAX;
    hint->from_s = from_unix_s > context->now_unix_s ? context->now_s + from_unix_s - context->now_unix_s : 0;
    return cores > 0 && from_unix_s >= 0;
}

static bool read_entries(const char *at, uint64_t user, const HintContext *context, Queue *queue)
{
    if (strncmp(at, HINT_MARK " ", sizeof HINT_MARK) != 0 || strlen(at) > LONGEST_HINT)
        return false;
    at += sizeof HINT_MARK;
    double life_s = take_number(&at) - context->now_unix_s;
    if (life_s < 0 || life_s > LONGEST_HINT_LIFE_S)
        return false;
    size_t room = MOST_HINTS_A_USER;
    for (size_t i = 0; i < queue->hints.count; i++)
        room -= queue->hints.items[i].user == user;
    while (*at == ' ') {
        Hint hint = {.user = user};
        at++;
        if (!read_entry(&at, context, &hint) || room-- == 0)
            return false;
        if (hint.node != NO_INDEX || hint.type != NO_INDEX)
            vec_push(&queue->hints, hint);
    }
    return *at == '\0';
}

void hint_read(const char *text, uint64_t user, const HintContext *context, Queue *queue)
{
    size_t before = queue->hints.count;
    if (read_entries(text, user, context, queue))
        return;
    queue->hints.count = before;
    queue->refused_hints++;
}
