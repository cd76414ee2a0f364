// What `serve` keeps of users' jobs stays within its size, and loses none of their totals.
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "service/serve/usage.h"
#include "unit.h"

enum {
    HOURS = 24 * 200,
    MOST_BYTES = 40000
};

static void totals_outlast_any_number_of_merges(void **state)
{
    (void)state;
    static const char *const users[] = {"ada", "b\"o\n", ""};
    char path[] = "/tmp/wattflow-usage-XXXXXX";
    int fd = mkstemp(path);
    const char torn[] = "\n{\"from_unix_s\":17";
    assert_true(write(fd, torn, sizeof torn - 1) > 0);
    close(fd);
    double began_s = 1700006400, ended_s = began_s + 3600.0 * HOURS; // at midnight
    for (int hour = 0; hour < HOURS; hour++) {
        UsageTable table = {0};
        struct stat file;
        for (size_t i = 0; i < COUNT_OF(users); i++)
            usage_add(
                &table,
                (UsageRow){began_s + 3600 * hour, began_s + 3600 * (hour + 1), users[i], "lab", 1, 3600, 7},
                0);
        assert_int_equal(usage_append(path, &table, MOST_BYTES, &(Error){0}), 0);
        assert_true(stat(path, &file) == 0 && file.st_size <= MOST_BYTES);
        usage_free(&table);
    }
    UsageTable kept = {0};
    double jobs = 0, energy_j = 0, jobs_of_last_week = 0;
    assert_int_equal(usage_read(path, &kept, &(Error){0}), 0);
    for (size_t i = 0; i < kept.rows.count; i++) {
        const UsageRow *row = &kept.rows.items[i];
        jobs += row->jobs;
        energy_j += strcmp(row->user, users[1]) == 0 ? row->energy_j : 0;
        jobs_of_last_week += row->from_unix_s >= ended_s - 7 * 86400 ? row->jobs : 0;
    }
    assert_true(jobs == 3 * HOURS && energy_j == 7 * HOURS && jobs_of_last_week == 3 * 7 * 24);
    usage_free(&kept);
    unlink(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(totals_outlast_any_number_of_merges)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
