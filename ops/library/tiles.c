#include "ops/library/tiles.h"

#include "base/alloc.h"
#include "base/fpmode.h"
#include "ops/library/slices.h"

/* Its pieces have references, and are in the order of their tiles. */
struct tiled_result {
    struct piece *pieces;
    size_t n_pieces;
    rill_dims shape;
    int64_t strides[MAX_RANK];
    rill_tensor *latest; /* the present tile's piece, if it has one */
};

static int64_t tiles_along(const struct tiles *t, size_t axis)
{
    return CEIL_DIV(t->shape.at[axis], t->size.at[axis]);
}

void tiles_begin(struct tiles *t, rill_scope *s, rill_shape shape, const rill_dims *size,
                 size_t n_results)
{
    *t = (struct tiles){.overlap = TILES_OVERLAP,
                        .s = s,
                        .size = *size,
                        .index = SIZE_MAX,
                        .count = 1,
                        .n_results = n_results};
    dims_set(&t->shape, shape);
    for (size_t axis = 0; axis < shape.rank; axis++)
        t->count *= (size_t)tiles_along(t, axis);
    t->scope_count = s->count;
    t->results = alloc_zeroed(n_results, sizeof *t->results, "a list of tiles");
    t->error = t->results ? NULL : scope_fail(s);
    s->unrecorded++;
}

void tiles_widen(struct tiles *t, int64_t elements)
{
    /* About what fills a worker's cache, since a tile has a few temporaries of its size. */
    enum { ELEMENTS_PER_WORKER = 1 << 16, BYTES_PER_ELEMENT = 32 };
    rill_runtime *rt = bridge_runtime_of_device(t->s->device);
    size_t all = rill_runtime_workers(rt) * ELEMENTS_PER_WORKER;
    if (t->s->device == bridge_host(rt) && bridge_can_spare(rt, all * BYTES_PER_ELEMENT))
        t->overlap = MAX(MIN(all / (size_t)elements, TILES_MOST_OVERLAP), t->overlap);
}

/* Start its pieces, so that they let go of its temporaries. Its signal is a bool that is computed
 * after them, whose value does not matter. A program keeps to its order with none.
 *
 * A delay makes a copy, whose strides could change a rounding. So the same tiles have one however
 * many are in flight, and the earliest of those wait for the first tiles. */
static void end_tile(struct tiles *t)
{
    rill_scope *s = t->s;
    bool is_first = t->index < TILES_OVERLAP;
    size_t gap = is_first ? MIN(t->overlap, TILES_OVERLAP) : t->overlap;
    bool signals = t->index + gap < t->count && !s->build;
    rill_tensor *signal = NULL;
    for (struct tiled_result *r = t->results; r < t->results + t->n_results; r++) {
        rill_tensor *piece = r->latest;
        r->latest = NULL;
        if (piece)
            rill_start(piece);
        if (piece && signals && tensor_count(piece)) {
            rill_tensor *first = build_view(s, piece, RILL_SHAPE_SCALAR, 0, piece->strides);
            signal = signal ? OR(signal, EQ(first, first)) : EQ(first, first);
        }
    }
    if (signal)
        rill_start(signal); /* so that it lets go of the pieces */
    tensor_unref(t->tile.signal);
    t->signals[t->index % t->overlap] = tensor_ref(signal);
    for (size_t i = t->index + gap; is_first && i < t->overlap; i += gap)
        t->signals[i] = tensor_ref(signal);
    scope_keep_several(s, t->scope_count, NULL, 0);
}

bool tiles_next(struct tiles *t)
{
    if (t->error || t->index + 1 == t->count)
        return false;
    if (t->index != SIZE_MAX)
        end_tile(t);
    int64_t rest = (int64_t)++t->index;
    t->tile.signal = t->signals[t->index % t->overlap];
    t->tile.size.rank = t->shape.rank;
    for (size_t axis = t->shape.rank; axis-- > 0; rest /= tiles_along(t, axis)) {
        t->tile.start[axis] = rest % tiles_along(t, axis) * t->size.at[axis];
        t->tile.size.at[axis] = MIN(t->size.at[axis], t->shape.at[axis] - t->tile.start[axis]);
    }
    return true;
}

static bool is_joined(const struct tiles *t, const size_t axes[], size_t axis)
{
    return axes && axes[axis] != TILES_SUMMED && tiles_along(t, axis) > 1;
}

static bool lay_out(const struct tiles *t, struct tiled_result *r, const rill_tensor *part,
                    const size_t axes[])
{
    size_t n = 1;
    dims_set(&r->shape, tensor_shape(part));
    for (size_t axis = 0; axis < t->shape.rank; axis++) {
        if (is_joined(t, axes, axis)) {
            r->shape.at[axes[axis]] = t->shape.at[axis];
            n *= (size_t)tiles_along(t, axis);
        }
    }
    /* Its pieces would each be granted, until the system ended the process. */
    size_t bytes = (size_t)rill_shape_count(dims_shape(&r->shape)) * dtypes[part->dtype].size;
    if (n > 1 && !bridge_could_hold(t->s->device, bytes))
        return !fail_memory(bytes, "an op's result");
    strides_row_major(dims_shape(&r->shape), r->strides);
    r->pieces = alloc_zeroed(n, sizeof *r->pieces, "a list of tiles");
    r->n_pieces = r->pieces ? n : 0;
    return r->pieces;
}

