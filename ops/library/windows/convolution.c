/* The convolution ops, and their gradients.
 *
 * A convolution ties together images, weights and results, and is linear in each. Any one of the
 * three follows from the other two, and those three products are each other's gradients.
 */
#include "ops/library/windows/convolution.h"

#include "base/sized.h"
#include "ops/library/windows/kinds.h"
#include "ops/library/windows/transposed.h"
#include "ops/record.h"
#include "ops/weak.h"

ASSERT_NO_TAIL_PADDING(rill_conv_options, groups);

enum role { IMAGES, WEIGHTS, RESULTS, N_ROLES };

struct product {
    rill_windows convolution;
    enum role gives;
    int64_t dims[N_ROLES][IMAGE_RANK];
};

/* A product's operands are the other two roles in this order, and then perhaps a bias. */
static const enum role operand_roles[N_ROLES][2] = {
    [IMAGES] = {RESULTS, WEIGHTS},
    [WEIGHTS] = {IMAGES, RESULTS},
    [RESULTS] = {IMAGES, WEIGHTS},
};

static rill_tensor *multiplied(rill_scope *s, const struct product *p, rill_tensor *a,
                               rill_tensor *b, rill_tensor *bias);

static rill_tensor *product_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    if (back->which == 2)
        return F(sum, back->g, RILL_AXES(0, 2, 3, 4), false);
    struct product p = *(const struct product *)back->memo;
    rill_tensor *by_role[N_ROLES] = {0};
    by_role[p.gives] = back->g;
    by_role[operand_roles[p.gives][!back->which]] = back->inputs[!back->which];
    p.gives = operand_roles[p.gives][back->which];
    const enum role *roles = operand_roles[p.gives];
    return multiplied(s, &p, by_role[roles[0]], by_role[roles[1]], NULL);
}

void decompose_conv(rill_scope *s, const struct operation *op, rill_tensor *const operands[],
                    rill_tensor *results[])
{
    *results = convolve(s, operands[0], operands[1], operands[2], &image_detail_of(op)->windows);
}

void decompose_conv_transpose(rill_scope *s, const struct operation *op,
                              rill_tensor *const operands[], rill_tensor *results[])
{
    *results = convolve_transposed(s, operands[0], operands[1], operands[2],
                                   &image_detail_of(op)->windows);
}

static rill_tensor *product_value(rill_scope *s, const struct product *p, rill_tensor *a,
                                  rill_tensor *b, rill_tensor *bias)
{
    rill_shape shape = {IMAGE_RANK, p->dims[p->gives]};
    if (!tensor_count(a) || !tensor_count(b) || !shape_count(shape)) {
        rill_tensor *zeros = build_constant(s, a->dtype, shape, 0);
        return bias ? ADD(zeros, F(reshape, bias, RILL_SHAPE(shape.dims[1], 1, 1, 1))) : zeros;
    }
    if (p->gives == WEIGHTS)
        return convolve_for_weights(s, a, b, &p->convolution);
    return image_kernel(s, p->gives == RESULTS ? RILL_KERNEL_CONV : RILL_KERNEL_CONV_TRANSPOSE,
                        &p->convolution, sizeof p->convolution, shape,
                        (rill_tensor *[]){a, b, bias}, bias ? 3 : 2);
}

static rill_tensor *multiplied(rill_scope *s, const struct product *p, rill_tensor *a,
                               rill_tensor *b, rill_tensor *bias)
{
    rill_tensor *operands[] = {a, b, bias};
    size_t n = bias ? 3 : 2, start = s->count;
    for (size_t i = 0; i < n; i++)
        if (is_error(operands[i]))
            return operands[i];
    s->unrecorded++;
    rill_tensor *y = scope_keep_only(s, start, product_value(s, p, a, b, bias));
    s->unrecorded--;
    return record(s, y, PRODUCT_RULE(product_gradient), operands, n, p, sizeof *p);
}

/* ---- The ops ---- */

/* `channels` is how many the result has. */
static rill_status check_channels(rill_scope *s, const rill_tensor *x, const rill_tensor *weights,
                                  const rill_tensor *bias, const struct product *p,
                                  int64_t *channels)
{
    int64_t groups = p->convolution.groups, outputs = weights->dims[0], inputs = 0;
    bool fits = groups > 0 && outputs % groups == 0 &&
                !__builtin_mul_overflow(weights->dims[1], groups, &inputs);
    if (!fits || x->dims[1] != (p->gives == RESULTS ? inputs : outputs))
        return refuse(s, "images of shape %s do not suit weights of shape %s in %" PRId64 " groups",
                      SHAPE_OF(x), SHAPE_OF(weights), groups);
    *channels = p->gives == RESULTS ? outputs : inputs;
    if (bias && !shape_equal(tensor_shape(bias), RILL_SHAPE(*channels)))
        return refuse(s, "a bias of shape %s does not suit weights of shape %s", SHAPE_OF(bias),
                      SHAPE_OF(weights));
    return RILL_OK;
}

