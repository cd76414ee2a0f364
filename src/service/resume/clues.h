// What a task's own words give away about the files that it writes, when it declares none.
#pragma once

#include "service/resume/flow.h"

enum {
    CLUE_NAMES_IT = 1 << 24 // stronger than any sum of lesser clues
};

typedef struct {
    Names words;  // of its arguments and variables, whole and cut at a shell's punctuation
    Names paths;  // the same, as paths from the working folder
    Text scripts; // the text of the small files among them, and of its program; read on first use
    bool has_scripts;
    char *program;
} Clues;

void clues_gather(Clues *clues, const Flow *flow, uint32_t index);
void clues_free(Clues *clues);
// How strongly the task points at a file: CLUE_NAMES_IT if a word is its path; else more for each word that
// is part of its path, and if a script has its name; else 0.
uint32_t clues_weigh(Clues *clues, const Flow *flow, const char *path);

// Appends a note of each named file that exists, to go into the checkpoint of a starting attempt.
void clues_note_files(const Flow *flow, uint32_t task, Stamps *notes);

typedef enum {
    WAS_ABSENT,
    WAS_AS_NOW,
    WAS_SHORTER, // and has only been added to, as far as its old end shows
    WAS_DIFFERENT,
} FileThen;
// Compares a named file with its note, and gives the size that it had.
FileThen clues_compare(const Flow *flow, const Checkpoint *start, const char *path, off_t *size);
