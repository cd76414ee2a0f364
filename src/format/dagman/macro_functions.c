// $ENV, $INT, $F and the other functions of submit files, and the arithmetic that they need.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "format/dagman/macros.h"

enum {
    DEEPEST_BRACKETS = 32,
    MOST_ARGUMENTS = 256,
    WIDEST_NUMBER = 100
};

// As in a ClassAd, whole numbers divide to a whole number.
typedef struct {
    double value;
    bool is_whole;
} Number;

static Number read_sum(const char **at, unsigned depth);

static char next_sign(const char **at, const char *signs)
{
    *at += strspn(*at, " \t");
    return **at && strchr(signs, **at) ? *(*at)++ : '\0';
}

static Number read_factor(const char **at, unsigned depth)
{
    if (depth < DEEPEST_BRACKETS && next_sign(at, "(")) {
        Number inner = read_sum(at, depth + 1);
        return next_sign(at, ")") ? inner : (Number){NAN, false};
    }
    char *end;
    Number number = {strtod(*at, &end), false};
    number.is_whole = strspn(*at, " \t+-0123456789") >= (size_t)(end - *at);
    number.value = end == *at ? NAN : number.value;
    *at = end;
    return number;
}

static Number read_product(const char **at, unsigned depth)
{
    Number left = read_factor(at, depth);
    for (char sign; (sign = next_sign(at, "*/%"));) {
        Number right = read_factor(at, depth);
        left.is_whole &= right.is_whole;
        left.value = sign == '*'   ? left.value * right.value
                     : sign == '/' ? left.value / right.value
                                   : fmod(left.value, right.value);
        left.value = left.is_whole ? trunc(left.value) : left.value;
    }
    return left;
}

static Number read_sum(const char **at, unsigned depth)
{
    Number left = read_product(at, depth);
    for (char sign; (sign = next_sign(at, "+-"));) {
        Number right = read_product(at, depth);
        left = (Number){left.value + (sign == '+' ? right.value : -right.value),
                        left.is_whole && right.is_whole};
    }
    return left;
}

double macros_arithmetic(const char *text)
{
    double value = read_sum(&text, 0).value;
    return *text || !isfinite(value) ? NAN : value;
}

typedef struct {
    Macros *macros;
    const char *name;
    char *words[MOST_ARGUMENTS];
    size_t count;
    unsigned depth;
    Text value;
} Call;

// An argument names a macro, or else stands for itself.
static const char *value_of(Call *call, size_t argument)
{
    const char *word = call->words[argument];
    const Macro *macro = macros_get(call->macros, macros_key(call->macros, word, strlen(word)));
    if (!macro)
        return word;
    call->macros->saw_change |= macro->changes;
    call->value.count = 0;
    macros_add_expansion(call->macros, macro->value, call->depth + 1, &call->value);
    return text_string(&call->value);
}

static bool whole_argument(Call *call, size_t argument, int64_t *number)
{
    double value = argument < call->count ? macros_arithmetic(value_of(call, argument)) : NAN;
    *number = fabs(value) < 1e15 ? (int64_t)value : 0;
    return fabs(value) < 1e15;
}

// The format may be %d or %f with a width, a leading zero and a precision.
static bool add_number(Call *call, Text *out)
{
    bool is_int = strcmp(call->name, "INT") == 0;
    double value = macros_arithmetic(value_of(call, 0));
    const char *format = call->count > 1 ? call->words[1] : is_int ? "%d" : "%G";
    char *end;
    long width = *format == '%' ? strtol(format + 1, &end, 10) : -1;
    if (isnan(value) || width < 0 || width > WIDEST_NUMBER)
        return false;
    long precision = *end == '.' ? strtol(end + 1, &end, 10) : -1;
    if (!is_int && strcmp(end, "G") == 0)
        text_add_format(out, "%.16G", value);
    else if (precision > WIDEST_NUMBER || strcmp(end, is_int ? "d" : "f") != 0 || (is_int && precision >= 0))
        return false;
    else
        text_add_format(out, format[1] == '0' ? "%0*.*f" : "%*.*f", (int)width, is_int ? 0 : (int)precision,
                        is_int ? trunc(value) : value);
    return true;
}

static bool add_substring(Call *call, Text *out)
{
    int64_t start, length = INT32_MAX;
    if (!whole_argument(call, 1, &start) || (call->count > 2 && !whole_argument(call, 2, &length)))
        return false;
    const char *text = value_of(call, 0);
    int64_t size = (int64_t)strlen(text);
    start = start < 0 ? (size + start > 0 ? size + start : 0) : start;
    int64_t end = length < 0 ? size + length : start + length < size ? start + length : size;
    if (start < end)
        text_add_bytes(out, text + start, (size_t)(end - start));
    return true;
}

