// What people type by mistake, and what they probably meant. Nothing here acts on a guess.
#pragma once

#include "cli/verb.h"

// These two fill the error, and return -1.
int slips_refuse_verb(const char *word, Error *error);
// `name` has no dashes.
int slips_refuse_option(const Verb *verb, const char *name, Error *error);

// If the error is about a file that the arguments name, adds the file that was probably meant.
void slips_suggest_file(const Arguments *arguments, Error *error);
