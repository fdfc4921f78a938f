/* Reading images at positions that are computed, and lie between their pixels. */
#include "onnx/ops/shared.h"

enum filter { LINEAR, NEAREST, CUBIC };
enum border { ZEROS, BORDER, REFLECTION };
enum { MOST_AXES = 3, MOST_TAPS = 4 };

struct sampler {
    enum filter filter;
    enum border border;
    bool aligns_corners;
};

/* A pixel that a position takes something from, along one axis. */
struct tap {
    rill_tensor *index, *weight, *is_inside;
};

/* Keys's filter, with a coefficient of -0.75. */
static rill_tensor *cubic_weight(struct onnx_call *c, rill_tensor *d, bool is_near)
{
    if (is_near)
        return ADD(MUL(SUB(MUL(d, N(1.25)), N(2.25)), F(square, d)), N(1));
    return MUL(SUB(MUL(ADD(MUL(SUB(d, N(5)), d), N(8)), d), N(4)), N(-0.75));
}

static struct tap tap_at(struct onnx_call *c, struct sampler how, rill_tensor *at, int64_t size)
{
    struct tap tap = {0};
    double last = (double)size - 1, period = how.aligns_corners ? 2 * last : 2 * last + 2;
    if (how.border == ZEROS)
        tap.is_inside = AND(F(greater_equal, at, N(0)), F(less_equal, at, N(last)));
    if (how.border == REFLECTION && size > 1) {
        at = F(remainder, at, N(period));
        at = F(minimum, at, SUB(N(period - !how.aligns_corners), at));
    }
    tap.index = F(clip, AS(at, RILL_INT64), N(0), N(size - 1));
    return tap;
}

static size_t list_taps(struct onnx_call *c, struct sampler how, rill_tensor *position,
                        int64_t size, struct tap taps[])
{
    int n = how.filter == NEAREST ? 1 : how.filter == LINEAR ? 2 : 4;
    rill_tensor *base = n == 1 ? F(round, position) : F(floor, position),
                *part = SUB(position, base);
    for (int i = 0; i < n; i++) {
        int step = i - (n == 4);
        rill_tensor *distance = step > 0 ? SUB(N(step), part) : SUB(part, N(step));
        taps[i] = tap_at(c, how, ADD(base, N(step)), size);
        if (n > 1)
            taps[i].weight =
                n == 2 ? SUB(N(1), distance) : cubic_weight(c, distance, i == 1 || i == 2);
    }
    return (size_t)n;
}

/* Images [N, C, ...] at positions in pixels, which are [N, 1, P] for each axis, give [N, C, P]. */
static rill_tensor *sampled(struct onnx_call *c, struct sampler how, rill_tensor *x,
                            rill_tensor *const positions[], size_t n_axes)
{
    struct tap taps[MOST_AXES][MOST_TAPS];
    size_t n = 1, corners = 1;
    for (size_t axis = 0; axis < n_axes; axis++)
        corners *= n = list_taps(c, how, positions[axis], DIM(x, 2 + (int64_t)axis), taps[axis]);
    rill_tensor *flat = VIEW(x, DIM(x, 0), DIM(x, 1), onnx_span(x, 2, RANK(x))), *sum = NULL;
    for (size_t corner = 0; corner < corners; corner++) {
        struct tap all = taps[0][corner % n];
        for (size_t axis = 1, rest = corner / n; axis < n_axes; axis++, rest /= n) {
            const struct tap *one = &taps[axis][rest % n];
            all.index = ADD(MUL(all.index, N(DIM(x, 2 + (int64_t)axis))), one->index);
            all.weight = one->weight ? MUL(all.weight, one->weight) : NULL;
            all.is_inside = one->is_inside ? AND(all.is_inside, one->is_inside) : NULL;
        }
        rill_tensor *pixels = F(take_along_axis, flat, all.index, 2);
        pixels = all.weight ? MUL(onnx_inexact(c->s, pixels), all.weight) : pixels;
        if (all.is_inside)
            pixels = IF(all.is_inside, pixels, F(zeros, DTYPE(pixels), RILL_SHAPE_SCALAR));
        sum = onnx_plus(c, pixels, sum);
    }
    return AS(sum, DTYPE(x));
}

/* The grid's last axis has x first, from -1 to 1. */
static rill_tensor *grid_sample(struct onnx_call *c)
{
    rill_tensor *grid = IN(1), *positions[MOST_AXES] = {0};
    int64_t n = RANK(X) - 2;
    struct sampler how = {(enum filter)INT("mode"), (enum border)INT("padding_mode"),
                          INT("align_corners")};
    if (!HAS_RANK(X, 3, 2 + MOST_AXES) || !HAS_RANK(grid, RANK(X), RANK(X)) || DIM(grid, -1) != n)
        return REFUSE("a grid of shape %s does not suit its images", SHAPE_TEXT(SHAPE(grid)));
    for (int64_t i = 0; i < n; i++) {
        double size = (double)DIM(X, 2 + i);
        rill_tensor *at = ADD(F(select, grid, -1, n - 1 - i), N(1));
        at = how.aligns_corners ? MUL(at, N((size - 1) / 2))
                                : MUL(SUB(MUL(at, N(size)), N(1)), N(0.5));
        positions[i] = VIEW(at, DIM(X, 0), 1, onnx_span(grid, 1, n + 1));
    }
    return RESHAPED(sampled(c, how, X, positions, (size_t)n), onnx_sizes(X, 0, 2),
                    onnx_sizes(grid, 1, n + 1));
}

