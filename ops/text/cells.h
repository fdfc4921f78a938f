/* The texts of the elements that are shown. Each distinct one is written once, so the length of the
 * whole is known before it is laid out, however often a broadcast repeats them. */
#ifndef OPS_TEXT_CELLS_H
#define OPS_TEXT_CELLS_H

#include "ops/grid.h"
#include "ops/text/element.h"

struct cells {
    double length; /* of all that are shown */
    size_t width;  /* of the widest */

    rill_dtype dtype;
    enum notation notation;
    struct text pool;
    uint32_t *starts; /* in the pool, and then its end */
    size_t count;
    struct grid order; /* its strides step through `starts` */
    struct cursor cursor;
};

/* Read the first `count` elements, which may be none, of grid_of(t, edge). A failure goes to
 * `text`, and cells_free() follows either way. */
rill_status cells_read(struct cells *cells, rill_tensor *t, int64_t edge, int64_t count,
                       enum notation notation, struct text *text);
void cells_free(struct cells *cells);

/* Write the next one, padded on the left to `width`. */
void cells_write_next(struct cells *cells, size_t width, struct text *text);

#endif
