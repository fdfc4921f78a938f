/* A runtime's recent plans. Any thread may use it. A plan is made outside the lock, so two threads
 * may make the same one, and the later is then dropped. */
#ifndef KERNELS_CPU_FOURIER_CACHE_H
#define KERNELS_CPU_FOURIER_CACHE_H

#include "base/util.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/fourier/plans.h"

/* A prime length of a million needs 50 MiB in float64. A plan that is too large is not kept. */
enum { MOST_FFT_PLANS = 64 };
#define MOST_FFT_PLAN_BYTES (128 * MIB)

struct fft_cache *fft_cache_new(void);
void fft_cache_free(struct fft_cache *cache); /* it may be NULL; no plan may be in use */

/* NULL if memory is short. A plan lasts until it is released, even if it is evicted meanwhile. */
const struct fft_plan *fft_plan_acquire(const struct cpu *cpu, const struct fft_problem *problem);
void fft_plan_release(const struct cpu *cpu, const struct fft_plan *plan);

#endif
