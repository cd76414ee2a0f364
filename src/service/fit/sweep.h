// A grid of parameters to run a command over, and the point that each run gives.
#pragma once

#include "model/energy/comparison.h"
#include "model/profile/points.h"
#include "model/profile/profile.h"

// Replaces the comparison's one variant, whose words are `argv`, by one for each point of the grid. Each of
// `sweeps` is NAME=A,B,C. Returns each variant's words, in `arena` as all else.
char ***sweep_expand(const char *const *sweeps, size_t count, char *const *argv, Comparison *comparison,
                     Arena *arena, Error *error);
void sweep_add_point(Points *points, const Comparison *comparison, const Variant *variant, const Trial *trial,
                     const Profile *profile);
