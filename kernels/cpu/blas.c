#include "kernels/cpu/blas.h"

#include "base/util.h"

#include <cblas.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* From the OpenMP library that OpenBLAS has loaded, if it has. */
int omp_get_max_threads(void) __attribute__((weak));
void omp_set_num_threads(int count) __attribute__((weak));

static char config[256];
static bool follows_openmp;

static sem_t callers;
static pthread_mutex_t lock; /* for these two */
static size_t runtimes;
static atomic_int threads_before; /* 0 while the count is untouched */

/* OpenBLAS has two work buffers for each of its MAX_THREADS, and at least 50. Its own threads may
 * keep half, and when the rest run out it prints a warning, or crashes. */
static unsigned most_callers(void)
{
    static const char key[] = "MAX_THREADS=";
    if (openblas_get_parallel() == OPENBLAS_SEQUENTIAL)
        return 1; /* such a build gives wrong results when two threads call it at once */
    const char *found = strstr(config, key);
    unsigned long threads = found ? strtoul(found + strlen(key), NULL, 10) : 0;
    return (unsigned)MAX(threads, 50 / 2);
}

/* In the child of a fork too, where the threads that held these are gone. */
static void reset(void)
{
    sem_init(&callers, 0, most_callers());
    pthread_mutex_init(&lock, NULL);
    runtimes = 0;
}

static void set_up(void)
{
    snprintf(config, sizeof config, "%s", openblas_get_config()); /* each call rewrites it */
    follows_openmp = openblas_get_parallel() == OPENBLAS_OPENMP && omp_set_num_threads;
    reset();
    pthread_atfork(NULL, NULL, reset);
}

/* Before 0.3.34, an OpenMP build goes by the calling thread's OpenMP count, whatever its own is.
 * Returns what that was. */
static int swap_openmp_threads(int count)
{
    if (!follows_openmp)
        return 0;
    int before = omp_get_max_threads();
    omp_set_num_threads(count);
    return before;
}

/* Older OpenMP builds would also set the count for the program's own loops. */
static void set_threads(int count)
{
    int programs = swap_openmp_threads(count);
    openblas_set_num_threads(count);
    swap_openmp_threads(programs);
}

void blas_attach(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    pthread_mutex_lock(&lock);
    runtimes++;
    pthread_mutex_unlock(&lock);
}

void blas_detach(void)
{
    pthread_mutex_lock(&lock);
    if (--runtimes == 0 && atomic_load(&threads_before))
        set_threads(atomic_exchange(&threads_before, 0));
    pthread_mutex_unlock(&lock);
}

void blas_use_one_thread(void)
{
    if (atomic_load(&threads_before))
        return;
    pthread_mutex_lock(&lock);
    if (!atomic_load(&threads_before)) {
        int before = openblas_get_num_threads();
        set_threads(1);
        atomic_store(&threads_before, before);
    }
    pthread_mutex_unlock(&lock);
}

void blas_describe(char *text, size_t size)
{
    char name[16] = "", version[16] = "";
    sscanf(config, "%15s %15s", name, version);
    snprintf(text, size, "%s %s with its %s kernel", name, version, openblas_get_corename());
}

/* A real product with a side of 1, which gemm would pack for no gain. */
static void multiply_vector(const struct gemm *g)
{
    const rill_matrix *a = g->a_layout, *b = g->b_layout;
    int a_along = a->transposed ? (int)a->lead : 1, b_down = b->transposed ? 1 : (int)b->lead;
    bool is_a = g->n == 1, is_stored_so = is_a ? !a->transposed : b->transposed;
    int length = is_a ? g->m : g->n;
#define GEMV(T, dot, gemv)                                                                \
    if (length == 1)                                                                      \
        *(T *)g->c = dot(g->k, g->a, a_along, g->b, b_down);                              \
    else                                                                                  \
        gemv(is_stored_so ? CblasRowMajor : CblasColMajor, CblasNoTrans, length, g->k, 1, \
             is_a ? g->a : g->b, (int)(is_a ? a : b)->lead, is_a ? g->b : g->a,           \
             is_a ? b_down : a_along, 1, g->c, step)
    /* `c` is cleared and added to: some versions keep a NaN that they multiply by a beta of 0. */
    int step = is_a ? g->c_lead : 1;
    size_t size = g->dtype == RILL_FLOAT32 ? sizeof(float) : sizeof(double);
    for (int i = 0; i < (step == 1 ? 1 : length); i++)
        memset((char *)g->c + (size_t)i * (size_t)step * size, 0,
               (step == 1 ? (size_t)length : 1) * size);
    if (g->dtype == RILL_FLOAT32) {
        GEMV(float, cblas_sdot, cblas_sgemv);
    } else {
        GEMV(double, cblas_ddot, cblas_dgemv);
    }
}

static void multiply_matrices(const struct gemm *g)
{
    enum CBLAS_TRANSPOSE a_order = g->a_layout->transposed ? CblasTrans : CblasNoTrans;
    enum CBLAS_TRANSPOSE b_order = g->b_layout->transposed ? CblasTrans : CblasNoTrans;
    int a_lead = (int)g->a_layout->lead, b_lead = (int)g->b_layout->lead;
#define GEMM(function, one, zero)                                                                \
    function(CblasRowMajor, a_order, b_order, g->m, g->n, g->k, one, g->a, a_lead, g->b, b_lead, \
             zero, g->c, g->c_lead)
    switch (g->dtype) {
    case RILL_FLOAT32: GEMM(cblas_sgemm, 1, 0); break;
    case RILL_FLOAT64: GEMM(cblas_dgemm, 1, 0); break;
    case RILL_COMPLEX64: GEMM(cblas_cgemm, (float[2]){1}, (float[2]){0}); break;
    default: GEMM(cblas_zgemm, (double[2]){1}, (double[2]){0});
    }
}

void blas_gemm(const struct gemm *g)
{
    while (sem_wait(&callers)) {
    } /* interrupted by a signal */
    int programs = atomic_load(&threads_before) ? swap_openmp_threads(1) : 0;
    bool is_real = g->dtype == RILL_FLOAT32 || g->dtype == RILL_FLOAT64;
    (is_real && (g->m == 1 || g->n == 1) && g->k > 1 ? multiply_vector : multiply_matrices)(g);
    if (programs)
        swap_openmp_threads(programs);
    sem_post(&callers);
}
