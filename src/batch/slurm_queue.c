// Slurm's queue, through squeue.
#include <inttypes.h>
#include <string.h>
#include <sys/random.h>

#include "base/hash.h"
#include "base/text.h"
#include "batch/slurm.h"
#include "batch/slurm_places.h"
#include "batch/tool.h"

// clang-format off
#define EACH_FIELD(X) \
    X(JobArrayID) X(StateCompact) X(UserName) X(Reason) X(NumNodes) X(NumCPUs) X(MinCPUs) X(MinMemory) \
    X(OverSubscribe) X(EligibleTime) X(EndTime) X(Dependency) X(Partition) X(Feature) X(ReqNodes) \
    X(Account) X(StartTime) X(NodeList)
// clang-format on

#define FIELD_NUMBER(name) JOB_##name,
#define FIELD_NAME(name) #name,

enum {
    EACH_FIELD(FIELD_NUMBER) JOB_TRES,
    JOB_TRES_A_NODE,
    JOB_COMMENT,
    JOB_FIELDS,
};

typedef struct {
    const char *fields[JOB_FIELDS];
} Row;

// A running job, or the running tasks of an array.
typedef struct {
    double end_unix_s; // at its time limit
    uint32_t running;
    uint32_t spare_cores; // that it will leave, and that no child has been given yet
} Parent;

typedef struct {
    QueueReading *reading;
    SlurmPlaces places;
    Names parent_ids;
    VEC(Parent) parents;
    VEC(Row) children; // and arrays, both of which need the running jobs to be known
    Text place;
} Survey;

static uint32_t memory_mib_in(const char *tres)
{
    const char *at = strstr(tres, "mem=");
    char *unit;
    double mib = at ? strtod(at + 4, &unit) : 0;
    for (const char *larger = at && *unit ? strchr("PTG", *unit) : NULL; larger && *larger; larger++)
        mib *= 1024;
    return (uint32_t)fmin(fmax(mib, 0), INT32_MAX);
}

static uint32_t times(uint32_t one, uint32_t other)
{
    return (uint32_t)fmin((double)one * other, INT32_MAX);
}

// The tasks of an array that wait share a row, as 12_[1-9:2,20%4].
static uint32_t count_tasks(const char *id)
{
    const char *at = strchr(id, '[');
    double count = !at;
    for (char *end; at && (*at == '[' || *at == ','); at = end) {
        double first = (double)strtoul(at + 1, &end, 10);
        double last = *end == '-' ? (double)strtoul(end + 1, &end, 10) : first;
        double step = *end == ':' ? (double)strtoul(end + 1, &end, 10) : 1;
        count += 1 + floor(fdim(last, first) / fmax(step, 1));
    }
    return (uint32_t)fmin(count, INT32_MAX);
}

static uint32_t gpus_a_node(const Row *job, uint32_t nodes)
{
    uint32_t gpus = slurm_count_gpus(job->fields[JOB_TRES_A_NODE]);
    return gpus ? gpus : slurm_count_gpus(job->fields[JOB_TRES]) / nodes;
}

static void add_pieces(Survey *survey, const Row *job, Want pieces, double from_unix_s, const char *required)
{
    const char *const *fields = job->fields;
    SlurmWishes wishes = {fields[JOB_Partition], fields[JOB_Feature], required,
                          slurm_places_excluded(&survey->places, fields[JOB_JobArrayID])};
    const char *parts[] = {wishes.partitions, wishes.features, wishes.required, wishes.excluded};
    survey->place.count = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        text_add(&survey->place, parts[i]);
        text_add_char(&survey->place, ' ');
    }
    Want *fresh = queue_add(survey->reading, pieces, from_unix_s, text_string(&survey->place));
    if (fresh)
        fresh->nodes = slurm_places_find(&survey->places, survey->reading, wishes);
}

