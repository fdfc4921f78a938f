/* Weights in the layouts that the microkernels read. A program has them packed once; otherwise a
 * kernel packs its own in each run, which gives the same bits. */
#ifndef KERNELS_CPU_PRODUCTS_PACK_H
#define KERNELS_CPU_PRODUCTS_PACK_H

#include "kernels/cpu/cpu.h"

/* A layout's words. Only the first two mean the same to every packer. */
enum { PACKER, PACKING_PARTS, PACKERS_OWN };

/* Each describes a packing for a kernel, or returns false if it needs none. */
typedef bool packing_fn(const struct cpu *cpu, const rill_kernel *kernel, rill_packing *packing);
packing_fn matmul_packing, conv_packing, integer_matmul_packing, integer_conv_packing;

typedef void packer_fn(const struct cpu *cpu, const int64_t layout[], int64_t part, char *copy,
                       const char *source);

#define PACKERS(X) \
    X(pack_matrix) X(pack_filters) X(pack_depthwise) X(pack_for_winograd) X(pack_integers)
#define DECLARE_PACKER(name) packer_fn name;
#define PACKER_INDEX(name) BY_##name,
PACKERS(DECLARE_PACKER)
enum { PACKERS(PACKER_INDEX) };

/* A kernel's packed weights, for one run. */
struct packed {
    const char *at;
    size_t borrowed; /* bytes */
};

/* Close it, whether or not this succeeds. */
rill_status packed_open(struct packed *packed, const struct cpu *cpu, const rill_kernel *kernel,
                        void *const buffers[]);
void packed_close(const struct packed *packed, const struct cpu *cpu);

/* For each part of a kernel: the packed weights at `first`, or their replica that is nearest. */
static inline const char *packed_nearby(const struct cpu *cpu, const rill_kernel *kernel,
                                        const void *first)
{
    size_t apart = kernel->replicas_apart;
    return apart ? (const char *)first + cpu->host->domain(cpu->device) * apart : first;
}

#endif
