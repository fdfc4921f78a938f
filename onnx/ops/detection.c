/* Ops on boxes. They read the boxes on the host, since those decide how much work there is. */
#include "onnx/ops/shared.h"

#include <stdlib.h>

/* ---- Suppression ---- */

struct box {
    float low[2], high[2], score;
    int64_t index;
};

static struct box box_of(const float at[4], bool is_centred, float score, int64_t index)
{
    struct box box = {.score = score, .index = index};
    for (size_t i = 0; i < 2; i++) {
        box.low[i] = is_centred ? at[i] - at[2 + i] / 2 : fminf(at[i], at[2 + i]);
        box.high[i] = is_centred ? at[i] + at[2 + i] / 2 : fmaxf(at[i], at[2 + i]);
    }
    return box;
}

static int by_score(const void *a, const void *b)
{
    const struct box *x = a, *y = b;
    return x->score != y->score ? ORDER_OF(y->score, x->score) : ORDER_OF(x->index, y->index);
}

static float area(const struct box *box)
{
    return (box->high[0] - box->low[0]) * (box->high[1] - box->low[1]);
}

static bool overlaps(const struct box *a, const struct box *b, float most)
{
    float common = 1;
    for (size_t i = 0; i < 2; i++)
        common *= MAX(MIN(a->high[i], b->high[i]) - MAX(a->low[i], b->low[i]), 0);
    return common > 0 && common / (area(a) + area(b) - common) > most;
}

/* Moves those that stay to the front, best first, and counts them. */
static int64_t suppress(struct box boxes[], int64_t n, int64_t most, float overlap)
{
    int64_t kept = 0;
    qsort(boxes, (size_t)n, sizeof *boxes, by_score);
    for (int64_t i = 0; i < n && kept < most; i++) {
        int64_t other = 0;
        while (other < kept && !overlaps(&boxes[other], &boxes[i], overlap))
            other++;
        if (other == kept)
            boxes[kept++] = boxes[i];
    }
    return kept;
}

static rill_tensor *non_max_suppression(struct onnx_call *c)
{
    int64_t images = DIM(IN(1), 0), classes = DIM(IN(1), 1), n = DIM(IN(1), 2), found = 0;
    if (!HAS_RANK(IN(1), 3, 3) || !rill_shape_equal(SHAPE(X), RILL_SHAPE(images, n, 4)))
        return REFUSE("boxes of shape %s do not match their scores", SHAPE_TEXT(SHAPE(X)));
    int64_t most = INTEGER(IN(2), 0), lists = n ? images * classes : 0;
    float overlap = (float)NUMBER(IN(3), 0), least = (float)NUMBER(IN(4), 0);
    const float *corners = onnx_read_as(c, X, RILL_FLOAT32),
                *scores = onnx_read_as(c, IN(1), RILL_FLOAT32);
    struct box *boxes = onnx_scratch(c, lists ? n : 0, sizeof *boxes);
    int64_t(*chosen)[3] = onnx_scratch(c, lists * MAX(MIN(most, n), 0), sizeof *chosen);
    for (int64_t list = 0; chosen && list < lists; list++, scores += n) {
        int64_t count = 0;
        for (int64_t i = 0; i < n; i++)
            if (IN(4) ? scores[i] > least : !isnan(scores[i]))
                boxes[count++] = box_of(corners + 4 * (list / classes * n + i),
                                        INT("center_point_box"), scores[i], i);
        count = suppress(boxes, count, most, overlap);
        for (int64_t i = 0; i < count; i++)
            memcpy(chosen[found++], (int64_t[]){list / classes, list % classes, boxes[i].index},
                   sizeof *chosen);
    }
    return onnx_from(c, RILL_INT64, RILL_SHAPE(found, 3), RILL_INT64, chosen);
}

/* ---- Regions of interest ---- */

/* The pixels that a region's bins take from along one axis, and their weights: [bins, taps]. */
struct taps {
    rill_tensor *indices, *weights;
    int64_t samples;
};

