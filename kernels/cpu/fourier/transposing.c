#include "kernels/cpu/fourier/transposing.h"

#include "kernels/cpu/split.h"

/* A band cuts the longer side. */
static int64_t band_length(const struct transposing *t)
{
    return MAX(PART_ELEMENTS / MIN(t->rows, t->columns), CACHE_LINE);
}

static int64_t bands_in_plane(const struct transposing *t)
{
    return CEIL_DIV(MAX(t->rows, t->columns), band_length(t));
}

static rill_status transpose_bands(void *context, int64_t first, int64_t end)
{
    const struct transposing *t = context;
    for (int64_t band = first, length = band_length(t); band < end; band++) {
        int64_t plane = band / bands_in_plane(t) * t->rows * t->columns;
        int64_t start = band % bands_in_plane(t) * length;
        bool is_tall = t->rows > t->columns;
        int64_t top = is_tall ? start : 0, left = is_tall ? 0 : start;
        t->cpu->moves->transposes[t->size](
            t->out + (plane + left * t->rows + top) * t->size, t->rows,
            t->in + (plane + top * t->columns + left) * t->size, t->columns,
            (size_t)(is_tall ? t->columns : MIN(length, t->columns - left)),
            (size_t)(is_tall ? MIN(length, t->rows - top) : t->rows));
    }
    return RILL_OK;
}

rill_status transpose_planes(struct transposing *t, int64_t planes)
{
    return split_range(t->cpu, planes * bands_in_plane(t),
                       MAX(PART_ELEMENTS / (t->rows * t->columns), 1), transpose_bands, t);
}
