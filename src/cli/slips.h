// What people type by mistake, and what they probably meant. Nothing here acts on a guess.
#pragma once

#include "cli/verb.h"

// These two fill the error, and return -1.
int slips_refuse_verb(const char *word, Error *error);
// `name` has no dashes.
int slips_refuse_option(const Verb *verb, const char *name, Error *error);

// Improves a verb's error, if its cause is a misnamed file, a unit apart from its number, or a value without
// its option.
void slips_amend(const Verb *verb, const Arguments *arguments, Error *error);
