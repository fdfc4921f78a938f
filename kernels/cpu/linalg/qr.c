/* Householder QR. A tile is a band of whole columns, so each reflector is LAPACK's own, and Q has
 * the signs that its users expect. */
#include "kernels/cpu/linalg/lapack.h"
#include "kernels/cpu/linalg/problem.h"
#include "kernels/cpu/linalg/tiles.h"

/* The tiles are the panels, then any further columns of `a`, and then those of Q. */
struct qr {
    struct matrix a, q; /* by columns */
    struct matrix t;    /* the triangular factor of each panel's reflectors, side by side */
    struct matrix work; /* a row for each column of `a`, and then of Q */
    int64_t order;      /* the reflectors */
    int64_t tile, panels, first_of_q;
    int64_t further_tile; /* wider, if a matrix has few rows */
};

static int64_t first_column(const struct qr *qr, int64_t j)
{
    return j < qr->panels ? j * qr->tile : qr->order + (j - qr->panels) * qr->further_tile;
}

static struct matrix panel_of(const struct qr *qr, int64_t k)
{
    int64_t first = k * qr->tile;
    return block_of(qr->a, first, qr->a.rows, first, MIN(qr->tile, qr->order - first));
}

static rill_status factorise_panel(void *context, struct step step)
{
    const struct qr *qr = context;
    struct matrix panel = panel_of(qr, step.k), t = columns_of(qr->t, step.k * qr->tile, qr->tile);
    const struct lapack *lapack = lapack_for(t.dtype);
    /* The recursive routine spends a thin or small panel's time on calls and on packing. */
    bool is_plain = panel.columns <= 8 || panel.rows * panel.columns <= 1024;
    int info;
    (is_plain ? lapack->geqrt2 : lapack->geqrt3)(INT(panel.rows), INT(panel.columns), MATRIX(panel),
                                                 MATRIX(t), &info);
    return RILL_OK;
}

/* Apply panel k's reflectors, or their adjoint, to whole columns. */
static void reflect(const struct qr *qr, int64_t k, bool is_adjoint, struct matrix columns,
                    int64_t row_of_work)
{
    struct matrix v = panel_of(qr, k), t = columns_of(qr->t, k * qr->tile, qr->tile);
    struct matrix c = rows_of(columns, k * qr->tile, columns.rows);
    struct matrix work = rows_of(qr->work, row_of_work, c.columns);
    letter adjoint = is_complex(v.dtype) ? "C" : "T";
    lapack_for(v.dtype)->larfb("L", is_adjoint ? adjoint : "N", "F", "C", INT(c.rows),
                               INT(c.columns), INT(v.columns), MATRIX(v), MATRIX(t), MATRIX(c),
                               MATRIX(work), 1, 1, 1, 1);
}

static rill_status update(void *context, struct step step)
{
    const struct qr *qr = context;
    int64_t first = first_column(qr, step.j);
    reflect(qr, step.k, true, columns_of(qr->a, first, first_column(qr, step.j + 1) - first),
            first);
    return RILL_OK;
}

/* Panels after step.k would leave these columns of the identity as they are. */
static rill_status form_columns(void *context, struct step step)
{
    const struct qr *qr = context;
    int64_t first = (step.j - qr->first_of_q) * qr->tile;
    struct matrix q = columns_of(qr->q, first, qr->tile);
    matrix_zero(q);
    for (int64_t i = 0; i < q.columns; i++)
        set_number(element_of(q, first + i, i), q.dtype, 1);
    for (int64_t k = step.k; k >= 0; k--)
        reflect(qr, k, false, q, qr->a.columns + first);
    return RILL_OK;
}

static rill_status factorise(const struct cpu *cpu, struct qr *qr)
{
    int64_t of_q = CEIL_DIV(qr->q.columns, qr->tile);
    qr->panels = CEIL_DIV(qr->order, qr->tile);
    qr->further_tile = MAX(qr->tile, PART_ELEMENTS / 4 / qr->order);
    qr->first_of_q = qr->panels + CEIL_DIV(qr->a.columns - qr->order, qr->further_tile);
    struct graph g = {cpu, 1, qr->first_of_q + of_q,
                      qr->a.rows * (qr->a.columns + qr->q.columns) <= PART_ELEMENTS / 2};
    for (int64_t k = 0; !g.status && k < qr->panels; k++) {
        graph_add(&g, factorise_panel, qr, (struct step){k, 0, 1, k},
                  (rill_tile_task){"geqrt", PANEL});
        for (int64_t j = k + 1; j < qr->first_of_q; j++)
            graph_add(&g, update, qr, (struct step){k, 0, 1, j},
                      (rill_tile_task){
                          "larfb", j == k + 1 ? FEEDS_PANEL : BULK, {tiles_at(&g, 0, 1, k)}});
    }
    for (int64_t j = of_q; j-- > 0;) { /* the last take longest */
        int64_t k = MIN(j, qr->panels - 1);
        graph_add(&g, form_columns, qr, (struct step){k, 0, 1, qr->first_of_q + j},
                  (rill_tile_task){"orgqr", BULK, {{0, (size_t)k + 1}}});
    }
    return graph_finish(&g);
}

rill_status run_qr(struct problem *p)
{
    const rill_matrices *spec = p->spec;
    int64_t m = spec->m, n = spec->n, order = MIN(m, n);
    int64_t r_rows = spec->vectors == RILL_ALL_VECTORS ? m : order;
    int64_t q_columns = spec->vectors ? r_rows : 0;
    struct qr qr = {.order = order, .tile = order < 256 ? 32 : order < 1024 ? 64 : 128};
    int64_t width = MIN(qr.tile, order);
    rill_status status;
    if ((status = scratch_matrix(p, m, n, true, &qr.a)) ||
        (status = scratch_matrix(p, m, q_columns, true, &qr.q)) ||
        (status = scratch_matrix(p, width, order, true, &qr.t)) ||
        (status = scratch_matrix(p, n + q_columns, width, true, &qr.work)) ||
        (status = problem_load(p, &spec->a, qr.a, NULL)) || (status = factorise(p->cpu, &qr)))
        return status;
    struct matrix r = problem_result(p, q_columns > 0, spec->dtype, r_rows, n);
    status = problem_store(p, r, rows_of(qr.a, 0, r_rows), UPPER_PART);
    return status || !q_columns
               ? status
               : problem_store(p, problem_result(p, 0, spec->dtype, m, q_columns), qr.q, WHOLE);
}
