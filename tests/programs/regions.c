// Marks regions, and prints how often it was synchronised and what a window saw.
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libwattflow/wattflow.h"

static void synchronise(void *count)
{
    ++*(int *)count;
}

static void touch_pages(long count)
{
    long page = sysconf(_SC_PAGESIZE);
    for (long i = 0; i < count; i++)
        *(volatile char *)mmap(NULL, (size_t)page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}

int main(void)
{
    int synchronised = 0;
    wattflow_window window = wattflow_window_open();
    wattflow_begin("outer");
    for (int i = 0; i < 2; i++) {
        wattflow_begin_synced("inner", synchronise, &synchronised);
        usleep(150000);
        touch_pages(500);
        wattflow_work(1e6, 4096);
        wattflow_end("inner");
    }
    wattflow_begin("left open");
    usleep(150000);
    wattflow_end("outer");
    wattflow_begin("after");
    wattflow_end(NULL);
    printf("%d %f\n", synchronised, wattflow_window_joules(window));
    return 0;
}