// Slurm says of a parallel job only the least that each node must give, so its other cores may be anywhere.
static void add_jobs(Survey *survey, const Row *job, uint32_t count, double from_unix_s)
{
    const char *const *fields = job->fields, *task = strchr(fields[JOB_JobArrayID], '_');
    uint32_t nodes = (uint32_t)fmax(queue_count(fields[JOB_NumNodes]), 1),
             cores = queue_count(fields[JOB_NumCPUs]);
    Want pieces = {.count = times(count, nodes),
                   .cores = nodes > 1 ? (uint32_t)fmax(queue_count(fields[JOB_MinCPUs]), 1) : cores,
                   .gpus = gpus_a_node(job, nodes),
                   .memory_mib = strcmp(fields[JOB_MinMemory], "0") != 0 && nodes == 1
                                     ? memory_mib_in(fields[JOB_TRES])
                                     : 0,
                   .is_alone = strcmp(fields[JOB_OverSubscribe], "NO") == 0,
                   .is_gang = nodes > 1,
                   .is_apart = nodes > 1,
                   .first = (uint64_t)queue_count(fields[JOB_JobArrayID]) << 32 |
                            (task ? queue_count(task + strspn(task, "_[")) : 0)};
    add_pieces(survey, job, pieces, from_unix_s, fields[JOB_ReqNodes]);
    // It may name fewer nodes than it needs.
    if (nodes > 1 && *fields[JOB_ReqNodes] && !strpbrk(fields[JOB_ReqNodes], ",["))
        add_pieces(survey, job, (Want){.count = pieces.count, .is_gang = true, .is_apart = true}, from_unix_s,
                   "");
    if (nodes > 1 && !pieces.is_alone && cores > (uint64_t)nodes * pieces.cores)
        add_pieces(survey, job, (Want){.count = times(count, cores - nodes * pieces.cores), .is_gang = true},
                   from_unix_s, fields[JOB_ReqNodes]);
}

static void add_parent(Survey *survey, const char *id, size_t length, const Row *job)
{
    uint32_t number = names_intern_bytes(&survey->parent_ids, id, length);
    if (number == survey->parents.count)
        vec_push(&survey->parents, (Parent){0});
    Parent *parent = &survey->parents.items[number];
    double end_unix_s = *job->fields[JOB_StateCompact] == 'R' ? strtod(job->fields[JOB_EndTime], NULL) : 0;
    parent->end_unix_s = fmax(parent->end_unix_s, end_unix_s > 0 ? end_unix_s : INFINITY);
    parent->running += *job->fields[JOB_StateCompact] == 'R';
    parent->spare_cores += queue_count(job->fields[JOB_NumCPUs]);
}

static void add_running(Survey *survey, const Row *job)
{
    const char *const *fields = job->fields;
    Names hosts = {0};
    slurm_expand(fields[JOB_NodeList], &hosts);
    uint32_t nodes = (uint32_t)fmax((double)hosts.list.count, 1);
    RunningJob running = {.key = hash_bytes(0, fields[JOB_JobArrayID], strlen(fields[JOB_JobArrayID])),
                          .user = fields[JOB_UserName],
                          .account = fields[JOB_Account],
                          .start_unix_s = strtod(fields[JOB_StartTime], NULL),
                          .cores = queue_count(fields[JOB_NumCPUs])};
    queue_add_running(survey->reading, running, times(gpus_a_node(job, nodes), nodes), hosts.list.items,
                      hosts.list.count);
    names_free(&hosts);
}

// An array may limit how many of its tasks run at once.
static uint32_t count_free_to_start(const Survey *survey, const char *id)
{
    const char *limit = strchr(id, '%');
    uint32_t array = names_find_bytes(&survey->parent_ids, id, strcspn(id, "_")), count = count_tasks(id);
    if (!limit || array >= survey->parents.count)
        return count;
    return (uint32_t)fmin(count, fdim(queue_count(limit + 1), survey->parents.items[array].running));
}

// As afterok:12(unfulfilled),afterany:13_*(unfulfilled). Only a job whose parents all run is expected, and
// one that fits in the room that a parent leaves needs no other.
static void add_child(Survey *survey, const Row *job)
{
    uint32_t cores = (uint32_t)fmax(queue_count(job->fields[JOB_NumCPUs]), 1);
    uint32_t count = count_free_to_start(survey, job->fields[JOB_JobArrayID]);
    Parent *giver = NULL;
    double from_unix_s = *job->fields[JOB_Dependency] ? 0 : strtod(job->fields[JOB_EligibleTime], NULL);
    for (const char *at = job->fields[JOB_Dependency]; (at = strchr(at, ':'));) {
        size_t length = strspn(++at, "0123456789_");
        uint32_t number =
            length ? names_find_bytes(&survey->parent_ids, at, length - (at[length] == '*')) : NO_INDEX;
        if (number >= survey->parents.count)
            return;
        Parent *parent = &survey->parents.items[number];
        from_unix_s = fmax(from_unix_s, parent->end_unix_s);
        giver = parent->spare_cores >= cores ? parent : giver;
    }
    uint32_t given = giver ? (uint32_t)fmin(count, (double)giver->spare_cores / cores) : 0;
    if (giver)
        giver->spare_cores -= given * cores;
    if (from_unix_s > 0 || !*job->fields[JOB_Dependency])
        add_jobs(survey, job, count - given, from_unix_s);
}

