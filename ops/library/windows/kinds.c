#include "ops/library/windows/kinds.h"

#include "ops/weak.h"

#include <string.h>

rill_tensor *image_kernel(rill_scope *s, rill_kernel_kind kind, const void *settings, size_t size,
                          rill_shape shape, rill_tensor *const operands[], size_t n)
{
    struct image_detail *own = detail_new(sizeof *own);
    if (!own)
        return scope_fail(s);
    memcpy(&own->windows, settings, size);
    rill_dtype dtype = operands[0]->dtype;
    struct held held = {{s->op, kind, .operand_dtype = dtype, .detail = &own->detail}};
    size_t start = s->count;
    /* No kernel is empty. Weak operands may be computed in a dtype that no backend was asked about.
     */
    bool is_offered =
        shape_count(shape) > 0 && tensor_count(operands[0]) > 0 && !weak_are_all(operands, n);
    for (size_t i = 0; i < n; i++)
        held.operands[i] = is_offered ? build_stored(s, operands[i]) : operands[i];
    rill_tensor *y = NULL;
    s->unrecorded++;
    if (is_offered)
        y = build_held(s, dtype, shape, held);
    else
        decompositions[kind](s, &held.op, held.operands, &y);
    s->unrecorded--;
    detail_release(&own->detail);
    return scope_keep_only(s, start, y);
}
