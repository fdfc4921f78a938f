/* The arithmetic is done in the default floating-point mode, whatever the caller's, in functions
 * that are not inlined, so that the compiler cannot move it out from between the changes of mode.
 */
#include "base/filters.h"

#include "base/fpmode.h"
#include "base/util.h"

#include <math.h>

#define NOT_INLINED __attribute__((noinline))

bool filter_changes_nothing(const rill_resize_axis *axis)
{
    return axis->input == axis->output &&
           (axis->input == 1 ||
            (axis->step == axis->divisor && axis->offset == 0 && axis->stretch == 1));
}

static double numerator_of(const rill_resize_axis *axis, int64_t result)
{
    return (double)result * axis->step + axis->offset;
}

static NOT_INLINED void find_inside(const rill_resize_axis *axis, int64_t *first, int64_t *end)
{
    *first = *end = 0;
    for (int64_t i = 0; i < axis->output; i++) {
        double position = numerator_of(axis, i) / axis->divisor;
        if (position >= 0 && position <= (double)(axis->input - 1))
            *end = i + 1;
        else if (*end == i && *first == i)
            *first = *end = i + 1;
    }
}

void filter_find_inside(const rill_resize_axis *axis, int64_t *first, int64_t *end)
{
    fpmode callers = fpmode_default();
    find_inside(axis, first, end);
    fpmode_restore(callers);
}

/* ---- Weights ---- */

/* The filter is 0 this far from its centre, and beyond. */
static double radius_of(const rill_resizing *r, const rill_resize_axis *axis)
{
    return (r->filter == RILL_CUBIC ? 2 : 1) * axis->stretch;
}

int64_t filter_taps(const rill_resizing *r, const rill_resize_axis *axis)
{
    return r->filter == RILL_NEAREST ? 1 : MIN((int64_t)ceil(2 * radius_of(r, axis)), axis->input);
}

static double weight_at(const rill_resizing *r, double distance)
{
    double d = fabs(distance), a = r->cubic;
    if (r->filter == RILL_LINEAR)
        return d < 1 ? 1 - d : 0;
    return d < 1   ? ((a + 2) * d - (a + 3)) * d * d + 1
           : d < 2 ? a * (d - 1) * (d - 2) * (d - 2)
                   : 0;
}

static bool rounds_up(rill_rounding rounding, double fraction)
{
    return rounding == RILL_ROUND_HALF_DOWN ? fraction > 0.5
           : rounding == RILL_ROUND_HALF_UP ? fraction >= 0.5
                                            : rounding == RILL_ROUND_UP && fraction > 0;
}

static int64_t clamped(int64_t place, int64_t least, int64_t most)
{
    return MAX(MIN(place, most), least);
}

/* The filter, centred on a position. */
struct footprint {
    const rill_resizing *r;
    const rill_resize_axis *axis;
    int64_t below;       /* the position, as a place and */
    double fraction;     /* how far past that, so that a long axis costs no precision */
    int64_t first, last; /* of the places that it covers, within the input or not */
};

static struct footprint footprint_of(const rill_resizing *r, const rill_resize_axis *axis,
                                     int64_t result)
{
    double numerator = numerator_of(axis, result), radius = radius_of(r, axis);
    double below = floor(numerator / axis->divisor);
    double fraction = (numerator - below * axis->divisor) / axis->divisor;
    if (below < -radius - 1 || below > (double)axis->input + radius) { /* it sees only the edge */
        below = below < 0 ? floor(-radius) : ceil((double)axis->input + radius);
        fraction = 0;
    }
    struct footprint f = {r, axis, (int64_t)below, fraction};
    f.first = f.below + (int64_t)floor(fraction - radius) + 1;
    f.last = f.below + (int64_t)ceil(fraction + radius) - 1;
    return f;
}

/* The weight of the places from `first` to `last`, together. */
static double weight_of(const struct footprint *f, int64_t first, int64_t last)
{
    double total = 0;
    for (int64_t place = MAX(first, f->first); place <= MIN(last, f->last); place++)
        total += weight_at(f->r, ((double)(place - f->below) - f->fraction) / f->axis->stretch);
    return total;
}

/* Set result i's weights, and return its first tap's place. Unless they are excluded, the places
 * beyond an edge repeat it. */
static int64_t weigh(const struct footprint *f, int64_t taps, const struct filter_table *table,
                     int64_t i)
{
    int64_t edge = f->axis->input - 1, first = clamped(f->first, 0, edge + 1 - taps);
    bool excludes = f->r->excludes_outside && weight_of(f, 0, edge) != 0;
    int64_t lowest = excludes ? 0 : f->first, highest = excludes ? edge : f->last;
    double total = weight_of(f, lowest, highest);
    for (int64_t place = first; place < first + taps; place++, i += table->count) {
        double weight =
            weight_of(f, place == 0 ? lowest : place, place == edge ? highest : place) / total;
        if (table->weight_dtype == RILL_FLOAT64)
            ((double *)table->weights)[i] = weight;
        else
            ((float *)table->weights)[i] = (float)weight;
    }
    return first;
}

static NOT_INLINED void tabulate(const rill_resizing *r, const rill_resize_axis *axis,
                                 const struct filter_table *table)
{
    int64_t taps = filter_taps(r, axis), edge = axis->input - 1;
    for (int64_t i = 0; i < table->count; i++) {
        struct footprint f = footprint_of(r, axis, table->first + i);
        int64_t place = taps > 1 ? weigh(&f, taps, table, i)
                                 : clamped(f.below + rounds_up(r->rounding, f.fraction), 0, edge);
        if (table->place_dtype == RILL_INT64)
            ((int64_t *)table->places)[i] = place;
        else
            ((int32_t *)table->places)[i] = (int32_t)place;
    }
}

void filter_tabulate(const rill_resizing *r, const rill_resize_axis *axis,
                     const struct filter_table *table)
{
    fpmode callers = fpmode_default();
    tabulate(r, axis, table);
    fpmode_restore(callers);
}
