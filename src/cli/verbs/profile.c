#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

#include "cli/measuring.h"
#include "cli/verb.h"
#include "report/components.h"
#include "report/draft.h"
#include "report/profile/profile.h"
#include "report/summary.h"
#include "service/profile/stored.h"

enum {
    LEAST_RATE_HZ = 1,
    MOST_RATE_HZ = 10000,
};

static const Option options[] = {
    {"output", 'o', "FILE", "write the report there, and not to standard error"},
    {"tree", 0, NULL, "show call paths as a tree, and not functions as a table"},
    {"top", 0, "N", "the rows in each table (default: 20)"},
    {"rank", 0, "N", "show one MPI rank, and not all of them merged"},
    {"folded", 0, "FILE", "also write folded stacks, in microjoules, for flame-graph tools"},
    {"sample", 0, NULL, "sample through perf events, even if the program has hooks"},
    {"rate", 0, "N", "look N times a second (default: 200, or with hooks and a free core 2500)"},
    {"count", 0, "EVENT", "count instructions, cycles, cache-misses or rHEX in each region"},
    {"cluster", 0, "FILE", "the settings (default: ./wattflow.yml)"},
    {"show", 0, NULL, "run nothing: the operands are stored runs, whose profiles are added up"},
    {"task", 0, "FOLDER", "only leave the profile there, as each task of 'run --profile' does"},
    {0},
};

typedef struct {
    const Arguments *arguments;
    ProfileView view;
    Output folded;
    bool is_written;
} Showing;

static int read_view(const Arguments *arguments, ProfileView *view, Error *error)
{
    double top = (double)USUAL_PROFILE_VIEW.most, rank = ALL_RANKS;
    if (arguments_positive(arguments, "top", QUANTITY_COUNT, &top, error) < 0 ||
        arguments_quantity(arguments, "rank", QUANTITY_COUNT, &rank, error) < 0)
        return -1;
    *view =
        (ProfileView){(int32_t)fmin(rank, INT32_MAX), (size_t)top, arguments_get(arguments, "tree") != NULL};
    return 0;
}

static bool has_rank(const Profile *profile, int32_t rank)
{
    Ranks ranks = profile_ranks(profile);
    bool found = rank == ALL_RANKS;
    for (size_t i = 0; i < ranks.count; i++)
        found |= ranks.items[i] == rank;
    vec_free(&ranks);
    return found;
}

// It takes the JSON map and the text, which hold what goes before the profile.
static void write_profile(Showing *showing, const Profile *profile, Json *json, Text *text, FILE *file)
{
    if (!has_rank(profile, showing->view.rank)) {
        print_notice("the profile has no rank %d, so all of it is shown", showing->view.rank);
        showing->view.rank = ALL_RANKS;
    }
    if (showing->arguments->json) {
        profile_to_json(profile, 0, json);
        fprintf(file, "%s\n", json_to_text(json, true));
    } else {
        profile_to_text(profile, &showing->view, text);
        fputs(text_string(text), file);
    }
    if (showing->folded.file)
        profile_write_folded(profile, showing->view.rank, showing->folded.file);
    showing->is_written = true;
    json_free(json);
    vec_free(text);
}

static void write_measured(void *context, const Measured *measured, FILE *file)
{
    const Summary *summary = &measured->summary;
    Json *json = summary_to_json(summary);
    json_set(json, "exit_status", json_new_integer(measured->exit_status));
    json_set(json, "components", components_to_json(&measured->components, summary->makespan_s, 1));
    Text text = {0};
    summary_to_text(summary, &text);
    outages_to_text(&measured->components, NULL, &text);
    write_profile(context, &measured->profile, json, &text, file);
}

static int show_stored(Showing *showing, Error *error)
{
    const char *path = arguments_get(showing->arguments, "output");
    char last[] = "last";
    Profile profile;
    Output output = {.file = stdout};
    int status = profiles_of_runs(showing->arguments->operand_count ? showing->arguments->operands
                                                                    : (char *[]){last, NULL},
                                  &profile, error);
    if (status == 0 && path)
        status = draft_open(&output, path, error);
    if (status == 0)
        write_profile(showing, &profile, json_new_map(), &(Text){0}, output.file);
    profile_free(&profile);
    return status == 0 && path ? output_close(&output, 0, error) : status;
}

// The run that started it must see the task end as it really did.
static int profile_task(const MeasureRequest *request, Error *error)
{
    Measured measured;
    int status = measure(request, &measured, error), exit_status = measured.exit_status,
        number = measured.signal;
    measuring_warn("", status < 0 && exit_status ? error : &measured.mishap);
    measured_free(&measured);
    if (number) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        signal(number, SIG_DFL);
        raise(number);
    }
    return exit_status ? exit_status : status;
}

static int profile_command(Showing *showing, Error *error)
{
    const Arguments *arguments = showing->arguments;
    WatchOptions watch = {arguments_get(arguments, "sample") != NULL, 0, arguments_get(arguments, "count")};
    MeasureRequest request = {.verb = "profile",
                              .cluster_path = arguments_get(arguments, "cluster"),
                              .argv = arguments->operands,
                              .repeats = 1,
                              .work = NAN,
                              .watch = &watch,
                              .task_folder = arguments_get(arguments, "task")};
    if (arguments_positive(arguments, "rate", QUANTITY_NUMBER, &watch.rate_hz, error) < 0)
        return -1;
    if (watch.rate_hz > 0 && (watch.rate_hz < LEAST_RATE_HZ || watch.rate_hz > MOST_RATE_HZ))
        return error_set(error, ERROR_INPUT, "--rate must be from %d to %d", LEAST_RATE_HZ, MOST_RATE_HZ);
    if (arguments->operand_count == 0)
        return error_set(error, ERROR_INPUT, "profile needs a command; see 'wattflow profile --help'");
    // last(1) exists, and would be profiled without a word.
    if (arguments->operand_count == 1 && strcmp(*request.argv, "last") == 0 &&
        strcmp(request.argv[-1], "--") != 0)
        return error_set(error, ERROR_INPUT, "a stored profile is shown by 'wattflow profile --show last'");
    if (request.task_folder)
        return profile_task(&request, error);
    return measuring_run(&request, arguments_get(arguments, "output"), write_measured, showing, error);
}

static int run(const Arguments *arguments, Error *error)
{
    Showing showing = {.arguments = arguments};
    const char *folded = arguments_get(arguments, "folded");
    if (read_view(arguments, &showing.view, error) < 0 ||
        (folded && draft_open(&showing.folded, folded, error) < 0))
        return -1;
    int status = (arguments_get(arguments, "show") ? show_stored : profile_command)(&showing, error);
    if (folded && output_close(&showing.folded, showing.is_written ? 0 : -1, error) < 0 &&
        showing.is_written && status == 0)
        return -1;
    return status;
}

const Verb verb_profile = {
    .name = "profile",
    .summary = "the energy of each function and region of a program",
    .operands = "-- COMMAND...",
    .most_operands = SIZE_MAX,
    .wraps_command = true,
    .commandless_option = "show",
    .description =
        "Runs the command, with all its threads and processes, and shares the machine's energy among its\n"
        "functions. A program built with -finstrument-functions also gets exact counts of calls; any\n"
        "other is sampled. Functions that the meter cannot tell apart share by time, and it says so.",
    .example = "wattflow profile --tree -- ./heat-O0 400",
    .options = {options},
    .run = run,
};
