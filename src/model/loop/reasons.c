#include "model/loop/reasons.h"

#include <string.h>

#include "base/units.h"

// In a sentence, {t} is the task and {n} the node. {1} and {2} are its numbers, and a letter after the digit
// gives their unit: seconds, joules or watts. {1 task} is a count with its noun.
typedef struct {
    const char *name, *sentence;
} Wording;

static const Wording findings[] = {
    [FOUND_NO_LEVER] = {"no-lever",
                        "Nothing here can trade time for energy, so the work runs as fast as it can"},
    [FOUND_NEW_TASKS] = {"new-tasks", "A workflow of {1 task} arrived"},
    [FOUND_BETTER_PLAN] =
        {"better-plan",
         "A new plan suits the goal better, with time and risk counted: about {1j} from here, against {2j}"},
    [FOUND_BOTTLENECK] = {"bottleneck",
                          "The path from {t} sets the end: about {1s}, against {2s} of work for each core"},
    [FOUND_IMBALANCE] =
        {"imbalance",
         "The first in line, of {1 ready task}, waits for a better or larger place, with {2 core} free"},
    [FOUND_DEADLINE_AT_RISK] = {"deadline-at-risk", "The plan would end at about {1s}, and the goal is {2s}"},
    [FOUND_DEADLINE_TOO_SOON] = {"deadline-too-soon",
                                 "A deadline of {2s} is out of reach; the nearest that is not is about {1s}"},
    [FOUND_BUDGET_TOO_SMALL] = {"budget-too-small",
                                "An energy of {2j} is out of reach; the nearest that is not is about {1j}"},
    [FOUND_CAP_TOO_LOW] = {"cap-too-low",
                           "No task can run under a cap of {2w}; the nearest that lets one is {1w}"},
    [FOUND_SPARE_CAPACITY] = {"spare-capacity",
                              "{n} is idle, its next work is {1s} away, and a gap of {2s} repays a boot"},
    [FOUND_DEMAND_AHEAD] = {"demand-ahead", "{n} is needed in {1s}, and takes {2s} to boot"},
    [FOUND_NODE_JOINED] = {"node-joined", "{n} joined the pool"},
    [FOUND_NODE_LOST] = {"node-lost", "{n} is gone"},
    [FOUND_NODE_LATE] = {"node-late", "{n} has not come up after {1s}, and a boot should take {2s}"},
    [FOUND_NODE_SHARED] = {"node-shared", "Other users hold {1} of the {2} cores of {n}"},
    [FOUND_NODE_OVERDRAWS] = {"node-overdraws", "{n} draws {1w}, where its load should take {2w}"},
    [FOUND_METER_SILENT] = {"meter-silent",
                            "The meter of {n} has been silent for {1s}; it usually reports every {2s}"},
    [FOUND_TASK_FAILED] = {"task-failed", "{t} failed on {n}, in attempt {1} of {2}"},
    [FOUND_OUT_OF_MEMORY] = {"out-of-memory",
                             "{t} ran out of memory on {n} with {1} MiB; a retry gets {2} MiB"},
    [FOUND_STRAGGLER] = {"straggler", "{t} has run for {1s} on {n}, and should take {2s}"},
    [FOUND_RUNTIMES_DRIFT] = {"runtimes-drift", "Tasks take {1} times as long as in the earlier run"},
    [FOUND_NODE_SLOW] = {"node-slow", "Tasks on {n} take {1} times as long as on its peers"},
};

static const Wording actions[] = {
    [ACTION_RUN] = {"run", "Started {t} on {n}"},
    [ACTION_SWITCH_OFF] = {"switch-off", "Switched {n} off"},
    [ACTION_SWITCH_ON] = {"switch-on", "Switched {n} on"},
    [ACTION_SET_STEP] = {"set-step", "Set {n} to {1} MHz"},
    [ACTION_AVOID] = {"avoid", "Stopped sending work to {n}"},
    [ACTION_FINISH] = {"finish", "Ended the workflow"},
};

