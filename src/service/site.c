#include "service/site.h"

#include <libgen.h>

#include "base/dates.h"
#include "base/text.h"
#include "base/yaml/fields.h"
#include "format/rates.h"
#include "format/settings/settings.h"

// An option, or else the settings' key of the same name.
typedef struct {
    const char *name, *text;
    const Yaml *member; // NULL unless it comes from the settings
} Stated;

static int find_stated(Stated *stated, const char *name, const char *option, const Yaml *map, Error *error)
{
    *stated = (Stated){name, option, option ? NULL : yaml_get(map, name)};
    return field_text(stated->member, &stated->text, error);
}

static int blame(const Stated *stated, Error *error)
{
    if (!stated->member)
        return error_prefix(error, "--%s", stated->name);
    return error_prefix(error, "%s:%u: %s", stated->member->file, stated->member->line, stated->name);
}

// A file that the settings name lies beside them.
static int read_rate(Rate *rate, RateKind kind, const Stated *stated, Error *error)
{
    if (!stated->text)
        return 0;
    char *file = stated->member ? text_format("%s", stated->member->file) : NULL;
    int status = rate_read(rate, kind, stated->text, file ? dirname(file) : NULL, error);
    free(file);
    return status < 0 ? blame(stated, error) : 0;
}

static int read_pue(double *pue, const Stated *stated, Error *error)
{
    if (stated->text && units_parse(stated->text, QUANTITY_NUMBER, pue, error) < 0)
        return blame(stated, error);
    if (*pue >= 1)
        return 0;
    error_set(error, ERROR_INPUT,
              "a PUE is the site's energy over that of its computers, so it is at least 1");
    return blame(stated, error);
}

static int read_start(Site *site, const char *text, Error *error)
{
    Date date = {0};
    const char *fault = text ? date_parse(text, DATE_ORDER_UNKNOWN, &date) : NULL;
    site->start_unix_us = date.unix_us;
    return fault ? error_set(error, ERROR_INPUT, "--start: '%s' is not a date, such as 2025-03-01T22:00Z%s%s",
                             text, *fault ? ": " : "", fault)
                 : 0;
}

static int read_site(Site *site, const SiteChoices *choices, const Yaml *map, Error *error)
{
    static const char *const keys[] = {"carbon", "price", "currency", "pue", NULL};
    Stated carbon, price, currency, pue;
    if ((map && fields_check_keys(map, "the site", keys, error) < 0) ||
        find_stated(&carbon, "carbon", choices->carbon, map, error) < 0 ||
        find_stated(&price, "price", choices->price, map, error) < 0 ||
        find_stated(&currency, "currency", choices->currency, map, error) < 0 ||
        find_stated(&pue, "pue", choices->pue, map, error) < 0)
        return -1;
    site->carbon_assumed = !carbon.text;
    site->currency = currency.text ? text_format("%s", currency.text) : NULL;
    if (read_rate(&site->carbon, RATE_CARBON, &carbon, error) < 0 ||
        read_rate(&site->price, RATE_PRICE, &price, error) < 0 || read_pue(&site->pue, &pue, error) < 0)
        return -1;
    return read_start(site, choices->start, error);
}

int site_load(Site *site, const SiteChoices *choices, Error *error)
{
    *site = (Site){.carbon.fixed = ASSUMED_CARBON_INTENSITY, .price.fixed = NAN, .pue = 1};
    Settings *settings = settings_load(choices->cluster_path, error);
    int status = settings ? read_site(site, choices, settings->site, error) : -1;
    settings_destroy(settings);
    return status;
}
