#include "model/energy/comparison.h"

#include <math.h>
#include <string.h>

double trial_seconds(const Trial *trial)
{
    return trial->seconds;
}

double trial_joules(const Trial *trial)
{
    return trial->energy.total_j;
}

double trial_command_joules(const Trial *trial)
{
    return trial->energy.tasks_j;
}

// Student's t for a two-sided 95% interval. Past the table, the series is within 0.1%.
static double student_t(size_t degrees)
{
    static const double table[] = {NAN, 12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262};
    double n = (double)degrees;
    return degrees < COUNT_OF(table) ? table[degrees]
                                     : 1.96 + 2.372 / n + 2.823 / (n * n) + 2.556 / (n * n * n);
}

Estimate variant_estimate(const Variant *variant, TrialFigure *figure)
{
    size_t count = variant->trials.count;
    if (count == 0)
        return (Estimate){NAN, NAN};
    double mean = 0, squares = 0, n = (double)count;
    for (size_t i = 0; i < count; i++)
        mean += figure(&variant->trials.items[i]) / n;
    for (size_t i = 0; i < count; i++)
        squares += pow(figure(&variant->trials.items[i]) - mean, 2);
    return (Estimate){mean, count > 1 ? student_t(count - 1) * sqrt(squares / (n - 1) / n) : NAN};
}

const Variant *comparison_best(const Comparison *comparison)
{
    const Variant *first = comparison->variants.items, *best = NULL;
    double most_s = comparison->lever
                        ? variant_estimate(first, trial_seconds).mean * (1 + comparison->slowdown)
                        : INFINITY;
    for (const Variant *variant = first; variant < first + comparison->variants.count; variant++) {
        if (variant->trials.count == 0 || variant->trials.items[variant->trials.count - 1].exit_status != 0)
            return NULL;
        if (variant_estimate(variant, trial_seconds).mean <= most_s &&
            (!best ||
             variant_estimate(variant, trial_joules).mean < variant_estimate(best, trial_joules).mean))
            best = variant;
    }
    return best;
}

bool variants_differ(const Variant *one, const Variant *other)
{
    Estimate a = variant_estimate(one, trial_joules), b = variant_estimate(other, trial_joules);
    return fabs(a.mean - b.mean) > hypot(a.margin, b.margin);
}

static void add_component(ComponentTotal *sum, const ComponentTotal *more)
{
    sum->joules = isnan(sum->joules) ? more->joules : sum->joules + (isnan(more->joules) ? 0 : more->joules);
    sum->modelled_j += more->modelled_j;
    sum->counted |= more->counted;
    sum->peak_watts = fmax(sum->peak_watts, more->peak_watts);
    sum->readings += more->readings;
    sum->outages += more->outages;
    sum->outage_s += more->outage_s;
    sum->fault = more->fault ? more->fault : sum->fault;
}

void components_add(ComponentTotals *sum, const ComponentTotals *more)
{
    for (size_t i = 0; i < more->count; i++) {
        const ComponentTotal *total = &more->items[i];
        // They come in the same order each time, so the search starts at the same place.
        size_t tried = 0, at = i;
        for (; tried < sum->count; tried++, at++) {
            const ComponentTotal *known = &sum->items[at %= sum->count];
            if (strcmp(known->name, total->name) == 0 && strcmp(known->meter, total->meter) == 0)
                break;
        }
        if (tried < sum->count)
            add_component(&sum->items[at], total);
        else
            vec_push(sum, *total);
    }
}

const char *component_label(const ComponentTotal *total)
{
    bool is_named = strcmp(total->covers, "rail") == 0 || strcmp(total->covers, "sensor") == 0 ||
                    component_is_modelled(total);
    return is_named ? total->name : total->covers;
}

bool component_stands_alone(const ComponentTotals *totals, size_t index)
{
    const ComponentTotal *total = &totals->items[index];
    for (size_t i = 0; !total->counted && i < totals->count; i++)
        if (totals->items[i].counted &&
            strcmp(component_label(&totals->items[i]), component_label(total)) == 0)
            return false;
    return total->joules > 0;
}

const char *counter_name(Counter counter)
{
    static const char *const names[COUNTER_COUNT] = {"cycles", "instructions", "cache_misses",
                                                     "branch_misses"};
    return names[counter];
}
