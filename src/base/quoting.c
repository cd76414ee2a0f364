#include "base/quoting.h"

#include <ctype.h>
#include <string.h>

void command_add_quoted(Text *script, const char *word)
{
    const char *at = word;
    while (isalnum((unsigned char)*at) || (*at && strchr("_-+./,:@%", *at)))
        at++;
    if (*word && !*at) {
        text_add(script, word);
        return;
    }
    text_add_char(script, '\'');
    for (at = word; *at; at++)
        if (*at == '\'')
            text_add(script, "'\\''");
        else
            text_add_char(script, *at);
    text_add_char(script, '\'');
}
