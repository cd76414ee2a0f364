// usage: calls THREADS CALLEES CALLS
// Each thread calls one tiny function, or 32 in turn. Prints the nanoseconds that a call took in the slowest.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define LEAF(n)                                         \
    __attribute__((noinline)) static void leaf##n(void) \
    {                                                   \
        __asm__ volatile("" : : "r"(n));                \
    }
#define CALL(n) leaf##n();
#define EIGHT(X, tens) X(tens##0) X(tens##1) X(tens##2) X(tens##3) X(tens##4) X(tens##5) X(tens##6) X(tens##7)
#define ALL(X) EIGHT(X, 1) EIGHT(X, 2) EIGHT(X, 3) EIGHT(X, 4)

ALL(LEAF)

static long callees, calls;

static void *caller(void *unused)
{
    for (long i = 0; i < calls && callees == 1; i++)
        leaf10();
    for (long i = 0; i < calls && callees > 1; i += 32) {
        ALL(CALL)
    }
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t threads[2];
    long thread_count = argc == 4 ? strtol(argv[1], NULL, 10) : 0;
    if (thread_count < 1 || thread_count > 2)
        return 2;
    callees = strtol(argv[2], NULL, 10);
    calls = strtol(argv[3], NULL, 10);
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (long i = 0; i < thread_count; i++)
        pthread_create(&threads[i], NULL, caller, NULL);
    for (long i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%.2f\n", ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
                         (double)calls);
    return 0;
}
