/* Shapes and strides. A check that fails has set a message that starts with `op`. */
#ifndef BASE_SHAPE_H
#define BASE_SHAPE_H

#include <rill/shape.h>

enum { MAX_RANK = RILL_MAX_RANK };

/* Of a tensor. Its bytes then fit an int64_t in any dtype. */
#define MAX_ELEMENTS (INT64_C(1) << 58)

static inline rill_shape dims_shape(const rill_dims *dims)
{
    return (rill_shape){dims->rank, dims->at};
}

void dims_set(rill_dims *dims, rill_shape shape);

/* "[2, 3]", cut short if it is long. The text lasts as long as the enclosing block. */
enum { SHAPE_TEXT_SIZE = 160 };
const char *shape_format(char text[SHAPE_TEXT_SIZE], rill_shape shape);
#define SHAPE_TEXT(shape) shape_format((char[SHAPE_TEXT_SIZE]){0}, shape)

/* Refuse a list that is too long or missing. */
rill_status shape_check_rank(const char *op, rill_shape shape);

/* The same, and negative sizes, and more than MAX_ELEMENTS. */
rill_status shape_check(const char *op, rill_shape shape);

/* The looser rule for a shape that is no tensor's: its running product need only fit. */
rill_status shape_check_pure(const char *op, rill_shape shape);

static inline int64_t shape_count(rill_shape shape)
{
    int64_t count = 1;
    for (size_t i = 0; i < shape.rank; i++)
        count *= shape.dims[i];
    return count;
}

bool shape_equal(rill_shape a, rill_shape b);

/* Widen `dims` to what it and `shape` broadcast to. False if they do not. */
bool shape_broadcast(rill_dims *dims, rill_shape shape);

bool shape_broadcasts_to(rill_shape shape, rill_shape target);

rill_status shape_axis(const char *op, rill_shape shape, int64_t axis, size_t *index);

static inline void strides_row_major(rill_shape shape, int64_t strides[])
{
    int64_t step = 1;
    for (size_t i = shape.rank; i-- > 0; step *= shape.dims[i])
        strides[i] = step;
}

bool strides_are_row_major(rill_shape shape, const int64_t strides[]);

/* Whether filters of [outputs, channels, taps...] are stored as [taps..., channels, outputs]. */
bool strides_have_outputs_last(rill_shape shape, const int64_t strides[]);

/* List the axes whose size is not 1, by falling size of stride, and return how many there are. */
size_t strides_order(rill_shape shape, const int64_t strides[], size_t order[]);

/* The strides that read `from` as if it had `rank` axes, with 0 along those that it repeats. */
void strides_broadcast(rill_shape from, const int64_t strides[], size_t rank, int64_t out[]);

/* The strides that give the same elements, in row-major order, in a shape of the same count, which
 * is not 0. False if there are none. */
bool strides_reshape(rill_shape from, const int64_t strides[], rill_shape to, int64_t out[]);

/* Drop axes of size 1 and merge neighbours that all `n` operands step through evenly, in place.
 * Row-major order is kept. Returns the new rank, at least 1: the arrays need room for that. */
size_t strides_merge(size_t rank, int64_t dims[], size_t n, int64_t *const strides[]);

#endif
