#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/system/thread.h"
#include "cli/slips.h"

static void exit_out_of_memory(void)
{
    fputs("wattflow: out of memory\n", stderr);
    _exit(ERROR_FAILED);
}

static int report_error(const Error *error, bool as_json)
{
    print_error(error);
    if (as_json) {
        Json *document = json_new_map();
        json_set(document, "error", json_new_text(error->message));
        print_json(document);
    }
    return (int)error->kind;
}

static const Verb *find_verb(const char *name, Error *error)
{
    const Verb *const *verb = verbs;
    while (*verb && strcmp((*verb)->name, name) != 0)
        verb++;
    if (!*verb)
        slips_refuse_verb(name, error);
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
    if (status < 0) {
        if (!verb->wraps_command)
            slips_amend(verb, &arguments, &error);
        status = report_error(&error, arguments.json && !verb->wraps_command);
    }
    vec_free(&arguments.options);
    return status;
}

static bool asks_for(const char *word, const char *name, const char *letters)
{
    size_t dashes = strspn(word, "-");
    return strcmp(word + dashes, name) == 0 || (dashes == 1 && strlen(word) == 2 && strchr(letters, word[1]));
}

static void do_nothing(int number)
{
    (void)number;
}

// A write past `ulimit -f` then fails like any other. Unlike ignoring the signal, this does not reach
// children.
static void survive_large_files(void)
{
    if (signal(SIGXFSZ, do_nothing) == SIG_IGN)
        signal(SIGXFSZ, SIG_IGN);
}

int main(int argc, char **argv)
{
    memory_on_exhaustion(exit_out_of_memory);
    survive_large_files();
    int status = 0;
    if (argc > 2 && asks_for(argv[1], "help", "h?") && !asks_for(argv[2], "help", "h?")) {
        status = run_verb(2, (char *[]){argv[2], (char[]){"--help"}, NULL});
    } else if (argc < 2 || asks_for(argv[1], "help", "h?")) {
        help_print_verbs();
        status = argc < 2 ? ERROR_INPUT : 0;
    } else if (asks_for(argv[1], "version", "vV")) {
        puts("wattflow " WATTFLOW_VERSION);
    } else {
        status = run_verb(argc - 1, argv + 1);
    }
    errno = 0; // it stays so if an earlier write failed, whose cause is gone
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "wattflow: cannot write the output%s%s\n", errno ? ": " : "",
                errno ? strerror(errno) : "");
        status = status ? status : ERROR_FAILED;
    }
    if (thread_any_abandoned())
        _exit(status);
    return status;
}
