// The signals that ask a run to stop.
#pragma once

#include "base/error.h"

// Keeps a closed pipe, a file size limit or a closed standard stream from ending or corrupting the run.
void signals_harden(void);
// From now on they are counted, and each writes to the eventfd that is returned. -1 on failure.
int signals_catch(Error *error);
int signals_count(void);
// 0 if there was none.
int signals_first(void);
