// The task wrapper: runs one command under the meters of the node that it is on, and writes what they saw to
// a file, or for - to standard output. docs/reference/meters.md describes it.
//
//     task-ARCH REPORT COMMAND...
//     task-ARCH --load KIND CORES SECONDS     does a workload, and prints its amount
//     task-ARCH --check                       shows that it starts
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "meter/bench.h"
#include "meter/machine/machine.h"
#include "wrapper/load.h"

static void write_number(FILE *file, const char *before, double number)
{
    if (isfinite(number))
        fprintf(file, "%s%.9g", before, number);
    else
        fprintf(file, "%snull", before);
}

static void write_component(FILE *file, const ComponentTotal *total)
{
    fputs("\n  - {name: \"", file);
    for (const char *at = total->name; *at; at++)
        fputc(*at >= ' ' && *at <= '~' && *at != '"' && *at != '\\' ? *at : '_', file);
    fprintf(file, "\", meter: %s, covers: %s, counted: %s", total->meter, total->covers,
            total->counted ? "true" : "false");
    write_number(file, ", energy_j: ", total->joules);
    write_number(file, ", peak_w: ", total->peak_watts);
    write_number(file, ", outage_s: ", total->outage_s);
    fputc('}', file);
}

// The wrapper does not know the node's watts, so what no meter saw is left for the reader to model.
static void write_report(FILE *file, const Trial *trial)
{
    bool known = trial->energy.basis == BASIS_MEASURED || trial->energy.basis == BASIS_MIXED;

    fprintf(file, "version: 1\nexit_status: %d\nenergy_basis: %s", trial->exit_status,
            known ? (trial->energy.basis == BASIS_MEASURED ? "measured" : "mixed") : "unknown");
    write_number(file, "\ntime_s: ", trial->seconds);
    write_number(file, "\ncpu_s: ", trial->cpu_s);
    write_number(file, "\nother_cpu_s: ", trial->other_cpu_s);
    write_number(file, "\npeak_memory_bytes: ", trial->peak_memory_bytes);
    write_number(file, "\nread_bytes: ", trial->read_bytes);
    write_number(file, "\nwritten_bytes: ", trial->written_bytes);
    write_number(file, "\nenergy_j: ", known ? trial->energy.total_j : NAN);
    fputs("\ncomponents:", file);
    for (size_t i = 0; i < trial->components.count; i++)
        if (!component_is_modelled(&trial->components.items[i]))
            write_component(file, &trial->components.items[i]);
    fputs("\ntimeline: # the end in seconds, the node's watts, the task's cores, and others' cores", file);
    for (size_t i = 0; i < trial->moments.count; i++) {
        const Moment *moment = &trial->moments.items[i];
        write_number(file, "\n  - [", moment->time_s);
        write_number(file, ", ", known ? moment->watts : NAN);
        write_number(file, ", ", moment->command_cores);
        write_number(file, ", ", moment->other_cores);
        fputc(']', file);
    }
    fputs("\ncomplete: true\n", file);
}

static void drop_series(void *monitor)
{
    monitor_drain_series(monitor, NULL, NULL, NULL);
}

// A batch system tells a signal from an exit status, so the wrapper ends as the task did.
static int end_as(const Trial *trial)
{
    if (trial->signal) {
        sigset_t only;
        sigemptyset(&only);
        sigaddset(&only, trial->signal);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        signal(trial->signal, SIG_DFL);
        sigprocmask(SIG_UNBLOCK, &only, NULL);
        raise(trial->signal);
    }
    return trial->exit_status;
}

// Nothing that goes wrong with measuring may keep the task from running.
static int wrap(const char *report_path, char **argv)
{
    Node node = node_plain("here", (uint32_t)sysconf(_SC_NPROCESSORS_ONLN));
    MeterSet set = {.choices = &(MeterChoice){0}};
    Error error;
    signal(SIGCHLD, SIG_DFL);
    machine_find_meters(&set.meters, &set.hint);
    Cluster cluster = {.nodes = &node, .node_count = 1};
    Monitor *monitor = monitor_start(&set, &cluster, &error);
    if (!monitor) {
        execvp(argv[0], argv);
        return errno == ENOENT ? 127 : 126;
    }
    Bench bench = {monitor, &node, &set.arena, drop_series, .context = monitor};
    Trial trial;
    bench_open(&bench);
    if (bench_run(&bench, argv, &trial, &error) < 0) {
        fprintf(stderr, "wattflow: %s\n", error.message);
        return trial.exit_status;
    }
    signal(SIGXFSZ, SIG_IGN);
    FILE *file = strcmp(report_path, "-") == 0 ? stdout : fopen(report_path, "w");
    if (file) {
        write_report(file, &trial);
        fclose(file);
    }
    return end_as(&trial);
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--check") == 0)
        return 0;
    if (argc == 5 && strcmp(argv[1], "--load") == 0) {
        double work =
            load_run(argv[2], fmin(fmax(strtod(argv[3], NULL), 0), 65535), fmax(strtod(argv[4], NULL), 0));
        return isnan(work) || printf("%.9g\n", work) < 0;
    }
    if (argc >= 3)
        return wrap(argv[1], argv + 2);
    fputs("This is a part of wattflow. Usage: task REPORT COMMAND...\n", stderr);
    return ERROR_INPUT;
}
