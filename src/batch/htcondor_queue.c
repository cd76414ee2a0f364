// HTCondor's queues, of every schedd in the pool.
#include <string.h>

#include "base/bits.h"
#include "batch/classad.h"
#include "batch/queue.h"
#include "batch/tool.h"

#define HINT_ATTRIBUTE "WattflowHint"
// unparse() gives each item of a list a line of its own.
#define ON_ONE_LINE(attribute) "replaceAll(\"[[:cntrl:]]\", unparse(" attribute "), \" \")"

enum {
    JOB_OWNER,
    JOB_CLUSTER,
    JOB_PROC,
    JOB_CPUS,
    JOB_GPUS,
    JOB_MEMORY,
    JOB_HOSTS,
    JOB_DEFERRAL,
    JOB_PLACE,
    JOB_HINT,
    JOB_FIELDS,
};

// What a user writes is made a number or quoted, so that it cannot pass for another row.
static const char *const fields[JOB_FIELDS + 1] = {
    "Owner",
    "ClusterId",
    "ProcId",
    "int(RequestCpus)",
    "int(RequestGpus)",
    "int(RequestMemory)",
    "int(MinHosts)",
    "int(DeferralTime)",
    ("ifThenElse(regexp(\"Machine|Name\", unparse(Requirements)), " ON_ONE_LINE(
        "Requirements") ", undefined)"),
    ("ifThenElse(isUndefined(" HINT_ATTRIBUTE "), undefined, " ON_ONE_LINE(HINT_ATTRIBUTE) ")"),
};

// A sleeping node has no ad to match against. Requirements that name nodes are taken to ask for those, unless
// they deny something, or lapse as wattflow's own do.
static const uint64_t *named_nodes(QueueReading *reading, const char *requirements)
{
    uint64_t *set = NULL;
    if (strchr(requirements, '!') || strcasestr(requirements, " isnt ") || strstr(requirements, "time()"))
        return NULL;
    for (const char *at = requirements, *end; (at = strchr(at, '"')) && (end = strchr(++at, '"'));
         at = end + 1) {
        const char *slot = memchr(at, '@', (size_t)(end - at)), *host = slot ? slot + 1 : at;
        uint32_t node = host_index_find(reading->hosts, host, (size_t)(end - host));
        if (node != NO_INDEX)
            bits_put(set = set ? set : queue_new_set(reading), node, true);
    }
    return set;
}

static void add_hint(QueueReading *reading, const char *const *job)
{
    size_t length = strlen(job[JOB_HINT]);
    bool is_text = length >= 2 && *job[JOB_HINT] == '"';
    char *text = text_format("%.*s", is_text ? (int)length - 2 : 0, job[JOB_HINT] + 1);
    queue_add_hint(reading, job[JOB_OWNER], text);
    free(text);
}

static void add_job(QueueReading *reading, const char *const *job)
{
    uint32_t hosts = queue_count(job[JOB_HOSTS]);
    Want jobs = {.count = hosts ? hosts : 1,
                 .cores = queue_count(job[JOB_CPUS]),
                 .gpus = queue_count(job[JOB_GPUS]),
                 .memory_mib = queue_count(job[JOB_MEMORY]),
                 .is_gang = hosts > 1,
                 .first = (uint64_t)queue_count(job[JOB_CLUSTER]) << 32 | queue_count(job[JOB_PROC])};
    Want *fresh = queue_add(reading, jobs, strtod(job[JOB_DEFERRAL], NULL), job[JOB_PLACE]);
    if (fresh)
        fresh->nodes = named_nodes(reading, job[JOB_PLACE]);
}

static int read_queue(QueueReading *reading, Error *error)
{
    Tool tool = {0};
    Text table = {0};
    // The scheduler, grid and local universes use no node.
    const char *wanted = "JobStatus == 1 && !member(JobUniverse, {7, 9, 12}) || "
                         "JobStatus == 5 && " HINT_ATTRIBUTE " =!= undefined";
    tool_add(&tool, "condor_q", "-global", "-allusers", "-constraint", wanted, "-af:t");
    tool_add_words(&tool, fields);
    int result = tool_run(&tool, QUEUE_TIMEOUT_S, &table, error);
    text_string(&table);
    const char *job[JOB_FIELDS];
    for (char *rest = table.items; result == 0 && classad_next_row(&rest, job, JOB_FIELDS);) {
        reading->queue->job_count += !*job[JOB_HINT];
        (*job[JOB_HINT] ? add_hint : add_job)(reading, job);
    }
    vec_free(&table);
    return result;
}

static int submit_hint(const char *hint, Text *job, Error *error)
{
    Tool tool = {0};
    tool_add(&tool, "condor_submit", "-terse", "universe=local", "executable=/bin/true", "initialdir=/",
             "hold=true");
    tool_add(&tool, "-batch-name", HINT_JOB_NAME);
    tool_add_format(&tool, "periodic_remove=time() - QDate > %d", HINT_JOB_LIFE_S);
    tool_add_format(&tool, "MY." HINT_ATTRIBUTE "=\"%s\"", hint);
    tool_add(&tool, "-file", "/dev/null", "-queue", "1");
    int result = tool_run(&tool, HINT_TIMEOUT_S, job, error);
    job->count = result < 0 ? 0 : strspn(text_string(job), "0123456789");
    return result;
}

static int change_hint(const char *job, const char *hint, Error *error)
{
    Tool tool = {0};
    tool_add(&tool, "condor_qedit", job, HINT_ATTRIBUTE);
    tool_add_format(&tool, "\"%s\"", hint);
    return tool_run(&tool, HINT_TIMEOUT_S, NULL, error);
}

static int remove_hint(const char *job, Error *error)
{
    Tool tool = {0};
    tool_add(&tool, "condor_rm", job);
    return tool_run(&tool, HINT_TIMEOUT_S, NULL, error);
}

const BatchQueue htcondor_queue = {"htcondor", read_queue, submit_hint, change_hint, remove_hint};
