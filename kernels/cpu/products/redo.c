/* It goes by small squares of the result, whose operands are copied out as doubles, so that each is
 * read from memory once for many elements. */
#include "kernels/cpu/products/redo.h"

#include "base/half.h"
#include "base/util.h"
#include "kernels/cpu/reals.h"
#include "kernels/cpu/wide.h"

enum { SIDE = 8, DEPTH = 32 };

struct square {
    const struct gemm *g;
    int parts; /* reals in an element */
    int row, rows, column, columns;
};

/* A real, or one part of a complex number. */
struct doubt {
    struct wide sum;
    uint8_t row, column, part;
};

typedef double line[DEPTH][2];

static int64_t place_of(const struct square *s, const struct doubt *d)
{
    return ((int64_t)(s->row + d->row) * s->g->c_lead + s->column + d->column) * s->parts + d->part;
}

static size_t list_doubts(const struct square *s, struct doubt doubts[])
{
    size_t n = 0;
    for (struct doubt d = {{0}}; d.row < s->rows; d.row++)
        for (d.column = 0; d.column < s->columns; d.column++)
            for (d.part = 0; d.part < s->parts; d.part++)
                if (!isfinite(real_at(s->g->dtype, s->g->c, place_of(s, &d))))
                    doubts[n++] = d;
    return n;
}

static double factor_at(const struct gemm *g, bool of_b, int64_t i)
{
    return of_b && g->has_halves ? half_to_float(((const uint16_t *)g->b)[i])
                                 : real_at(g->dtype, of_b ? g->b : g->a, i);
}

/* Terms from `first` of some rows of `a`, or of some columns of `b`. */
static void copy_lines(const struct square *s, bool of_b, int64_t first, int depth, line lines[])
{
    const struct gemm *g = s->g;
    const rill_matrix *layout = of_b ? g->b_layout : g->a_layout;
    bool is_along = layout->transposed == of_b;
    int64_t along = is_along ? 1 : layout->lead, apart = is_along ? layout->lead : 1;
    int64_t start = (of_b ? s->column : s->row) * apart + first * along;
    for (int i = 0; i < (of_b ? s->columns : s->rows); i++)
        for (int j = 0; j < depth; j++)
            for (int part = 0; part < s->parts; part++)
                lines[i][j][part] =
                    factor_at(g, of_b, (start + i * apart + j * along) * s->parts + part);
}

static void redo_square(const struct square *s)
{
    struct doubt doubts[SIDE * SIDE * 2];
    line a[SIDE], b[SIDE];
    size_t n = list_doubts(s, doubts);
    for (int64_t first = 0; n > 0; first += DEPTH) {
        int depth = (int)MIN(DEPTH, s->g->k - first);
        copy_lines(s, false, first, depth, a);
        copy_lines(s, true, first, depth, b);
        for (size_t i = n; i-- > 0;) {
            struct doubt *d = &doubts[i];
            struct wide sum = d->sum;
            for (int j = 0; j < depth; j++) {
                if (s->parts == 1)
                    wide_add(&sum, a[d->row][j][0], b[d->column][j][0]);
                else
                    wide_add_part(&sum, a[d->row][j], b[d->column][j], d->part);
            }
            d->sum = sum;
            if (first + depth == s->g->k || isnan(sum.scaled)) {
                set_real(s->g->dtype, s->g->c, place_of(s, d), (double)wide_value(sum));
                *d = doubts[--n];
            }
        }
    }
}

void redo_product(const struct gemm *gemm)
{
    struct square s = {gemm, dtype_is(gemm->dtype, KIND_COMPLEX) ? 2 : 1};
    for (s.row = 0; s.row < gemm->m; s.row += s.rows) {
        s.rows = MIN(SIDE, gemm->m - s.row);
        for (s.column = 0; s.column < gemm->n; s.column += s.columns) {
            s.columns = MIN(SIDE, gemm->n - s.column);
            redo_square(&s);
        }
    }
}
