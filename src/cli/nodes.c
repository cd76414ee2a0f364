#include "report/nodes.h"

#include <stdio.h>

#include "cli/choices.h"
#include "format/settings.h"
#include "service/metering/rig.h"
#include "service/survey.h"

static const Option options[] = {
    {"watch", 0, "TIME", "also read every node's meter for that long"},
    {"cluster", 0, "FILE", "the settings (default: ./wattflow.yml)"},
    {0},
};

static int run(const Arguments *arguments, Error *error)
{
    double seconds = 0;
    if (arguments_positive(arguments, "watch", QUANTITY_SECONDS, &seconds, error) < 0)
        return -1;
    Settings *settings = settings_load(arguments_get(arguments, "cluster"), error);
    if (!settings)
        return -1;
    if (settings->cluster.node_count == 0)
        settings_add_local_node(settings);
    Survey survey = {0};
    int status = seconds > 0 ? survey_take(settings, seconds, &survey, error) : 0;
    Text text = {0};
    if (status == 0 && arguments->json)
        print_json(nodes_to_json(&settings->cluster, seconds > 0 ? &survey : NULL));
    else if (status == 0)
        nodes_to_text(&settings->cluster, seconds > 0 ? &survey : NULL, &text);
    fputs(text_string(&text), stdout);
    vec_free(&text);
    vec_free(&survey.components);
    settings_destroy(settings);
    return status;
}

const Verb verb_nodes = {
    .name = "nodes",
    .summary = "rank the nodes by idle power and by work a joule",
    .operands = "",
    .description =
        "Ranks the nodes by the settings' figures, shows how those of one type differ, and what it costs\n"
        "to take them as equal. A node whose watts are not known is not ranked.",
    .example = "wattflow nodes --cluster lab.yml --watch 10s",
    .options = {options},
    .run = run,
};
