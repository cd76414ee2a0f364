// usage: heat SIDE
// Spreads heat over a square plate from one hot edge, and prints the mean temperature.
#include <stdio.h>
#include <stdlib.h>

enum {
    STEPS = 100,
    MOST_SIDE = 20000
};

static void spread(long side, const double *before, double *after)
{
    for (long row = 1; row < side - 1; row++)
        for (long at = row * side + 1; at < (row + 1) * side - 1; at++)
            after[at] = (before[at - 1] + before[at + 1] + before[at - side] + before[at + side]) / 4;
}

// It walks down the columns, against the order of memory. Swap the loops, and compare the two profiles.
static double mean(long side, const double *plate)
{
    double sum = 0;
    for (long column = 0; column < side; column++)
        for (long row = 0; row < side; row++)
            sum += plate[row * side + column];
    return sum / (double)(side * side);
}

int main(int argc, char **argv)
{
    long side = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    double *cells = side < 3 || side > MOST_SIDE ? NULL : calloc((size_t)(2 * side * side), sizeof *cells);
    if (!cells) {
        fprintf(stderr, "usage: heat SIDE, from 3 to %d and as memory allows\n", MOST_SIDE);
        return 2;
    }
    double *plates[] = {cells, cells + side * side}, over_time = 0;
    for (long column = 0; column < side; column++)
        plates[0][column] = plates[1][column] = 100;
    for (int step = 0; step < STEPS; step++) {
        spread(side, plates[step % 2], plates[1 - step % 2]);
        over_time += mean(side, plates[1 - step % 2]);
    }
    printf("mean temperature %.4f\n", over_time / STEPS);
    free(cells);
    return 0;
}
