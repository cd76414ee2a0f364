#include "service/fit/columns.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/units.h"

typedef struct {
    const FitRequest *request;
    Fitted *fitted;
    Points *points;
    uint32_t output;
    VEC(uint32_t) inputs;
} Choice;

void fitted_warn(Fitted *fitted, char *owned_text)
{
    names_intern(&fitted->answer.warnings, owned_text);
    free(owned_text);
}

double columns_read_number(const char *text, size_t *prefix)
{
    size_t dashes = strspn(text, "-");
    for (*prefix = isalpha((unsigned char)text[dashes]) ? dashes : 0; isalpha((unsigned char)text[*prefix]);)
        ++*prefix;
    char *end;
    double number = strtod(text + *prefix, &end);
    Error ignored;
    if (end == text + *prefix || (*end && units_parse(text + *prefix, QUANTITY_BYTES, &number, &ignored) < 0))
        return NAN;
    return isfinite(number) ? number : NAN;
}

bool columns_is_short_for(const char *name, const char *heading)
{
    size_t length = strlen(name);
    if (strncasecmp(heading, name, length) != 0)
        return false;
    const char *rest = heading + length + strspn(heading + length, " ");
    return !*rest || *rest == '(' || *rest == '[' || (*rest == '_' && strlen(rest) == 2);
}

static uint32_t find_column(const Points *points, const char *name)
{
    uint32_t found = names_find(&points->columns, name);
    for (uint32_t i = 0; found == NO_INDEX && i < points->columns.list.count; i++)
        if (columns_is_short_for(name, names_at(&points->columns, i)))
            found = i;
    return found;
}

static int need_column(const Points *points, const char *name, uint32_t *column, Error *error)
{
    if ((*column = find_column(points, name)) != NO_INDEX)
        return 0;
    Text all = {0};
    for (uint32_t i = 0; i < points->columns.list.count; i++)
        text_add_format(&all, "%s%s", i ? ", " : "", names_at(&points->columns, i));
    error_set(error, ERROR_INPUT, "the points have no '%s'; they have %s", name, text_string(&all));
    vec_free(&all);
    return -1;
}

static int keep_rows(Points *points, const char *condition, Error *error)
{
    char *wanted = arena_copy_text(&points->arena, condition), *name = strsep(&wanted, "=");
    uint32_t column;
    if (!wanted)
        return error_set(error, ERROR_INPUT, "--where '%s' is not NAME=VALUE", condition);
    if (need_column(points, text_trim(name), &column, error) < 0)
        return -1;
    size_t kept = 0, prefix;
    double number = columns_read_number(wanted = text_trim(wanted), &prefix);
    for (size_t i = 0; i < points->rows.count; i++) {
        PointValue value = points_get(points, i, column);
        if ((value.text && strcmp(value.text, wanted) == 0) || (!prefix && value.number == number))
            points->rows.items[kept++] = points->rows.items[i];
        else
            vec_free(&points->rows.items[i]);
    }
    points->rows.count = kept;
    return kept ? 0 : error_set(error, ERROR_INPUT, "no point has %s", condition);
}

static bool varies(const Points *points, uint32_t column)
{
    PointValue first = points_get(points, 0, column);
    for (size_t i = 1; i < points->rows.count; i++) {
        PointValue value = points_get(points, i, column);
        if (strcmp(first.text ? first.text : "", value.text ? value.text : "") != 0)
            return true;
    }
    return false;
}

// A table may hold several results, and none of them is an input unless the user says so.
static bool names_a_result(const char *heading)
{
    static const char *const results[] = {"energy", "joule",  "power",    "watt",
                                          "time",   "second", "duration", "elapsed"};
    for (size_t i = 0; i < COUNT_OF(results); i++)
        if (strcasestr(heading, results[i]))
            return true;
    size_t length = strlen(heading);
    return length > 2 && heading[length - 2] == '_' &&
           strchr("jsw", tolower((unsigned char)heading[length - 1]));
}

// Nor is a column that only numbers the rows or the repeats.
static bool names_a_label(const char *heading)
{
    static const char *const labels[] = {"#",      "id",         "index",     "no.",       "rep",
                                         "repeat", "repetition", "replicate", "row",       "run",
                                         "run id", "run_id",     "trial",     "unnamed: 0"};
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        if (strcasecmp(heading, labels[i]) == 0)
            return true;
    return false;
}

static int choose_output(Choice *choice, Error *error)
{
    const Points *points = choice->points;
    if (choice->request->output)
        return need_column(points, choice->request->output, &choice->output, error);
    choice->output = find_column(points, "energy");
    if (choice->output == NO_INDEX)
        choice->output = (uint32_t)points->columns.list.count - 1;
    return 0;
}

