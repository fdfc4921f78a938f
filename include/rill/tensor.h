/* Tensors: immutable values, and the scopes that own them.
 *
 * A call that returns a tensor never returns NULL: a mistake gives a tensor that carries the error,
 * later ops pass it on, and rill_eval() or rill_read() reports the first cause. Results belong to
 * the scope and operands are borrowed. A scope serves one thread at a time; a tensor serves any
 * thread, in any scope of its runtime.
 *
 * A call that takes a number as a double has exact forms, whose names end in _int64 and _uint64. In
 * C and C++, a macro of the plain name picks them for 64-bit integer arguments. An integer dtype
 * refuses a double of 2^53 or more in magnitude, since that may have been rounded.
 */
#ifndef RILL_TENSOR_H
#define RILL_TENSOR_H

#include <rill/dtype.h>
#include <rill/exact.h>
#include <rill/shape.h>
#include <rill/task.h>

RILL_BEGIN_DECLS

typedef struct rill_scope rill_scope;
typedef struct rill_tensor rill_tensor;

/** A scope on the runtime's default device. */
RILL_API rill_scope *rill_scope_new(rill_runtime *rt);

/** Where the scope's next ops run. */
RILL_API rill_status rill_scope_set_device(rill_scope *s, rill_device *device);
RILL_API rill_device *rill_scope_device(const rill_scope *s);

/**
 * Name the layer that the scope's next ops belong to, for traces, plans and kernels' errors. NULL
 * ends it. An inner scope starts with its outer one's.
 */
RILL_API rill_status rill_scope_set_layer(rill_scope *s, const char *name);

/** Drop the scope's tensors, and start those that are retained. Freeing it does that too. */
RILL_API void rill_scope_clear(rill_scope *s);
RILL_API void rill_scope_free(rill_scope *s);

/** A scope for a function's temporaries, on the same device. It ends before `outer` does. */
RILL_API rill_scope *rill_scope_inner(rill_scope *outer);

/** Free `inner`; `result` joins the outer scope and is returned. */
RILL_API rill_tensor *rill_scope_exit(rill_scope *inner, rill_tensor *result);

/** The scope for ops inside a task. It is freed when the task ends. */
RILL_API rill_scope *rill_call_scope(rill_call *call);

/** Let `t`, which is returned, outlive its scope until a matching rill_release(). */
RILL_API rill_tensor *rill_retain(rill_tensor *t);
RILL_API void rill_release(rill_tensor *t);

/** Copy row-major `values` to the scope's device. `bytes` is exactly their size. */
RILL_API rill_tensor *rill_from(rill_scope *s, rill_dtype dtype, rill_shape shape,
                                const void *values, size_t bytes);

/**
 * Use row-major memory, aligned for its dtype, without a copy. Leave it unchanged until
 * `drop(context)`, which may be NULL, is called: once, on any thread, even if this fails.
 */
RILL_API rill_tensor *rill_adopt(rill_scope *s, rill_dtype dtype, rill_shape shape,
                                 const void *values, size_t bytes, void (*drop)(void *),
                                 void *context);

/** The same with `strides`, in elements and of any sign, from `first`. NULL means row-major. */
RILL_API rill_tensor *rill_adopt_strided(rill_scope *s, rill_dtype dtype, rill_shape shape,
                                         const int64_t strides[], const void *first,
                                         void (*drop)(void *), void *context);

typedef rill_status rill_fill_fn(void *values, size_t bytes, void *context);

/**
 * rill_from() without the copy, for any dtype but objects: `fill` writes all the row-major values,
 * on this thread and before this returns. If it fails, the tensor carries its status and message.
 */
RILL_API rill_tensor *rill_from_callback(rill_scope *s, rill_dtype dtype, rill_shape shape,
                                         rill_fill_fn *fill, void *context);

/** One value everywhere. An integer or bool dtype must hold it exactly. */
RILL_API rill_tensor *rill_full(rill_scope *s, rill_dtype dtype, rill_shape shape, double value);
RILL_API rill_tensor *rill_full_int64(rill_scope *s, rill_dtype dtype, rill_shape shape,
                                      int64_t value);
