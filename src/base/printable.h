// Users' text on its way to a terminal, where it must stay text.
#pragma once

#include "base/text.h"

// Appends the text with its control characters, new lines included, spelled as \xNN. Tabs stay.
void text_add_printable(Text *text, const char *string);
void text_add_printable_bytes(Text *text, const char *bytes, size_t length);
