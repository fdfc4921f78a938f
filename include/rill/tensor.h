/* Tensors: immutable values, and the scopes that own them.
 *
 * A call that returns a tensor never returns NULL: a mistake gives a tensor that carries the error,
 * later ops pass it on, and rill_eval() or rill_read() reports the first cause. Results belong to
 * the scope and operands are borrowed. A scope serves one thread at a time; a tensor serves any
 * thread, in any scope of its runtime.
 */
#ifndef RILL_TENSOR_H
#define RILL_TENSOR_H

#include <rill/dtype.h>
#include <rill/task.h>

RILL_BEGIN_DECLS

typedef struct rill_scope rill_scope;
typedef struct rill_tensor rill_tensor;

/** Sizes, outermost first; borrowed. The rank is at most 254. */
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

/* In C++, use these as arguments only: the list lasts to the end of the full expression. */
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
#define RILL_SHAPE_SCALAR (rill_shape{0, nullptr})
#define RILL_ALL_AXES (rill_axes{SIZE_MAX, nullptr})
#else
#define RILL_LIST(type, ...) \
    ((type){sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), (const int64_t[]){__VA_ARGS__}})
#define RILL_SHAPE_SCALAR ((rill_shape){0, NULL})
#define RILL_ALL_AXES ((rill_axes){SIZE_MAX, NULL})
#endif
#define RILL_SHAPE(...) RILL_LIST(rill_shape, __VA_ARGS__)
#define RILL_AXES(...) RILL_LIST(rill_axes, __VA_ARGS__)

RILL_BEGIN_DECLS

/** A scope on the runtime's default device. NULL on failure. */
RILL_API rill_scope *rill_scope_new(rill_runtime *rt);

/** Choose where the scope's next ops run. */
RILL_API rill_status rill_scope_set_device(rill_scope *s, rill_device *device);

/** Drop the scope's tensors. Does not wait for their values. */
RILL_API void rill_scope_clear(rill_scope *s);
RILL_API void rill_scope_free(rill_scope *s);

/** A scope for a function's temporaries, on the same device. It ends before `outer` does. */
RILL_API rill_scope *rill_scope_inner(rill_scope *outer);

/** Free `inner`; `result` joins the outer scope and is returned. */
RILL_API rill_tensor *rill_scope_exit(rill_scope *inner, rill_tensor *result);

/** The scope for ops inside a task. It is freed when the task ends. */
RILL_API rill_scope *rill_call_scope(rill_call *call);

/** Let `t` outlive its scope, until a matching rill_release(). Returns `t`. */
RILL_API rill_tensor *rill_retain(rill_tensor *t);
RILL_API void rill_release(rill_tensor *t);

/** Copy row-major `values` to the scope's device. `bytes` is exactly their size. */
RILL_API rill_tensor *rill_from(rill_scope *s, rill_dtype dtype, rill_shape shape,
                                const void *values, size_t bytes);

/** One value everywhere. An integer or bool dtype must hold it exactly. */
RILL_API rill_tensor *rill_full(rill_scope *s, rill_dtype dtype, rill_shape shape, double value);

/** A number that takes the dtype of the operand it meets; alone it is float32. */
RILL_API rill_tensor *rill_scalar(rill_scope *s, double value);

/** The same value on `device`. Starts the copy now, and does not wait for it. */
RILL_API rill_tensor *rill_to(rill_scope *s, rill_tensor *t, rill_device *device);

/** A tensor of dtype 0 and rank 0 that carries this error. */
RILL_API rill_tensor *rill_error(rill_scope *s, rill_status status, const char *format, ...)
    RILL_PRINTF(3, 4);

/** The datum's value at this point in submission order; later writes do not show. */
RILL_API rill_tensor *rill_from_data(rill_scope *s, rill_data *data, rill_dtype dtype,
                                     rill_shape shape);

/** The tensor's row-major bytes, for tasks to name with RILL_READ. Release it. NULL on failure. */
RILL_API rill_data *rill_data_of(rill_tensor *t);

RILL_API rill_dtype rill_dtype_of(const rill_tensor *t);

/** The sizes are valid as long as `t` is. */
RILL_API rill_shape rill_shape_of(const rill_tensor *t);

/** The size of one axis; -1 on error. */
RILL_API int64_t rill_dim(const rill_tensor *t, int64_t axis);

/** The tensor's error as known so far. Does not wait. */
RILL_API rill_status rill_status_of(const rill_tensor *t);

/** Submit the work that `t` needs. Does not wait for it. */
RILL_API rill_status rill_start(rill_tensor *t);

/** rill_start(), then wait and report. */
RILL_API rill_status rill_eval(rill_tensor *t);

/** rill_eval(), then copy out in row-major order. `bytes` is exactly the tensor's size. */
RILL_API rill_status rill_read(rill_tensor *t, void *out, size_t bytes);

RILL_END_DECLS
#endif
