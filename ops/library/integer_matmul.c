/* Products of small integers, as float32 products over depths that are short enough to be exact. */
#include "ops/library/matmul.h"
#include "ops/library/quantize.h"
#include "ops/library/quantized_kinds.h"
#include "ops/library/slices.h"
#include "ops/library/tiles.h"
#include "ops/library/views.h"

/* A tile's temporaries may have this many elements, or one for this many bytes of the operands and
 * the result if that is more. It is summed in a bounded number of steps, however deep it is. */
enum { TILE = 1 << 21, BYTES_PER_TEMPORARY = 16, MOST_STEPS = 16 };

/* The matrices have two axes or more. A step of the sum takes `parts` stretches of `depth`. */
struct factors {
    rill_tensor *a, *b, *a_zero, *b_zero;
    int64_t depth, parts;
};

/* `count` stretches of `depth` from `start`, along one of the last two axes of q - zero_point. If
 * there are several, they lie along a new axis before those. */
static rill_tensor *stretches(rill_scope *s, rill_tensor *q, rill_tensor *zero_point, size_t back,
                              int64_t start, int64_t count, int64_t depth)
{
    if (is_error(q))
        return q;
    size_t axis = q->rank - back;
    rill_tensor *x = centered(s, between(s, q, axis, start, start + count * depth), zero_point);
    if (count == 1 || is_error(x))
        return x;
    rill_dims dims;
    resized(&dims, tensor_shape(x), axis, count);
    dims.at[dims.rank++] = back == 1 ? depth : x->dims[axis + 1];
    dims.at[axis + 1] = depth;
    x = F(reshape, x, dims_shape(&dims));
    return back == 1 ? F(moveaxis, x, RILL_AXES(-2), RILL_AXES(-3)) : x;
}

static rill_tensor *product_tile(rill_scope *s, const struct tile *tile, const void *context)
{
    const struct factors *of = context;
    rill_tensor *a = tile_delay(s, tile, tile_of(s, of->a, tile, 1)),
                *a_zero = tile_of(s, of->a_zero, tile, 1);
    rill_tensor *b = tile_delay(s, tile, tile_of(s, of->b, tile, 2)),
                *b_zero = tile_of(s, of->b_zero, tile, 2);
    rill_tensor *total = NULL;
    size_t kept = s->count;
    for (int64_t done = 0, k = of->a->dims[of->a->rank - 1]; done < k;) {
        int64_t depth = MIN(of->depth, k - done), count = MIN(of->parts, (k - done) / depth);
        total = total ? tile_finish(s, kept, total) : NULL;
        rill_tensor *y = F(matmul, stretches(s, a, a_zero, 1, done, count, depth),
                           stretches(s, b, b_zero, 2, done, count, depth));
        y = F(astype, y, RILL_INT32);
        y = count > 1 ? F(astype, F(sum, y, RILL_AXES(-3), false), RILL_INT32) : y;
        total = total ? ADD(total, y) : y;
        done += count * depth;
    }
    return total;
}

/* How many of x's matrices a tile reads. */
static double matrices_in(const rill_tensor *x, rill_shape size)
{
    double count = 1;
    for (size_t back = 3; back <= x->rank; back++)
        count *= (double)MIN(x->dims[x->rank - back], size.dims[size.rank - back]);
    return count;
}

static double product_footprint(rill_shape size, const void *context)
{
    const struct factors *of = context;
    double lines = matrices_in(of->a, size) * (double)size.dims[size.rank - 2] +
                   matrices_in(of->b, size) * (double)size.dims[size.rank - 1];
    double partial_sums = of->parts > 1 ? (double)shape_count(size) : 0;
    return (double)of->parts * (lines * (double)of->depth + partial_sums);
}

void decompose_integer_matmul(rill_scope *s, const struct operation *op,
                              rill_tensor *const operands[], rill_tensor *results[])
{
    rill_tensor *in[QUANTIZED_PLACES];
    quantized_places(op, operands, in);
    struct factors of = {in[0], in[1], in[2], in[3]};
    rill_shape shape = tensor_shape(*results);
    int64_t k = of.a->dims[of.a->rank - 1];
    of.depth = MIN(exact_depth(of.a, of.a_zero, of.b, of.b_zero), k);
    of.parts = shape.rank < MAX_RANK ? CEIL_DIV(k, of.depth * MOST_STEPS) : 1;
    double bytes =
        (double)tensor_count(of.a) + (double)tensor_count(of.b) + 4 * (double)shape_count(shape);
    rill_dims size;
    tile_size_within(shape, fmax(bytes / BYTES_PER_TEMPORARY, TILE), product_footprint, &of, &size);
    *results = tiled(s, RILL_INT32, shape, &size, product_tile, &of);
}

/* There is one for each row or column of `matrices`, or fewer. */
static rill_status check_zero_shape(rill_scope *s, const char *role, const rill_tensor *zero_point,
                                    const rill_tensor *matrices, size_t back)
{
    rill_dims room;
    rill_shape lines = resized(&room, tensor_shape(matrices), matrices->rank - back, 1);
    return zero_point ? check_broadcasts_to(s, role, zero_point, lines) : RILL_OK;
}

rill_tensor *rill_integer_matmul(rill_scope *s, rill_tensor *a, rill_tensor *a_zero, rill_tensor *b,
                                 rill_tensor *b_zero)
{
    rill_dims dims, matrices;
    if (OP_BEGIN(s, integer_matmul, a, a_zero ? a_zero : a, b, b_zero ? b_zero : b) ||
        check_factor(s, "a_zero", a, a_zero) || check_factor(s, "b_zero", b, b_zero) ||
        check_product_shape(s, a, b, &dims))
        return op_fail(s);
    a = a->rank == 1 ? F(expand_dims, a, 0) : a;
    b = b->rank == 1 ? F(expand_dims, b, 1) : b;
    if (is_error(a) || is_error(b))
        return op_end(s, is_error(a) ? a : b);
    if (check_zero_shape(s, "a_zero", a_zero, a, 1) ||
        check_zero_shape(s, "b_zero", b_zero, b, 2) || check_product_shape(s, a, b, &matrices))
        return op_fail(s);
    rill_shape shape = dims_shape(&dims);
    if (a->dims[a->rank - 1] == 0 || shape_count(shape) == 0)
        return op_end(s, build_constant(s, RILL_INT32, shape, 0));
    rill_tensor *in[] = {as_factor(s, a, a->dtype), as_factor(s, b, b->dtype),
                         zero_point_for_kernel(s, a_zero, a->dtype),
                         zero_point_for_kernel(s, b_zero, b->dtype)};
    rill_tensor *y = quantized_kernel(s, (struct operation){.kind = RILL_KERNEL_INTEGER_MATMUL},
                                      RILL_INT32, dims_shape(&matrices), in);
    return op_end(s, F(reshape, y, shape));
}
