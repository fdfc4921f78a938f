#include "kernels/opencl/blas/trial.h"

#include "kernels/opencl/blas/calls.h"
#include "kernels/opencl/blas/routines.h"
#include "kernels/opencl/blas/verdicts.h"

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
    cl_mem memories[N_MATRICES];
    uint64_t seed;
};

static double draw(struct trial *trial, unsigned limit)
{
    trial->seed = trial->seed * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(trial->seed >> 33) % limit;
}

static double real_at(const struct trial *trial, int which, size_t i)
{
    return trial->gemm.precision->real_size == sizeof(float) ? ((float *)trial->values[which])[i]
                                                             : ((double *)trial->values[which])[i];
}

/* The result starts as NaN, as reused memory may. */
static cl_int make_matrices(struct trial *trial, int which, size_t each)
{
    const struct precision *precision = trial->gemm.precision;
    size_t count = trial->gemm.count * each + GUARD;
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
    trial->memories[which] = clCreateBuffer(trial->device->context, CL_MEM_COPY_HOST_PTR,
                                            count * element_size(precision), values, &code);
    return code;
}

static void clean_up(struct trial *trial)
{
    for (int which = 0; which < N_MATRICES; which++) {
        free(trial->values[which]);
        if (trial->memories[which])
            clReleaseMemObject(trial->memories[which]);
    }
}

/* to += matrix from, with one matrix of the batch. */
static void apply(const struct trial *trial, int which, size_t matrix, size_t rows, size_t columns,
                  const double complex *from, double complex *to)
{
    bool flip = which == A && !trial->gemm.by_rows, is_complex = trial->gemm.precision->parts == 2;
    size_t at = matrix * rows * columns << is_complex;
    for (size_t line = 0; line < (flip ? columns : rows); line++) {
        for (size_t i = 0; i < (flip ? rows : columns); i++, at += 1 + is_complex) {
            double complex x = from[flip ? line : i];
            to[flip ? i : line] += real_at(trial, which, at) * x +
                                   (is_complex ? real_at(trial, which, at + 1) * I * x : 0);
        }
    }
}

static bool guard_holds(const struct trial *trial)
{
    size_t parts = trial->gemm.precision->parts, end = trial->counts[C] * parts;
    bool holds = true;
    for (size_t i = end - GUARD * parts; i < end; i++)
        holds &= isnan(real_at(trial, C, i)) != 0;
    return holds;
}

static cl_int check(struct trial *trial, size_t matrix)
{
    const struct gemm *g = &trial->gemm;
    double complex *x = calloc(g->n + g->k + 2 * g->m, sizeof *x);
    if (!x)
        return CL_OUT_OF_HOST_MEMORY;
    double complex *bx = x + g->n, *abx = bx + g->k, *cx = abx + g->m;
    for (size_t i = 0; i < g->n; i++)
        x[i] = 1 + draw(trial, 1 << 20);
    apply(trial, B, matrix, g->k, g->n, x, bx);
    apply(trial, A, matrix, g->m, g->k, bx, abx);
    apply(trial, C, matrix, g->m, g->n, x, cx);
    bool right = guard_holds(trial);
    for (size_t i = 0; i < g->m; i++)
        right &= abx[i] == cx[i];
    free(x);
    return right ? CL_SUCCESS : WRONG_RESULT;
}

static cl_int run(struct device *device, struct gemm gemm, int runs, double *seconds)
{
    *seconds = INFINITY;
    if (!blas_pad(device, &gemm))
        return CL_INVALID_VALUE;
    struct trial trial = {device, gemm, .seed = 1};
    cl_int code = make_matrices(&trial, A, gemm.m * gemm.k);
    code = code ? code : make_matrices(&trial, B, gemm.k * gemm.n);
    code = code ? code : make_matrices(&trial, C, gemm.m * gemm.n);
    gemm.a = trial.memories[A], gemm.b = trial.memories[B], gemm.c = trial.memories[C];
    for (int i = 0; !code && i < runs; i++) {
        int64_t start = device->host->now();
        code = blas_gemm(device, &gemm);
        code = code ? code : finish_queue(device, device->compute);
        *seconds = fmin(*seconds, (double)(device->host->now() - start) * 1e-9);
    }
    code = code ? code
                : clEnqueueReadBuffer(device->compute, gemm.c, CL_TRUE, 0,
                                      trial.counts[C] * element_size(gemm.precision),
                                      trial.values[C], 0, NULL, NULL);
    for (size_t matrix = 0; !code && matrix < gemm.count; matrix++)
        code = check(&trial, matrix);
    clean_up(&trial);
    return code;
}

cl_int trial_time(struct device *device, size_t size, int runs, double *seconds)
{
    return run(device, (struct gemm){SINGLE, size, size, size, 1}, runs, seconds);
}

cl_int trial_verify(struct device *device, const struct precision *precision)
{
    static const size_t sizes[][4] = {{256, 256, 256, 1},
                                      {3, 389, 131, 2},
                                      {389, 3, 131, 1},
                                      {131, 389, 3, 3},
                                      {67, 35, 1031, 2}};
    cl_int code = CL_SUCCESS;
    for (size_t i = 0; !code && i < COUNT_OF(sizes); i++)
        code = run(device,
                   (struct gemm){precision, sizes[i][0], sizes[i][1], sizes[i][2], sizes[i][3]}, 1,
                   &(double){0});
    return code;
}

static rill_status self_test(struct device *device, const struct precision *precision,
                             enum verdict *verdict)
{
    if ((*verdict = verdict_recall(device, precision)) != UNTESTED)
        return RILL_OK;
    int64_t start = device->host->now();
    cl_int code = trial_verify(device, precision);
    timing_compile(device, code ? "CLBlast self-test failed" : "CLBlast self-test", start);
    if (code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY)
        return checked(device->host, code, "testing CLBlast");
    *verdict = code ? WRONG : RIGHT;
    if (!code || code == WRONG_RESULT) /* an error's cause, such as a full disk, may pass */
        verdict_remember(device, precision, *verdict);
    return RILL_OK;
}

rill_status trial_admit(struct device *device, const struct precision *precision, bool *right)
{
    enum verdict *verdict = &routine_of(device, precision)->verdict;
    rill_status status = *verdict ? RILL_OK : self_test(device, precision, verdict);
    *right = *verdict == RIGHT;
    return status;
}
