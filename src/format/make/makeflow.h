// Makeflow's own language, as its manual and Debian's makeflow 9.9 have it.
#pragma once

#include "format/make/variables.h"

// `exports` names every variable that the file exports, wherever it does so.
int makeflow_read(Reading *reading, Names *exports);

// What follows is shared by the reader's two files.

// Where a name is looked for: in the rule, its category, the default category, and last the environment.
typedef struct {
    Variables rule, *category, *defaults;
} Scopes;

// One line with its continuations, and without its comment.
typedef struct {
    Reading *reading;
    Scopes scopes;
    Text line, name;
    Place place;
    bool is_rule; // it has a colon, outside quotes and before any equals sign
    size_t substitutions;
    bool past_limit;
} MakeflowLexer;

// Marks in the text that makeflow_expand_files gives. A NUL ends each name and each mark.
#define MARK_COLON "\001"
#define MARK_RENAME "\002"

// NULL if the name has no value.
const char *makeflow_lookup(const Scopes *scopes, const char *name);
// The length of the variable name at `at`.
size_t makeflow_name_length(const char *at);
// Returns 1, 0 at the end of the file, or -1.
int makeflow_next_line(MakeflowLexer *lexer);
// Each of these appends to `out`, or notes a problem and returns -1.
int makeflow_expand_value(MakeflowLexer *lexer, const char *text, Text *out);
int makeflow_expand_command(MakeflowLexer *lexer, const char *text, Text *out);
int makeflow_expand_files(MakeflowLexer *lexer, const char *text, Text *out);
