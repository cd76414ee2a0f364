#include "switch/recovery.h"

#include <math.h>
#include <poll.h>
#include <string.h>

#include "base/system/places.h"
#include "base/text.h"
#include "switch/board.h"

#define LEAST_GRACE_S 1 // for a tool that the dead owner had just started

typedef struct {
    const Cluster *cluster;
    int result;
    Error *error;
} Outcome;

bool recovery_is_for(const char *name)
{
    return text_starts_with(name, LOGBOOK_PREFIX);
}

void recovery_find(Arena *arena, JournalNames *names)
{
    changes_find(LOGBOOK_PREFIX, arena, names);
}

static void note_kept(void *context, uint32_t node, const char *why)
{
    Outcome *outcome = context;
    outcome->result = error_set(outcome->error, ERROR_FAILED, "%s cannot be put back: %s",
                                outcome->cluster->nodes[node].name, why);
}

static void list_undone(const Switchboard *board, const Leftover *left, Arena *arena, ChangeList *undone)
{
    for (uint32_t i = 0; i < board->setup.cluster->node_count; i++) {
        const Machine *machine = &board->units[i].machine;
        if (machine->power && machine->phase == (left[i].entry.found_on ? PHASE_ON : PHASE_OFF))
            vec_push(undone, (Change){"node", arena_copy_text(arena, left[i].node.name),
                                      left[i].entry.found_on ? "on" : "off", true});
    }
}

// It takes `book`, which has leftovers.
static int put_back(Logbook *book, bool is_patient, Arena *arena, ChangeList *undone, Error *error)
{
    size_t count;
    const Leftover *left = logbook_leftovers(book, &count);
    Cluster cluster = {.nodes = ARENA_NEW(arena, Node, count), .node_count = (uint32_t)count};
    for (size_t i = 0; i < count; i++)
        cluster.nodes[i] = left[i].node;
    Outcome outcome = {&cluster, 0, error};
    // There is no survey, since power must come back even if the pool does not answer.
    SwitchboardSetup setup = {.system = batch_find(left->terms.system, error),
                              .cluster = &cluster,
                              .survey = &(BatchSurvey){.nodes = {0}},
                              .wake_fd = -1,
                              .on_kept = note_kept,
                              .context = &outcome};
    if (!setup.system) {
        logbook_close(book, false);
        return -1;
    }
    Switchboard *board = board_open_for_recovery(&setup, book, &left->terms, error);
    if (!board)
        return -1;
    board->is_patient = is_patient;
    switchboard_put_back(board);
    if (switchboard_finish(board, -1, &(double){0}, error) < 0)
        outcome.result = -1;
    list_undone(board, left, arena, undone);
    switchboard_close(board);
    return outcome.result;
}

// Returns the grace that the dead owner asked for, or NAN if it left nothing to do.
static double await_owner(const char *name)
{
    Error ignored;
    size_t count = 0;
    Logbook *book = logbook_open(name, true, &ignored);
    const Leftover *left = book ? logbook_leftovers(book, &count) : NULL;
    double grace_s = count ? fmax(LEAST_GRACE_S, left->terms.grace_s) : NAN;
    logbook_close(book, false);
    return grace_s;
}

int recovery_run(const char *name, bool is_guardian, Arena *arena, ChangeList *undone, Error *error)
{
    double grace_s = is_guardian ? await_owner(name) : 0;
    if (isnan(grace_s))
        return 0;
    poll(NULL, 0, (int)fmin(grace_s * 1000, INT32_MAX));
    Logbook *book = logbook_open(name, false, error);
    if (!book && error->kind == ERROR_INPUT)
        return error_set(
            error, ERROR_FAILED,
            "a running wattflow, or its guardian, has switched nodes and will put them back itself");
    if (!book)
        return -1;
    size_t count;
    logbook_leftovers(book, &count);
    if (count == 0)
        logbook_close(book, false);
    if (count == 0 || put_back(book, is_guardian, arena, undone, error) == 0)
        return 0;
    Error cause = *error;
    char *folder = place_in_state("changes", error);
    error_set(error, ERROR_FAILED, "%s. Try again once that is mended, or to give up delete %s/%s@*",
              cause.message, folder, name);
    free(folder);
    return -1;
}