static void split_arguments(Call *call, char *text)
{
    while (text && call->count < MOST_ARGUMENTS)
        call->words[call->count++] = text_trim(strsep(&text, ","));
}

// The choices are listed, or held by one macro.
static bool add_choice(Call *call, Text *out)
{
    int64_t index;
    bool is_random = strcmp(call->name, "RANDOM_CHOICE") == 0;
    size_t first = !is_random;
    if (!is_random && !whole_argument(call, 0, &index))
        return false;
    if (call->count == first + 1 && value_of(call, first) != call->words[first]) {
        call->count = first;
        split_arguments(call, call->value.items);
    }
    if (is_random)
        index = random_below(&call->macros->random, (uint32_t)call->count);
    call->macros->saw_change |= is_random;
    if (index < 0 || (size_t)index + first >= call->count || call->count == MOST_ARGUMENTS)
        return false;
    text_add(out, call->words[(size_t)index + first]);
    return true;
}

static bool add_random_integer(Call *call, Text *out)
{
    int64_t least, most, step = 1;
    if (!whole_argument(call, 0, &least) || !whole_argument(call, 1, &most) ||
        (call->count > 2 && !whole_argument(call, 2, &step)) || most < least || step < 1)
        return false;
    call->macros->saw_change = true;
    uint64_t choice = random_next(&call->macros->random) % (uint64_t)((most - least) / step + 1);
    text_add_format(out, "%" PRId64, least + (int64_t)choice * step);
    return true;
}

// p is the whole folder, d its last part, n the name, x the extension; q quotes, and b drops a separator.
static bool add_path_parts(Call *call, const char *parts, Text *out)
{
    if (parts[strspn(parts, "pdnxqb")])
        return false;
    const char *path = value_of(call, 0), *name = basename(path), *dot = strrchr(name, '.');
    const char *end = name + strlen(name), *folder = name - (name > path);
    while (folder > path && folder[-1] != '/')
        folder--;
    bool whole = !strpbrk(parts, "pdnx"), bare = strchr(parts, 'b'), has_name = whole || strchr(parts, 'n');
    dot = dot ? dot : end;
    folder = whole || strchr(parts, 'p') ? path : strchr(parts, 'd') ? folder : name;
    text_add(out, strchr(parts, 'q') ? "\"" : "");
    text_add_bytes(out, folder, (size_t)(name - folder) - (bare && !has_name && name > folder));
    text_add_bytes(out, name, has_name ? (size_t)(dot - name) : 0);
    text_add(out, whole || strchr(parts, 'x') ? dot + (bare && !has_name && *dot) : "");
    text_add(out, strchr(parts, 'q') ? "\"" : "");
    return true;
}

static bool add_environment(Call *call, Text *out)
{
    char *fallback = call->words[0];
    const char *value = getenv(strsep(&fallback, ":"));
    text_add(out, value ? value : fallback ? fallback : "");
    return true;
}

static bool add_path(Call *call, Text *out)
{
    const char *name = call->name;
    return call->count == 1 && add_path_parts(call, *name == 'F' ? name + 1 : *name == 'B' ? "nx" : "p", out);
}

static bool add_nothing(Call *call, Text *out)
{
    (void)call;
    (void)out;
    return false;
}

bool macros_call(Macros *macros, const char *name, char *arguments, unsigned depth, Text *out)
{
    static const struct {
        const char *name;
        bool (*add)(Call *call, Text *out);
    } functions[] = {{"F", add_path},
                     {"BASENAME", add_path},
                     {"DIRNAME", add_path},
                     {"ENV", add_environment},
                     {"INT", add_number},
                     {"REAL", add_number},
                     {"SUBSTR", add_substring},
                     {"CHOICE", add_choice},
                     {"RANDOM_CHOICE", add_choice},
                     {"RANDOM_INTEGER", add_random_integer},
                     {"EVAL", add_nothing},
                     {"STRING", add_nothing}};
    size_t i = 0;
    bool is_path = *name == 'F' && !name[1 + strspn(name + 1, "abdfnpquwx")];
    while (!is_path && i < COUNT_OF(functions) && strcmp(functions[i].name, name) != 0)
        i++;
    if (i == COUNT_OF(functions))
        return false;
    Call call = {.macros = macros, .name = name, .depth = depth};
    split_arguments(&call, arguments);
    if (!functions[i].add(&call, out))
        problems_add(macros->problems, PROBLEM_UNSUPPORTED, macros->place,
                     "wattflow cannot work out this use of $%s(); give the value with VARS, or run this "
                     "under HTCondor",
                     name);
    vec_free(&call.value);
    return true;
}
