// A profile as a file, such as the one in its run's folder.
#pragma once

#include "model/profile/profile.h"
#include "record/record.h"
#include "record/store.h"

// The file appears whole or not at all.
int profile_save(const Profile *profile, const char *path, Error *error);
// Release the profile even if this fails.
int profile_load(Profile *profile, const char *path, Error *error);

int record_profile(Record *record, const Profile *profile, Error *error);
// Returns 1, 0 if the run has none, or -1.
int stored_profile(StoredRun *run, Profile *profile, Error *error);
