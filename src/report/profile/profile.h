// A profile as tables, a tree, folded stacks and JSON, and two of them side by side.
#pragma once

#include <stdio.h>

#include "base/json/json.h"
#include "base/text.h"
#include "model/profile/outline.h"
#include "model/profile/profile.h"

typedef struct {
    int32_t rank; // or ALL_RANKS
    size_t most;  // rows in each table
    bool as_tree;
} ProfileView;

#define USUAL_PROFILE_VIEW ((ProfileView){ALL_RANKS, 20, false})

void profile_to_text(const Profile *profile, const ProfileView *view, Text *text);
// A line for each path of functions, or else of regions: its names with ";" between, and its own microjoules.
void profile_write_folded(const Profile *profile, int32_t rank, FILE *file);
// Adds its keys to a map. Routines and paths with less than `least_share` of the energy are left out, and
// unless that is 0, so are the ranks.
void profile_to_json(const Profile *profile, double least_share, Json *map);

// Function by function and region by region, the largest change first.
Json *profiles_compare_to_json(const Profile *before, const Profile *after);
void profiles_compare_to_text(const Profile *before, const Profile *after, Text *text);

// The functions, or where none were seen, the regions.
static inline const CallTree *profile_main_tree(const Profile *profile)
{
    return profile->functions.paths.count ? &profile->functions : &profile->regions;
}

static inline bool profile_is_empty(const Profile *profile)
{
    return profile_main_tree(profile)->paths.count == 0;
}

// A name too long for a table loses its arguments, and then its template's. Release it with free().
char *routine_short_name(const Routine *routine);
