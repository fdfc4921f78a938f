/* The example plugin, as packer:0, with float32 products of two plain matrices. It packs the
 * right-hand one by columns. A product of 7 rows finds no memory, and so falls back. */
#include <rill/backend.h>

const rill_backend *example_entry(uint32_t version, const rill_host *host);
#define rill_backend_entry example_entry
#include "examples/plugin.c" /* NOLINT(bugprone-suspicious-include) */
#undef rill_backend_entry

static bool accepts_products(void *state, const rill_kernel *kernel)
{
    return kernel->kind == RILL_KERNEL_MATMUL ? !kernel->after : accepts(state, kernel);
}

static bool prepare(void *state, const rill_kernel *kernel, uint64_t constants,
                    rill_packing *packing)
{
    (void)state;
    const rill_product *p = kernel->product;
    if (!p || !(constants >> p->b.batch.buffer & 1))
        return false;
    *packing =
        (rill_packing){p->b.batch.buffer, (size_t)(p->k * p->n) * sizeof(float), {p->k, p->n}};
    return true;
}

static rill_status pack(void *state, const rill_packing *packing, void *to, void *from)
{
    (void)state;
    int64_t k = packing->layout[0], n = packing->layout[1];
    for (int64_t i = 0; i < k * n; i++)
        ((float *)to)[i % n * k + i / n] = ((const float *)from)[i];
    return RILL_OK;
}

static rill_status run_products(void *state, const rill_kernel *kernel, void *const buffers[])
{
    const rill_product *p = kernel->product;
    if (!p)
        return run(state, kernel, buffers);
    if (p->m == 7 || !kernel->packed)
        return atomic_load(&the_host)->fail(p->m == 7 ? RILL_ERR_MEMORY : RILL_ERR_DEVICE,
                                            "it has too many rows, or no packed copy");
    const float *a = buffers[p->a.batch.buffer], *columns = buffers[kernel->packed];
    float *c = memset(buffers[0], 0, (size_t)(p->m * p->n) * sizeof *c);
    for (int64_t i = 0; i < p->m * p->n; i++)
        for (int64_t j = 0; j < p->k; j++)
            c[i] += a[i / p->n * p->k + j] * columns[i % p->n * p->k + j];
    return RILL_OK;
}

const rill_backend *rill_backend_entry(uint32_t version, const rill_host *host)
{
    static const rill_backend backend = {
        sizeof backend,
        count,
        NULL,
        open_device,
        close_device,
        allocate,
        release,
        upload,
        download,
        finish,
        accepts_products,
        run_products,
        .prepare = prepare,
        .pack = pack,
    };
    return example_entry(version, host) ? &backend : NULL;
}
