// Makeflows and Makefiles, told apart by their content.
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    harness_read_workflow("rules", data, size);
    return 0;
}
