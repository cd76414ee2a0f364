// The real command, called again and again in one process, since starting it takes as long as a small
// simulation. Each line of standard input is one call's arguments, with tabs between them. After what the
// call prints comes the line "exit STATUS".
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/containers/vec.h"

enum {
    PATIENCE_S = 120
};

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker chooses these names
int __real_main(int argc, char **argv);
int __wrap_main(int argc, char **argv);

int __wrap_main(int argc, char **argv)
{
    (void)argc;
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, stdin) > 0;) {
        VEC(char *) words = {0};
        vec_push(&words, argv[0]);
        for (char *rest = NULL, *word = strtok_r(line, "\t\n", &rest); word;
             word = strtok_r(NULL, "\t\n", &rest))
            vec_push(&words, word);
        vec_push(&words, NULL);
        optind = 0;
        alarm(PATIENCE_S);
        printf("exit %d\n", __real_main((int)words.count - 1, words.items));
        fflush(stdout);
        vec_free(&words);
    }
    free(line);
    return 0;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
