#include "service/profile/stored.h"

#include "record/profile.h"

static int add_run(const char *name, Names *added, Profile *sum, Error *error)
{
    StoredRun *run = stored_open(name, error);
    if (!run)
        return -1;
    const char *id = stored_summary(run)->run;
    Profile profile = {0};
    int found = names_find(added, id) == NO_INDEX
                    ? stored_profile(run, &profile, error)
                    : error_set(error, ERROR_INPUT, "run %s is named twice, and would count twice", id);
    if (found == 0)
        error_set(error, ERROR_INPUT, "run %s has no profile; 'wattflow profile' makes one", id);
    if (found > 0)
        profile_add(sum, &profile);
    names_intern(added, id);
    profile_free(&profile);
    stored_close(run);
    return found > 0 ? 0 : -1;
}

int profiles_of_runs(char *const *runs, Profile *sum, Error *error)
{
    *sum = (Profile){0};
    Names added = {0};
    int status = 0;
    for (; status == 0 && *runs; runs++)
        status = add_run(*runs, &added, sum, error);
    names_free(&added);
    return status;
}