static const Wording reasons[] = {
    [REASON_FIRST_FIT] = {"first-fit", "it was next in line and there was room"},
    [REASON_CRITICAL_PATH] = {"critical-path", "no ready task had a longer path to the end, about {1s}"},
    [REASON_LEAST_ENERGY] = {"least-energy", "it adds the least energy there, about {1j}"},
    [REASON_SOONEST_END] = {"soonest-end",
                            "time comes first for it, and it ends soonest there, in about {1s}"},
    [REASON_PROBE] = {"probe", "that type of node has not been timed yet"},
    [REASON_RETRY] = {"retry", "its last attempt did not succeed and attempt {1} is allowed"},
    [REASON_NOT_NEEDED] = {"not-needed", "the plan's next work for it is {1s} away"},
    [REASON_IDLE_TIMEOUT] = {"idle-timeout", "it had been idle for {1s}"},
    [REASON_NEEDED_SOON] = {"needed-soon", "the plan has work for it in {1s}"},
    [REASON_QUEUE_WAITS] = {"queue-waits", "the queue held {1 task}"},
    [REASON_POWER_CAP] = {"power-cap", "the pool must stay under {1w}"},
    [REASON_TIME_TO_SPARE] = {"time-to-spare",
                              "the goal leaves time, and the work takes less energy that way"},
    [REASON_FULL_SPEED] = {"full-speed", "time is short, or it can sleep sooner that way"},
    [REASON_UNRELIABLE] = {"unreliable", "it draws too much, is slow, or fails tasks that others do not"},
    [REASON_LONGEST_CHAIN] =
        {"longest-chain",
         "its kind has not been timed yet, and of the ready tasks it seemed to head the longest chain"},
    [REASON_GAP_REPAYS] = {"gap-repays",
                           "nothing has wanted it for {1s}, and the gap is expected to repay a boot"},
    [REASON_JOBS_WAIT] = {"jobs-wait", "the nodes that are on have no room for {1} of the jobs that wait"},
    [REASON_JOBS_SOON] = {"jobs-soon", "queued jobs can start in {1s}"},
    [REASON_JOBS_STUCK] = {"jobs-stuck", "jobs have waited {1s} and took none of the nodes that were on"},
    [REASON_HINT] = {"hint", "a user's forecast has work for it in {1s}"},
    [REASON_HINT_OVER] = {"hint-over", "the forecast that kept it on has no more work for it"},
    [REASON_WARM] = {"warm", "the settings keep {1 idle node} ready"},
    [REASON_BRIEF] = {"brief", "tasks of its kind are brief, so it stood in line for the next free core"},
    [REASON_NOTHING_LEFT] = {"nothing-left", "nothing more can run, with {1 task} failed or left out"},
};

// Said instead where a number is infinite or, for `if_zero`, where the first is 0.
static const struct {
    const Wording *of;
    bool if_zero;
    const char *sentence;
} variants[] = {
    {&findings[FOUND_BETTER_PLAN], false, "A new plan suits the goal better"},
    {&findings[FOUND_DEADLINE_TOO_SOON], false, "A deadline of {2s} is out of reach"},
    {&findings[FOUND_BUDGET_TOO_SMALL], false, "An energy of {2j} is out of reach"},
    {&findings[FOUND_SPARE_CAPACITY], false, "{n} is idle, and the plan has no more work for it"},
    {&reasons[REASON_NOT_NEEDED], false, "the plan has no more work for it"},
    {&reasons[REASON_NOTHING_LEFT], true, "every task is done"},
};

const char *finding_name(uint32_t kind)
{
    return kind < COUNT_OF(findings) ? findings[kind].name : NULL;
}

const char *action_name(uint32_t kind)
{
    return kind < COUNT_OF(actions) ? actions[kind].name : NULL;
}

const char *reason_name(uint32_t reason)
{
    return reason < COUNT_OF(reasons) ? reasons[reason].name : NULL;
}

// `mark` is what follows the digit.
static void add_number(Text *text, double number, const char *mark)
{
    char unit = *mark;
    if (unit == ' ')
        text_add_format(text, "%.0f%.*s%s", number, (int)strcspn(mark, "}"), mark, number == 1 ? "" : "s");
    else if (unit == '}')
        text_add_format(text, number == round(number) ? "%.0f" : "%.2f", number);
    else if (isinf(number))
        text_add(text, "an unknown amount");
    else
        text_add(text, units_show(number, unit == 's'   ? QUANTITY_SECONDS
                                          : unit == 'j' ? QUANTITY_JOULES
                                                        : QUANTITY_WATTS)
                           .text);
}

static void fill_in(Text *text, const Wording *wording, Subject subject, double first, double second)
{
    const char *sentence = wording->sentence;
    for (size_t i = 0; i < COUNT_OF(variants); i++)
        if (variants[i].of == wording && (variants[i].if_zero ? first == 0 : isinf(first) || isinf(second)))
            sentence = variants[i].sentence;
    for (const char *mark; (mark = strchr(sentence, '{')); sentence = strchr(mark, '}') + 1) {
        text_add_bytes(text, sentence, (size_t)(mark - sentence));
        if (mark[1] == 't')
            text_add(text, subject.task ? subject.task : "a task");
        else if (mark[1] == 'n')
            text_add(text, subject.node ? subject.node : "the pool");
        else
            add_number(text, mark[1] == '1' ? first : second, mark + 2);
    }
    text_add(text, sentence);
}

void finding_describe(Text *text, const Finding *finding, Subject subject)
{
    static const Wording unknown = {NULL, "Something unknown was found"};
    fill_in(text, finding_name(finding->kind) ? &findings[finding->kind] : &unknown, subject, finding->seen,
            finding->expected);
    text_add_char(text, '.');
}

void reason_describe(Text *text, const Action *action)
{
    fill_in(text, &reasons[action->reason], (Subject){0}, action->value, 0);
}

void action_describe(Text *text, const Action *action, Subject subject)
{
    static const Wording unknown = {NULL, "Something unknown was done"};
    fill_in(text, action_name(action->kind) ? &actions[action->kind] : &unknown, subject, action->value, 0);
    if (reason_name(action->reason)) {
        text_add(text, ", because ");
        reason_describe(text, action);
    }
    text_add_char(text, '.');
}
