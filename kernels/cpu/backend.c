#include "kernels/cpu/entry.h"

#include "base/alloc.h"
#include "base/util.h"
#include "kernels/cpu/blas.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/fourier/cache.h"
#include "kernels/cpu/linalg/loops.h"
#include "kernels/cpu/products/microkernels.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>

static _Atomic(const rill_host *) the_host; /* every runtime gives the same one */

static bool always(void)
{
    return true;
}

#ifdef __x86_64__
static bool has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); /* and so F16C */
}

static bool has_avx512(void)
{
    return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}

static bool has_vnni(void)
{
    return has_avx512() && __builtin_cpu_supports("avx512vnni");
}
#elif defined(__aarch64__)
static bool has_dot_products(void)
{
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
}
#endif

#define LOOPS(isa, of_integers)                                                                 \
    {                                                                                           \
        &elementwise_##isa, &functions_##isa, &folds_##isa, &rows_##isa, &moves_##isa,          \
            &products_##isa, &sorts_##isa, &bins_##isa, &linalg_##isa, &integers_##of_integers, \
        {                                                                                       \
            &fourier32_##isa, &fourier64_##isa                                                  \
        }                                                                                       \
    }

/* Best first. The compiler flags for each are in this folder's Makefile fragment. */
static const struct isa {
    const char *name;
    bool (*is_supported)(void);
    struct cpu loops;
} isas[] = {
#if defined(__x86_64__)
    {"avx512vnni", has_vnni, LOOPS(avx512, avx512vnni)},
    {"avx512", has_avx512, LOOPS(avx512, avx512)},
    {"avx2", has_avx2, LOOPS(avx2, avx2)},
#elif defined(__aarch64__)
    {"neondot", has_dot_products, LOOPS(baseline, neondot)},
    {"neon", always, LOOPS(baseline, baseline)}, /* it is part of the baseline */
#endif
    {"baseline", always, LOOPS(baseline, baseline)},
};

static const struct isa *choose_isa(const char *wanted)
{
    char offered[64] = "";
    for (const struct isa *isa = isas; isa < isas + COUNT_OF(isas); isa++) {
        if (!isa->is_supported())
            continue;
        if (!wanted || !strcmp(wanted, isa->name))
            return isa;
        size_t used = strlen(offered);
        snprintf(offered + used, sizeof offered - used, "%s%s", used ? ", " : "", isa->name);
    }
    rill_fail(RILL_ERR_UNSUPPORTED, "the instruction set (RILL_ISA) is \"%s\"; this CPU offers %s",
              wanted, offered);
    return NULL;
}

#define BIT(kind) (UINT64_C(1) << RILL_KERNEL_##kind)

static rill_status open_cpu(rill_device *device, size_t index, const rill_options *options,
                            rill_device_info *info, void **state)
{
    (void)index;
    const struct isa *isa = choose_isa(options->isa);
    if (!isa)
        return RILL_ERR_UNSUPPORTED;
    struct cpu *cpu = *state = alloc_zeroed(1, sizeof *cpu, "the CPU backend");
    if (!cpu)
        return RILL_ERR_MEMORY;
    *cpu = isa->loops;
    cpu->host = atomic_load(&the_host);
    cpu->device = device;
    cpu->workers = options->workers;
    cpu->cache_bytes = MIN(MAX(cpu->host->cache_bytes(device, 2), 256 * KIB), 2 * MIB);
    if (!(cpu->fft_plans = fft_cache_new()) || !(cpu->blas = blas_new(cpu->workers))) {
        fft_cache_free(cpu->fft_plans);
        free(cpu);
        return RILL_ERR_MEMORY;
    }
    info->works_in_place = true;
    info->sure_kinds = BIT(ATTENTION) - 1;
    info->after_kinds = BIT(CONV) | BIT(INTEGER_MATMUL) | BIT(INTEGER_CONV) | BIT(BLOCK_MATMUL);
    info->channels_last_kinds = BIT(CONV) | BIT(INTEGER_CONV) | BIT(MAX_POOL);
    info->panel = (uint64_t)cpu->products->floats.panel;
    char blas[128];
    blas_describe(blas, sizeof blas);
    snprintf(info->description, sizeof info->description, "instruction set %s, %s", isa->name,
             blas);
    return RILL_OK;
}

static void close_cpu(void *state)
{
    struct cpu *cpu = state;
    blas_free(cpu->blas);
    fft_cache_free(cpu->fft_plans);
    free(cpu);
}

