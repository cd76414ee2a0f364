#include "engine/htcondor/gate.h"

#include <time.h>

enum {
    ROUNDING_S = 10
};

// `name` is an expression. The settings may name a node without its domain.
static void add_is_node(Text *text, const char *name)
{
    text_add_format(text, "substr(strcat(TARGET.Machine, \".\"), 0, size(%s) + 1) == strcat(%s, \".\")", name,
                    name);
}

void gate_add_pin(Text *requirements, const char *node)
{
    Text name = {0};
    classad_add_string(&name, node);
    text_add_format(requirements, "(time() > %lld || ", gate_deadline(GATE_PIN_S));
    add_is_node(requirements, text_string(&name));
    text_add_char(requirements, ')');
    vec_free(&name);
}

// With the ?: operator in it, the negotiator would never match the job.
void gate_add(Text *requirements)
{
    text_add_format(requirements,
                    "(time() > ifThenElse(isUndefined(MY." GATE_UNTIL "), MY.QDate + %d, MY." GATE_UNTIL
                    ") || "
                    "isString(MY." GATE_NODE ") && ",
                    GATE_GRACE_S);
    add_is_node(requirements, "MY." GATE_NODE);
    text_add_char(requirements, ')');
}

long long gate_deadline(int seconds)
{
    return ((long long)time(NULL) + seconds + ROUNDING_S - 1) / ROUNDING_S * ROUNDING_S;
}
