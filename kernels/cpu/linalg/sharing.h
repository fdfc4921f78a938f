/* Sharing the work of LAPACK's drivers among the workers. */
#ifndef KERNELS_CPU_LINALG_SHARING_H
#define KERNELS_CPU_LINALG_SHARING_H

#include "kernels/cpu/linalg/lapack.h"

/* As lapack_begin(), for a call whose large steps are shared. */
rill_status lapack_begin_shared(struct lapack_call *call, const struct cpu *cpu);

#endif
