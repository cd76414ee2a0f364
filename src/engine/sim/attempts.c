// How long a task really takes, and how it ends.
#include <signal.h>

#include "engine/sim/world.h"

#define MIB (1024.0 * 1024)

static int64_t later_by(int64_t time_us, double seconds)
{
    int64_t span_us = us_from_seconds(seconds);
    return span_us > NEVER_US - time_us ? NEVER_US : time_us + span_us;
}

static void plan_end(World *world, uint32_t index, double pace)
{
    Attempt *attempt = &world->attempts.items[index];
    attempt->pace = pace;
    attempt->end_us = later_by(attempt->working_from_us, attempt->work_s / pace);
    world_plan(world, attempt->end_us, EVENT_TASK_ENDS, index);
}

static double pace_of(const World *world, const Attempt *attempt)
{
    return world->hosts[attempt->node].pace / crowd_stretch(world, attempt);
}

void attempt_retime(World *world, uint32_t index)
{
    Attempt *attempt = &world->attempts.items[index];
    double pace = pace_of(world, attempt);
    if (attempt->end_us == world->now_us || pace == attempt->pace)
        return;
    if (attempt->working_from_us < world->now_us) {
        double done_s = us_to_seconds(world->now_us - attempt->working_from_us) * attempt->pace;
        attempt->work_s = fmax(attempt->work_s - done_s, 0);
        attempt->working_from_us = world->now_us;
    }
    plan_end(world, index, pace);
}

void attempts_retime(World *world, uint32_t node)
{
    const Node *model = &world->cluster.nodes[node];
    Host *host = &world->hosts[node];
    double pace = host->step > 0 ? model->steps[host->step].speed : 1;
    if (model->full_slowdown != 1)
        pace /= node_slowdown(model, (double)(host->used.cores + host->other_cores));
    if (pace == host->pace)
        return;
    host->pace = pace;
    for (size_t i = 0; i < host->running.count; i++)
        attempt_retime(world, host->running.items[i]);
}

static Fate draw_fate(const World *world, const Attempt *attempt, const Node *node, const char *kind)
{
    double memory_mib = attempt->room.memory_mib ? (double)attempt->room.memory_mib : node->memory_mib;
    Trial trial = {
        .task = (uint64_t)attempt->workflow << 32 | attempt->task,
        .number = attempt->number,
        .kind = kind,
        .node = node->name,
        .start_us = world->now_us,
        .memory_bytes = memory_mib > 0 ? memory_mib * MIB : INFINITY,
    };
    return faults_decide(&world->faults, &trial);
}

static double known_or_zero(double value)
{
    return isnan(value) ? 0 : value;
}

static void reveal_truth(const World *world, Attempt *attempt, const Node *node)
{
    const Workflow *workflow = world->flows.items[attempt->workflow].workflow;
    const char *kind = workflow->graph.kind_names[workflow->graph.needs[attempt->task].kind];
    Fate fate = draw_fate(world, attempt, node, kind);
    attempt->outcome = fate.outcome;
    attempt->work_s = workflow->runtime_s[attempt->task] * fate.factor / node_speed(node, kind);
    attempt->usage = (Usage){
        .cpu_s = NAN,
        .peak_memory_bytes = fate.peak_memory_bytes,
        .read_bytes = flows_file_bytes(workflow, &workflow->inputs, attempt->task),
        .written_bytes = flows_file_bytes(workflow, &workflow->outputs, attempt->task),
    };
    double fixed_s = node->task_overhead_s;
    if (node->bandwidth_bytes_s > 0)
        fixed_s += (known_or_zero(attempt->usage.read_bytes) + known_or_zero(attempt->usage.written_bytes)) /
                   node->bandwidth_bytes_s;
    attempt->working_from_us = later_by(world->now_us, fixed_s);
}

static void observe_start(World *world, const Attempt *attempt)
{
    world_observe(world, (Observation){.kind = OBSERVED_TASK_STARTED,
                                       .workflow = attempt->workflow,
                                       .task = attempt->task,
                                       .node = attempt->node,
                                       .usage = {NAN, NAN, NAN, NAN}});
}

void attempt_start(World *world, uint32_t index, uint32_t node)
{
    Attempt *attempt = &world->attempts.items[index];
    Host *host = &world->hosts[node];
    room_add(&host->used, attempt->room, 1);
    attempts_retime(world, node);
    crowd_change(world, attempt, 1);
    attempt->node = node;
    attempt->position = (uint32_t)host->running.count;
    vec_push(&host->running, index);
    world->timeless_waits = world->fruitless_boots = 0;
    world->busy_nodes += host->running.count == 1;

    reveal_truth(world, attempt, &world->cluster.nodes[node]);
    plan_end(world, index, pace_of(world, attempt));
    attempt->span = world_open_span(
        world,
        (Span){.kind = SPAN_ATTEMPT, .node = node, .workflow = attempt->workflow, .task = attempt->task});
    observe_start(world, attempt);
}

void attempt_start_aside(World *world, uint32_t index)
{
    Attempt *attempt = &world->attempts.items[index];
    attempt->work_s = fmax(world->flows.items[attempt->workflow].workflow->runtime_s[attempt->task], 0);
    attempt->working_from_us = world->now_us;
    world->timeless_waits = 0;
    plan_end(world, index, 1);
    observe_start(world, attempt);
}

static void leave_host(World *world, const Attempt *attempt)
{
    Host *host = &world->hosts[attempt->node];
    uint32_t last = host->running.items[--host->running.count];
    host->running.items[attempt->position] = last;
    world->attempts.items[last].position = attempt->position;
    world->busy_nodes -= host->running.count == 0;
    room_add(&host->used, attempt->room, -1);
    attempts_retime(world, attempt->node);
}

void attempt_end(World *world, uint32_t index, Outcome outcome)
{
    Attempt *attempt = &world->attempts.items[index];
    if (attempt->node != NO_INDEX)
        leave_host(world, attempt);
    if (attempt->asked_node != NO_INDEX)
        room_add(&world->hosts[attempt->asked_node].promised, attempt->room, -1);
    if (attempt->span != NO_SPAN)
        world->schedule.items[attempt->span].code = (uint16_t)outcome;
    world_close_span(world, &attempt->span);
    attempt->end_us = NEVER_US;
    if (attempt->node != NO_INDEX)
        crowd_change(world, attempt, -1);
    vec_push(&world->unused_attempts, index);

    bool killed = outcome == OUTCOME_OUT_OF_MEMORY || outcome == OUTCOME_LOST;
    world_observe(world, (Observation){.kind = OBSERVED_TASK_ENDED,
                                       .code = (uint16_t)outcome,
                                       .exit_status = killed ? -SIGKILL : outcome != OUTCOME_SUCCEEDED,
                                       .workflow = attempt->workflow,
                                       .task = attempt->task,
                                       .node = attempt->node,
                                       .usage = attempt->usage});
    if (outcome == OUTCOME_SUCCEEDED)
        flows_complete(world, attempt->workflow, attempt->task);
    else
        world->flows.items[attempt->workflow].stages[attempt->task] = STAGE_WAITING;
}
