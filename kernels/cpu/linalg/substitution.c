#include "kernels/cpu/linalg/substitution.h"

#include "kernels/cpu/linalg/loops.h"

rill_status system_load(struct problem *p, struct system *s)
{
    const rill_matrices *spec = p->spec;
    int64_t n = spec->n, tile = tile_size(n), down = CEIL_DIV(n, tile);
    *s = (struct system){.b = problem_result(p, 0, spec->dtype, n, spec->columns),
                         .tile = tile,
                         .b_tile = MAX(tile, ROUND_UP(PART_ELEMENTS / 4 / n, 64))};
    int64_t across = down + CEIL_DIV(spec->columns, s->b_tile);
    s->graph = (struct graph){p->cpu, down, across, down <= 2 && across <= down + 1};
    rill_status status = scratch_matrix(p, n, ROUND_UP(n, WIDEST_VECTOR / 4), false, &s->a);
    if (!status) /* whole vectors, for the loops of small matrices */
        matrix_zero(columns_of(s->a, n, s->a.columns));
    s->a.columns = n;
    status = status ? status : problem_load(p, &spec->a, s->a, &s->largest);
    return s->graph.status =
               status || !spec->columns ? status : problem_load(p, &spec->b, s->b, NULL);
}

struct matrix system_tiles(const struct system *s, int64_t i, int64_t rows, int64_t j)
{
    int64_t of_b = j - s->graph.down;
    return of_b < 0 ? block_of(s->a, i * s->tile, rows * s->tile, j * s->tile, s->tile)
                    : block_of(s->b, i * s->tile, rows * s->tile, of_b * s->b_tile, s->b_tile);
}

static rill_status update(void *context, struct step step)
{
    const struct system *s = context;
    multiply(system_tiles(s, step.i, step.rows, step.j), -1,
             system_tiles(s, step.i, step.rows, step.k), system_tiles(s, step.k, 1, step.j), 1);
    return RILL_OK;
}

void system_add_updates(struct system *s, int64_t k, int64_t j, int64_t first, int64_t end,
                        int32_t priority)
{
    struct graph *g = &s->graph;
    for (int64_t i = first, rows; i < end; i += rows) {
        rows = update_rows(i, end);
        graph_add(
            g, update, s, (struct step){k, i, rows, j},
            (rill_tile_task){"gemm", priority, {tiles_at(g, i, rows, k), tiles_at(g, k, 1, j)}});
    }
}

static rill_status solve_with(const struct system *s, struct step step, enum triangle triangle)
{
    solve_triangle(system_tiles(s, step.k, 1, step.k), triangle,
                   system_tiles(s, step.k, 1, step.j));
    return RILL_OK;
}

static rill_status solve_lower(void *context, struct step step)
{
    return solve_with(context, step, LOWER);
}

static rill_status solve_upper(void *context, struct step step)
{
    return solve_with(context, step, UPPER);
}

void system_add_substitution(struct system *s, enum triangle triangle)
{
    struct graph *g = &s->graph;
    bool is_upper = triangle == UPPER;
    for (int64_t done = 0; !g->status && done < g->down; done++) {
        int64_t k = is_upper ? g->down - 1 - done : done;
        for (int64_t j = g->down; j < g->across; j++) {
            graph_add(g, is_upper ? solve_upper : solve_lower, s, (struct step){k, k, 1, j},
                      (rill_tile_task){"trsm", BULK, {tiles_at(g, k, 1, k)}});
            system_add_updates(s, k, j, is_upper ? 0 : k + 1, is_upper ? k : g->down, BULK);
        }
    }
}

rill_status run_solve_triangular(struct problem *p)
{
    struct system s;
    if (system_load(p, &s))
        return s.graph.status;
    for (int64_t i = 0; i < s.a.rows; i++) {
        double pivot = size_at(s.a, i, i);
        if (is_overflowing(pivot, s.a.dtype))
            return problem_fail(p, OVERFLOWS);
        if (is_vanishing(pivot, s.a.dtype))
            return problem_fail(p, "is singular");
    }
    system_add_substitution(&s, LOWER);
    return graph_finish(&s.graph);
}
