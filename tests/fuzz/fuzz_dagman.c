// DAGs, with their submit, included and configuration files.
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    harness_read_workflow("w.dag", data, size);
    return 0;
}
