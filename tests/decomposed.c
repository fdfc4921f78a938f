#include "tests/decomposed.h"

#include "ops/library/attention.h"
#include "tests/test.h"

static rill_tensor *with_two_axes(rill_tensor *x)
{
    while (x->rank < 2)
        x = F(expand_dims, x, 0);
    return x;
}

rill_tensor *decomposed_attention(rill_tensor *q, rill_tensor *k, rill_tensor *v,
                                  rill_tensor *length, rill_tensor *mask, bool causal, double scale)
{
    rill_tensor *y = F(zeros_like, F(attention, q, k, v, mask, causal, scale));
    struct attention a = {scale,          y->dtype, mask != NULL,
                          length != NULL, causal,   length ? -q->dims[q->rank - 2] : 0};
    struct attention_operands in = {
        RESULT + 1,
        {WIDENED(q, y->dtype), WIDENED(k, y->dtype), WIDENED(v, y->dtype),
         mask ? with_two_axes(mask) : attention_absent(s),
         length ? F(expand_dims, F(expand_dims, length, -1), -1) : attention_absent(s), y}};
    return F(astype, attention_decomposed(s, &a, &in), y->dtype);
}
