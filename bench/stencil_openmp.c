/* examples/stencil.c in OpenMP, for the CPU alone. Its arguments are the size and the steps. */
#include <err.h>
#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static void relax(const float *u, float *v, int64_t row)
{
#pragma omp parallel for
    for (int64_t y = 1; y < row - 1; y++)
#pragma omp simd
        for (int64_t i = y * row + 1; i < (y + 1) * row - 1; i++)
            v[i] = 0.25F * (u[i - row] + u[i - 1] + u[i + 1] + u[i + row]);
}

int main(int argc, char **argv)
{
    size_t n = argc > 1 ? strtoul(argv[1], NULL, 10) : 2048;
    size_t steps = argc > 2 ? strtoul(argv[2], NULL, 10) : 100;
    float *grids = n <= 1 << 20 ? calloc(2 * n * n, sizeof(float)) : NULL;
    if (!grids)
        errx(1, "no memory for two grids of %zu x %zu", n, n);
    for (size_t i = 0; i < n * n; i++)
        grids[i] = grids[n * n + i] = (float)(i * i % 251);

    double start = omp_get_wtime();
    for (size_t step = 0; step < steps; step++)
        relax(grids + step % 2 * n * n, grids + !(step % 2) * n * n, (int64_t)n);
    double seconds = omp_get_wtime() - start;

    double squares = 0;
    for (size_t i = steps % 2 * n * n; i < (steps % 2 + 1) * n * n; i++)
        squares += (double)grids[i] * grids[i];
    printf("sum of squares: %.17g\nseconds: %.6f\n", squares, seconds);
    free(grids);
    return 0;
}