static void take_row(Survey *survey, const Row *job)
{
    const char *id = job->fields[JOB_JobArrayID], *reason = job->fields[JOB_Reason];
    bool waits = strcmp(job->fields[JOB_StateCompact], "PD") == 0,
         is_hint = text_starts_with(job->fields[JOB_COMMENT], HINT_MARK);
    if (is_hint)
        queue_add_hint(survey->reading, job->fields[JOB_UserName], job->fields[JOB_COMMENT]);
    survey->reading->queue->job_count += waits && !is_hint ? count_tasks(id) : 0;
    if (!waits) {
        add_parent(survey, id, strlen(id), job);
        add_running(survey, job);
    }
    if (strchr(id, '_'))
        add_parent(survey, id, strcspn(id, "_"), job);
    if (!waits || slurm_is_held_back(reason))
        return;
    if (*job->fields[JOB_Dependency] || strchr(id, '['))
        vec_push(&survey->children, *job);
    else
        add_jobs(survey, job, 1, strtod(job->fields[JOB_EligibleTime], NULL));
}

static void take_table(Survey *survey, char *table, const char *separator)
{
    size_t length = strlen(separator);
    for (char *rest = table;; rest += *rest == '\n') {
        Row job;
        for (int i = 0; i < JOB_FIELDS; i++) {
            char *end = strchr(rest, *separator);
            while (end && strncmp(end, separator, length) != 0)
                end = strchr(end + 1, *separator);
            if (!end)
                return;
            *end = '\0';
            job.fields[i] = *rest == '(' && strcmp(rest, "(null)") == 0 ? "" : rest;
            rest = end + length;
        }
        take_row(survey, &job);
    }
}

static int read_queue(QueueReading *reading, Error *error)
{
    static const char *const names[JOB_FIELDS] = {EACH_FIELD(FIELD_NAME) "tres-alloc", "tres-per-node",
                                                  "Comment"};
    // A comment may hold anything, so the fields are set apart by something that its writer cannot foresee.
    uint32_t random = 0;
    (void)!getrandom(&random, sizeof random, 0);
    char *separator = text_format("|%06" PRIx32, random & 0xffffff);
    char *waiting = text_format("%sPD%s", separator, separator);
    Text format = {0}, table = {0};
    for (int i = 0; i < JOB_FIELDS; i++)
        text_add_format(&format, "%s%s:0%s", i ? "," : "--Format=", names[i], separator);
    Tool tool = {0};
    slurm_begin(&tool, "/");
    // Without this, the list of an array's tasks is cut short.
    tool_add(&tool, "SLURM_BITSTR_LEN=0");
    tool.program++;
    tool_add(&tool, "squeue", "--all", "--noheader", "--noconvert",
             reading->only_running ? "--states=R" : "--states=PD,R", "--sort=i", text_string(&format));
    Survey survey = {.reading = reading};
    int result = tool_run(&tool, QUEUE_TIMEOUT_S, &table, error);
    if (result == 0 && strstr(text_string(&table), waiting))
        result = slurm_places_read(&survey.places, reading, error);
    if (result == 0) {
        take_table(&survey, table.items, separator);
        for (size_t i = 0; i < survey.children.count; i++)
            add_child(&survey, &survey.children.items[i]);
    }
    slurm_places_free(&survey.places);
    names_free(&survey.parent_ids);
    vec_free(&survey.parents);
    vec_free(&survey.children);
    vec_free(&survey.place);
    vec_free(&format);
    vec_free(&table);
    free(separator);
    free(waiting);
    return result;
}

static int submit_hint(const char *hint, Text *job, Error *error)
{
    Tool tool = {0};
    tool_add(&tool, "sbatch", "--parsable", "--hold", "--job-name", HINT_JOB_NAME, "--time=1", "--chdir=/",
             "--output=/dev/null", "--export=NONE", "--comment", hint, "--wrap=true");
    tool_add_format(&tool, "--deadline=now+%d", HINT_JOB_LIFE_S);
    int result = tool_run(&tool, HINT_TIMEOUT_S, job, error);
    job->count = result < 0 ? 0 : strspn(text_string(job), "0123456789");
    return result;
}

static int change_hint(const char *job, const char *hint, Error *error)
{
    Tool tool = {0};
    tool_add(&tool, "scontrol", "update");
    tool_add_format(&tool, "JobId=%s", job);
    tool_add_format(&tool, "Comment=%s", hint);
    return tool_run(&tool, HINT_TIMEOUT_S, NULL, error);
}

static int remove_hint(const char *job, Error *error)
{
    Tool tool = {0};
    tool_add(&tool, "scancel", job);
    return tool_run(&tool, HINT_TIMEOUT_S, NULL, error);
}

const BatchQueue slurm_queue = {read_queue, submit_hint, change_hint, remove_hint};
