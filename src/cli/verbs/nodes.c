#include "report/pool/nodes.h"

#include <stdio.h>
#include <string.h>

#include "base/printable.h"
#include "cli/verb.h"
#include "format/settings/settings.h"
#include "service/metering/rig.h"
#include "service/metering/survey.h"
#include "service/pool/by_hand.h"
#include "service/pool/roll_call.h"

#define POOL_WATCH_S 1

static const Option options[] = {
    {"watch", 0, "TIME", "read every node's meter for that long (default: 1s on a pool, else not at all)"},
    {"engine", 0, "NAME", "the batch system (default: the one that is installed)"},
    {"cluster", 0, "FILE", "the settings (default: ./wattflow.yml)"},
    {0},
};

// Leaves `statuses` NULL if there is no pool to ask.
static int ask_pool(const char *engine, Settings *settings, double seconds, Survey *survey,
                    NodeStatus **statuses, Error *error)
{
    const BatchSystem *system = batch_choose(engine, error);
    if (!system)
        return engine ? -1 : 0;
    BatchSurvey pool;
    int status = system->survey(NULL, &pool, error);
    if (status == 0) {
        status =
            roll_call(system, &pool, settings, seconds > 0 ? seconds : POOL_WATCH_S, survey, statuses, error);
    } else if (!engine) {
        fprintf(stderr,
                "the pool does not answer, so its nodes' states are left out; 'wattflow doctor' says more\n");
        status = 0;
    }
    batch_survey_free(&pool);
    return status;
}

static int list(const Arguments *arguments, Settings *settings, Error *error)
{
    double seconds = 0;
    Survey survey = {0};
    NodeStatus *statuses = NULL;
    int status = arguments_positive(arguments, "watch", QUANTITY_SECONDS, &seconds, error);
    if (status == 0)
        status = ask_pool(arguments_get(arguments, "engine"), settings, seconds, &survey, &statuses, error);
    if (!statuses && settings->cluster.node_count == 0)
        settings_add_local_node(settings);
    if (status == 0 && !statuses && seconds > 0)
        status = survey_take(settings, seconds, NULL, &survey, error);
    Text text = {0};
    if (status == 0 && arguments->json)
        print_json(nodes_to_json(&settings->cluster, survey.accounts ? &survey : NULL, statuses));
    else if (status == 0)
        nodes_to_text(&settings->cluster, survey.accounts ? &survey : NULL, statuses, &text);
    print_text(&text);
    vec_free(&survey.components);
    return status;
}

// A node that can be switched has a name that is safe to print.
static void tell_change(const char *node, const char *state)
{
    fprintf(stderr, "%s: %s\n", node, state);
}

static void print_outcomes(const HandResult *result, bool on, bool as_json)
{
    Json *document = json_new_map(), *nodes = json_set(document, "nodes", json_new_list());
    Text text = {0};
    for (const Switched *node = result->nodes.items; node < result->nodes.items + result->nodes.count;
         node++) {
        Json *item = json_append(nodes, json_new_map());
        json_set(item, "name", json_new_text(node->node));
        json_set(item, "state", json_new_text(node->state));
        json_set(item, "done", json_new_bool(!node->why));
        json_set(item, "reason", json_new_text(node->why));
        text_add_printable(&text, node->node);
        text_add_format(&text, node->why ? " was not switched %s: " : " is %s", on ? "on" : "off");
        text_add_printable(&text, node->why ? node->why : "");
        text_add_char(&text, '\n');
    }
    if (as_json) {
        print_json(document);
    } else {
        fputs(text_string(&text), stdout);
        json_free(document);
    }
    vec_free(&text);
}

static int switch_nodes(const Arguments *arguments, Settings *settings, Error *error)
{
    const char *word = arguments->operands[0];
    if ((strcasecmp(word, "on") != 0 && strcasecmp(word, "off") != 0) || arguments->operand_count < 2)
        return error_set(error, ERROR_INPUT,
                         "give 'on' or 'off' and then the nodes, as in: wattflow nodes off pi-3");
    HandRequest request = {settings, arguments_get(arguments, "engine"), arguments->operands + 1,
                           strcasecmp(word, "on") == 0, tell_change};
    HandResult result;
    int status = switch_by_hand(&request, &result, error);
    if (status == 0)
        print_outcomes(&result, request.on, arguments->json);
    for (size_t i = 0; i < result.nodes.count && status == 0; i++)
        if (result.nodes.items[i].why)
            status = result.signal ? 128 + result.signal : ERROR_FAILED;
    vec_free(&result.nodes);
    return status;
}

static int run(const Arguments *arguments, Error *error)
{
    Settings *settings = settings_load(arguments_get(arguments, "cluster"), error);
    int status = settings ? (arguments->operand_count ? switch_nodes : list)(arguments, settings, error) : -1;
    settings_destroy(settings);
    return status;
}

const Verb verb_nodes = {
    .name = "nodes",
    .summary = "show, rank and switch the nodes",
    .operands = "[on|off NODE...]",
    .most_operands = SIZE_MAX,
    .description =
        "Shows each node's state, load, memory, network and watts, if there is a pool. Ranks the nodes by "
        "the\n"
        "settings' figures, shows how those of one type differ, and what it costs to take them as equal.\n"
        "\n"
        "With on or off, switches the named nodes, types or ranges, for good. A node with a job, a login or\n"
        "any other use stays on, and then the exit status is 1.",
    .example = "wattflow nodes off 'node[3-4]'",
    .options = {options},
    .run = run,
};
