// Users' text on its way into a shell script, where it must stay one word.
#pragma once

#include "base/text.h"

// Appends the word, in quotes unless it needs none.
void command_add_quoted(Text *script, const char *word);
