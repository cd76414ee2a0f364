#include "base/dates.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

#include "base/microseconds.h"

#define NOT_A_DATE "it is no date; write it like 2024-02-01 13:05:00"

typedef struct {
    int numbers[3], digits[3], count; // of the day, as they are written
    int named_month;
    bool dotted;
} Day;

int64_t date_to_unix_s(int year, int month, int day)
{
    // Years that begin in March put the leap day last.
    int64_t years = year - (month <= 2), months = (month + 9) % 12;
    int64_t days = years * 365 + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5 + day - 1;
    return (days - 719468) * 86400;
}

static int take_digits(const char **at, int most, int *number)
{
    int count = 0;
    for (*number = 0; count < most && isdigit((unsigned char)**at); count++)
        *number = *number * 10 + *(*at)++ - '0';
    return count;
}

static bool take_word(const char **at, const char *word)
{
    size_t length = strlen(word);
    bool is_there = strncasecmp(*at, word, length) == 0;
    *at += is_there ? length : 0;
    return is_there;
}

// The place, from 1, of a word among three-letter names; 0 if it is none of them.
static int take_name(const char **at, const char *names)
{
    for (const char *name = names; *name; name += 3)
        if (strncasecmp(*at, name, 3) == 0) {
            while (isalpha((unsigned char)**at))
                ++*at;
            return (int)(name - names) / 3 + 1;
        }
    return 0;
}

static bool take_zone(const char **at, Date *date)
{
    *at += strspn(*at, " ");
    date->has_zone = **at && (take_word(at, "Z") || take_word(at, "UTC") || take_word(at, "GMT"));
    if (**at != '+' && **at != '-')
        return true;
    int sign = *(*at)++ == '-' ? -1 : 1, hours, minutes;
    int digits = take_digits(at, 2, &hours);
    *at += **at == ':';
    take_digits(at, 2, &minutes);
    date->unix_us -= SECOND_US * sign * (hours * 3600 + minutes * 60);
    date->has_zone = true;
    return digits > 0 && hours <= 14 && minutes < 60;
}

static bool take_clock(const char **at, Date *date)
{
    int parts[3] = {0};
    for (int i = 0; i < 3 && isdigit((unsigned char)**at); i++) {
        if (take_digits(at, 2, &parts[i]) < 2 && i > 0)
            return false;
        *at += **at == ':' && isdigit((unsigned char)(*at)[1]);
    }
    if ((**at == '.' || **at == ',') && isdigit((unsigned char)(*at)[1]))
        for (int64_t weight = SECOND_US / 10; isdigit((unsigned char)*++*at); weight /= 10)
            date->unix_us += (**at - '0') * weight;
    *at += strspn(*at, " ");
    if (**at && take_word(at, "AM"))
        parts[0] %= 12;
    else if (**at && take_word(at, "PM"))
        parts[0] = parts[0] % 12 + 12;
    date->unix_us += SECOND_US * (parts[0] * 3600 + parts[1] * 60 + parts[2]);
    return parts[0] <= 24 && parts[1] < 60 && parts[2] <= 60 && take_zone(at, date);
}

static bool take_day_number(const char **at, Day *day)
{
    int number, digits = take_digits(at, 8, &number);
    if (digits == 8 && day->count == 0) {
        *day = (Day){{number / 10000, number / 100 % 100, number % 100}, {4, 2, 2}, 3, 0, false};
        return true;
    }
    if (day->count == 3 || digits > 4)
        return false;
    day->numbers[day->count] = number;
    day->digits[day->count++] = digits;
    day->dotted |= **at == '.';
    return true;
}

// The time of day may come before the year, as `date` prints it.
static bool take_parts(const char *at, Day *day, Date *date)
{
    bool has_clock = false;
    while (*(at += strspn(at, " ,-/._"))) {
        const char *after = at;
        while (isdigit((unsigned char)*after))
            after++;
        if (!has_clock && (*after == ':' || (*at == 'T' && isdigit((unsigned char)at[1])))) {
            at += *at == 'T';
            if (!(has_clock = take_clock(&at, date)))
                return false;
        } else if (after > at) {
            if (!take_day_number(&at, day))
                return false;
        } else if (!take_name(&at, "montuewedthufrisatsun") &&
                   (day->named_month ||
                    !(day->named_month = take_name(&at, "janfebmaraprmayjunjulaugsepoctnovdec")))) {
            return false;
        }
    }
    return day->count == (day->named_month ? 2 : 3);
}

static const char *add_day(int year, int month, int day, Date *date)
{
    year += year >= 100 ? 0 : (year < 70 ? 2000 : 1900);
    if (month < 1 || month > 12 || day < 1 ||
        date_to_unix_s(year, month, day) >= date_to_unix_s(year + month / 12, month % 12 + 1, 1))
        return "there is no such day";
    date->unix_us += date_to_unix_s(year, month, day) * SECOND_US;
    return NULL;
}

const char *date_parse(const char *text, DateOrder order, Date *date)
{
    Day day = {0};
    *date = (Date){0};
    if (!take_parts(text, &day, date))
        return NOT_A_DATE;
    const int *parts = day.numbers;
    bool year_first = day.digits[0] == 4;
    if (day.named_month)
        return add_day(parts[!year_first], day.named_month, parts[year_first], date);
    if (year_first)
        return add_day(parts[0], parts[1], parts[2], date);
    if (day.dotted || parts[0] > 12 || parts[1] > 12)
        date->order = parts[1] > 12 ? DATE_MONTH_FIRST : DATE_DAY_FIRST;
    if (order && date->order && order != date->order)
        return "its day and month are in the other order than before";
    order = order ? order : date->order;
    if (!order && parts[0] != parts[1])
        return "either the day or the month may come first; write it like 2024-02-01";
    bool day_first = order == DATE_DAY_FIRST;
    return add_day(parts[2], parts[day_first], parts[!day_first], date);
}

ShownDate date_show(int64_t unix_us)
{
    ShownDate shown = {{0}};
    time_t seconds = (time_t)(unix_us / SECOND_US);
    struct tm parts;
    if (gmtime_r(&seconds, &parts))
        strftime(shown.text, sizeof shown.text, "%Y-%m-%d %H:%M:%S", &parts);
    return shown;
}
