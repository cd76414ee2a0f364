// Reads the clock for a second, and prints the share of that time that went in short pauses: interrupts, and
// threads that took its core for a moment. Long ones are other processes' turns, and are left out.
#include <stdio.h>
#include <time.h>

__attribute__((no_instrument_function)) static double clock_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(void)
{
    double paused_s = 0, counted_s = 0;
    for (double before_s = clock_s(); counted_s < 1;) {
        double gap_s = clock_s() - before_s;
        before_s += gap_s;
        counted_s += gap_s < 500e-6 ? gap_s : 0;
        paused_s += gap_s > 1e-6 && gap_s < 500e-6 ? gap_s : 0;
    }
    printf("%f\n", paused_s / counted_s);
    return 0;
}