typedef struct taps taps_fn(struct onnx_call *c, float start, float end, int64_t bins,
                            int64_t size);

static struct taps as_tensors(struct onnx_call *c, const int64_t indices[], const float weights[],
                              int64_t bins, int64_t taps, int64_t samples)
{
    rill_shape shape = RILL_SHAPE(bins, taps);
    return (struct taps){onnx_from(c, RILL_INT64, shape, RILL_INT64, indices),
                         onnx_from(c, DTYPE(X), shape, RILL_FLOAT32, weights), samples};
}

/* Each sample has two taps. One that is more than a pixel outside the image is 0. */
static struct taps aligned_taps(struct onnx_call *c, float start, float end, int64_t bins,
                                int64_t size)
{
    enum { MOST_SAMPLES = 1 << 16 };
    bool is_centred = c->node->opset >= 16 && !INT("coordinate_transformation_mode");
    float scale = (float)REAL("spatial_scale"), shift = is_centred ? 0.5F : 0;
    start = start * scale - shift;
    end = end * scale - shift;
    float width = (is_centred ? end - start : fmaxf(end - start, 1)) / (float)bins;
    float wanted =
        INT("sampling_ratio") > 0 ? (float)INT("sampling_ratio") : fmaxf(ceilf(width), 0);
    if (wanted > MOST_SAMPLES)
        REFUSE("a region is too large to sample");
    int64_t samples = c->error ? 0 : (int64_t)wanted, taps = MAX(2 * samples, 1);
    int64_t *indices = onnx_scratch(c, bins * taps, sizeof *indices);
    float *weights = onnx_scratch(c, bins * taps, sizeof *weights);
    for (int64_t i = 0; weights && i < bins * samples; i++) {
        float at = start + (float)(i / samples) * width +
                   ((float)(i % samples) + 0.5F) * width / (float)samples;
        if (!(at >= -1 && at <= (float)size))
            continue;
        at = fminf(fmaxf(at, 0), (float)(size - 1));
        indices[2 * i] = MIN((int64_t)at, size - 1);
        indices[2 * i + 1] = MIN(indices[2 * i] + 1, size - 1);
        weights[2 * i] = 1 - (weights[2 * i + 1] = at - floorf(at));
    }
    return as_tensors(c, indices, weights, bins, taps, samples);
}

/* A bin that is narrower than the others repeats its last pixel. An empty one is 0. */
static struct taps whole_taps(struct onnx_call *c, float start, float end, int64_t bins,
                              int64_t size)
{
    float scale = (float)REAL("spatial_scale"), first = roundf(start * scale);
    float width = fmaxf(roundf(end * scale) - first + 1, 1) / (float)bins;
    int64_t taps = (int64_t)fminf(ceilf(width) + 2, (float)size + 1);
    int64_t *indices = onnx_scratch(c, onnx_times(bins, taps), sizeof *indices);
    float *weights = onnx_scratch(c, onnx_times(bins, taps), sizeof *weights);
    for (int64_t bin = 0; weights && bin < bins; bin++) {
        int64_t low = (int64_t)fminf(fmaxf(floorf((float)bin * width) + first, 0), (float)size);
        int64_t high =
            (int64_t)fminf(fmaxf(ceilf((float)(bin + 1) * width) + first, 0), (float)size);
        for (int64_t i = 0; low < high && i < taps; i++) {
            indices[bin * taps + i] = MIN(low + i, high - 1);
            weights[bin * taps + i] = 1;
        }
    }
    return as_tensors(c, indices, weights, bins, taps, 1);
}

