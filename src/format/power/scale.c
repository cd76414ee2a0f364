#include "format/power/scale.h"

#include <string.h>

#include "base/text.h"
#include "base/units.h"

Scale scale_of_unit(const char *unit)
{
    char *one = text_format("1 %s", unit);
    Scale scale = SCALE_UNSTATED;
    Error other;
    if (*unit && units_parse(one, QUANTITY_WATTS, &scale.factor, &other) == 0)
        scale.measure = MEASURE_WATTS;
    else if (*unit && units_parse(one, QUANTITY_JOULES, &scale.factor, &other) == 0)
        scale.measure = MEASURE_JOULES;
    free(one);
    return scale;
}

static bool cut_ending(char *name, const char *ending)
{
    bool has_it = text_ends_with(name, ending);
    name[strlen(name) - (has_it ? strlen(ending) : 0)] = '\0';
    return has_it;
}

// As in power_microwatts, or kilowatt_hours_total.
static Scale scale_of_last_word(const char *name)
{
    char *copy = text_format("%s", name);
    bool is_total = cut_ending(copy, "_total"), is_hours = cut_ending(copy, "_hours");
    const char *mark = strrchr(copy, '_');
    Scale scale = scale_of_unit(mark ? mark + 1 : copy);
    free(copy);
    if (is_hours && scale.measure == MEASURE_WATTS)
        scale = (Scale){MEASURE_JOULES, scale.factor * 3600};
    if (is_total && scale.measure == MEASURE_JOULES)
        scale.measure = MEASURE_COUNTER;
    return scale;
}

Scale scale_of_name(const char *name, Scale stated)
{
    if (strcasestr(name, "DCGM_FI_DEV_TOTAL_ENERGY"))
        return (Scale){MEASURE_COUNTER, 1e-3};
    Scale own = scale_of_last_word(name);
    if (own.measure || stated.measure)
        return own.measure ? own : stated;
    if (strcasestr(name, "watt") || strcasestr(name, "power"))
        return (Scale){MEASURE_WATTS, 1};
    if (strcasestr(name, "joule"))
        return (Scale){text_ends_with(name, "_total") ? MEASURE_COUNTER : MEASURE_JOULES, 1};
    return SCALE_UNSTATED;
}

bool names_other_figure(const char *name)
{
    return strcasestr(name, "limit") || strcasestr(name, "apparent") || strcasestr(name, "reactive") ||
           strcasestr(name, "powerfactor") || strcasestr(name, "power_factor");
}

bool names_power(const char *name)
{
    static const char *const words[] = {"watt", "power", "joule", "energy", "counter"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasestr(name, words[i]))
            return !text_ends_with(name, "state") && !text_ends_with(name, "factor") &&
                   !names_other_figure(name);
    return false;
}
