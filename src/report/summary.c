#include "report/summary.h"

#include <string.h>
#include <time.h>

#include "base/printable.h"
#include "base/units.h"

#define LEAST_SHOWN_SHARE 0.0005

static Json *date_to_json(int64_t unix_us)
{
    time_t seconds = (time_t)(unix_us / SECOND_US);
    struct tm parts;
    char date[32];
    if (!unix_us || !gmtime_r(&seconds, &parts) || !strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%SZ", &parts))
        return NULL;
    return json_new_text(date);
}

Json *account_parts_to_json(const Account *energy)
{
    Json *parts = json_new_map();
    json_set(parts, "tasks_j", json_new_number(energy->tasks_j));
    json_set(parts, "idle_j", json_new_number(energy->idle_j));
    json_set(parts, "boots_j", json_new_number(energy->boots_j));
    json_set(parts, "others_j", json_new_number(energy->others_j));
    json_set(parts, "own_j", json_new_number(energy->own_j));
    return parts;
}

Json *summary_to_json(const Summary *summary)
{
    bool known = summary->energy.basis != BASIS_UNKNOWN;
    Json *json = json_new_map();
    json_set(json, "run", json_new_text(summary->run));
    json_set(json, "verb", json_new_text(summary->verb));
    json_set(json, "name", json_new_text(summary->name));
    json_set(json, "state", json_new_text(run_state_name(summary->state)));
    json_set(json, "began", date_to_json(summary->began_unix_us));
    json_set(json, "tasks", json_new_integer(summary->tasks));
    json_set(json, "done", json_new_integer(summary->done));
    json_set(json, "skipped", json_new_integer(summary->skipped));
    json_set(json, "failed", json_new_integer(summary->failed));
    json_set(json, "makespan_s", json_new_number(summary->makespan_s));
    json_set(json, "goal_met", json_new_bool(summary->goal_met));
    json_set(json, "energy_j", json_new_number(known ? summary->energy.total_j : NAN));
    json_set(json, "energy_basis", json_new_text(energy_basis_name(summary->energy.basis)));
    json_set(json, "energy_note", json_new_text(summary->energy_note));
    json_set(json, "energy_parts", known ? account_parts_to_json(&summary->energy) : NULL);
    json_set(json, "restore_j", json_new_number(summary->restore_j));
    return json;
}

static void add_tasks(const Summary *summary, Text *text)
{
    text_add_format(text, "Tasks   %u of %u done", summary->done, summary->tasks);
    if (summary->skipped)
        text_add_format(text, " (%u by an earlier run)", summary->skipped);
    if (summary->failed)
        text_add_format(text, ", %u failed", summary->failed);
    if (summary->done + summary->failed < summary->tasks)
        text_add_format(text, ", %u left", summary->tasks - summary->done - summary->failed);
    text_add_char(text, '\n');
}

// Bills and budgets are in kWh.
static void add_watt_hours(double joules, Text *text)
{
    double wh = joules / 3600;
    if (wh >= 1)
        text_add_format(text, " (%s %s)", units_show(wh < 999.5 ? wh : wh / 1000, QUANTITY_NUMBER).text,
                        wh < 999.5 ? "Wh" : "kWh");
}

static void add_energy(const Summary *summary, Text *text)
{
    const Account *energy = &summary->energy;
    text_add(text, "Energy  ");
    if (energy->basis != BASIS_UNKNOWN) {
        text_add(text, units_show(energy->total_j, QUANTITY_JOULES).text);
        add_watt_hours(energy->total_j, text);
        text_add(text, ", ");
    }
    text_add(text, energy_basis_name(energy->basis));
    if (summary->energy_note) {
        text_add_char(text, ' ');
        text_add_printable(text, summary->energy_note);
    }
    text_add_char(text, '\n');
    if (energy->basis == BASIS_UNKNOWN)
        return;

    const char *names[] = {"idle", "boots", "other users", "wattflow"};
    double joules[] = {energy->idle_j, energy->boots_j, energy->others_j, energy->own_j};
    text_add_format(text, "        tasks %s", units_show(energy->tasks_j, QUANTITY_JOULES).text);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (joules[i] > 0)
            text_add_format(text, ", %s %s", names[i], units_show(joules[i], QUANTITY_JOULES).text);
    if (summary->restore_j > 0)
        text_add_format(text, "; then %s to put nodes back",
                        units_show(summary->restore_j, QUANTITY_JOULES).text);
    text_add_char(text, '\n');
}

void summary_to_text(const Summary *summary, Text *text)
{
    bool simulated = summary->verb && strcmp(summary->verb, "simulate") == 0;
    text_add(text, "Run     ");
    if (summary->run)
        text_add_format(text, "%s, ", summary->run);
    text_add_printable(text, summary->name ? summary->name : "");
    text_add_format(text, ": %s%s\n", run_state_name(summary->state), simulated ? " (simulated)" : "");
    add_tasks(summary, text);
    text_add_format(text, "Time    %s\n", units_show(summary->makespan_s, QUANTITY_SECONDS).text);
    add_energy(summary, text);
    if (summary->state == RUN_SUCCEEDED && !summary->goal_met)
        text_add(text, "Goal    missed\n");
}

void miss_to_text(const Summary *summary, Allowance allowed, bool broke_cap, Text *text)
{
    if (!summary_is_within(summary, (Allowance){allowed.seconds, NAN}))
        text_add_format(text, "        it allowed %s\n", units_show(allowed.seconds, QUANTITY_SECONDS).text);
    if (!summary_is_within(summary, (Allowance){NAN, allowed.joules}))
        text_add_format(text, "        it allowed %s\n", units_show(allowed.joules, QUANTITY_JOULES).text);
    if (broke_cap)
        text_add(text, "        the power cap had to be raised for a task to run\n");
}

double summary_saving(const Summary *summary, double baseline_j)
{
    return 1 - (summary->energy.total_j + summary->restore_j) / baseline_j;
}

double summary_slowdown(const Summary *summary, double baseline_s)
{
    return summary->makespan_s / baseline_s - 1;
}

Json *saving_to_json(const Summary *summary, const char *baseline, double seconds, double joules)
{
    Json *json = json_new_map();
    json_set(json, "policy", json_new_text(baseline));
    json_set(json, "makespan_s", json_new_number(seconds));
    json_set(json, "energy_j", json_new_number(joules));
    json_set(json, "saving_percent", json_new_number(100 * summary_saving(summary, joules)));
    json_set(json, "slowdown_percent", json_new_number(100 * summary_slowdown(summary, seconds)));
    return json;
}

void saving_to_text(const Summary *summary, const char *baseline, double seconds, double joules, Text *text)
{
    double saved = summary_saving(summary, joules), slower = summary_slowdown(summary, seconds);
    if (!isfinite(saved) || !isfinite(slower) || fmax(fabs(saved), fabs(slower)) < LEAST_SHOWN_SHARE ||
        summary->state != RUN_SUCCEEDED)
        return;
    text_add_format(text, "Saving  an estimated %.1f%% %s energy and %.1f%% %s time than %s (%s, %s)\n",
                    100 * fabs(saved), saved < 0 ? "more" : "less", 100 * fabs(slower),
                    slower < 0 ? "less" : "more", baseline, units_show(joules, QUANTITY_JOULES).text,
                    units_show(seconds, QUANTITY_SECONDS).text);
}
