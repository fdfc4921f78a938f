#include "cluster/combine.h"

#define LOOP(name, type, expression)                                                         \
    static void name(void *into, const void *first, const void *second, size_t bytes)        \
    {                                                                                        \
        size_t count = bytes / sizeof(type);                                                 \
        _Pragma("omp simd") for (size_t i = 0; i < count; i++)                               \
        {                                                                                    \
            type a = ((const type *)first)[i], b = ((const type *)second)[i];                \
            ((type *)into)[i] = (type)(expression); /* NOLINT(bugprone-macro-parentheses) */ \
        }                                                                                    \
    }

/* `wide` is unsigned for integers, so that they wrap. */
#define ARITHMETIC(dtype, type, wide) \
    LOOP(sum_##dtype, type, (wide)a + (wide)b) LOOP(prod_##dtype, type, (wide)a *(wide)b)
#define ORDERED(dtype, type, wide)                       \
    ARITHMETIC(dtype, type, wide)                        \
    LOOP(min_##dtype, type, a <= b || !(a == a) ? a : b) \
    LOOP(max_##dtype, type, a >= b || !(a == a) ? a : b)

#define REALS(X)                  \
    X(INT8, int8_t, unsigned)     \
    X(INT16, int16_t, unsigned)   \
    X(INT32, int32_t, uint32_t)   \
    X(INT64, int64_t, uint64_t)   \
    X(UINT8, uint8_t, unsigned)   \
    X(UINT16, uint16_t, unsigned) \
    X(UINT32, uint32_t, uint32_t) \
    X(UINT64, uint64_t, uint64_t) \
    X(FLOAT32, float, float)      \
    X(FLOAT64, double, double)

REALS(ORDERED) /* NOLINT(misc-redundant-expression): it finds NaN */
ARITHMETIC(COMPLEX64, float _Complex, float _Complex)
ARITHMETIC(COMPLEX128, double _Complex, double _Complex)

#define AS_ROW(dtype, ...) [RILL_##dtype] = {sum_##dtype, prod_##dtype, min_##dtype, max_##dtype},

static combine_fn *const table[][RILL_MPI_MAX] = {
    [RILL_BOOL] = {NULL, NULL, min_UINT8, max_UINT8},
    [RILL_COMPLEX64] = {sum_COMPLEX64, prod_COMPLEX64},
    [RILL_COMPLEX128] = {sum_COMPLEX128, prod_COMPLEX128},
    REALS(AS_ROW)};

combine_fn *combiner(rill_dtype dtype, rill_mpi_op op)
{
    return (size_t)dtype < sizeof table / sizeof *table ? table[dtype][op - RILL_MPI_SUM] : NULL;
}