static void set_dims(int64_t dims[IMAGE_RANK], rill_shape shape)
{
    for (size_t i = 0; i < IMAGE_RANK; i++)
        dims[i] = shape.dims[i];
}

/* Fill in `p`, whose `gives` is set. */
static rill_status describe(rill_scope *s, const rill_tensor *x, const rill_tensor *weights,
                            const rill_tensor *bias, const rill_conv_options *o, struct product *p)
{
    const rill_window_axis *axes = p->convolution.axes;
    bool is_transposed = p->gives == IMAGES;
    struct window_request request = {
        x->rank - 2, weights->dims + 2, o->stride,    o->dilation,
        o->padding,  o->pad_before,     o->pad_after, is_transposed ? o->output_padding : NULL};
    int64_t channels;
    p->convolution.groups = o->groups ? o->groups : 1;
    if (!is_transposed && (o->output_padding[0] || o->output_padding[1] || o->output_padding[2]))
        return refuse(s, "only a transposed convolution has an output_padding");
    if (check_channels(s, x, weights, bias, p, &channels) ||
        check_windows(s, x, &request, p->convolution.axes))
        return RILL_ERR_INVALID;
    set_dims(p->dims[IMAGES], RILL_SHAPE(x->dims[0], x->dims[1], EACH_AXIS(axes, input)));
    set_dims(p->dims[RESULTS], RILL_SHAPE(x->dims[0], x->dims[1], EACH_AXIS(axes, output)));
    set_dims(p->dims[WEIGHTS],
             RILL_SHAPE(weights->dims[0], weights->dims[1], EACH_AXIS(axes, size)));
    p->dims[p->gives][1] = channels;
    return RILL_OK;
}

static rill_status check_product(rill_scope *s, const rill_tensor *x, const rill_tensor *weights,
                                 const rill_tensor *bias, const rill_conv_options *options,
                                 struct product *p, rill_dims *dims)
{
    rill_conv_options o;
    if (check_rank(s, x, 3, IMAGE_RANK) || check_rank(s, weights, x->rank, x->rank) ||
        sized_copy(&o, sizeof o, options ? options : RILL_CONV(.groups = 1), "rill_conv_options") ||
        describe(s, x, weights, bias, &o, p))
        return RILL_ERR_INVALID;
    with_image_axes(dims, x, x->rank - 2, p->dims[p->gives] + 2);
    dims->at[1] = p->dims[p->gives][1];
    return check_shape(s, dims_shape(dims));
}

rill_status check_convolution(rill_scope *s, const rill_tensor *x, const rill_tensor *weights,
                              const rill_conv_options *options, rill_windows *c, rill_dims *dims)
{
    struct product p = {.gives = RESULTS};
    rill_status status = check_product(s, x, weights, NULL, options, &p, dims);
    *c = p.convolution;
    return status;
}

static rill_tensor *convolution(rill_scope *s, const struct op *op, enum role gives, rill_tensor *x,
                                rill_tensor *weights, rill_tensor *bias,
                                const rill_conv_options *options)
{
    rill_tensor *all[] = {x, weights, bias ? bias : x};
    rill_dtype dtype;
    rill_dims dims;
    struct product p = {.gives = gives};
    if (op_begin(s, op, all, 3) || check_promotion(s, all, 3, &dtype) ||
        check_dtype(s, NULL, dtype, KIND_FLOAT) ||
        check_product(s, x, weights, bias, options, &p, &dims))
        return op_fail(s);
    rill_shape shape = dims_shape(&dims);
    rill_dtype room = weak_room(all, 3, dtype);
    for (size_t i = 0; i < 2; i++)
        all[i] = F(reshape, WIDENED(all[i], room),
                   (rill_shape){IMAGE_RANK, p.dims[operand_roles[gives][i]]});
    rill_tensor *y = multiplied(s, &p, all[0], all[1], bias ? WIDENED(bias, room) : NULL);
    return op_end(s, F(astype, F(reshape, y, shape), dtype));
}

rill_tensor *rill_conv(rill_scope *s, rill_tensor *x, rill_tensor *weights, rill_tensor *bias,
                       const rill_conv_options *options)
{
    return convolution(s, &op_conv, RESULTS, x, weights, bias, options);
}

rill_tensor *rill_conv_transpose(rill_scope *s, rill_tensor *x, rill_tensor *weights,
                                 rill_tensor *bias, const rill_conv_options *options)
{
    return convolution(s, &op_conv_transpose, IMAGES, x, weights, bias, options);
}

rill_tensor *rill_conv2d(rill_scope *s, rill_tensor *x, rill_tensor *weights, rill_tensor *bias,
                         const rill_window *window)
{
    rill_window w;
    if (OP_BEGIN(s, conv2d, x, weights, bias ? bias : x) || check_rank(s, x, 4, 4) ||
        read_window(window, &w))
        return op_fail(s);
    return op_end(s, F(conv, x, weights, bias, RILL_CONV(WINDOW_SETTINGS(w), .groups = w.groups)));
}