static bool accepts(void *state, const rill_kernel *kernel)
{
    if (kernel->source)
        return cpu_accepts_chain(state, kernel);
    switch (kernel->kind) {
    case RILL_KERNEL_CONV:
    case RILL_KERNEL_MAX_POOL: return cpu_accepts_windows(state, kernel);
    case RILL_KERNEL_INTEGER_MATMUL: return cpu_accepts_integer_matmul(kernel);
    case RILL_KERNEL_INTEGER_CONV: return cpu_accepts_integer_conv(kernel);
    case RILL_KERNEL_BLOCK_MATMUL: return cpu_accepts_blocks(kernel);
    case RILL_KERNEL_RESIZE: return cpu_accepts_resize(kernel);
    case RILL_KERNEL_BINCOUNT:
    case RILL_KERNEL_HISTOGRAM: return cpu_accepts_bins(kernel);
    case RILL_KERNEL_FFT:
    case RILL_KERNEL_INVERSE_FFT:
    case RILL_KERNEL_LINALG: return true;
    default: return kernel->kind <= RILL_KERNEL_ATTENTION_WEIGHTS;
    }
}

static rill_status run(void *state, const rill_kernel *kernel, void *const buffers[])
{
    if (UNLIKELY(!accepts(state, kernel))) /* a device took it whole, and then had no room */
        return rill_fail(RILL_ERR_MEMORY,
                         "its device has no room for it, and the CPU cannot run it");
    switch (kernel->kind) {
    case RILL_KERNEL_MAP: return cpu_map(state, kernel, buffers);
    case RILL_KERNEL_SOFTMAX:
    case RILL_KERNEL_RMS_NORM:
    case RILL_KERNEL_STANDARDIZE: return cpu_rows(state, kernel, buffers);
    case RILL_KERNEL_MATMUL:
    case RILL_KERNEL_MATMUL_REDO: return cpu_matmul(state, kernel, buffers);
    case RILL_KERNEL_CUMULATIVE_SUM:
    case RILL_KERNEL_CUMULATIVE_PROD: return cpu_scan(state, kernel, buffers);
    case RILL_KERNEL_SEARCH_LEFT:
    case RILL_KERNEL_SEARCH_RIGHT: return cpu_search(state, kernel, buffers);
    case RILL_KERNEL_ATTENTION:
    case RILL_KERNEL_ATTENTION_WEIGHTS: return cpu_attend(state, kernel, buffers);
    case RILL_KERNEL_CONV:
    case RILL_KERNEL_MAX_POOL:
        return (kernel->source ? cpu_chain : cpu_windows)(state, kernel, buffers);
    case RILL_KERNEL_INTEGER_MATMUL: return cpu_integer_matmul(state, kernel, buffers);
    case RILL_KERNEL_INTEGER_CONV: return cpu_integer_conv(state, kernel, buffers);
    case RILL_KERNEL_BLOCK_MATMUL: return cpu_block_matmul(state, kernel, buffers);
    case RILL_KERNEL_RESIZE: return cpu_resize(state, kernel, buffers);
    case RILL_KERNEL_NONFINITE_SUM: return cpu_nonfinite_sum(state, kernel, buffers);
    case RILL_KERNEL_BINCOUNT:
    case RILL_KERNEL_HISTOGRAM: return cpu_bins(state, kernel, buffers);
    case RILL_KERNEL_FFT:
    case RILL_KERNEL_INVERSE_FFT: return cpu_fourier(state, kernel, buffers);
    case RILL_KERNEL_LINALG: return cpu_linalg(state, kernel, buffers);
    case RILL_KERNEL_NONZERO: return cpu_nonzero(state, kernel, buffers);
    case RILL_KERNEL_SORTED_UP:
    case RILL_KERNEL_SORTED_DOWN:
    case RILL_KERNEL_TOP:
    case RILL_KERNEL_SORT_UP:
    case RILL_KERNEL_SORT_DOWN: return cpu_sort(state, kernel, buffers);
    case RILL_KERNEL_GATHER: return cpu_gather(state, kernel, buffers);
    case RILL_KERNEL_SCATTER: return cpu_scatter(state, kernel, buffers);
    case RILL_KERNEL_ASSIGN: return cpu_assign(state, kernel, buffers);
    case RILL_KERNEL_PLACE: return cpu_place(state, kernel, buffers);
    default: return cpu_reduce(state, kernel, buffers);
    }
}

const rill_backend *cpu_backend_entry(uint32_t version, const rill_host *host)
{
    static const rill_backend backend = {.size = sizeof backend,
                                         .open = open_cpu,
                                         .close = close_cpu,
                                         .accepts = accepts,
                                         .run = run,
                                         .prepare = cpu_prepare,
                                         .pack = cpu_pack};
    (void)version;
    atomic_store(&the_host, host);
    return &backend;
}
