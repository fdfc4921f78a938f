/* The derivatives of attention. Each order computes the scores again, a tile at a time, and is
 * recorded as one step with the same rule. So no record ever keeps a tile's scores. */
#include "ops/library/attention.h"
#include "ops/record.h"

#include <string.h>

struct memo {
    struct attention a;
    uint8_t like[MOST_ATTENTION_OPERANDS]; /* of the inputs, and then of the result */
};

/* The gradients of the order before, weighted by the last operand. The others are watched. */
static void differentiate(rill_scope *s, const struct attention *a,
                          const struct attention_operands *in, unsigned wanted, rill_tensor *out[])
{
    size_t last = in->count - 1, n = 0;
    if (last == RESULT) {
        attention_gradients(s, a, in, wanted, out);
        return;
    }
    struct attention_operands earlier = *in;
    earlier.count = last;
    differentiate(s, a, &earlier, 1U << in->like[last], out);
    rill_tensor *y = MUL(out[in->like[last]], in->at[last]), *found[MOST_ATTENTION_OPERANDS];
    for (size_t i = 0; i < last; i++)
        if (wanted & 1U << i)
            found[n++] = in->at[i];
    rill_grad(s, y, found, n, found);
    for (size_t i = last; i-- > 0;)
        if (wanted & 1U << i)
            out[i] = found[--n];
}

/* A tile is watched in a scope of its own, so that its records end with it. */
static void higher_gradients(rill_scope *outer, const struct attention *a,
                             const struct attention_operands *in, unsigned wanted,
                             rill_tensor *out[])
{
    rill_scope *s = rill_scope_inner(outer);
    struct attention_operands watched = *in;
    for (size_t i = 0; s && i < in->count; i++) {
        rill_tensor *x = F(stop_gradient, in->at[i]);
        bool is_float = dtype_is(x->dtype, KIND_FLOAT);
        watched.at[i] = is_float ? F(watch, F(astype, x, in->at[QUERIES]->dtype)) : x;
    }
    rill_tensor *error = s ? first_error(watched.at, watched.count) : scope_fail(outer);
    if (!error)
        differentiate(s, a, &watched, wanted, out);
    for (size_t i = 0; i < in->count; i++)
        if (wanted & 1U << i)
            out[i] = scope_keep(outer, tensor_ref(error ? error : out[i]));
    rill_scope_free(s);
}

static joint_gradient_fn attention_gradient;

static rill_tensor *record_order(rill_scope *s, rill_tensor *y, const struct memo *memo,
                                 rill_tensor *const inputs[], size_t n)
{
    struct rule rule = {.reads = READS_INPUTS, .apply_jointly = attention_gradient};
    return record(s, y, n < MOST_ATTENTION_OPERANDS ? rule : RULE(NULL, NO_VALUES), inputs, n, memo,
                  sizeof *memo);
}

static void attention_gradient(const struct backward *back, const bool is_wanted[],
                               rill_tensor *out[])
{
    unsigned wanted = 0;
    for (size_t i = 0; i < back->n_inputs; i++)
        wanted |= (unsigned)is_wanted[i] << i;
    struct memo memo = *(const struct memo *)back->memo;
    size_t n = back->n_inputs;
    struct attention_operands in = {n + 1};
    memcpy(in.at, back->inputs, n * sizeof(rill_tensor *));
    memcpy(in.like, memo.like, sizeof in.like);
    in.at[n] = back->g;
    rill_tensor *found[MOST_ATTENTION_OPERANDS];
    attention_in_tiles(back->s, n == RESULT ? attention_gradients : higher_gradients, &memo.a, &in,
                       wanted, found);
    for (size_t i = 0; i < n; i++) {
        if (in.count < MOST_ATTENTION_OPERANDS)
            memo.like[in.count] = (uint8_t)i;
        if (wanted & 1U << i)
            out[i] = record_order(back->s, found[i], &memo, in.at, in.count);
    }
}

rill_tensor *attention_record(rill_scope *s, rill_tensor *y, const struct attention *a,
                              const struct attention_operands *in)
{
    return record_order(s, y, &(struct memo){*a}, in->at, RESULT);
}
