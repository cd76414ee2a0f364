#include "report/fit/fit.h"

#include <math.h>

#include "base/printable.h"

static Json *score_to_json(FitScore score)
{
    Json *json = json_new_map();
    json_set(json, "points", json_new_integer((int64_t)score.count));
    json_set(json, "r2", json_new_number(score.r2));
    json_set(json, "mse", json_new_number(score.mse));
    return json;
}

static void add_model(const Fit *fit, Json *json)
{
    const Polynomial *polynomial = &fit->polynomial;
    Json *inputs = json_set(json, "inputs", json_new_list()),
         *terms = json_set(json, "terms", json_new_list());
    for (size_t i = 0; i < fit->input_count; i++) {
        Json *input = json_append(inputs, json_new_map());
        json_set(input, "name", json_new_text(fit->input_names[i]));
        json_set(input, "low", json_new_number(polynomial->low[i]));
        json_set(input, "high", json_new_number(polynomial->high[i]));
    }
    for (size_t i = 0; i < polynomial->term_count; i++) {
        char *name = polynomial_term_name(polynomial, i, fit->input_names);
        Json *term = json_append(terms, json_new_map());
        json_set(term, "term", json_new_text(name));
        json_set(term, "coefficient", json_new_number(polynomial_coefficient(polynomial, i)));
        free(name);
    }
}

Json *fit_to_json(const FitAnswer *answer)
{
    const Fit *fit = &answer->fit;
    Json *json = json_new_map();
    json_set(json, "of", json_new_text(fit->output_name));
    json_set(json, "energy_basis", json_new_text(answer->basis));
    json_set(json, "points", json_new_integer((int64_t)fit->count));
    json_set(json, "degree", json_new_integer((int64_t)fit->polynomial.degree));
    json_set(json, "training", score_to_json(fit->training));
    json_set(json, "held_out", score_to_json(fit->held_out));
    Json *list = json_set(json, "cross_validated_mse", json_new_list());
    for (size_t degree = 1; degree <= MOST_DEGREE; degree++)
        json_append(list, json_new_number(fit->crossed_mse[degree]));
    add_model(fit, json);
    list = json_set(json, "predictions", json_new_list());
    for (size_t i = 0; i < answer->predictions.count; i++) {
        const Prediction *prediction = &answer->predictions.items[i];
        Json *item = json_append(list, json_new_map()), *at = json_set(item, "at", json_new_map());
        for (size_t input = 0; input < fit->input_count; input++)
            json_set(at, fit->input_names[input], json_new_number(prediction->inputs[input]));
        json_set(item, "value", json_new_number(prediction->output));
        json_set(item, "outside_range", json_new_bool(prediction->is_outside));
    }
    json_set(json, "settings", json_new_text(answer->settings));
    list = json_set(json, "warnings", json_new_list());
    for (uint32_t i = 0; i < answer->warnings.list.count; i++)
        json_append(list, json_new_text(names_at(&answer->warnings, i)));
    return json;
}

static void add_score(const char *label, FitScore score, const char *which, Text *text)
{
    text_add_format(text, isnan(score.r2) ? "%sR2 unknown" : "%sR2 %.4f", label, score.r2);
    text_add_format(text, ", MSE %.4g on the %zu points %s\n", score.mse, score.count, which);
}

static void add_predictions(const FitAnswer *answer, Text *text)
{
    for (size_t i = 0; i < answer->predictions.count; i++) {
        const Prediction *prediction = &answer->predictions.items[i];
        text_add_format(text, "%s%.6g at", i ? "        " : "\nExpect  ", prediction->output);
        for (size_t input = 0; input < answer->fit.input_count; input++) {
            text_add_char(text, ' ');
            text_add_printable(text, answer->fit.input_names[input]);
            text_add_format(text, "=%.10g", prediction->inputs[input]);
        }
        text_add(text, prediction->is_outside ? " (outside the range seen)\n" : "\n");
    }
}

void fit_to_text(const FitAnswer *answer, Text *text)
{
    const Fit *fit = &answer->fit;
    const Polynomial *polynomial = &fit->polynomial;
    text_add(text, "Model   ");
    text_add_printable(text, fit->output_name);
    text_add_format(text, ", of degree %zu in", polynomial->degree);
    for (size_t i = 0; i < fit->input_count; i++) {
        text_add(text, i ? ", " : " ");
        text_add_printable(text, fit->input_names[i]);
        text_add_format(text, " (%g to %g)", polynomial->low[i], polynomial->high[i]);
    }
    text_add_char(text, '\n');
    add_score("Test    ", fit->held_out, "held out", text);
    add_score("        ", fit->training, "trained on", text);
    const char *label = "Degree  cross-validated MSE:";
    for (size_t degree = 1; degree <= MOST_DEGREE; degree++)
        if (!isnan(fit->crossed_mse[degree])) {
            text_add_format(text, "%s %.4g at %zu", label, fit->crossed_mse[degree], degree);
            label = ",";
        }
    text_add_format(text, "%s\n%16s  TERM\n", *label == ',' ? "\n" : "", "COEFFICIENT");
    for (size_t i = 0; i < polynomial->term_count; i++) {
        char *name = polynomial_term_name(polynomial, i, fit->input_names);
        text_add_format(text, "%16.8g  ", polynomial_coefficient(polynomial, i));
        text_add_printable(text, name);
        text_add_char(text, '\n');
        free(name);
    }
    add_predictions(answer, text);
    if (answer->settings) {
        text_add(text, "\nWrote   ");
        text_add_printable(text, answer->settings);
        text_add_char(text, '\n');
    }
}
