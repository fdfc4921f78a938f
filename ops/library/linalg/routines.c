#include "ops/library/linalg/routines.h"

#include "ops/remake.h"

#include <float.h>

/* The sizes of results, for an `a` of M x N and a `b` of M x COLUMNS. K is the lesser of M and N.
 * LEFT and RIGHT count the vectors on each side: K of them, or else M and N. */
enum size { NO_AXIS, M, N, K, LEFT, RIGHT, COLUMNS, N_SIZES };

struct result {
    enum gives gives;
    enum size rows, columns;
    bool is_vectors;
    double if_empty; /* the value of a number, for a matrix with no elements */
};

/* clang-format off */
static const struct {
    size_t n;
    struct result at[MOST_FACTORS];
} results_of[] = {
    [RILL_ROUTINE_CHOLESKY]         = {1, {{GIVES_SAME, N, N}}},
    [RILL_ROUTINE_SOLVE]            = {1, {{GIVES_SAME, N, COLUMNS}}},
    [RILL_ROUTINE_SOLVE_TRIANGULAR] = {1, {{GIVES_SAME, N, COLUMNS}}},
    [RILL_ROUTINE_DET]              = {1, {{GIVES_SAME, .if_empty = 1}}},
    [RILL_ROUTINE_SLOGDET]          = {2, {{GIVES_SAME, .if_empty = 1}, {GIVES_REAL}}},
    [RILL_ROUTINE_QR]               = {2, {{GIVES_SAME, M, LEFT, true}, {GIVES_SAME, LEFT, N}}},
    [RILL_ROUTINE_EIGH]             = {2, {{GIVES_REAL, N}, {GIVES_SAME, N, N, true}}},
    [RILL_ROUTINE_EIG]              = {2, {{GIVES_COMPLEX, N}, {GIVES_COMPLEX, N, N, true}}},
    [RILL_ROUTINE_SVD]              = {3, {{GIVES_SAME, M, LEFT, true}, {GIVES_REAL, K},
                                           {GIVES_SAME, RIGHT, N, true}}},
};
/* clang-format on */

static rill_dtype dtype_of(const struct result *result, rill_dtype dtype)
{
    return result->gives == GIVES_REAL      ? dtype_real(dtype)
           : result->gives == GIVES_COMPLEX ? dtype_promote(dtype, RILL_COMPLEX64)
                                            : dtype;
}

static rill_shape shape_of(const struct result *result, rill_vectors vectors, const rill_tensor *a,
                           const rill_tensor *b, rill_dims *room)
{
    int64_t m = rows_of(a), n = columns_of(a), k = MIN(m, n);
    bool has_all = vectors == RILL_ALL_VECTORS;
    const int64_t sizes[N_SIZES] = {[M] = m,
                                    [N] = n,
                                    [K] = k,
                                    [LEFT] = has_all ? m : k,
                                    [RIGHT] = has_all ? n : k,
                                    [COLUMNS] = b ? columns_of(b) : 0};
    dims_set(room, stack_of(a));
    if (result->rows)
        room->at[room->rank++] = sizes[result->rows];
    if (result->columns)
        room->at[room->rank++] = sizes[result->columns];
    return dims_shape(room);
}

/* Any orthonormal vectors are those of an empty matrix. */
static rill_tensor *result_of_nothing(rill_scope *s, const struct result *result, rill_dtype dtype,
                                      rill_shape shape)
{
    return result->is_vectors && shape_count(shape)
               ? identities(s, dtype, shape)
               : build_constant(s, dtype, shape, result->if_empty);
}

static struct factors with_shared_error(struct factors f)
{
    rill_tensor *error = first_error(f.at, f.n);
    for (size_t i = 0; error && i < f.n; i++)
        f.at[i] = error;
    return f;
}

/* Blanks for the kernel; or the results themselves, if it is not needed. */
static struct factors first_draft(rill_scope *s, rill_routine routine, rill_vectors vectors,
                                  rill_tensor *a, rill_tensor *b, bool is_empty)
{
    struct factors f = {0};
    rill_tensor *error = first_error(TENSORS(a, b ? b : a));
    for (size_t i = 0; i < results_of[routine].n; i++) {
        const struct result *result = &results_of[routine].at[i];
        if (result->is_vectors && vectors == RILL_NO_VECTORS)
            continue;
        rill_dims room;
        rill_dtype dtype = dtype_of(result, a->dtype);
        rill_shape shape = error ? RILL_SHAPE_SCALAR : shape_of(result, vectors, a, b, &room);
        f.at[f.n++] = error                   ? error
                      : check_shape(s, shape) ? scope_fail(s)
                      : is_empty              ? result_of_nothing(s, result, dtype, shape)
                                              : build_blank(s, dtype, shape);
    }
    return with_shared_error(f);
}

static rill_tensor *as_operand(rill_scope *s, rill_tensor *x)
{
    return build_portable(s, build_stored(s, x), s->device);
}

static struct factors run_strong(rill_scope *s, rill_routine routine, rill_vectors vectors,
                                 rill_tensor *a, rill_tensor *b)
{
    bool is_empty = !tensor_count(a) || (b && !tensor_count(b));
    rill_tensor *operands[] = {as_operand(s, a), b ? as_operand(s, b) : NULL};
    struct factors f = first_draft(s, routine, vectors, operands[0], operands[1], is_empty);
    if (is_empty || first_error(f.at, f.n))
        return f;
    struct operation op = {s->op, RILL_KERNEL_LINALG, .routine = routine, .vectors = vectors};
    build_several(s, &op, operands, b ? 2 : 1, f.at, f.n);
    return with_shared_error(f);
}

/* Weak operands are computed in float64, and give weak results; see weak.h. */
static struct factors run_weak(rill_scope *s, rill_routine routine, rill_vectors vectors,
                               rill_tensor *a, rill_tensor *b)
{
    rill_dtype wide = dtype_promote(a->dtype, RILL_FLOAT64);
    struct factors f =
        run_strong(s, routine, vectors, build_cast(s, a, wide), b ? build_cast(s, b, wide) : NULL);
    for (size_t i = 0; i < f.n; i++) {
        rill_dtype narrow = dtype_is(f.at[i]->dtype, KIND_COMPLEX) ? RILL_COMPLEX64 : RILL_FLOAT32;
        f.at[i] = weak_narrowed(s, f.at[i], narrow, (struct bounds){DBL_TRUE_MIN, DBL_MAX});
    }
    return with_shared_error(f);
}

struct factors run_routine(rill_scope *s, rill_routine routine, rill_vectors vectors,
                           rill_tensor *a, rill_tensor *b)
{
    bool are_weak = is_weak(a) && tensor_count(a) && (!b || (is_weak(b) && tensor_count(b)));
    return are_weak ? run_weak(s, routine, vectors, a, b) : run_strong(s, routine, vectors, a, b);
}
