/* A library that stands between the OpenCL plugin and CLBlast, to watch it and to break it. */
#ifndef TESTS_BLAS_SHIM_H
#define TESTS_BLAS_SHIM_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

enum { N_PARAMETERS = 17 }; /* in the order of `names` in blas_shim.c */

enum conduct { HONEST, IDLE /* reports success, and does nothing */, IDLE_IF_SKINNY, FAILING };

struct blas_shim {
    bool corrupts; /* this CLBlast does, given GEMMK=1 and oblong tiles */
    enum conduct conduct;
    size_t planted_nwg; /* if set, CLBlast's own cgemm has GEMMK=1, MWG=16 and this NWG */
    atomic_size_t products, overrides;  /* the second are of its main kernel */
    atomic_size_t values[N_PARAMETERS]; /* from the last override of each */
};

#endif
