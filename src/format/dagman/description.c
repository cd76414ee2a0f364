#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "format/dagman/submit.h"

enum {
    LARGEST_MIB = 64,
    MOST_STATEMENTS = 100000
};

typedef struct {
    Description *description;
    Submit *submit;
    Lines *lines;
    Error *error;
} Reader;

static int check_size(const Reader *reader)
{
    const Description *description = reader->description;
    if (description->text.count >> 20 < LARGEST_MIB && description->statements.count < MOST_STATEMENTS)
        return 0;
    return error_set(reader->error, ERROR_INPUT,
                     "%s: the submit description is past the limit of %d MiB or %d lines",
                     description->place.file, LARGEST_MIB, MOST_STATEMENTS);
}

// Adds the lines up to one that begins with `closer`, with new lines between them.
static int read_block(Reader *reader, const char *closer)
{
    Place start = reader->lines->place;
    const char *separator = "";
    char *line;
    int more;
    while ((more = lines_next(reader->lines, &line, reader->error)) > 0 && !text_starts_with(line, closer)) {
        text_add(&reader->description->text, separator);
        separator = "\n";
        text_add(&reader->description->text, line);
        if (check_size(reader) < 0)
            return -1;
    }
    if (more == 0)
        problems_add(reader->submit->macros.problems, PROBLEM_BROKEN, start, "no line closes this with '%s'",
                     closer);
    return more < 0 ? -1 : 0;
}

static int read_queue(Reader *reader, const char *arguments)
{
    Text *text = &reader->description->text;
    text_add(text, arguments);
    if (!strchr(arguments, '(') || strchr(strrchr(arguments, '('), ')'))
        return 0;
    text_add_char(text, '\n');
    int result = read_block(reader, ")");
    text_add(text, "\n)");
    return result;
}

static int read_value(Reader *reader, char *sign)
{
    if (*sign == '=') {
        text_add(&reader->description->text, text_trim(sign + 1));
        return 0;
    }
    char *closer = text_format("@%s", text_trim(sign + 2));
    int result = read_block(reader, closer);
    free(closer);
    return result;
}

static int read_statement(Reader *reader, char *line)
{
    static const char *const keywords[] = {
        [STATEMENT_IF] = "if",       [STATEMENT_ELIF] = "elif",       [STATEMENT_ELSE] = "else",
        [STATEMENT_ENDIF] = "endif", [STATEMENT_INCLUDE] = "include", [STATEMENT_QUEUE] = "queue"};
    Description *description = reader->description;
    Statement statement = {.place = reader->lines->place};
    size_t length = strcspn(line, " \t=@:");
    char *rest = line + length + strspn(line + length, " \t");
    bool is_assignment = length && (*rest == '=' || text_starts_with(rest, "@="));
    for (StatementKind kind = STATEMENT_IF; !is_assignment && kind <= STATEMENT_QUEUE; kind++)
        if (strlen(keywords[kind]) == length && strncasecmp(line, keywords[kind], length) == 0)
            statement.kind = kind;
    int result = 0;
    if (is_assignment) {
        statement.key = macros_key(&reader->submit->macros, line, length);
        result = read_value(reader, rest);
    } else if (statement.kind == STATEMENT_QUEUE) {
        result = read_queue(reader, rest);
    } else if (statement.kind != STATEMENT_SET) {
        text_add(&description->text, rest);
    } else {
        problems_add(
            reader->submit->macros.problems,
            *rest == ':' || strchr(rest, ':') ? PROBLEM_UNSUPPORTED : PROBLEM_BROKEN, statement.place,
            "'%.60s' is not a submit command that wattflow knows; write NAME = VALUE, or queue", line);
        return reader->submit->macros.problems->counts[PROBLEM_BROKEN] < MOST_STATEMENTS
                   ? 0
                   : problems_refuse(reader->submit->macros.problems, PROBLEM_BROKEN, reader->error);
    }
    text_add_char(&description->text, '\0');
    vec_push(&description->statements, statement);
    return result < 0 ? -1 : check_size(reader);
}

int description_read(Description *description, Submit *submit, Lines *lines, const char *closer, Error *error)
{
    Reader reader = {description, submit, lines, error};
    description->place = lines->place;
    description->is_inline = closer != NULL;
    char *line;
    int more;
    while ((more = lines_next(lines, &line, error)) > 0 && !(closer && text_starts_with(line, closer)))
        if (*line && read_statement(&reader, line) < 0)
            return -1;
    if (more == 0 && closer)
        problems_add(submit->macros.problems, PROBLEM_BROKEN, description->place,
                     "no line closes this submit description with '%s'", closer);
    const char *text = description->text.items;
    for (size_t i = 0; i < description->statements.count; i++, text = words_next(text))
        description->statements.items[i].text = text;
    return more < 0 ? -1 : 0;
}

int description_read_file(Description *description, Submit *submit, const char *path, Error *error)
{
    Input input;
    Lines lines = {.input = &input, .place.file = path};
    int result = lines_open_named(&input, path, error);
    if (result == 0)
        result = description_read(description, submit, &lines, NULL, error);
    input_close(&input);
    vec_free(&lines.joined);
    return result;
}

void description_free(Description *description)
{
    vec_free(&description->statements);
    vec_free(&description->text);
}
