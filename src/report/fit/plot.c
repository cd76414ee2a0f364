// Two panels in one SVG file, which any browser or editor opens: the model with its points, and the
// residuals.
#include <math.h>
#include <string.h>

#include "base/json/find.h"
#include "base/printable.h"
#include "report/fit/fit.h"

#define INK "#333"
#define HELD_OUT_COLOUR "#d55e00"

enum {
    WIDTH = 1040,
    HEIGHT = 460,
    SIDE = 340,
    TOP = 50,
    LEFT = 80,
    RIGHT_PANEL = 660,
    CELLS = 48,
    MOST_DOTS = 2000,
};

typedef struct {
    double low, high;
    const char *title;
} Range;

typedef struct {
    FILE *file;
    double left;
    Range x, y;
} Panel;

static void widen(Range *range, double value)
{
    range->low = fmin(range->low, value);
    range->high = fmax(range->high, value);
}

static double share_of(Range range, double value)
{
    return range.high > range.low ? (value - range.low) / (range.high - range.low) : 0.5;
}

static double value_at(Range range, double share)
{
    return range.low + share * (range.high - range.low);
}

static Range padded(Range range)
{
    return (Range){value_at(range, -0.05), value_at(range, 1.05), range.title};
}

static double x_of(const Panel *panel, double value)
{
    return panel->left + SIDE * share_of(panel->x, value);
}

static double y_of(const Panel *panel, double value)
{
    return TOP + SIDE * (1 - share_of(panel->y, value));
}

// Bytes that are not UTF-8 would spoil the whole file, and JSON's texts are rid of them.
static void write_label(FILE *file, double x, double y, int angle, const char *anchor, const char *label)
{
    Json *valid = json_new_text(label);
    Text safe = {0};
    text_add_printable(&safe, json_find_text(valid, ""));
    fprintf(file, "<text transform='translate(%.1f,%.1f) rotate(%d)' text-anchor='%s'>", x, y, angle, anchor);
    for (const char *at = text_string(&safe); *at; at++)
        fprintf(file, strchr("<>&", *at) ? "&#%d;" : "%c", *at);
    fputs("</text>\n", file);
    vec_free(&safe);
    json_free(valid);
}

static void write_ticks(const Panel *panel, bool is_x)
{
    Range range = is_x ? panel->x : panel->y;
    double rough = (range.high - range.low) / 4, unit = pow(10, floor(log10(rough)));
    double step = unit * (rough / unit > 5 ? 10 : rough / unit > 2 ? 5 : rough / unit > 1 ? 2 : 1);
    for (int i = 0; i < 6 && rough > 0; i++) {
        double value = (ceil(range.low / step) + i) * step + 0.0;
        if (value > range.high)
            break;
        double x = is_x ? x_of(panel, value) : panel->left, y = is_x ? TOP + SIDE : y_of(panel, value);
        fprintf(panel->file,
                "<path d='M%.1f %.1f%s' stroke='" INK
                "'/><text x='%.1f' y='%.1f' text-anchor='%s'>%.6g</text>\n",
                x, y, is_x ? "v5" : "h-5", is_x ? x : x - 8, is_x ? y + 18 : y + 4, is_x ? "middle" : "end",
                value);
    }
}

static void write_frame(const Panel *panel, const char *title)
{
    fprintf(panel->file, "<rect x='%g' y='%d' width='%d' height='%d' fill='none' stroke='" INK "'/>\n",
            panel->left, TOP, SIDE, SIDE);
    write_ticks(panel, true);
    write_ticks(panel, false);
    write_label(panel->file, panel->left + SIDE / 2.0, TOP - 18, 0, "middle", title);
    write_label(panel->file, panel->left + SIDE / 2.0, TOP + SIDE + 40, 0, "middle", panel->x.title);
    write_label(panel->file, panel->left - 62, TOP + SIDE / 2.0, -90, "middle", panel->y.title);
}

typedef struct {
    char text[24];
} Colour;

// From pale to dark, so that it also reads in grey.
static Colour shade(double share)
{
    Colour colour;
    snprintf(colour.text, sizeof colour.text, "rgb(%.0f,%.0f,%.0f)", 250 - 240 * share, 245 - 175 * share,
             200 - 60 * share);
    return colour;
}

static void write_dot(const Panel *panel, double x, double y, const FitPoint *point, const char *fill)
{
    fprintf(panel->file, "<circle cx='%.1f' cy='%.1f' r='4' fill='%s' stroke='%s' stroke-width='1.5'/>\n",
            x_of(panel, x), y_of(panel, y), fill, point->is_held_out ? HELD_OUT_COLOUR : INK);
}

static Range input_range(const Fit *fit, size_t input)
{
    return (Range){fit->polynomial.low[input], fit->polynomial.high[input], fit->input_names[input]};
}

