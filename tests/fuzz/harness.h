// What the fuzz targets share. To add one, write fuzz_NAME.c and put a sample or two in seeds/NAME.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// A private folder, which goes at exit.
const char *harness_folder(void);
// Writes a file in that folder, and returns its path, which lasts.
const char *harness_file(const char *name, const void *data, size_t size);
// Aborts, which the fuzzer reports as a finding, unless the claim holds.
void harness_require(bool holds, const char *claim);
// Reads a workflow. Form feeds part the bytes into the files `name`, "a", "b" and "c". A sound workflow must
// come back from WfFormat with the same tasks and edges.
void harness_read_workflow(const char *name, const uint8_t *data, size_t size);
