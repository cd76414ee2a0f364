#include "engine/slurm/requests.h"

#include <math.h>
#include <string.h>

#include "base/yaml/fields.h"
#include "batch/slurm.h"

#define REQUEST_KEYS "partition", "account", "qos", "constraint", "time_limit", "memory", "gpus"

enum {
    USUAL_MOST_JOBS = 1000
};

// It leaves what the map does not state. `map` may be NULL.
static int read_request(const Yaml *map, SlurmRequest *request, Error *error)
{
    double bytes = ldexp(request->memory_mib, 20);
    if (field_text(yaml_get(map, "partition"), &request->partition, error) < 0 ||
        field_text(yaml_get(map, "account"), &request->account, error) < 0 ||
        field_text(yaml_get(map, "qos"), &request->qos, error) < 0 ||
        field_text(yaml_get(map, "constraint"), &request->constraint, error) < 0 ||
        field_quantity(yaml_get(map, "time_limit"), QUANTITY_SECONDS, &request->time_limit_s, error) < 0 ||
        field_quantity(yaml_get(map, "memory"), QUANTITY_BYTES, &bytes, error) < 0 ||
        field_count(yaml_get(map, "gpus"), &request->gpus, error) < 0)
        return -1;
    // Slurm's own users write 4000 for megabytes, and 30 for minutes.
    if (yaml_get(map, "memory") && bytes < ldexp(1, 20))
        return fields_refuse(yaml_get(map, "memory"), error, "memory needs its unit, such as 4000M or 4G");
    const Yaml *limit = yaml_get(map, "time_limit");
    if (limit && (!limit->text[strspn(limit->text, "0123456789.")] || request->time_limit_s == 0))
        return fields_refuse(limit, error,
                             "time_limit needs its unit and must be above 0, such as 30m or 2h");
    request->memory_mib = (uint32_t)fmin(ceil(ldexp(bytes, -20)), INT32_MAX);
    return 0;
}

static int check_settings(const Yaml *slurm, Error *error)
{
    static const char *const keys[] = {REQUEST_KEYS, "max_jobs", "kinds", NULL}, *const kind_keys[] = {
                                                                                     REQUEST_KEYS, NULL};
    const Yaml *kinds = yaml_get(slurm, "kinds");
    uint32_t most = 1;
    if (slurm && (fields_check_keys(slurm, "slurm", keys, error) < 0 ||
                  read_request(slurm, &(SlurmRequest){0}, error) < 0 ||
                  field_count(yaml_get(slurm, "max_jobs"), &most, error) < 0))
        return -1;
    if (most == 0)
        return fields_refuse(yaml_get(slurm, "max_jobs"), error, "max_jobs must be at least 1");
    if (kinds && kinds->kind != YAML_MAP)
        return fields_refuse(kinds, error, "kinds must be a map from a kind of task to what it asks for");
    for (size_t i = 0; kinds && i < kinds->count; i++)
        if (fields_check_keys(&kinds->items[i], "a kind of task", kind_keys, error) < 0 ||
            read_request(&kinds->items[i], &(SlurmRequest){0}, error) < 0)
            return -1;
    return 0;
}

uint32_t slurm_most_jobs(const Yaml *slurm)
{
    uint32_t most = USUAL_MOST_JOBS;
    field_count(yaml_get(slurm, "max_jobs"), &most, &(Error){0});
    return most;
}

