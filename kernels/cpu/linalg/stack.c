/* Sharing a stack of matrices among the workers, and what each routine needs for one of them. */
#include "base/shape.h"
#include "kernels/cpu/linalg/loops.h"
#include "kernels/cpu/linalg/problem.h"
#include "kernels/cpu/split.h"

#include <math.h>

struct source problem_source(const struct problem *p, const rill_operand *operand, int64_t index)
{
    const rill_matrices *spec = p->spec;
    int64_t offset = operand->offset;
    for (size_t axis = spec->rank; axis-- > 0; index /= spec->dims[axis])
        offset += index % spec->dims[axis] * operand->strides[axis];
    return (struct source){(char *)p->buffers[operand->buffer] + offset * size_of(spec->dtype),
                           operand->strides[spec->rank], operand->strides[spec->rank + 1]};
}

/* ---- Faults ---- */

static rill_status fail_at(const struct problem *p, const char *what, const char *fault)
{
    const rill_matrices *spec = p->spec;
    if (!spec->rank)
        return rill_fail(RILL_ERR_INVALID, "the %s %s", what, fault);
    int64_t place[MAX_RANK], index = p->index;
    for (size_t axis = spec->rank; axis-- > 0; index /= spec->dims[axis])
        place[axis] = index % spec->dims[axis];
    return rill_fail(RILL_ERR_INVALID, "the %s at %s of the stack %s", what,
                     SHAPE_TEXT(((rill_shape){spec->rank, place})), fault);
}

rill_status problem_fail(const struct problem *p, const char *fault)
{
    return fail_at(p, "matrix", fault);
}

rill_status problem_load(const struct problem *p, const rill_operand *operand, struct matrix to,
                         double *largest)
{
    double own;
    largest = largest ? largest : &own;
    rill_status status =
        matrix_load(p->cpu, to, problem_source(p, operand, p->index),
                    p->spec->routine == RILL_ROUTINE_CHOLESKY ? LOWER_PART : WHOLE, largest);
    if (status || isfinite(*largest))
        return status;
    return fail_at(p, operand == &p->spec->a ? "matrix" : "right-hand side",
                   isnan(*largest) ? "holds a NaN" : "holds an infinity");
}

rill_status problem_store(const struct problem *p, struct matrix to, struct matrix from,
                          enum kept kept)
{
    double largest;
    rill_status status = matrix_load(p->cpu, to, source_of(from), kept, &largest);
    return status || isfinite(largest) ? status : problem_fail(p, OVERFLOWS);
}

/* ---- Scratch memory ---- */

rill_status scratch_bytes(struct problem *p, size_t bytes, void *pointer)
{
    void *at = p->room + p->used;
    bytes = ROUND_UP(bytes, CACHE_LINE);
    if (bytes <= ROOM_BYTES - p->used) {
        p->used += bytes;
    } else {
        rill_status status = p->cpu->host->borrow(p->cpu->device, bytes, &at);
        if (status)
            return status;
        p->borrowed[p->n_borrowed].at = at;
        p->borrowed[p->n_borrowed++].bytes = bytes;
    }
    memcpy(pointer, &at, sizeof at);
    return RILL_OK;
}

/* Long rows are an odd number of cache lines apart, so that they do not crowd a few sets of the
 * cache. Some of OpenBLAS's complex kernels read one stride past the end of a vector. */
rill_status scratch_matrix(struct problem *p, int64_t rows, int64_t columns, bool by_columns,
                           struct matrix *m)
{
    rill_dtype dtype = p->spec->dtype;
    int64_t size = size_of(dtype), lead = by_columns ? rows : columns, bytes;
    if (lead * size >= 16 * CACHE_LINE && lead < INT32_MAX - CACHE_LINE)
        lead = (ROUND_UP(lead * size, CACHE_LINE) | CACHE_LINE) / size;
    *m = (struct matrix){NULL, dtype, rows, columns, lead, by_columns};
    if (__builtin_mul_overflow((by_columns ? columns : rows) + 1, lead * size, &bytes))
        return problem_fail(p, "is too large to copy");
    return scratch_bytes(p, (size_t)bytes, &m->at);
}

/* ---- The stack ---- */

/* Least squares give theirs to a factorisation, so that a NaN in them is named as a solver's is. */
static rill_status check_right_sides(struct problem *p)
{
    const rill_matrices *spec = p->spec;
    if (!spec->columns || spec->routine < RILL_ROUTINE_QR)
        return RILL_OK;
    struct matrix b;
    rill_status status = scratch_matrix(p, spec->m, spec->columns, false, &b);
    return status ? status : problem_load(p, &spec->b, b, NULL);
}

static rill_status run_one(struct problem *p)
{
    static routine_fn *const routines[] = {
        [RILL_ROUTINE_CHOLESKY] = run_cholesky,
        [RILL_ROUTINE_SOLVE] = run_solve,
        [RILL_ROUTINE_SOLVE_TRIANGULAR] = run_solve_triangular,
        [RILL_ROUTINE_DET] = run_determinant,
        [RILL_ROUTINE_SLOGDET] = run_determinant,
        [RILL_ROUTINE_QR] = run_qr,
        [RILL_ROUTINE_EIGH] = run_eigh,
        [RILL_ROUTINE_EIG] = run_eig,
        [RILL_ROUTINE_SVD] = run_svd,
    };
    p->used = 0;
    rill_status status = check_right_sides(p);
    status = status ? status : routines[p->spec->routine](p);
    while (p->n_borrowed > 0) {
        p->n_borrowed--;
        p->cpu->host->give_back(p->cpu->device, p->borrowed[p->n_borrowed].at,
                                p->borrowed[p->n_borrowed].bytes);
    }
    return status;
}

static rill_status run_each(struct problem *p, int64_t end)
{
    rill_status status = RILL_OK;
    for (; !status && p->index < end; p->index++)
        status = run_one(p);
    return status;
}

/* The room is borrowed, since a small kernel runs on the stack of whichever thread made its op. */
static rill_status run_part(void *context, int64_t first, int64_t end)
{
    struct problem p = *(const struct problem *)context;
    void *room;
    rill_status status = p.cpu->host->borrow(p.cpu->device, ROOM_BYTES, &room);
    if (status)
        return status;
    p.room = room;
    p.index = first;
    status = is_tiny(p.spec) ? run_tiny(&p, end, run_one) : run_each(&p, end);
    p.cpu->host->give_back(p.cpu->device, room, ROOM_BYTES);
    return status;
}

rill_status cpu_linalg(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    const rill_matrices *spec = kernel->matrices;
    int64_t count = shape_count((rill_shape){spec->rank, spec->dims});
    /* A call of LAPACK costs as much as some hundreds of elements, and an element tens of moves. */
    int64_t elements = spec->m * (spec->n + spec->columns);
    int64_t length = is_tiny(spec) ? ROUND_UP(PART_ELEMENTS / 2 / elements, WIDEST_VECTOR / 4)
                                   : CEIL_DIV(PART_ELEMENTS / 8, elements + 256);
    return split_range(cpu, count, length, run_part, &(struct problem){cpu, spec, buffers});
}
