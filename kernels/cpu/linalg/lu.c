/* LU with partial pivoting, right-looking, for solves and determinants. The right-hand sides are
 * further columns, so they are swapped and reduced along with the matrix. */
#include "kernels/cpu/linalg/loops.h"
#include "kernels/cpu/linalg/substitution.h"

#include <math.h>

struct lu {
    struct system system;
    const struct cpu *cpu;
    struct matrix panel; /* room for one, by columns */
    int *pivots;         /* the row that each changed places with */
};

/* LAPACK would spend most of its time on calls. */
static bool is_small(struct matrix a)
{
    return a.rows <= SMALL_ORDER && !is_complex(a.dtype);
}

/* OpenBLAS's own getrf gives NaNs after a pivot whose reciprocal overflows, and getrf2 does not. */
static rill_status factorise_panel(void *context, struct step step)
{
    const struct lu *lu = context;
    struct matrix tiles = system_tiles(&lu->system, step.k, step.rows, step.k);
    if (is_small(lu->system.a)) {
        real_loops(lu->cpu, tiles.dtype)
            ->factorise(tiles.at, (int)tiles.rows, (int)tiles.lead, lu->pivots);
        return RILL_OK;
    }
    struct matrix panel = block_of(lu->panel, 0, tiles.rows, 0, tiles.columns);
    int first = (int)(step.k * lu->system.tile), *pivots = lu->pivots + first, info;
    matrix_copy(lu->cpu, panel, source_of(tiles));
    lapack_for(panel.dtype)
        ->getrf2(INT(panel.rows), INT(panel.columns), MATRIX(panel), pivots, &info);
    matrix_copy(lu->cpu, tiles, source_of(panel));
    for (int64_t i = 0; i < panel.columns; i++)
        pivots[i] += first - 1;
    return RILL_OK;
}

/* Make the swaps of the pivots from `first` up to `end`, in some whole columns. */
static void swap_rows(const struct lu *lu, struct matrix m, int64_t first, int64_t end)
{
    const struct real_loops *loops = real_loops(lu->cpu, m.dtype);
    for (int64_t i = first; i < MIN(end, m.rows); i++)
        if (lu->pivots[i] != i)
            loops->swap(element_of(m, i, 0), element_of(m, lu->pivots[i], 0),
                        m.columns << is_complex(m.dtype));
}

static rill_status swap_and_solve(void *context, struct step step)
{
    const struct lu *lu = context;
    const struct system *s = &lu->system;
    swap_rows(lu, system_tiles(s, 0, s->graph.down, step.j), step.k * s->tile,
              (step.k + 1) * s->tile);
    solve_triangle(system_tiles(s, step.k, 1, step.k), UNIT_LOWER,
                   system_tiles(s, step.k, 1, step.j));
    return RILL_OK;
}

static void add_step(struct lu *lu, int64_t k)
{
    struct graph *g = &lu->system.graph;
    int64_t rows = g->down - k;
    graph_add(g, factorise_panel, lu, (struct step){k, k, rows, k},
              (rill_tile_task){"getrf", PANEL});
    for (int64_t j = k + 1; j < g->across; j++) {
        int32_t priority = j == k + 1 ? FEEDS_PANEL : BULK;
        graph_add(g, swap_and_solve, lu, (struct step){k, k, rows, j},
                  (rill_tile_task){"trsm", priority, {tiles_at(g, k, 1, k)}});
        system_add_updates(&lu->system, k, j, k + 1, g->down, priority);
    }
}

/* Then the graph is to be finished. */
static void add_factorisation(struct problem *p, struct lu *lu)
{
    struct system *s = &lu->system;
    rill_status status = system_load(p, s);
    lu->cpu = p->cpu;
    if (!status && !is_small(s->a))
        status = scratch_matrix(p, s->a.rows, MIN(s->tile, s->a.rows), true, &lu->panel);
    s->graph.status =
        status ? status : scratch_bytes(p, (size_t)s->a.rows * sizeof(int), &lu->pivots);
    for (int64_t k = 0; !s->graph.status && k < s->graph.down; k++)
        add_step(lu, k);
}

/* ---- What the pivots tell ---- */

/* Where a row was before the swaps from `first` up to `end`. */
static int64_t row_before(const struct lu *lu, int64_t row, int64_t first, int64_t end)
{
    for (int64_t i = end; i-- > first;)
        row = row == i ? lu->pivots[i] : row == lu->pivots[i] ? i : row;
    return row;
}

/* The sizes of all that was taken from pivot k. A panel keeps the order that its rows had in its
 * own step, so the later swaps are undone on the way. */
