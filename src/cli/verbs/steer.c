#include "cli/live.h"

static const Option options[] = {
    {"fresh", 0, NULL, "run every node, whatever an earlier DAGMan left (condor_submit_dag -force)"},
    {0},
};

static int run(const Arguments *arguments, Error *error)
{
    if (arguments->operand_count > 1 && *arguments->operands[1] != '-')
        return error_set(error, ERROR_INPUT, "steer takes one DAG; steer '%s' by another command",
                         arguments->operands[1]);
    RunRequest request = {.mode = arguments_get(arguments, "fresh") ? START_AFRESH : START_RESUMING,
                          .dagman_options = arguments->operands + 1};
    return live_perform(arguments, &request, error);
}

const Verb verb_steer = {
    .name = "steer",
    .summary = "leave DAGMan or Pegasus in charge, and save energy from the side",
    .operands = "DAG|PEGASUS-FOLDER [-- OPTIONS-OF-CONDOR_SUBMIT_DAG]",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .description =
        "Submits the DAG to HTCondor, or attaches to the DAGMan that is running it. It then says where\n"
        "waiting jobs may run, and switches nodes. No file of yours is edited, and if wattflow is\n"
        "stopped or dies, the DAG goes on alone.",
    .example = "wattflow steer montage.dag --slowdown 20% -- -maxidle 500",
    .options = {options, live_options, goal_options, controller_options},
    .run = run,
};
