#include "base/printable.h"
#include "report/columns.h"
#include "report/profile/profile.h"
#include "report/report.h"
#include "report/summary.h"
#include "report/tenants.h"

enum {
    SHOWN_KINDS = 8,
    SHOWN_COMPONENTS = 6,
};

static void text_add_grams(Text *text, double grams)
{
    static const char *const units[] = {"mg", "g", "kg", "t"};
    size_t unit = 0;
    for (grams *= 1000; fabs(grams) >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        grams /= 1000;
    text_add_format(text, "%s %s", units_show(grams, QUANTITY_NUMBER).text, units[unit]);
}

// To the hundredth, or to two significant digits if that shows more.
static void text_add_money(Text *text, double amount, const char *currency)
{
    int decimals = amount == 0 ? 2 : (int)fmin(fmax(1 - floor(log10(fabs(amount))), 2), 12);
    text_add_format(text, "%.*f%s", decimals, amount, currency ? " " : "");
    text_add_printable(text, currency ? currency : "");
}

static void add_range(StoredRun *run, Text *text)
{
    double low_j = stored_number(run, "energy_low_j"), high_j = stored_number(run, "energy_high_j");
    if (!isnan(low_j))
        text_add_format(text, "Range   %s to %s, since the machines are not known\n",
                        units_show(low_j, QUANTITY_JOULES).text, units_show(high_j, QUANTITY_JOULES).text);
}

static void add_components(const ComponentSums *sums, Text *text)
{
    size_t shown = 0;
    for (; shown < sums->list.count && shown < SHOWN_COMPONENTS && sums->list.items[shown].counted; shown++) {
        text_add(text, shown ? ", " : "Meters  ");
        text_add_printable(text, sums->list.items[shown].name);
        text_add_format(text, " %s", units_show(sums->list.items[shown].joules, QUANTITY_JOULES).text);
    }
    if (shown)
        text_add(text, shown < sums->list.count && sums->list.items[shown].counted ? ", and more\n" : "\n");
}

static void add_source(const Rate *rate, Text *text)
{
    if (rate->file) {
        text_add(text, " on average, from ");
        text_add_printable(text, rate->file);
    }
}

static void add_footprint(const Report *report, Text *text)
{
    const Site *site = report->site;
    const Footprint *footprint = &report->footprint;
    double kwh = footprint->site_j / JOULES_A_KWH;
    if (!(kwh > 0))
        return;
    text_add_format(text, "Site    %s %s", units_show(kwh < 1 ? kwh * 1000 : kwh, QUANTITY_NUMBER).text,
                    kwh < 1 ? "Wh" : "kWh");
    text_add_format(
        text, site->pue == 1 ? ", without cooling or other overhead (see --pue)\n" : " at a PUE of %g\n",
        site->pue);
    text_add(text, "CO2     ");
    text_add_grams(text, footprint->co2_g);
    text_add_format(text, ", at %s g/kWh%s", units_show(footprint->co2_g / kwh, QUANTITY_NUMBER).text,
                    site->carbon_assumed ? ", an assumed world average (see --carbon)" : "");
    add_source(&site->carbon, text);
    text_add(text, "\nCost    ");
    if (isnan(footprint->cost)) {
        text_add(text, "unknown (see --price)\n");
        return;
    }
    text_add_money(text, footprint->cost, site->currency);
    text_add_format(text, footprint->cost / kwh < 999.5 ? ", at %.3g a kWh" : ", at %.0f a kWh",
                    footprint->cost / kwh);
    add_source(&site->price, text);
    text_add_char(text, '\n');
}

static void add_baseline(const Baseline *baseline, const Summary *summary, Text *text)
{
    if (baseline->is_claimed)
        saving_to_text(summary, baseline->name, baseline->seconds, baseline->joules, text);
    else if (baseline->name)
        text_add_format(text, "Saving  none claimed against %s: any difference is within the model's error\n",
                        baseline->name);
}

static void add_path_and_waste(const Digest *digest, Text *text)
{
    size_t count = digest->path.attempts.count;
    if (count)
        text_add_format(text, "Path    the longest chain, of %zu task%s, ran for %s, %.0f%% of the time\n",
                        count, count == 1 ? "" : "s", units_show(digest->path.seconds, QUANTITY_SECONDS).text,
                        100 * digest->path.seconds / us_to_seconds(digest->length_us));
    if (digest->view->lacks_order)
        text_add(text, "Path    unknown, since the log states no dependencies\n");
    if (digest->wasted_attempts)
        text_add_format(text, "Lost    %s in %u attempt%s that did not succeed\n",
                        units_show(digest->wasted_j, QUANTITY_JOULES).text, digest->wasted_attempts,
                        digest->wasted_attempts == 1 ? "" : "s");
}

static void add_use(Columns *table, double used, const char *used_text, double asked, const char *asked_text)
{
    if (isnan(used))
        columns_add(table, "-");
    else if (isnan(asked))
        columns_add(table, used_text);
    else
        columns_add_format(table, "%s of %s", used_text, asked_text);
}

static void add_kinds(const Digest *digest, Text *text)
{
    if (digest->kinds.count == 0)
        return;
    Columns table = columns_begin(
        (const char *[]){"KIND", "TASKS", "EACH", "ENERGY", "SHARE", "CORES USED", "PEAK MEMORY", NULL});
    for (size_t i = 0; i < digest->kinds.count && i < SHOWN_KINDS; i++) {
        const KindTotal *kind = &digest->kinds.items[i];
        columns_add(&table, kind->label);
        columns_add_quantity(&table, kind->tasks, QUANTITY_COUNT);
        columns_add_quantity(&table, kind->mean_s, QUANTITY_SECONDS);
        columns_add_quantity(&table, kind->energy_j, QUANTITY_JOULES);
        double percent = 100 * kind->energy_j / view_energy_j(digest->view);
        columns_add_format(&table, isfinite(percent) ? "%.1f%%" : "-", percent);
        add_use(&table, kind->mean_cores_used,
                units_show(round(kind->mean_cores_used * 100) / 100, QUANTITY_NUMBER).text, kind->cores,
                units_show(kind->cores, QUANTITY_COUNT).text);
        add_use(&table, kind->most_memory_used_bytes,
                units_show(kind->most_memory_used_bytes, QUANTITY_BYTES).text, kind->memory_bytes,
                units_show(kind->memory_bytes, QUANTITY_BYTES).text);
    }
    text_add_char(text, '\n');
    columns_finish(&table, text);
    if (digest->kinds.count > SHOWN_KINDS)
        text_add_format(text, "and %zu more, in --html and --json\n", digest->kinds.count - SHOWN_KINDS);
}

static void add_one_advice(const Advice *advice, const Report *report, Text *text)
{
    double makespan_s = report->view.summary->makespan_s;
    text_add_printable(text, advice->change);
    text_add(text, "\n   Saves ");
    if (advice->saved_j > 0) {
        text_add_format(text, "%s (%.0f%%)", units_show(advice->saved_j, QUANTITY_JOULES).text,
                        100 * advice->saved_j / view_energy_j(&report->view));
    } else {
        text_add_grams(text, advice->saved_co2_g);
        text_add_format(text, " of CO2 (%.0f%%)", 100 * advice->saved_co2_g / report->footprint.co2_g);
    }
    if (fabs(advice->extra_s) >= 0.005 * makespan_s)
        text_add_format(text, " and takes %.0f%% %s time", 100 * fabs(advice->extra_s) / makespan_s,
                        advice->extra_s < 0 ? "less" : "more");
    text_add_format(text, ", as %s.\n   ", advice->method);
    text_add_printable(text, advice->how);
    text_add_char(text, '\n');
}

static void add_advice(const Report *report, Text *text)
{
    const Alternatives *alternatives = &report->alternatives;
    if (alternatives->advice.count || alternatives->note)
        text_add_char(text, '\n');
    if (alternatives->advice.count)
        text_add(text, "What would save the most\n");
    for (size_t i = 0; i < alternatives->advice.count; i++) {
        text_add_format(text, "%zu. ", i + 1);
        add_one_advice(&alternatives->advice.items[i], report, text);
    }
    if (alternatives->note) {
        text_add_printable(text, alternatives->note);
        text_add_char(text, '\n');
    }
}

void report_to_text(const Report *report, Text *text)
{
    summary_to_text(report->view.summary, text);
    add_range(report->view.run, text);
    add_components(&report->digest.components, text);
    add_baseline(&report->alternatives.baseline, report->view.summary, text);
    add_footprint(report, text);
    add_path_and_waste(&report->digest, text);
    tenants_to_text(&report->tenants, &report->view.summary->energy, text);
    add_kinds(&report->digest, text);
    profile_to_text(&report->profile, &(ProfileView){ALL_RANKS, 8, false}, text);
    add_advice(report, text);
}
