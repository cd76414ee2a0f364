// The one encoding of a step's observations and decisions. RECORD_VERSION covers it.
#pragma once

#include "model/loop/decision.h"
#include "model/loop/observation.h"
#include "record/codec.h"

void observations_encode(Bytes *bytes, int64_t now_us, const Observations *seen);
void decisions_encode(Bytes *bytes, int64_t now_us, const Decisions *decisions);
// Each replaces what was there. The decoder says whether the bytes were whole.
void observations_decode(Decoder *from, int64_t now_us, Observations *seen);
void decisions_decode(Decoder *from, int64_t now_us, Decisions *decisions);
