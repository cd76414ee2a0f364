#include "service/profile/stored.h"

#include "record/profile.h"

int profiles_of_runs(char *const *runs, Profile *sum, Error *error)
{
    *sum = (Profile){0};
    for (; *runs; runs++) {
        StoredRun *run = stored_open(*runs, error);
        if (!run)
            return -1;
        Profile profile;
        int found = stored_profile(run, &profile, error);
        if (found == 0)
            error_set(error, ERROR_INPUT, "run %s has no profile; 'wattflow profile' makes one",
                      stored_summary(run)->run);
        if (found > 0)
            profile_add(sum, &profile);
        profile_free(&profile);
        stored_close(run);
        if (found <= 0)
            return -1;
    }
    return 0;
}
