#include "kernels/cpu/products/pack.h"

static bool describe(const struct cpu *cpu, const rill_kernel *kernel, rill_packing *packing)
{
    switch (kernel->kind) {
    case RILL_KERNEL_MATMUL: return matmul_packing(cpu, kernel, packing);
    case RILL_KERNEL_CONV: return conv_packing(cpu, kernel, packing);
    case RILL_KERNEL_INTEGER_MATMUL: return integer_matmul_packing(cpu, kernel, packing);
    case RILL_KERNEL_INTEGER_CONV: return integer_conv_packing(cpu, kernel, packing);
    default: return false;
    }
}

bool cpu_prepare(void *state, const rill_kernel *kernel, uint64_t constants, rill_packing *packing)
{
    return describe(state, kernel, packing) && constants >> packing->source & 1;
}

struct job {
    const struct cpu *cpu;
    const int64_t *layout;
    char *copy;
    const char *source;
};

static rill_status pack_part(size_t index, void *context)
{
#define LISTED_PACKER(name) name,
    static packer_fn *const packers[] = {PACKERS(LISTED_PACKER)};
    const struct job *job = context;
    packers[job->layout[PACKER]](job->cpu, job->layout, (int64_t)index, job->copy, job->source);
    return RILL_OK;
}

rill_status cpu_pack(void *state, const rill_packing *packing, void *copy, void *source)
{
    const struct cpu *cpu = state;
    return cpu->host->split(cpu->device, (size_t)packing->layout[PACKING_PARTS], pack_part,
                            &(struct job){cpu, packing->layout, copy, source});
}

rill_status packed_open(struct packed *packed, const struct cpu *cpu, const rill_kernel *kernel,
                        void *const buffers[])
{
    rill_packing packing;
    *packed = (struct packed){kernel->packed ? buffers[kernel->packed] : NULL};
    if (kernel->packed || !describe(cpu, kernel, &packing))
        return RILL_OK;
    void *copy;
    rill_status status = cpu->host->borrow(cpu->device, packing.bytes, &copy);
    if (status)
        return status;
    *packed = (struct packed){copy, packing.bytes};
    return cpu_pack((void *)cpu, &packing, copy, buffers[packing.source]);
}

void packed_close(const struct packed *packed, const struct cpu *cpu)
{
    if (packed->borrowed)
        cpu->host->give_back(cpu->device, (void *)packed->at, packed->borrowed);
}
