// The JSON stream with WfFormat, and Pegasus's YAML and DAX.
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    harness_read_workflow("w.yml", data, size);
    return 0;
}
