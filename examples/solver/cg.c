// usage: mpirun -np RANKS cg SIDE ITERATIONS
// Solves Poisson's equation on a square grid by conjugate gradients. Each rank holds a band of rows.
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <wattflow.h>

// Each vector has a spare row above and below its band, and a zero at each end of every row.
typedef struct {
    long side, rows, width;
    int above, below; // the neighbouring ranks
} Band;

static double *make_vector(const Band *band, double value)
{
    double *vector = calloc((size_t)((band->rows + 2) * band->width), sizeof *vector);
    if (!vector)
        abort();
    for (long row = 1; row <= band->rows; row++)
        for (long column = 1; column <= band->side; column++)
            vector[row * band->width + column] = value;
    return vector;
}

static void exchange_edges(const Band *band, double *vector)
{
    int width = (int)band->width;
    double *last = vector + band->rows * width;
    MPI_Sendrecv(vector + width, width, MPI_DOUBLE, band->above, 0, last + width, width, MPI_DOUBLE,
                 band->below, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(last, width, MPI_DOUBLE, band->below, 1, vector, width, MPI_DOUBLE, band->above, 1,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void multiply(const Band *band, const double *vector, double *product)
{
    long width = band->width;
    for (long row = 1; row <= band->rows; row++)
        for (long at = row * width + 1; at <= row * width + band->side; at++)
            product[at] =
                4 * vector[at] - vector[at - 1] - vector[at + 1] - vector[at - width] - vector[at + width];
}

static double add_over_ranks(double part)
{
    MPI_Allreduce(MPI_IN_PLACE, &part, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return part;
}

static double dot(const Band *band, const double *left, const double *right)
{
    double sum = 0;
    for (long at = band->width; at < (band->rows + 1) * band->width; at++)
        sum += left[at] * right[at];
    return add_over_ranks(sum);
}

static void add_scaled(const Band *band, double *result, const double *base, double factor,
                       const double *step)
{
    for (long at = band->width; at < (band->rows + 1) * band->width; at++)
        result[at] = base[at] + factor * step[at];
}

// Returns the residual, relative to the first.
static double solve(const Band *band, long iterations)
{
    enum {
        FLOPS_A_CELL = 5 + 2 * 2 + 3 * 2 // one product, two dots and three sums
    };
    double *answer = make_vector(band, 0), *residual = make_vector(band, 1);
    double *direction = make_vector(band, 1), *product = make_vector(band, 0);
    double first = dot(band, residual, residual), square = first;
    wattflow_begin("iterate");
    for (long i = 0; i < iterations && square > 1e-200; i++) {
        exchange_edges(band, direction);
        multiply(band, direction, product);
        double length = square / dot(band, direction, product), before = square;
        add_scaled(band, answer, answer, length, direction);
        add_scaled(band, residual, residual, -length, product);
        square = dot(band, residual, residual);
        add_scaled(band, direction, residual, square / before, direction);
        wattflow_work((double)(FLOPS_A_CELL * band->rows * band->side), 0);
    }
    wattflow_end("iterate");
    free(answer);
    free(residual);
    free(direction);
    free(product);
    return sqrt(square / first);
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    long side = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    if (side < ranks) {
        fputs("usage: cg SIDE ITERATIONS, with a side of at least one row for each rank\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, 2);
        return 2;
    }
    Band band = {side, side / ranks + (rank < side % ranks), side + 2, rank > 0 ? rank - 1 : MPI_PROC_NULL,
                 rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL};
    double residual = solve(&band, strtol(argv[2], NULL, 10));
    if (rank == 0)
        printf("residual %.3e\n", residual);
    MPI_Finalize();
    return 0;
}
