#include "cli/arrivals.h"

#include <strings.h>

#include "cli/site.h"
#include "format/arrivals.h"

const Option arrival_options[] = {
    {"workflows", 0, "FILE", "a list of workflows, each with its own time of arrival and goal"},
    {"minimise", 0, "cost|carbon", "start when --price or --carbon is lowest, within the --deadline"},
    {0},
};

int arrivals_from_arguments(Arrivals *arrivals, const Arguments *arguments, Error *error)
{
    *arrivals = (Arrivals){0};
    const char *path = arguments_get(arguments, "workflows");
    if ((path != NULL) == (arguments->operand_count > 0))
        return error_set(error, ERROR_INPUT,
                         path ? "name workflows or give --workflows, but not both"
                              : "name a workflow, or a list of them with --workflows; --help has an example");
    if (path)
        return arrivals_read(path, arrivals, error);
    for (size_t i = 0; arguments->operand_count > 1 && i < arguments->operand_count; i++)
        vec_push(&arrivals->list, (Arrival){.path = arguments->operands[i], .goal = GOAL_UNSTATED});
    return 0;
}

int aim_from_arguments(Aim *aim, const Arguments *arguments, Error *error)
{
    const char *name = arguments_get(arguments, "minimise");
    for (const Option *rate = RATE_OPTIONS; !name && rate->name; rate++)
        if (arguments_get(arguments, rate->name))
            return error_set(
                error, ERROR_INPUT,
                "--%s goes with --minimise here; 'wattflow report' gives a stored run's cost and carbon",
                rate->name);
    if (!name)
        return 0;
    aim->is_carbon = strcasecmp(name, "carbon") == 0;
    if (!aim->is_carbon && strcasecmp(name, "cost") != 0)
        return error_set(error, ERROR_INPUT, "--minimise takes cost or carbon");
    return site_from_arguments(&aim->site, arguments, error);
}
