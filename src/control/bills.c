#include "control/bills.h"

#include "control/numbers.h"

#define LEAST_JOULES 1e-6 // so that workflows which have run nothing share evenly

double attempt_joules(const Knowledge *knowledge, const Attempt *attempt)
{
    if (attempt->node == NO_INDEX || !attempt->started)
        return 0;
    return us_to_seconds(knowledge->now_us - attempt->start_us) *
           host_task_watts(&knowledge->pool.hosts[attempt->node], resources_of(knowledge, attempt->ref));
}

static void share_out(Knowledge *knowledge, double spent_j, bool is_final)
{
    Flow *flows = &knowledge->flows.items[knowledge->oldest];
    uint32_t count = knowledge->admitted - knowledge->oldest;
    double *running_j = NEW(double, count), tasks_j = 0;
    for (size_t i = 0; i < knowledge->attempts.count; i++) {
        const Attempt *attempt = &knowledge->attempts.items[i];
        running_j[attempt->ref.workflow - knowledge->oldest] += attempt_joules(knowledge, attempt);
    }
    for (uint32_t i = 0; i < count; i++)
        if (flows[i].graph && !flows[i].is_frame)
            tasks_j += most(flows[i].unbilled_j + running_j[i], LEAST_JOULES);
    for (uint32_t i = 0; i < count; i++) {
        Flow *flow = &flows[i];
        if (!flow->graph || flow->is_frame)
            continue;
        double share = most(flow->unbilled_j + running_j[i], LEAST_JOULES) / tasks_j;
        flow->spent_j = flow->billed_j + share * (spent_j - knowledge->billed_j);
        if (is_final) {
            flow->billed_j = flow->spent_j;
            flow->unbilled_j = -running_j[i];
        }
    }
    free(running_j);
}

void bills_update(Knowledge *knowledge)
{
    share_out(knowledge, knowledge->spent_j, false);
}

void bills_settle(Knowledge *knowledge, double spent_j)
{
    if (knowledge->setup.several && spent_j > knowledge->billed_j)
        share_out(knowledge, spent_j, true);
    knowledge->billed_j = spent_j;
}

double part_of_steady_draw(const Part *parts, uint32_t count, uint32_t index, double watts)
{
    const Part *own = &parts[index];
    double meanwhile_j = LEAST_JOULES;
    for (const Part *part = parts; part < parts + count; part++) {
        double together_s = least(part->end_s, own->end_s) - most(part->from_s, own->from_s);
        meanwhile_j += together_s > 0 ? part->joules * together_s / (part->end_s - part->from_s) : 0;
    }
    return watts * (own->end_s - own->from_s) * least((own->joules + LEAST_JOULES) / meanwhile_j, 1);
}
