// Finds columns, and reads the values in cells.
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/microseconds.h"
#include "base/table/layout.h"
#include "base/text.h"

#define DIGITS "0123456789"

// What 1 of the unit is in the base unit, or NAN if it is no unit of that quantity.
static double unit_factor(const char *unit, Quantity quantity)
{
    char text[40];
    double factor = NAN;
    Error ignored;
    snprintf(text, sizeof text, "1 %s", unit);
    if (*unit)
        units_parse(text, quantity, &factor, &ignored);
    return factor;
}

bool table_is_unit(const char *word)
{
    for (Quantity quantity = QUANTITY_SECONDS; quantity <= QUANTITY_FRACTION; quantity++)
        if (!isnan(unit_factor(word, quantity)))
            return true;
    return strcasecmp(word, "utc") == 0;
}

uint32_t table_column(const TableReader *table, const char *keys)
{
    for (size_t length; (length = strcspn(keys += strspn(keys, " "), " ")) > 0; keys += length)
        for (uint32_t i = 0; i < table->columns.count; i++) {
            const TableColumn *column = &table->columns.items[i];
            if (strncmp(column->key, keys, length) == 0 &&
                (!column->key[length] || (length == column->stem && table_is_unit(column->unit))))
                return i;
        }
    return NO_INDEX;
}

bool table_column_has_unit(const TableReader *table, uint32_t column, Quantity quantity)
{
    if (column >= table->columns.count)
        return false;
    const TableColumn *about = &table->columns.items[column];
    return !isnan(unit_factor(*about->unit ? about->unit : about->heading, quantity));
}

bool table_cell_is_missing(const char *cell)
{
    static const char *const words[] = {"", "-", "_", "NA", "N/A", "#N/A", "NaN", "null", "None", "Unknown"};
    for (size_t i = 0; !isdigit((unsigned char)*cell) && i < COUNT_OF(words); i++)
        if ((*cell | ' ') == (*words[i] | ' ') && strcasecmp(cell, words[i]) == 0)
            return true;
    return false;
}

const char *table_text(const TableReader *table, uint32_t column)
{
    return column < table->cells.count && !table_cell_is_missing(table->cells.items[column])
               ? table->cells.items[column]
               : NULL;
}

// The last point or comma of a number, if it cannot be one that marks thousands; else 0.
static char sure_decimal_mark(const char *number, size_t length)
{
    const char *mark = number + length;
    while (mark > number && isdigit((unsigned char)*--mark))
        continue;
    if (*mark != '.' && *mark != ',')
        return 0;
    size_t whole = (size_t)(mark - number);
    if (memchr(number, *mark, whole))
        return 0;
    return length - whole != 4 || whole > 3 || whole == 0 || *number == '0' ? *mark : 0;
}

void table_learn_spelling(TableReader *table, const char *cell)
{
    const char *number = cell + (*cell == '-');
    size_t length = strspn(number, DIGITS ".,");
    char mark = number[length] ? 0 : sure_decimal_mark(number, length);
    table->saw_decimal_point |= mark == '.';
    table->saw_decimal_comma |= mark == ',';
    Date date;
    if (!table->date_order && !mark && !date_parse(cell, DATE_ORDER_UNKNOWN, &date))
        table->date_order = date.order;
}

// Returns 0 if a lone comma may mark either decimals or thousands.
static char decimal_mark(const TableReader *table, const char *number, size_t length)
{
    char sure = sure_decimal_mark(number, length);
    const char *comma = memchr(number, ',', length), *point = memchr(number, '.', length);
    if (sure || (!comma && !point))
        return sure ? sure : '.';
    if (comma &&
        (comma != memrchr(number, ',', length) || table->saw_decimal_point > table->saw_decimal_comma))
        return '.';
    if (table->saw_decimal_comma > table->saw_decimal_point ||
        (point && point != memrchr(number, '.', length)))
        return ',';
    return comma ? 0 : '.';
}

// The bytes that mark thousands here: the mark, an apostrophe or a space, before a group of three digits.
static size_t grouping_at(const char *at, char mark)
{
    size_t length = *at == mark || *at == ' ' || *at == '\'';
    if (text_starts_with(at, "\u00a0"))
        length = 2;
    else if (text_starts_with(at, "\u202f") || text_starts_with(at, "\u2019"))
        length = 3;
    return length && strspn(at + length, DIGITS) == 3 ? length : 0;
}

