// HTCondor's nodes, through its own tools.
#include <ctype.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/system/clock.h"
#include "base/text.h"
#include "batch/batch.h"
#include "batch/classad.h"
#include "batch/queue.h"
#include "batch/tool.h"

#define SURVEY_TIMEOUT_S 30
#define NODE_TIMEOUT_S 6
#define STALE_CLAIM_S (KEEP_CLAIM_S + 10)
#define DRAIN_REASON "wattflow"

// clang-format off
#define EACH_FIELD(X) \
    X(MyType) X(Machine) X(State) X(Activity) X(Cpus) X(Memory) X(TotalSlotCpus) \
    X(TotalSlotMemory) X(TotalCpus) X(TotalMemory) X(TotalGPUs) X(TotalLoadAvg) X(RemoteUser) X(Draining) \
    X(DrainReason) X(FileSystemDomain) X(HardwareAddress) X(Arch) X(CpuFamily) X(CpuModelNumber) \
    X(MyCurrentTime) X(EnteredCurrentActivity)
// clang-format on

#define FIELD_NUMBER(name) AD_##name,
#define FIELD_NAME(name) #name,
enum {
    EACH_FIELD(FIELD_NUMBER) FIELD_COUNT
};

typedef struct {
    const char *fields[FIELD_COUNT];
} Ad;

static bool says(const Ad *ad, int field, const char *value)
{
    return strcasecmp(ad->fields[field], value) == 0;
}

static uint32_t count_of(const Ad *ad, int field)
{
    return (uint32_t)fmin(fmax(strtod(ad->fields[field], NULL), 0), INT32_MAX);
}

static uint32_t larger(uint32_t one, uint32_t other)
{
    return one > other ? one : other;
}

static bool is_claimed_by(const Ad *slot, const char *user)
{
    const char *claimant = slot->fields[AD_RemoteUser];
    return user && text_starts_with(claimant, user) && claimant[strlen(user)] == '@';
}

static BatchNode node_of(const Ad *slot, const char *file_domain, Arena *arena)
{
    const char *const *fields = slot->fields;
    char *model = *fields[AD_CpuFamily] ? text_format("%s, family %s, model %s", fields[AD_Arch],
                                                      fields[AD_CpuFamily], fields[AD_CpuModelNumber])
                                        : text_format("%s", fields[AD_Arch]);
    BatchNode node = {
        .name = arena_copy_text(arena, fields[AD_Machine]),
        .model = arena_copy_text(arena, model),
        .mac = says(slot, AD_HardwareAddress, "00:00:00:00:00:00")
                   ? ""
                   : arena_copy_text(arena, fields[AD_HardwareAddress]),
        .cores = count_of(slot, AD_TotalCpus),
        .gpus = count_of(slot, AD_TotalGPUs),
        .memory_mib = count_of(slot, AD_TotalMemory),
        .load = *fields[AD_TotalLoadAvg] ? strtod(fields[AD_TotalLoadAvg], NULL) : NAN,
        .free_memory_bytes = ldexp(count_of(slot, AD_TotalMemory), 20),
        .is_empty = true,
        .shares_files = *file_domain && says(slot, AD_FileSystemDomain, file_domain),
    };
    free(model);
    return node;
}

static void add_slot(BatchNode *node, const Ad *slot, const char *user)
{
    uint32_t cores = count_of(slot, AD_Cpus);
    node->widest_cores = larger(node->widest_cores, larger(cores, count_of(slot, AD_TotalSlotCpus)));
    node->widest_memory_mib = larger(node->widest_memory_mib, count_of(slot, AD_TotalSlotMemory));
    if (says(slot, AD_Draining, "true"))
        node->admission =
            says(slot, AD_DrainReason, DRAIN_REASON) ? ADMISSION_CLOSED_BY_US : ADMISSION_CLOSED;
    if (says(slot, AD_State, "Unclaimed") || says(slot, AD_State, "Drained"))
        return;
    bool is_ours = is_claimed_by(slot, user);
    bool is_idle = says(slot, AD_Activity, "Idle");
    node->is_empty &= is_ours && is_idle;
    // A schedd that was killed has forgotten its idle claims, and until their leases end no job can have
    // them.
    bool is_stale = is_idle && strtod(slot->fields[AD_MyCurrentTime], NULL) -
                                       strtod(slot->fields[AD_EnteredCurrentActivity], NULL) >
                                   STALE_CLAIM_S;
    // A match does not yet say whose it is.
    if (is_stale || (!is_ours && !says(slot, AD_State, "Matched")))
        node->other_cores += cores;
    if (is_idle)
        return;
    node->busy_cores += cores;
    node->busy_memory_mib += count_of(slot, AD_Memory);
    node->user_jobs += is_ours;
    node->user_cores += is_ours ? cores : 0;
    node->free_memory_bytes = fmax(0, node->free_memory_bytes - ldexp(count_of(slot, AD_Memory), 20));
}

