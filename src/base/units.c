#include "base/units.h"

#include <ctype.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define DIGITS "0123456789"

typedef struct {
    const char *spellings; // separated by spaces
    double factor;
} Unit;

// Case tells only milli from mega, so milli comes first and is matched exactly.
static const Unit no_units[] = {{0}};
static const Unit time_units[] = {{"ms msec millis milliseconds", 1e-3},
                                  {"us \u00b5s \u03bcs usec microseconds", 1e-6},
                                  {"ns nsec nanoseconds", 1e-9},
                                  {"s sec secs second seconds", 1},
                                  {"m min mins minute minutes", 60},
                                  {"h hr hrs hour hours", 3600},
                                  {"d day days", 86400},
                                  {"w week weeks", 604800},
                                  {0}};
static const Unit energy_units[] = {{"mJ mj millijoules", 1e-3},
                                    {"mWh mwh", 3.6},
                                    {"uJ \u00b5J \u03bcJ microjoules", 1e-6},
                                    {"J joule joules Ws", 1},
                                    {"kJ kilojoules", 1e3},
                                    {"MJ", 1e6},
                                    {"GJ", 1e9},
                                    {"Wh watthour watthours", 3.6e3},
                                    {"Wmin", 60},
                                    {"kWh kilowatthours", 3.6e6},
                                    {"MWh", 3.6e9},
                                    {0}};
static const Unit power_units[] = {{"mW mw milliwatt milliwatts", 1e-3},
                                   {"uW \u00b5W \u03bcW microwatt microwatts", 1e-6},
                                   {"W watt watts", 1},
                                   {"kW kilowatt kilowatts", 1e3},
                                   {"MW", 1e6},
                                   {0}};
// Powers of 1024 whatever the spelling, as batch systems and memory modules have it.
static const Unit size_units[] = {{"B byte bytes", 1},     {"K KB KiB Ki", 0x1p10}, {"M MB MiB Mi", 0x1p20},
                                  {"G GB GiB Gi", 0x1p30}, {"T TB TiB Ti", 0x1p40}, {0}};
static const Unit fraction_units[] = {{"% percent", 0.01}, {0}};
static const Unit rate_units[] = {{"B/s B", 1},
                                  {"kB/s kB k", 1e3},
                                  {"Mb/s Mbit/s Mbit Mbps", 1e6 / 8},
                                  {"Gb/s Gbit/s Gbit Gbps", 1e9 / 8},
                                  {"MB/s MB M", 1e6},
                                  {"GB/s GB G", 1e9},
                                  {"KiB/s KiB", 0x1p10},
                                  {"MiB/s MiB", 0x1p20},
                                  {"GiB/s GiB", 0x1p30},
                                  {0}};

static const struct {
    const Unit *units;
    const char *wanted;
} quantities[] = {
    [QUANTITY_NUMBER] = {no_units, "a number of at least 0, such as 1.5"},
    [QUANTITY_COUNT] = {no_units, "a whole number of at least 0, such as 4"},
    [QUANTITY_SECONDS] = {time_units, "a duration, such as 45s, 90m, 1h30m or 01:30:00"},
    [QUANTITY_JOULES] = {energy_units, "an energy, such as 500J, 40kJ or 2.5kWh"},
    [QUANTITY_WATTS] = {power_units, "a power, such as 800W or 1.2kW"},
    [QUANTITY_BYTES] = {size_units, "a size, such as 512M or 16GiB"},
    [QUANTITY_FRACTION] = {fraction_units, "a percentage, such as 5%"},
    [QUANTITY_BYTES_S] = {rate_units, "a data rate, such as 100MB/s or 1Gbit/s"},
};

static const char *skip_spaces(const char *at)
{
    for (;; at++) {
        if (text_starts_with(at, "\u00a0"))
            at++;
        else if (!isspace((unsigned char)*at))
            return at;
    }
}