// Spells the cell's number with a decimal point and no grouping. Returns false if that is in doubt.
static bool respell(const TableReader *table, const char *cell, char *plain, size_t size)
{
    size_t used = 0;
    if (*cell == '-' || *cell == '+')
        plain[used++] = *cell++;
    char decimal = decimal_mark(table, cell, strspn(cell, DIGITS ".,"));
    if (!decimal)
        return false;
    for (bool whole = true; *cell && used + 1 < size; cell++) {
        cell += whole && used ? grouping_at(cell, decimal == '.' ? ',' : '.') : 0;
        whole &= isdigit((unsigned char)*cell) != 0;
        plain[used++] = *cell == decimal ? '.' : *cell;
    }
    plain[*cell ? 0 : used] = '\0';
    return true;
}

// Most cells are a few digits, which need no strtod.
static bool read_digits(const TableReader *table, const char *cell, double *number)
{
    int64_t digits = 0, scale = 0;
    const char *at = cell;
    for (; *at && at - cell < 15; at++) {
        if (*at == '.' && !scale && at > cell && !table->saw_decimal_comma) {
            scale = 1;
        } else if (*at >= '0' && *at <= '9') {
            digits = digits * 10 + (*at - '0');
            scale *= 10;
        } else {
            return false;
        }
    }
    *number = scale ? (double)digits / (double)scale : (double)digits;
    return !*at;
}

static bool read_bare(const char *plain, double *number)
{
    char *end;
    *number = strtod(plain, &end);
    return end > plain && !*end && isfinite(*number) && !strpbrk(plain, "xX");
}

static int refuse_cell(const TableReader *table, uint32_t column, Error *error)
{
    if (column >= table->columns.count || !*table->columns.items[column].heading)
        return table_refuse(table, error, "column %u: %s", column + 1, error->message);
    return table_refuse(table, error, "%.60s: %s", table->columns.items[column].heading, error->message);
}

static double heading_factor(TableReader *table, uint32_t column, Quantity quantity)
{
    if (column >= table->columns.count)
        return NAN;
    TableColumn *about = &table->columns.items[column];
    if (about->factor == 0 || about->quantity != quantity) {
        about->quantity = quantity;
        about->factor = unit_factor(*about->unit ? about->unit : about->heading, quantity);
    }
    return about->factor;
}

int table_quantity_in(TableReader *table, uint32_t column, Quantity quantity, double bare_factor,
                      double *value, Error *error)
{
    const char *cell = table_text(table, column);
    char plain[80];
    *value = NAN;
    if (!cell)
        return 0;
    if (!read_digits(table, cell, value)) {
        if (!respell(table, cell, plain, sizeof plain)) {
            error_set(error, ERROR_INPUT, "the comma in '%.80s' may mark decimals or thousands", cell);
            return refuse_cell(table, column, error);
        }
        if (!read_bare(plain, value) || (*value < 0 && quantity != QUANTITY_NUMBER))
            return units_parse(*plain ? plain : cell, quantity, value, error) < 0
                       ? refuse_cell(table, column, error)
                       : 0;
    }
    double factor = heading_factor(table, column, quantity);
    *value *= isnan(factor) ? bare_factor : factor;
    return 0;
}

int table_quantity(TableReader *table, uint32_t column, Quantity quantity, double *value, Error *error)
{
    return table_quantity_in(table, column, quantity, 1, value, error);
}

int table_time(TableReader *table, uint32_t column, int64_t *unix_us, Error *error)
{
    const char *cell = table_text(table, column), *fault = "it is out of range";
    char plain[80];
    double number;
    *unix_us = NO_TIME;
    if (!cell)
        return 0;
    Date date = {0};
    if (read_digits(table, cell, &number) ||
        ((fault = date_parse(cell, table->date_order, &date)) && respell(table, cell, plain, sizeof plain) &&
         read_bare(plain, &number))) {
        double factor = heading_factor(table, column, QUANTITY_SECONDS);
        // A spreadsheet counts the years 2000 to 2099 as these days.
        bool may_be_day = isnan(factor) && number >= 36526 && number < 73051;
        table->saw_day_number |= may_be_day && number != floor(number);
        table->saw_other_time |= !may_be_day;
        number *= isnan(factor) ? 1 : factor;
        // As seconds, 1e11 would be in the year 5138.
        for (int i = 0; i < 3 && number >= 1e11; i++)
            number /= 1000;
        fault = fabs(number) < 1e11 ? NULL : "it is out of range";
        date = (Date){.unix_us = fault ? 0 : us_from_seconds(number), .has_zone = true};
    }
    if (fault) {
        error_set(error, ERROR_INPUT, "cannot read '%.80s': %s", cell, fault);
        return refuse_cell(table, column, error);
    }
    table->date_order = table->date_order ? table->date_order : date.order;
    table->saw_local_time |= !date.has_zone;
    *unix_us = date.unix_us;
    return 0;
}
