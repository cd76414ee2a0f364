// The jobs that a node's description queues, each in a process of its own, as many at once as its cores
// allow.
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/paths.h"
#include "launcher/protocol.h"
#include "node/node.h"

typedef VEC(const char *) List;

static void add_unless_set(List *environment, const char *entry)
{
    size_t length = strcspn(entry, "=") + 1;
    for (size_t i = 0; i < environment->count; i++)
        if (strncmp(environment->items[i], entry, length) == 0)
            return;
    vec_push(environment, entry);
}

static void inherit(List *environment, const char *name)
{
    if (getenv(name))
        add_unless_set(environment, text_format("%s=%s", name, getenv(name)));
}

// The process ends with the job, so nothing here is released.
static List job_environment(const Job *job, const Scratch *scratch)
{
    List environment = {0};
    inherit(&environment, MARK_VARIABLE);
    const char *entry = job->environment.text.items;
    for (uint32_t i = 0; i < job->environment.count; i++, entry = words_next(entry))
        (strchr(entry, '=') ? add_unless_set : inherit)(&environment, entry);
    if (scratch)
        add_unless_set(&environment, text_format("_CONDOR_SCRATCH_DIR=%s", scratch->path));
    for (char **own = environ; job->inherits_environment && *own; own++)
        add_unless_set(&environment, *own);
    vec_push(&environment, NULL);
    return environment;
}

static int open_streams(const Job *job, int streams[3])
{
    const char *paths[] = {job->stdin_path, job->stdout_path, job->stderr_path};
    for (int stream = 0; stream < 3; stream++) {
        streams[stream] = -1;
        if (!paths[stream])
            continue;
        if (stream == 2 && paths[1] && strcmp(paths[1], paths[2]) == 0)
            streams[2] = streams[1];
        else
            streams[stream] =
                open(paths[stream], O_CLOEXEC | (stream ? O_WRONLY | O_CREAT | O_TRUNC : O_RDONLY), 0666);
        if (streams[stream] < 0) {
            node_complain("cannot open %s: %s", paths[stream], strerror(errno));
            return -1;
        }
    }
    return 0;
}

static int run_once(Node *node, const Job *job, const char *folder, Scratch *scratch)
{
    Text program = {0};
    path_join(&program, node->values[STEP_FOLDER], job->command.text.items);
    int streams[3];
    if (node_enter(folder) < 0 || open_streams(job, streams) < 0 ||
        (scratch && (scratch_fill(scratch, &program) < 0 || node_enter(scratch->path) < 0)))
        return RESULT_NOT_STARTED;
    const char **words = words_to_list(&job->command, &node->arena);
    words[0] = text_string(&program);
    int result = process_run(words, job_environment(job, scratch).items, streams);
    for (int stream = 0; stream < 3; stream++)
        close(streams[stream]);
    if (!scratch || stop_signal || (result != 0 && job->transfers_only_on_success))
        return result;
    bool is_back = node_enter(folder) == 0 && scratch_bring_back(scratch) == 0;
    return result == 0 && !is_back ? RESULT_NOT_STARTED : result;
}

// The scratch folder lies beside the outputs, so that they move there at no cost. Its name is the same at
// each attempt, so that one clears what a killed one left.
_Noreturn static void run_job(Node *node, const Job *job, uint32_t process)
{
    Text folder = {0};
    path_join(&folder, node->values[STEP_FOLDER], job->folder ? job->folder : "");
    Scratch scratch = {.job = job,
                       .path = text_format("%s/.wattflow-scratch.%u.%u", folder.items,
                                           node_number(node, STEP_CLUSTER), process)};
    int result = 0;
    for (uint32_t retry = 0; !job->is_noop && !stop_signal; retry++) {
        result = run_once(node, job, folder.items, job->uses_scratch ? &scratch : NULL);
        if (job->uses_scratch)
            scratch_remove(&scratch);
        if (result == job->success_status || retry == job->max_retries)
            break;
    }
    process_exit(result);
}

static bool is_fit_to_run(Node *node, const Job *job)
{
    Error error;
    if (node->submit.macros.past_limit)
        node_complain("the job's macros refer to each other in a loop, or expand past the limit");
    else if (problems_refuse(&node->problems, PROBLEM_UNSUPPORTED, &error) < 0)
        node_complain("%s", error.message);
    else if (job && !job->command.count)
        node_complain("the submit description names no executable");
    else
        return true;
    return false;
}

typedef struct {
    VEC(pid_t) running;
    int result;
    bool is_stopped;
} Batch;

// As DAGMan does, the first job that fails ends the others.
static void await_one(Node *node, Batch *batch)
{
    if ((batch->result || stop_signal) && !batch->is_stopped) {
        for (size_t i = 0; i < batch->running.count; i++)
            kill(batch->running.items[i], SIGTERM);
        batch->is_stopped = true;
    }
    int status;
    pid_t pid = wait(&status);
    for (size_t i = 0; i < batch->running.count; i++) {
        if (batch->running.items[i] != pid)
            continue;
        batch->running.items[i] = batch->running.items[--batch->running.count];
        if (batch->result)
            return;
        batch->result = process_result(status);
        node->aborted_count--;
        if (batch->result >= 0)
            node->exit_counts[batch->result]++;
    }
}

static void start_job(Node *node, Batch *batch, uint32_t process, Job *job)
{
    submit_select(&node->submit, process);
    job_read(job, &node->submit);
    double width = node_number(node, STEP_CORES) / (job->cores > 1 ? ceil(job->cores) : 1);
    while (batch->running.count && (double)batch->running.count + 1 > width)
        await_one(node, batch);
    if (batch->result || stop_signal)
        return;
    pid_t pid = is_fit_to_run(node, job) ? fork() : -1;
    if (pid == 0)
        run_job(node, job, process);
    if (pid < 0)
        batch->result = RESULT_NOT_STARTED;
    else
        vec_push(&batch->running, pid);
}

int jobs_run(Node *node)
{
    const char *path = node->values[STEP_SUBMIT_FILE];
    Error error;
    if (!path && !node->description.statements.count)
        return 0;
    node->description.is_inline = !path;
    if (path && description_read_file(&node->description, &node->submit, path, &error) < 0) {
        node_complain("%s", error.message);
        return RESULT_NOT_STARTED;
    }
    NodeFacts facts = {.name = node->values[STEP_NODE],
                       .folder = ".",
                       .vars = node->vars,
                       .dag_id = node_number(node, STEP_DAG_ID),
                       .cluster = node_number(node, STEP_CLUSTER),
                       .retry = node_number(node, STEP_RETRY),
                       .dag_status = node_number(node, STEP_DAG_STATUS),
                       .failed_count = node_number(node, STEP_FAILED_COUNT)};
    Random *random = &node->submit.macros.random;
    if (getrandom(random, sizeof *random, 0) < 0)
        random->state = (uint64_t)getpid();
    node->aborted_count = node->job_count = submit_prepare(&node->submit, &node->description, &facts);
    Batch batch = {.result = is_fit_to_run(node, NULL) ? 0 : RESULT_NOT_STARTED};
    Job job = {0};
    for (uint32_t process = 0; process < node->job_count && !batch.result && !stop_signal; process++)
        start_job(node, &batch, process, &job);
    while (batch.running.count)
        await_one(node, &batch);
    job_free(&job);
    vec_free(&batch.running);
    return batch.result;
}
