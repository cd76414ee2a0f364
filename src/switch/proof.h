// Shows that a switch belongs to the node that it is listed under, without switching it. Each function leaves
// in `why` the evidence, or what is missing.
#pragma once

#include "switch/notebook.h"

// From the device's own knowledge, an earlier pulse, or the settings' word. It is quick.
Match proof_look_up(Switch *power, const Identity *node, const Notebook *notebook, Error *why);

bool proof_can_pulse(const Switch *power);
// Loads the node in a pattern, which the switch's watts must follow. It takes some nine times `pulse_s`, is
// for a node that runs no job, and writes a success into the notebook. Two at once could pass for each other.
Match proof_pulse(Switch *power, const Identity *node, Notebook *notebook, Error *why);
