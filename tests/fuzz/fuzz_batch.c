// What Slurm's and HTCondor's tools print. The first byte picks who asks. Form feeds part the rest into the
// replies of one tool after another, and a reply that begins with ! is a failure. No tool is really run.
#include <string.h>
#include <unistd.h>

#include "batch/queue.h"
#include "batch/slurm.h"
#include "engine/dagman/helm.h"
#include "engine/htcondor/jobs.h"
#include "engine/slurm/jobs.h"
#include "harness.h"
#include "switch/switch.h"

static char *replies;
static Cluster cluster = {.node_count = 2};

static int reply(Text *output, Error *error)
{
    const char *text = replies ? strsep(&replies, "\f") : "!no more replies";
    if (*text == '!')
        return error_set(error, ERROR_FAILED, "%s", text + 1);
    text_add(output, text);
    return 0;
}

// The linker sends the library's calls here, by these names.
#define STAND_IN(type, name, ...)                                   \
    type stand_in_for_##name(__VA_ARGS__) __asm__("__wrap_" #name); \
    type stand_in_for_##name(__VA_ARGS__)

STAND_IN(int, child_run, const char *const *argv, const char *input, int stop_fd, double timeout_s,
         Text *output, Error *error)
{
    (void)argv, (void)input, (void)stop_fd, (void)timeout_s;
    return reply(output, error);
}

STAND_IN(void, errand_start, Errand *errand, Tool *tool, const char *input)
{
    (void)input;
    errand->failed_at_once = true; // so that it counts as running
    tool_free(tool);
}

STAND_IN(ErrandNews, errand_finish, Errand *errand)
{
    if (!errand->failed_at_once)
        return ERRAND_NO_NEWS;
    errand->failed_at_once = false;
    errand->output.count = 0;
    errand->failures = reply(&errand->output, &errand->complaint) < 0;
    text_string(&errand->output);
    return errand->failures ? ERRAND_FAILED : ERRAND_SUCCEEDED;
}

STAND_IN(int, slurm_read_news, Slurm *slurm, Error *error)
{
    (void)slurm, (void)error;
    return 0;
}

// It would start a guardian.
STAND_IN(Changes *, pin_journal_open, const char *tag, Error *error)
{
    (void)tag, (void)error;
    return NULL;
}

STAND_IN(bool, slurm_knock, const char *address)
{
    return strchr(address, ' ');
}

// This makes squeue's separator |000000.
STAND_IN(ssize_t, getrandom, void *bytes, size_t size, unsigned flags)
{
    (void)flags;
    memset(bytes, 0, size);
    return (ssize_t)size;
}

STAND_IN(int, inotify_init1, int flags)
{
    (void)flags;
    return -1;
}

// Root's rights need no question.
STAND_IN(uid_t, geteuid, void)
{
    return 1;
}

STAND_IN(int, usleep, useconds_t length_us)
{
    (void)length_us;
    return 0;
}

static void survey(const BatchSystem *system)
{
    BatchSurvey seen;
    Error error;
    int result = system->survey("me", &seen, &error);
    for (size_t i = 0; result == 0 && i < seen.nodes.count; i++)
        harness_require(batch_survey_find(&seen, seen.nodes.items[i].name),
                        "each node can be found by its name");
    batch_survey_free(&seen);
}

static void read_queue(const BatchSystem *system)
{
    HostIndex hosts;
    Queue queue = {0};
    host_index_init(&hosts, &cluster);
    QueueReading reading = {&cluster, &hosts, 0, &queue, .now_unix_s = 1700000000};
    system->queue->read(&reading, &(Error){0});
    for (size_t i = 0; i < queue.wants.count; i++)
        harness_require(queue.wants.items[i].count && queue.wants.items[i].cores, "a want is for something");
    names_free(&reading.shapes);
    queue_free(&queue);
    host_index_free(&hosts);
}

static void read_power(void)
{
    Error error;
    Yaml name = {.kind = YAML_TEXT, .key = "node", .text = "n1"},
         map = {.kind = YAML_MAP, .items = &name, .count = 1};
    Meter *meter = meter_create(slurm_meter.ops, slurm_meter.size);
    harness_require(slurm_meter.add_node(meter, &map, 0, &error) == 0, "the meter takes its node");
    meter->ops->read(meter, -1, &error);
    for (size_t i = 0; i < meter->readings.count; i++)
        harness_require(isnan(meter->readings.items[i].value) || isnormal(meter->readings.items[i].value + 1),
                        "watts are a number, or unknown");
    meter_destroy(meter);
    Switch power = {.node = "n1"};
    slurm_switch.check_rights(&power, &error);
    slurm_switch.read(&power, &(Supply){0}, &error);
}

