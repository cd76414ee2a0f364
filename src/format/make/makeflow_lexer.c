// Makeflow takes backslashes and variables out of a command before the shell sees it, and keeps its quotes.
// In a list of files it takes the quotes out too.
#include <string.h>

#include "format/make/makeflow.h"

typedef enum {
    IN_COMMAND,
    IN_FILES,
} Context;

static const char *refuse(MakeflowLexer *lexer, const char *message)
{
    problems_add(lexer->reading->problems, PROBLEM_BROKEN, lexer->place, "%s", message);
    return NULL;
}

const char *makeflow_lookup(const Scopes *scopes, const char *name)
{
    const Variables *order[] = {&scopes->rule, scopes->category, scopes->defaults};
    for (size_t i = 0, length = strlen(name); i < COUNT_OF(order); i++) {
        const Variable *variable = variables_find(order[i], name, length);
        if (variable)
            return variable->value.items;
    }
    return getenv(name);
}

size_t makeflow_name_length(const char *at)
{
    return strcspn(at, "\\\"'$#\n\t ,.-(){}[]<>=+!?/:;|&");
}

typedef struct {
    char quote;
    bool has_equals;
} LineState;

// Cuts off the comment, and tells whether the statement goes on in the next line.
static bool scan_line(MakeflowLexer *lexer, LineState *state, char *line)
{
    for (char *at = line; *(at += strcspn(at, "\\\"'#:=")); at++) {
        if (*at == '\\') {
            if (!*++at)
                return true;
        } else if (state->quote) {
            state->quote = *at == state->quote ? '\0' : state->quote;
        } else if (*at == '"' || *at == '\'') {
            state->quote = *at;
        } else if (*at == '#') {
            *at = '\0';
            text_trim(line);
            return false;
        } else {
            state->has_equals |= *at == '=';
            lexer->is_rule |= !state->has_equals;
        }
    }
    return state->quote;
}

int makeflow_next_line(MakeflowLexer *lexer)
{
    Reading *reading = lexer->reading;
    LineState state = {0};
    lexer->line.count = lexer->substitutions = 0;
    lexer->is_rule = false;
    lexer->place = reading_place(reading, reading->input.line + 1);
    for (bool goes_on = true; goes_on;) {
        char *line;
        int more = input_line(&reading->input, &line, reading->error);
        if (more < 0 || (more == 0 && lexer->line.count == 0))
            return more;
        if (more == 0)
            break;
        text_trim(line);
        goes_on = scan_line(lexer, &state, line);
        text_add(&lexer->line, line);
        if (goes_on)
            text_add_char(&lexer->line, '\n');
        if (lexer->line.count >> 20 > 2 * LONGEST_EXPANSION_MIB)
            return error_set(reading->error, ERROR_INPUT, "%s:%u: the line goes on past the limit of %d MiB",
                             lexer->place.file, lexer->place.line, 2 * LONGEST_EXPANSION_MIB);
    }
    text_string(&lexer->line);
    return 1;
}

// Reads $NAME, $(NAME) or ${NAME}. Returns where it ends, or NULL.
static const char *read_variable(MakeflowLexer *lexer, const char *at, const Text *out, const char **value)
{
    char closer = at[1] == '(' ? ')' : at[1] == '{' ? '}' : '\0';
    const char *name = at + 1 + (closer != 0), *end = name + makeflow_name_length(name);
    if (end == name || (closer && *end != closer))
        return refuse(lexer,
                      "a '$' must be followed by a variable's name; write \\$ to pass it to the shell");
    lexer->name.count = 0;
    text_add_bytes(&lexer->name, name, (size_t)(end - name));
    *value = makeflow_lookup(&lexer->scopes, text_string(&lexer->name));
    if (!*value) {
        problems_add(lexer->reading->problems, PROBLEM_BROKEN, lexer->place,
                     "the variable %s is not defined before this line; write \\$ to leave it to the shell",
                     lexer->name.items);
        return NULL;
    }
    lexer->past_limit |= ++lexer->substitutions > MOST_SUBSTITUTIONS ||
                         (out->count + strlen(*value)) >> 20 >= LONGEST_EXPANSION_MIB;
    return lexer->past_limit ? NULL : end + (closer != 0);
}

static const char *read_escape(const char *at, bool has_controls, Text *out)
{
    static const char letters[] = "abfnrtv", controls[] = "\a\b\f\n\r\t\v";
    if (!at[1])
        return at + 1;
    const char *letter = has_controls ? strchr(letters, at[1]) : NULL;
    text_add_char(out, letter ? controls[letter - letters] : at[1] == '\n' ? ' ' : at[1]);
    return at + 2;
}

