#include "service/setup/doctor.h"

#include <stdio.h>
#include <string.h>

#include "base/printable.h"
#include "cli/verb.h"

static const char *const result_names[] = {"works", "absent", "fixable", "broken"};

static const Option options[] = {
    {"engine", 0, "NAME", "the batch system (default: the one that is installed)"},
    {"cluster", 0, "FILE", "the settings (default: ./wattflow.yml)"},
    {0},
};

static void print_as_json(const Diagnosis *diagnosis, bool is_well)
{
    Json *document = json_new_map();
    json_set(document, "ok", json_new_bool(is_well));
    Json *checks = json_set(document, "checks", json_new_list());
    for (size_t i = 0; i < diagnosis->checks.count; i++) {
        const Check *check = &diagnosis->checks.items[i];
        Json *item = json_append(checks, json_new_map());
        json_set(item, "group", json_new_text(check->group));
        json_set(item, "subject", json_new_text(check->subject));
        json_set(item, "result", json_new_text(result_names[check->result]));
        json_set(item, "detail", json_new_text(check->detail));
    }
    print_json(document);
}

static void print_as_text(const Diagnosis *diagnosis)
{
    Text text = {0};
    for (size_t i = 0; i < diagnosis->checks.count; i++) {
        const Check *check = &diagnosis->checks.items[i];
        if (i == 0 || strcmp(check->group, check[-1].group) != 0)
            text_add_format(&text, "%s%s\n", i ? "\n" : "", check->group);
        text_add_format(&text, "  %-8s ", result_names[check->result]);
        text_add_printable(&text, check->subject);
        text_add(&text, ": ");
        text_add_printable(&text, check->detail);
        text_add_char(&text, '\n');
    }
    print_text(&text);
}

static void tell_pulse(const char *node)
{
    fprintf(stderr, "loading %s in pulses, to see whether its switch's watts follow\n", node);
}

static int run(const Arguments *arguments, Error *error)
{
    DoctorRequest request = {arguments_get(arguments, "cluster"), arguments_get(arguments, "engine"),
                             tell_pulse};
    Diagnosis diagnosis;
    int result = doctor_examine(&request, &diagnosis, error);
    bool is_well = true;
    for (size_t i = 0; i < diagnosis.checks.count; i++)
        is_well &= diagnosis.checks.items[i].result != CHECK_BROKEN;
    if (result == 0 && arguments->json)
        print_as_json(&diagnosis, is_well);
    else if (result == 0)
        print_as_text(&diagnosis);
    vec_free(&diagnosis.checks);
    arena_free(&diagnosis.arena);
    return result < 0 ? -1 : (is_well ? 0 : ERROR_FAILED);
}

const Verb verb_doctor = {
    .name = "doctor",
    .summary = "what can be measured and changed here, and how to mend the rest",
    .operands = "",
    .description =
        "Tries this machine's meters and levers, the pool, this account's rights, and every node's meter\n"
        "and switch. It switches nothing, but may load an idle node for half a minute to verify its port.\n"
        "The exit status is 1 if something that the settings ask for does not work.",
    .example = "wattflow doctor --cluster lab.yml",
    .options = {options},
    .run = run,
};
