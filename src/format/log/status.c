// How a job ended, in the words that tables of jobs use.
#include <ctype.h>
#include <string.h>

#include "format/log/readers.h"

int32_t exit_status_of(const char *text)
{
    if (!text)
        return 0;
    char *end;
    long status = strtol(text, &end, 10), signal = *end == ':' ? strtol(end + 1, NULL, 10) : 0;
    return (int32_t)(signal > 0 && signal < 128 ? -signal : status);
}

int entry_set_status(LogEntry *entry, const TableReader *table, const char *word, Error *error)
{
    static const struct {
        const char *beginnings; // separated by spaces
        JobState state;
        Outcome outcome;
    } meanings[] = {
        {"complete succe done ok finish pass true ", JOB_RAN, OUTCOME_SUCCEEDED},
        {"fail err timeout deadline boot_fail false ", JOB_RAN, OUTCOME_FAILED},
        {"out_of_me oom ", JOB_RAN, OUTCOME_OUT_OF_MEMORY},
        {"node_fail preempt requeue evict lost resiz ", JOB_RAN, OUTCOME_LOST},
        {"cancel abort kill remov revoked ", JOB_RAN, OUTCOME_CANCELLED},
        {"running completing suspend ", JOB_RUNNING, OUTCOME_SUCCEEDED},
        {"cached skip ", JOB_CACHED, OUTCOME_SUCCEEDED},
        {"pending new submit queue idle held wait ", JOB_NOT_RUN, OUTCOME_SUCCEEDED},
    };
    Job *job = &entry->job;
    if (!word || isdigit((unsigned char)*word)) {
        job->exit_status = word ? exit_status_of(word) : job->exit_status;
        job->outcome = job->exit_status ? OUTCOME_FAILED : OUTCOME_SUCCEEDED;
        return 0;
    }
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        for (const char *at = meanings[i].beginnings; *at; at = strchr(at, ' ') + 1)
            if (strncasecmp(word, at, strcspn(at, " ")) == 0) {
                job->state = (uint8_t)meanings[i].state;
                job->outcome = (uint8_t)meanings[i].outcome;
                return 0;
            }
    return table_refuse(table, error, "'%.60s' is no known status, such as COMPLETED, FAILED or RUNNING",
                        word);
}
