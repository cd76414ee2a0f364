#include "format/dagman/lines.h"

#include <string.h>
#include <sys/stat.h>

enum {
    LONGEST_LINE_MIB = 256
};

int lines_next(Lines *lines, char **line, Error *error)
{
    int more;
    bool continued = false;
    lines->joined.count = 0;
    lines->last = NULL;
    for (char *part; (more = input_line(lines->input, &part, error)) > 0;) {
        part = text_trim(part);
        if (*part == '#' || (!*part && !continued))
            continue;
        size_t length = strlen(part);
        bool goes_on = length && part[length - 1] == '\\';
        if (!continued)
            lines->place.line = lines->input->line;
        if (!continued && !goes_on) {
            *line = lines->last = part;
            return 1;
        }
        continued = true;
        text_add_bytes(&lines->joined, part, length - goes_on);
        if (lines->joined.count >> 20 >= LONGEST_LINE_MIB)
            return error_set(error, ERROR_INPUT, "%s:%u: the line goes on past the limit of %d MiB",
                             lines->input->path, lines->place.line, LONGEST_LINE_MIB);
        if (!goes_on)
            break;
    }
    if (more < 0 || !continued)
        return more;
    text_string(&lines->joined);
    *line = lines->last = text_trim(lines->joined.items);
    return 1;
}

static char *skip_blanks(char *at)
{
    while (*at == ' ' || *at == '\t')
        at++;
    return at;
}

static char *cut_at(char **rest, char *word, char *end)
{
    *rest = *end ? skip_blanks(end + 1) : end;
    *end = '\0';
    return word;
}

char *lines_word(char **rest)
{
    char *word = skip_blanks(*rest), *end = word;
    while (*end && *end != ' ' && *end != '\t')
        end++;
    return *word ? cut_at(rest, word, end) : NULL;
}

char *lines_path(char **rest)
{
    char *word = skip_blanks(*rest), *end = *word == '"' ? strchr(word + 1, '"') : NULL;
    return end ? cut_at(rest, word + 1, end) : lines_word(rest);
}

bool lines_take(char **rest, const char *keyword)
{
    char *word = skip_blanks(*rest);
    size_t length = strlen(keyword);
    if (strncasecmp(word, keyword, length) != 0 ||
        (word[length] && word[length] != ' ' && word[length] != '\t'))
        return false;
    *rest = skip_blanks(word + length);
    return true;
}

int lines_open_named(Input *input, const char *path, Error *error)
{
    struct stat status;
    *input = (Input){0};
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(error, ERROR_INPUT, "cannot read %s: it is not a regular file", path);
    return input_open(input, path, error);
}
