#include "kernels/cpu/linalg/products.h"

#include "kernels/cpu/linalg/loops.h"
#include "kernels/cpu/products/gemm.h"

#include <string.h>

/* How BLAS, for which everything lies by columns, is to take a matrix. */
static letter operation(struct matrix m)
{
    return m.by_columns ? "N" : m.conjugated ? "C" : "T";
}

/* ---- Products ---- */

struct scaled_nest {
    struct gemm_nest plain;
    void (*pack)(const struct nest *nest, const struct block *block, char *room);
    double alpha;
};

static void pack_scaled(const struct nest *nest, const struct block *block, char *room)
{
    const struct scaled_nest *it = (const struct scaled_nest *)nest;
    it->pack(nest, block, room);
    if (it->alpha != 1)
        real_loops(nest->cpu, it->plain.gemm->dtype)
            ->scale(room, block->depth * ROUND_UP(block->box.columns, nest->microkernel->lanes),
                    it->alpha);
}

/* Rill's microkernels, for which `c` lies by rows. */
static void multiply_reals(struct matrix c, double alpha, struct matrix a, struct matrix b,
                           bool adds)
{
    const rill_matrix a_layout = {.lead = a.lead, .transposed = a.by_columns};
    const rill_matrix b_layout = {.lead = b.lead, .transposed = b.by_columns};
    const struct gemm g = {c.dtype,   (int)c.rows, (int)c.columns, (int)a.columns, &a_layout,
                           &b_layout, a.at,        b.at,           c.at,           (int)c.lead};
    struct scaled_nest it = {.alpha = alpha};
    gemm_nest_init(&it.plain, lapack_present()->cpu, &g, NULL);
    struct nest *nest = &it.plain.nest;
    it.pack = nest->pack;
    nest->pack = pack_scaled;
    nest->adds = adds;
    if (alpha != 1) {
        nest->b = NULL;
        nest->b_lead = 0;
    }
    nest->room = blas_buffer();
    nest_multiply(nest);
}

/* `c` lies by columns. A `beta` of 0 clears even NaNs. */
static void scale_reals(struct matrix c, double beta)
{
    if (beta == 0)
        matrix_zero(c);
    for (int64_t j = 0; beta != 0 && beta != 1 && j < c.columns; j++)
        real_loops(lapack_present()->cpu, c.dtype)->scale(element_of(c, 0, j), c.rows, beta);
}

/* OpenBLAS gets no real product of matrices, because its kernels for small ones on AVX-512 call
 * malloc() and do not check the result. */
void multiply(struct matrix c, double complex alpha, struct matrix a, struct matrix b,
              double complex beta)
{
    if (!c.by_columns) {
        multiply(transposed(c), alpha, transposed(b), transposed(a), beta);
        return;
    }
    int64_t k = a.columns;
    double complex factors[2];
    set_number(&factors[0], c.dtype, alpha);
    set_number(&factors[1], c.dtype, beta);
    const struct lapack *lapack = lapack_for(c.dtype);
    if (!c.rows || !c.columns)
        return;
    if (c.rows == 1 && k > 0 && beta == 1 && b.by_columns && !a.conjugated) { /* nothing to pack */
        lapack->gemv("T", INT(k), INT(c.columns), &factors[0], MATRIX(b), a.at,
                     INT(source_of(a).across), &factors[1], MATRIX(c));
    } else if (is_complex(c.dtype)) {
        lapack->gemm(operation(a), operation(b), INT(c.rows), INT(c.columns), INT(k), &factors[0],
                     MATRIX(a), MATRIX(b), &factors[1], MATRIX(c));
    } else {
        if (beta != 0 || !k)
            scale_reals(c, creal(beta));
        if (k)
            multiply_reals(transposed(c), creal(alpha), transposed(b), transposed(a), beta != 0);
    }
}

/* ---- Triangular solves ---- */

/* As BLAS sees its memory. */
static letter stored_half(struct matrix t, enum triangle triangle)
{
    return (triangle == UPPER) == t.by_columns ? "U" : "L";
}

enum { BAND_ROWS = 64 };

/* An upper triangle is a lower one that is read from its last element. */
static void solve_in_bands(struct matrix t, enum triangle triangle, struct matrix b)
{
    const struct cpu *cpu = lapack_present()->cpu;
    const struct real_loops *loops = real_loops(cpu, t.dtype);
    char *room = blas_buffer();
    band_fn *solve = b.columns == 1 ? loops->solve_column : loops->solve_band;
    int64_t width = b.columns == 1 ? 1 : (int64_t)BAND_VECTORS * loops->lanes;
    int64_t last = triangle == UPPER ? t.rows - 1 : 0, way = triangle == UPPER ? -1 : 1;
    struct source factors = source_of(t);
    for (int64_t first = 0; first < b.columns; first += width) {
        struct matrix part = columns_of(b, first, width);
        struct matrix band = {room, t.dtype, part.rows, width, width};
        if (part.columns < width) /* stray bits might be denormal, and slow */
            memset(room, 0, (size_t)(part.rows * width * size_of(t.dtype)));
        band = (struct matrix){element_of(band, last, 0), t.dtype, part.rows, part.columns,
                               way * width};
        matrix_copy(cpu, band, source_of(part));
        solve(room, element_of(t, last, last), way * factors.down, way * factors.across,
              (int)t.rows, triangle == UNIT_LOWER);
        matrix_copy(cpu, part, source_of(band));
    }
}

/* Halving leaves most of the work to products. OpenBLAS's solve is three times slower. */
static void solve_reals(struct matrix t, enum triangle triangle, struct matrix b)
{
    if (t.rows <= BAND_ROWS) {
        solve_in_bands(t, triangle, b);
        return;
    }
    int64_t half = ROUND_UP(t.rows / 2, BAND_ROWS / 2);
    const int64_t starts[] = {0, half}, sizes[] = {half, t.rows - half};
    int first = triangle == UPPER, second = !first;
    struct matrix x = rows_of(b, starts[first], sizes[first]);
    struct matrix rest = rows_of(b, starts[second], sizes[second]);
    solve_reals(block_of(t, starts[first], x.rows, starts[first], x.rows), triangle, x);
    multiply(rest, -1, block_of(t, starts[second], rest.rows, starts[first], x.rows), x, 1);
    solve_reals(block_of(t, starts[second], rest.rows, starts[second], rest.rows), triangle, rest);
}

void solve_triangle(struct matrix t, enum triangle triangle, struct matrix b)
{
    if (!is_complex(t.dtype)) {
        solve_reals(t, triangle, b);
        return;
    }
    const struct lapack *lapack = lapack_for(t.dtype);
    letter half = stored_half(t, triangle), diagonal = triangle == UNIT_LOWER ? "U" : "N";
    double complex one;
    set_number(&one, t.dtype, 1);
    if (b.columns == 1)
        lapack->trsv(half, operation(t), diagonal, INT(t.rows), MATRIX(t), b.at,
                     INT(source_of(b).down));
    else if (b.by_columns)
        lapack->trsm("L", half, operation(t), diagonal, INT(b.rows), INT(b.columns), &one,
                     MATRIX(t), MATRIX(b));
    else
        lapack->trsm("R", half, operation(transposed(t)), diagonal, INT(b.columns), INT(b.rows),
                     &one, MATRIX(t), MATRIX(b));
}
