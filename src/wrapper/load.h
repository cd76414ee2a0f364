// The workloads that `calibrate` measures.
#pragma once

// Keeps `cores` cores busy (it may be 0, or have a fraction) with cpu, memory or disk work. Returns the work
// done, in millions of operations or in MiB; NAN if it could not be done. Disk work uses the working folder.
double load_run(const char *kind, double cores, double seconds);
