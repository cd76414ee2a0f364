#include "service/stored/report.h"

#include "format/settings/settings.h"
#include "record/profile.h"
#include "record/tenants.h"
#include "service/advice/advice.h"

Settings *report_read_model(const RunView *view)
{
    Error ignored;
    const char *text = stored_text(view->run, "settings");
    Settings *settings = text ? settings_parse("the run's settings", text, &ignored) : NULL;
    if (settings && settings->cluster.node_count == view->nodes.count)
        return settings;
    settings_destroy(settings);
    return NULL;
}

int report_open(Report *report, const char *name, const Site *site, Error *error)
{
    *report = (Report){.site = site};
    if (view_open(&report->view, name, error) < 0)
        return -1;
    Error damage;
    if (stored_profile(report->view.run, &report->profile, &damage) < 0) {
        profile_free(&report->profile);
        profile_note(&report->profile, "%s", damage.message);
    }
    report->tenants = stored_tenants(report->view.run);
    report->settings = report_read_model(&report->view);
    const Cluster *model = report->settings ? &report->settings->cluster : NULL;
    if (digest_make(&report->digest, &report->view, model, error) < 0)
        return -1;
    return footprint_find(&report->footprint, &report->digest, site, error);
}

void report_find_alternatives(Report *report, SimulateWhen when)
{
    if (!(view_energy_j(&report->view) > 0))
        return;
    bool simulated = advise_by_simulating(report, when);
    advise_from_record(report, simulated);
    advice_rank(report);
}

void report_close(Report *report)
{
    vec_free(&report->alternatives.trade_offs);
    vec_free(&report->alternatives.advice);
    arena_free(&report->alternatives.arena);
    settings_destroy(report->settings);
    tenants_free(&report->tenants);
    profile_free(&report->profile);
    digest_free(&report->digest);
    view_close(&report->view);
}
