/* Products of floats with weights that are quantized in blocks and packed into bytes. The weights
 * become floats a tile at a time.
 *
 * Putting a byte's values side by side would be slow. So the weights are unpacked as planes: the
 * first value of every byte, the second, and so on. Each plane meets its own columns of the floats.
 */
#include "ops/library/matmul.h"
#include "ops/library/quantized_kinds.h"
#include "ops/library/slices.h"
#include "ops/library/tiles.h"
#include "ops/library/views.h"
#include "ops/weak.h"

/* A tile may have this many bytes of weights, or this share of them all if that is more. */
enum { TILE = 1 << 19, MOST_TILES = 32 };

enum { FLOATS, PACKED, SCALES, ZERO_POINTS, N_OPERANDS };

struct parameters {
    int bits;
    int64_t depth; /* K */
    bool has_zero_points;
    bool transposed; /* it is [..., N] times the weights, as the gradient needs */
};

/* ---- The decomposition ---- */

enum { MOST_PLANES = 4 };

struct blocks {
    rill_tensor *x[MOST_PLANES]; /* the columns for each plane; all of them, if it is transposed */
    rill_tensor *packed, *scales, *zero_points;
    int bits, planes;
};

/* One of the values in each byte. Processors have no vector shift of bytes, so it is scaled. */
static rill_tensor *unpacked(rill_scope *s, rill_tensor *bytes, int bits, int plane,
                             rill_dtype dtype)
{
    int shift = bits * plane;
    bytes = bits < 8 ? F(bitwise_and, bytes, N(((1 << bits) - 1) << shift)) : bytes;
    return shift ? MUL(F(astype, bytes, dtype), N(ldexp(1, -shift))) : F(astype, bytes, dtype);
}

/* A box of blocks: their bytes, and their scales and zero points as [rows, blocks, 1]. */
struct box {
    rill_tensor *packed, *scales, *zero_points;
    int64_t rows;
};

static struct box box_of(rill_scope *s, const struct blocks *of, struct cut rows, struct cut blocks)
{
    rill_dtype dtype = of->x[0]->dtype;
    rill_tensor *zero = of->zero_points ? sliced(s, of->zero_points, rows) : NULL;
    if (zero && zero->dtype == RILL_UINT8) {
        rill_tensor *planes[MOST_PLANES];
        for (int i = 0; i < of->planes; i++)
            planes[i] = unpacked(s, zero, of->bits, i, dtype);
        zero = F(reshape, F(stack, planes, (size_t)of->planes, -1), RILL_SHAPE(rows.length, -1));
    }
    rill_tensor *scales = sliced(s, sliced(s, of->scales, rows), blocks);
    return (struct box){
        sliced(s, sliced(s, of->packed, rows), blocks),
        F(expand_dims, F(astype, scales, dtype), -1),
        zero ? F(expand_dims, F(astype, sliced(s, zero, blocks), dtype), -1)
             : N(ldexp(1, of->bits - 1)),
        rows.length,
    };
}

/* As [rows, blocks * bytes]. */
static rill_tensor *plane_of(rill_scope *s, const struct blocks *of, const struct box *box,
                             int plane)
{
    rill_tensor *q = unpacked(s, box->packed, of->bits, plane, of->x[0]->dtype);
    return F(reshape, MUL(SUB(q, box->zero_points), box->scales), RILL_SHAPE(box->rows, -1));
}

/* Of the result, [M, N]. Only N is ever cut. */
static rill_tensor *product_tile(rill_scope *s, const struct tile *tile, const void *context)
{
    const struct blocks *of = context;
    struct box box = box_of(s, of, (struct cut){0, tile->start[1], tile->size.at[1], 1},
                            (struct cut){1, 0, of->packed->dims[1], 1});
    box.scales = tile_delay(s, tile, box.scales);
    rill_tensor *total = NULL;
    size_t kept = s->count;
    for (int i = 0; i < of->planes; i++) {
        total = total ? tile_finish(s, kept, total) : NULL;
        rill_tensor *weights = between(s, plane_of(s, of, &box, i), 1, 0, of->x[i]->dims[1]);
        rill_tensor *y = F(matmul, of->x[i], F(matrix_transpose, weights));
        total = total ? ADD(total, y) : y;
    }
    return total;
}

