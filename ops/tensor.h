/* A tensor is a dtype and a shape, and one of: an error, a view of a storage, or a
 * reduced-precision twin.
 *
 * A storage changes form only once, from a held-back op to a datum or a failure, under its lock.
 * Any thread may do that. If two do at once, both compute the same value and one result is dropped,
 * so nobody waits for anybody. The exception is an update in place; see start.c.
 */
#ifndef OPS_TENSOR_H
#define OPS_TENSOR_H

#include "base/dtype.h"
#include "base/shape.h"
#include "base/spin.h"
#include "graph/bridge/bridge.h"
#include "graph/operation.h"

#include <rill/tensor.h>

enum {
    MAX_OPERANDS = 8, /* of a kernel */
    MAX_HELD = 28     /* ops held back beneath one tensor, outside a program */
};

/* An op and its operands, as it is described to build.h. */
struct held {
    struct operation op;
    rill_tensor *operands[MAX_OPERANDS]; /* NULL after the last */
};

/* Where a tensor goes within a row-major result. */
struct piece {
    rill_tensor *tensor;
    int64_t offset;
    const int64_t *strides;
};

/* How a storage is computed. The operation and the origin last as long as the storage does. */
struct producer {
    struct operation op;
    struct origin origin;
    uint64_t serial;    /* in a program's build, rising from 1; otherwise 0 */
    uint32_t n_results; /* if it has several. Blank models of them are its last operands. */
    uint8_t weight;     /* held ops beneath it and itself, when it was made */
    bool is_symbolic;   /* it depends on an input of a program, and so has no value */
    bool may_steal;     /* its first operand's buffer, if that is dead */

    /* For fusion. Once they are started, other threads' ops may be missed. */
    atomic_uint uses;    /* as an operand, so far */
    atomic_uint readers; /* records whose rules would need it */

    struct spin lock; /* for the rest */
    bool is_held, is_stealing;
    uint32_t n_operands;
    rill_tensor *operands[]; /* with references, while it is held */
};

/* The elements that a tensor and its views share. It lies in the memory of the tensor that it was
 * made for, whose dtype, device and layout are its own. */
struct storage {
    atomic_size_t refs;   /* tensors that have a value */
    atomic_size_t halves; /* of its maker's memory that are in use: the tensor, and this */
    rill_tensor *maker;
    _Atomic(rill_data *) data;         /* set with a release that tensor_data() acquires */
    _Atomic(struct failure *) failure; /* set at most once */
    struct boxes *boxes;               /* what object elements point to */
    int64_t step;              /* how often its scope had been cleared, for the memory log */
    struct producer *producer; /* NULL if it never had an op */
};

/* Each reference that a scope has adds this to `refs` as well. */
#define TENSOR_IN_SCOPE ((size_t)1 << 32)

struct lifetime {
    atomic_size_t refs;
    atomic_size_t links; /* that need only its dtype, shape and record; and 1 while it has `refs` */
    atomic_size_t retains; /* the user's share of `refs` */
    rill_tensor *next_dead;
};

struct rill_tensor {
    struct lifetime life;
    rill_runtime *rt;
    rill_device *device;
    struct storage *storage;
    rill_tensor *reduced;            /* the bfloat16 twin that has a float32's value and layout */
    struct recipe *recipe;           /* if it is weak, and no constant; see weak.h */
    _Atomic(struct record *) record; /* see records.h */
    char *label;
    bool is_in_datum;  /* its memory, and its hold on the runtime, are its datum's */
    bool is_maker;     /* of its storage */
    bool has_no_value; /* it has only links left */
    bool is_read_back; /* by its own record's rule */
    bool is_scalar;    /* a weak constant */
    bool is_constant;  /* see tensor_is_constant() */

    rill_dtype dtype;
    int64_t offset;
    size_t rank;
    int64_t *strides;
    int64_t dims[];
};

/* What ops give when there is no memory, or no scope, to make an error tensor with. */
extern rill_tensor tensor_no_memory, tensor_no_scope;

/* ---- Dtype and layout ---- */

static inline bool is_error(const rill_tensor *t)
{
    return t->dtype == 0;
}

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

/* The tensor that has its bytes: its reduced twin, or else itself. */
static inline rill_tensor *tensor_stored(const rill_tensor *t)
{
    return t->reduced ? t->reduced : (rill_tensor *)t;
}

/* Its elements follow each other, from its offset. */
static inline bool tensor_is_dense(const rill_tensor *t)
{
    return !t->reduced && strides_are_row_major(tensor_shape(t), t->strides);
}

/* Whether its axes are stored in another order, with none repeated. If so, `order` lists the `*n`
 * whose size is not 1, outermost first. */
