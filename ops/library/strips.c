#include "ops/library/strips.h"

#include "base/alloc.h"
#include "base/fpmode.h"
#include "ops/library/slices.h"

/* Strips that may be in flight together, so that one's small kernels run beside another's large
 * ones. A strip that is too large will be cut again, and then its own strips overlap. */
enum { OVERLAP = 2 };

struct strip_result {
    size_t axis, n_pieces;
};

void strips_begin(struct strips *t, rill_scope *s, int64_t size, double each, double most,
                  size_t n_results)
{
    int64_t longest = (int64_t)MAX(MIN(fpmode_divide(most, each), (double)size), 1);
    int64_t step = CEIL_DIV(size, CEIL_DIV(size, longest));
    *t = (struct strips){.s = s,
                         .size = size,
                         .step = step,
                         .count = (size_t)CEIL_DIV(size, step),
                         .overlap = each > most ? 1 : OVERLAP,
                         .n_results = n_results,
                         .scope_count = s->count};
    t->pieces = alloc_zeroed(t->count, (n_results + 1) * sizeof(rill_tensor *), "a list of strips");
    t->results = t->pieces ? alloc_zeroed(n_results, sizeof *t->results, "a list of strips") : NULL;
    s->unrecorded++;
}

/* For each strip, a bool that is computed after all its results. Its value does not matter. */
static rill_tensor **signals(const struct strips *t)
{
    return t->pieces + t->n_results * t->count;
}

static void replace(rill_tensor **held, rill_tensor *x)
{
    tensor_ref(x);
    tensor_unref(*held);
    *held = x;
}

bool strips_next(struct strips *t)
{
    if (t->stop) {
        if (signals(t)[t->index])
            rill_start(signals(t)[t->index]); /* so that it lets go of the results */
        scope_keep_several(t->s, t->scope_count, NULL, 0);
        t->index++;
    }
    t->start = t->stop;
    t->stop = MIN(t->start + t->step, t->size);
    return t->results && t->index < t->count;
}

rill_tensor *strips_delay(const struct strips *t, rill_tensor *x)
{
    rill_scope *s = t->s;
    rill_tensor *signal = t->index < t->overlap ? NULL : signals(t)[t->index - t->overlap];
    return signal ? IF(signal, x, x) : x;
}

rill_tensor *strips_cut(const struct strips *t, rill_tensor *x, size_t axis)
{
    return strips_delay(t, between(t->s, x, axis, t->start, t->stop));
}

void strips_keep(struct strips *t, size_t result, rill_tensor *part, size_t axis)
{
    rill_scope *s = t->s;
    struct strip_result *r = &t->results[result];
    rill_tensor **pieces = t->pieces + result * t->count, **signal = &signals(t)[t->index];
    r->axis = axis;
    if (axis == STRIPS_SUMMED && r->n_pieces)
        part = ADD(pieces[--r->n_pieces], part);
    rill_start(part); /* so that it lets go of the strip's temporaries */
    replace(&pieces[r->n_pieces++], part);
    if (t->index + t->overlap < t->count && !is_error(part) && tensor_count(part)) {
        rill_tensor *first = build_view(s, part, RILL_SHAPE_SCALAR, 0, part->strides);
        replace(signal, *signal ? OR(*signal, EQ(first, first)) : EQ(first, first));
    }
}

void strips_end(struct strips *t, rill_tensor *results[])
{
    rill_scope *s = t->s;
    for (size_t i = 0; i < t->n_results; i++) {
        if (!t->results) {
            results[i] = scope_fail(s);
            continue;
        }
        const struct strip_result *r = &t->results[i];
        rill_tensor **pieces = t->pieces + i * t->count;
        rill_tensor *y =
            r->n_pieces > 1 ? F(concat, pieces, r->n_pieces, (int64_t)r->axis) : *pieces;
        results[i] = y ? scope_keep(s, tensor_ref(y)) : NULL; /* it may be one of the pieces */
    }
    s->unrecorded--;
    for (size_t i = 0; t->results && i < (t->n_results + 1) * t->count; i++)
        tensor_unref(t->pieces[i]);
    free(t->pieces);
    free(t->results);
}