static double product_footprint(rill_shape size, const void *context)
{
    const struct blocks *of = context;
    return (double)size.dims[1] * (double)span(tensor_shape(of->packed), 1, 3);
}

/* Of the transposed product, [M, B, bytes, planes]. Only B is ever cut. */
static rill_tensor *transposed_tile(rill_scope *s, const struct tile *tile, const void *context)
{
    const struct blocks *of = context;
    struct box box = box_of(s, of, (struct cut){0, 0, of->packed->dims[0], 1},
                            (struct cut){1, tile->start[1], tile->size.at[1], 1});
    box.scales = tile_delay(s, tile, box.scales);
    rill_tensor *planes[MOST_PLANES];
    for (int i = 0; i < of->planes; i++) {
        size_t kept = s->count;
        planes[i] = tile_finish(s, kept, F(matmul, of->x[0], plane_of(s, of, &box, i)));
    }
    return F(reshape, F(stack, planes, (size_t)of->planes, -1), dims_shape(&tile->size));
}

static double transposed_footprint(rill_shape size, const void *context)
{
    const struct blocks *of = context;
    return (double)size.dims[1] * (double)(of->packed->dims[0] * of->packed->dims[2]);
}

/* The floats are a matrix, of a dtype that is computed in. Nothing is empty. */
static rill_tensor *decomposed(rill_scope *s, rill_tensor *const in[], const struct parameters *p)
{
    rill_tensor *x = in[FLOATS];
    struct blocks of = {{x}, in[PACKED], in[SCALES], in[ZERO_POINTS], p->bits, 8 / p->bits};
    const int64_t *dims = of.packed->dims;
    double most = fmax((double)tensor_count(of.packed) / MOST_TILES, TILE);
    rill_dims size;
    if (p->transposed) {
        rill_shape shape = RILL_SHAPE(x->dims[0], dims[1], dims[2], of.planes);
        tile_size_within(shape, most, transposed_footprint, &of, &size);
        rill_tensor *y = tiled(s, x->dtype, shape, &size, transposed_tile, &of);
        return between(s, F(reshape, y, RILL_SHAPE(x->dims[0], -1)), 1, 0, p->depth);
    }
    for (int i = 0; i < of.planes; i++)
        if (is_error(of.x[i] = as_factor(s, F(slice, x, 1, MIN(i, p->depth), RILL_OPEN, of.planes),
                                         x->dtype)))
            return of.x[i];
    rill_shape shape = RILL_SHAPE(x->dims[0], dims[0]);
    tile_size_within(shape, most, product_footprint, &of, &size);
    return tiled(s, x->dtype, shape, &size, product_tile, &of);
}

void decompose_block_matmul(rill_scope *s, const struct operation *op,
                            rill_tensor *const operands[], rill_tensor *results[])
{
    rill_tensor *in[QUANTIZED_PLACES];
    quantized_places(op, operands, in);
    *results = decomposed(s, in, &(struct parameters){(int)op->weight_bits, in[FLOATS]->dims[1]});
}

/* ---- The op and its gradient ---- */

/* `x` is the floats, as decomposed() takes them. Only the gradient is no kernel of its own. */
static rill_tensor *multiplied(rill_scope *s, rill_tensor *x, rill_tensor *const given[],
                               const struct parameters *p)
{
    if (is_error(x))
        return x;
    rill_tensor *in[] = {x, given[PACKED], given[SCALES], given[ZERO_POINTS]};
    if (p->transposed) {
        s->origin.is_unpacking = true;
        x = decomposed(s, in, p);
        s->origin.is_unpacking = false;
        return x;
    }
    for (size_t i = SCALES; i <= ZERO_POINTS; i++)
        in[i] = in[i] && is_weak(in[i]) ? F(astype, in[i], x->dtype) : in[i];
    struct operation op = {.kind = RILL_KERNEL_BLOCK_MATMUL, .weight_bits = (uint64_t)p->bits};
    return quantized_kernel(s, op, x->dtype, RILL_SHAPE(x->dims[0], given[PACKED]->dims[0]), in);
}

static gradient_fn block_gradient;

