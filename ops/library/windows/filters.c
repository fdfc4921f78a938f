/* As in base/filters.c, the arithmetic is in the default floating-point mode, and not inlined. */
#include "ops/library/windows/filters.h"

#include "base/fpmode.h"

#define NOT_INLINED __attribute__((noinline))

/* The first result is at `start` and the last at `end`. A lone one is between them. */
static void spread_evenly(rill_resize_axis *axis, double start, double end)
{
    axis->step = end - start;
    axis->divisor = axis->output > 1 ? (double)(axis->output - 1) : 2;
    axis->offset = axis->output > 1 ? start * axis->divisor : start + end;
}

/* The scale is kept as a fraction, so that sizes alone give exact positions, and so exact ties. */
static NOT_INLINED void place_results(rill_resize_axis *axis, const rill_resize_options *o,
                                      size_t i)
{
    double input = (double)axis->input, output = (double)axis->output;
    double over = o->scale[i] != 0 ? o->scale[i] : output, under = o->scale[i] != 0 ? 1 : input;
    double start = o->crop_start[i] * (input - 1), end = o->crop_end[i] * (input - 1);
    axis->step = under;
    axis->offset = (under - over) / 2;
    axis->divisor = over;
    switch (o->coordinates) {
    case RILL_HALF_PIXEL: break;
    case RILL_HALF_PIXEL_SYMMETRIC: axis->offset += (input * over - output * under) / 2; break;
    case RILL_PYTORCH_HALF_PIXEL: axis->offset = output > 1 ? axis->offset : 0; break;
    case RILL_ASYMMETRIC: axis->offset = 0; break;
    case RILL_ALIGN_CORNERS: spread_evenly(axis, 0, output > 1 ? input - 1 : 0); break;
    case RILL_CROP: spread_evenly(axis, start, end); break;
    }
    axis->stretch = o->antialias && o->filter != RILL_NEAREST && over < under ? under / over : 1;
}

/* A scale may differ from the ratio of the sizes, but a filter must not be far wider than the
 * input, and positions must stay finite. */
static NOT_INLINED bool is_sound(const rill_resize_axis *axis, const rill_resize_options *o,
                                 size_t i)
{
    double scale = o->scale[i], most = (double)MAX_ELEMENTS;
    return axis->input > 0 &&
           (scale == 0 || (scale * (double)axis->input >= 0.5 && scale < most)) &&
           fabs(o->crop_start[i]) < most && fabs(o->crop_end[i]) < most;
}

rill_status filter_describe(rill_scope *s, const rill_tensor *x, rill_shape sizes,
                            const rill_resize_options *o, rill_resizing *r)
{
    if ((unsigned)o->filter > RILL_CUBIC)
        return refuse(s, "%d is not a filter", (int)o->filter);
    if ((unsigned)o->coordinates > RILL_CROP)
        return refuse(s, "%d is not a kind of coordinates", (int)o->coordinates);
    if ((unsigned)o->rounding > RILL_ROUND_UP)
        return refuse(s, "%d is not a kind of rounding", (int)o->rounding);
    if (!isfinite(o->cubic))
        return refuse(s, "the cubic filter's coefficient is %g", o->cubic);
    *r = (rill_resizing){.filter = o->filter,
                         .rounding = o->rounding,
                         .cubic = o->cubic != 0 ? o->cubic : -0.75,
                         .excludes_outside = o->exclude_outside};
    for (size_t i = 0; i < WINDOW_AXES; i++)
        r->axes[i] = (rill_resize_axis){1, 1, 1, 0, 1, 1};
    for (size_t i = 0; i < sizes.rank; i++) {
        size_t at = x->rank - sizes.rank + i;
        rill_resize_axis *axis = &r->axes[WINDOW_AXES - sizes.rank + i];
        axis->input = x->dims[at];
        if (!(axis->output = sizes.dims[i]))
            continue;
        fpmode callers = fpmode_default();
        bool sound = is_sound(axis, o, i);
        if (sound)
            place_results(axis, o, i);
        fpmode_restore(callers);
        if (!sound)
            return refuse(s,
                          "axis %zu of shape %s cannot become %" PRId64
                          " with a scale of %g and a crop from %g to %g",
                          at, SHAPE_OF(x), axis->output, o->scale[i], o->crop_start[i],
                          o->crop_end[i]);
    }
    return RILL_OK;
}
