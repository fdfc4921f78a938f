/* Measuring the limits. This is compiled for the machine that it runs on. */
#include "bench/clock.h"
#include "bench/tensors/cases.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#if defined(__AVX512F__)
enum { VECTOR = 64 };
#elif defined(__AVX__)
enum { VECTOR = 32 };
#else
enum { VECTOR = 16 };
#endif

typedef float vector __attribute__((vector_size(VECTOR)));

enum { PIECE = 2 << 20, PIECES = 256, STREAMS = 4, CHAINS = 12, STEPS = 200000, TRIES = 7 };

static void keep(vector x)
{
    volatile vector kept = x;
    (void)kept;
}

static rill_status read_piece(size_t piece, size_t end, void *memory)
{
    enum { LENGTH = PIECE / VECTOR / STREAMS };
    const vector *in = (const vector *)memory + piece * STREAMS * LENGTH;
    vector sum = {0};
    (void)end;
    for (size_t i = 0; i < LENGTH; i++)
        sum += (in[i] + in[i + LENGTH]) + (in[i + 2 * LENGTH] + in[i + 3 * LENGTH]);
    keep(sum);
    return RILL_OK;
}

static rill_status multiply_and_add(size_t piece, size_t end, void *unused)
{
    vector x[CHAINS];
    (void)unused;
    for (size_t i = 0; i < CHAINS; i++)
        x[i] = (vector){0} + (float)(piece + i);
    for (size_t step = 0; step < STEPS; step++) {
#pragma GCC unroll 12
        for (size_t i = 0; i < CHAINS; i++)
            x[i] = x[i] * 0.5F + (float)end;
    }
#pragma GCC unroll 12
    for (size_t i = 0; i < CHAINS; i++)
        keep(x[i]);
    return RILL_OK;
}

static double pieces_per_second(rill_runtime *rt, rill_range_fn *body, void *arg)
{
    double best = 0;
    for (int i = 0; i < TRIES; i++) {
        double start = now();
        rill_parallel_for(rt, PIECES, 1, body, arg);
        double rate = PIECES / (now() - start);
        best = rate > best ? rate : best;
    }
    return best;
}

double most_bytes_per_second(rill_runtime *rt)
{
    size_t bytes = (size_t)PIECE * PIECES;
    void *memory = aligned_alloc(PIECE, bytes);
    if (!memory)
        err(1, "cannot measure the bandwidth");
    madvise(memory, bytes, MADV_HUGEPAGE);
    double rate = pieces_per_second(rt, read_piece, memset(memory, 0x3f, bytes));
    free(memory);
    return rate * PIECE;
}

double most_flops(rill_runtime *rt)
{
    return pieces_per_second(rt, multiply_and_add, NULL) * STEPS * CHAINS * 2 * VECTOR /
           sizeof(float);
}
