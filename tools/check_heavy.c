/* The cases of `rill check` that multiply. Their shapes are odd, skinny or deep, and each takes
 * another way through a device's kernels. The values are positive, so that sums do not cancel. */
#include "tools/check.h"

#include <math.h>

static rill_tensor *positive(struct trial *t, rill_shape shape)
{
    return values_between(t, shape, 0.25, 0.75);
}

static rill_tensor *of_dtype(struct trial *t, rill_dtype dtype, rill_shape shape)
{
    rill_dtype own = t->dtype;
    t->dtype = dtype;
    rill_tensor *x = positive(t, shape);
    t->dtype = own;
    return x;
}

/* ---- Products ---- */

struct product {
    int64_t matrices, m, n, k;
    bool flips_a, flips_b;
};

static rill_tensor *factor(struct trial *t, int64_t matrices, int64_t rows, int64_t columns,
                           bool flips)
{
    return flips ? rill_matrix_transpose(t->s, positive(t, RILL_SHAPE(matrices, columns, rows)))
                 : positive(t, RILL_SHAPE(matrices, rows, columns));
}

static rill_tensor *biased_product(struct trial *t, struct product p)
{
    rill_tensor *a = factor(t, p.matrices, p.m, p.k, p.flips_a),
                *b = factor(t, p.matrices, p.k, p.n, p.flips_b);
    return rill_add(t->s, rill_matmul(t->s, a, b), positive(t, RILL_SHAPE(p.n)));
}

/* Each is large, and then small. */
rill_tensor *check_products(struct trial *t)
{
    static const struct product products[][2] = {
        {{2, 131, 67, 135, false, true}, {2, 19, 9, 23, false, true}},
        {{1, 260, 388, 68, true, false}, {1, 36, 68, 20, true, false}},
        {{1, 1, 300, 516}, {1, 1, 36, 132}},
        {{1, 301, 1, 517}, {1, 9, 1, 131}},
        {{1, 3, 5, 5000, false, true}, {1, 3, 5, 600, false, true}},
        {{300, 3, 2, 4}, {30, 3, 2, 4}},
    };
    return t->part < COUNT_OF(products) ? biased_product(t, products[t->part][t->small]) : NULL;
}

/* On OpenCL these go to CLBlast, unless the device's own tiles are known to be faster. */
rill_tensor *check_large_products(struct trial *t)
{
    static const struct product products[] = {{1, 1031, 1027, 1025}, {2, 1024, 1024, 1024, true}};
    return t->part < COUNT_OF(products) && !t->small ? biased_product(t, products[t->part]) : NULL;
}

rill_tensor *check_integer_products(struct trial *t)
{
    if (t->part > 2 || rill_dtype_size(t->dtype) > 1)
        return NULL;
    int64_t m = t->small ? 9 : 70, n = t->part ? 36 : 33, k = t->part ? 44 : 41;
    if (t->part == 2)
        return rill_integer_conv(t->s, positive(t, RILL_SHAPE(1, 4, m, 5)),
                                 positive(t, RILL_SHAPE(1)), positive(t, RILL_SHAPE(n, 4, 3, 2)),
                                 positive(t, RILL_SHAPE(n)), RILL_CONV(.padding = {1, 1}));
    rill_tensor *a = factor(t, 2, m, k, false), *b = factor(t, 2, k, n, t->part == 0);
    return rill_integer_matmul(t->s, a, positive(t, RILL_SHAPE(m, 1)), b,
                               positive(t, RILL_SHAPE(2, 1, n)));
}

/* The zero points of the last part are floats. Those of the others may make weights negative. */
rill_tensor *check_block_products(struct trial *t)
{
    static const struct {
        int bits;
        int64_t m, k;
    } parts[] = {{4, 1, 160}, {4, 19, 160}, {2, 3, 151}, {8, 5, 152}};
    enum { BLOCK = 32, BLOCKS = 5 };
    if (t->part >= COUNT_OF(parts))
        return NULL;
    int bits = parts[t->part].bits;
    int64_t n = t->small ? 9 : 67;
    rill_tensor *zero_points =
        t->part == 0 ? NULL
        : bits == 8  ? positive(t, RILL_SHAPE(n, BLOCKS))
                     : of_dtype(t, RILL_UINT8, RILL_SHAPE(n, (BLOCKS * bits + 7) / 8));
    rill_tensor *packed = of_dtype(t, RILL_UINT8, RILL_SHAPE(n, BLOCKS, BLOCK * bits / 8));
    rill_tensor *scales = positive(t, RILL_SHAPE(n, BLOCKS));
    return rill_block_matmul(t->s, positive(t, RILL_SHAPE(parts[t->part].m, parts[t->part].k)),
                             packed, scales, zero_points, bits);
}

/* ---- Images ---- */

static rill_tensor *images(struct trial *t, int64_t channels, bool has_channels_last)
{
    int64_t height = t->small ? 5 : 19, width = t->small ? 6 : 23;
    return has_channels_last
               ? rill_moveaxis(t->s, positive(t, RILL_SHAPE(2, height, width, channels)),
                               RILL_AXES(3), RILL_AXES(1))
               : positive(t, RILL_SHAPE(2, channels, height, width));
}

