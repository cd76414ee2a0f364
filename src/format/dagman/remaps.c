#include "format/dagman/remaps.h"

#include <string.h>

// A backslash keeps either sign as part of a name.
static const char *take_part(const char *at, Text *part)
{
    part->count = 0;
    for (; *at && *at != '=' && *at != ';'; at++)
        text_add_char(part, *(at += *at == '\\' && at[1]));
    text_string(part);
    return at + (*at != '\0');
}

const char *remaps_find(const char *remaps, const char *name, const char *other_name, Text *text)
{
    for (const char *at = remaps; at && *(at += strspn(at, "; \t"));) {
        at = take_part(at, text);
        const char *from = text_trim(text->items);
        bool matches = strcmp(from, name) == 0 || strcmp(from, other_name) == 0;
        at = take_part(at, text);
        if (matches)
            return text_trim(text->items);
    }
    return NULL;
}
