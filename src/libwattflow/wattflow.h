/* libwattflow: named regions and energy windows for `wattflow profile`. Link with -lwattflow.
 * When nobody is measuring, each call returns at once. All are safe in threads, and none changes errno. */
#ifndef WATTFLOW_H
#define WATTFLOW_H

#ifdef __cplusplus
extern "C" {
#endif

/* Regions nest, in each thread apart. The name is copied. */
void wattflow_begin(const char *name);
/* The same for work that runs late, such as GPU kernels. While someone is measuring, `synchronise` is called
 * just before the region begins and just before it ends. It should wait for all queued work. */
void wattflow_begin_synced(const char *name, void (*synchronise)(void *context), void *context);
/* Ends the innermost region of that name, and any left open inside it. NULL ends the innermost of any name.
 */
void wattflow_end(const char *name);
/* Adds to the work of the innermost region. */
void wattflow_work(double flops, double bytes);

typedef struct {
    double start_j;
} wattflow_window;

wattflow_window wattflow_window_open(void);
/* The node's joules since the window was opened, or NaN if nobody is measuring. It may be asked many times.
 */
double wattflow_window_joules(wattflow_window window);

#ifdef __cplusplus
}
#endif
#endif
