#include "control/policy/policy.h"

// The default comes first.
#define EACH_POLICY(X) \
    X(adaptive) X(stock) X(timeout) X(heft) X(probe_wait) X(probe_run) X(flip) X(fmip) X(by_name)

#define DECLARE(name) extern const Policy policy_##name;
#define ADDRESS(name) &policy_##name,

EACH_POLICY(DECLARE)

const Policy *policy_at(size_t index)
{
    static const Policy *const policies[] = {EACH_POLICY(ADDRESS)};
    return index < COUNT_OF(policies) ? policies[index] : NULL;
}