// Inputs beyond the first two stand at the middle of their range.
static double model_at(const Fit *fit, double first_share, double second_share)
{
    double inputs[MOST_INPUTS];
    for (size_t i = 0; i < fit->input_count; i++)
        inputs[i] = value_at(input_range(fit, i), i == 0 ? first_share : i == 1 ? second_share : 0.5);
    return polynomial_at(&fit->polynomial, inputs);
}

static Range output_range(const Fit *fit)
{
    Range range = {INFINITY, -INFINITY, fit->output_name};
    for (size_t i = 0; i < fit->count; i++)
        widen(&range, fit->points[i].output);
    for (int x = 0; x <= 2 * CELLS; x++)
        for (int y = 0; y <= 2 * CELLS; y++)
            widen(&range, model_at(fit, x / (2.0 * CELLS), y / (2.0 * CELLS)));
    return range;
}

static void write_curve(const Fit *fit, FILE *file)
{
    Panel panel = {file, LEFT, padded(input_range(fit, 0)), padded(output_range(fit))};
    fputs("<polyline class='model' fill='none' stroke='#0a468c' stroke-width='2' points='", file);
    for (int i = 0; i <= CELLS; i++)
        fprintf(file, "%.1f,%.1f ", x_of(&panel, value_at(input_range(fit, 0), (double)i / CELLS)),
                y_of(&panel, model_at(fit, (double)i / CELLS, 0)));
    fputs("'/>\n", file);
    for (size_t i = 0; i < fit->count; i += 1 + fit->count / MOST_DOTS)
        write_dot(&panel, fit->points[i].inputs[0], fit->points[i].output, &fit->points[i], "white");
    write_frame(&panel, "The model and its points");
}

static void write_surface(const Fit *fit, FILE *file)
{
    Panel panel = {file, LEFT, input_range(fit, 0), input_range(fit, 1)};
    Range outputs = output_range(fit);
    double cell = (double)SIDE / CELLS, key = LEFT + SIDE + 95;
    fputs("<g class='model' shape-rendering='crispEdges'>\n", file);
    for (int y = 0; y < CELLS; y++)
        for (int x = 0; x <= CELLS; x++) {
            double share = x == CELLS
                               ? (y + 0.5) / CELLS
                               : share_of(outputs, model_at(fit, (x + 0.5) / CELLS, (y + 0.5) / CELLS));
            fprintf(file, "<rect x='%.1f' y='%.1f' width='%.1f' height='%.1f' fill='%s'/>\n",
                    x == CELLS ? key : LEFT + x * cell, TOP + SIDE - (y + 1) * cell,
                    x == CELLS ? 16 : cell + 0.2, cell + 0.2, shade(share).text);
        }
    fputs("</g>\n", file);
    write_ticks(&(Panel){file, key, .y = outputs}, false);
    write_label(file, key + 32, TOP + SIDE / 2.0, -90, "middle", fit->output_name);
    write_frame(&panel, fit->input_count > 2 ? "The model, with other inputs at mid-range"
                                             : "The model, and its points in their own shades");
    for (size_t i = 0; i < fit->count; i += 1 + fit->count / MOST_DOTS)
        write_dot(&panel, fit->points[i].inputs[0], fit->points[i].inputs[1], &fit->points[i],
                  shade(share_of(outputs, fit->points[i].output)).text);
}

static void write_residuals(const Fit *fit, FILE *file)
{
    Range fitted = {INFINITY, -INFINITY, "fitted"}, missed = {0, 0, "observed less fitted"};
    for (size_t i = 0; i < fit->count; i++) {
        double value = polynomial_at(&fit->polynomial, fit->points[i].inputs);
        widen(&fitted, value);
        widen(&missed, fit->points[i].output - value);
    }
    Panel panel = {file, RIGHT_PANEL, padded(fitted), padded(missed)};
    fprintf(file, "<g class='residuals'><path d='M%d %.1fh%d' stroke='#aaa'/>\n", RIGHT_PANEL,
            y_of(&panel, 0), SIDE);
    for (size_t i = 0; i < fit->count; i += 1 + fit->count / MOST_DOTS) {
        double value = polynomial_at(&fit->polynomial, fit->points[i].inputs);
        write_dot(&panel, value, fit->points[i].output - value, &fit->points[i], "none");
    }
    fputs("</g>\n", file);
    write_frame(&panel, "Residuals; the orange points were held out for the test");
}

void fit_write_svg(const Fit *fit, FILE *file)
{
    fprintf(file,
            "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d %d' font-family='sans-serif' "
            "font-size='12' fill='" INK "'>\n"
            "<rect width='100%%' height='100%%' fill='white'/>\n",
            WIDTH, HEIGHT);
    (fit->input_count == 1 ? write_curve : write_surface)(fit, file);
    write_residuals(fit, file);
    fputs("</svg>\n", file);
}
