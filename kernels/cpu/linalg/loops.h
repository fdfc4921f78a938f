#ifndef KERNELS_CPU_LINALG_LOOPS_H
#define KERNELS_CPU_LINALG_LOOPS_H
struct linalg_loops {
    int none;
};
extern const struct linalg_loops linalg_baseline, linalg_avx2, linalg_avx512;
#endif
