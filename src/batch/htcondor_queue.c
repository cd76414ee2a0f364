// HTCondor's queues, of every schedd in the pool.
#include <string.h>

#include "base/containers/bits.h"
#include "base/hash.h"
#include "batch/classad.h"
#include "batch/queue.h"
#include "batch/tool.h"

#define HINT_ATTRIBUTE "WattflowHint"
// unparse() gives each item of a list a line of its own.
#define ON_ONE_LINE(attribute) "replaceAll(\"[[:cntrl:]]\", unparse(" attribute "), \" \")"
#define IF_DEFINED(attribute) "ifThenElse(isUndefined(" attribute "), undefined, " ON_ONE_LINE(attribute) ")"
#define IF_RUNNING(value) "ifThenElse(JobStatus == 2, " value ", undefined)"
#define PIN_MARK "(time() > "
#define NEXT_LEVEL_S 0.1 // it is due at any moment, but is no job that waits

enum {
    IDLE = 1,
    RUNNING = 2,
    SCHEDULER_UNIVERSE = 7,
    GRID_UNIVERSE = 9,
    LOCAL_UNIVERSE = 12,
};

enum {
    JOB_OWNER,
    JOB_ID, // SCHEDD#CLUSTER.PROC#TIME
    JOB_STATUS,
    JOB_UNIVERSE,
    JOB_CPUS,
    JOB_GPUS,
    JOB_MEMORY,
    JOB_HOSTS,
    JOB_FROM,
    JOB_PLACE,
    JOB_GATE_FROM,
    JOB_GATE_UNTIL,
    JOB_GATE_NODE,
    JOB_DAG,
    JOB_DAG_GOES_ON,
    JOB_SLOT,
    JOB_ACCOUNT,
    JOB_HINT,
    JOB_FIELDS,
};

// What a user writes is made a number or quoted, so that it cannot pass for another row.
static const char *const fields[JOB_FIELDS + 1] = {
    "Owner",
    "GlobalJobId",
    "JobStatus",
    "JobUniverse",
    "int(RequestCpus)",
    "int(RequestGpus)",
    "int(RequestMemory)",
    "int(MinHosts)",
    // A deferred job goes to its node ahead of its time, and is held if it is not there by then.
    "int(ifThenElse(JobStatus == 2, JobCurrentStartDate, DeferralTime - (DeferralPrepTime ?: 0)))",
    ("ifThenElse(JobStatus == 1 && regexp(\"Machine|Name\", unparse(Requirements)), " ON_ONE_LINE(
        "Requirements") ", undefined)"),
    "int(QDate)",
    ("int(" GATE_UNTIL ")"),
    (IF_DEFINED(GATE_NODE)),
    "int(DAGManJobId)",
    // Status 6 is halted. A steered DAG has a hint that says more.
    ("ifThenElse(DAG_NodesReady + DAG_NodesQueued > 0 && DAG_NodesReady + DAG_NodesUnready > 0 && DAG_Status "
     "!= 6 && "
     "!regexp(\"" GATE_UNTIL "\", Environment ?: \"\"), 1, undefined)"),
    (IF_RUNNING(IF_DEFINED("RemoteHost"))),
    (IF_RUNNING(IF_DEFINED("AcctGroup"))),
    (IF_DEFINED(HINT_ATTRIBUTE)),
};

typedef struct {
    QueueReading *reading;
    Names dags_with_jobs;
    VEC(const char *) dags; // the ids of those that have more to submit
    Text key, hint, slot, account;
} Survey;

// "" for anything but a string.
static const char *unquoted(Text *into, const char *field)
{
    size_t length = strlen(field);
    into->count = 0;
    if (length >= 2 && *field == '"')
        text_add_bytes(into, field + 1, length - 2);
    return text_string(into);
}

