#include "format/settings/range.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "base/yaml/fields.h"

// The bracket that opens a range. An IPv6 address in brackets has colons, so it is none.
static const char *find_range(const char *text)
{
    for (; (text = strchr(text, '[')); text++)
        if (isdigit((unsigned char)text[1]) && text[1 + strspn(text + 1, "0123456789-, ")] == ']')
            return text;
    return NULL;
}

static int expand_text(Arena *arena, const Yaml *member, const char *text, NameList *names, Error *error)
{
    const char *open = find_range(text);
    if (!open) {
        vec_push(names, arena_copy_text(arena, text));
        return names->count > MOST_NODES ? fields_refuse(member, error, "the limit is %d nodes", MOST_NODES)
                                         : 0;
    }
    const char *close = strchr(open, ']');
    for (const char *at = open; at < close;) {
        at += 1 + strspn(at + 1, " ");
        char *end;
        unsigned long first = strtoul(at, &end, 10), last = first;
        int width = (int)(end - at);
        bool good = isdigit((unsigned char)*at) && width < 10;
        if (*end == '-' && isdigit((unsigned char)end[1]))
            last = strtoul(end + 1, &end, 10);
        if (!good || last < first || (*end != ',' && *end != ']'))
            return fields_refuse(member, error, "bad range in '%.80s'; write it as [01-12] or [1-4,7]",
                                 member->text);
        for (unsigned long number = first; number <= last; number++) {
            char *one = text_format("%.*s%0*lu%s", (int)(open - text), text, width, number, close + 1);
            int result = expand_text(arena, member, one, names, error);
            free(one);
            if (result < 0)
                return -1;
        }
        at = end;
    }
    return 0;
}

int range_expand(Arena *arena, const Yaml *member, NameList *names, Error *error)
{
    // The first range may be of any length, as for a job whose nodes lie all over a large cluster.
    const char *open = find_range(member->text);
    if (strlen(member->text) - (open ? strcspn(open, "]") : 0) > 1024)
        return fields_refuse(member, error, "%s is longer than 1,024 bytes", member->key);
    return expand_text(arena, member, member->text, names, error);
}

static bool is_address(const Yaml *member)
{
    static const char *const keys[] = {"host", "url", "port", "oid", "channel", "mac", "match"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strcmp(member->key, keys[i]) == 0)
            return member->kind == YAML_TEXT;
    return false;
}

static const char *with_name(Arena *arena, const char *pattern, const char *name)
{
    Text text = {0};
    for (const char *mark; (mark = strstr(pattern, "{name}")); pattern = mark + strlen("{name}"))
        text_add_format(&text, "%.*s%s", (int)(mark - pattern), pattern, name);
    text_add(&text, pattern);
    return text_keep(&text, arena);
}

// `members` holds each node's copy of the device's members, back to back.
static int deal_member(Arena *arena, const Yaml *device, size_t member, const NameList *names, Yaml *members,
                       Error *error)
{
    const Yaml *address = &device->items[member];
    NameList values = {0};
    int result = range_expand(arena, address, &values, error);
    if (result == 0 && values.count != 1 && values.count != names->count)
        result = fields_refuse(address, error, "%s has %zu values for %zu nodes", address->key, values.count,
                               names->count);
    for (size_t i = 0; result == 0 && i < names->count; i++)
        members[i * device->count + member].text =
            with_name(arena, values.items[values.count > 1 ? i : 0], names->items[i]);
    vec_free(&values);
    return result;
}

int range_deal(Arena *arena, const Yaml *device, const NameList *names, const Yaml **copies, Error *error)
{
    for (size_t i = 0; i < names->count; i++)
        copies[i] = device;
    if (!device || device->kind != YAML_MAP || device->count == 0)
        return 0;
    if (device->count > 64)
        return fields_refuse(device, error, "%s has too many keys", device->key);
    Yaml *maps = ARENA_NEW(arena, Yaml, names->count),
         *members = ARENA_NEW(arena, Yaml, names->count * device->count);
    for (size_t i = 0; i < names->count; i++) {
        maps[i] = *device;
        maps[i].items = memcpy(members + i * device->count, device->items, device->count * sizeof *members);
        copies[i] = &maps[i];
    }
    for (size_t member = 0; member < device->count; member++)
        if (is_address(&device->items[member]) &&
            deal_member(arena, device, member, names, members, error) < 0)
            return -1;
    return 0;
}
