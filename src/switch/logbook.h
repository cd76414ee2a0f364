// The journal of nodes that are not as they were found. A note says all that is needed to put its node back,
// so the settings may change or go meanwhile. Threads may write side by side.
#pragma once

#include "switch/switch.h"

#define LOGBOOK_PREFIX "nodes-"

// Each is noted before the step that leads to it, except the two that forbid any further cut.
typedef enum {
    STAGE_AS_FOUND,
    STAGE_CLOSING,
    STAGE_HALTING,     // it is empty and closed, its switch is verified, and it may have been told to halt
    STAGE_HALT_FAILED, // so its silence is no reason to cut it
    STAGE_OFF,
    STAGE_WAKING,
    STAGE_ON,
} Stage;

typedef struct {
    Stage stage;
    bool found_on;
    char boot[40];         // that was told to halt
    int64_t noted_unix_us; // set only in what is adopted
} Entry;

// What all the notes of one owner have in common.
typedef struct {
    const char *system;
    double grace_s;
    uint32_t most_boots; // at once, that the power cap has room for
} Terms;

// The last word on a node.
typedef struct {
    const char *key;
    Entry entry;
    Terms terms;
    Node node; // with only what switching needs
} Leftover;

typedef struct Logbook Logbook;

// The name of the journal for a settings file. Release it with free().
char *logbook_name(const char *settings_path);
// It fails as changes_take() does.
Logbook *logbook_open(const char *name, bool wait, Error *error);
// Starts the guardian, unless this is to be one itself.
int logbook_begin(Logbook *book, const Terms *terms, bool is_guarded, Error *error);
// The guardian stays only if `guardian_may_help` and a node is not as it was found. Takes NULL.
void logbook_close(Logbook *book, bool guardian_may_help);

// The nodes that earlier owners left changed.
const Leftover *logbook_leftovers(const Logbook *book, size_t *count);
// How many nodes are not as they were found.
uint32_t logbook_changed(Logbook *book);
// Takes over the node's leftover. Without one, the stage is STAGE_AS_FOUND.
Entry logbook_adopt(Logbook *book, const Switch *power);
// Moves `entry` on to `stage`, once that is on disk.
int logbook_note(Logbook *book, const Node *node, const Switch *power, Entry *entry, Stage stage,
                 Error *error);