// A sleeping node has no ad to match against. Requirements that name nodes are taken to ask for those, unless
// they deny something.
static const uint64_t *named_nodes(QueueReading *reading, const char *requirements)
{
    uint64_t *set = NULL;
    if (strchr(requirements, '!') || strcasestr(requirements, " isnt "))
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

// The part of the requirements that says where the job may run now, which is our own pin or gate until that
// lapses. NULL if the gate lets it run nowhere, since then no node would help.
static const char *place_now(Survey *survey, const char *const *job)
{
    double now_unix_s = survey->reading->now_unix_s;
    const char *place = job[JOB_PLACE], *pin = strstr(place, PIN_MARK);
    double gate_unix_s = *job[JOB_GATE_UNTIL] ? strtod(job[JOB_GATE_UNTIL], NULL)
                                              : strtod(job[JOB_GATE_FROM], NULL) + GATE_GRACE_S;
    if (strstr(place, GATE_UNTIL) && now_unix_s <= gate_unix_s)
        return *unquoted(&survey->slot, job[JOB_GATE_NODE]) ? job[JOB_GATE_NODE] : NULL;
    char *clause = NULL;
    double pin_unix_s = pin ? strtod(pin + strlen(PIN_MARK), &clause) : 0;
    if (!clause || !(pin_unix_s > 0) || !text_starts_with(clause, " || "))
        return place;
    if (now_unix_s <= pin_unix_s)
        return clause;
    survey->key.count = 0;
    text_add_bytes(&survey->key, place, (size_t)(pin - place));
    return text_string(&survey->key);
}

static void add_waiting(Survey *survey, const char *const *job)
{
    const char *id = job[JOB_ID] + strcspn(job[JOB_ID], "#"), *place = place_now(survey, job);
    uint32_t hosts = queue_count(job[JOB_HOSTS]);
    Want jobs = {.count = hosts ? hosts : 1,
                 .cores = queue_count(job[JOB_CPUS]),
                 .gpus = queue_count(job[JOB_GPUS]),
                 .memory_mib = queue_count(job[JOB_MEMORY]),
                 .is_gang = hosts > 1,
                 .first = strchr(id, '.')
                              ? (uint64_t)queue_count(id + 1) << 32 | queue_count(strchr(id, '.') + 1)
                              : 0};
    Want *fresh = place ? queue_add(survey->reading, jobs, strtod(job[JOB_FROM], NULL), place) : NULL;
    if (fresh)
        fresh->nodes = named_nodes(survey->reading, place);
}

// All the pieces of a parallel job are taken to be on nodes like its first.
static void add_running(Survey *survey, const char *const *job)
{
    const char *slot = unquoted(&survey->slot, job[JOB_SLOT]), *sign = strrchr(slot, '@');
    const char *host = sign ? sign + 1 : slot;
    RunningJob running = {.key = hash_bytes(0, job[JOB_ID], strlen(job[JOB_ID])),
                          .user = job[JOB_OWNER],
                          .account = unquoted(&survey->account, job[JOB_ACCOUNT]),
                          .start_unix_s = strtod(job[JOB_FROM], NULL),
                          .cores = fmax(queue_count(job[JOB_CPUS]), 1)};
    queue_add_running(survey->reading, running, queue_count(job[JOB_GPUS]), &host, 1);
    RunningJob *added = &survey->reading->queue->running.items[survey->reading->queue->running.count - 1];
    added->cores *= fmax(queue_count(job[JOB_HOSTS]), 1);
    added->watts *= fmax(queue_count(job[JOB_HOSTS]), 1);
}

static void take_row(Survey *survey, const char *const *job)
{
    uint32_t status = queue_count(job[JOB_STATUS]), universe = queue_count(job[JOB_UNIVERSE]);
    bool uses_node =
        universe != SCHEDULER_UNIVERSE && universe != GRID_UNIVERSE && universe != LOCAL_UNIVERSE;
    if (*job[JOB_HINT])
        queue_add_hint(survey->reading, job[JOB_OWNER], unquoted(&survey->hint, job[JOB_HINT]));
    if (*job[JOB_DAG]) {
        survey->key.count = 0;
        text_add_format(&survey->key, "%.*s#%s", (int)strcspn(job[JOB_ID], "#"), job[JOB_ID], job[JOB_DAG]);
        names_intern(&survey->dags_with_jobs, text_string(&survey->key));
    }
    if (*job[JOB_DAG_GOES_ON] && status == RUNNING && universe == SCHEDULER_UNIVERSE)
        vec_push(&survey->dags, job[JOB_ID]);
    survey->reading->queue->job_count += uses_node && status == IDLE;
    if (uses_node && status == IDLE)
        add_waiting(survey, job);
    else if (uses_node && status == RUNNING)
        add_running(survey, job);
}

// DAGMan's counts are up to five minutes old, so they tell only that it has more to submit. While it has no
// job in the queue it is between two levels, and the next is about to come.
static void add_dags(Survey *survey)
{
    QueueReading *reading = survey->reading;
    for (size_t i = 0; i < survey->dags.count; i++) {
        const char *id = survey->dags.items[i];
        size_t schedd = strcspn(id, "#");
        if (names_find_bytes(&survey->dags_with_jobs, id, schedd + strcspn(id + schedd, ".")) == NO_INDEX)
            queue_add(reading, (Want){.count = 1}, reading->now_unix_s + NEXT_LEVEL_S, "");
    }
}

// One schedd that does not answer makes it fail, after it has listed the jobs of the others.
static int read_queue(QueueReading *reading, Error *error)
{
    Tool tool = {0};
    Text table = {0};
    const char *wanted = reading->only_running
                             ? "JobStatus == 2"
                             : "JobStatus <= 2 || JobStatus >= 5 && (DAGManJobId =!= undefined "
                               "|| " HINT_ATTRIBUTE " =!= undefined)";
    tool_add(&tool, "condor_q", "-global", "-allusers", "-constraint", wanted, "-af:t");
    tool_add_words(&tool, fields);
    int result = tool_run(&tool, QUEUE_TIMEOUT_S, &table, error);
    text_string(&table);
    Survey survey = {.reading = reading};
    const char *job[JOB_FIELDS];
    for (char *rest = table.items; classad_next_row(&rest, job, JOB_FIELDS);)
        take_row(&survey, job);
    if (!reading->only_running)
        add_dags(&survey);
    names_free(&survey.dags_with_jobs);
    vec_free(&survey.dags);
    vec_free(&survey.key);
    vec_free(&survey.hint);
    vec_free(&survey.slot);
    vec_free(&survey.account);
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

const BatchQueue htcondor_queue = {read_queue, submit_hint, change_hint, remove_hint};
