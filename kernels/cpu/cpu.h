/* The CPU backend's kernel classes. Whatever could change a rounding is decided by shapes alone, so
 * that results do not depend on the number of workers. */
#ifndef KERNELS_CPU_CPU_H
#define KERNELS_CPU_CPU_H

#include "kernels/cpu/simd.h"

/* Elements in a part of a memory-bound kernel: tens of microseconds, so a part's cost is noise. */
enum { PART_ELEMENTS = 1 << 16 };

/* From this length, a row that is normalised may be shared among the workers. */
enum { SHARED_ROW = 2 * PART_ELEMENTS };

struct cpu {
    const struct elementwise_loops *elementwise;
    const struct function_loops *functions;
    const struct fold_loops *folds;
    const struct row_loops *rows;
    const struct move_loops *moves;
    const struct product_loops *products;
    const struct sort_loops *sorts;
    const struct bin_loops *bins;
    const struct linalg_loops *linalg;
    const struct integer_loops *integers;
    const struct fourier_loops *fourier[2]; /* of float32, and of float64 */
    const rill_host *host;
    rill_device *device;
    size_t workers;
    size_t cache_bytes; /* of a core's second level */
    struct blas *blas;
    struct fft_cache *fft_plans;
};

typedef rill_status cpu_kernel_fn(const struct cpu *cpu, const rill_kernel *kernel,
                                  void *const buffers[]);

cpu_kernel_fn cpu_map, cpu_place, cpu_reduce, cpu_scan, cpu_rows, cpu_matmul, cpu_sort, cpu_gather,
    cpu_scatter, cpu_assign, cpu_search, cpu_nonzero, cpu_linalg, cpu_fourier, cpu_attend,
    cpu_nonfinite_sum, cpu_windows, cpu_chain, cpu_integer_matmul, cpu_integer_conv,
    cpu_block_matmul, cpu_resize, cpu_bins;

/* Whether those last seven take a kernel. If not, its decomposition or its stages serve better. */
bool cpu_accepts_bins(const rill_kernel *kernel);
bool cpu_accepts_chain(const struct cpu *cpu, const rill_kernel *kernel);
bool cpu_accepts_integer_matmul(const rill_kernel *kernel);
bool cpu_accepts_integer_conv(const rill_kernel *kernel);
bool cpu_accepts_resize(const rill_kernel *kernel);
bool cpu_accepts_blocks(const rill_kernel *kernel);
bool cpu_accepts_windows(const struct cpu *cpu, const rill_kernel *kernel);

/* rill_backend's prepare() and pack(). */
bool cpu_prepare(void *state, const rill_kernel *kernel, uint64_t constants, rill_packing *packing);
rill_status cpu_pack(void *state, const rill_packing *packing, void *copy, void *source);

static inline block_fn *cpu_cast_loop(const struct cpu *cpu, rill_dtype from, rill_dtype to)
{
    block_fn *loop = cpu->elementwise->casts[from][to];
    return loop ? loop : scalar_casts[from][to];
}

static inline block_fn *cpu_op_loop(const struct cpu *cpu, rill_opcode opcode, rill_dtype dtype)
{
    block_fn *loop = cpu->elementwise->ops[opcode][dtype];
    loop = loop ? loop : cpu->functions->ops[opcode][dtype];
    return loop ? loop : scalar_ops[opcode][dtype];
}

#endif
