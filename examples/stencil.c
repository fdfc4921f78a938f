/* Heat spreads over a plate whose edges keep their temperature. Each step is a task for each tile,
 * which reads its halo in one grid and writes the other. RILL_DEVICE=gpu:0 runs it on a GPU. */
#include "cli.h"

#include <err.h>
#include <stdlib.h>
#include <time.h>

static const char source[] =
    "kernel void relax(global const float *u, global float *v, long first, long row) {\n"
    "    long i = first + get_global_id(1) * row + get_global_id(0);\n"
    "    v[i] = 0.25f * (u[i - row] + u[i - 1] + u[i + 1] + u[i + row]); }\n";

static rill_status relax(rill_call *call, void *const buffers[], void *arg)
{
    (void)call;
    const rill_tile_info *tile = arg;
    const float *u = buffers[0];
    float *v = buffers[1];
    for (int64_t y = 0, row = tile->stride[0]; y < tile->shape[0]; y++)
#pragma omp simd
        for (int64_t i = y * row; i < y * row + tile->shape[1]; i++)
            v[i] = 0.25F * (u[i - row] + u[i - 1] + u[i + 1] + u[i + row]);
    return RILL_OK;
}

static void submit(rill_group *group, const rill_tile_info *u, const rill_tile_info *v)
{
    rill_access use[] = {{u->halo, RILL_READ}, {v->data, RILL_WRITE}};
    rill_value values[] = {RILL_VALUE(v->device_offset), RILL_VALUE(v->device_stride[0])};
    const rill_task_variant *kernel =
        RILL_TASK_VARIANT(.backend = "opencl", .source = source, .kernel = "relax",
                          .items = {v->shape[1], v->shape[0]}, .values = values, .n_values = 2);
    rill_submit(group, RILL_TASK(.name = "relax", .cpu = relax, .arg = (void *)v, .access = use,
                                 .n_access = 2, .variant = kernel));
}

int main(int argc, char **argv)
{
    size_t n = 2048, steps = 100;
    cli_parse(argc, argv, "[--size N] [--steps N]",
              (struct cli_option[]){{"size", .count = &n}, {"steps", .count = &steps}, {0}});
    float *grids = n <= 1 << 20 ? calloc(2 * n * n, sizeof(float)) : NULL;
    if (!grids)
        errx(1, "no memory for two grids of %zu x %zu", n, n);
    for (size_t i = 0; i < n * n; i++)
        grids[i] = grids[n * n + i] = (float)(i * i % 251);

    rill_runtime *rt = rill_runtime_new(NULL);
    rill_group *group = rill_group_new(rt);
    const rill_tiling *cut = RILL_TILING(.element = sizeof(float), .shape = {n, n},
                                         .tile = {128, 8192}, .halo = {1, 1}, .flags = RILL_FRAME);
    rill_tiles *t[] = {rill_tiles_wrap(rt, grids, cut), rill_tiles_wrap(rt, grids + n * n, cut)};
    cli_check(t[0] && t[1] ? RILL_OK : RILL_ERR_INVALID);
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (size_t step = 0; step < steps; step++)
        for (size_t i = 0; i < rill_tiles_count(t[0]); i++)
            submit(group, rill_tiles_get(t[step % 2], i), rill_tiles_get(t[!(step % 2)], i));
    cli_check(rill_group_free(group)); /* waits, and reports any failure or refusal */
    clock_gettime(CLOCK_MONOTONIC, &end);
    cli_check(rill_tiles_free(t[0]) || rill_tiles_free(t[1]) || rill_runtime_free(rt));

    double squares = 0;
    for (size_t i = steps % 2 * n * n; i < (steps % 2 + 1) * n * n; i++)
        squares += (double)grids[i] * grids[i];
    printf("sum of squares: %.17g\nseconds: %.6f\n", squares,
           difftime(end.tv_sec, start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) * 1e-9);
    free(grids);
    return 0;
}
