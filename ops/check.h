/* The checks that ops share. Each that fails has set a message that starts with the op's name. */
#ifndef OPS_CHECK_H
#define OPS_CHECK_H

#include "ops/scope.h"

/* Set such a message, and return RILL_ERR_INVALID. */
#define refuse(...) (note_refusal(__VA_ARGS__), refused())
void note_refusal(rill_scope *s, const char *format, ...) RILL_PRINTF(2, 3);

/* Apart from the message, so that the compiler and the analyser see that it is not RILL_OK. */
static inline rill_status refused(void)
{
    return RILL_ERR_INVALID;
}

#define SHAPE_OF(t) SHAPE_TEXT(tensor_shape(t))

/* `role`, such as "the indices", may be NULL. */
rill_status check_dtype(rill_scope *s, const char *role, rill_dtype dtype, unsigned kinds);
rill_status check_shape(rill_scope *s, rill_shape shape);
rill_status check_rank(rill_scope *s, const rill_tensor *x, size_t least, size_t most);
rill_status check_axis(rill_scope *s, rill_shape shape, int64_t axis, size_t *index);
rill_status check_axes(rill_scope *s, rill_shape shape, rill_axes axes, bool named[]);
rill_status check_holds(rill_scope *s, rill_dtype dtype, struct number number);
rill_status weak_check(rill_scope *s, const rill_tensor *x, rill_dtype dtype);
rill_status check_promotion(rill_scope *s, rill_tensor *const operands[], size_t n,
                            rill_dtype *dtype);
rill_status check_broadcast(rill_scope *s, rill_tensor *const operands[], size_t n,
                            rill_dims *dims);
rill_status check_broadcasts_to(rill_scope *s, const char *role, const rill_tensor *x,
                                rill_shape shape);

/* Under RILL_STRICT, that operand `index` need not be brought from another device. */
rill_status check_stays(rill_scope *s, const rill_tensor *x, size_t index);

/* A list, of operands or for results, that the caller has given. */
rill_status check_list(rill_scope *s, const void *list, size_t n, size_t least);

#endif