/* The zero points may be NULL. */
static rill_tensor *block_product(rill_scope *s, rill_tensor *const in[], struct parameters p)
{
    rill_tensor *x = in[FLOATS], *y;
    if (is_error(x))
        return x;
    rill_dims room;
    rill_shape shape =
        resized(&room, tensor_shape(x), x->rank - 1, p.transposed ? p.depth : in[PACKED]->dims[0]);
    if (check_shape(s, shape))
        return scope_fail(s);
    s->unrecorded++;
    if (tensor_count(x) == 0 || shape_count(shape) == 0) {
        y = build_constant(s, x->dtype, shape, 0);
    } else {
        y = F(reshape, WIDENED(x, x->dtype), RILL_SHAPE(-1, x->dims[x->rank - 1]));
        y = F(reshape, F(astype, multiplied(s, y, in, &p), x->dtype), shape);
    }
    s->unrecorded--;
    /* The floats come last, so that the rule can keep the others alone. */
    rill_tensor *inputs[] = {in[SCALES], in[ZERO_POINTS] ? in[ZERO_POINTS] : in[PACKED], in[PACKED],
                             x};
    return record(s, y, (struct rule){block_gradient, READS_FIRST | READS_SECOND}, inputs,
                  N_OPERANDS, &p, sizeof p);
}

static rill_tensor *block_gradient(const struct backward *back)
{
    if (back->which < N_OPERANDS - 1)
        return rill_error(back->s, RILL_ERR_UNSUPPORTED,
                          "rill_grad: block_matmul has no gradient for its scales or zero points");
    rill_tensor *const *kept = back->inputs;
    struct parameters p = *(const struct parameters *)back->memo;
    p.transposed = !p.transposed;
    return block_product(
        back->s, (rill_tensor *[]){back->g, kept[2], kept[0], p.has_zero_points ? kept[1] : NULL},
        p);
}

static rill_status check_matrix(rill_scope *s, const char *role, const rill_tensor *x, int64_t rows,
                                int64_t columns)
{
    if (shape_equal(tensor_shape(x), RILL_SHAPE(rows, columns)))
        return RILL_OK;
    return refuse(s, "the %s have shape %s, and the weights need %s", role, SHAPE_OF(x),
                  SHAPE_TEXT(RILL_SHAPE(rows, columns)));
}

static rill_status check_weights(rill_scope *s, rill_tensor *const in[], int bits)
{
    const rill_tensor *x = in[FLOATS], *packed = in[PACKED], *zero_points = in[ZERO_POINTS];
    if (bits != 2 && bits != 4 && bits != 8)
        return refuse(s, "weights have 2, 4 or 8 bits, not %d", bits);
    if (packed->dtype != RILL_UINT8 || packed->rank != 3 || packed->dims[2] == 0)
        return refuse(s, "packed weights are uint8 [N, blocks, bytes], not %s %s",
                      dtypes[packed->dtype].name, SHAPE_OF(packed));
    int64_t rows = packed->dims[0], blocks = packed->dims[1], planes = 8 / bits;
    int64_t block = packed->dims[2] * planes;
    if (CEIL_DIV(x->dims[x->rank - 1], block) != blocks)
        return refuse(s, "shape %s does not suit %" PRId64 " blocks of %" PRId64 " weights",
                      SHAPE_OF(x), blocks, block);
    if (check_dtype(s, "the scales", in[SCALES]->dtype, KIND_FLOAT) ||
        check_matrix(s, "scales", in[SCALES], rows, blocks))
        return RILL_ERR_INVALID;
    if (!zero_points)
        return RILL_OK;
    bool is_packed = zero_points->dtype == RILL_UINT8;
    if (!is_packed && !dtype_is(zero_points->dtype, KIND_FLOAT))
        return refuse(s, "zero points are uint8 or floats, not %s",
                      dtypes[zero_points->dtype].name);
    return check_matrix(s, "zero points", zero_points, rows,
                        is_packed ? CEIL_DIV(blocks, planes) : blocks);
}

rill_tensor *rill_block_matmul(rill_scope *s, rill_tensor *x, rill_tensor *packed,
                               rill_tensor *scales, rill_tensor *zero_points, int bits)
{
    rill_tensor *in[] = {x, packed, scales, zero_points};
    if (op_begin(s, &op_block_matmul, in, zero_points ? 4 : 3) || check_rank(s, x, 1, MAX_RANK) ||
        check_weights(s, in, bits))
        return op_fail(s);
    return op_end(
        s,
        block_product(s, in, (struct parameters){bits, x->dims[x->rank - 1], zero_points != NULL}));
}
