/* What the files about matrix products share. matmul.c chooses between CLBlast and the kernels in
 * tiles.cl. CLBlast is used only once it has passed a self-test with the parameters in use. */
#ifndef KERNELS_OPENCL_PRODUCT_H
#define KERNELS_OPENCL_PRODUCT_H

#include "kernels/opencl/opencl.h"

/* ---- matmul.c ---- */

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

/* Matrices in the first `rank` axes of the batch, and where number `index` of them starts. */
int64_t batch_count(const rill_product *p, size_t rank);
int64_t batch_start(const rill_product *p, size_t rank, const rill_matrix *matrix, int64_t index);

/* ---- tiles.c ---- */

/* If it `redoes`, only the elements of `result` that are not finite are computed. */
rill_status tiles_multiply(struct device *device, const rill_kernel *kernel,
                           const struct precision *precision, void *const buffers[], void *result,
                           bool redoes);

/* ---- parameters.c ---- */

/* CLBlast's names. All but the last belong to its Xgemm kernel. */
/* clang-format off */
#define EACH_PARAMETER(X)                                                                 \
    X(GEMMK) X(MWG) X(NWG) X(KWG) X(MDIMC) X(NDIMC) X(MDIMA) X(NDIMB) X(VWM) X(VWN) X(SA) \
    X(SB) X(STRM) X(STRN) X(KWI) X(KREG) X(XGEMM_MIN_INDIRECT_SIZE)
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

/* ---- blas.c ---- */

/* CLBlast multiplies small matrices where they lie, and large ones from padded copies. */
enum path { DIRECT, INDIRECT, N_PATHS };
enum verdict { UNTESTED, RIGHT, WRONG };

struct blas_routine {
    struct parameters parameters;
    bool settled; /* they are known not to corrupt memory */
    bool by_rows; /* the layout in which its kernel needs fewer copies */
    bool built;   /* CLBlast has a program for them */
    enum verdict verdicts[N_PATHS];
};

struct blas {
    struct hardware *hardware;
    size_t memory; /* that Rill may use */
    struct blas_routine routines[N_PRECISIONS];
};

static inline struct blas_routine *routine_of(const struct device *device,
                                              const struct precision *precision)
{
    return &device->blas->routines[precision - precisions];
}

struct gemm_matrix {
    cl_mem memory;
    size_t offset, lead;
    bool transposed;
};

/* c = a b, where c is row-major and its lead is n. */
struct gemm {
    const struct precision *precision;
    size_t m, n, k;
    struct gemm_matrix a, b, c;
};

/* Keeps other runtimes from CLBlast on this device, and puts this one's parameters in effect.
 * False if CLBlast cannot be used. Unlock either way, and before borrowing from Rill. */
bool blas_lock(struct device *device, const struct precision *precision);
void blas_unlock(struct device *device);

/* The rest need the lock. Codes are CLBlast's, which include OpenCL's. */
bool blas_choose(struct device *device, const struct precision *precision,
                 const struct parameters *parameters);
cl_int blas_scratch(struct device *device, const struct gemm *gemm, size_t *bytes);
enum path blas_path(struct device *device, const struct precision *precision, size_t m, size_t n,
                    size_t k);
cl_int blas_gemm(struct device *device, const struct gemm *gemm, cl_mem scratch);

/* Before unlocking, if nothing that was chosen proved right. */
void blas_disown(struct device *device, const struct precision *precision);

/* ---- trial.c: products of known matrices. These need the lock too. ---- */

enum { WRONG_RESULT = 1 }; /* beside OpenCL's codes, which are negative */

/* Multiplies odd and round sizes in every layout. */
cl_int trial_verify(struct device *device, const struct precision *precision, enum path path);

/* The least time of `runs` float32 products of a size, whose result is then checked. */
cl_int trial_time(struct device *device, size_t size, int runs, double *seconds);

/* ---- verdicts.c ---- */

/* The self-test, unless its verdict is known. Needs the lock, and fails only for lack of memory. */
rill_status verdict_admit(struct device *device, const struct precision *precision, enum path path,
                          bool *right);

/* The verdict in the cache for the parameters in use. These need no lock. */
void verdict_remember(const struct device *device, const struct precision *precision,
                      enum path path, enum verdict verdict);
enum verdict verdict_recall(const struct device *device, const struct precision *precision,
                            enum path path);

#endif
