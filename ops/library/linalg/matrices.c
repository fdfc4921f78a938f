#include "ops/library/linalg/matrices.h"

#include <limits.h>

rill_status check_matrices(rill_scope *s, const rill_tensor *x)
{
    if (check_rank(s, x, 2, MAX_RANK))
        return RILL_ERR_INVALID;
    if (MAX(rows_of(x), columns_of(x)) > INT_MAX)
        return rill_fail(RILL_ERR_LIMIT,
                         "%s: shape %s: a matrix may have 2^31 - 1 rows and as many columns", s->op,
                         SHAPE_OF(x));
    return RILL_OK;
}

rill_status check_square(rill_scope *s, const rill_tensor *x)
{
    if (x->rank >= 2 && rows_of(x) != columns_of(x))
        return refuse(s, "the matrices of shape %s are not square", SHAPE_OF(x));
    return check_matrices(s, x);
}

rill_tensor *rounded_for(rill_scope *s, rill_tensor *y, rill_dtype dtype)
{
    return dtype_is(dtype, KIND_FLOAT) && dtype_is(y->dtype, KIND_FLOAT) ? F(astype, y, dtype) : y;
}

rill_tensor *identities(rill_scope *s, rill_dtype dtype, rill_shape shape)
{
    const int64_t *sizes = shape.dims + shape.rank - 2;
    /* Unlike an eye of floats, this can stay weak. */
    rill_tensor *identity = IF(F(eye, RILL_BOOL, sizes[0], sizes[1], 0), N(1), N(0));
    return F(broadcast_to, F(astype, identity, dtype), shape);
}

rill_tensor *scale_for(rill_scope *s, rill_tensor *sizes)
{
    double most = dtypes[sizes->dtype].bias - 1;
    rill_tensor *exponents = F(clip, F(floor, F(log2, sizes)), N(-most), N(most));
    rill_tensor *scales = F(pow, N(0.5), IF(F(greater, sizes, N(0)), exponents, N(0)));
    build_start(s, scales); /* so that they are not computed again for each element */
    return scales;
}
