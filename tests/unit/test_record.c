// The parts of the record that no command can reach: every bit of the encoding, torn frames, and reboots.
#include "unit.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/random.h"
#include "base/system/boot.h"
#include "record/checkpoints.h"
#include "record/encoding.h"
#include "record/journal.h"

static BootId boot = {"first"};
static char path[] = "/tmp/wattflow-test-XXXXXX";

// Takes the place of the real one.
BootId boot_id(void)
{
    return boot;
}

static int make_file(void **state)
{
    (void)state;
    memcpy(path + strlen(path) - 6, "XXXXXX", sizeof "XXXXXX");
    return close(mkstemp(path));
}

static int remove_file(void **state)
{
    (void)state;
    return unlink(path);
}

static uint32_t any_index(Random *random)
{
    return random_below(random, 4) ? (uint32_t)random_next(random) >> random_below(random, 32) : NO_INDEX;
}

static double any_figure(Random *random)
{
    const double special[] = {NAN, INFINITY, -0.0, 0x1p-1074};
    return random_below(random, 2) ? special[random_below(random, 4)] : exp(30 * random_normal(random));
}

static void steps_come_back_bit_for_bit(void **state)
{
    (void)state;
    Random random = random_stream(1, 0);
    Bytes bytes = {0};
    Observations seen = {0};
    Decisions decided = {0};
    for (int round = 0; round < 2000; round++) {
        int64_t now_us = (int64_t)(random_next(&random) >> 20);
        Observation one = {
            now_us - any_index(&random),
            (uint16_t)any_index(&random),
            (uint16_t)any_index(&random),
            (int32_t)any_index(&random),
            any_index(&random),
            any_index(&random),
            any_index(&random),
            {{any_figure(&random), any_figure(&random), any_figure(&random), any_figure(&random)}}};
        Finding finding = {any_index(&random), any_index(&random),  any_index(&random),
                           any_index(&random), any_figure(&random), any_figure(&random)};
        Action action = {(uint16_t)any_index(&random), (uint16_t)any_index(&random),
                         any_index(&random),           any_index(&random),
                         any_index(&random),           any_index(&random),
                         any_index(&random),           any_index(&random),
                         (int32_t)any_index(&random),  any_figure(&random)};
        int64_t next_us = round % 2 ? NEVER_US : now_us + any_index(&random);
        bytes.count = 0;
        observations_encode(&bytes, now_us, &(Observations){&one, 1, 1});
        decisions_encode(&bytes, now_us, &(Decisions){{&finding, 1, 1}, {&action, 1, 1}, next_us});

        for (size_t cut = 2; cut-- > 0;) {
            Decoder from = {bytes.items, bytes.items + bytes.count - cut, false};
            observations_decode(&from, now_us, &seen);
            decisions_decode(&from, now_us, &decided);
            assert_int_equal(from.broken, cut > 0);
        }
        assert_memory_equal(seen.items, &one, offsetof(Observation, node) + sizeof one.node);
        assert_memory_equal(&seen.items->usage, &one.usage, sizeof one.usage);
        assert_memory_equal(decided.findings.items, &finding, sizeof finding);
        assert_memory_equal(decided.actions.items, &action, sizeof action);
        assert_int_equal(decided.next_step_us, next_us);
    }
    vec_free(&bytes);
    vec_free(&seen);
    vec_free(&decided.findings);
    vec_free(&decided.actions);
}

static void a_journal_cut_anywhere_gives_its_whole_frames(void **state)
{
    (void)state;
    Error error;
    Journal writer, reader;
    uint64_t ends[5];
    assert_int_equal(journal_open(&writer, path, O_RDWR | O_CREAT, &error), 0);
    uint64_t start = writer.offset;
    for (uint64_t i = 0; i < COUNT_OF(ends); i++) {
        put_unsigned(&writer.pending, i << (10 * i));
        assert_int_equal(journal_flush(&writer, &error), 0);
        ends[i] = writer.offset;
    }
    for (uint64_t size = writer.offset; size >= start; size--) {
        assert_int_equal(truncate(path, (off_t)size), 0);
        assert_int_equal(journal_open(&reader, path, O_RDONLY, &error), 0);
        Decoder frame;
        for (uint64_t i = 0; i < COUNT_OF(ends) && ends[i] <= size; i++) {
            assert_int_equal(journal_read(&reader, &frame, &error), 1);
            assert_int_equal(get_unsigned(&frame), i << (10 * i));
        }
        assert_int_equal(journal_read(&reader, &frame, &error), 0);
        journal_close(&reader);
    }
    journal_close(&writer);
}

static void a_reboot_voids_successes_that_were_never_synced(void **state)
{
    (void)state;
    const struct {
        BootId boot;
        CheckpointState expected;
    } runs[] = {{{"first"}, CHECKPOINT_SUCCEEDED},
                {{"second"}, CHECKPOINT_OUTDATED},
                {{"second"}, CHECKPOINT_OUTDATED}};
    Error error;
    int folder = open("/tmp", O_RDONLY | O_DIRECTORY);
    Checkpoints *log = checkpoints_open(path, folder, false, &error);
    assert_int_equal(checkpoints_begin(log, "one", false, &error), 0);
    checkpoints_add(log, &(Checkpoint){.key = 7, .state = CHECKPOINT_SUCCEEDED});
    assert_int_equal(checkpoints_flush(log, &error), 0);
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        checkpoints_close(log);
        boot = runs[i].boot;
        log = checkpoints_open(path, folder, false, &error);
        assert_int_equal(checkpoints_find(log, 7)->state, runs[i].expected);
        assert_int_equal(checkpoints_doubt(log, ANY_TIME), runs[i].expected == CHECKPOINT_OUTDATED);
        assert_int_equal(checkpoints_begin(log, "next", true, &error), 0);
    }
    checkpoints_close(log);
    close(folder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_come_back_bit_for_bit),
        cmocka_unit_test_setup_teardown(a_journal_cut_anywhere_gives_its_whole_frames, make_file,
                                        remove_file),
        cmocka_unit_test_setup_teardown(a_reboot_voids_successes_that_were_never_synced, make_file,
                                        remove_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
