/* OpenBLAS is linked in from its static library, with its symbols hidden, so it shares nothing with
 * a BLAS that the program uses. The linker sends its calls for threads and memory to the functions
 * here; see OPENBLAS_HOOKS in this folder's Makefile fragment. */
#include "kernels/cpu/blas.h"

#include "base/alloc.h"
#include "base/dtype.h"
#include "base/status.h"
#include "base/util.h"

#include <cblas.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A product packs about 8 KiB at most for each row of its result, and a block of the other operand.
 */
enum { MOST_ROWS = 4096 };
#define PRODUCT_BYTES (64 * MIB)

/* A thread goes back to the slot that it had last, so each soon has one to itself, whose pages are
 * on its own node. A slot has no buffer until it is first taken. */
struct slot {
    _Alignas(CACHE_LINE) pthread_mutex_t lock;
    void *buffer;
    size_t bytes;
};

static _Thread_local struct slot *this_calls_slot;

/* ---- What OpenBLAS calls ---- */

/* Its own allocator retries for ever, has room for only so many callers, and is left locked by a
 * fork. Some versions also ask as they start, for threads that they will never have. */
BLAS_HOOK(void *, blas_memory_alloc, (int position))
{
    (void)position;
    return this_calls_slot ? this_calls_slot->buffer : NULL;
}

BLAS_HOOK(void, blas_memory_free, (void *buffer))
{
    (void)buffer;
}

BLAS_HOOK(int, openblas_num_threads_env, (void))
{
    return 1;
}

/* An OpenMP build would go by the count of the program's own loops. */
BLAS_HOOK(int, omp_get_max_threads, (void))
{
    return 1;
}

/* It would drop its kernels at exit, when a worker may still be in one. */
BLAS_HOOK(void, gotoblas_dynamic_quit, (void)) {}

/* ---- Work buffers ---- */

struct blas {
    size_t n_slots;
    struct slot slots[];
};

static _Thread_local size_t last_slot;

/* Any thread may run a kernel, but no more of them make progress at once than there are CPUs. */
struct blas *blas_new(size_t workers)
{
    size_t n = workers + (size_t)MAX(sysconf(_SC_NPROCESSORS_CONF), 1);
    struct blas *blas = alloc_aligned(sizeof *blas + n * sizeof *blas->slots, "the CPU backend");
    if (blas)
        blas->n_slots = n;
    for (size_t i = 0; blas && i < n; i++)
        blas->slots[i] = (struct slot){PTHREAD_MUTEX_INITIALIZER};
    return blas;
}

void blas_free(struct blas *blas)
{
    for (size_t i = 0; i < blas->n_slots; i++)
        if (blas->slots[i].buffer)
            munmap(blas->slots[i].buffer, blas->slots[i].bytes);
    free(blas);
}

static struct slot *lock_a_slot(struct blas *blas)
{
    struct slot *own = &blas->slots[last_slot % blas->n_slots], *slot = own;
    while (pthread_mutex_trylock(&slot->lock)) {
        slot = slot + 1 < blas->slots + blas->n_slots ? slot + 1 : blas->slots;
        if (slot == own) {
            pthread_mutex_lock(&own->lock);
            break;
        }
    }
    return slot;
}

static void try_to_grow(struct slot *slot, size_t bytes)
{
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return;
    if (slot->buffer)
        munmap(slot->buffer, slot->bytes);
    slot->buffer = pages;
    slot->bytes = bytes;
}

/* It is locked, or NULL. With no room for another buffer, callers take turns at those that there
 * are. */
static struct slot *take_slot(struct blas *blas, size_t bytes)
{
    struct slot *slot = lock_a_slot(blas);
    if (slot->bytes < bytes)
        try_to_grow(slot, bytes);
    for (size_t i = 0; slot->bytes < bytes; i++) {
        pthread_mutex_unlock(&slot->lock);
        if (i == blas->n_slots)
            return NULL;
        slot = &blas->slots[(last_slot + i) % blas->n_slots];
        pthread_mutex_lock(&slot->lock);
    }
    last_slot = (size_t)(slot - blas->slots);
    return slot;
}

rill_status blas_begin(struct blas *blas, size_t bytes)
{
    this_calls_slot = take_slot(blas, bytes);
    return this_calls_slot ? RILL_OK : fail_memory(bytes, "OpenBLAS's work");
}

void blas_end(void)
{
    pthread_mutex_unlock(&this_calls_slot->lock);
    this_calls_slot = NULL;
}

void *blas_buffer(void)
{
    return this_calls_slot->buffer;
}

/* ---- Calling it ---- */

void blas_describe(char *text, size_t size)
{
    char name[16] = "", version[16] = "";
    sscanf(OPENBLAS_VERSION, "%15s %15s", name, version);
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

static void multiply_in_blocks(const struct gemm *whole)
{
    size_t size = dtypes[whole->dtype].size;
    size_t a_step = whole->a_layout->transposed ? 1 : (size_t)whole->a_layout->lead;
    struct gemm block = *whole;
    for (size_t row = 0; row < (size_t)whole->m; row += MOST_ROWS) {
        block.m = (int)MIN((size_t)whole->m - row, MOST_ROWS);
        block.a = (const char *)whole->a + row * a_step * size;
        block.c = (char *)whole->c + row * (size_t)whole->c_lead * size;
        multiply_matrices(&block);
    }
}

rill_status blas_gemm(struct blas *blas, const struct gemm *g)
{
    rill_status status = blas_begin(blas, PRODUCT_BYTES);
    if (status)
        return status;
    bool is_real = g->dtype == RILL_FLOAT32 || g->dtype == RILL_FLOAT64;
    (is_real && (g->m == 1 || g->n == 1) && g->k > 1 ? multiply_vector : multiply_in_blocks)(g);
    blas_end();
    return RILL_OK;
}