static int choose_inputs(Choice *choice, Error *error)
{
    Points *points = choice->points;
    bool is_table = !choice->fitted->answer.basis;
    char *rest = choice->request->inputs ? arena_copy_text(&points->arena, choice->request->inputs) : NULL;
    for (uint32_t i = 0; !rest && i < points->columns.list.count; i++) {
        const char *name = names_at(&points->columns, i);
        bool is_parameter = is_table ? !names_a_result(name) && !names_a_label(name)
                                     : names_find(&points->parameters, name) != NO_INDEX;
        if (is_parameter && i != choice->output && varies(points, i))
            vec_push(&choice->inputs, i);
    }
    while (rest) {
        uint32_t column;
        if (need_column(points, text_trim(strsep(&rest, ",")), &column, error) < 0)
            return -1;
        if (column == choice->output)
            return error_set(error, ERROR_INPUT, "%s cannot be fitted to itself",
                             names_at(&points->columns, column));
        for (size_t i = 0; i < choice->inputs.count; i++)
            if (choice->inputs.items[i] == column)
                return error_set(error, ERROR_INPUT, "--by names %s twice",
                                 names_at(&points->columns, column));
        vec_push(&choice->inputs, column);
    }
    if (choice->inputs.count == 0)
        return error_set(error, ERROR_INPUT,
                         "too few points: no parameter varies among them; use 'measure --sweep', or name "
                         "inputs with --by");
    return choice->inputs.count <= MOST_INPUTS
               ? 0
               : error_set(error, ERROR_INPUT, "a fit takes at most %d inputs; choose them with --by",
                           MOST_INPUTS);
}

// The letters before the numbers must be the same throughout: -O1 and -O2 are a scale, gcc12 and clang14 are
// not.
static int read_column(Points *points, uint32_t column, Error *error)
{
    const char *first = NULL;
    size_t first_prefix = 0, prefix = 0;
    bool has_values = false;
    for (size_t i = 0; i < points->rows.count; i++) {
        PointValue value = points_get(points, i, column);
        has_values |= value.text || !isnan(value.number);
        if (!value.text || !isnan(value.number))
            continue;
        value.number = points->rows.items[i].items[column].number = columns_read_number(value.text, &prefix);
        first_prefix = first ? first_prefix : prefix;
        first = first ? first : value.text;
        if (isnan(value.number) || prefix != first_prefix || strncmp(first, value.text, prefix) != 0)
            return error_set(error, ERROR_INPUT,
                             "%s is '%s' in point %zu, which is no number; choose one value with --where, or "
                             "other inputs with --by",
                             names_at(&points->columns, column), value.text, i + 1);
    }
    return has_values ? 0
                      : error_set(error, ERROR_INPUT, "too few points: none has a value for %s",
                                  names_at(&points->columns, column));
}

static void gather(const Choice *choice)
{
    const Points *points = choice->points;
    Fit *fit = &choice->fitted->answer.fit;
    *fit = (Fit){.output_name = names_at(&points->columns, choice->output),
                 .input_count = choice->inputs.count,
                 .points = NEW(FitPoint, points->rows.count)};
    for (size_t input = 0; input < fit->input_count; input++)
        fit->input_names[input] = names_at(&points->columns, choice->inputs.items[input]);
    for (size_t row = 0; row < points->rows.count; row++) {
        FitPoint point = {.output = points_get(points, row, choice->output).number};
        bool is_whole = !isnan(point.output);
        for (size_t input = 0; input < fit->input_count; input++) {
            point.inputs[input] = points_get(points, row, choice->inputs.items[input]).number;
            is_whole &= !isnan(point.inputs[input]);
        }
        if (is_whole)
            fit->points[fit->count++] = point;
    }
    if (fit->count < points->rows.count)
        fitted_warn(choice->fitted, text_format("%zu of the %zu points lack a value, and are left out",
                                                points->rows.count - fit->count, points->rows.count));
}

int columns_choose(const FitRequest *request, Fitted *fitted, Error *error)
{
    Choice choice = {request, fitted, .points = &fitted->points};
    int status = fitted->points.rows.count && fitted->points.columns.list.count
                     ? 0
                     : error_set(error, ERROR_INPUT, "too few points: there are none");
    for (size_t i = 0; status == 0 && i < request->conditions.count; i++)
        status = keep_rows(choice.points, request->conditions.items[i], error);
    if (status == 0)
        status = choose_output(&choice, error) < 0 || choose_inputs(&choice, error) < 0
                     ? -1
                     : read_column(choice.points, choice.output, error);
    for (size_t i = 0; status == 0 && i < choice.inputs.count; i++)
        status = read_column(choice.points, choice.inputs.items[i], error);
    if (status == 0)
        gather(&choice);
    vec_free(&choice.inputs);
    return status;
}
