#include "format/dagman/macros.h"

#include <ctype.h>
#include <string.h>

enum {
    DEEPEST = 32,
    MOST_STEPS = 100000, // for one job
    LONGEST_MIB = 16,
    LONGEST_FUNCTION_NAME = 20,
};

void macros_next_job(Macros *macros)
{
    while (macros->owned.count)
        free(macros->owned.items[--macros->owned.count]);
    macros->job++;
    macros->steps = 0;
    macros->saw_change = false;
}

void macros_free(Macros *macros)
{
    macros_next_job(macros);
    vec_free(&macros->owned);
    vec_free(&macros->list);
    vec_free(&macros->name);
    names_free(&macros->names);
}

static void spell_name(Macros *macros, const char *name, size_t length)
{
    bool is_attribute = length && *name == '+';
    text_set(&macros->name, is_attribute ? "my." : "");
    vec_reserve(&macros->name, length + 4);
    for (size_t i = is_attribute; i < length; i++)
        macros->name.items[macros->name.count++] = (char)tolower((unsigned char)name[i]);
}

uint32_t macros_key(Macros *macros, const char *name, size_t length)
{
    spell_name(macros, name, length);
    uint32_t key = names_intern_bytes(&macros->names, macros->name.items, macros->name.count);
    if (key == macros->list.count)
        vec_push(&macros->list, (Macro){0});
    return key;
}

const Macro *macros_get(const Macros *macros, uint32_t key)
{
    return key < macros->list.count && macros->list.items[key].job == macros->job ? &macros->list.items[key]
                                                                                  : NULL;
}

// Keeping a value costs a step for each KiB, so that the steps bound the memory too.
static const char *own(Macros *macros, Text *text)
{
    vec_push(&macros->owned, memory_copy(text_string(text), text->count + 1, 1));
    macros->past_limit |= (macros->steps += text->count >> 10) > MOST_STEPS;
    vec_free(text);
    return macros->owned.items[macros->owned.count - 1];
}

static const char *find_reference(const char *text, const char *name, size_t length)
{
    for (const char *at = text; (at = strchr(at, '$')); at++)
        if (at[1] == '(' && strncasecmp(at + 2, name, length) == 0 && at[2 + length] == ')')
            return at;
    return NULL;
}

void macros_set(Macros *macros, uint32_t key, const char *value, Place place)
{
    const char *name = names_at(&macros->names, key);
    const Macro *earlier = macros_get(macros, key);
    size_t length = strlen(name);
    const char *self = find_reference(value, name, length);
    if (self) {
        Text text = {0};
        for (; self && !macros->past_limit; self = find_reference(value = self + length + 3, name, length)) {
            text_add_bytes(&text, value, (size_t)(self - value));
            text_add(&text, earlier ? earlier->value : "");
            macros->past_limit |= text.count >> 20 >= LONGEST_MIB;
        }
        text_add(&text, value);
        value = own(macros, &text);
    }
    macros->list.items[key] = (Macro){value, place, macros->job, self && earlier && earlier->changes};
}

void macros_set_copy(Macros *macros, uint32_t key, const char *value, bool changes)
{
    vec_push(&macros->owned, memory_copy(value, strlen(value) + 1, 1));
    macros->list.items[key] =
        (Macro){macros->owned.items[macros->owned.count - 1], macros->place, macros->job, changes};
}

static const char *closing_bracket(const char *opening)
{
    unsigned depth = 0;
    for (const char *at = opening; *(at += strcspn(at, "()")); at++)
        if ((depth += *at == '(' ? 1 : -1U) == 0)
            return at;
    return NULL;
}

// $(NAME), or $(NAME:DEFAULT) for one that is empty or not set. Anything else in the brackets stays as it is.
static void add_macro(Macros *macros, const char *inside, size_t length, unsigned depth, Text *out)
{
    size_t name_length = 0;
    while (name_length < length &&
           (isalnum((unsigned char)inside[name_length]) || strchr("_./+", inside[name_length])))
        name_length++;
    if (name_length == 0 || (name_length < length && inside[name_length] != ':')) {
        text_add(out, "$(");
        text_add_bytes(out, inside, length);
        text_add_char(out, ')');
        return;
    }
    spell_name(macros, inside, name_length);
    const Macro *macro =
        macros_get(macros, names_find_bytes(&macros->names, macros->name.items, macros->name.count));
    if (macro && *macro->value) {
        macros->saw_change |= macro->changes;
        macros_add_expansion(macros, macro->value, depth + 1, out);
    } else if (strcmp(text_string(&macros->name), "dollar") == 0) {
        text_add_char(out, '$');
    } else if (strcmp(macros->name.items, "dag_parent_names") == 0) {
        problems_add(macros->problems, PROBLEM_UNSUPPORTED, macros->place,
                     "$(DAG_PARENT_NAMES) is not filled in; pass the names with VARS");
    } else if (name_length < length) {
        text_add_bytes(out, inside + name_length + 1, length - name_length - 1);
    }
}

static void add_reference(Macros *macros, const char *dollar, const char *opening, const char *closing,
                          unsigned depth, Text *out)
{
    size_t length = (size_t)(closing - opening - 1);
    if (opening == dollar + 1 && !memchr(opening, '$', length + 1)) {
        add_macro(macros, opening + 1, length, depth, out);
        return;
    }
    char name[LONGEST_FUNCTION_NAME + 1] = {0};
    memcpy(name, dollar + 1, (size_t)(opening - dollar - 1));
    char *written = memory_checked(strndup(opening + 1, length));
    Text inside = {0};
    macros_add_expansion(macros, written, depth + 1, &inside);
    text_string(&inside);
    if (!*name)
        add_macro(macros, inside.items, inside.count, depth, out);
    else if (!macros_call(macros, name, inside.items, depth, out))
        text_add_format(out, "$%s(%s)", name, inside.items);
    vec_free(&inside);
    free(written);
}

void macros_add_expansion(Macros *macros, const char *text, unsigned depth, Text *out)
{
    macros->past_limit |= depth > DEEPEST || ++macros->steps > MOST_STEPS || out->count >> 20 >= LONGEST_MIB;
    for (const char *dollar; !macros->past_limit && (dollar = strchr(text, '$'));) {
        const char *opening = dollar + 1 + (dollar[1] == '$');
        while (dollar[1] != '$' && opening - dollar < LONGEST_FUNCTION_NAME &&
               (isalpha((unsigned char)*opening) || *opening == '_'))
            opening++;
        const char *closing = *opening == '(' ? closing_bracket(opening) : NULL;
        if (*opening == '(' && !closing)
            break;
        text_add_bytes(out, text, (size_t)((closing ? dollar : dollar + 1) - text));
        text = closing ? closing + 1 : dollar + 1;
        if (closing && dollar[1] == '$')
            problems_add(macros->problems, PROBLEM_UNSUPPORTED, macros->place,
                         "$$(...) is filled in when HTCondor matches the job; use VARS and $(...), or run "
                         "this under HTCondor");
        else if (closing)
            add_reference(macros, dollar, opening, closing, depth, out);
    }
    if (!macros->past_limit)
        text_add(out, text);
}

char *macros_expand(Macros *macros, const char *text, Place place, Text *out)
{
    macros->place = place;
    out->count = 0;
    macros_add_expansion(macros, text, 0, out);
    text_string(out);
    return text_trim(out->items);
}
