#include "unit.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/random.h"
#include "base/table/reader.h"
#include "model/condor_log.h"

static void dates_take_ordinary_spellings(void **state)
{
    (void)state;
    static const char *const same[] = {
        "2024-02-13 13:05:00",      "2024-02-13T13:05Z", "2024-02-13T15:05:00+02:00", "20240213T130500+0000",
        "2024/02/13 13:05",         "13.02.2024 13:05",  "2/13/2024 1:05 PM",         "13/02/24 13:05:00.000",
        "Tue Feb 13 13:05:00 2024", "13-Feb-2024 13:05", "February 13, 2024 1:05pm",  "02-13-24T13:05:00Z",
    };
    Date date;
    for (size_t i = 0; i < COUNT_OF(same); i++) {
        assert_null(date_parse(same[i], DATE_ORDER_UNKNOWN, &date));
        assert_int_equal(date.unix_us, 1707829500 * SECOND_US);
    }
    assert_non_null(strstr(date_parse("01/02/2024", DATE_ORDER_UNKNOWN, &date), "may come first"));
    assert_non_null(date_parse("2023-02-29", DATE_ORDER_UNKNOWN, &date));
    assert_non_null(date_parse("192.168.1.4", DATE_ORDER_UNKNOWN, &date));
    Random random = random_stream(1, 0);
    for (int i = 0; i < 10000; i++) {
        int64_t unix_us = random_below(&random, UINT32_MAX) * SECOND_US;
        assert_null(date_parse(date_show(unix_us).text, DATE_ORDER_UNKNOWN, &date));
        assert_int_equal(date.unix_us, unix_us);
    }
}

// Gives "SECONDS=WATTS " for each row, or the refusal without the file's name.
static char *read_table(const char *content)
{
    int fd = memfd_create("table", 0);
    assert_int_equal(write(fd, content, strlen(content)), strlen(content));
    char *path = text_format("/proc/self/fd/%d", fd);
    TableReader table;
    Error error;
    Text rows = {0};
    int more = table_open(&table, path, &error);
    uint32_t time = table_column(&table, "time"), power = table_column(&table, "watts power");
    while (more >= 0 && (more = table_next(&table, &error)) > 0) {
        int64_t time_us = 0;
        double watts = 0;
        if ((more = table_time(&table, time, &time_us, &error)) == 0)
            more = table_quantity(&table, power, QUANTITY_WATTS, &watts, &error);
        text_add_format(&rows, "%.0f=%g ", us_to_seconds(time_us), watts);
    }
    char *result = text_format("%s", more < 0 ? error.message + strlen(path) : text_string(&rows));
    table_close(&table);
    vec_free(&rows);
    free(path);
    close(fd);
    return result;
}

static void tables_read_alike_however_they_are_saved(void **state)
{
    (void)state;
    static const char *const same[] = {
        "time,watts\n60,1.5\n120,1200\n",
        "\xef\xbb\xbfTime;Watts\r\n60;1,5\r\n;\r\n120;1.200\r\n",
        "Rack 4, March\n\ntime\twatts\n60\t1.5\n120\t1,200",
        "sep=,\nExported,2024-01-01\n\"time\",\"watts\"\n\"60\",\"1,5\"\n120,1 200\n",
        "Power log,,\ntime,note,Power (kW)\n60,\"two\nlines, \"\"quoted\"\"\",0.0015\n120,,1.2\n",
        "# time power_mw\n1970-01-01T00:01Z 1500\n1970-01-01T00:02Z 1.2e6\n",
        "time (min)|watts|\n1|1.5 W|\ntime (min)|watts|\n2|1.2kW|\n",
        ("               time watts\n------------------- -----\n1970-01-01 00:01:00   1.5\n"
         "1970-01-01 00:02:00  1200\n"),
    };
    for (size_t i = 0; i < COUNT_OF(same); i++) {
        char *rows = read_table(same[i]);
        assert_string_equal(rows, "60=1.5 120=1200 ");
        free(rows);
    }
}

static void a_doubtful_table_names_the_line(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"time;watts\n1;1,200\n", ":2: watts: the comma in '1,200' may mark decimals or thousands"},
        {"time,watts\n1,2\n\n2,3,4\n3,5\n", ":4: the row has 3 cells, but the header has 2"},
        {"time,watts\n1,2\n2", ":3: the last row is cut short"},
        {"time,watts\n1,2\n2,\"3\n3,4\n", ":3: a quote opens here and is never closed"},
        {"time,watts\n1,oops\n2,3\n3,4\n", ":2: watts: 'oops' is not a power, such as 800W or 1.2kW"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *refusal = read_table(cases[i][0]);
        assert_string_equal(refusal, cases[i][1]);
        free(refusal);
    }
}

typedef VEC(CondorEvent) Events;

static int keep_event(void *context, const CondorEvent *event, Error *error)
{
    (void)error;
    vec_push((Events *)context, *event);
    return 0;
}

static void an_event_log_reads_alike_in_pieces_of_any_size(void **state)
{
    (void)state;
    static const char text[] = "000 (12.003.000) 12/31 23:59:50 Job submitted from host: <10.0.0.1:9618?a>\n"
                               "    DAG Node: align 1\n"
                               "...\n"
                               "001 (12.003.000) 12/31 23:59:55 Job executing on host: <10.0.0.2:9618>\n"
                               "\tSlotName: slot1_2@n2\n"
                               "...\n"
                               "005 (12.003.000) 01/01 00:00:25 Job terminated.\n"
                               "\t(0) Abnormal termination (signal 9)\n"
                               "\t\tUsr 0 00:01:02, Sys 0 00:00:03  -  Run Remote Usage\n"
                               "\t   Cpus                 :                 2         4\n"
                               "\t   Memory (MB)          :       52       100       128\n"
                               "...\n"
                               "012 (13.000.000) 01/01 00:00:26 Job was";
    for (size_t piece = 1; piece < sizeof text; piece += 7) {
        CondorLog log = {.path = "log"};
        Events events = {0};
        Error error;
        for (size_t at = 0; at < strlen(text); at += piece)
            assert_int_equal(
                condor_log_feed(&log, text + at, strnlen(text + at, piece), keep_event, &events, &error), 0);
        assert_int_equal(condor_log_end(&log, keep_event, &events, &error), 0);
        assert_true(log.in_event && log.event.line == 13);
        assert_int_equal(events.count, 3);
        const CondorEvent *seen = events.items;
        assert_true(seen && seen[0].cluster == 12 && seen[0].proc == 3 &&
                    strcmp(seen[0].dag_node, "align 1") == 0 && strcmp(seen[1].host, "n2") == 0 &&
                    strcmp(seen[1].address, "10.0.0.2") == 0 &&
                    seen[2].time_us - seen[1].time_us == 30 * SECOND_US && seen[2].exit_status == -9 &&
                    seen[2].usage.cpu_s == 65 && seen[2].cores == 4 && seen[2].memory_mib == 100);
        vec_free(&events);
        condor_log_free(&log);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dates_take_ordinary_spellings),
        cmocka_unit_test(tables_read_alike_however_they_are_saved),
        cmocka_unit_test(a_doubtful_table_names_the_line),
        cmocka_unit_test(an_event_log_reads_alike_in_pieces_of_any_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
