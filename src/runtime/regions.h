// What libwattflow and the Python module look for in a process. They are there only while it is profiled.
#pragma once

#pragma GCC visibility push(default)
void wattflow_runtime_begin(const char *name, void (*synchronise)(void *), void *context);
void wattflow_runtime_end(const char *name);
void wattflow_runtime_work(double flops, double bytes);
double wattflow_runtime_joules(void);
#pragma GCC visibility pop
