/* usage: traced ROUNDS COUNT MICROSECONDS FILE
 *
 * Prints the seconds that a stencil of such tasks takes, without a trace and with one, in turns.
 * The last trace stays in FILE. */
#include "bench/clock.h"

#include <rill/rill.h>

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 64 };

static rill_status spin(rill_call *call, void *const buffers[], void *seconds)
{
    (void)call, (void)buffers;
    for (double end = now() + *(double *)seconds; now() < end;) {
    }
    return RILL_OK;
}

static double time_stencil(rill_runtime *rt, size_t count, double seconds, const char *trace)
{
    rill_data *cells[2][WIDTH];
    rill_group *group = rill_group_new(rt);
    for (size_t i = 0; i < 2 * WIDTH; i++)
        cells[i / WIDTH][i % WIDTH] = rill_data_new(rt, 8);
    if (trace && rill_trace_start(rt, trace))
        errx(1, "%s", rill_last_error());
    double start = now();
    for (size_t i = 0; i < count; i++) {
        size_t row = i / WIDTH % 2;
        rill_access access[] = {{cells[row][i % WIDTH], RILL_WRITE},
                                {cells[!row][i % WIDTH], RILL_READ},
                                {cells[!row][(i + 1) % WIDTH], RILL_READ}};
        rill_submit(group, RILL_TASK(.name = "spin", .cpu = spin, .arg = &seconds, .access = access,
                                     .n_access = i < WIDTH ? 1 : 3));
    }
    if (rill_group_free(group) || rill_trace_stop(rt))
        errx(1, "%s", rill_last_error());
    double elapsed = now() - start;
    for (size_t i = 0; i < 2 * WIDTH; i++)
        rill_data_release(cells[i / WIDTH][i % WIDTH]);
    return elapsed;
}

int main(int argc, char **argv)
{
    if (argc != 5)
        errx(2, "usage: traced ROUNDS COUNT MICROSECONDS FILE");
    size_t rounds = strtoul(argv[1], NULL, 10), count = strtoul(argv[2], NULL, 10);
    double seconds = 1e-6 * strtod(argv[3], NULL);
    rill_runtime *rt = rill_runtime_new(NULL);
    if (!rt)
        errx(1, "%s", rill_last_error());
    while (rounds--) {
        double plain = time_stencil(rt, count, seconds, NULL);
        printf("%g %g\n", plain, time_stencil(rt, count, seconds, argv[4]));
    }
    return rill_runtime_free(rt);
}
