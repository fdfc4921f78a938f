/* Cholesky's factorisation, right-looking, in place in the result. */
#include "kernels/cpu/linalg/problem.h"
#include "kernels/cpu/linalg/products.h"
#include "kernels/cpu/linalg/tiles.h"

struct cholesky {
    const struct problem *problem;
    struct matrix l;
    int64_t tile;
};

static struct matrix tiles_of(const struct cholesky *c, int64_t i, int64_t rows, int64_t j)
{
    return block_of(c->l, i * c->tile, rows * c->tile, j * c->tile, c->tile);
}

/* A pivot is what is left of an element of the diagonal. A NaN fails too. */
static bool are_pivots_sound(const struct cholesky *c, struct matrix tile, int64_t first)
{
    const struct problem *p = c->problem;
    struct source a = problem_source(p, &p->spec->a, p->index);
    for (int64_t i = 0; i < tile.rows; i++) {
        const char *given = a.at + (first + i) * (a.down + a.across) * size_of(tile.dtype);
        double root = creal(number_at(element_of(tile, i, i), tile.dtype));
        if (!(root > 0) || is_noise(root, creal(number_at(given, tile.dtype)) / root, tile.dtype))
            return false;
    }
    return true;
}

/* To LAPACK, the rows of L are the columns of U. */
static rill_status factorise(void *context, struct step step)
{
    const struct cholesky *c = context;
    struct matrix tile = tiles_of(c, step.k, 1, step.k);
    int info;
    lapack_for(tile.dtype)->potrf("U", INT(tile.rows), MATRIX(tile), &info, 1);
    matrix_zero_above_diagonal(tile);
    return info || !are_pivots_sound(c, tile, step.k * c->tile)
               ? problem_fail(c->problem, "is not positive definite")
               : RILL_OK;
}

static rill_status solve(void *context, struct step step)
{
    const struct cholesky *c = context;
    solve_triangle(conjugated(tiles_of(c, step.k, 1, step.k)), LOWER,
                   transposed(tiles_of(c, step.i, step.rows, step.k)));
    return RILL_OK;
}

/* From the diagonal it goes in strips, which skip most of what lies above that. */
static rill_status update(void *context, struct step step)
{
    enum { STRIP = 64 };
    const struct cholesky *c = context;
    struct matrix to = tiles_of(c, step.i, step.rows, step.j);
    struct matrix a = tiles_of(c, step.i, step.rows, step.k);
    struct matrix b = conjugated(transposed(tiles_of(c, step.j, 1, step.k)));
    int64_t width = step.i == step.j ? STRIP : to.columns;
    for (int64_t at = 0; at < to.columns; at += width)
        multiply(block_of(to, at, to.rows, at, width), -1, rows_of(a, at, a.rows),
                 columns_of(b, at, width), 1);
    return RILL_OK;
}

/* What leads to the next panel goes a tile at a time, which shortens the critical path. */
static void add_step(struct graph *g, struct cholesky *c, int64_t k)
{
    graph_add(g, factorise, c, (struct step){k, k, 1, k}, (rill_tile_task){"potrf", PANEL});
    for (int64_t i = k + 1; i < g->down; i++)
        graph_add(g, solve, c, (struct step){k, i, 1, k},
                  (rill_tile_task){"trsm", FEEDS_PANEL, {tiles_at(g, k, 1, k)}});
    for (int64_t j = k + 1; j < g->down; j++) {
        int32_t priority = j == k + 1 ? FEEDS_PANEL : BULK;
        for (int64_t i = j, rows; i < g->down; i += rows) {
            rows = priority == BULK ? update_rows(i, g->down) : 1;
            graph_add(g, update, c, (struct step){k, i, rows, j},
                      (rill_tile_task){
                          "gemm", priority, {tiles_at(g, i, rows, k), tiles_at(g, j, 1, k)}});
        }
    }
}

rill_status run_cholesky(struct problem *p)
{
    int64_t n = p->spec->n;
    struct cholesky c = {p, problem_result(p, 0, p->spec->dtype, n, n), tile_size(n)};
    int64_t tiles = CEIL_DIV(n, c.tile);
    struct graph g = {p->cpu, tiles, tiles, tiles <= 2, problem_load(p, &p->spec->a, c.l, NULL)};
    for (int64_t k = 0; !g.status && k < tiles; k++)
        add_step(&g, &c, k);
    return graph_finish(&g);
}
