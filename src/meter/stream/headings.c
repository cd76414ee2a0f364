#include "meter/stream/headings.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

double heading_clock_us(const char *heading)
{
    static const struct {
        const char *name;
        double us;
    } clocks[] = {{"time", 1e6},  {"time_s", 1e6},  {"t", 1e6},     {"timestamp", 1e6},
                  {"epoch", 1e6}, {"time_ms", 1e3}, {"time_us", 1}, {"time_ns", 1e-3}};
    for (size_t i = 0; i < COUNT_OF(clocks); i++)
        if (strcasecmp(heading, clocks[i].name) == 0)
            return clocks[i].us;
    return 0;
}

static bool is_like(const char *heading, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, heading, FNM_CASEFOLD | FNM_EXTMATCH) == 0)
            return true;
    return false;
}

// As in "cpu (mW)", "cpu [mW]" or "cpu_mw". A lone letter after a name is taken as part of it.
static bool read_unit(const char *heading, MeterUnit *unit)
{
    const char *bracket = strpbrk(heading, "(["), *start = bracket ? bracket : strrchr(heading, '_');
    if (!start || (!bracket && !is_like(start + 1, KEYS("[mku]w", "?(k)wh", "[mku]j"))))
        return false;
    char one[32];
    snprintf(one, sizeof one, "1%.*s", (int)strcspn(start + 1, ")]"), start + 1);
    Error ignored;
    bool is_power = units_parse(one, QUANTITY_WATTS, &unit->scale, &ignored) == 0;
    unit->is_counter = units_parse(one, QUANTITY_JOULES, &unit->scale, &ignored) == 0;
    return is_power != unit->is_counter;
}

MeterUnit heading_unit(const char *heading, MeterUnit usual)
{
    const char *const *others =
        KEYS("*volt@(|s|age*|[!a-z]*)", "?(*[!a-z])amp@(|s|ere?(s)|erage|[!a-z]*)", "*current*",
             "?(*[!a-z])temp@(|erature*|[!a-z]*)", "*freq*", "*humid*", "*%*", "*_@(v|mv|ma|hz|mhz)",
             "*[[(]@(?(m)[va]|va?(r)|?([mg])hz|?(°)c)[])]", "pf", "@(index|sample|seq)");
    MeterUnit unit = usual, stated;
    if (is_like(heading, KEYS("*factor*", "*limit*", "*apparent*", "*reactive*")))
        unit.scale = 0;
    else if (read_unit(heading, &stated))
        unit = stated;
    else if (is_like(heading, KEYS("*energy*", "*joule*", "?(k)wh")))
        unit.is_counter = true;
    else if (is_like(heading, KEYS("*watt*", "*power*")))
        unit.is_counter = false;
    else
        unit.scale = is_like(heading, others) ? 0 : unit.scale;
    return unit.is_counter == usual.is_counter ? unit : (MeterUnit){0};
}
