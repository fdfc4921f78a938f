/* Shapes. A valid one has no negative size, and a running product that fits an int64_t. */
#ifndef RILL_SHAPE_H
#define RILL_SHAPE_H

#include <rill/status.h>

RILL_BEGIN_DECLS

#define RILL_MAX_RANK 254

/** Sizes, outermost first; borrowed. The rank is at most RILL_MAX_RANK. */
typedef struct rill_shape {
    size_t rank;
    const int64_t *dims;
} rill_shape;

/** Negative axes count from the end. A count of 0 means no axes. */
typedef struct rill_axes {
    size_t count;
    const int64_t *axes;
} rill_axes;

RILL_END_DECLS

/** \cond These serve the macros below, and may change. */
#ifdef __cplusplus
template <class List, size_t N> struct rill_list {
    int64_t items[N];
    operator List() const { return List{N, items}; }
};
template <class List, class... T> rill_list<List, sizeof...(T)> rill_list_of(T... items)
{
    return {{static_cast<int64_t>(items)...}};
}
#define RILL_LIST(type, ...) static_cast<type>(rill_list_of<type>(__VA_ARGS__))
#define RILL_NO_LIST(type, count) (type{count, nullptr})
#else
#define RILL_LIST(type, ...) \
    ((type){sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), (const int64_t[]){__VA_ARGS__}})
#define RILL_NO_LIST(type, count) ((type){count, NULL})
#endif
/** \endcond */

/** Such as RILL_SHAPE(2, n). It lasts as long as its block, or in C++ its full expression. */
#define RILL_SHAPE(...) RILL_LIST(rill_shape, __VA_ARGS__)
#define RILL_AXES(...) RILL_LIST(rill_axes, __VA_ARGS__)

#define RILL_SHAPE_SCALAR RILL_NO_LIST(rill_shape, 0)
#define RILL_ALL_AXES RILL_NO_LIST(rill_axes, SIZE_MAX)

RILL_BEGIN_DECLS

/** The number of elements; -1, with a message, if the shape is not valid. */
RILL_API int64_t rill_shape_count(rill_shape shape);

/** Whether all the sizes, or the first ones, are the other's. */
RILL_API bool rill_shape_equal(rill_shape a, rill_shape b);
RILL_API bool rill_shape_starts_with(rill_shape shape, rill_shape prefix);

typedef enum rill_shape_class {
    RILL_CLASS_SCALAR = 0,
    RILL_CLASS_VECTOR = 1,
    RILL_CLASS_MATRIX = 2,
    RILL_CLASS_VECTOR_OR_HIGHER = 3,
    RILL_CLASS_MATRIX_OR_HIGHER = 4,
    RILL_CLASS_LEGACY_SCALAR = 5, /**< [] or [1] */
    RILL_CLASS_LEGACY_VECTOR = 6  /**< rank 0 or 1 */
} rill_shape_class;

/** Whether the shape is of that class. */
RILL_API bool rill_shape_is(rill_shape shape, rill_shape_class wanted);

/** A shape for one thread to edit. Zeroed, it is a scalar's. A failed edit changes nothing. */
typedef struct rill_dims {
    size_t rank;
    int64_t at[RILL_MAX_RANK];
} rill_dims;

/** A view of `dims` as it is now. */
RILL_API rill_shape rill_dims_shape(const rill_dims *dims);

/** Add sizes at the end. `more` may be a view of `dims`. */
RILL_API rill_status rill_dims_append(rill_dims *dims, rill_shape more);

/** Edit one size. To add one at the end, insert it at the rank. */
RILL_API rill_status rill_dims_insert(rill_dims *dims, size_t index, int64_t size);
RILL_API rill_status rill_dims_set(rill_dims *dims, size_t index, int64_t size);
RILL_API rill_status rill_dims_remove(rill_dims *dims, size_t index);

typedef enum rill_fit {
    RILL_FIT_EXACT = 0,   /**< any other rank is an error */
    RILL_FIT_PADDED = 1,  /**< append 1s; a higher rank is an error */
    RILL_FIT_LEADING = 2, /**< merge the first axes, or put 1s before them */
    RILL_FIT_TRAILING = 3 /**< merge the last axes, or put 1s after them */
} rill_fit;

/** Give the shape `rank` axes, and keep its count. */
RILL_API rill_status rill_dims_fit(rill_dims *dims, size_t rank, rill_fit how);

RILL_END_DECLS
#endif
