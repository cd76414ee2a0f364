#include "base/printable.h"

#include <string.h>

void text_add_printable_bytes(Text *text, const char *bytes, size_t length)
{
    const unsigned char *at = (const unsigned char *)bytes;
    for (size_t i = 0; i < length; i++) {
        // Terminals also obey U+0080 to U+009F.
        if (at[i] == 0xc2 && i + 1 < length && at[i + 1] >= 0x80 && at[i + 1] < 0xa0)
            text_add_format(text, "\\x%02x", at[++i]);
        else if ((at[i] < ' ' && at[i] != '\t') || at[i] == 0x7f)
            text_add_format(text, "\\x%02x", at[i]);
        else
            text_add_char(text, bytes[i]);
    }
}

void text_add_printable(Text *text, const char *string)
{
    text_add_printable_bytes(text, string, strlen(string));
}
