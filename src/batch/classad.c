#include "batch/classad.h"

#include <string.h>

#include "batch/tool.h"

#define SETTING_TIMEOUT_S 20

void classad_add_string(Text *text, const char *string)
{
    text_add_char(text, '"');
    for (const unsigned char *at = (const unsigned char *)string; *at; at++) {
        // A submit file would expand a dollar.
        if (*at < ' ' || strchr("\"\\$", *at))
            text_add_format(text, "\\%03o", *at);
        else
            text_add_char(text, (char)*at);
    }
    text_add_char(text, '"');
}

bool classad_next_row(char **rest, const char **fields, size_t count)
{
    for (char *line; (line = strsep(rest, "\n"));) {
        size_t found = 0;
        for (; line && found < count; found++) {
            const char *field = strsep(&line, "\t");
            fields[found] = strcmp(field, "undefined") == 0 ? "" : field;
        }
        if (found == count && !line && (count > 1 || *fields[0]))
            return true;
    }
    return false;
}

const char *classad_setting(const char *name, Text *value)
{
    Tool tool = {0};
    Error undefined;
    tool_add(&tool, "condor_config_val", name);
    value->count = 0;
    if (tool_run(&tool, SETTING_TIMEOUT_S, value, &undefined) < 0)
        value->count = 0;
    while (value->count && value->items[value->count - 1] == '\n')
        value->count--;
    return text_string(value);
}