void tiles_keep(struct tiles *t, size_t result, rill_tensor *part, const size_t axes[])
{
    rill_scope *s = t->s;
    struct tiled_result *r = &t->results[result];
    if (!part || t->error)
        return;
    if (is_error(part) || (!r->pieces && !lay_out(t, r, part, axes))) {
        t->error = is_error(part) ? part : scope_fail(s);
        return;
    }
    int64_t index = 0, offset = 0;
    for (size_t axis = 0; axis < t->shape.rank; axis++) {
        if (is_joined(t, axes, axis)) {
            index = index * tiles_along(t, axis) + t->tile.start[axis] / t->size.at[axis];
            offset += t->tile.start[axis] * r->strides[axes[axis]];
        }
    }
    rill_tensor *so_far = r->pieces[index].tensor;
    r->latest = so_far ? ADD(so_far, part) : part;
    r->pieces[index] = (struct piece){tensor_ref(r->latest), offset, r->strides};
    tensor_unref(so_far);
    t->error = is_error(r->latest) ? r->latest : NULL;
}

/* A lone piece is left held back, so that what follows may be fused with it. */
static rill_tensor *joined(rill_scope *s, const struct tiled_result *r)
{
    if (r->n_pieces < 2)
        return r->n_pieces ? r->pieces->tensor : NULL;
    return build_pieced(s, r->pieces->tensor->dtype, dims_shape(&r->shape), r->pieces, r->n_pieces);
}

void tiles_end(struct tiles *t, rill_tensor *results[])
{
    rill_scope *s = t->s;
    for (size_t i = 0; i < t->n_results; i++)
        results[i] = tensor_ref(t->error ? t->error : joined(s, &t->results[i]));
    scope_keep_several(s, t->scope_count, NULL, 0);
    for (size_t i = 0; i < t->n_results; i++)
        results[i] = results[i] ? scope_keep(s, results[i]) : NULL;
    s->unrecorded--;
    for (struct tiled_result *r = t->results; r && r < t->results + t->n_results; r++) {
        for (size_t i = 0; i < r->n_pieces; i++)
            tensor_unref(r->pieces[i].tensor);
        free(r->pieces);
    }
    for (size_t i = 0; i < COUNT_OF(t->signals); i++)
        tensor_unref(t->signals[i]);
    free(t->results);
}

rill_tensor *tile_delay(rill_scope *s, const struct tile *tile, rill_tensor *x)
{
    return tile && tile->signal ? IF(tile->signal, x, x) : x;
}

/* ---- Along one axis ---- */

/* A tile that is still too large will be cut again, and then its own tiles overlap. */
void tiles_begin_along(struct tiles *t, rill_scope *s, int64_t length, double whole, double most)
{
    double each = fpmode_divide(whole, (double)length);
    tiles_begin(t, s, RILL_SHAPE(length), &(rill_dims){1, {tile_length(length, each, most)}}, 1);
    t->overlap = each > most ? 1 : TILES_OVERLAP;
}

rill_tensor *tiles_cut(const struct tiles *t, rill_tensor *x, size_t axis)
{
    int64_t start = *t->tile.start;
    return tile_delay(t->s, &t->tile, between(t->s, x, axis, start, start + *t->tile.size.at));
}

/* ---- One result, from a function ---- */

rill_tensor *tiled(rill_scope *s, rill_dtype dtype, rill_shape shape, const rill_dims *size,
                   tile_fn *compute, const void *context)
{
    size_t axes[MAX_RANK];
    for (size_t axis = 0; axis < MAX_RANK; axis++)
        axes[axis] = axis;
    struct tiles t;
    rill_tensor *y;
    for (tiles_begin(&t, s, shape, size, 1); tiles_next(&t);)
        tiles_keep(&t, 0, F(astype, compute(s, &t.tile, context), dtype), axes);
    tiles_end(&t, &y);
    return y;
}

rill_tensor *tile_of(rill_scope *s, rill_tensor *x, const struct tile *tile, size_t whole)
{
    for (size_t back = 1; x && !is_error(x) && back <= x->rank; back++) {
        size_t own = x->rank - back, axis = tile->size.rank - back;
        if (back != whole && x->dims[own] > 1)
            x = between(s, x, own, tile->start[axis], tile->start[axis] + tile->size.at[axis]);
    }
    return x;
}

rill_tensor *tile_finish(rill_scope *s, size_t count, rill_tensor *t)
{
    rill_start(t); /* while it is held back, it keeps its operands */
    return scope_keep_only(s, count, t);
}
