#include <stdio.h>

#include "base/printable.h"
#include "base/units.h"
#include "report/components.h"
#include "report/measure/measure.h"

enum {
    MOST_TIMELINE_ROWS = 8
};

typedef struct {
    char text[80];
} Cell;

static Cell show_estimate(Estimate estimate, Quantity quantity)
{
    Cell cell;
    snprintf(cell.text, sizeof cell.text, "%s%s%s", units_show(estimate.mean, quantity).text,
             isnan(estimate.margin) ? "" : " +- ",
             isnan(estimate.margin) ? "" : units_show(estimate.margin, quantity).text);
    return cell;
}

static void add_work(const Comparison *comparison, double joules, Text *text)
{
    text_add_format(text, "%s ", units_show(comparison->work / joules, QUANTITY_NUMBER).text);
    text_add_printable(text, comparison->work_unit ? comparison->work_unit : "units");
    text_add(text, " a joule");
}

static void add_usage(const Trial *trial, Text *text)
{
    text_add_format(text, "Usage   %s of CPU, %s of memory at most, %s read, %s written\n",
                    units_show(trial->cpu_s, QUANTITY_SECONDS).text,
                    units_show(trial->peak_memory_bytes, QUANTITY_BYTES).text,
                    units_show(trial->read_bytes, QUANTITY_BYTES).text,
                    units_show(trial->written_bytes, QUANTITY_BYTES).text);
    if (trial->counts[COUNTER_CYCLES] > 0)
        text_add_format(text, "        %s cycles, %s instructions, %s cache misses, %s branch misses\n",
                        units_show(trial->counts[COUNTER_CYCLES], QUANTITY_COUNT).text,
                        units_show(trial->counts[COUNTER_INSTRUCTIONS], QUANTITY_COUNT).text,
                        units_show(trial->counts[COUNTER_CACHE_MISSES], QUANTITY_COUNT).text,
                        units_show(trial->counts[COUNTER_BRANCH_MISSES], QUANTITY_COUNT).text);
}

// The mean over time of moments `first` up to `end`.
static Moment mean_moment(const Moment *moments, size_t first, size_t end)
{
    Moment mean = moments[end - 1];
    for (const MomentField *field = moment_fields; field->name; field++) {
        double sum = 0, known_s = 0;
        for (size_t i = first; i < end; i++) {
            double value = moment_value(&moments[i], field),
                   seconds = moments[i].time_s - (i ? moments[i - 1].time_s : 0);
            sum += isnan(value) ? 0 : value * seconds;
            known_s += isnan(value) ? 0 : seconds;
        }
        *(double *)((char *)&mean + field->offset) = known_s > 0 ? sum / known_s : NAN;
    }
    return mean;
}

static Shown show_or_dash(double value, Quantity quantity)
{
    return isnan(value) ? (Shown){"-"} : units_show(value, quantity);
}

// The last moment is a scrap of a second, so it joins the row before.
static void add_timeline(const Trial *trial, Text *text)
{
    size_t whole = trial->moments.count - 1, rows = whole < MOST_TIMELINE_ROWS ? whole : MOST_TIMELINE_ROWS;
    if (rows < 2)
        return;
#define ROW "%10s %10s %6s %10s %10s %10s %5s %5s  "
    text_add_format(text, "\n" ROW, "UNTIL", "POWER", "CORES", "MEMORY", "DISK", "NETWORK", "MHZ", "TEMP");
    bool has_counts = trial->counts[COUNTER_CYCLES] > 0;
    text_add(text, has_counts ? "  INSTR/S    IPC  GOVERNOR\n" : "GOVERNOR\n");
    for (size_t row = 0; row < rows; row++) {
        Moment mean = mean_moment(trial->moments.items, row * whole / rows,
                                  (row + 1) * whole / rows + (row + 1 == rows));
        text_add_format(text, ROW, units_show(mean.time_s, QUANTITY_SECONDS).text,
                        show_or_dash(mean.watts, QUANTITY_WATTS).text,
                        show_or_dash(round(mean.command_cores * 100) / 100, QUANTITY_NUMBER).text,
                        show_or_dash(mean.memory_bytes, QUANTITY_BYTES).text,
                        show_or_dash(round(mean.read_bytes_s + mean.written_bytes_s), QUANTITY_BYTES_S).text,
                        show_or_dash(round(mean.network_bytes_s), QUANTITY_BYTES_S).text,
                        show_or_dash(mean.mhz, QUANTITY_NUMBER).text,
                        show_or_dash(mean.celsius, QUANTITY_NUMBER).text);
        double instructions = mean.counts_s[COUNTER_INSTRUCTIONS];
        if (has_counts)
            text_add_format(
                text, "%9.3g %6s  ", instructions,
                show_or_dash(round(instructions / mean.counts_s[COUNTER_CYCLES] * 100) / 100, QUANTITY_NUMBER)
                    .text);
        text_add_printable(text, mean.governor ? mean.governor : "-");
        text_add_char(text, '\n');
    }
}

static void add_basis(const Summary *summary, Text *text)
{
    text_add_format(text, "%s ", energy_basis_name(summary->energy.basis));
    text_add_printable(text, summary->energy_note);
    text_add_char(text, '\n');
}