static const char *read_plain(const char *at, const char *stops, Text *out)
{
    size_t length = strcspn(at, stops);
    text_add_bytes(out, at, length);
    return at + length;
}

static const char *read_single_quoted(MakeflowLexer *lexer, const char *at, Context context, Text *out)
{
    if (context == IN_COMMAND)
        text_add_char(out, '\'');
    for (at++; *(at = read_plain(at, "\\'", out)) == '\\';)
        at = read_escape(at, false, out);
    if (!*at)
        return refuse(lexer, "a single quote is never closed");
    if (context == IN_COMMAND)
        text_add_char(out, '\'');
    return at + 1;
}

static const char *read_double_quoted(MakeflowLexer *lexer, const char *at, Context context, Text *out);

// Reads a value, or the inside of double quotes, up to `end`. What a variable holds is not looked into.
static const char *read_expandable(MakeflowLexer *lexer, const char *at, char end, Context context, Text *out)
{
    const char *value;
    for (at += strspn(at, " \t"); at && *(at = read_plain(at, "\\$'\"", out)) != end;) {
        if (*at == '\\')
            at = read_escape(at, true, out);
        else if (*at == '"')
            at = read_double_quoted(lexer, at, context, out);
        else if (*at == '\'' && end && !strchr(at + 1, '\''))
            text_add_char(out, *at++);
        else if (*at == '\'')
            at = read_single_quoted(lexer, at, context, out);
        else if (!*at)
            return refuse(lexer, "a double quote is never closed");
        else if ((at = read_variable(lexer, at, out, &value)))
            text_add(out, value);
    }
    return at;
}

static const char *read_double_quoted(MakeflowLexer *lexer, const char *at, Context context, Text *out)
{
    if (context == IN_COMMAND)
        text_add_char(out, '"');
    at = read_expandable(lexer, at + 1, '"', context, out);
    if (context == IN_COMMAND)
        text_add_char(out, '"');
    return at ? at + 1 : NULL;
}

static void add_mark(Text *out, const char *mark)
{
    text_add_char(out, '\0');
    text_add_bytes(out, mark, strlen(mark) + 1);
}

static const char *read_separator(const char *at, Context context, Text *out)
{
    if (*at == ':') {
        add_mark(out, MARK_COLON);
    } else if (*at == '-' && at[1] == '>') {
        add_mark(out, MARK_RENAME);
        at++;
    } else if (*at == '-') {
        text_add_char(out, '-');
    } else {
        text_add_char(out, context == IN_FILES ? '\0' : ' ');
        return at + 1 + strspn(at + 1, " \t");
    }
    return at + 1;
}

// Outside quotes, what a variable holds is read again as if it stood there.
static int read_unquoted(MakeflowLexer *lexer, const char *at, Context context, unsigned depth, Text *out)
{
    if (depth > DEEPEST_EXPANSION)
        at = refuse(lexer, "variables refer to each other in a loop, or deeper than the limit of 32");
    const char *value, *stops = context == IN_FILES ? "\\$'\" \t\n#:-" : "\\$'\" \t\n#";
    while (at && *(at = read_plain(at, stops, out)) && *at != '#') {
        if (*at == '\\' && at[1] == '\n' && context == IN_FILES)
            at++;
        else if (*at == '\\')
            at = read_escape(at, false, out);
        else if (*at == '"')
            at = read_double_quoted(lexer, at, context, out);
        else if (*at == '\'')
            at = read_single_quoted(lexer, at, context, out);
        else if (*at != '$')
            at = read_separator(at, context, out);
        else if ((at = read_variable(lexer, at, out, &value)) &&
                 read_unquoted(lexer, value, context, depth + 1, out) < 0)
            return -1;
    }
    return at ? 0 : -1;
}

int makeflow_expand_value(MakeflowLexer *lexer, const char *text, Text *out)
{
    return read_expandable(lexer, text, '\0', IN_COMMAND, out) ? 0 : -1;
}

int makeflow_expand_command(MakeflowLexer *lexer, const char *text, Text *out)
{
    return read_unquoted(lexer, text, IN_COMMAND, 0, out);
}

int makeflow_expand_files(MakeflowLexer *lexer, const char *text, Text *out)
{
    int result = read_unquoted(lexer, text, IN_FILES, 0, out);
    text_add_char(out, '\0');
    return result;
}
