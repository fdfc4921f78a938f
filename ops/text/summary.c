/* TensorFlow's SummarizeValue and DebugString, quirks and all. */
#include "base/util.h"
#include "ops/memory_log.h"
#include "ops/text/nesting.h"

/* How many of the axes after the first start an item at this element. */
static size_t brackets_at(const int64_t spans[], size_t n, int64_t element)
{
    size_t count = 0;
    while (count < n && element % spans[count] == 0)
        count++;
    return count;
}

/* The first `count` elements, with brackets for every axis of `shape` but its first. */
static void write_first(struct text *text, rill_tensor *t, rill_shape shape, int64_t count,
                        enum notation notation)
{
    int64_t spans[MAX_RANK]; /* the elements within each pair of brackets, innermost first */
    size_t depth = shape.rank && count ? shape.rank - 1 : 0;
    double punctuation = count ? (double)(count - 1) : 0;
    for (size_t i = 0; i < depth; i++) {
        spans[i] = shape.dims[depth - i] * (i ? spans[i - 1] : 1);
        int64_t pairs = CEIL_DIV(count, spans[i]);
        punctuation += (double)(i ? 2 * pairs : pairs + 1); /* rows have no space between them */
    }
    struct cells cells;
    text_expect(text, punctuation + (t->dtype == RILL_STRING ? 0 : (double)count));
    cells_read(&cells, t, WHOLE_AXES, count, notation, text);
    text_expect(text, punctuation + cells.length);
    for (int64_t i = 0; i < count && !text->status; i++) {
        size_t brackets = brackets_at(spans, depth, i);
        text_repeat(text, ']', i ? brackets : 0);
        text_repeat(text, '[', brackets);
        text_repeat(text, ' ', i && !brackets);
        cells_write_next(&cells, 0, text);
    }
    text_put(text, depth && count % spans[0] ? "..." : "");
    text_repeat(text, ']', depth);
    text_put(text, count < tensor_count(t) ? "..." : "");
    cells_free(&cells);
}

static void write_edges(struct text *text, rill_tensor *t, int64_t edge)
{
    struct nesting nesting = {tensor_shape(t), edge};
    struct cells cells;
    int64_t count = nesting_count(&nesting);
    text_expect(text, nesting_punctuation(&nesting) + (double)count);
    cells_read(&cells, t, edge, count, NOTATION_TF_EDGES, text);
    nesting_write(&nesting, &cells, text);
    cells_free(&cells);
}

static void summarize(struct text *text, rill_tensor *t, int64_t max, bool edges)
{
    int64_t count = max < 0 ? tensor_count(t) : MIN(max, tensor_count(t));
    bool flat = t->rank == 0 || tensorflow_omits(t->dtype) || t->dtype == RILL_RESOURCE ||
                t->dtype == RILL_VARIANT;
    if (flat) {
        text_repeat(text, '[', edges && t->rank);
        write_first(text, t, RILL_SHAPE_SCALAR, count, edges ? NOTATION_TF_EDGES : NOTATION_TF);
        text_repeat(text, ']', edges && t->rank);
    } else if (!edges) {
        write_first(text, t, tensor_shape(t), count, NOTATION_TF);
    } else if (t->dtype != RILL_BOOL || tensor_count(t)) {
        write_edges(text, t, count);
    }
}

char *rill_summarize(rill_tensor *t, int64_t max, rill_summary_style style)
{
    if (tensor_check(t, __func__))
        return NULL;
    if ((unsigned)style > RILL_SUMMARY_EDGES) {
        rill_fail(RILL_ERR_INVALID, "%s: %d is not a style", __func__, (int)style);
        return NULL;
    }
    struct text text = {__func__};
    summarize(&text, t, max, style == RILL_SUMMARY_EDGES);
    return text_finish(&text);
}

char *rill_debug_string(rill_tensor *t, int64_t max)
{
    if (tensor_check(t, __func__))
        return NULL;
    struct text text = {__func__};
    text_put(&text, "Tensor<type: ");
    text_put(&text, tensorflow_name(t->dtype));
    text_put(&text, " shape: ");
    text_shape(&text, tensor_shape(t), RILL_SHAPE_COMPACT);
    if (max != 0) {
        text_put(&text, " values: ");
        summarize(&text, t, max, false);
    }
    text_put(&text, ">");
    return text_finish(&text);
}