static const Unit *find_spelling(const Unit *unit, const char *word, size_t length,
                                 int (*compare)(const char *, const char *, size_t))
{
    for (const Unit *found = NULL;; unit++) {
        if (!unit->spellings)
            return found;
        for (const char *at = unit->spellings; *at; at += strspn(at, " ")) {
            size_t spelt = strcspn(at, " ");
            if (spelt == length && compare(at, word, length) == 0)
                found = unit;
            at += spelt;
        }
    }
}

// The exact spelling wins; failing that, the last one that differs only in case.
static const Unit *find_unit(const Unit *units, const char *word, size_t length)
{
    const Unit *exact = find_spelling(units, word, length, strncmp);
    return exact ? exact : find_spelling(units, word, length, strncasecmp);
}

// Reads digits with a decimal point or comma and an exponent. Returns what is wrong, or NULL.
static const char *scan_number(const char **at, double *number)
{
    const char *start = *at + (**at == '+'), *end = start + strspn(start, DIGITS);
    size_t whole = (size_t)(end - start), decimals = 0;
    if (*end == '.' || *end == ',') {
        decimals = strspn(end + 1, DIGITS);
        if (*end == ',' && decimals == 3 && whole > 0 && whole <= 3 && *start != '0')
            return "the comma may mark decimals or thousands";
        end += decimals + 1;
    }
    if (*end == 'e' || *end == 'E') {
        const char *exponent = end + 1 + (end[1] == '+' || end[1] == '-');
        if (isdigit((unsigned char)*exponent))
            end = exponent + strspn(exponent, DIGITS);
    }
    char copy[64];
    if (whole + decimals == 0 || end - start >= (long)sizeof copy)
        return "";
    snprintf(copy, sizeof copy, "%.*s", (int)(end - start), start);
    if (copy[whole] == ',')
        copy[whole] = '.';
    *number = strtod(copy, NULL);
    *at = end;
    return NULL;
}

// [DAYS-]HOURS:MINUTES:SECONDS, as Slurm writes it.
static const char *scan_clock(const char *at, double *value)
{
    double days = 0, parts[3];
    if (strchr(at, '-') && (scan_number(&at, &days) || *at++ != '-'))
        return "";
    for (size_t i = 0; i < 3; i++) {
        if (i > 0 && *at++ != ':')
            return i == 2 && !at[-1] ? "it may be hours and minutes, or minutes and seconds" : "";
        if (scan_number(&at, &parts[i]) || (i > 0 && parts[i] >= 60))
            return "";
    }
    *value = days * 86400 + parts[0] * 3600 + parts[1] * 60 + parts[2];
    return *skip_spaces(at) ? "" : NULL;
}

// One number with or without a unit, or for a duration several with falling units.
static const char *scan_terms(const char *at, Quantity quantity, double *value)
{
    *value = 0;
    for (double last_factor = INFINITY;;) {
        double number;
        const char *fault = scan_number(&at, &number);
        if (fault)
            return fault;
        at = skip_spaces(at);
        if (!*at && isinf(last_factor)) {
            *value = number;
            return quantity == QUANTITY_FRACTION && number >= 1 ? "without a % sign it could be a factor"
                                                                : NULL;
        }
        size_t length = strcspn(at, DIGITS " \t\r\n");
        const Unit *unit = find_unit(quantities[quantity].units, at, length);
        if (!unit || unit->factor >= last_factor)
            return "";
        // Dividing by 100 or 1000 rounds once, where multiplying by 0.01 would round twice.
        *value += unit->factor < 1 ? number / round(1 / unit->factor) : number * unit->factor;
        last_factor = unit->factor;
        at = skip_spaces(at + length);
        if (!*at || quantity != QUANTITY_SECONDS)
            return *at ? "" : NULL;
    }
}

int units_parse(const char *text, Quantity quantity, double *value, Error *error)
{
    const char *start = skip_spaces(text);
    double parsed = 0;
    const char *fault = quantity == QUANTITY_SECONDS && strchr(start, ':')
                            ? scan_clock(start, &parsed)
                            : scan_terms(start, quantity, &parsed);
    if (!fault && (!isfinite(parsed) || (quantity == QUANTITY_COUNT && parsed > UINT32_MAX)))
        fault = "it is too large";
    if (!fault && quantity == QUANTITY_COUNT && parsed != floor(parsed))
        fault = "";
    if (fault)
        return error_set(error, ERROR_INPUT, "'%.80s' is not %s%s%s", text, quantities[quantity].wanted,
                         *fault ? ": " : "", fault);
    *value = parsed;
    return 0;
}

