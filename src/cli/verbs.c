#include "cli/verb.h"

// In the order that help lists them. Each is defined in verbs/, in the file of its name.
// clang-format off
#define EACH_VERB(X) \
    X(check) \
    X(convert) \
    X(run) \
    X(steer) \
    X(stop) \
    X(serve) \
    X(simulate) \
    X(measure) \
    X(profile) \
    X(import) \
    X(status) \
    X(runs) \
    X(report) \
    X(explain) \
    X(compare) \
    X(export) \
    X(calibrate) \
    X(init) \
    X(fit) \
    X(nodes) \
    X(doctor) \
    X(restore) \
    /* one verb a line */

// clang-format on

#define DECLARE(name) extern const Verb verb_##name;
#define ADDRESS(name) &verb_##name,

EACH_VERB(DECLARE)
const Verb *const verbs[] = {EACH_VERB(ADDRESS) NULL};
