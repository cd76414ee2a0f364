#include "cli/site.h"

#include "service/site.h"

const Option site_options[] = {
    {"cluster", 0, "FILE", "settings whose 'site' holds the next four"},
    {"carbon", 0, "GRAMS|FILE", "grams of CO2 a kWh, or a table of times and grams (default: 475)"},
    {"price", 0, "PRICE|FILE", "the price of a kWh, or a table of times and prices"},
    {"currency", 0, "NAME", "shown after each cost"},
    {"pue", 0, "FACTOR", "the site's energy over that of its computers (default: 1)"},
    {"start", 0, "DATE", "look the tables up as if the run had begun then"},
    {0},
};

int site_from_arguments(Site *site, const Arguments *arguments, Error *error)
{
    SiteChoices choices = {
        .cluster_path = arguments_get(arguments, "cluster"),
        .carbon = arguments_get(arguments, "carbon"),
        .price = arguments_get(arguments, "price"),
        .currency = arguments_get(arguments, "currency"),
        .pue = arguments_get(arguments, "pue"),
        .start = arguments_get(arguments, "start"),
    };
    return site_load(site, &choices, error);
}