static void add_single(const Summary *summary, const Comparison *comparison,
                       const ComponentTotals *components, Text *text)
{
    const Variant *variant = comparison->variants.items;
    const Account *all = &summary->energy;
    const Trial *last = &variant->trials.items[variant->trials.count - 1];
    Estimate time = variant_estimate(variant, trial_seconds),
             energy = variant_estimate(variant, trial_joules);
    double runs = (double)variant->trials.count, peak_watts = 0;
    for (size_t i = 0; i < variant->trials.count; i++)
        peak_watts = fmax(peak_watts, variant->trials.items[i].peak_watts);
    text_add_format(text, "Time    %s", show_estimate(time, QUANTITY_SECONDS).text);
    if (runs > 1)
        text_add_format(text, " (the mean of %.0f runs and its 95%% interval)", runs);
    text_add_format(text, "\nEnergy  %s for the whole machine, ",
                    show_estimate(energy, QUANTITY_JOULES).text);
    add_basis(summary, text);
    text_add_format(text, "        the command %s, idle %s, other processes %s, wattflow %s\n",
                    show_estimate(variant_estimate(variant, trial_command_joules), QUANTITY_JOULES).text,
                    units_show(all->idle_j / runs, QUANTITY_JOULES).text,
                    units_show(all->others_j / runs, QUANTITY_JOULES).text,
                    units_show(all->own_j / runs, QUANTITY_JOULES).text);
    text_add_format(text, "Power   %s mean, %s peak; energy-delay product %s J s\n",
                    units_show(energy.mean / time.mean, QUANTITY_WATTS).text,
                    units_show(peak_watts, QUANTITY_WATTS).text,
                    units_show(energy.mean * time.mean, QUANTITY_NUMBER).text);
    if (!isnan(comparison->work)) {
        text_add(text, "Work    ");
        add_work(comparison, energy.mean, text);
        text_add(text, " (as many a second for each watt)\n");
    }
    add_usage(last, text);
    outages_to_text(components, NULL, text);
    components_to_text(components, summary->makespan_s, runs, text);
    add_timeline(last, text);
}

static void add_name(const Variant *variant, Text *text)
{
    text_add_printable(text, variant->setting ? variant->setting : variant->command);
}

static void add_verdict(const Comparison *comparison, Text *text)
{
    const Variant *best = comparison_best(comparison), *first = comparison->variants.items;
    if (!best)
        return;
    text_add(text, "\nLeast   ");
    add_name(best, text);
    if (comparison->lever)
        text_add_format(text, " takes the least energy within %s of the time as found",
                        units_show(comparison->slowdown, QUANTITY_FRACTION).text);
    text_add_char(text, '\n');
    if (comparison->parameter_count) {
        text_add(text, "Next    'wattflow fit' fits a model to these runs\n");
        return;
    }
    for (const Variant *other = first; other < first + (comparison->lever ? 1 : comparison->variants.count);
         other++) {
        if (other == best)
            continue;
        text_add_format(text, "        %s less than ",
                        units_show(1 - variant_estimate(best, trial_joules).mean /
                                           variant_estimate(other, trial_joules).mean,
                                   QUANTITY_FRACTION)
                            .text);
        add_name(other, text);
        text_add(text, variants_differ(best, other) ? "\n" : ", which may be chance; add to --repeat\n");
    }
}

static void add_side_by_side(const Summary *summary, const Comparison *comparison,
                             const ComponentTotals *components, Text *text)
{
    text_add(text, "Energy  ");
    add_basis(summary, text);
    outages_to_text(components, NULL, text);
#define SIDE "%20s %20s %10s %8s %12s  "
    text_add_format(text, "\n" SIDE "%s\n", "TIME", "MACHINE", "COMMAND", "POWER", "ENERGY-DELAY",
                    comparison->variants.items[0].setting ? "SETTING" : "OF");
    for (size_t i = 0; i < comparison->variants.count; i++) {
        const Variant *variant = &comparison->variants.items[i];
        Estimate time = variant_estimate(variant, trial_seconds),
                 energy = variant_estimate(variant, trial_joules);
        text_add_format(
            text, SIDE, show_estimate(time, QUANTITY_SECONDS).text,
            show_estimate(energy, QUANTITY_JOULES).text,
            units_show(variant_estimate(variant, trial_command_joules).mean, QUANTITY_JOULES).text,
            units_show(energy.mean / time.mean, QUANTITY_WATTS).text,
            units_show(energy.mean * time.mean, QUANTITY_NUMBER).text);
        add_name(variant, text);
        if (!isnan(comparison->work)) {
            text_add(text, ": ");
            add_work(comparison, energy.mean, text);
        }
        text_add_char(text, '\n');
    }
    add_verdict(comparison, text);
}

void measure_to_text(const Summary *summary, const Comparison *comparison, const ComponentTotals *components,
                     Text *text)
{
    text_add(text, "Run     ");
    if (summary->run)
        text_add_format(text, "%s, ", summary->run);
    text_add_printable(text, summary->name);
    text_add_format(text, "%s: %s\n",
                    comparison->variants.count > 1 && !comparison->variants.items[0].setting ? " and others"
                                                                                             : "",
                    run_state_name(summary->state));
    if (summary->tasks > 0)
        (comparison->variants.count > 1 ? add_side_by_side : add_single)(summary, comparison, components,
                                                                         text);
}
