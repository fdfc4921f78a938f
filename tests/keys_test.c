/* Random keys and dropout, by themselves and in programs. numpy/ has their distributions. */
#include "tests/array.h"

#define F(op, ...) rill_##op(s, __VA_ARGS__)
#define KEY(value) TENSOR(RILL_UINT64, uint64_t, RILL_SHAPE_SCALAR, value)
#define SEED UINT64_C(0xfedcba9876543210)
#define EXPECT_SAME(a, b) EXPECT_VALUES(F(array_equal, a, b), true)

TEST_IF(a_key_gives_the_numbers_of_a_new_stream, ON_EACH_DEVICE)
{
    start_variant(0);
    rill_shape shape = RILL_SHAPE(3, 5);
    rill_tensor *key = F(select, TENSOR(RILL_UINT64, uint64_t, RILL_SHAPE(2), 1, SEED), 0, 1);
    EXPECT_SAME(F(key_normal, key, RILL_FLOAT32, shape),
                F(random_normal, &(rill_random){SEED}, RILL_FLOAT32, shape));
    EXPECT_SAME(F(key_integers_uint64, key, RILL_UINT64, shape, 3, UINT64_MAX),
                F(random_integers_uint64, &(rill_random){SEED}, RILL_UINT64, shape, 3, UINT64_MAX));
    EXPECT_SAME(F(key_bits, F(scalar, SEED), shape), F(random_bits, &(rill_random){SEED}, shape));
}

/* Draws of one element are fused with each other, and are as small as an op can be. */
TEST(a_long_chain_of_keys_follows_their_streams)
{
    start(NULL);
    rill_tensor *key = KEY(SEED);
    uint64_t expected = SEED, last;
    for (int i = 0; i < 400; i++) {
        key = i % 3 ? F(key_bits, key, RILL_SHAPE_SCALAR) : F(key_split, key, 1);
        rill_random stream = {expected, i % 3 ? 0 : UINT64_C(1) << 63};
        OK(rill_item_uint64(F(random_bits, &stream, RILL_SHAPE_SCALAR), &expected));
    }
    OK(rill_item_uint64(key, &last));
    EXPECT(last == expected);
}

/* From x and a key, gives the next key, dropout of x, and the gradient of its squares. */
static rill_status step(rill_scope *own, rill_tensor *const in[], rill_tensor *out[], void *builds)
{
    ++*(int *)builds;
    rill_tensor *keys = rill_key_split(own, in[1], 2), *x = rill_watch(own, in[0]);
    out[0] = rill_select(own, keys, 0, 0);
    out[1] = rill_dropout(own, x, rill_select(own, keys, 0, 1), 0.5);
    return rill_grad(own, rill_square(own, out[1]), &x, 1, &out[2]);
}

TEST_IF(each_run_of_a_program_drops_what_its_key_says, ON_EACH_DEVICE)
{
    start_variant(0);
    int builds = 0;
    rill_program *program = rill_program_new(rt, step, 2, 3, &builds);
    rill_tensor *x = F(astype, F(arange, RILL_INT32, 1, 65, 1), RILL_FLOAT32), *key = KEY(SEED),
                *before = x, *out[3];
    for (int run = 0; run < 3; run++) {
        OK(rill_program_run(s, program, (rill_tensor *[]){x, key}, out));
        rill_tensor *own = F(select, F(key_split, key, 2), 0, 1);
        rill_tensor *stays =
            F(greater_equal, F(key_uniform, own, RILL_FLOAT32, RILL_SHAPE(64)), F(scalar, 0.5));
        EXPECT_SAME(out[1], F(where, stays, F(add, x, x), F(scalar, 0)));
        EXPECT_SAME(out[2], F(multiply, out[1], F(scalar, 4)));
        EXPECT_VALUES(F(array_equal, out[1], before), false);
        key = out[0];
        before = out[1];
    }
    EXPECT_EQ(builds, 1);
    rill_program_free(program);
}

TEST(dropout_stores_neither_its_draws_nor_its_mask)
{
    start(RILL_OPTIONS(.workers = 1, .allocator = RILL_ALLOCATOR(.track = 1)));
    rill_tensor *x = rill_watch(s, F(ones, RILL_FLOAT32, RILL_SHAPE(MIB))), *g;
    rill_tensor *y = F(dropout, x, KEY(SEED), 0.25);
    OK(rill_grad(s, y, &x, 1, &g));
    OK(rill_eval(y));
    OK(rill_eval(g));
    size_t peak;
    OK(rill_allocator_usage(rt, NULL, &peak));
    EXPECT_THAT(peak < 2 * MIB * sizeof(float) + MIB / 2, "%zu bytes", peak);
    EXPECT_SAME(y, g);
}

TEST(dropout_at_the_ends_of_its_range_and_with_bad_keys)
{
    start(NULL);
    rill_tensor *x = VECTOR(1, NAN, INFINITY), *key = KEY(1);
    EXPECT_VALUES(F(dropout, x, key, 0), 1, NAN, INFINITY);
    EXPECT_VALUES(F(dropout, x, key, 1), 0, 0, 0);
    FAILS(rill_eval(F(dropout, x, key, NAN)), RILL_ERR_INVALID, "dropout: the rate nan");
    FAILS(rill_eval(F(dropout, x, F(key_split, key, 2), 0)), RILL_ERR_INVALID,
          "dropout: a key is one uint64, not uint64 of shape [2]");
    FAILS(rill_eval(F(key_bits, INDICES(1), RILL_SHAPE(1))), RILL_ERR_INVALID, "not int64");
    FAILS(rill_eval(F(key_split, F(scalar, -1), 2)), RILL_ERR_INVALID, "hold the scalar -1");
    FAILS(rill_eval(F(key_split, key, -2)), RILL_ERR_INVALID, "key_split");
    FAILS(rill_eval(F(key_split, NULL, 2)), RILL_ERR_INVALID, "key_split: operand 1 is NULL");
    FAILS(rill_eval(F(key_normal, key, RILL_INT8, RILL_SHAPE(1))), RILL_ERR_INVALID, "not int8");
}