// What the workflow sets for the task, or else `otherwise`.
static const char *variable(const Task *task, const char *name, const char *otherwise)
{
    size_t length = strlen(name);
    for (const char *const *entry = task->setting ? task->setting->environment : NULL; entry && *entry;
         entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=' && (*entry)[length + 1])
            return *entry + length + 1;
    return otherwise;
}

SlurmRequest slurm_request(const Yaml *slurm, const Workflow *workflow, uint32_t task)
{
    const TaskNeeds *needs = &workflow->graph.needs[task];
    const Task *own = &workflow->tasks[task];
    const char *usual = getenv("SBATCH_PARTITION"), *wall_time = variable(own, "WALL_TIME", "");
    SlurmRequest request = {.partition = usual && *usual ? usual : NULL};
    Error checked;
    read_request(slurm, &request, &checked);
    if (needs->kind < workflow->graph.kind_count)
        read_request(yaml_get(yaml_get(slurm, "kinds"), workflow->graph.kind_names[needs->kind]), &request,
                     &checked);
    request.partition = variable(own, "SBATCH_PARTITION", request.partition);
    request.account = variable(own, "SBATCH_ACCOUNT", request.account);
    request.qos = variable(own, "SBATCH_QOS", request.qos);
    request.constraint = variable(own, "SBATCH_CONSTRAINT", request.constraint);
    request.time_limit = variable(own, "SBATCH_TIMELIMIT", NULL);
    request.time_limit_s = strtod(wall_time, NULL) > 0 ? strtod(wall_time, NULL) : request.time_limit_s;
    request.cores = needs->cores ? needs->cores : 1; // a sub-DAG's scripts ask for none
    request.gpus = needs->gpus ? needs->gpus : request.gpus;
    request.memory_mib = needs->memory_mib ? needs->memory_mib : request.memory_mib;
    return request;
}

// The empty name stands for the default partition.
static bool is_used(const BatchNode *node, const Names *partitions)
{
    for (uint32_t i = 0; i < partitions->list.count; i++)
        if (slurm_in_partition(node, *names_at(partitions, i) ? names_at(partitions, i) : NULL))
            return true;
    return false;
}

// Moves the nodes that are not used to `others`, and returns how many are left.
static size_t sift(BatchNode *nodes, size_t count, const Names *partitions, BatchSurvey *others)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (is_used(&nodes[i], partitions))
            nodes[kept++] = nodes[i];
        else
            vec_push(&others->nodes, nodes[i]);
    }
    return kept;
}

static void keep_stated(Cluster *cluster, const BatchSurvey *survey, bool is_listed)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < cluster->node_count; i++)
        if ((batch_survey_find(survey, cluster->nodes[i].name) != NULL) == is_listed)
            cluster->nodes[kept++] = cluster->nodes[i];
    cluster->node_count = kept;
}

int slurm_narrow(Settings *settings, const Workflow *workflow, BatchSurvey *survey, Error *error)
{
    if (check_settings(settings->slurm, error) < 0)
        return -1;
    Names partitions = {0};
    for (uint32_t task = 0; task < workflow->graph.task_count; task++) {
        if (workflow->graph.needs[task].role == ROLE_JOIN)
            continue;
        const char *partition = slurm_request(settings->slurm, workflow, task).partition;
        names_intern(&partitions, partition ? partition : "");
    }
    BatchSurvey others = {0};
    int result = 0;
    if (partitions.list.count) {
        survey->nodes.count = sift(survey->nodes.items, survey->nodes.count, &partitions, &others);
        survey->sleepers.count = sift(survey->sleepers.items, survey->sleepers.count, &partitions, &others);
        keep_stated(&settings->cluster, &others, false);
    }
    if (others.nodes.count && !survey->nodes.count && !survey->sleepers.count)
        result =
            error_set(error, ERROR_INPUT,
                      "Slurm has no node that is up in the partition '%s'; sinfo lists those that there are, "
                      "and the settings name one as 'slurm: {partition: NAME}'",
                      *names_at(&partitions, 0) ? names_at(&partitions, 0) : "(default)");
    batch_survey_free(&others);
    names_free(&partitions);
    return result;
}

int slurm_narrow_to_allocation(Settings *settings, const Workflow *workflow, BatchSurvey *survey,
                               Error *error)
{
    (void)workflow;
    Cluster *cluster = &settings->cluster;
    keep_stated(cluster, survey, true);
    for (Node *node = cluster->nodes; node < cluster->nodes + cluster->node_count; node++) {
        node->may_switch = false;
        node->power_switch = NULL;
    }
    return check_settings(settings->slurm, error);
}
