#include "service/stored/report.h"

#include <fnmatch.h>
#include <string.h>

#include "base/dates.h"
#include "base/printable.h"
#include "cli/site.h"
#include "report/draft.h"
#include "report/page/page.h"
#include "service/stored/owners.h"

static const Option options[] = {
    {"html", 0, NULL, "also write a page with charts, which needs no network"},
    {"output", 'o', "FILE", "where the page goes (default: wattflow-RUN.html)"},
    {"simulate", 0, NULL, "simulate other schedules, however large the run"},
    {"quick", 0, NULL, "simulate none"},
    {"by", 0, "user|account", "total a pool's jobs instead, from serve and from imported accounts"},
    {"since", 0, "DATE", "with --by: count from then on"},
    {0},
};

typedef struct {
    const char *run, *page_path;
    bool wants_page;
    SimulateWhen when;
} Request;

static bool names_a_page(const char *operand)
{
    return text_ends_with(operand, ".html") || text_ends_with(operand, ".htm");
}

// People write "--html out.html", so such an operand is the page.
static int read_request(Request *request, const Arguments *arguments, Error *error)
{
    bool always = arguments_get(arguments, "simulate"), never = arguments_get(arguments, "quick");
    *request = (Request){.page_path = arguments_get(arguments, "output"),
                         .when = always  ? SIMULATE_ALWAYS
                                 : never ? SIMULATE_NEVER
                                         : SIMULATE_IF_QUICK};
    request->wants_page = request->page_path || arguments_get(arguments, "html");
    if (always && never)
        return error_set(error, ERROR_INPUT, "--simulate cannot go with --quick");
    for (char **operand = arguments->operands; *operand; operand++) {
        const char **place =
            request->wants_page && names_a_page(*operand) ? &request->page_path : &request->run;
        if (*place)
            return error_set(error, ERROR_INPUT, "unexpected argument '%s'; see 'wattflow report --help'",
                             *operand);
        *place = *operand;
    }
    if (request->page_path && fnmatch("@(-|*.@(txt|md|json|csv|pdf|png|svg))", request->page_path,
                                      FNM_EXTMATCH | FNM_CASEFOLD) == 0)
        return error_set(error, ERROR_INPUT,
                         "-o names the page, which is an .html file; text and --json go to standard output");
    request->run = request->run ? request->run : "last";
    return 0;
}

static void print_report(const Report *report, const char *page_path, bool as_json)
{
    if (as_json) {
        Json *json = report_to_json(report, SIZE_MAX);
        json_set(json, "page", json_new_text(page_path));
        print_json(json);
        return;
    }
    Text text = {0};
    report_to_text(report, &text);
    if (page_path) {
        text_add(&text, "\nPage    ");
        text_add_printable(&text, page_path);
        text_add_char(&text, '\n');
    }
    print_text(&text);
}

static int write_page_and_print(Report *report, const Request *request, bool as_json, Error *error)
{
    char *path = request->page_path ? text_format("%s", request->page_path)
                                    : text_format("wattflow-%s.html", report->view.summary->run);
    Output output;
    int status = draft_open(&output, path, error);
    if (status == 0) {
        report_find_alternatives(report, request->when);
        status = output_close(&output, page_write(report, output.file, error), error);
    }
    if (status == 0)
        print_report(report, path, as_json);
    free(path);
    return status;
}

static int report_owners(const Arguments *arguments, Error *error)
{
    const char *by = arguments_get(arguments, "by"), *since = arguments_get(arguments, "since");
    Date date = {.unix_us = NO_TIME};
    const char *fault = since ? date_parse(since, DATE_ORDER_UNKNOWN, &date) : NULL;
    if (!by || (strcasecmp(by, "user") != 0 && strcasecmp(by, "account") != 0))
        return error_set(error, ERROR_INPUT, "a pool is totalled with --by user or --by account");
    if (fault)
        return error_set(error, ERROR_INPUT, "--since '%s': %s", since, fault);
    if (arguments->operand_count > 1 || arguments_get(arguments, "html") ||
        arguments_get(arguments, "output"))
        return error_set(error, ERROR_INPUT, "--by takes at most one run, and writes no page");
    OwnersRequest request = {arguments->operands[0], strcasecmp(by, "account") == 0, date.unix_us};
    Site site = {0};
    OwnerTotals totals = {0};
    Text text = {0};
    int status =
        site_from_arguments(&site, arguments, error) < 0 ? -1 : owners_total(&request, &site, &totals, error);
    if (status == 0 && arguments->json)
        print_json(owner_totals_to_json(&totals, &site));
    else if (status == 0)
        owner_totals_to_text(&totals, &site, &text);
    print_text(&text);
    owner_totals_free(&totals);
    site_free(&site);
    return status;
}

static int run(const Arguments *arguments, Error *error)
{
    if (arguments_get(arguments, "by") || arguments_get(arguments, "since"))
        return report_owners(arguments, error);
    Request request;
    Site site = {0};
    Report report = {0};
    int status = read_request(&request, arguments, error);
    if (status == 0)
        status = site_from_arguments(&site, arguments, error);
    if (status == 0)
        status = report_open(&report, request.run, &site, error);
    if (status == 0 && request.wants_page) {
        status = write_page_and_print(&report, &request, arguments->json, error);
    } else if (status == 0) {
        report_find_alternatives(&report, request.when);
        print_report(&report, NULL, arguments->json);
    }
    report_close(&report);
    site_free(&site);
    return status;
}

const Verb verb_report = {
    .name = "report",
    .summary = "show what a run cost, where the energy went, and what would save",
    .operands = "[RUN]",
    .most_operands = 2,
    .description = "Reports on a stored or live run.\n" RUN_HELP,
    .example = "wattflow report last --html --carbon 230 --price 0.28 --currency EUR",
    .options = {options, site_options},
    .run = run,
};