static rill_tensor *affine_grid(struct onnx_call *c)
{
    struct onnx_list sizes = INTEGERS(IN(1));
    int64_t n = (int64_t)sizes.n - 2;
    if (n < 1 || n > MOST_AXES || !rill_shape_equal(SHAPE(X), RILL_SHAPE(sizes.at[0], n, n + 1)))
        return REFUSE("matrices of shape %s do not suit its size", SHAPE_TEXT(SHAPE(X)));
    rill_shape ones = {(size_t)n, (int64_t[]){1, 1, 1}};
    rill_tensor *columns = RESHAPED(X, RILL_SHAPE(DIM(X, 0)), ones, RILL_SHAPE(n, n + 1));
    rill_tensor *grid = F(select, columns, -1, n);
    for (int64_t i = 0; i < n; i++) {
        int64_t size = sizes.at[2 + i];
        double end = size <= 1 ? 0 : INT("align_corners") ? 1 : 1 - 1 / (double)size;
        rill_tensor *line = onnx_along(c, F(linspace, DTYPE(X), -end, end, size, true), i, n + 1);
        grid = ADD(grid, MUL(line, F(select, columns, -1, n - 1 - i)));
    }
    return grid;
}

/* The columns of a convolution are sampled, each at its own offset, and multiplied as usual. */
static rill_tensor *deform_conv(struct onnx_call *c)
{
    rill_tensor *w = IN(1), *offsets = IN(2), *positions[MOST_AXES] = {0};
    rill_conv_options how;
    if (!onnx_convolution(c, X, w, &how) || !HAS_RANK(offsets, RANK(X), RANK(X)))
        return c->error;
    int64_t n = RANK(X) - 2, parts = INT("offset_group"), images = onnx_times(DIM(X, 0), parts);
    int64_t taps = onnx_span(w, 2, n + 2), places = onnx_span(offsets, 2, n + 2);
    int64_t channels = onnx_share(c, DIM(X, 1), parts, "groups of offsets");
    rill_shape result = onnx_sizes(offsets, 2, n + 2);
    offsets = VIEW(offsets, images, taps, n, places);
    for (int64_t i = 0; i < n; i++) {
        int64_t size = DIM(w, 2 + i), count = onnx_places(&how, (size_t)i, DIM(X, 2 + i), size);
        if (count != result.dims[i])
            return REFUSE("its offsets are not for a result of size %" PRId64, count);
        rill_tensor *starts = SUB(MUL(POSITIONS(count), N(how.stride[i])), N(how.pad_before[i]));
        rill_tensor *usual = ADD(onnx_along(c, MUL(POSITIONS(size), N(how.dilation[i])), i, 2 * n),
                                 onnx_along(c, starts, n + i, 2 * n));
        rill_tensor *own =
            RESHAPED(F(select, offsets, 2, i), RILL_SHAPE(images), onnx_sizes(w, 2, n + 2), result);
        positions[i] = VIEW(ADD(own, AS(usual, DTYPE(own))), images, 1, onnx_times(taps, places));
    }
    rill_tensor *x = RESHAPED(X, RILL_SHAPE(images, channels), onnx_sizes(X, 2, n + 2));
    rill_tensor *columns = sampled(c, (struct sampler){LINEAR, ZEROS}, x, positions, (size_t)n);
    columns = IN(4) ? MUL(columns, F(reshape, IN(4), SHAPE(*positions))) : columns;
    int64_t groups = how.groups, depth = onnx_span(w, 1, n + 2);
    rill_tensor *y = F(matmul, VIEW(w, groups, onnx_share(c, DIM(w, 0), groups, "groups"), depth),
                       VIEW(columns, DIM(X, 0), groups, depth, places));
    y = RESHAPED(y, RILL_SHAPE(DIM(X, 0), DIM(w, 0)), result);
    return IN(3) ? ADD(y, onnx_along(c, IN(3), 1, n + 2)) : y;
}

#define SAMPLING(modes)                                                                 \
    RULES(A_CHOICE("mode", modes), A_CHOICE("padding_mode", "zeros|border|reflection"), \
          A_FLAG("align_corners", 0))

/* clang-format off */
const struct onnx_op onnx_sampling_ops[] = {
    {"AffineGrid", 20, "TV", 1, affine_grid, BATCHED | SIZED | WIDENS, RULES(A_FLAG("align_corners", 0))},
    {"DeformConv", 19, "TTTtt", 1, deform_conv, BATCHED | WIDENS, RULES(CONV_RULES, AN_INT("offset_group", 1))},
    {"GridSample", 16, "TT", 1, grid_sample, BATCHED | WIDENS, SAMPLING("bilinear|nearest|bicubic")},
    {"GridSample", 20, "TT", 1, grid_sample, BATCHED | WIDENS, SAMPLING("linear|nearest|cubic")},
    {MS "GridSample", 1, "TT", 1, grid_sample, BATCHED | WIDENS, SAMPLING("bilinear|nearest|bicubic")},
    {0},
};
/* clang-format on */
