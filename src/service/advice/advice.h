// Finds what would have been better, for a run whose energy is known.
#pragma once

#include "service/stored/report.h"

// A change that saves a smaller share is not worth the reader's time.
#define LEAST_SAVING 0.01
// The share of its time that the costliest kind of task is supposed to lose.
#define QUICKER_SHARE 0.2

// simulated.c: the baseline, the trade-off, and the changes that need a new schedule. If it simulates
// nothing, it says why in the note and returns false.
bool advise_by_simulating(Report *report, SimulateWhen when);
// recorded.c: what the record shows by itself. Without a simulation, that stands in for some of it.
void advise_from_record(Report *report, bool simulated);

// A text that lasts as long as the report.
const char *advice_words(Report *report, const char *format, ...) PRINTF_LIKE(2, 3);
// The advice to ask for fewer cores or less memory, without its figures.
Advice advice_to_request_less(Report *report);
// The same, to speed up the costliest kind of task.
Advice advice_to_speed_up(Report *report);
// Keeps the few that save the most.
void advice_rank(Report *report);
