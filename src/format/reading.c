#include "format/reading.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

enum {
    MOST_FAULTS = 100000,
    // Variables and macros can make a short file stand for any amount of text.
    MOST_COMMAND_MIB = 256,
    MORE_FOR_EACH_TASK_KIB = 2,
};

Place reading_place(const Reading *reading, uint32_t line)
{
    return (Place){names_at(&reading->workflow->sources, 0), line};
}

bool reading_name_matches(const Reading *reading, const char *pattern)
{
    return fnmatch(pattern, basename(reading->input.path), FNM_CASEFOLD | FNM_EXTMATCH) == 0;
}

int reading_check_progress(Reading *reading)
{
    size_t task_count = reading->workflow->graph.task_count;
    if (reading->builder.command_bytes >> 10 > (MOST_COMMAND_MIB << 10) + task_count * MORE_FOR_EACH_TASK_KIB)
        return error_set(reading->error, ERROR_INPUT,
                         "%s: the commands expand past the limit of %d MiB, plus %d KiB for each task",
                         reading->input.path, MOST_COMMAND_MIB, MORE_FOR_EACH_TASK_KIB);
    if (!reading->builder.past_limit && reading->problems->counts[PROBLEM_BROKEN] < MOST_FAULTS)
        return 0;
    return problems_refuse(reading->problems, PROBLEM_BROKEN, reading->error);
}

size_t name_kind_length(const char *name)
{
    size_t length = strlen(name), end = length;
    while (end > 0 && name[end - 1] >= '0' && name[end - 1] <= '9')
        end--;
    return end < length && end >= 3 && memcmp(name + end - 3, "_ID", 3) == 0 ? end - 3 : length;
}

void reading_name_kind(Reading *reading, uint32_t task, const char *name)
{
    text_set(&reading->kind, name);
    reading->kind.count = name_kind_length(name);
    builder_set_kind(&reading->builder, task, text_string(&reading->kind));
}

void reading_guess_kind(Reading *reading, uint32_t task, const char *name)
{
    if (command_kind(&reading->workflow->tasks[task], &reading->kind))
        builder_set_kind(&reading->builder, task, text_string(&reading->kind));
    else
        reading_name_kind(reading, task, name);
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
