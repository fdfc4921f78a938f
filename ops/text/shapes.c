/* Shapes as text. */
#include "base/shape.h"
#include "ops/text_buffer.h"

static struct text begin(const char *function, rill_shape_style style)
{
    struct text text = {function};
    if ((unsigned)style > RILL_SHAPE_PROTO)
        text.status = rill_fail(RILL_ERR_INVALID, "%s: %d is not a style", function, (int)style);
    return text;
}

static void write_checked(struct text *text, rill_shape shape, rill_shape_style style)
{
    if (!text->status && !(text->status = shape_check_pure(text->function, shape)))
        text_shape(text, shape, style);
}

char *rill_shape_text(rill_shape shape, rill_shape_style style)
{
    struct text text = begin(__func__, style);
    write_checked(&text, shape, style);
    return text_finish(&text);
}

char *rill_shapes_text(const rill_shape shapes[], size_t n, rill_shape_style style)
{
    if (n && !shapes) {
        rill_fail(RILL_ERR_INVALID, "%s: the list of %zu shapes is NULL", __func__, n);
        return NULL;
    }
    struct text text = begin(__func__, style);
    text_expect(&text, 2 * (double)n);
    text_put(&text, "[");
    for (size_t i = 0; i < n && !text.status; i++) {
        text_put(&text, i ? ", " : "");
        write_checked(&text, shapes[i], style);
    }
    text_put(&text, "]");
    return text_finish(&text);
}
