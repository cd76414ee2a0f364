// Other tools' logs of jobs and of power, and curves of load and watts.
#include "format/log/job_log.h"
#include "format/power/power_log.h"
#include "harness.h"

static void read_jobs(const char *path)
{
    Error error;
    JobLog log;
    Job job;
    const char *name;
    size_t count = 0;
    bool is_read = job_log_read(&log, &path, 1, &error) == 0 && job_log_rewind(&log, &error) == 0;
    for (int64_t last_us = log.first_us; is_read && job_log_next(&log, &job, &name, &error) > 0; count++) {
        if (job.state > JOB_RUNNING)
            continue;
        harness_require(job.start_us >= last_us, "jobs come in order of start");
        harness_require(job.ready_us <= job.start_us && job.start_us <= job.end_us &&
                            job.end_us <= job.released_us && job.released_us <= log.last_us,
                        "a job's times are in order, and inside the run");
        last_us = job.start_us;
    }
    harness_require(!is_read || count == log.count, "every job comes back");
    job_log_free(&log);
}

static void read_power(const char *path, const char *columns)
{
    Error error;
    PowerLog log;
    Notes notes = {0};
    bool is_read = power_log_read(&log, &(PowerSource){&path, 1, columns, NULL, false}, &notes, &error) == 0;
    for (size_t i = 0; is_read && i < log.channels.count; i++) {
        const PowerChannel *channel = &log.channels.items[i];
        for (size_t at = 1; at < channel->readings.count; at++) {
            const PowerReading *reading = &channel->readings.items[at];
            harness_require(reading->time_us > reading[-1].time_us, "readings are in order of time");
            harness_require(!(reading->watts < 0) && !isinf(reading->watts), "watts are sound or unknown");
        }
    }
    power_log_free(&log);
    notes_free(&notes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = harness_file("log", data, size);
    read_jobs(path);
    read_power(path, size % 8 ? NULL : "time=1,a=2*3+2");
    return 0;
}
