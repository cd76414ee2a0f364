// Passes each call to the profiler's runtime, if `wattflow profile` has loaded it into this process.
#include "libwattflow/wattflow.h"

#include <math.h>
#include <stddef.h>

#include "runtime/regions.h"

#pragma weak wattflow_runtime_begin
#pragma weak wattflow_runtime_end
#pragma weak wattflow_runtime_work
#pragma weak wattflow_runtime_joules

void wattflow_begin(const char *name)
{
    wattflow_begin_synced(name, NULL, NULL);
}

void wattflow_begin_synced(const char *name, void (*synchronise)(void *context), void *context)
{
    if (wattflow_runtime_begin)
        wattflow_runtime_begin(name, synchronise, context);
}

void wattflow_end(const char *name)
{
    if (wattflow_runtime_end)
        wattflow_runtime_end(name);
}

void wattflow_work(double flops, double bytes)
{
    if (wattflow_runtime_work)
        wattflow_runtime_work(flops, bytes);
}

wattflow_window wattflow_window_open(void)
{
    return (wattflow_window){wattflow_runtime_joules ? wattflow_runtime_joules() : NAN};
}

double wattflow_window_joules(wattflow_window window)
{
    return wattflow_window_open().start_j - window.start_j;
}