static int compare_machines(const void *one, const void *other)
{
    return strverscmp(((const Ad *)one)->fields[AD_Machine], ((const Ad *)other)->fields[AD_Machine]);
}

static void read_ads(char *table, const char *user, const char *file_domain, BatchSurvey *survey)
{
    VEC(Ad) slots = {0};
    for (Ad ad; classad_next_row(&table, ad.fields, FIELD_COUNT);) {
        if (says(&ad, AD_MyType, "Machine"))
            vec_push(&slots, ad);
        else if (*ad.fields[AD_Machine] && !says(&ad, AD_MyType, "StartD"))
            vec_push(&survey->managers, arena_copy_text(&survey->arena, ad.fields[AD_Machine]));
    }
    if (slots.count)
        qsort(slots.items, slots.count, sizeof *slots.items, compare_machines);
    for (size_t i = 0; i < slots.count; i++) {
        if (i == 0 || compare_machines(&slots.items[i - 1], &slots.items[i]) != 0)
            vec_push(&survey->nodes, node_of(&slots.items[i], file_domain, &survey->arena));
        add_slot(&survey->nodes.items[survey->nodes.count - 1], &slots.items[i], user);
    }
    for (size_t i = 0; i < survey->nodes.count; i++)
        if (survey->nodes.items[i].admission == ADMISSION_CLOSED)
            survey->nodes.items[i].other_cores = survey->nodes.items[i].cores;
    vec_free(&slots);
}

static int ask(Tool *tool, double timeout_s, const char *user, const char *file_domain, BatchSurvey *survey,
               Error *error)
{
    Text table = {0};
    tool_add_words(tool, (const char *const[]){"-af:t", EACH_FIELD(FIELD_NAME) NULL});
    int result = tool_run(tool, timeout_s, &table, error);
    text_string(&table);
    if (result == 0)
        read_ads(table.items, user, file_domain, survey);
    vec_free(&table);
    return result;
}

static int survey_pool(const char *user, BatchSurvey *survey, Error *error)
{
    Tool tool = {0};
    Text file_domain = {0};
    *survey = (BatchSurvey){0};
    const char *present = "stringListMember(MyType, \"Machine,Collector,Negotiator,Scheduler\") && "
                          "Offline =!= true && Absent =!= true";
    tool_add(&tool, "condor_status", "-any", "-constraint", present);
    int result =
        ask(&tool, SURVEY_TIMEOUT_S, user, classad_setting("FILESYSTEM_DOMAIN", &file_domain), survey, error);
    vec_free(&file_domain);
    return result;
}

// A job's requirements are about TARGET, the node. A query is about MY, and has no job to ask.
static int select_nodes(const char *requirements, BatchSurvey *survey, Error *error)
{
    Text query = {0};
    text_add_char(&query, '(');
    for (const char *at = requirements; *at;) {
        bool is_word = at == requirements || (!isalnum((unsigned char)at[-1]) && at[-1] != '_');
        bool is_node = is_word && strncasecmp(at, "TARGET.", strlen("TARGET.")) == 0;
        if (is_node || (is_word && strncasecmp(at, "MY.", strlen("MY.")) == 0)) {
            text_add(&query, is_node ? "MY" : "TARGET");
            at = strchr(at, '.');
        }
        text_add_char(&query, *at++);
    }
    text_add_char(&query, ')');
    Tool tool = {0};
    *survey = (BatchSurvey){0};
    tool_add(&tool, "condor_status", "-constraint", text_string(&query));
    vec_free(&query);
    return ask(&tool, SURVEY_TIMEOUT_S, NULL, "", survey, error);
}

// A name must not pass for an option.
static int check_name(const char *node, Error *error)
{
    return *node && *node != '-' ? 0 : error_set(error, ERROR_INPUT, "'%s' is not a host's name", node);
}

