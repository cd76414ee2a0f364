// Tables with their numbers and dates, and the tables of rates and of watts at each load.
#include "base/table/reader.h"
#include "format/power/load_curve.h"
#include "format/rates.h"
#include "harness.h"

static void read_every_cell(const char *path, bool may_be_cut)
{
    Error error;
    TableReader table;
    int more = table_open(&table, path, &error);
    table.may_be_cut = may_be_cut;
    while (more >= 0 && (more = table_next(&table, &error)) > 0)
        for (uint32_t column = 0; column < table.columns.count; column++) {
            int64_t unix_us;
            double value;
            table_time(&table, column, &unix_us, &error);
            table_quantity(&table, column, (column + table.line) % (QUANTITY_BYTES_S + 1), &value, &error);
            const char *text = table_text(&table, column);
            Date date;
            if (text && !date_parse(text, table.line % (DATE_MONTH_FIRST + 1), &date))
                harness_require(*date_show(date.unix_us).text, "a date can be shown");
        }
    table_close(&table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = harness_file("table", data, size);
    read_every_cell(path, size % 2);
    Error error;
    Site site = {0};
    rate_read(size % 2 ? &site.carbon : &site.price, size % 2 ? RATE_CARBON : RATE_PRICE, path, NULL, &error);
    site_free(&site);
    LoadCurve curve;
    Notes notes = {0};
    load_curve_read(&curve, path, &notes, &error);
    vec_free(&curve.points);
    notes_free(&notes);
    return 0;
}
