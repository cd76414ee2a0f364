#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/verb.h"

void print_json(Json *document)
{
    puts(json_to_text(document, true));
    json_free(document);
}

static void exit_out_of_memory(void)
{
    fputs("wattflow: out of memory\n", stderr);
    _exit(ERROR_FAILED);
}

static int report_error(const Error *error, bool as_json)
{
    fprintf(stderr, "wattflow: %s\n", error->message);
    if (as_json) {
        Json *document = json_new_map();
        json_set(document, "error", json_new_text(error->message));
        print_json(document);
    }
    return (int)error->kind;
}

static const Verb *find_verb(const char *name, Error *error)
{
    VEC(const char *) names = {0};
    const Verb *const *verb = verbs;
    for (; *verb && strcmp((*verb)->name, name) != 0; verb++)
        vec_push(&names, (*verb)->name);
    const char *nearest = *verb ? NULL : text_nearest(name, names.items, names.count);
    if (nearest)
        error_set(error, ERROR_INPUT, "unknown verb '%s'; did you mean '%s'?", name, nearest);
    else if (!*verb)
        error_set(error, ERROR_INPUT, "unknown verb '%s'; see 'wattflow --help'", name);
    vec_free(&names);
    return *verb;
}

static int run_verb(int argc, char **argv)
{
    Error error = {0};
    const Verb *verb = find_verb(argv[0], &error);
    if (!verb)
        return report_error(&error, false);
    Arguments arguments = {0};
    int status = arguments_parse(&arguments, verb, argc, argv, &error);
    if (status == 0 && arguments_get(&arguments, "help"))
        help_print_verb(verb);
    else if (status == 0)
        status = verb->run(&arguments, &error);
    if (status < 0)
        status = report_error(&error, arguments.json && !verb->wraps_command);
    vec_free(&arguments.options);
    return status;
}

int main(int argc, char **argv)
{
    memory_on_exhaustion(exit_out_of_memory);
    int status = 0;
    if (argc < 2 || strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
        strcmp(argv[1], "help") == 0) {
        help_print_verbs();
        status = argc < 2 ? ERROR_INPUT : 0;
    } else if (strcmp(argv[1], "--version") == 0) {
        puts("wattflow " WATTFLOW_VERSION);
    } else {
        status = run_verb(argc - 1, argv + 1);
    }
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("wattflow: cannot write the output");
        return status ? status : ERROR_FAILED;
    }
    return status;
}
