#include "unit.h"

#include <string.h>

#include "base/random.h"
#include "base/text.h"
#include "base/units.h"
#include "format/settings/settings.h"

static void quantities_take_ordinary_spellings(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        Quantity quantity;
        double value;
    } cases[] = {
        {"90", QUANTITY_SECONDS, 90},
        {"90m", QUANTITY_SECONDS, 5400},
        {"1h30m", QUANTITY_SECONDS, 5400},
        {" 1 H 30 min ", QUANTITY_SECONDS, 5400},
        {"01:30:00", QUANTITY_SECONDS, 5400},
        {"1-00:00:01.5", QUANTITY_SECONDS, 86401.5},
        {"250ms", QUANTITY_SECONDS, 0.25},
        {"1.5 hours", QUANTITY_SECONDS, 5400},
        {"2.5kWh", QUANTITY_JOULES, 9e6},
        {"2,5 KWH", QUANTITY_JOULES, 9e6},
        {"3mJ", QUANTITY_JOULES, 0.003},
        {"3MJ", QUANTITY_JOULES, 3e6},
        {"1.2kW", QUANTITY_WATTS, 1200},
        {"350mW", QUANTITY_WATTS, 0.35},
        {"1e3", QUANTITY_WATTS, 1000},
        {"512M", QUANTITY_BYTES, 0x1p29},
        {"16 gb", QUANTITY_BYTES, 0x1p34},
        {"5%", QUANTITY_FRACTION, 0.05},
        {"0.05", QUANTITY_FRACTION, 0.05},
        {"150 %", QUANTITY_FRACTION, 1.5},
        {"1Gbit/s", QUANTITY_BYTES_S, 1.25e8},
        {"100MB/s", QUANTITY_BYTES_S, 1e8},
        {"4", QUANTITY_COUNT, 4},
        {"0,125", QUANTITY_NUMBER, 0.125},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error error;
        double value = NAN;
        if (units_parse(cases[i].text, cases[i].quantity, &value, &error) < 0 || value != cases[i].value)
            fail_msg("'%s' gave %.17g", cases[i].text, value);
    }
}

static void bad_quantities_name_the_cause(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        Quantity quantity;
        const char *cause;
    } cases[] = {
        {"", QUANTITY_NUMBER, "a number"},         {"-4", QUANTITY_COUNT, "at least 0"},
        {"1.5", QUANTITY_COUNT, "whole"},          {"4294967296", QUANTITY_COUNT, "too large"},
        {"nan", QUANTITY_WATTS, "a power"},        {"0x10", QUANTITY_WATTS, "a power"},
        {"1e999", QUANTITY_WATTS, "too large"},    {"5kWh", QUANTITY_WATTS, "a power"},
        {"1,500", QUANTITY_JOULES, "thousands"},   {"10:30", QUANTITY_SECONDS, "hours and minutes"},
        {"1h30", QUANTITY_SECONDS, "a duration"},  {"30m1h", QUANTITY_SECONDS, "a duration"},
        {"1:99:00", QUANTITY_SECONDS, "duration"}, {"5", QUANTITY_FRACTION, "could be a factor"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error error = {0};
        double value;
        if (units_parse(cases[i].text, cases[i].quantity, &value, &error) == 0 ||
            !strstr(error.message, cases[i].cause))
            fail_msg("'%s' gave '%s'", cases[i].text, error.message);
    }
}

static void quantities_are_shown_in_three_digits(void **state)
{
    (void)state;
    assert_string_equal(units_show(999.7, QUANTITY_JOULES).text, "1.00 kJ");
    assert_string_equal(units_show(0.0421, QUANTITY_JOULES).text, "42.1 mJ");
    assert_string_equal(units_show(3599.7, QUANTITY_SECONDS).text, "1h 00m");
    assert_string_equal(units_show(30 * 86400 - 60, QUANTITY_SECONDS).text, "30d 00h");
    assert_string_equal(units_show(125, QUANTITY_SECONDS).text, "2m 05s");
    assert_string_equal(units_show(0x1p29, QUANTITY_BYTES).text, "512 MiB");
    assert_string_equal(units_show(1234567, QUANTITY_COUNT).text, "1,234,567");
    assert_string_equal(units_show(0.05, QUANTITY_FRACTION).text, "5%");
    assert_string_equal(units_show(NAN, QUANTITY_WATTS).text, "unknown");
}

