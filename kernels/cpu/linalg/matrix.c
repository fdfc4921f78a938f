#include "kernels/cpu/linalg/matrix.h"

#include "kernels/cpu/linalg/loops.h"
#include "kernels/cpu/split.h"

#include <stdatomic.h>

double complex number_at(const void *at, rill_dtype dtype)
{
    switch (dtype) {
    case RILL_FLOAT32: return *(const float *)at;
    case RILL_FLOAT64: return *(const double *)at;
    case RILL_COMPLEX64: return *(const float complex *)at;
    default: return *(const double complex *)at;
    }
}

void set_number(void *at, rill_dtype dtype, double complex number)
{
    switch (dtype) {
    case RILL_FLOAT32: *(float *)at = (float)creal(number); break;
    case RILL_FLOAT64: *(double *)at = creal(number); break;
    case RILL_COMPLEX64: *(float complex *)at = (float complex)number; break;
    default: *(double complex *)at = number;
    }
}

void matrix_copy(const struct cpu *cpu, struct matrix to, struct source from)
{
    if (to.by_columns) {
        to = transposed(to);
        from = turned(from);
    }
    const struct move_loops *moves = cpu->moves;
    int64_t size = size_of(to.dtype);
    size_t rows = (size_t)to.rows, columns = (size_t)to.columns;
    if (columns == 1)
        moves->copies[size](to.at, to.lead, from.at, from.down, rows);
    else if (from.across == 1)
        moves->copy_rows(to.at, to.lead * size, from.at, from.down * size, rows,
                         columns * (size_t)size);
    else if (from.down == 1)
        moves->transposes[size](to.at, to.lead, from.at, from.across, rows, columns);
    else
        for (int64_t row = 0; row < to.rows; row++)
            moves->copies[size](element_of(to, row, 0), 1, from.at + row * from.down * size,
                                from.across, columns);
}

void matrix_zero(struct matrix m)
{
    m = m.by_columns ? transposed(m) : m;
    for (int64_t row = 0; m.columns && row < m.rows; row++)
        memset(element_of(m, row, 0), 0, (size_t)(m.columns * size_of(m.dtype)));
}

void matrix_zero_above_diagonal(struct matrix m)
{
    for (int64_t i = 0; i < MIN(m.rows, m.columns - 1); i++)
        matrix_zero(block_of(m, i, 1, i + 1, m.columns));
}

/* ---- Loading ---- */

struct load {
    const struct cpu *cpu;
    struct matrix to; /* by rows */
    struct source from;
    enum kept kept;
    int64_t rows, columns; /* of a block, which is checked while it is in a cache */
    /* The bits of a double that is not negative, which are in its order, with NaNs last. Relaxed,
     * since the end of the split orders it. */
    _Atomic uint64_t largest;
};

static uint64_t largest_in(const struct cpu *cpu, struct matrix m)
{
    int64_t parts = is_complex(m.dtype) ? 2 : 1;
    bool is_dense = m.lead == m.columns;
    double largest = real_loops(cpu, m.dtype)
                         ->largest(m.at, is_dense ? 1 : m.rows,
                                   (is_dense ? m.rows : 1) * m.columns * parts, m.lead * parts);
    uint64_t bits;
    memcpy(&bits, &largest, sizeof bits);
    return bits;
}

static rill_status load_block(size_t index, void *context)
{
    struct load *l = context;
    int64_t across = CEIL_DIV(l->to.columns, l->columns);
    int64_t row = (int64_t)index / across * l->rows, column = (int64_t)index % across * l->columns;
    struct matrix to = block_of(l->to, row, l->rows, column, l->columns);
    struct source from = l->from;
    from.at += (row * from.down + column * from.across) * size_of(to.dtype);
    matrix_copy(l->cpu, to, from);
    uint64_t own = largest_in(l->cpu, to);
    for (uint64_t seen = atomic_load_explicit(&l->largest, memory_order_relaxed); own > seen;)
        if (atomic_compare_exchange_weak_explicit(&l->largest, &seen, own, memory_order_relaxed,
                                                  memory_order_relaxed))
            break;
    for (int64_t i = 0; l->kept != WHOLE && i < to.rows; i++) {
        int64_t diagonal = row + i - column,
                first = l->kept == LOWER_PART ? MAX(diagonal + 1, 0) : 0;
        int64_t end = l->kept == LOWER_PART ? to.columns : MIN(diagonal, to.columns);
        if (first < end)
            matrix_zero(block_of(to, i, 1, first, end - first));
    }
    return RILL_OK;
}

rill_status matrix_load(const struct cpu *cpu, struct matrix to, struct source from, enum kept kept,
                        double *largest)
{
    enum { LEAST_ROWS = 16 }; /* a cache line of a source that lies the other way */
    struct load l = {cpu, to.by_columns ? transposed(to) : to, to.by_columns ? turned(from) : from,
                     kept};
    l.columns = MIN(l.to.columns, PART_ELEMENTS / MIN(l.to.rows, LEAST_ROWS));
    l.rows = ROUND_UP(PART_ELEMENTS / l.columns, LEAST_ROWS);
    int64_t blocks = CEIL_DIV(l.to.rows, l.rows) * CEIL_DIV(l.to.columns, l.columns);
    rill_status status = blocks == 1
                             ? load_block(0, &l)
                             : cpu->host->split(cpu->device, (size_t)blocks, load_block, &l);
    uint64_t bits = atomic_load(&l.largest);
    memcpy(largest, &bits, sizeof bits);
    return status;
}
