#include "switch/roster.h"

#include "base/system/clock.h"

enum {
    LIFE = 5 // times as long as the survey took
};

int roster_look_up(Roster *roster, const char *node, int64_t not_before_us, Listing *listing, Error *error)
{
    pthread_mutex_lock(&roster->lock);
    if (roster->began_us <= not_before_us || clock_steady_us() > roster->stale_us) {
        batch_survey_free(&roster->survey);
        roster->began_us = clock_steady_us();
        roster->result = roster->system->survey(NULL, &roster->survey, &roster->error);
        roster->stale_us = roster->began_us + LIFE * (clock_steady_us() - roster->began_us);
    }
    const BatchNode *listed = batch_survey_find(&roster->survey, node);
    *listing = (Listing){batch_is_manager(&roster->survey, node), listed && listed->busy_cores > 0};
    int result = roster->result < 0
                     ? error_set(error, ERROR_FAILED, "the pool does not answer: %s", roster->error.message)
                     : 0;
    pthread_mutex_unlock(&roster->lock);
    return result;
}
