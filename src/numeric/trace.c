#include "numeric/trace.h"

#include <math.h>

#define LEAST_REACH_S 0.005 // a look may always come this late, on a busy machine
#define PROMPT_POLLS 1.25   // looks that are this close to each other's beat were not held up

enum {
    NEIGHBOURS = 12
};

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

void trace_add(Trace *trace, Step step, bool is_counter)
{
    Step *last = trace->steps.count ? &trace->steps.items[trace->steps.count - 1] : NULL;
    if (is_counter && last && last->joules == 0 && last->end_s == step.start_s)
        *last = (Step){last->start_s, step.end_s, step.joules};
    else
        vec_push(&trace->steps, step);
}

double trace_period(const Trace *trace)
{
    size_t count = trace->steps.count;
    double *lengths = NEW(double, count + 1);
    for (size_t i = 0; i < count; i++)
        lengths[i] = trace->steps.items[i].end_s - trace->steps.items[i].start_s;
    qsort(lengths, count, sizeof *lengths, ascending);
    double median = lengths[count / 2];
    free(lengths);
    return median;
}

static bool is_stepped(const Trace *trace)
{
    return trace->poll_s > 0 && trace_period(trace) > 2.5 * fmax(trace->poll_s, LEAST_REACH_S);
}

// In a mean over neighbouring steps, what a late look adds to one is taken from the next.
static double exact_period(const Trace *trace)
{
    double usual_s = trace_period(trace), sum_s = 0, count = 0;
    for (size_t i = 0; i < trace->steps.count; i++) {
        double length_s = trace->steps.items[i].end_s - trace->steps.items[i].start_s;
        sum_s += length_s;
        count += round(length_s / usual_s);
    }
    return sum_s / count;
}

// How far the beat of a move's neighbours is from it. A look can be held up but never comes early, so the
// beat is that of the prompt ones, and a late one does not drag it along.
static double shift_to_beat(const double *times, size_t count, size_t at, double period_s, double poll_s)
{
    double offsets[2 * NEIGHBOURS + 1], sum_s = 0, prompt = 0;
    size_t near = 0;
    for (size_t i = at > NEIGHBOURS ? at - NEIGHBOURS : 0; i < count && i <= at + NEIGHBOURS; i++)
        offsets[near++] = remainder(times[i] - times[at], period_s);
    qsort(offsets, near, sizeof *offsets, ascending);
    for (size_t i = 0; i < near; i++)
        if (fabs(offsets[i] - offsets[near / 4]) <= PROMPT_POLLS * poll_s) {
            sum_s += offsets[i];
            prompt++;
        }
    return sum_s / prompt;
}

bool trace_steady(Trace *trace)
{
    if (trace->steps.count < NEIGHBOURS / 2 || !is_stepped(trace))
        return false;
    Step *steps = trace->steps.items;
    size_t count = trace->steps.count + 1;
    double period_s = exact_period(trace), *times = NEW(double, count);
    times[0] = steps[0].start_s;
    for (size_t i = 1; i < count; i++)
        times[i] = steps[i - 1].end_s;
    for (size_t i = 0; i < count; i++) {
        double moved_s = times[i] + shift_to_beat(times, count, i, period_s, trace->poll_s);
        if (moved_s > times[i] + fmax(trace->poll_s, LEAST_REACH_S) ||
            (i > 0 && moved_s <= steps[i - 1].start_s) || (i + 1 < count && moved_s >= times[i + 1]))
            continue;
        if (i + 1 < count && steps[i].start_s == times[i])
            steps[i].start_s = moved_s;
        if (i > 0)
            steps[i - 1].end_s = moved_s;
    }
    free(times);
    return true;
}

Steps trace_join(const Trace *trace, double least_s)
{
    Steps joined = {0};
    for (size_t i = 0; i < trace->steps.count; i++) {
        const Step *step = &trace->steps.items[i];
        Step *last = joined.count ? &joined.items[joined.count - 1] : NULL;
        if (last && last->end_s == step->start_s && last->end_s - last->start_s < least_s)
            *last = (Step){last->start_s, step->end_s, last->joules + step->joules};
        else if (step->end_s > step->start_s)
            vec_push(&joined, *step);
    }
    return joined;
}

void trace_subtract(Trace *whole, const Trace *part, double share)
{
    const Step *others = part->steps.items;
    for (size_t i = 0, first = 0; i < whole->steps.count; i++) {
        Step *step = &whole->steps.items[i];
        while (first < part->steps.count && others[first].end_s <= step->start_s)
            first++;
        for (size_t j = first; j < part->steps.count && others[j].start_s < step->end_s; j++) {
            double overlap_s = fmin(step->end_s, others[j].end_s) - fmax(step->start_s, others[j].start_s);
            if (overlap_s > 0)
                step->joules = fmax(0, step->joules - share * others[j].joules * overlap_s /
                                                          (others[j].end_s - others[j].start_s));
        }
    }
}
