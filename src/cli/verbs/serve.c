#include "service/serve/serve.h"

#include <stdio.h>

#include "cli/verb.h"

static const Option options[] = {
    {"cluster", 0, "FILE", "the settings, with the nodes (default ./wattflow.yml)"},
    {"engine", 0, "NAME", "htcondor or slurm (default: the one that is installed)"},
    {"advise", 0, NULL, "switch nothing, whatever the settings say"},
    {"once", 0, NULL, "look at the pool once, switch nothing, and end"},
    {0},
};

static void tell(void *context, const char *sentence)
{
    (void)context;
    print_notice("%s", sentence);
}

static int run(const Arguments *arguments, Error *error)
{
    ServeRequest request = {.cluster_path = arguments_get(arguments, "cluster"),
                            .engine = arguments_get(arguments, "engine"),
                            .advises = arguments_get(arguments, "advise") != NULL,
                            .looks_once = arguments_get(arguments, "once") != NULL,
                            .tell = tell};
    Served served;
    if (serve_pool(&request, &served, error) < 0)
        return -1;
    Text text = {0};
    if (arguments->json)
        print_json(served_to_json(&served));
    else
        served_to_text(&served, &text);
    print_text(&text);
    return 0;
}

const Verb verb_serve = {
    .name = "serve",
    .summary = "look after a whole pool: wake nodes for anybody's jobs, and let idle ones sleep",
    .operands = "",
    .description =
        "Watches an HTCondor or Slurm pool until it is stopped. It only advises, until the settings have\n"
        "'serve: {switching: true}'. SIGHUP reloads them. Ctrl-C puts the nodes back; after SIGTERM they\n"
        "wait a minute for a new serve.",
    .example = "wattflow serve --once",
    .options = {options},
    .run = run,
};
