#include <stdio.h>
#include <string.h>

#include "cli/site.h"
#include "report/contrast.h"
#include "report/profile/profile.h"
#include "service/stored/report.h"

static void print_contrast(const Report *runs, bool as_json)
{
    Contrast contrast = contrast_make(&runs[0], &runs[1]);
    Text text = {0};
    const Profile *before = &runs[0].profile, *after = &runs[1].profile;
    if (as_json) {
        Json *json = contrast_to_json(&contrast);
        json_set(json, "profile",
                 profile_is_empty(before) || profile_is_empty(after)
                     ? NULL
                     : profiles_compare_to_json(before, after));
        print_json(json);
    } else {
        contrast_to_text(&contrast, &text);
        profiles_compare_to_text(before, after, &text);
    }
    print_text(&text);
    contrast_free(&contrast);
}

static int run(const Arguments *arguments, Error *error)
{
    char *const *operands = arguments->operands;
    size_t count = arguments->operand_count;
    if (count == 1 && strcmp(operands[0], "last") == 0)
        return error_set(error, ERROR_INPUT, "name the run to set beside the last, such as 'previous'");
    const char *names[] = {count > 0 ? operands[0] : "previous", count > 1 ? operands[1] : "last"};
    Site site = {0};
    Report runs[2] = {0};
    int status = site_from_arguments(&site, arguments, error);
    for (size_t i = 0; status == 0 && i < COUNT_OF(runs); i++)
        status = report_open(&runs[i], names[i], &site, error);
    if (status == 0)
        print_contrast(runs, arguments->json);
    report_close(&runs[0]);
    report_close(&runs[1]);
    site_free(&site);
    return status;
}

const Verb verb_compare = {
    .name = "compare",
    .summary = "set two runs side by side, and show what moved",
    .operands = "[RUN [RUN]]",
    .most_operands = 2,
    .description =
        "Compares any two runs, real, simulated, imported or measured. Each change is from the first to the\n"
        "second, which are 'previous' and 'last' by default.",
    .example = "wattflow compare previous last",
    .options = {site_options},
    .run = run,
};
