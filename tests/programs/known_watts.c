// usage: known_watts COUNTER_FILE SECONDS SEED [cycle]
// A program and its meter in one, so that it knows the truth. It calls functions of 1 to 50 ms that "draw"
// different watts, moves a counter of microjoules every 100 ms, and prints each function's true joules.
// They come in random order, or in a fixed cycle of 117 ms.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define UNSEEN __attribute__((no_instrument_function, always_inline)) static inline
#define STEP_S 0.1

typedef struct {
    const char *name;
    double seconds, watts, odds;
    int repeats; // in a cycle
    void (*call)(void);
    double joules;
} Function;

static Function *current;
static int counter_fd;
static double now_s, next_step_s, total_j;

UNSEEN double clock_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

UNSEEN void draw_until(double until_s)
{
    current->joules += current->watts * (until_s - now_s);
    total_j += current->watts * (until_s - now_s);
    now_s = until_s;
}

UNSEEN void work(void)
{
    for (double end_s = now_s + current->seconds; now_s < end_s;) {
        for (volatile int i = 0; i < 10000; i++)
            continue;
        double time_s = clock_s();
        while (next_step_s <= time_s) {
            draw_until(next_step_s);
            next_step_s += STEP_S;
            char text[32];
            if (pwrite(counter_fd, text, (size_t)snprintf(text, sizeof text, "%.0f\n", total_j * 1e6), 0) < 0)
                exit(1);
        }
        draw_until(time_s);
    }
}

// The text keeps the compiler from folding them into one.
#define DEFINE(name)                                 \
    __attribute__((noinline)) static void name(void) \
    {                                                \
        __asm__ volatile("" : : "r"(#name));         \
        work();                                      \
    }
DEFINE(blink)
DEFINE(hash)
DEFINE(sort)
DEFINE(stream)
DEFINE(multiply)
DEFINE(rare)

int main(int argc, char **argv)
{
    Function functions[] = {
        {"blink", 0.001, 120, 0.70, 20, blink, 0},      {"hash", 0.004, 60, 0.15, 3, hash, 0},
        {"sort", 0.010, 35, 0.08, 1, sort, 0},          {"stream", 0.025, 90, 0.03, 1, stream, 0},
        {"multiply", 0.050, 150, 0.02, 1, multiply, 0}, {"rare", 0.002, 20, 1, 0, rare, 0}};
    if (argc < 4 || (counter_fd = open(argv[1], O_WRONLY)) < 0)
        return 2;
    srand48(strtol(argv[3], NULL, 10));
    now_s = clock_s();
    next_step_s = now_s + STEP_S * drand48();
    for (double end_s = now_s + strtod(argv[2], NULL); now_s < end_s;) {
        if (argc > 4) {
            for (current = functions; current->repeats; current++)
                for (int i = 0; i < current->repeats; i++)
                    current->call();
            continue;
        }
        double draw = drand48();
        for (current = functions; draw >= current->odds; current++)
            draw -= current->odds;
        current->call();
    }
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        printf("%s %f\n", functions[i].name, functions[i].joules);
    return 0;
}
