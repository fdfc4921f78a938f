#include "ops/library/windows/phases.h"

#include "base/alloc.h"

#include <string.h>

/* Of positive numbers. */
static int64_t common_divisor(int64_t a, int64_t b)
{
    for (int64_t rest; (rest = a % b) > 0; b = rest)
        a = b;
    return b;
}

/* Tap r + t * period of window w reads the position of phase r's result w + t * dilation. */
static struct phases phase_of(const rill_window_axis *axis, int64_t r)
{
    /* A lone window may as well have a stride that gives each tap a phase to itself. */
    int64_t stride = axis->output > 1 ? axis->stride : axis->size * axis->dilation;
    int64_t common = common_divisor(stride, axis->dilation), period = stride / common;
    rill_window_axis window = {.input = axis->output,
                               .size = CEIL_DIV(axis->size - r, period),
                               .stride = 1,
                               .dilation = axis->dilation / common};
    int64_t origin = r * axis->dilation - axis->before, overhang = reach_of(&window) - 1;
    int64_t first = MAX(divide_up(-origin, stride), 0);
    window.output = MIN(divide_up(axis->input - origin, stride), axis->output + overhang) - first;
    window.before = overhang - first;
    return (struct phases){r, 1, period, origin + first * stride, stride, window};
}

/* Go on to the next phases that reach the image, from zeros to the first. False at the end. */
static bool advance(const rill_window_axis *axis, struct phases *phases)
{
    int64_t end = MIN(phase_of(axis, 0).period, axis->size), r = phases->first + phases->count;
    while (r < end && phase_of(axis, r).window.output <= 0)
        r++;
    if (r == end)
        return false;
    for (*phases = phase_of(axis, r); r + phases->count < end; phases->count++) {
        rill_window_axis next = phase_of(axis, r + phases->count).window;
        if (memcmp(&next, &phases->window, sizeof next) != 0)
            break;
    }
    return true;
}

struct assembly {
    rill_shape shape, whole; /* the second has the rank of the pieces */
    const rill_window_axis *axes;
    size_t count;
    struct piece *pieces; /* the first is for zeros */
    int64_t (*strides)[IMAGE_RANK + WINDOW_AXES];
    int64_t covered; /* elements */
};

static void add_piece(struct assembly *a, const struct phases phases[WINDOW_AXES], rill_tensor *y)
{
    const int64_t *whole = a->strides[0];
    int64_t *strides = a->strides[++a->count], offset = 0;
    strides[0] = whole[0];
    strides[1] = whole[1];
    for (size_t i = 0; i < WINDOW_AXES; i++) {
        const struct phases *p = &phases[i];
        offset += p->position * whole[2 + i];
        strides[2 + i] = p->count > 1 ? a->axes[i].dilation * whole[2 + i] : 0;
        strides[IMAGE_RANK + i] = p->window.output > 1 ? p->step * whole[2 + i] : 0;
    }
    a->pieces[a->count] = (struct piece){y, offset, strides};
    a->covered += tensor_count(y);
}

static rill_tensor *assembled(rill_scope *s, rill_dtype dtype, struct assembly *a, phases_fn *make,
                              const void *context)
{
    const rill_window_axis *axes = a->axes;
    struct phases p[WINDOW_AXES];
    for (p[0] = (struct phases){0}; advance(&axes[0], &p[0]);) {
        for (p[1] = (struct phases){0}; advance(&axes[1], &p[1]);) {
            for (p[2] = (struct phases){0}; advance(&axes[2], &p[2]);) {
                size_t start = s->count;
                rill_tensor *y = make(s, p, context);
                if (is_error(y) || (p[0].count * p[1].count * p[2].count == 1 &&
                                    tensor_count(y) == shape_count(a->shape)))
                    return F(reshape, y, a->shape);
                add_piece(a, p, tile_finish(s, start, y));
            }
        }
    }
    a->pieces[0] = (struct piece){build_constant(s, dtype, a->whole, 0), 0, a->strides[0]};
    size_t skipped = a->covered == shape_count(a->shape);
    return F(reshape, build_pieced(s, dtype, a->whole, a->pieces + skipped, a->count + 1 - skipped),
             a->shape);
}

rill_tensor *from_phases(rill_scope *s, rill_dtype dtype, rill_shape shape,
                         const rill_window_axis *axes, phases_fn *make, const void *context)
{
    size_t n = 1, start = s->count;
    for (size_t i = 0; i < WINDOW_AXES; i++) {
        size_t along = 0;
        for (struct phases phases = {0}; advance(&axes[i], &phases);)
            along++;
        n *= along;
    }
    const int64_t *dims = shape.dims;
    struct assembly a = {shape, RILL_SHAPE(dims[0], dims[1], dims[2], dims[3], dims[4], 1, 1, 1),
                         axes, .pieces = alloc_zeroed(n + 1, sizeof *a.pieces, "windows"),
                         .strides = alloc_zeroed(n + 1, sizeof *a.strides, "windows")};
    if (a.strides)
        strides_row_major(a.whole, a.strides[0]);
    rill_tensor *y = a.pieces && a.strides ? assembled(s, dtype, &a, make, context) : scope_fail(s);
    free(a.pieces);
    free(a.strides);
    return scope_keep_only(s, start, y);
}
