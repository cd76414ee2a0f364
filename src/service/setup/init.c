#include "service/setup/init.h"

#include <sys/stat.h>

#include "base/printable.h"
#include "format/settings/write.h"
#include "report/draft.h"
#include "service/pool/census.h"

static const char head[] = "# Settings for wattflow. 'wattflow doctor' tests them.\n"
                           "\n"
                           "# By default, the least energy that takes at most 5% longer. Others: deadline, "
                           "budget, save, power_cap.\n"
                           "# goal: {slowdown: 20%}\n"
                           "\n"
                           "types:\n";

static const char advice[] =
    "    # Watts are assumed until you state them, or measure them with 'wattflow calibrate'.\n"
    "    # idle_watts: %g\n"
    "    # busy_watts: %g\n"
    "    # boot_seconds: 120      # corrected by each real boot\n"
    "    # boot_watts: %g\n"
    "    # shutdown_seconds: 30   # from its last answer until its power may be cut\n"
    "    # shutdown_watts: %g\n";

static const char devices[] =
    "    #\n"
    "    # Only a node with a switch is ever switched. Other kinds: ipmi, redfish, shelly, tasmota,\n"
    "    # wake-on-lan and command. Each node then adds its own port, as below.\n"
    "    # meter: {kind: snmp, preset: netgear-gs110tp, host: 192.0.2.1}\n"
    "    # switch:\n"
    "    #   kind: snmp\n"
    "    #   preset: netgear-gs110tp\n"
    "    #   host: 192.0.2.1\n"
    "    #   community_file: switch.secret\n"
    "    #   shell: ssh -o BatchMode=yes {name} sh   # to look for logins, and to run the halt\n"
    "    #   halt: sudo poweroff\n";

static void add_type(Text *text, const Cluster *cluster, const Node *first, const BatchSurvey *survey)
{
    const char *model = batch_survey_find(survey, first->name)->model;
    text_add(text, "  ");
    settings_add_quoted(text, cluster->type_names[first->type]);
    text_add(text, *model ? ":   # " : ":");
    text_add_printable(text, model);
    text_add_format(text, "\n    cores: %u\n", first->cores);
    if (first->gpus)
        text_add_format(text, "    gpus: %u\n", first->gpus);
    text_add_format(text, advice, first->idle_watts, first->busy_watts, first->busy_watts, first->idle_watts);
    if (survey->saves_power)
        text_add(text, "    #\n    # Slurm's own power saving is set up, so switch nodes through it:\n"
                       "    # switch: {kind: slurm}\n");
    else if (first->type == 0)
        text_add(text, devices);
}

static void add_node(Text *text, const Cluster *cluster, const Node *node, const BatchSurvey *survey)
{
    const char *mac = batch_survey_find(survey, node->name)->mac;
    text_add(text, "  - name: ");
    settings_add_quoted(text, node->name);
    text_add(text, *mac ? "   # " : "");
    text_add_printable(text, mac);
    text_add(text, "\n    type: ");
    settings_add_quoted(text, cluster->type_names[node->type]);
    text_add_char(text, '\n');
    if (node->memory_mib)
        text_add_format(text, "    memory: %uMiB\n", node->memory_mib);
    if (batch_is_manager(survey, node->name))
        text_add(text, "    never_off: true   # the pool cannot do without it\n");
    else if (node == cluster->nodes)
        text_add(text, "    # meter: {port: 1}\n    # switch: {port: 1}\n    # never_off: true\n");
}

static int write_file(const char *path, const Cluster *cluster, const BatchSurvey *survey, Error *error)
{
    Output output;
    if (draft_open(&output, path, error) < 0)
        return -1;
    Text text = {0};
    text_add(&text, head);
    // Types are numbered in the order of their first nodes.
    uint32_t types = 0;
    for (const Node *node = cluster->nodes; node < cluster->nodes + cluster->node_count; node++) {
        if (node->type == types) {
            add_type(&text, cluster, node, survey);
            types++;
        }
    }
    text_add(&text, "\n# Those that were up. Add any that were off.\nnodes:\n");
    for (const Node *node = cluster->nodes; node < cluster->nodes + cluster->node_count; node++)
        add_node(&text, cluster, node, survey);
    fputs(text_string(&text), output.file);
    vec_free(&text);
    return output_close(&output, 0, error);
}

int init_settings(const InitRequest *request, InitResult *result, Error *error)
{
    struct stat old;
    if (!request->replaces && stat(request->path, &old) == 0 && S_ISREG(old.st_mode))
        return error_set(error, ERROR_INPUT,
                         "%s is there already; name another with -o, or add --force to replace it",
                         request->path);
    const BatchSystem *system = batch_choose(request->engine, error);
    if (!system)
        return -1;
    BatchSurvey survey;
    Settings settings = {.retries = 0};
    int status = system->survey(NULL, &survey, error) < 0 ? error_prefix(error, "cannot reach the pool") : 0;
    if (status == 0 && census_merge(&settings, &survey) == 0)
        status = error_set(error, ERROR_FAILED, "the pool has no node that is up");
    if (status == 0)
        status = write_file(request->path, &settings.cluster, &survey, error);
    *result = (InitResult){system->name, settings.cluster.node_count, settings.cluster.type_count};
    arena_free(&settings.arena);
    batch_survey_free(&survey);
    return status;
}
