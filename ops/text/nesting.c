#include "ops/text/nesting.h"

#include "base/util.h"

static int64_t kept(const struct nesting *nesting, size_t axis)
{
    return MIN(nesting->shape.dims[axis], 2 * nesting->edge);
}

static bool is_cut(const struct nesting *nesting, size_t axis)
{
    return kept(nesting, axis) < nesting->shape.dims[axis];
}

/* Those between two items. The last axis has one only where it wraps. */
static size_t newlines(const struct nesting *nesting, size_t axis)
{
    return nesting->one_line ? 0 : nesting->shape.rank - axis - 1;
}

int64_t nesting_count(const struct nesting *nesting)
{
    int64_t count = 1;
    for (size_t axis = 0; axis < nesting->shape.rank; axis++)
        count *= kept(nesting, axis);
    return count;
}

double nesting_punctuation(const struct nesting *nesting)
{
    double total = 0, blocks = 1;
    for (size_t axis = 0; axis < nesting->shape.rank; axis++) {
        bool cut = is_cut(nesting, axis);
        size_t gaps = (size_t)MAX(kept(nesting, axis) + cut - 1, cut);
        size_t breaks = newlines(nesting, axis);
        size_t wraps = !breaks && nesting->per_line ? gaps / nesting->per_line : 0;
        double gap = (double)(nesting->commas + (breaks ? breaks + axis + 1 : 1));
        total += blocks * (2 + 3 * cut + (double)gaps * gap + (double)wraps * (double)(axis + 1));
        blocks *= (double)kept(nesting, axis);
    }
    return total;
}

static void write_gap(const struct nesting *nesting, size_t axis, int64_t item, struct text *text)
{
    size_t breaks = newlines(nesting, axis);
    if (!breaks && nesting->per_line)
        breaks = (size_t)item % nesting->per_line == 0;
    text_repeat(text, ',', nesting->commas);
    text_repeat(text, '\n', breaks);
    text_repeat(text, ' ', breaks ? axis + 1 : 1);
}

static void write_axis(const struct nesting *nesting, size_t axis, struct cells *cells,
                       struct text *text)
{
    if (axis == nesting->shape.rank) {
        cells_write_next(cells, nesting->width, text);
        return;
    }
    bool cut = is_cut(nesting, axis);
    text_put(text, "[");
    for (int64_t i = 0; i < kept(nesting, axis) + cut && !text->status; i++) {
        bool dots = cut && i == nesting->edge;
        if (i > 0 || dots) /* TensorFlow leaves a gap even when nothing comes before them */
            write_gap(nesting, axis, i, text);
        if (dots)
            text_put(text, "...");
        else
            write_axis(nesting, axis + 1, cells, text);
    }
    text_put(text, "]");
}

void nesting_write(const struct nesting *nesting, struct cells *cells, struct text *text)
{
    double padded = (double)nesting_count(nesting) * (double)nesting->width;
    if (!text_expect(text, nesting_punctuation(nesting) + MAX(cells->length, padded)))
        write_axis(nesting, 0, cells, text);
}