static Settings *parsed(const char *text)
{
    Error error;
    Settings *settings = settings_parse("test.yml", text, &error);
    if (!settings)
        fail_msg("%s in:\n%s", error.message, text);
    return settings;
}

static void a_node_overrides_its_type_and_gets_its_own_address(void **state)
{
    (void)state;
    Settings *settings =
        parsed("types: {pi: {cores: 4, speed: 2, idle_watts: 3, busy_watts: 6,\n"
               "             meter: {kind: snmp, host: '{name}-poe'}, switch: {kind: snmp}}}\n"
               "nodes:\n"
               "- {name: 'pi[08-10,12].lab', type: pi, idle_watts: 4, meter: {port: '[1-4]'}}\n"
               "- {name: head, type: pi, speed: ~, meter: ~, never_off: yes}\n");
    const Node *nodes = settings->cluster.nodes;
    assert_int_equal(settings->cluster.node_count, 5);
    assert_string_equal(nodes[1].name, "pi09.lab");
    assert_true(nodes[3].idle_watts == 4 && nodes[3].busy_watts == 6 && nodes[3].may_switch);
    assert_string_equal(yaml_get(nodes[3].meter, "host")->text, "pi12.lab-poe");
    assert_string_equal(yaml_get(nodes[3].meter, "port")->text, "4");
    assert_true(isnan(nodes[4].speed) && !nodes[4].meter && !nodes[4].may_switch);
    settings_destroy(settings);
}

static void written_settings_read_back_exactly_without_secrets(void **state)
{
    (void)state;
    Random random = random_stream(1, 0);
    for (int round = 0; round < 300; round++) {
        double idle = 100 * random_unit(&random), load = random_unit(&random),
               percent = 400 * random_unit(&random);
        char *text =
            text_format("goal: {slowdown: %.17g%%, deadline: 1h}\nfaults: [{node: 'a\"b', at: 5}]\nnodes:\n"
                        "- {name: 'n\u00e9 \"x\": [1-2]', cores: 3, memory: 3G, idle_watts: %.17g, "
                        "busy_watts: 500, speed: %.17g,\n"
                        "   task_speed: {'k #': 0.1}, curve: {%.17g: 222.2}, meter: {kind: redfish, url: "
                        "'https://u:hush@x'},\n"
                        "   frequency_steps: [{mhz: 700, busy_watts: 300}, {mhz: 2100, busy_watts: 500}]}\n",
                        percent, idle, load, load);
        Settings *first = parsed(text);
        char *written = settings_to_text(first);
        Settings *second = parsed(written);
        char *rewritten = settings_to_text(second);
        const Node *node = &second->cluster.nodes[1];
        assert_string_equal(written, rewritten);
        assert_null(strstr(written, "hush"));
        assert_true(second->goal.slowdown == percent / 100 && node->idle_watts == idle &&
                    node->speed == load);
        assert_true(node->curve[1].load == load && node->steps[1].speed == 700.0 / 2100);
        free(text);
        free(written);
        free(rewritten);
        settings_destroy(first);
        settings_destroy(second);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantities_take_ordinary_spellings),
        cmocka_unit_test(bad_quantities_name_the_cause),
        cmocka_unit_test(quantities_are_shown_in_three_digits),
        cmocka_unit_test(a_node_overrides_its_type_and_gets_its_own_address),
        cmocka_unit_test(written_settings_read_back_exactly_without_secrets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
