/* What gradient rules say that they read, which is all that their records keep. */
#include "ops/record.h"
#include "tests/every_op.h"

/* It has x's dtype and shape, and whatever is computed from its value fails. */
static rill_tensor *unreadable_like(const rill_tensor *x)
{
    rill_tensor *beyond = rill_take(s, VECTOR(1), INDICES(5), 0);
    FAILS(rill_eval(beyond), RILL_ERR_INVALID, "index 5");
    rill_tensor *one = rill_reshape(s, rill_astype(s, beyond, x->dtype), RILL_SHAPE_SCALAR);
    return rill_broadcast_to(s, one, tensor_shape(x));
}

/* Apply the rule of `r` for one input, with only the values in `reads` to read. */
static rill_status apply_with(const struct record *r, size_t which, unsigned reads)
{
    rill_tensor *inputs[16], *y = reads & READS_RESULT ? r->owner : unreadable_like(r->owner);
    EXPECT(r->n_inputs <= COUNT_OF(inputs));
    for (size_t i = 0; i < r->n_inputs; i++)
        inputs[i] =
            reads_input(reads, r->inputs[i], i) ? r->inputs[i] : unreadable_like(r->inputs[i]);
    rill_tensor *g = rill_ones(s, y->dtype, tensor_shape(y));
    const struct backward back = {s, g, y, inputs, r->n_inputs, which, r->memo, r->name};
    if (r->rule.apply)
        return rill_eval(r->rule.apply(&back));
    bool wanted[COUNT_OF(inputs)] = {0};
    rill_tensor *gradients[COUNT_OF(inputs)];
    wanted[which] = true;
    r->rule.apply_jointly(&back, wanted, gradients);
    return rill_eval(gradients[which]);
}

static void check_rules_beneath(const struct record *r)
{
    for (size_t i = 0; i < r->n_inputs; i++) {
        if (!r->edges[i].source)
            continue;
        EXPECT_THAT(apply_with(r, i, rule_reads(&r->rule, i)) == RILL_OK,
                    "%s reads more than it keeps for input %zu: %s", r->name, i, rill_last_error());
        check_rules_beneath(r->edges[i].source);
    }
}

TEST(no_rule_reads_more_than_it_keeps)
{
    start(NULL);
    for (const struct use *use = uses; use < uses + n_uses; use++) {
        if (!use->has_gradient)
            continue;
        rill_tensor *y = use->call(rill_watch(s, every_op_operand()));
        EXPECT_THAT(is_recorded(y), "%s is not recorded", use->name);
        check_rules_beneath(y->record);
        rill_scope_clear(s);
    }
}

/* These have other rules for complex numbers, or read them where they do not read floats. */
TEST(no_rule_for_complex_numbers_reads_more_than_it_keeps)
{
    start(NULL);
    rill_tensor *z = rill_watch(s, rill_complex(s, VECTOR(1, 2), VECTOR(3, 4)));
    rill_tensor *results[] = {rill_sign(s, z),  rill_abs(s, z),  rill_pow(s, z, z),
                              rill_asin(s, z),  rill_acos(s, z), rill_asinh(s, z),
                              rill_acosh(s, z), rill_conj(s, z)};
    for (size_t i = 0; i < COUNT_OF(results); i++)
        check_rules_beneath(results[i]->record);
    EXPECT(results[0]->record->edges[0].is_read);
    EXPECT(!rill_sign(s, rill_real(s, z))->record->edges[0].is_read);
    EXPECT(!rill_add(s, z, z)->record->edges[0].is_read);
}

TEST(a_rule_that_claims_too_little_is_found_out)
{
    start(NULL);
    rill_tensor *a = rill_watch(s, VECTOR(1, 2)), *b = rill_watch(s, VECTOR(3, 4));
    const struct record *r = rill_divide(s, a, b)->record;
    OK(apply_with(r, 1, READS_SECOND | READS_RESULT));
    FAILS(apply_with(r, 1, READS_SECOND), RILL_ERR_INVALID, "index 5");
    FAILS(apply_with(r, 1, READS_FIRST | READS_RESULT), RILL_ERR_INVALID, "index 5");
}

/* The factors are not watched, so nothing reads the 64 running products of 1 MiB each. */
TEST_EACH(a_product_keeps_only_the_factor_that_its_gradient_reads, 2, ANYWHERE)
{
    start(RILL_OPTIONS(.memory = 16 * MIB));
    rill_tensor *x = rill_watch(s, rill_ones(s, RILL_FLOAT32, RILL_SHAPE(1 << 16, 4))), *y = x, *g;
    rill_tensor *factor = rill_multiply(s, rill_eye(s, RILL_FLOAT32, 4, 4, 0), VECTOR(2));
    for (int i = 0; i < 64; i++) {
        rill_scope *inner = rill_scope_inner(s);
        rill_tensor *next = rill_retain(variant ? rill_matmul(inner, y, factor)
                                                : rill_multiply(inner, y, VECTOR(2)));
        rill_scope_free(inner);
        OK(rill_eval(next));
        rill_release(y);
        y = next;
    }
    OK(rill_grad(s, y, &x, 1, &g));
    EXPECT_VALUES(rill_min(s, g, RILL_ALL_AXES, false), 0x1p64);
    rill_release(y);
}