// Three significant digits, and never an exponent for ordinary sizes.
static Shown show_digits(double value, const char *unit)
{
    Shown shown;
    double size = fabs(value);
    if (size >= 1e15 || (size < 0.1 && size > 0))
        snprintf(shown.text, sizeof shown.text, "%.3g%s", value, unit);
    else
        snprintf(shown.text, sizeof shown.text, "%.*f%s",
                 size >= 99.95 || size == 0 ? 0 : (size >= 9.995 ? 1 : 2), value, unit);
    return shown;
}

// `units` ascend by `step`, and the first is `least` base units.
static Shown show_scaled(double value, double least, double step, const char *const *units)
{
    for (value /= least; fabs(value) >= 999.5 && units[1]; units++)
        value /= step;
    return show_digits(value, *units);
}

static Shown show_duration(double seconds)
{
    if (fabs(seconds) < 0.9995 && seconds != 0)
        return show_digits(seconds * 1e3, " ms");
    if (fabs(seconds) < 99.95 || fabs(seconds) > 1e12)
        return show_digits(seconds, " s");
    Shown shown;
    const char *sign = seconds < 0 ? "-" : "";
    long long whole = llround(fabs(seconds)), minutes = (whole + 30) / 60;
    if (whole < 3600)
        snprintf(shown.text, sizeof shown.text, "%s%dm %02ds", sign, (int)(whole / 60), (int)(whole % 60));
    else if (minutes >= 100 * 60LL)
        snprintf(shown.text, sizeof shown.text, "%s%dd %02dh", sign, (int)((minutes + 30) / 60 / 24),
                 (int)((minutes + 30) / 60 % 24));
    else
        snprintf(shown.text, sizeof shown.text, "%s%dh %02dm", sign, (int)(minutes / 60),
                 (int)(minutes % 60));
    return shown;
}

static Shown show_count(double value)
{
    if (value < 0 || value >= 1e18)
        return show_digits(value, "");
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%lld", llround(value));
    Shown shown = {{0}};
    for (int i = 0, used = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            shown.text[used++] = ',';
        shown.text[used++] = digits[i];
    }
    return shown;
}

Shown units_show(double value, Quantity quantity)
{
    static const char *const joules[] = {" mJ", " J", " kJ", " MJ", " GJ", NULL},
                             *const watts[] = {" mW", " W", " kW", " MW", NULL},
                             *const bytes[] = {" B", " KiB", " MiB", " GiB", " TiB", NULL},
                             *const rates[] = {" B/s", " kB/s", " MB/s", " GB/s", NULL};
    if (isnan(value))
        return (Shown){"unknown"};
    if (isinf(value))
        return (Shown){"unlimited"};
    switch (quantity) {
    case QUANTITY_COUNT:
        return show_count(value);
    case QUANTITY_SECONDS:
        return show_duration(value);
    case QUANTITY_JOULES:
        return value == 0 ? (Shown){"0 J"} : show_scaled(value, 1e-3, 1000, joules);
    case QUANTITY_WATTS:
        return value == 0 ? (Shown){"0 W"} : show_scaled(value, 1e-3, 1000, watts);
    case QUANTITY_BYTES:
        if (fabs(value) >= 999.5)
            return show_scaled(value, 1, 1024, bytes);
        Shown few;
        snprintf(few.text, sizeof few.text, "%d B", (int)lround(value));
        return few;
    case QUANTITY_BYTES_S:
        return show_scaled(value, 1, 1000, rates);
    case QUANTITY_FRACTION: {
        Shown percent;
        snprintf(percent.text, sizeof percent.text, "%.10g%%", round(value * 1000) / 10 + 0.0);
        return percent;
    }
    default:
        return show_digits(value, "");
    }
}
