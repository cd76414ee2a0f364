#include "service/run/detach.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/system/places.h"
#include "service/run/signals.h"

// Small enough to cross a pipe in one piece.
typedef struct {
    char run_id[sizeof((Detachment *)NULL)->run_id];
    Error error;
} Report;

static int open_log(Detachment *detachment, Error *error)
{
    char *state = place_in_state("", error);
    int fd = -1;
    if (state && place_make_folder(state, error) == 0) {
        detachment->log_path = text_format("%s/detached.XXXXXX", state);
        if ((fd = mkostemp(detachment->log_path, O_APPEND | O_CLOEXEC)) < 0)
            error_from_errno(error, ERROR_FAILED, "cannot write in %s", state);
    }
    free(state);
    return fd;
}

static void become_child(Detachment *detachment, int log_fd, int report_fd)
{
    setsid();
    signal(SIGHUP, SIG_IGN);
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    close(nothing);
    dup2(log_fd, STDOUT_FILENO);
    dup2(log_fd, STDERR_FILENO);
    detachment->is_child = true;
    detachment->report_fd = report_fd;
}

static int hear_child(Detachment *detachment, int log_fd, int report_fd, Error *error)
{
    Report report = {.error = {ERROR_FAILED, "the detached run died before it began"}};
    (void)!TEMP_FAILURE_RETRY(read(report_fd, &report, sizeof report));
    char block[4096];
    for (ssize_t length; (length = pread(log_fd, block, sizeof block, (off_t)detachment->said.count)) > 0;)
        text_add_bytes(&detachment->said, block, (size_t)length);
    memcpy(detachment->run_id, report.run_id, sizeof report.run_id);
    if (*report.run_id)
        return 0;
    unlink(detachment->log_path);
    *error = report.error;
    return -1;
}

int detach(Detachment *detachment, Error *error)
{
    *detachment = (Detachment){.report_fd = -1};
    signals_harden();
    int log_fd = open_log(detachment, error), ends[2];
    if (log_fd < 0)
        return -1;
    int result = 0;
    pid_t pid = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
    if (pid < 0) {
        result = error_from_errno(error, ERROR_FAILED, "cannot detach");
        unlink(detachment->log_path);
    } else if (pid == 0) {
        close(ends[0]);
        become_child(detachment, log_fd, ends[1]);
    } else {
        close(ends[1]);
        result = hear_child(detachment, log_fd, ends[0], error);
        close(ends[0]);
    }
    close(log_fd);
    return result;
}

static void send_report(Detachment *detachment, const Report *report)
{
    if (detachment->report_fd < 0)
        return;
    (void)!write(detachment->report_fd, report, sizeof *report);
    close(detachment->report_fd);
    detachment->report_fd = -1;
}

void detach_report_begun(Detachment *detachment, const char *run_id, const char *run_folder)
{
    Report report = {0};
    snprintf(report.run_id, sizeof report.run_id, "%s", run_id);
    char *path = text_format("%s/" DETACHED_LOG, run_folder);
    rename(detachment->log_path, path);
    free(path);
    send_report(detachment, &report);
}

void detach_report_failure(Detachment *detachment, const Error *error)
{
    send_report(detachment, &(Report){.error = *error});
}

void detach_free(Detachment *detachment)
{
    free(detachment->log_path);
    vec_free(&detachment->said);
}
