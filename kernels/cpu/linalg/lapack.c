#include "kernels/cpu/linalg/lapack.h"

#include "kernels/cpu/blas.h"

#include <string.h>

/* sharing.c answers to the names of some, and this table has OpenBLAS's own. */
/* clang-format off */
#define ROUTINES(X, p) \
    X(p, gemm, "__real_") X(p, gemv, "__real_") X(p, larfb, "__real_") X(p, trsm, "") X(p, trsv, "") \
    X(p, potrf, "") X(p, getrf2, "") X(p, geqrt2, "") X(p, geqrt3, "")
/* clang-format on */

#define DECLARE(prefix, name, symbol) \
    name##_fn prefix##name##_own __asm__(symbol #prefix #name "_");
#define ENTRY(prefix, name, symbol) .name = prefix##name##_own,
ROUTINES(DECLARE, s)
ROUTINES(DECLARE, d)
ROUTINES(DECLARE, c)
ROUTINES(DECLARE, z)

const struct lapack *lapack_for(rill_dtype dtype)
{
    static const struct lapack tables[] = {
        {ROUTINES(ENTRY, s)}, {ROUTINES(ENTRY, d)}, {ROUTINES(ENTRY, c)}, {ROUTINES(ENTRY, z)}};
    return &tables[2 * is_complex(dtype) + (dtype_real(dtype) == RILL_FLOAT64)];
}

static _Thread_local struct lapack_call *present;

rill_status lapack_begin(struct lapack_call *call)
{
    /* What OpenBLAS expects for calls of any size, and room for its offsets. */
    rill_status status = blas_begin(call->cpu->blas, 129 * MIB);
    present = status ? NULL : call;
    return status;
}

void lapack_end(void)
{
    present = NULL;
    blas_end();
}

struct lapack_call *lapack_present(void)
{
    return present;
}

/* It would print. Finite input gets here only if something has overflowed on the way. */
BLAS_HOOK(void, xerbla_, (const char *name, integer argument, int length))
{
    (void)name, (void)argument, (void)length;
    if (present)
        present->was_refused = true;
}

/* OpenBLAS has one thread, so it never calls these. Its own would link in 60 KiB of thread-local
 * arrays, which the C library takes from the stack of every thread in the program. */
#define UNTHREADED(prefix, form)                       \
    BLAS_HOOK(int, prefix##gemv_thread_##form, (void)) \
    {                                                  \
        return 0;                                      \
    }
UNTHREADED(s, n)
UNTHREADED(d, n)
UNTHREADED(c, n)
UNTHREADED(c, o)
UNTHREADED(c, r)
UNTHREADED(c, s)
UNTHREADED(z, n)
UNTHREADED(z, o)
UNTHREADED(z, r)
UNTHREADED(z, s)

/* All that LAPACK needs of Fortran's runtime library. */
BLAS_HOOK(void, _gfortran_concat_string,
          (size_t room, char *out, size_t a_length, const char *a, size_t b_length, const char *b))
{
    a_length = MIN(a_length, room);
    memset(out, ' ', room);
    memcpy(mempcpy(out, a, a_length), b, MIN(b_length, room - a_length));
}
