/* A tensor is a dtype, a shape, and one of: an error, a view of a datum, or a held-back op.
 *
 * Only `held` and `data` ever change, once, from the first to the second, under the tensor's lock.
 * Any thread may do that. If two do at once, both compute the same value and one result is dropped,
 * so nobody waits for anybody.
 */
#ifndef OPS_TENSOR_H
#define OPS_TENSOR_H

#include "base/shape.h"
#include "base/spin.h"
#include "base/status.h"
#include "ops/table.h"

enum {
    MAX_OPERANDS = 3,
    /* Ops held back beneath one tensor. Keeps maps within their limits, and recursion shallow. */
    MAX_HELD = 28
};

/* An op that has not been submitted. Its result will be row-major. */
struct held {
    const struct op *op; /* NULL once there is none */
    rill_tensor *operands[MAX_OPERANDS];
    rill_dtype operand_dtype; /* what a map casts its operands to */
    double number;            /* a constant's value, or an epsilon */
    int64_t outer, extent, inner;
};

struct rill_tensor {
    atomic_size_t refs;
    atomic_size_t retains; /* the user's share of `refs` */
    rill_runtime *rt;
    rill_device *device;
    rill_dtype dtype;
    bool is_scalar; /* made by rill_scalar(), so its dtype gives way */

    struct spin lock;
    struct held held;
    rill_data *data;
    _Atomic(struct failure *) failure; /* set at most once */

    /* Hints for fusion. */
    atomic_uint uses;   /* as an operand */
    atomic_bool folded; /* it has been computed within another kernel once already */
    unsigned weight;    /* held ops beneath it and itself, when it was made */

    int64_t offset;
    size_t rank;
    int64_t *strides;
    int64_t dims[];
};

/* What ops give when there is no memory, or no scope, to make an error tensor with. */
extern rill_tensor tensor_no_memory, tensor_no_scope;

static inline rill_shape tensor_shape(const rill_tensor *t)
{
    return (rill_shape){t->rank, t->dims};
}

static inline int64_t tensor_count(const rill_tensor *t)
{
    return shape_count(tensor_shape(t));
}

static inline size_t tensor_bytes(const rill_tensor *t)
{
    return (size_t)tensor_count(t) * dtypes[t->dtype].size;
}

static inline bool tensor_is_dense(const rill_tensor *t)
{
    return strides_are_row_major(tensor_shape(t), t->strides);
}

/* With row-major strides, no value yet, and one reference. NULL if there is no memory. */
rill_tensor *tensor_new(rill_runtime *rt, rill_device *device, rill_dtype dtype, rill_shape shape);
rill_tensor *tensor_ref(rill_tensor *t);
void tensor_unref(rill_tensor *t);

/* Copy the held op, with references to its operands. False if there is none. */
bool tensor_held(rill_tensor *t, struct held *held);
void held_release(struct held *held);

/* Whether it is the same value everywhere, which needs no storage and belongs to no device. */
bool tensor_is_constant(rill_tensor *t, double *value);

/* Replace the held op, unless another thread has. Takes over `data` or `failure`. */
void tensor_settle(rill_tensor *t, rill_data *data, struct failure *failure);

/* Its datum, borrowed; NULL while its op is held back, and for an error. */
rill_data *tensor_data(const rill_tensor *t);

/* Its error as known so far, borrowed. */
struct failure *tensor_failure(const rill_tensor *t);

#endif
