#include "onnx/ops/shared.h"

/* The choices are in the order of Rill's enums. One more is half_pixel, moved by a half. */
#define COORDINATES                                                                \
    "half_pixel|align_corners|asymmetric|half_pixel_symmetric|pytorch_half_pixel|" \
    "tf_crop_and_resize|tf_half_pixel_for_nn"
enum { TF_HALF_PIXEL = RILL_CROP + 1 };
enum { STRETCH, NOT_LARGER, NOT_SMALLER };

struct change {
    int64_t axis, size;
    double scale; /* 0 if it is the ratio of the sizes */
    double start, end;
};

/* Before opset 11, positions were asymmetric, and were rounded up if the axis shrank. */
static rill_resize_options options_for(struct onnx_call *c, const struct change *first)
{
    rill_resize_options how = {
        sizeof how,
        .filter = (rill_filter)INT("mode"),
        .coordinates = (rill_coordinates)INT("coordinate_transformation_mode"),
        .rounding = (rill_rounding)INT("nearest_mode"),
        .antialias = INT("antialias") != 0,
        .exclude_outside = INT("exclude_outside") != 0,
        .cubic =
            REAL("cubic_coeff_a") != 0 ? REAL("cubic_coeff_a") : -0x1p-1022, /* not its default */
        .fill = REAL("extrapolation_value")};
    if (c->node->opset < 11) {
        how.coordinates = RILL_ASYMMETRIC;
        how.rounding = first->scale < 1 ? RILL_ROUND_UP : RILL_ROUND_DOWN;
    } else if (INT("coordinate_transformation_mode") == TF_HALF_PIXEL) {
        how.coordinates = RILL_HALF_PIXEL;
        how.rounding = RILL_ROUND_HALF_UP;
    }
    return how;
}

/* Rill's op takes up to three axes, which must be the last. */
static rill_tensor *resized(struct onnx_call *c, rill_tensor *x, const struct change changes[],
                            size_t n)
{
    rill_resize_options how = options_for(c, changes);
    int64_t from[3], to[3], sizes[3];
    for (size_t i = 0; i < n; i++) {
        from[i] = AXIS(RANK(x), changes[i].axis);
        to[i] = (int64_t)i - (int64_t)n;
        sizes[i] = changes[i].size;
        how.scale[i] = changes[i].scale;
        how.crop_start[i] = changes[i].start;
        how.crop_end[i] = changes[i].end;
    }
    x = F(resize, F(moveaxis, x, (rill_axes){n, from}, (rill_axes){n, to}), (rill_shape){n, sizes},
          &how);
    return F(moveaxis, x, (rill_axes){n, to}, (rill_axes){n, from});
}

static void keep_aspect(struct onnx_call *c, struct change changes[], size_t n)
{
    bool grows = INT("keep_aspect_ratio_policy") == NOT_SMALLER;
    double scale = grows ? 0 : INFINITY;
    for (size_t i = 0; i < n; i++)
        scale =
            (grows ? fmax : fmin)(scale, (double)changes[i].size / (double)DIM(X, changes[i].axis));
    for (size_t i = 0; i < n; i++) {
        changes[i].size =
            (int64_t)fmax(fmin(round(scale * (double)DIM(X, changes[i].axis)), 0x1p62), -1);
        changes[i].scale = scale;
    }
}

/* NULL unless it has this many. */
static const float *floats(struct onnx_call *c, rill_tensor *t, size_t n)
{
    return t && COUNT(t) == (int64_t)n ? onnx_read_as(c, t, RILL_FLOAT32) : NULL;
}

