// What this machine is doing, beside what it draws.
#pragma once

#include "base/containers/vec.h"
#include "base/system/sysfile.h"
#include "meter/machine/processes.h"
#include "model/energy/measurement.h"
#include "model/energy/trial.h"

enum {
    MOST_POLICIES_READ = 8 // spread over the machine, since asking every core costs too much
};

typedef struct {
    SysFile stat, temperature, governor, frequencies[MOST_POLICIES_READ];
    size_t frequency_count;
    VEC(SysFile) traffic; // counts of bytes received and sent
    Arena arena;
    const char *governor_name;

    bool has_launcher; // the caller's child is part of wattflow, and the tasks are below it
    double reaped_s;   // the caller adds the CPU time of each child that it reaps
    CpuUse told;
    TreeUse tree;
    double network_bytes;
    int64_t last_us;
} Activity;

void activity_open(Activity *activity);
void activity_close(Activity *activity);
void activity_begin(Activity *activity, int64_t now_us);
// Who has used the CPU since the last call; the tasks are this process's descendants. It fills in the moment
// but for its time and watts. The governor's name lasts until the activity is closed.
CpuUse activity_take(Activity *activity, int64_t now_us, Moment *moment);
