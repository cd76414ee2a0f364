// The `serve` part of the settings.
#pragma once

#include "base/error.h"
#include "model/pool/serving.h"
#include "model/settings.h"

// The texts last as long as the settings.
int serving_read(const Settings *settings, Serving *serving, Error *error);
