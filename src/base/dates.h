// Dates as logs and people write them. The locale and the machine's time zone play no part.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NO_TIME INT64_MIN

// Which comes first in 01/02/2024.
typedef enum {
    DATE_ORDER_UNKNOWN,
    DATE_DAY_FIRST,
    DATE_MONTH_FIRST,
} DateOrder;

typedef struct {
    int64_t unix_us; // a date with no zone is taken as UTC
    bool has_zone;
    DateOrder order; // what this date shows, if it can be read only one way
} Date;

// Reads ISO 8601, 2024/02/01, 01.02.2024, 01/02/2024 and dates with a month's English name, each with or
// without a time of day. Returns what is wrong, or NULL.
const char *date_parse(const char *text, DateOrder order, Date *date);
// Months and days count from 1.
int64_t date_to_unix_s(int year, int month, int day);

// "2024-02-01 13:05:00", in UTC.
typedef struct {
    char text[32];
} ShownDate;
ShownDate date_show(int64_t unix_us);
