#include "ops/library/linalg/factors.h"

struct memo {
    factor_gradient_fn *rule;
    size_t which;
};

static gradient_fn factor_gradient;

/* The inputs are the matrices, and then their `n` factors. */
static struct factors recorded(rill_scope *s, rill_tensor *const inputs[], size_t n,
                               factor_gradient_fn *rule)
{
    struct factors f = {n};
    for (size_t i = 0; i < n; i++)
        f.at[i] = record(s, build_alias(s, inputs[1 + i]), RULE(factor_gradient, INPUTS), inputs,
                         1 + n, &(struct memo){rule, i}, sizeof(struct memo));
    return f;
}

static rill_tensor *factor_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    const struct memo *memo = back->memo;
    struct factors f = recorded(s, back->inputs, back->n_inputs - 1, memo->rule);
    rill_tensor *error = first_error(f.at, f.n);
    return error ? error : memo->rule(s, back->g, memo->which, back->inputs[0], f.at);
}

struct factors factorise(rill_scope *s, rill_routine routine, rill_vectors vectors, rill_tensor *x,
                         factor_gradient_fn *rule)
{
    rill_tensor *wide = WIDENED(x, x->dtype);
    struct factors f = run_routine(s, routine, vectors, wide, NULL);
    if (needs_gradient(s, wide) && !first_error(f.at, f.n))
        f = recorded(s, (rill_tensor *[]){wide, f.at[0], f.at[1], f.at[2]}, f.n, rule);
    for (size_t i = 0; i < f.n; i++)
        f.at[i] = rounded_for(s, f.at[i], x->dtype);
    return f;
}

static rill_tensor *handed_out(const struct factors *f, rill_tensor **second, rill_tensor **third)
{
    if (second)
        *second = f->at[1];
    if (third)
        *third = f->at[2];
    return f->at[0];
}

rill_tensor *op_end_factors(rill_scope *s, struct factors f, rill_tensor **second,
                            rill_tensor **third)
{
    op_end_several(s, f.at, f.n);
    return handed_out(&f, second, third);
}

rill_tensor *op_fail_factors(rill_scope *s, rill_tensor **second, rill_tensor **third)
{
    struct factors f = {MOST_FACTORS};
    op_fail_several(s, f.at, f.n);
    return handed_out(&f, second, third);
}

rill_tensor *gaps_between(rill_scope *s, rill_tensor *values, int64_t n)
{
    return IF(ON_DIAGONAL(n), N(1), SUB(AS_ROW(values), AS_COLUMN(values)));
}
