#include "model/energy/measurement.h"

#include <math.h>

// With less of a core in use than this, power above idle is mostly the meter's noise, and stays with idle.
#define LEAST_CORES 0.1

static double total_s(CpuUse cpu)
{
    return cpu.tasks_s + cpu.others_s + cpu.own_s;
}

double cpu_use_joules(const Node *node, CpuUse cpu, double seconds)
{
    return seconds > 0 ? node_on_watts(node, total_s(cpu) / seconds, 0, 0) * seconds : 0;
}

// A scrap of time in which a counter did not move says nothing either way.
EnergyBasis measurement_basis(const Measurement *measurement)
{
    if (measurement->modelled_j > 0)
        return measurement->modelled_j < measurement->joules ? BASIS_MIXED : BASIS_MODELLED;
    return measurement->joules > 0 ? BASIS_MEASURED : BASIS_UNKNOWN;
}

Account measurement_share_out(const Measurement *measurement, const Node *node)
{
    double seconds = us_to_seconds(measurement->end_us - measurement->start_us), joules = measurement->joules;
    double gpu_used_j = measurement->gpu_tasks_j + measurement->gpu_others_j;
    double gpu_scale = gpu_used_j > joules ? joules / gpu_used_j : 1;
    double host_j = fmax(joules - fmax(gpu_used_j, measurement->gpu_j), 0);
    double idle_j = node->idle_watts * seconds, model_j = cpu_use_joules(node, measurement->cpu, seconds);
    // An idle figure that is assumed, or is more than the meter sees, gives only the proportions.
    if (node->watts_assumed || idle_j > host_j)
        idle_j = model_j > 0 ? host_j * idle_j / model_j : host_j;
    double busy_s =
        fmax(total_s(measurement->cpu), measurement->modelled_j < joules ? LEAST_CORES * seconds : 0);
    double joules_a_second = busy_s > 0 ? fmax(host_j - idle_j, 0) / busy_s : 0;
    Account account = {
        .tasks_j = joules_a_second * measurement->cpu.tasks_s + measurement->gpu_tasks_j * gpu_scale,
        .others_j = joules_a_second * measurement->cpu.others_s + measurement->gpu_others_j * gpu_scale,
        .own_j = joules_a_second * measurement->cpu.own_s,
        .total_j = joules,
        .basis = measurement_basis(measurement),
    };
    account.idle_j = fmax(joules - account.tasks_j - account.others_j - account.own_j, 0);
    return account;
}

void account_add(Account *sum, const Account *part)
{
    sum->tasks_j += part->tasks_j;
    sum->idle_j += part->idle_j;
    sum->boots_j += part->boots_j;
    sum->others_j += part->others_j;
    sum->own_j += part->own_j;
    sum->total_j += part->total_j;
    if (part->basis != BASIS_UNKNOWN)
        sum->basis = sum->basis == BASIS_UNKNOWN || sum->basis == part->basis ? part->basis : BASIS_MIXED;
}