static void ignore(void *context, const char *sentence)
{
    (void)context, (void)sentence;
}

// Three jobs wait in the queue. They belong to no task, so they have no files.
static void open_roster(Roster *roster)
{
    static const BatchSurvey survey;
    *roster = (Roster){.setup = {.survey = &survey}};
    desk_open(&roster->desk, NULL, &(DeskSetup){&cluster, .notify = ignore, .pins_may_lapse = true}, NULL);
    roster->desk.now_us = 60 * SECOND_US;
    for (uint32_t i = 1; i <= 3; i++) {
        Job job = job_unwanted(i);
        job.stage = JOB_QUEUED;
        job.pin = i % 2;
        job.id = i;
        roster_add(roster, job);
    }
}

static void follow_slurm_jobs(void)
{
    NodeUse uses[2] = {0};
    Slurm slurm = {.tag = "tag", .user = "me", .real_root = "/", .nodes = uses};
    Roster *roster = &slurm.roster;
    Error error;
    open_roster(roster);
    roster->is_replaying = strlen(replies) % 4 == 0;
    roster->scripts = (Scripts){text_format("/nowhere"), text_format("nothing"), .in_sandbox = false};
    for (uint32_t i = 0; i < roster->jobs.count; i++)
        roster->jobs.items[i].slurm = (SlurmPart){.status = NO_STATUS};
    roster_add(roster, job_unwanted(4));
    roster->jobs.items[3].slurm = (SlurmPart){.status = NO_STATUS};
    roster->jobs.items[3].stage = JOB_SENDING;
    roster->desk.errands[SUBMITTING].failed_at_once = true;
    slurm_watch_pins(&slurm);
    slurm_watch_pins(&slurm);
    slurm_submit(&slurm, &error);
    for (int i = 0; i < 4; i++) {
        roster->desk.now_us += 60 * SECOND_US;
        slurm_keep_up(&slurm, &error);
    }
    roster->has_abandoned_jobs = true;
    roster_close(roster);
}

static void follow_htcondor_jobs(void)
{
    Jobs jobs = {0};
    open_roster(&jobs.roster);
    for (int i = 0; i < 2; i++)
        jobs_keep_up(&jobs, &(Error){0});
    roster_close(&jobs.roster);
}

static void follow_dag_jobs(void)
{
    Dag dag = {0}, *dags[] = {&dag};
    Helm helm = {.setup = {.dagman = &(Dagman){.cluster = 7}}, .dags = {.items = dags, .count = 1}};
    desk_open(&helm.desk, NULL, &(DeskSetup){&cluster, .notify = ignore}, NULL);
    for (uint64_t id = 1; id <= 2; id++)
        helm_add_job(&helm, (DagJob){.id = id, .gate = GATE_UNKNOWN});
    for (int i = 0; i < 2; i++)
        helm_list(&helm);
    helm_free_jobs(&helm);
    desk_close(&helm.desk);
}

static void find_dagman(void)
{
    Dagman dagman = {.folder = "/", .path = "/w.dag", .log_path = "/dev/null", .owner = "me"};
    Error error;
    dagman_find(&dagman, &error);
    free(dagman_node_log(dagman.path, dagman.cluster, dagman.owner));
    dagman_launch(&dagman, false, false, (char *const[]){NULL}, &error);
    arena_free(&dagman.arena);
}

static void ask(char who)
{
    Error error;
    switch (who) {
    case 'a':
        survey(&batch_slurm);
        batch_slurm.may_close("n1", &error);
        break;
    case 'b':
        batch_slurm.close_if_empty("n1", &error);
        batch_slurm.retire("n1", &error);
        batch_slurm.reopen("n1", &error);
        break;
    case 'c':
        setenv("SLURM_JOB_ID", "7", 0);
        survey(&batch_slurm_allocation);
        break;
    case 'd':
        read_queue(&batch_slurm);
        break;
    case 'e':
        read_power();
        break;
    case 'f':
        follow_slurm_jobs();
        break;
    case 'g':
        survey(&batch_htcondor);
        batch_htcondor.reopen("n1", &error);
        batch_htcondor.close_if_empty("n1", &error);
        break;
    case 'h':
        read_queue(&batch_htcondor);
        break;
    default:
        follow_htcondor_jobs();
        follow_dag_jobs();
        find_dagman();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!cluster.nodes) {
        cluster.nodes = NEW(Node, cluster.node_count);
        cluster.nodes[0] = (Node){.name = "n1", .cores = 2};
        cluster.nodes[1] = (Node){.name = "n2", .cores = 2};
    }
    char *text = memory_checked(strndup((const char *)data, size));
    replies = text + (*text != '\0');
    ask(*text);
    free(text);
    return 0;
}
