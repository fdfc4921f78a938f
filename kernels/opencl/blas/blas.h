/* CLBlast, which takes the largest products. It is used only once it has passed a self-test with
 * the parameters in use, and is given only matrices that its main kernel can read as they lie. For
 * others it would make buffers in each call, and it aborts the process if that fails. */
#ifndef KERNELS_OPENCL_BLAS_BLAS_H
#define KERNELS_OPENCL_BLAS_BLAS_H

#include "kernels/opencl/opencl.h"

#include <stdio.h>

enum { N_PRECISIONS = 4 };

struct precision {
    rill_dtype dtype;
    const char *routine; /* its name in BLAS */
    size_t real_size, parts;
};

extern const struct precision precisions[N_PRECISIONS];
#define SINGLE (&precisions[0]) /* the one that is tuned */
#define DOUBLE (&precisions[1])

static inline size_t element_size(const struct precision *precision)
{
    return precision->real_size * precision->parts;
}

/* ---- parameters.c ---- */

/* Those of CLBlast's Xgemm kernel. */
/* clang-format off */
#define EACH_PARAMETER(X)                                                                 \
    X(GEMMK) X(MWG) X(NWG) X(KWG) X(MDIMC) X(NDIMC) X(MDIMA) X(NDIMB) X(VWM) X(VWN) X(SA) \
    X(SB) X(STRM) X(STRN) X(KWI) X(KREG)
/* clang-format on */
#define AS_ENUMERATOR(name) name,
enum parameter { EACH_PARAMETER(AS_ENUMERATOR) N_PARAMETERS };
enum { PARAMETERS_TEXT = 512 };

extern const char *const parameter_names[N_PARAMETERS];

/* All zero stands for CLBlast's own choice, which its C interface can neither read nor restore. */
struct parameters {
    size_t of[N_PARAMETERS];
};

static inline bool are_set(const struct parameters *parameters)
{
    return parameters->of[MWG] != 0;
}

bool parameters_equal(const struct parameters *a, const struct parameters *b);

/* Whether this CLBlast writes outside its buffers with such tiles. */
bool tiles_corrupt(bool gemmk, bool square);

/* Whether CLBlast's kernel can be built with them, and run on the device. */
bool parameters_valid(const struct device *device, const struct precision *precision,
                      const struct parameters *parameters);

/* Valid sets that are likely to be fast on the device, the likeliest first. False past the last. */
bool parameters_suggest(const struct device *device, const struct precision *precision,
                        size_t index, struct parameters *parameters);

/* NAME=VALUE for each, with spaces between. */
void parameters_write(const struct parameters *parameters, char text[PARAMETERS_TEXT]);

/* The result of tuning. One that is missing, damaged or not valid does not load. */
bool parameters_load(const struct device *device, struct parameters *parameters);
rill_status parameters_store(const struct device *device, const struct parameters *parameters);

/* ---- calls.c ---- */

enum verdict { UNTESTED, RIGHT, WRONG };

struct blas_routine {
    struct parameters parameters;
    bool settled; /* they are known not to corrupt memory */
    bool by_rows; /* its kernel reads the left factor by rows, and not by columns */
    bool built;   /* CLBlast has a program for them */
    enum verdict verdict;
};

struct blas {
    struct hardware *hardware;
    struct blas_routine routines[N_PRECISIONS];
};

static inline struct blas_routine *routine_of(const struct device *device,
                                              const struct precision *precision)
{
    return &device->blas->routines[precision - precisions];
}

/* c = a b for each of `count` matrices, which follow each other with no gaps. They are row-major,
 * except that `a` is column-major unless `by_rows`. */
struct gemm {
    const struct precision *precision;
    size_t m, n, k, count;
    bool by_rows;
    cl_mem a, b, c;
};

/* Attaching needs the queues and the cache, and adds to the description. */
cl_int blas_attach(struct device *device, rill_device_info *info);
void blas_detach(struct device *device);

/* Keeps other runtimes from CLBlast on this device, and puts this one's parameters in effect.
 * False if CLBlast cannot be used. Unlock either way, and before borrowing from Rill. */
bool blas_lock(struct device *device, const struct precision *precision);
void blas_unlock(struct device *device);

/* The rest need the lock. Codes are CLBlast's, which include OpenCL's. */
bool blas_choose(struct device *device, const struct precision *precision,
                 const struct parameters *parameters);
cl_int blas_gemm(struct device *device, const struct gemm *gemm);

/* Round the sizes up to whole tiles, and set `by_rows`. False if no such sizes are found. */
bool blas_pad(struct device *device, struct gemm *gemm);

/* Before unlocking, if nothing that was chosen proved right. */
void blas_disown(struct device *device, const struct precision *precision);

/* ---- trial.c: products of known matrices. These need the lock too. ---- */

enum { WRONG_RESULT = 1 }; /* beside OpenCL's codes, which are negative */

/* Multiplies square and skinny matrices, alone and in a batch. */
cl_int trial_verify(struct device *device, const struct precision *precision);

/* The least time of `runs` float32 products of a size, whose result is then checked. */
cl_int trial_time(struct device *device, size_t size, int runs, double *seconds);

/* ---- verdicts.c ---- */

/* The self-test, unless its verdict is known. Needs the lock, and fails only for lack of memory. */
rill_status verdict_admit(struct device *device, const struct precision *precision, bool *right);

/* The verdict in the cache for the parameters in use. These need no lock. */
void verdict_remember(const struct device *device, const struct precision *precision,
                      enum verdict verdict);
enum verdict verdict_recall(const struct device *device, const struct precision *precision);

/* ---- search.c ---- */

/* Look for faster float32 parameters, store the best, and write a report. */
rill_status blas_tune(struct device *device, double seconds, FILE *report);

#endif
