/* Views of matrices, and moving their elements. */
#ifndef KERNELS_CPU_LINALG_MATRIX_H
#define KERNELS_CPU_LINALG_MATRIX_H

#include "base/dtype.h"
#include "base/util.h"
#include "kernels/cpu/cpu.h"

#include <complex.h>
#include <math.h>

/* A matrix that BLAS can read: by rows that are `lead` elements apart, or by columns. */
struct matrix {
    char *at;
    rill_dtype dtype;
    int64_t rows, columns, lead;
    bool by_columns;
    bool conjugated; /* only products and triangular solves heed this */
};

/* Elements with any strides. */
struct source {
    const char *at;
    int64_t down, across;
};

static inline int64_t size_of(rill_dtype dtype)
{
    return (int64_t)dtypes[dtype].size;
}

static inline bool is_complex(rill_dtype dtype)
{
    return dtype_is(dtype, KIND_COMPLEX);
}

static inline struct matrix dense_matrix(void *at, rill_dtype dtype, int64_t rows, int64_t columns)
{
    return (struct matrix){at, dtype, rows, columns, columns};
}

static inline char *element_of(struct matrix m, int64_t row, int64_t column)
{
    return m.at + (m.by_columns ? column * m.lead + row : row * m.lead + column) * size_of(m.dtype);
}

/* A block, cut off at the matrix's edges. */
static inline struct matrix block_of(struct matrix m, int64_t row, int64_t rows, int64_t column,
                                     int64_t columns)
{
    m.at = element_of(m, row, column);
    m.rows = MIN(rows, m.rows - row);
    m.columns = MIN(columns, m.columns - column);
    return m;
}

static inline struct matrix rows_of(struct matrix m, int64_t first, int64_t count)
{
    return block_of(m, first, count, 0, m.columns);
}

static inline struct matrix columns_of(struct matrix m, int64_t first, int64_t count)
{
    return block_of(m, 0, m.rows, first, count);
}

static inline struct matrix transposed(struct matrix m)
{
    return (struct matrix){m.at, m.dtype, m.columns, m.rows, m.lead, !m.by_columns, m.conjugated};
}

static inline struct matrix conjugated(struct matrix m)
{
    m.conjugated = !m.conjugated;
    return m;
}

static inline struct source source_of(struct matrix m)
{
    return (struct source){m.at, m.by_columns ? 1 : m.lead, m.by_columns ? m.lead : 1};
}

static inline struct source turned(struct source from)
{
    return (struct source){from.at, from.across, from.down};
}

/* One number of any of the four dtypes. A real one drops the imaginary part. */
double complex number_at(const void *at, rill_dtype dtype);
void set_number(void *at, rill_dtype dtype, double complex number);

/* The sum of the sizes of an element's real and imaginary parts. */
static inline double size_at(struct matrix m, int64_t row, int64_t column)
{
    double complex x = number_at(element_of(m, row, column), m.dtype);
    return fabs(creal(x)) + fabs(cimag(x));
}

/* On the calling thread. */
void matrix_copy(const struct cpu *cpu, struct matrix to, struct source from);
void matrix_zero(struct matrix m);
void matrix_zero_above_diagonal(struct matrix m);

enum kept { WHOLE, LOWER_PART, UPPER_PART };

/* A copy, which the workers share if it is large. What is not kept becomes 0, in a matrix that lies
 * by rows. Gives the largest size of a real or an imaginary
 * part, which is a NaN if any is. */
rill_status matrix_load(const struct cpu *cpu, struct matrix to, struct source from, enum kept kept,
                        double *largest);

#endif