static int look(const char *node, const char *user, BatchSurvey *survey, Error *error)
{
    Tool tool = {0};
    *survey = (BatchSurvey){0};
    if (check_name(node, error) < 0)
        return -1;
    tool_add(&tool, "condor_status", "-direct", node);
    if (ask(&tool, NODE_TIMEOUT_S, user, "", survey, error) < 0) {
        // Through a broker, it is the node that must connect to this host, which a firewall may forbid.
        survey->is_unreachable = strstr(error->message, "CEDAR:6001") && !strstr(error->message, "CCB");
        return -1;
    }
    // Its port may have passed to another node's daemon.
    if (survey->nodes.count != 1 || !batch_same_host(survey->nodes.items[0].name, node))
        return error_set(error, ERROR_FAILED, "%s reports no slots", node);
    return 0;
}

// -1 if the node does not answer.
static int admission_of(const char *node, Error *error)
{
    BatchSurvey survey;
    bool answers = look(node, NULL, &survey, error) == 0 && survey.nodes.count;
    int result = answers ? (int)survey.nodes.items[0].admission : -1;
    batch_survey_free(&survey);
    return result;
}

static int tell_node(const char *node, const char *const *words, Error *error)
{
    Tool tool = {0};
    if (check_name(node, error) < 0)
        return -1;
    tool_add_words(&tool, words);
    tool_add(&tool, node);
    return tool_run(&tool, NODE_TIMEOUT_S, NULL, error);
}
#define TELL_NODE(node, error, ...) tell_node((node), (const char *const[]){__VA_ARGS__, NULL}, (error))

static int may_close(const char *node, Error *error)
{
    Tool tool = {0};
    if (admission_of(node, error) < 0)
        return -1;
    tool_add(&tool, "condor_ping", "-quiet", "-type", "startd", "-name", node, "ADMINISTRATOR");
    if (tool_run(&tool, NODE_TIMEOUT_S, NULL, error) == 0)
        return 0;
    return error_set(error, ERROR_FAILED,
                     "this account may not drain %s: it is not in its ALLOW_ADMINISTRATOR", node);
}

// Without the check, even a graceful drain evicts at once. The node applies it to every slot, and drains them
// in the same step. Our own idle claims may go; another user's is about to get a job.
static int close_if_empty(const char *node, Error *error)
{
    Arena arena = {0};
    Text check = {0};
    text_add(&check, "State == \"Unclaimed\" || State == \"Claimed\" && Activity == \"Idle\" && "
                     "splitUserName(RemoteUser)[0] =?= ");
    classad_add_string(&check, batch_this_user(&arena));
    int result = TELL_NODE(node, error, "condor_drain", "-graceful", "-reason", DRAIN_REASON, "-check",
                           text_string(&check));
    vec_free(&check);
    arena_free(&arena);
    if (result == 0)
        return 1;
    // The node's own refusals, unlike those of the way there, carry a code.
    return strstr(error->message, "error code 1000") ? 0 : -1;
}

static int retire(const char *node, Error *error)
{
    if (TELL_NODE(node, error, "condor_off", "-startd", "-name") < 0)
        return -1;
    // Until it has gone, reopen() would take it for a node that is staying.
    int64_t deadline_us = clock_steady_us() + 2 * NODE_TIMEOUT_S * SECOND_US;
    for (Error gone; admission_of(node, &gone) >= 0; usleep(50000))
        if (clock_steady_us() > deadline_us)
            return error_set(error, ERROR_FAILED, "the startd of %s does not stop", node);
    return 0;
}

static int reopen(const char *node, Error *error)
{
    Error ignored;
    int admission = admission_of(node, error);
    if (admission < 0) {
        TELL_NODE(node, &ignored, "condor_on", "-startd", "-name");
        return -1;
    }
    if (admission == ADMISSION_CLOSED_BY_US && TELL_NODE(node, error, "condor_drain", "-cancel") < 0)
        return -1;
    // Unprompted, the negotiator would find the node up to a minute later.
    Tool tool = {0};
    tool_add(&tool, "condor_reschedule");
    tool_run(&tool, NODE_TIMEOUT_S, NULL, &ignored);
    return 0;
}

const BatchSystem batch_htcondor = {
    .name = "htcondor",
    .tool = "condor_status",
    .config_variable = "CONDOR_CONFIG",
    .usual_config = "/etc/condor/condor_config",
    .survey = survey_pool,
    .look = look,
    .may_close = may_close,
    .close_if_empty = close_if_empty,
    .retire = retire,
    .reopen = reopen,
    .select = select_nodes,
    .queue = &htcondor_queue,
};
