/* Strip mining: working along one axis a strip at a time, for an op whose temporaries would be far
 * larger than its operands. Unlike in tiles.h, there may be several results, and each may be summed
 * over the strips.
 *
 *     struct strips strips;
 *     for (strips_begin(&strips, s, size, each, most, 1); strips_next(&strips);)
 *         strips_keep(&strips, 0, f(strips_cut(&strips, x, axis)), axis);
 *     strips_end(&strips, &y);
 *
 * Each strip's temporaries are dropped as it ends. None of this is recorded, because records would
 * keep them, so the op needs a gradient rule of its own.
 */
#ifndef OPS_LIBRARY_STRIPS_H
#define OPS_LIBRARY_STRIPS_H

#include "ops/op.h"

/* A temporary of this many elements is never worth cutting: its kernels take about as long as
 * those of a few strips would take to submit. */
enum { LEAST_TILE = 1 << 18 };

#define STRIPS_SUMMED SIZE_MAX

struct strips {
    int64_t start, stop; /* of the present strip */

    rill_scope *s;
    int64_t size, step;
    size_t index, count, overlap, n_results, scope_count;
    struct strip_result *results; /* NULL if there was no memory */
    rill_tensor **pieces;         /* `count` for each result, and then for the signals */
};

/* An axis of `size` steps, each of which takes `each` elements of temporaries. A strip may take
 * `most`, and has one step at least. */
void strips_begin(struct strips *t, rill_scope *s, int64_t size, double each, double most,
                  size_t n_results);
bool strips_next(struct strips *t);

/* A copy of `x` that waits for an earlier strip. The scheduler runs whatever is ready, so large
 * temporaries that did not come from such a copy could be made for many strips at once. */
rill_tensor *strips_delay(const struct strips *t, rill_tensor *x);

/* The present strip's part of `x`, delayed. */
rill_tensor *strips_cut(const struct strips *t, rill_tensor *x, size_t axis);

/* The present strip's part of a result, to be joined along `axis`, or STRIPS_SUMMED. */
void strips_keep(struct strips *t, size_t result, rill_tensor *part, size_t axis);

/* A result of which no part was kept is NULL. */
void strips_end(struct strips *t, rill_tensor *results[]);

#endif
