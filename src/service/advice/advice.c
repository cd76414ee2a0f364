#include "service/advice/advice.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    MOST_ADVICE = 5
};

const char *advice_words(Report *report, const char *format, ...)
{
    char words[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    return arena_copy_text(&report->alternatives.arena, words);
}

Advice advice_to_request_less(Report *report)
{
    return (Advice){.change = "Request only the cores and memory that tasks use.",
                    .how = advice_words(report,
                                        "'wattflow export %s --requests FORMAT' writes them, with a margin.",
                                        report->view.summary->run)};
}

Advice advice_to_speed_up(Report *report)
{
    return (Advice){
        .change = advice_words(report, "Cut the time of %.80s by %g%%.", report->digest.kinds.items[0].label,
                               100 * QUICKER_SHARE),
        .how = "It is the costliest kind of task. 'wattflow profile' shows where a program spends it."};
}

static double share_saved(const Report *report, const Advice *advice)
{
    return advice->saved_j != 0 ? advice->saved_j / view_energy_j(&report->view)
                                : advice->saved_co2_g / report->footprint.co2_g;
}

static int by_saving(const void *left, const void *right, void *report)
{
    double more = share_saved(report, right) - share_saved(report, left);
    return (more > 0) - (more < 0);
}

void advice_rank(Report *report)
{
    Advice *advice = report->alternatives.advice.items;
    size_t kept = 0;
    for (size_t i = 0; i < report->alternatives.advice.count; i++) {
        if (advice[i].saved_j != 0)
            advice[i].saved_co2_g = report->footprint.co2_g * share_saved(report, &advice[i]);
        if (share_saved(report, &advice[i]) >= LEAST_SAVING)
            advice[kept++] = advice[i];
    }
    if (kept)
        qsort_r(advice, kept, sizeof *advice, by_saving, report);
    report->alternatives.advice.count = kept < MOST_ADVICE ? kept : MOST_ADVICE;
}