/* Padding is uneven, and the axes differ. */
rill_tensor *check_convolutions(struct trial *t)
{
    static const struct {
        int64_t channels, outputs, groups, height, width;
        bool has_channels_last;
    } parts[] = {{3, 37, 1, 3, 2, false}, {8, 36, 1, 3, 3, true},   {12, 20, 1, 1, 1, true},
                 {4, 6, 2, 3, 2, false},  {20, 20, 20, 3, 3, true}, {3, 3, 3, 2, 4, false}};
    rill_scope *s = t->s;
    if (t->part == COUNT_OF(parts))
        return rill_conv(s, positive(t, RILL_SHAPE(1, 2, 4, 5, 6)),
                         positive(t, RILL_SHAPE(17, 2, 2, 3, 2)), NULL,
                         RILL_CONV(.padding = {1, 0, 1}));
    if (t->part > COUNT_OF(parts))
        return NULL;
    int64_t outputs = parts[t->part].outputs, channels = parts[t->part].channels,
            groups = parts[t->part].groups;
    rill_tensor *x = images(t, channels, parts[t->part].has_channels_last);
    rill_tensor *weights = positive(
        t, RILL_SHAPE(outputs, channels / groups, parts[t->part].height, parts[t->part].width));
    const rill_conv_options *options =
        RILL_CONV(.stride = {2, 1}, .pad_before = {1, 2}, .dilation = {1, 2}, .groups = groups);
    return rill_square(s, rill_conv(s, x, weights, positive(t, RILL_SHAPE(outputs)),
                                    parts[t->part].height > 1 ? options : NULL));
}

rill_tensor *check_poolings(struct trial *t)
{
    if (t->part > 3)
        return NULL;
    bool is_square = t->part % 2;
    rill_tensor *x = images(t, is_square ? 16 : 3, is_square);
    return (t->part < 2 ? rill_max_pool : rill_avg_pool)(
        t->s, x, RILL_SHAPE(3, is_square ? 3 : 2),
        RILL_POOL(.stride = {2, 1}, .pad_before = {1, 1}, .ceil_mode = 1,
                  .exclude_padding = t->part == 3));
}

/* ---- Attention ---- */

/* Only the later queries see the values that are not finite. */
static rill_tensor *with_infinities(struct trial *t)
{
    rill_tensor *q = values_between(t, RILL_SHAPE(2, 37, 5), 0, 1);
    rill_tensor *v = rill_pad(t->s, values_between(t, RILL_SHAPE(2, 33, 7), 1, 2), RILL_SHAPE(0, 0),
                              RILL_SHAPE(4, 0), RILL_PAD_CONSTANT, INFINITY);
    return rill_attention(t->s, q, q, v, NULL, true, 0);
}

rill_tensor *check_attention(struct trial *t)
{
    rill_scope *s = t->s;
    if (t->part == 0 || t->part > (t->small ? 2 : 3))
        return t->part ? NULL : with_infinities(t);
    bool decodes = t->part == 2;
    int64_t many = t->small ? 9 : 71, queries = decodes ? 1 : many, depth = t->small ? 12 : 40;
    int64_t usual = t->small ? 35 : 139, keys = t->part == 3 ? 1500 : usual;
    rill_tensor *q = values_between(t, RILL_SHAPE(2, queries, depth), -2, 2);
    rill_dtype cache = decodes && t->dtype == RILL_FLOAT32 ? RILL_FLOAT16 : t->dtype;
    rill_tensor *k = of_dtype(t, cache, RILL_SHAPE(2, keys, depth)),
                *v = of_dtype(t, cache, RILL_SHAPE(2, keys, depth + 4));
    if (decodes)
        return rill_cached_attention(
            s, q, k, v, rill_arange(s, RILL_INT64, (double)keys - 2, 0, (double)(5 - keys)),
            of_dtype(t, RILL_BOOL, RILL_SHAPE(keys)), false, 0);
    return rill_attention(s, q, k, v, positive(t, RILL_SHAPE(queries, keys)), false, 0);
}

/* ---- Positions past 2^31, in a map and in padding, neither of which takes memory ---- */

rill_tensor *check_wide_indices(struct trial *t)
{
    const int64_t far = INT64_C(1) << 30;
    rill_scope *s = t->s;
    if (t->part == 0)
        return rill_astype(
            s,
            rill_slice(s, rill_arange(s, RILL_INT64, 0, 0x1p36, 1), 0, 7, RILL_OPEN, far / 8 + 1),
            t->dtype);
    if (t->part > 2)
        return NULL;
    int64_t groups = t->part == 1 ? 1 : 20;
    return rill_conv(s, images(t, 20, true), positive(t, RILL_SHAPE(20, 20 / groups, 1, 3)), NULL,
                     RILL_CONV(.stride = {far / 2}, .pad_before = {far}, .groups = groups));
}
