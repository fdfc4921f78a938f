#include "kernels/cpu/cpu.h"
rill_status cpu_linalg(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    (void)cpu, (void)kernel, (void)buffers;
    return rill_fail(RILL_ERR_UNSUPPORTED, "not written yet");
}
