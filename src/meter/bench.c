#include "meter/bench.h"

#include <errno.h>
#include <math.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/system/clock.h"
#include "meter/machine/counters.h"

#define PEAK_WINDOW_US (SECOND_US / 2)
#define BLOCK_BYTES 512

typedef struct {
    Bench *bench;
    Trial *trial;
    pid_t pid;
    int64_t cut_us;
    size_t measured; // moments that have their watts
    Counters counters;
} Attempt;

void bench_open(Bench *bench)
{
    static const int passed_on[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU};
    sigemptyset(&bench->awaited);
    for (size_t i = 0; i < COUNT_OF(passed_on); i++) {
        struct sigaction now;
        if (sigaction(passed_on[i], NULL, &now) == 0 && now.sa_handler != SIG_IGN)
            sigaddset(&bench->awaited, passed_on[i]);
    }
    sigaddset(&bench->awaited, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &bench->awaited, &bench->original);
    // The CPU time of a command's orphans is then its own too.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    activity_open(&bench->activity);
}

void bench_close(Bench *bench)
{
    activity_close(&bench->activity);
    bench_pending_signal(bench);
    pthread_sigmask(SIG_SETMASK, &bench->original, NULL);
}

static bool asks_for_end(int number)
{
    return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
}

int bench_pending_signal(const Bench *bench)
{
    int number;
    do
        number = sigtimedwait(&bench->awaited, NULL, &(struct timespec){0});
    while (number > 0 && !asks_for_end(number));
    return number > 0 ? number : 0;
}

static int spawn(const Bench *bench, char *const *argv, pid_t *pid)
{
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &bench->original);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    char *const *environment = bench->observer.environment ? bench->observer.environment : environ;
    int cause = posix_spawnp(pid, argv[0], NULL, &attributes, argv, environment);
    // As a shell would run a script that has no #! line.
    if (cause == ENOEXEC) {
        VEC(const char *) words = {0};
        const char *const shell[] = {"/bin/sh", "-c", "exec \"$0\" \"$@\""};
        for (size_t i = 0; i < COUNT_OF(shell); i++)
            vec_push(&words, shell[i]);
        do
            vec_push(&words, *argv);
        while (*argv++);
        cause = posix_spawn(pid, shell[0], NULL, &attributes, (char *const *)words.items, environment);
        vec_free(&words);
    }
    posix_spawnattr_destroy(&attributes);
    return cause;
}

// Meters' helpers are children of other threads, which wait for them.
static void reap(Attempt *attempt)
{
    Trial *trial = attempt->trial;
    struct rusage usage;
    int status;
    for (pid_t pid; (pid = wait4(-1, &status, WNOHANG | __WNOTHREAD, &usage)) > 0;) {
        attempt->bench->activity.reaped_s += clock_cpu_seconds(&usage);
        trial->peak_memory_bytes = fmax(trial->peak_memory_bytes, (double)usage.ru_maxrss * 1024);
        trial->read_bytes += (double)usage.ru_inblock * BLOCK_BYTES;
        trial->written_bytes += (double)usage.ru_oublock * BLOCK_BYTES;
        if (pid == attempt->pid) {
            trial->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
            trial->exit_status = trial->signal ? 128 + trial->signal : WEXITSTATUS(status);
            attempt->pid = 0;
        }
    }
}

static void await_signal(Attempt *attempt, int64_t left_us)
{
    siginfo_t info;
    struct timespec left = clock_timespec(left_us);
    int number = sigtimedwait(&attempt->bench->awaited, &info, &left);
    if (number == SIGCHLD)
        reap(attempt);
    if (number <= 0 || number == SIGCHLD)
        return;
    // What was typed at the terminal has reached the command already.
    if (info.si_code != SI_KERNEL || (number != SIGINT && number != SIGQUIT))
        kill(attempt->pid, number);
    if (asks_for_end(number))
        attempt->trial->stop_signal = number;
}