static double terms_of_pivot(const struct lu *lu, int64_t k)
{
    const struct system *s = &lu->system;
    double sum = 0;
    for (int64_t first = k / s->tile * s->tile, row = k; first >= 0; first -= s->tile) {
        int64_t end = MIN(first + s->tile, k + 1);
        for (int64_t j = first; j < MIN(end, k); j++)
            sum += size_at(s->a, row, j) * size_at(s->a, j, k);
        row = row_before(lu, row, first, end);
    }
    return sum;
}

static bool has_twin(struct source a, rill_dtype dtype, int64_t n, int64_t row)
{
    int64_t down = a.down * size_of(dtype), across = a.across * size_of(dtype);
    for (int64_t other = 0; other < n; other++) {
        int64_t j = 0;
        while (other != row && j < n &&
               number_at(a.at + other * down + j * across, dtype) ==
                   number_at(a.at + row * down + j * across, dtype))
            j++;
        if (j == n)
            return true;
    }
    return false;
}

/* A repeated row or column is the commonest way to be singular. Its pivot is rounding error too,
 * but later steps may have magnified that. */
static bool is_repeated(const struct problem *p, const struct lu *lu, int64_t k)
{
    struct source a = problem_source(p, &p->spec->a, p->index);
    return has_twin(a, p->spec->dtype, p->spec->n, row_before(lu, k, 0, k + 1)) ||
           has_twin(turned(a), p->spec->dtype, p->spec->n, k);
}

static rill_status check_pivots(const struct problem *p, const struct lu *lu, bool may_be_singular)
{
    enum { MARGIN = 64 }; /* for the growth of elements, and of errors */
    const struct system *s = &lu->system;
    rill_dtype dtype = s->a.dtype;
    double least = INFINITY;
    int64_t weakest = -1;
    for (int64_t k = 0; k < s->a.rows; k++) {
        double pivot = size_at(s->a, k, k);
        if (is_overflowing(pivot, dtype))
            return problem_fail(p, OVERFLOWS);
        if (may_be_singular)
            continue;
        bool is_suspect = is_noise(pivot / MARGIN, s->largest * (double)(k + 1), dtype);
        if (is_vanishing(pivot, dtype) ||
            (is_suspect && is_noise(pivot, terms_of_pivot(lu, k), dtype)))
            return problem_fail(p, "is singular");
        if (is_suspect && pivot < least) {
            least = pivot;
            weakest = k;
        }
    }
    return weakest >= 0 && is_repeated(p, lu, weakest) ? problem_fail(p, "is singular") : RILL_OK;
}

rill_status run_solve(struct problem *p)
{
    struct lu lu;
    add_factorisation(p, &lu);
    system_add_substitution(&lu.system, UPPER);
    rill_status status = graph_finish(&lu.system.graph);
    return status ? status : check_pivots(p, &lu, false);
}

/* Move a power of two out of `x`, so that a product of such numbers stays in range. */
static double complex normalised(double complex x, int64_t *exponent)
{
    int own;
    frexp(fmax(fabs(creal(x)), fabs(cimag(x))), &own);
    *exponent += own;
    return __builtin_complex(ldexp(creal(x), -own), ldexp(cimag(x), -own));
}

rill_status run_determinant(struct problem *p)
{
    struct lu lu;
    add_factorisation(p, &lu);
    rill_status status = graph_finish(&lu.system.graph);
    if (status || (status = check_pivots(p, &lu, true)))
        return status;
    struct matrix a = lu.system.a;
    double complex product = 1;
    int64_t exponent = 0;
    for (int64_t k = 0; k < a.rows; k++) {
        double complex pivot = normalised(number_at(element_of(a, k, k), a.dtype), &exponent);
        product = normalised(product * (lu.pivots[k] == k ? pivot : -pivot), &exponent);
    }
    double size = cabs(product), power = (double)exponent;
    void *first = problem_result(p, 0, a.dtype, 1, 1).at;
    if (p->spec->routine == RILL_ROUTINE_SLOGDET) {
        rill_dtype real = dtype_real(a.dtype);
        set_number(first, a.dtype, size ? product / size : 0);
        set_number(problem_result(p, 1, real, 1, 1).at, real, log(2 * size) + (power - 1) * M_LN2);
    } else {
        set_number(first, a.dtype,
                   size ? __builtin_complex(scalbln(creal(product), exponent),
                                            scalbln(cimag(product), exponent))
                        : 0);
    }
    return RILL_OK;
}
