/* The CPU backend's kernel classes. Each splits its work by shape alone, so that results do not
 * depend on the number of workers. */
#ifndef KERNELS_CPU_CPU_H
#define KERNELS_CPU_CPU_H

#include "kernels/cpu/simd.h"

/* Elements in a part of a memory-bound kernel: tens of microseconds, so a part's cost is noise. */
enum { PART_ELEMENTS = 1 << 16 };

struct cpu {
    const rill_host *host;
    rill_device *device;
    const struct elementwise_loops *elementwise;
    const struct fold_loops *folds;
    bool keep_blas_threads;
};

typedef rill_status cpu_kernel_fn(const struct cpu *cpu, const rill_kernel *kernel,
                                  void *const buffers[]);

cpu_kernel_fn cpu_map, cpu_reduce, cpu_rows, cpu_matmul;

#endif
