#include "format/reading.h"

#include <math.h>

enum {
    MOST_FAULTS = 100000
};

Place reading_place(const Reading *reading, uint32_t line)
{
    return (Place){names_at(&reading->workflow->sources, 0), line};
}

int reading_check_progress(Reading *reading)
{
    if (!reading->builder.past_limit && reading->problems->counts[PROBLEM_BROKEN] < MOST_FAULTS)
        return 0;
    return problems_refuse(reading->problems, PROBLEM_BROKEN, reading->error);
}

void reading_set_need(Reading *reading, Place place, TaskNeeds *needs, Need need, double amount)
{
    static const char *const nouns[] = {"number of cores", "number of GPUs", "memory in MiB",
                                        "number of retries"};
    if (isnan(amount))
        return;
    double most = need == NEED_MEMORY_MIB ? UINT32_MAX : UINT16_MAX;
    amount = need == NEED_RETRIES ? fmin(amount, most) : amount;
    if (amount < 0 || amount > most)
        problems_add(reading->problems, PROBLEM_BROKEN, place, "the %s is %g; it must be from 0 to %.0f",
                     nouns[need], amount, most);
    else if (need == NEED_CORES)
        needs->cores = (uint16_t)fmax(1, ceil(amount));
    else if (need == NEED_GPUS)
        needs->gpus = (uint16_t)ceil(amount);
    else if (need == NEED_RETRIES)
        needs->retries = (uint16_t)amount;
    else
        needs->memory_mib = (uint32_t)ceil(amount);
}
