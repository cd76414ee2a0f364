// A verb of the command line: its options, its help, and the function that does it.
#pragma once

#include <stdbool.h>

#include "base/containers/vec.h"
#include "base/error.h"
#include "base/units.h"
#include "cli/print.h"

typedef struct {
    const char *name;  // without the dashes; NULL ends a list
    char letter;       // or 0
    const char *value; // what help calls its value; NULL for a flag
    const char *help;
} Option;

typedef struct {
    const Option *option;
    const char *value;
} GivenOption;

typedef struct {
    VEC(GivenOption) options; // in the order given
    char **operands;          // followed by a NULL
    size_t operand_count;
    bool json;
} Arguments;

#define RUN_HELP \
    "RUN is 'last' (the default), 'previous', a name from 'wattflow runs', or an id's start or end."

enum {
    MOST_OPTION_LISTS = 8
};

typedef struct {
    const char *name;
    const char *summary;  // one line, for the list of verbs
    const char *operands; // as the usage line shows them
    size_t least_operands, most_operands;
    bool wraps_command; // options end at the first operand, and standard output belongs to the command
    const char *commandless_option; // with this one, it wraps none after all
    const char *description;
    const char *example;
    const Option *options[MOST_OPTION_LISTS]; // every verb also has --json and --help
    // Returns the exit status, or -1 with an error for main to print.
    int (*run)(const Arguments *arguments, Error *error);
} Verb;

// Up to a NULL.
extern const Verb *const verbs[];

// A verb's options in the order of its help, with --json and --help last. NULL if there is no such one.
const Option *verb_option_at(const Verb *verb, size_t index);
const Option *verb_option(const Verb *verb, const char *name);

int arguments_parse(Arguments *arguments, const Verb *verb, int argc, char **argv, Error *error);
// The last value given for an option, "" for a flag, or NULL if it was not given.
const char *arguments_get(const Arguments *arguments, const char *name);
// Leaves `value` as it is if the option was not given.
int arguments_quantity(const Arguments *arguments, const char *name, Quantity quantity, double *value,
                       Error *error);
// The same, for a quantity that cannot be 0.
int arguments_positive(const Arguments *arguments, const char *name, Quantity quantity, double *value,
                       Error *error);

// Two options that cannot be given together.
typedef struct {
    const char *one, *other;
} Clash;

int arguments_refuse_clashes(const Arguments *arguments, const Clash *clashes, size_t count, Error *error);

void help_print_verbs(void);
void help_print_verb(const Verb *verb);
