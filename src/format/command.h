// Commands as lists of words, and what can be told from a shell command without running it.
#pragma once

#include <stdbool.h>

#include "base/quoting.h"
#include "base/text.h"
#include "model/workflow/builder.h"

// As Task.command holds them. A zeroed Words is empty.
typedef struct {
    Text text;
    uint32_t count;
} Words;

void words_clear(Words *words);
void words_add(Words *words, const char *word);
// Ends the word that has been added to `text`.
void words_end(Words *words);
// The word after this one.
const char *words_next(const char *word);
// A copy of the words, as a list that ends in a NULL.
const char **words_to_list(const Words *words, Arena *arena);
bool words_equal_list(const Words *words, const char *const *list);

// Puts in `program` the first program that a script names; false if that cannot be told, or it is built in.
bool command_first_program(const char *script, Text *program);
// The command as a shell would take it, to release with free(). It is empty if the task has none.
char *command_text(const Task *task);
// Puts in `kind` the base name of the task's program, looking through shells and wrappers; false if the
// command has no such name.
bool command_kind(const Task *task, Text *kind);
// Gives the task a shell command, as words if it needs no shell. `scratch` is overwritten.
void command_set_script(WorkflowBuilder *builder, uint32_t task, const char *script, Words *scratch);
