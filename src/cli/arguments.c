#include <getopt.h>
#include <string.h>

#include "base/text.h"
#include "cli/slips.h"

enum {
    MOST_OPTIONS = 64,
    FIRST_LONG_CODE = 256
};

static const Option common_options[] = {
    {"json", 0, NULL, "print one JSON document"},
    {"help", 'h', NULL, "print this help"},
    {0},
};

// A verb's options in the forms that getopt_long takes.
typedef struct {
    const Option *options[MOST_OPTIONS];
    struct option longs[MOST_OPTIONS + 1];
    char letters[2 * MOST_OPTIONS + 3];
    size_t count;
} OptionTable;

const Option *verb_option_at(const Verb *verb, size_t index)
{
    for (size_t list = 0; list <= MOST_OPTION_LISTS; list++) {
        const Option *option = list < MOST_OPTION_LISTS ? verb->options[list] : common_options;
        for (; option && option->name; option++)
            if (index-- == 0)
                return option;
    }
    return NULL;
}

const Option *verb_option(const Verb *verb, const char *name)
{
    const Option *option;
    for (size_t i = 0; (option = verb_option_at(verb, i)); i++)
        if (strcmp(option->name, name) == 0)
            break;
    return option;
}

static void add_options(OptionTable *table, const Verb *verb)
{
    for (const Option *option; (option = verb_option_at(verb, table->count)); table->count++) {
        int code = option->letter ? option->letter : FIRST_LONG_CODE + (int)table->count;
        table->options[table->count] = option;
        table->longs[table->count] =
            (struct option){option->name, option->value ? required_argument : no_argument, NULL, code};
        char *end = strchr(table->letters, '\0');
        end[0] = option->letter;
        end[1] = option->letter && option->value ? ':' : '\0';
    }
}

static const Option *option_for(const OptionTable *table, int code)
{
    for (size_t i = 0; i < table->count; i++)
        if (table->longs[i].val == code)
            return table->options[i];
    return NULL;
}

static int refuse_option(const OptionTable *table, const Verb *verb, int code, const char *word, Error *error)
{
    const Option *known = option_for(table, optopt);
    if (known)
        return error_set(error, ERROR_INPUT, "--%s %s", known->name,
                         code == ':' ? "needs a value" : "takes no value");
    if (optopt)
        return error_set(error, ERROR_INPUT, "unknown option -%c; see 'wattflow %s --help'", optopt,
                         verb->name);
    char *name = text_format("%.*s", (int)strcspn(word + 2, "="), word + 2);
    slips_refuse_option(verb, name, error);
    free(name);
    return -1;
}

// To getopt, -output is -o with the value "utput".
static int refuse_single_dashes(const Verb *verb, bool wraps_command, char **argv, Error *error)
{
    while (*++argv && strcmp(*argv, "--") != 0 && (**argv == '-' || !wraps_command))
        if (**argv == '-' && verb_option(verb, *argv + 1))
            return error_set(error, ERROR_INPUT, "%s needs two dashes: -%s", *argv, *argv);
    return 0;
}

static int check_operands(const Arguments *arguments, const Verb *verb, Error *error)
{
    if (arguments->operand_count < verb->least_operands)
        return error_set(error, ERROR_INPUT, "%s needs %s; see 'wattflow %s --help'", verb->name,
                         verb->operands, verb->name);
    if (arguments->operand_count > verb->most_operands)
        return error_set(error, ERROR_INPUT, "unexpected argument '%s'; see 'wattflow %s --help'",
                         arguments->operands[verb->most_operands], verb->name);
    return 0;
}

static int read_options(Arguments *arguments, const Verb *verb, bool wraps_command, int argc, char **argv,
                        Error *error)
{
    OptionTable table = {.letters = ":"};
    if (wraps_command)
        memcpy(table.letters, "+:", 3);
    add_options(&table, verb);

    // Read on past a bad option, since a later --json decides how the error is shown.
    int result = refuse_single_dashes(verb, wraps_command, argv, error);
    for (int code; (code = getopt_long(argc, argv, table.letters, table.longs, NULL)) != -1;) {
        const Option *option = option_for(&table, code);
        if (option)
            vec_push(&arguments->options, (GivenOption){option, option->value ? optarg : ""});
        else if (result == 0)
            result = refuse_option(&table, verb, code, argv[optind - 1], error);
    }
    return result;
}

int arguments_parse(Arguments *arguments, const Verb *verb, int argc, char **argv, Error *error)
{
    int result = read_options(arguments, verb, verb->wraps_command, argc, argv, error);
    if (verb->commandless_option && arguments_get(arguments, verb->commandless_option)) {
        arguments->options.count = 0;
        optind = 0;
        result = read_options(arguments, verb, false, argc, argv, error);
    }
    arguments->operands = argv + optind;
    arguments->operand_count = (size_t)(argc - optind);
    arguments->json = arguments_get(arguments, "json") != NULL;
    return result < 0 || arguments_get(arguments, "help") ? result : check_operands(arguments, verb, error);
}

const char *arguments_get(const Arguments *arguments, const char *name)
{
    for (size_t i = arguments->options.count; i-- > 0;)
        if (strcmp(arguments->options.items[i].option->name, name) == 0)
            return arguments->options.items[i].value;
    return NULL;
}

int arguments_quantity(const Arguments *arguments, const char *name, Quantity quantity, double *value,
                       Error *error)
{
    const char *text = arguments_get(arguments, name);
    if (text && units_parse(text, quantity, value, error) < 0)
        return error_prefix(error, "--%s", name);
    return 0;
}

int arguments_positive(const Arguments *arguments, const char *name, Quantity quantity, double *value,
                       Error *error)
{
    if (arguments_quantity(arguments, name, quantity, value, error) < 0)
        return -1;
    if (arguments_get(arguments, name) && *value == 0)
        return error_set(error, ERROR_INPUT, "--%s must be more than 0", name);
    return 0;
}

int arguments_refuse_clashes(const Arguments *arguments, const Clash *clashes, size_t count, Error *error)
{
    for (size_t i = 0; i < count; i++)
        if (arguments_get(arguments, clashes[i].one) && arguments_get(arguments, clashes[i].other))
            return error_set(error, ERROR_INPUT, "--%s cannot go with --%s", clashes[i].one,
                             clashes[i].other);
    return 0;
}