bool tensor_is_permuted(const rill_tensor *t, size_t order[], size_t *n);

/* Whether it is images whose channels lie together, as those of a convolution may. */
static inline bool tensor_has_channels_last(const rill_tensor *t)
{
    return t->rank > 2 && t->dims[1] > 1 && t->strides[1] == 1 &&
           tensor_count(t) > t->dims[0] * t->dims[1];
}

/* ---- Making. A new tensor has row-major strides and one reference, or is NULL. ---- */

/* With a storage that has no value yet. */
rill_tensor *tensor_new(rill_runtime *rt, rill_device *device, rill_dtype dtype, rill_shape shape);

/* The same with a new datum, in one allocation. */
rill_tensor *tensor_new_in_datum(rill_runtime *rt, rill_device *device, rill_dtype dtype,
                                 rill_shape shape);

/* Make such a tensor new again, if all that is left of it is one scope's reference. */
bool tensor_renew(rill_tensor *t);

/* With a storage that holds back this op, which gets references to its operands and its detail. */
rill_tensor *tensor_new_held(rill_runtime *rt, rill_device *device, rill_dtype dtype,
                             rill_shape shape, const struct operation *op,
                             rill_tensor *const operands[], size_t n);

/* With the storage and the device of `x`; with no storage, if `x` is to be its reduced twin. */
rill_tensor *tensor_new_view(rill_tensor *x, rill_dtype dtype, rill_shape shape, bool is_twin);

rill_tensor *tensor_ref(rill_tensor *t);

/* Make the caller's reference a scope's. */
void tensor_enter_scope(rill_tensor *t);

rill_tensor *tensor_link(rill_tensor *t);

/* ---- Its value ---- */

/* Its datum, borrowed; NULL while its op is held back, for an error, and if it is reduced. */
static inline rill_data *tensor_data(const rill_tensor *t)
{
    return atomic_load_explicit(&t->storage->data, memory_order_acquire);
}

/* Of its whole storage. */
static inline size_t tensor_storage_bytes(const rill_tensor *t)
{
    const rill_data *data = tensor_data(t);
    return data ? rill_data_size(data) : tensor_bytes(t->storage->maker);
}

/* It is all of its storage, in row-major order. */
static inline bool tensor_fills_its_storage(const rill_tensor *t)
{
    return tensor_is_dense(t) && tensor_storage_bytes(t) == tensor_bytes(t);
}

/* For a tensor that no other thread knows of yet. Takes over `data`, and returns it. */
static inline rill_data *tensor_give(rill_tensor *t, rill_data *data)
{
    STORE_RELAXED(&t->storage->data, data);
    return data;
}

/* Its error as known so far, borrowed. */
struct failure *tensor_failure(const rill_tensor *t);

/* Report that error, or that `t` is NULL or has outlived its runtime. */
rill_status tensor_check(const rill_tensor *t, const char *function);

/* ---- Its op ---- */

static inline bool is_recorded(rill_tensor *t)
{
    return atomic_load(&t->record) != NULL;
}

static inline bool tensor_is_symbolic(const rill_tensor *t)
{
    const struct producer *producer = tensor_stored(t)->storage->producer;
    return producer && producer->is_symbolic;
}

/* Whether it is the same value everywhere, which needs no storage and belongs to no device. */
static inline bool tensor_is_constant(const rill_tensor *t)
{
    return t->is_constant;
}

/* For a constant. */
static inline const struct operation *tensor_op(const rill_tensor *t)
{
    return &t->storage->producer->op;
}

static inline struct number tensor_number(const rill_tensor *t)
{
    return operation_number(tensor_op(t));
}

static inline void tensor_note_use(const rill_tensor *t)
{
    t = tensor_stored(t);
    struct producer *producer = tensor_data(t) ? NULL : t->storage->producer;
    if (producer)
        STORE_RELAXED(&producer->uses, MIN(LOAD_RELAXED(&producer->uses), UINT32_MAX / 4) + 1);
}

/* For a new tensor: if it has been started, let go of its op's detail now. */
static inline void tensor_forget_detail(rill_tensor *t)
{
    struct producer *producer = t->storage->producer;
    if (producer && !producer->is_held) {
        detail_release(producer->op.detail);
        producer->op.detail = NULL;
    }
}

/* Whether its op is still held back. If so, `operands` gets references to all of that op's. */
bool tensor_take_operands(const rill_tensor *t, rill_tensor *operands[]);

#define HELD_HAS(held, operand) ((operand) < MAX_OPERANDS && (held)->operands[operand])

static inline size_t held_count(const struct held *held)
{
    size_t n = 0;
    while (HELD_HAS(held, n))
        n++;
    return n;
}

#endif
