/* Checking and timing CLBlast, which gives wrong results with some parameters and drivers.
 *
 * The matrices hold small whole numbers, so a right product is exact in any order of summation. It
 * is checked as c x = a (b x) for a random x, which takes the host only quadratic time. */
#include "kernels/opencl/product.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>

enum { A, B, C, N_MATRICES };
enum { GUARD = 1024 }; /* elements after a matrix, which must not change */

struct trial {
    struct device *device;
    struct gemm gemm;
    void *values[N_MATRICES];
    size_t counts[N_MATRICES];
    cl_mem scratch;
    uint64_t seed;
};

static double draw(struct trial *trial, unsigned limit)
{
    trial->seed = trial->seed * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(trial->seed >> 33) % limit;
}

static struct gemm_matrix *matrix_of(struct trial *trial, int which)
{
    return which == A ? &trial->gemm.a : which == B ? &trial->gemm.b : &trial->gemm.c;
}

static double real_at(const struct trial *trial, int which, size_t i)
{
    return trial->gemm.precision->real_size == sizeof(float) ? ((float *)trial->values[which])[i]
                                                             : ((double *)trial->values[which])[i];
}

/* The result starts as NaN, as reused memory may. */
static cl_int make_matrix(struct trial *trial, int which, size_t rows, size_t columns, size_t slack)
{
    const struct precision *precision = trial->gemm.precision;
    struct gemm_matrix *matrix = matrix_of(trial, which);
    matrix->offset = slack;
    matrix->lead = (matrix->transposed ? rows : columns) + (which == C ? 0 : slack);
    size_t count = slack + matrix->lead * (matrix->transposed ? columns : rows) + GUARD;
    void *values = trial->values[which] = calloc(count, element_size(precision));
    trial->counts[which] = count;
    if (!values)
        return CL_OUT_OF_HOST_MEMORY;
    for (size_t i = 0; i < count * precision->parts; i++) {
        double value = which == C ? NAN : draw(trial, 7) - 3;
        if (precision->real_size == sizeof(float))
            ((float *)values)[i] = (float)value;
        else
            ((double *)values)[i] = value;
    }
    cl_int code;
    matrix->memory = clCreateBuffer(trial->device->context, CL_MEM_COPY_HOST_PTR,
                                    count * element_size(precision), values, &code);
    return code;
}

/* `slack` moves the matrices from the starts of their buffers, and leaves gaps between rows. */
static cl_int prepare(struct trial *trial, size_t slack)
{
    const struct gemm *g = &trial->gemm;
    size_t bytes = 0;
    cl_int code = make_matrix(trial, A, g->m, g->k, slack);
    code = code ? code : make_matrix(trial, B, g->k, g->n, slack);
    code = code ? code : make_matrix(trial, C, g->m, g->n, slack);
    code = code ? code : blas_scratch(trial->device, g, &bytes);
    if (!code && bytes)
        trial->scratch =
            clCreateBuffer(trial->device->context, CL_MEM_READ_WRITE, bytes, NULL, &code);
    return code;
}

static void clean_up(struct trial *trial)
{
    for (int which = 0; which < N_MATRICES; which++) {
        free(trial->values[which]);
        if (matrix_of(trial, which)->memory)
            clReleaseMemObject(matrix_of(trial, which)->memory);
    }
    if (trial->scratch)
        clReleaseMemObject(trial->scratch);
}

/* to += matrix from */
static void apply(struct trial *trial, int which, size_t rows, size_t columns,
                  const double complex *from, double complex *to)
{
    const struct gemm_matrix *matrix = matrix_of(trial, which);
    bool flip = matrix->transposed, is_complex = trial->gemm.precision->parts == 2;
    for (size_t line = 0; line < (flip ? columns : rows); line++) {
        for (size_t i = 0; i < (flip ? rows : columns); i++) {
            size_t at = (matrix->offset + line * matrix->lead + i) << is_complex;
            double complex x = from[flip ? line : i];
            to[flip ? i : line] += real_at(trial, which, at) * x +
                                   (is_complex ? real_at(trial, which, at + 1) * I * x : 0);
        }
    }
}

static bool guards_hold(const struct trial *trial)
{
    size_t parts = trial->gemm.precision->parts, end = trial->counts[C] * parts;
    bool hold = true;
    for (size_t i = 0; i < trial->gemm.c.offset * parts; i++)
        hold &= isnan(real_at(trial, C, i)) != 0;
    for (size_t i = end - GUARD * parts; i < end; i++)
        hold &= isnan(real_at(trial, C, i)) != 0;
    return hold;
}

static cl_int check(struct trial *trial)
{
    const struct gemm *g = &trial->gemm;
    cl_int code = clEnqueueReadBuffer(trial->device->compute, g->c.memory, CL_TRUE, 0,
                                      trial->counts[C] * element_size(g->precision),
                                      trial->values[C], 0, NULL, NULL);
    double complex *x = code ? NULL : calloc(g->n + g->k + 2 * g->m, sizeof *x);
    if (!x)
        return code ? code : CL_OUT_OF_HOST_MEMORY;
    double complex *bx = x + g->n, *abx = bx + g->k, *cx = abx + g->m;
    for (size_t i = 0; i < g->n; i++)
        x[i] = 1 + draw(trial, 1 << 20);
    apply(trial, B, g->k, g->n, x, bx);
    apply(trial, A, g->m, g->k, bx, abx);
    apply(trial, C, g->m, g->n, x, cx);
    bool right = guards_hold(trial);
    for (size_t i = 0; i < g->m; i++)
        right &= abx[i] == cx[i];
    free(x);
    return right ? CL_SUCCESS : WRONG_RESULT;
}

static cl_int run(struct device *device, struct gemm gemm, size_t slack, int runs, double *seconds)
{
    struct trial trial = {device, gemm, .seed = 1};
    cl_int code = prepare(&trial, slack);
    *seconds = INFINITY;
    for (int i = 0; !code && i < runs; i++) {
        int64_t start = device->host->now();
        code = blas_gemm(device, &trial.gemm, trial.scratch);
        code = code ? code : finish_queue(device, device->compute);
        *seconds = fmin(*seconds, (double)(device->host->now() - start) * 1e-9);
    }
    code = code ? code : check(&trial);
    clean_up(&trial);
    return code;
}

cl_int trial_time(struct device *device, size_t size, int runs, double *seconds)
{
    return run(device, (struct gemm){SINGLE, size, size, size}, 0, runs, seconds);
}

cl_int trial_verify(struct device *device, const struct precision *precision, enum path path)
{
    enum { STEP = 128, LARGEST = 4096 }; /* round sizes take CLBlast's faster copies, or none */
    size_t side = STEP;
    while (path == INDIRECT && side < LARGEST &&
           blas_path(device, precision, side, side, side) != INDIRECT)
        side += STEP;
    cl_int code = CL_SUCCESS;
    for (unsigned i = 0; !code && i < 8; i++) {
        bool odd = i < 4;
        struct gemm gemm = {precision,
                            side + (odd ? 39 : 0),
                            side + (odd ? 3 : 0),
                            side + (odd ? 13 : 0),
                            {.transposed = i & 1},
                            {.transposed = i & 2}};
        code = run(device, gemm, odd ? 3 : 0, 1, &(double){0});
    }
    return code;
}
