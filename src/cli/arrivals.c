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

int minimise_from_arguments(Deferral *deferral, Site *site, const Arguments *arguments, Error *error)
{
    static const char *const clashes[] = {"workflows", "detach", "sweep"};
    const char *aim = arguments_get(arguments, "minimise");
    if (!aim)
        return 0;
    *deferral = (Deferral){.is_carbon = strcasecmp(aim, "carbon") == 0};
    if (!deferral->is_carbon && strcasecmp(aim, "cost") != 0)
        return error_set(error, ERROR_INPUT, "--minimise takes cost or carbon");
    for (size_t i = 0; i < COUNT_OF(clashes); i++)
        if (arguments_get(arguments, clashes[i]))
            return error_set(error, ERROR_INPUT, "--minimise cannot go with --%s", clashes[i]);
    if (arguments->operand_count != 1)
        return error_set(error, ERROR_INPUT, "--minimise is for one workflow");
    if (site_from_arguments(site, arguments, error) == 0)
        return 1;
    site_free(site);
    return -1;
}