// Counts that the kernel took in turns are estimates, which may fall a little.
static void take_counts(Attempt *attempt, double seconds, Moment *moment)
{
    double counts[COUNTER_COUNT], *before = attempt->trial->counts;
    counters_read(&attempt->counters, counts);
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        moment->counts_s[i] = counts[i] < before[i] ? 0 : (counts[i] - before[i]) / seconds;
        before[i] = counts[i];
    }
}

static void cut(Attempt *attempt, int64_t now_us)
{
    Bench *bench = attempt->bench;
    Trial *trial = attempt->trial;
    Moment moment = {.time_s = us_to_seconds(now_us - trial->start_us), .watts = NAN};
    CpuUse cpu = activity_take(&bench->activity, now_us, &moment);
    monitor_cut(bench->monitor, 0, now_us,
                cpu_use_joules(bench->node, cpu, us_to_seconds(now_us - attempt->cut_us)), cpu);
    take_counts(attempt, us_to_seconds(now_us - attempt->cut_us), &moment);
    attempt->cut_us = now_us;
    trial->cpu_s += cpu.tasks_s;
    trial->other_cpu_s += cpu.others_s;
    vec_push(&trial->moments, moment);
}

static void collect(Attempt *attempt)
{
    Trial *trial = attempt->trial;
    for (Measurement measurement; monitor_next(attempt->bench->monitor, 0, &measurement);) {
        Account account = measurement_share_out(&measurement, attempt->bench->node);
        account_add(&trial->energy, &account);
        int64_t length_us = measurement.end_us - measurement.start_us;
        trial->moments.items[attempt->measured++].watts = measurement.joules / us_to_seconds(length_us);
        if (length_us >= PEAK_WINDOW_US)
            trial->peak_watts = fmax(trial->peak_watts, measurement.joules / us_to_seconds(length_us));
    }
}

static void follow(Attempt *attempt)
{
    while (attempt->pid) {
        int64_t now_us = clock_steady_us();
        if (now_us < attempt->cut_us + SECOND_US) {
            await_signal(attempt, attempt->cut_us + SECOND_US - now_us);
            continue;
        }
        cut(attempt, now_us);
        collect(attempt);
        if (attempt->bench->on_tick)
            attempt->bench->on_tick(attempt->bench->context);
    }
}

static void finish(Attempt *attempt)
{
    Bench *bench = attempt->bench;
    Trial *trial = attempt->trial;
    int64_t end_us = clock_steady_us();
    if (bench->observer.on_edge)
        bench->observer.on_edge(bench->observer.context, false, end_us);
    cut(attempt, end_us);
    monitor_end(bench->monitor, end_us);
    collect(attempt);
    monitor_totals(bench->monitor, 0, bench->arena, &trial->components);
    trial->seconds = us_to_seconds(end_us - trial->start_us);
    trial->peak_watts = fmax(trial->peak_watts, trial->energy.total_j / trial->seconds);
    for (size_t i = 0; i < trial->components.count; i++)
        if (trial->components.items[i].counted)
            trial->peak_watts = fmax(trial->peak_watts, trial->components.items[i].peak_watts);
    for (size_t i = 0; i < trial->moments.count; i++)
        trial->peak_memory_bytes = fmax(trial->peak_memory_bytes, trial->moments.items[i].memory_bytes);
}

int bench_run(Bench *bench, char *const *argv, Trial *trial, Error *error)
{
    Counters counters = counters_open();
    activity_begin(&bench->activity, clock_steady_us());
    *trial = (Trial){.start_us = clock_steady_us()};
    Attempt attempt = {bench, trial, .cut_us = trial->start_us, .counters = counters};
    monitor_begin(bench->monitor, trial->start_us);
    if (bench->observer.on_edge)
        bench->observer.on_edge(bench->observer.context, true, trial->start_us);
    int cause = spawn(bench, argv, &attempt.pid);
    if (!cause) {
        follow(&attempt);
        finish(&attempt);
    }
    counters_close(&counters);
    if (!cause)
        return 0;
    trial->exit_status = cause == ENOENT ? 127 : 126;
    errno = cause;
    return error_from_errno(error, ERROR_FAILED, "cannot run %s", argv[0]);
}

void trial_free(Trial *trial)
{
    vec_free(&trial->components);
    vec_free(&trial->moments);
}
