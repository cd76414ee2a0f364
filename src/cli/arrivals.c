#include "cli/arrivals.h"

#include "format/arrivals.h"

const Option arrival_options[] = {
    {"workflows", 0, "FILE", "a list of workflows, each with its own time of arrival and goal"},
    {0},
};

int arrivals_from_arguments(Arrivals *arrivals, const Arguments *arguments, Error *error)
{
    *arrivals = (Arrivals){0};
    const char *path = arguments_get(arguments, "workflows");
    if ((path != NULL) == (arguments->operand_count > 0))
        return error_set(error, ERROR_INPUT,
                         path ? "name workflows or give --workflows, but not both"
                              : "name a workflow, or a list of them with --workflows");
    if (path)
        return arrivals_read(path, arrivals, error);
    for (size_t i = 0; arguments->operand_count > 1 && i < arguments->operand_count; i++)
        vec_push(&arrivals->list, (Arrival){.path = arguments->operands[i], .goal = GOAL_UNSTATED});
    return 0;
}
