#include "report/draft.h"

#include <signal.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"

typedef struct Draft {
    char *path;
    pid_t writer; // a forked child must leave it alone
    struct Draft *next;
} Draft;

// It only grows, so that any thread may take the signal. A finished draft's name leads nowhere.
static Draft *_Atomic drafts;

static void remove_drafts_and_die(int number)
{
    for (const Draft *draft = drafts; draft; draft = draft->next)
        if (draft->writer == getpid())
            unlink(draft->path);
    signal(number, SIG_DFL);
    raise(number);
}

// One that is ignored or caught already does not end the program.
static void catch_fatal_signals(void)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction now;
        if (sigaction(numbers[i], NULL, &now) == 0 && now.sa_handler == SIG_DFL)
            signal(numbers[i], remove_drafts_and_die);
    }
}

int draft_open(Output *output, const char *path, Error *error)
{
    catch_fatal_signals();
    if (output_open(output, path, error) < 0)
        return -1;
    if (output->draft) {
        Draft *draft = NEW(Draft, 1);
        *draft = (Draft){text_format("%s", output->draft), getpid(), drafts};
        drafts = draft;
    }
    return 0;
}