static bool list_changes(struct onnx_call *c, struct onnx_list axes, struct change changes[])
{
    const struct onnx_attribute *fixed = onnx_attribute(c->node, "scales");
    bool crops = INT("coordinate_transformation_mode") == RILL_CROP;
    const float *box = crops ? floats(c, IN(1), 2 * axes.n) : NULL;
    const float *scales = fixed && fixed->count == axes.n
                              ? fixed->reals
                              : floats(c, IN(c->node->opset < 11 ? 1 : 2), axes.n);
    struct onnx_list sizes = INTEGERS(IN(3));
    if (!scales == (sizes.n != axes.n) || (crops && !box))
        REFUSE("it needs either scales or sizes for %zu axes, and a region if it crops", axes.n);
    for (size_t i = 0; i < axes.n && !c->error; i++) {
        int64_t axis = axes.at ? axes.at[i] : (int64_t)i;
        if (DIM(X, axis) < 0 || (scales && !(scales[i] > 0)))
            REFUSE("an axis is out of range, or a scale is not positive");
        else
            changes[i] = (struct change){
                axis,
                scales ? (int64_t)fminf((float)DIM(X, axis) * scales[i], 0x1p62F) : sizes.at[i],
                scales ? scales[i] : 0, box ? box[i] : 0, box ? box[axes.n + i] : 1};
    }
    if (!c->error && !scales && INT("keep_aspect_ratio_policy") != STRETCH)
        keep_aspect(c, changes, axes.n);
    return !c->error;
}

static rill_tensor *resize(struct onnx_call *c)
{
    struct onnx_list axes = LIST("axes");
    struct change changes[MAX_RANK] = {0};
    axes = axes.n ? axes : (struct onnx_list){SHAPE(X).rank};
    if (!HAS_RANK(X, MAX((int64_t)axes.n, 1), MAX_RANK) || !list_changes(c, axes, changes))
        return c->error;
    size_t n = 0, most = c->node->opset < 11 && INT("mode") == RILL_NEAREST ? 1 : 3;
    for (const struct change *it = changes; it < changes + axes.n; it++)
        if (it->size != DIM(X, it->axis) || (it->scale != 0 && it->scale != 1) || it->start != 0 ||
            it->end != 1)
            changes[n++] = *it;
    rill_tensor *y = INT("mode") == RILL_NEAREST ? X : onnx_inexact(c->s, X);
    for (size_t i = 0; i < n; i += most)
        y = resized(c, y, changes + i, MIN(n - i, most));
    if (DTYPE(y) == DTYPE(X))
        return y;
    return AS(INT("mode") == RILL_LINEAR && !INT("antialias") ? y : F(round, y), DTYPE(X));
}

static const char *lacks_rounding(const struct onnx_node *node)
{
    bool is_tf = onnx_integer_attribute(node, "coordinate_transformation_mode") == TF_HALF_PIXEL;
    return is_tf && (onnx_integer_attribute(node, "mode") != RILL_NEAREST ||
                     onnx_integer_attribute(node, "nearest_mode") != RILL_ROUND_DOWN)
               ? "tf_half_pixel_for_nn, unless it rounds down"
               : NULL;
}

#define OLD_MODES A_CHOICE("mode", "nearest|linear")

/* clang-format off */
const struct onnx_op onnx_resize_ops[] = {
    {"Resize", 10, "TV", 1, resize, ROWWISE, RULES(OLD_MODES)},
    {"Resize", 11, "Tvvv", 1, resize, ROWWISE | SIZED,
     RULES(A_CHOICE("mode", "nearest|linear|cubic"), A_CHOICE("coordinate_transformation_mode", COORDINATES),
           A_CHOICE("nearest_mode", "round_prefer_floor|round_prefer_ceil|floor|ceil"),
           A_CHOICE("keep_aspect_ratio_policy", "stretch|not_larger|not_smaller"), A_LIST("axes"),
           A_FLAG("antialias", 0), A_FLAG("exclude_outside", 0), A_FLOAT("cubic_coeff_a", -0.75),
           A_FLOAT("extrapolation_value", 0)),
     lacks_rounding},
    {"Upsample", 7, "Tv", 1, resize, ROWWISE, RULES(OLD_MODES, {"scales", ONNX_FLOATS})},
    {0},
};
/* clang-format on */
