// What `serve` did and why, as lines of JSON in the state folder. Two files take turns, so its size is
// bounded.
#pragma once

#include "base/error.h"
#include "base/json/json.h"

// Adds the time to the entry, and releases it.
int diary_write(Json *entry, double most_bytes, Error *error);