RILL_API rill_tensor *rill_full_uint64(rill_scope *s, rill_dtype dtype, rill_shape shape,
                                       uint64_t value);

/**
 * A number that keeps its precision, also through ops on other such numbers, until it meets an
 * operand with a dtype, which it takes. Read alone, it is float32.
 */
RILL_API rill_tensor *rill_scalar(rill_scope *s, double value);
RILL_API rill_tensor *rill_scalar_int64(rill_scope *s, int64_t value);
RILL_API rill_tensor *rill_scalar_uint64(rill_scope *s, uint64_t value);

/** The same value on `device`. Starts the copy now, and does not wait for it. */
RILL_API rill_tensor *rill_to(rill_scope *s, rill_tensor *t, rill_device *device);

/** A float32 that is stored as bfloat16, and one stored in full again. Views of it stay reduced. */
RILL_API rill_tensor *rill_to_reduced_precision(rill_scope *s, rill_tensor *t);
RILL_API rill_tensor *rill_to_full_precision(rill_scope *s, rill_tensor *t);
RILL_API bool rill_is_reduced_precision(const rill_tensor *t);

/** A tensor of dtype 0 and rank 0 that carries this error. */
RILL_API rill_tensor *rill_error(rill_scope *s, rill_status status, const char *format, ...)
    RILL_PRINTF(3, 4);

/**
 * The datum's value at this point in submission order; later writes do not show. If tasks made it
 * from rill_data_of() a watched value, rill_grad() through it is an error.
 */
RILL_API rill_tensor *rill_from_data(rill_scope *s, rill_data *data, rill_dtype dtype,
                                     rill_shape shape);

/** The tensor's row-major bytes, for tasks to name with RILL_READ. Release it. NULL on failure. */
RILL_API rill_data *rill_data_of(rill_tensor *t);

/** Known at once, like the shape. 0 for the result of a mistake. */
RILL_API rill_dtype rill_dtype_of(const rill_tensor *t);

/** Where it is computed and kept; NULL for the result of a mistake. */
RILL_API rill_device *rill_device_of(const rill_tensor *t);

/** The sizes are valid as long as `t` is. */
RILL_API rill_shape rill_shape_of(const rill_tensor *t);

/** The size of one axis; -1 on error. */
RILL_API int64_t rill_dim(const rill_tensor *t, int64_t axis);

/** The rank, the sizes and the number of elements, as int32 tensors of rank 0, 1 and 0. */
RILL_API rill_tensor *rill_rank_tensor(rill_scope *s, rill_tensor *t);
RILL_API rill_tensor *rill_shape_tensor(rill_scope *s, rill_tensor *t);
RILL_API rill_tensor *rill_count_tensor(rill_scope *s, rill_tensor *t);

/** The tensor's error as known so far. Does not wait. */
RILL_API rill_status rill_status_of(const rill_tensor *t);

/** Submit the work that `t` needs. Does not wait for it. */
RILL_API rill_status rill_start(rill_tensor *t);

/** rill_start(), then wait and report. */
RILL_API rill_status rill_eval(rill_tensor *t);

/** rill_eval(), then copy out in row-major order. `bytes` is exactly the tensor's size. */
RILL_API rill_status rill_read(rill_tensor *t, void *out, size_t bytes);

/** rill_read(), if the tensor has this dtype. */
RILL_API rill_status rill_read_as(rill_tensor *t, rill_dtype dtype, void *out, size_t bytes);

/**
 * rill_eval(), then the one element of a tensor of any real dtype and any rank. It is an error if
 * `*value` cannot hold that exactly.
 */
RILL_API rill_status rill_item(rill_tensor *t, double *value);
RILL_API rill_status rill_item_int64(rill_tensor *t, int64_t *value);
RILL_API rill_status rill_item_uint64(rill_tensor *t, uint64_t *value);

RILL_END_DECLS

/** \cond These pick the exact forms. */
#define rill_full(...) RILL_EXACT(rill_full, (rill_scope *, rill_dtype, rill_shape), __VA_ARGS__)
#define rill_scalar(...) RILL_EXACT(rill_scalar, (rill_scope *), __VA_ARGS__)
/** \endcond */

#endif
