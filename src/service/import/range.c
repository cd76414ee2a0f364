#include "service/import/study.h"

// From the cores of a small board to those of a hot server. docs/reference/importing.md explains these.
#define LEAST_IDLE_WATTS_A_CORE 0.5
#define LEAST_WATTS_A_BUSY_CORE 0.5
#define MOST_IDLE_WATTS_A_CORE 5.0
#define MOST_WATTS_A_BUSY_CORE 15.0
#define MOST_IDLE_WATTS_A_SERVER 200.0
// What the upper end takes where the log is silent.
#define MOST_CORES_A_JOB 8.0
#define LEAST_CORES_A_SERVER 8.0

void range_add(Range *range, const Running *running)
{
    const Job *job = &running->job;
    double seconds = us_to_seconds(job->end_us - job->start_us) * running->node_count;
    double cores = running->each.cores, most_cores = job->cores ? cores : fmax(cores, MOST_CORES_A_JOB);
    bool knows_load = !isnan(job->usage.cpu_s);
    range->least_j += seconds * (LEAST_IDLE_WATTS_A_CORE * cores +
                                 (knows_load ? LEAST_WATTS_A_BUSY_CORE * running->each.load : 0));
    range->most_idle_j += seconds * MOST_IDLE_WATTS_A_CORE * most_cores;
    range->most_busy_j += seconds * MOST_WATTS_A_BUSY_CORE * (knows_load ? running->each.load : most_cores);
}

// Unless the nodes are known to be shared, the run may have had each of them to itself.
void range_close(const Range *range, Study *study)
{
    const JobLog *log = &study->log;
    ImportResult *result = study->result;
    double servers = log->without_site == log->ran
                         ? ceil(study->cluster->nodes[0].cores / LEAST_CORES_A_SERVER)
                         : study->cluster->node_count;
    bool is_shared = log->is_shared || study->options->sharing == SHARING_SHARED;
    double whole_j = is_shared ? 0 : servers * MOST_IDLE_WATTS_A_SERVER * us_to_seconds(study->end_us);
    result->low_j = range->least_j;
    result->high_j =
        fmax(fmax(range->most_idle_j, whole_j) + range->most_busy_j, result->summary.energy.total_j);
    const char *fields[] = {log->without_cpu ? log->cpu_field : NULL,
                            log->without_cores ? log->cores_field : NULL,
                            log->without_site && !is_shared ? log->host_field : NULL};
    for (size_t i = 0, count = 0; i < COUNT_OF(fields); i++)
        if (fields[i])
            result->narrowing[count++] = fields[i];
}
