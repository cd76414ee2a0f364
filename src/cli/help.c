#include <stdio.h>

#include "base/text.h"
#include "cli/verb.h"

static void print_option(const Option *option)
{
    Text form = {0};
    if (option->letter)
        text_add_format(&form, "-%c, ", option->letter);
    text_add_format(&form, "--%s %s", option->name, option->value ? option->value : "");
    printf("  %-25s %s\n", text_string(&form), option->help);
    vec_free(&form);
}

void help_print_verbs(void)
{
    puts("wattflow runs scientific workflows for less energy, and shows where every joule went.\n\n"
         "Usage: wattflow VERB [OPTION]...\n\nVerbs:");
    for (const Verb *const *verb = verbs; *verb; verb++)
        printf("  %-10s %s\n", (*verb)->name, (*verb)->summary);
    puts("\n'wattflow VERB --help' gives a verb's options and an example; 'wattflow --version' the version.");
}

void help_print_verb(const Verb *verb)
{
    printf("Usage: wattflow %s [OPTION]...%s%s\n\n%s\n\nOptions:\n", verb->name, *verb->operands ? " " : "",
           verb->operands, verb->description);
    const Option *option;
    for (size_t i = 0; (option = verb_option_at(verb, i)); i++)
        print_option(option);
    printf("\nExample:\n  %s\n", verb->example);
}