static rill_tensor *pooled_region(struct onnx_call *c, rill_tensor *image, struct taps rows,
                                  struct taps columns, bool is_max)
{
    rill_tensor *flat = VIEW(image, DIM(image, 0), onnx_span(image, 1, 3));
    rill_shape tall = RILL_SHAPE(DIM(rows.indices, 0), 1, DIM(rows.indices, 1), 1);
    rill_tensor *at = ADD(MUL(F(reshape, rows.indices, tall), N(DIM(image, 2))),
                          F(expand_dims, columns.indices, 1));
    rill_tensor *weights = MUL(F(reshape, rows.weights, tall), F(expand_dims, columns.weights, 1));
    rill_tensor *parts = MUL(F(take, flat, at, 1), weights);
    return is_max ? F(max, parts, RILL_AXES(3, 4), false)
                  : DIV(F(sum, parts, RILL_AXES(3, 4), false),
                        N(MAX(rows.samples * columns.samples, 1)));
}

/* A box is x1, y1, x2 and y2. */
static rill_tensor *pool_regions(struct onnx_call *c, rill_tensor *boxes, rill_tensor *owners,
                                 const int64_t bins[2], taps_fn *taps, bool is_max)
{
    int64_t n = COUNT(owners);
    if (!HAS_RANK(X, 4, 4) || !rill_shape_equal(SHAPE(boxes), RILL_SHAPE(n, 4)) || bins[0] < 1 ||
        bins[1] < 1)
        return REFUSE(
            "it needs a box of 4 numbers and an image for each region, and 1 or more bins");
    const float *box = onnx_read_as(c, boxes, RILL_FLOAT32);
    const int64_t *images = onnx_read_as(c, owners, RILL_INT64);
    rill_tensor **regions = onnx_scratch(c, n, sizeof(void *));
    for (int64_t i = 0; !c->error && i < n; i++, box += 4) {
        rill_scope *outer = c->s;
        rill_tensor *image =
            images[i] < 0 ? REFUSE("an image's index is negative") : F(select, X, 0, images[i]);
        struct taps rows = taps(c, box[1], box[3], bins[0], DIM(X, 2));
        struct taps columns = taps(c, box[0], box[2], bins[1], DIM(X, 3));
        if ((c->s = rill_scope_inner(outer)))
            regions[i] = rill_scope_exit(c->s, pooled_region(c, image, rows, columns, is_max));
        c->s = outer;
        if (!regions[i])
            onnx_keep_last_error(c);
    }
    return c->error ? c->error
           : n      ? F(stack, regions, (size_t)n, 0)
                    : F(zeros, DTYPE(X), RILL_SHAPE(0, DIM(X, 1), bins[0], bins[1]));
}

static rill_tensor *roi_align(struct onnx_call *c)
{
    return pool_regions(c, IN(1), IN(2), (int64_t[]){INT("output_height"), INT("output_width")},
                        aligned_taps, INT("mode"));
}

static rill_tensor *max_roi_pool(struct onnx_call *c)
{
    struct onnx_list bins = LIST("pooled_shape");
    if (bins.n != 2)
        return REFUSE("its pooled_shape should have 2 sizes");
    return pool_regions(c, F(slice, IN(1), 1, 1, RILL_OPEN, 1), F(select, IN(1), 1, 0), bins.at,
                        whole_taps, true);
}

/* clang-format off */
const struct onnx_op onnx_detection_ops[] = {
    {"MaxRoiPool", 1, "TT", 1, max_roi_pool, EAGER | WIDENS,
     RULES(REQUIRED("pooled_shape", ONNX_INTS), A_FLOAT("spatial_scale", 1))},
    {"NonMaxSuppression", 10, "TTvvv", 1, non_max_suppression, EAGER, RULES(A_FLAG("center_point_box", 0))},
    {"RoiAlign", 10, "TTT", 1, roi_align, EAGER | WIDENS,
     RULES(A_CHOICE("coordinate_transformation_mode", "half_pixel|output_half_pixel"),
           A_CHOICE("mode", "avg|max"), AN_INT("output_height", 1), AN_INT("output_width", 1),
           AN_INT("sampling_ratio", 0), A_FLOAT("spatial_scale", 1))},
    {0},
};
/* clang-format on */
