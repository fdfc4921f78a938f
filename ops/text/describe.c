/* A tensor's values in aligned rows. */
#include "base/sized.h"
#include "base/util.h"
#include "ops/text/nesting.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

ASSERT_NO_TAIL_PADDING(rill_describe_options, one_line);

enum { LINE_WIDTH = 80, EDGE_COUNT = 3, MOST_UNSUMMARISED = 1000, EMPTY_WIDTH = 3 };

static rill_status read_options(rill_describe_options *ours, const rill_describe_options *given,
                                const rill_tensor *t)
{
    *ours = (rill_describe_options){.summarize = tensor_count(t) > MOST_UNSUMMARISED};
    rill_status status =
        given ? sized_copy(ours, sizeof *ours, given, "rill_describe_options") : RILL_OK;
    if (!status && (ours->summarize > 1 || ours->one_line > 1))
        return rill_fail(RILL_ERR_INVALID,
                         "rill_describe: summarize is %" PRIu32 " and one_line is %" PRIu32
                         "; expected 0 or 1",
                         ours->summarize, ours->one_line);
    ours->line_width = ours->line_width ? ours->line_width : LINE_WIDTH;
    ours->edge_count = ours->edge_count ? MIN(ours->edge_count, WHOLE_AXES) : EDGE_COUNT;
    return status;
}

/* ---- The width, which hidden elements count towards ---- */

struct ruler {
    rill_dtype dtype;
    size_t width;
    struct text scratch;
    char latest[LARGEST_ELEMENT]; /* what `scratch` holds, if anything */
};

static rill_status measure(const void *element, void *context)
{
    struct ruler *ruler = context;
    size_t size = dtypes[ruler->dtype].size;
    if ((ruler->scratch.length && !memcmp(element, ruler->latest, size)) ||
        element_width_bound(ruler->dtype, element) <= ruler->width)
        return RILL_OK;
    memcpy(ruler->latest, element, size);
    ruler->scratch.length = 0;
    element_write(&ruler->scratch, ruler->dtype, element, NOTATION_RILL);
    size_t width = string_width((rill_string){ruler->scratch.bytes, ruler->scratch.length});
    ruler->width = MAX(ruler->width, width);
    return ruler->scratch.status;
}

static size_t widest(rill_tensor *t, const struct cells *shown, struct text *text)
{
    struct grid grid;
    grid_of(&grid, t, WHOLE_AXES);
    int64_t count = grid_distinct(&grid);
    struct ruler ruler = {t->dtype, shown->width, {text->function}};
    if (!text->status && count > (int64_t)shown->count)
        text->status = grid_visit(&grid, t, count, measure, &ruler, text->function);
    free(ruler.scratch.bytes);
    return ruler.width;
}

char *rill_describe(rill_tensor *t, const rill_describe_options *options)
{
    rill_describe_options how;
    if (tensor_check(t, __func__) || read_options(&how, options, t))
        return NULL;
    struct nesting nesting = {
        .shape = tensor_shape(t),
        .edge = how.summarize && !how.one_line ? (int64_t)how.edge_count : WHOLE_AXES,
        .commas = true,
        .one_line = how.one_line,
    };
    struct text text = {__func__};
    struct cells cells;
    int64_t count = nesting_count(&nesting);
    text_expect(&text, nesting_punctuation(&nesting) + (double)count);
    if (!cells_read(&cells, t, nesting.edge, count, NOTATION_RILL, &text) && !how.one_line) {
        nesting.width = count ? widest(t, &cells, &text) : EMPTY_WIDTH;
        nesting.per_line = MAX(how.line_width / MAX(nesting.width, 1), 1);
    }
    nesting_write(&nesting, &cells, &text);
    cells_free(&cells);
    return text_finish(&text);
}
