/* A tensor is a dtype, a shape, and one of: an error, a view of a datum, a held-back op, or a
 * reduced-precision twin.
 *
 * Its value changes form only from `held` to `data`, once, under the tensor's lock. Any thread may
 * do that. If two do at once, both compute the same value and one result is dropped, so nobody
 * waits for anybody.
 */
#ifndef OPS_TENSOR_H
#define OPS_TENSOR_H

#include "base/dtype.h"
#include "base/shape.h"
#include "base/spin.h"
#include "base/status.h"
#include "ops/number.h"

#include <rill/backend.h>
#include <rill/tensor.h>

enum {
    MAX_OPERANDS = 4,
    /* Ops held back beneath one tensor. Keeps maps within their limits, and recursion shallow. */
    MAX_HELD = 28
};

struct fusion;
struct held;

/* Writes an op that has no operands straight into a map; see fuse.h. Returns its last step. */
typedef int steps_fn(struct fusion *f, rill_tensor *t, const struct held *held);

/* A kernel, or a step of a map, that has not been submitted. Its result will have no gaps. */
struct held {
    const char *name;                    /* lasts for ever; NULL once nothing is held */
    rill_tensor *operands[MAX_OPERANDS]; /* NULL after the last */
    rill_kernel_kind kind;
    rill_opcode opcode;       /* in a map */
    rill_dtype operand_dtype; /* what a map casts its operands to */
    bool wraps;               /* see rill_indexing */
    bool in_stored_order;     /* a reduction walks its operand's axes as they are stored */
    bool is_whole;            /* see held_number() */
    union {
        double number;  /* a constant's value, or an epsilon */
        uint64_t range; /* of random integers */
    };
    union {
        struct {
            int64_t outer, extent, inner;
        };
        struct {
            unsigned char constant[LARGEST_ELEMENT]; /* in the computed dtype */
            uint64_t bits;
        };
        struct {
            steps_fn *steps; /* if the opcode is RILL_OP_RANDOM */
            uint64_t seed, counter;
        };
    };
};

struct rill_tensor {
    atomic_size_t refs;
    atomic_size_t links; /* that need only its dtype, shape and record; and 1 while it has `refs` */
    bool is_in_datum;    /* its memory, and its hold on the runtime, are its datum's */
    bool has_no_value;   /* it has only links left */
    bool is_read_back;   /* by its own record's rule */
    atomic_size_t retains; /* the user's share of `refs` */
    rill_runtime *rt;
    rill_device *device;
    rill_dtype dtype;
    bool is_scalar;   /* a weak constant; see weak.h */
    bool is_constant; /* see tensor_is_constant() */

    struct spin lock;
    struct held held;
    _Atomic(rill_data *) data; /* set at most once, with a release that tensor_data() acquires */
    _Atomic(struct failure *) failure; /* set at most once */
    rill_tensor *reduced;              /* the bfloat16 twin that has a float32's value and layout */
    struct recipe *recipe;             /* if it is weak, and no constant */
    struct boxes *boxes;               /* what object elements point to */
    _Atomic(struct record *) record;   /* see record.h */
    char *label;
    int64_t step; /* how often its scope had been cleared, for the memory log */
    rill_tensor *next_dead;

    /* Hints for fusion. */
    atomic_uint uses;    /* as an operand, up to 2 */
    atomic_uint readers; /* records whose rules would need it, so it is best stored */
    atomic_bool folded;  /* it has been computed within another kernel once already */
    unsigned weight;     /* held ops beneath it and itself, when it was made */

    int64_t offset;
    size_t rank;
    int64_t *strides;
    int64_t dims[];
};

/* What ops give when there is no memory, or no scope, to make an error tensor with. */
extern rill_tensor tensor_no_memory, tensor_no_scope;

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

/* With row-major strides, no value yet, and one reference. NULL if there is no memory. */
rill_tensor *tensor_new(rill_runtime *rt, rill_device *device, rill_dtype dtype, rill_shape shape);

/* The same on the CPU, with a datum from data_new_final(), in one allocation. */
rill_tensor *tensor_new_tiny(rill_runtime *rt, rill_dtype dtype, rill_shape shape);

rill_tensor *tensor_ref(rill_tensor *t);
void tensor_unref(rill_tensor *t);

/* The same without recursion: a tensor that dies joins a list, which tensors_bury() frees. */
void tensor_drop(rill_tensor *t, rill_tensor **dead);
void tensors_bury(rill_tensor *dead);

rill_tensor *tensor_link(rill_tensor *t);
void tensor_unlink(rill_tensor *t, rill_tensor **dead);

static inline void tensor_note_use(rill_tensor *t)
{
    atomic_uint *uses = &tensor_stored(t)->uses;
    unsigned before = LOAD_RELAXED(uses);
    if (before < 2)
        STORE_RELAXED(uses, before + 1);
}

#define HELD_HAS(held, operand) ((operand) < MAX_OPERANDS && (held)->operands[operand])

static inline size_t held_count(const struct held *held)
{
    size_t n = 0;
    while (HELD_HAS(held, n))
        n++;
    return n;
}

static inline bool held_is(const struct held *held, rill_opcode opcode)
{
    return held->name && held->kind == RILL_KERNEL_MAP && held->opcode == opcode;
}

/* The number that a constant was made from. */
static inline struct number held_number(const struct held *held)
{
    return (struct number){held->number, held->bits, held->is_whole};
}

/* Copy the held op, with references to its operands. False if there is none. */
bool tensor_held(rill_tensor *t, struct held *held);
void held_release(struct held *held);

/* Whether it is the same value everywhere, which needs no storage and belongs to no device. If so,
 * its `held` never changes, and may be read without the lock. */
static inline bool tensor_is_constant(const rill_tensor *t)
{
    return t->is_constant;
}

/* Replace the held op, unless another thread has. Takes over `data` or `failure`. */
void tensor_settle(rill_tensor *t, rill_data *data, struct failure *failure);

/* For a tensor that no other thread knows of yet. Takes over `data`, and returns it. */
static inline rill_data *tensor_give(rill_tensor *t, rill_data *data)
{
    STORE_RELAXED(&t->data, data);
    return data;
}

/* Its datum, borrowed; NULL while its op is held back, for an error, and if it is reduced. */
static inline rill_data *tensor_data(const rill_tensor *t)
{
    return atomic_load_explicit(&t->data, memory_order_acquire);
}

/* Its error as known so far, borrowed. */
struct failure *tensor_failure(const rill_tensor *t);

/* Report that error, or that `t` is NULL or has outlived its runtime. */
rill_status tensor_check(const rill_tensor *t, const char *function);

#endif
