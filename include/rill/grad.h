/* Gradients, in reverse mode, and ops of your own. */
#ifndef RILL_GRAD_H
#define RILL_GRAD_H

#include <rill/tensor.h>

RILL_BEGIN_DECLS

/**
 * The same floats or complex numbers. What is computed from them, in any scope, is recorded until
 * `s` is cleared.
 */
RILL_API rill_tensor *rill_watch(rill_scope *s, rill_tensor *x);

/** The same value, not recorded. */
RILL_API rill_tensor *rill_stop_gradient(rill_scope *s, rill_tensor *x);

/**
 * Set grads[i] to the gradient of the sum of `y` with respect to wrt[i], which is watched or
 * computed from what is. It has that tensor's dtype, shape and device, and is zeros if `y` does not
 * depend on it. The results belong to `s`, and are recorded in turn. Does not wait. On failure each
 * of them carries the error.
 *
 * `y` must be real. The gradient of a loss L with respect to a + ib is dL/da + i dL/db, as in
 * PyTorch, so a step against it lowers L.
 */
RILL_API rill_status rill_grad(rill_scope *s, rill_tensor *y, rill_tensor *const wrt[], size_t n,
                               rill_tensor *grads[]);

/** A tensor as your op's task sees it: row-major, on the host. */
typedef struct rill_array {
    rill_dtype dtype;
    rill_shape shape;
    void *elements;
} rill_array;

/** An op of your own. To fail, its functions return rill_fail(...) or rill_error(...). */
typedef struct rill_op {
    size_t size;
    const char *name RILL_ZERO;
    /** Optional. Check the operands; set the dtype and shape, which start as the first's. What it
     * writes in a copied `arg` is seen by the rest. */
    rill_status (*shape)(rill_tensor *const operands[], size_t n, rill_dtype *dtype,
                         rill_dims *dims, void *arg) RILL_ZERO;
    /** The task, on the CPU. It fills the result's elements, and only reads the operands'. */
    rill_status (*cpu)(rill_call *call, rill_array result, const rill_array operands[], size_t n,
                       void *arg) RILL_ZERO;
    /** Optional. The gradient of operands[which], in other ops, from that of the result. For a
     * holomorphic f of complex numbers, it is `upstream` times the conjugate of f'. A real operand
     * takes the real part. */
    rill_tensor *(*gradient)(rill_scope *s, rill_tensor *upstream, rill_tensor *result,
                             rill_tensor *const operands[], size_t n, size_t which,
                             void *arg)RILL_ZERO;
    void *arg RILL_ZERO; /**< arg_size bytes are copied; with arg_size 0 the pointer is passed */
    size_t arg_size RILL_ZERO;
    /* These are as in a rill_task. */
    void (*done)(void *arg, rill_status status) RILL_ZERO;
    const char *annotation RILL_ZERO;
    int32_t priority RILL_ZERO;
    uint32_t flags RILL_ZERO; /**< RILL_EAGER, or 0 */
    /**
     * Optional. How it runs on devices, as for a task whose accesses are the result and then each
     * operand. Those are row-major, from the start of their buffers. With no `items`, a kernel has
     * a work-item for each element of the result. Any other sizes go in `arg`.
     */
    const rill_task_variant *variant RILL_ZERO;
} rill_op;

#define RILL_OP(...) RILL_SIZED(rill_op, __VA_ARGS__)

/**
 * Use your op like any other. A rill_scalar() takes the first other operand's dtype. The result
 * cannot be of an object dtype.
 */
RILL_API rill_tensor *rill_apply(rill_scope *s, const rill_op *op, rill_tensor *const operands[],
                                 size_t n);

RILL_END_DECLS
#endif
