/* Every element-wise op and cast against the reference, driven by the op table. */
#include "ops/table.h"
#include "tests/array.h"

/* Exact results. An op in the table with no line here does not compile. */
/* clang-format off */
#define EXACTLY_negative      ARITHMETIC(-a, -x)
#define EXACTLY_abs           ARITHMETIC(fabsl(a), a < 0 ? -x : x)
#define EXACTLY_square        ARITHMETIC(a * a, x * x)
#define EXACTLY_add           ARITHMETIC(a + b, x + y)
#define EXACTLY_subtract      ARITHMETIC(a - b, x - y)
#define EXACTLY_multiply      ARITHMETIC(a * b, x * y)
#define EXACTLY_maximum       isnan(a) || a >= b ? a : b
#define EXACTLY_minimum       isnan(a) || a <= b ? a : b
#define EXACTLY_divide        ARITHMETIC(a / b, 0)
#define EXACTLY_sqrt          type->digits == 53 ? sqrt((double)a) : sqrtl(a)
#define EXACTLY_exp           expl(a)
#define EXACTLY_log           logl(a)
#define EXACTLY_tanh          tanhl(a)
#define EXACTLY_equal         a == b
#define EXACTLY_not_equal     a != b
#define EXACTLY_less          a < b
#define EXACTLY_less_equal    a <= b
#define EXACTLY_greater       a > b
#define EXACTLY_greater_equal a >= b
#define EXACTLY_logical_and   a && b
#define EXACTLY_logical_or    a || b
#define EXACTLY_logical_not   !a
#define EXACTLY_where         a ? b : c

#define ARITHMETIC(real, whole) (type->kind == 'f' ? (real) : wrap_to(type, whole))
#define ARGUMENTS_1 t[0]
#define ARGUMENTS_2 t[0], t[1]
#define ARGUMENTS_3 t[0], t[1], t[2]
#define FUNCTIONS(name, operands, opcode, accepts, gives) \
    static number exact_##name(const struct type *type, number a, number b UNUSED, number c UNUSED) \
    { \
        uint64_t x UNUSED = type->kind == 'f' ? 0 : low_bits(a); \
        uint64_t y UNUSED = type->kind == 'f' ? 0 : low_bits(b); \
        return EXACTLY_##name; \
    } \
    static rill_tensor *call_##name(rill_tensor *const t[]) { return rill_##name(s, ARGUMENTS_##operands); }
#define ROW(name, operands, opcode, accepts, gives) \
    {#name, operands, RILL_OP_##opcode, accepts, gives, exact_##name, call_##name},
/* clang-format on */

ELEMENTWISE_OPS(FUNCTIONS)

static const struct row {
    const char *name;
    size_t n_operands;
    rill_opcode opcode;
    unsigned accepts;
    enum gives gives;
    number (*exact)(const struct type *, number, number, number);
    rill_tensor *(*call)(rill_tensor *const[]);
} rows[] = {ELEMENTWISE_OPS(ROW)};

/* The limits that docs/tensors.md states, and OpenCL's own. A long double rounds before float64
 * does, which can cost the reference a last place. */
static double ulps_for(const struct row *row, const struct type *type)
{
    switch (row->opcode) {
    case RILL_OP_EXP:
    case RILL_OP_LOG: return type->digits < 24 ? 1 : on_cpu() ? 1 : 3;
    case RILL_OP_TANH: return type->digits < 24 ? 1 : on_cpu() ? 3 : 5;
    case RILL_OP_DIVIDE:
    case RILL_OP_SQRT: return !on_cpu() ? 3 : type->digits == 53;
    default:
        return type->digits == 53 && row->opcode >= RILL_OP_SQUARE &&
               row->opcode <= RILL_OP_MULTIPLY;
    }
}

static void check_op(const struct row *row, const struct type *type, rill_shape shape,
                     uint64_t *seed, bool varied)
{
    struct array operands[3], expected = array_new(row->gives == GIVES_BOOL ? types : type, shape);
    rill_tensor *tensors[3];
    size_t full = random_below(seed, row->n_operands);
    for (size_t i = 0; i < row->n_operands; i++) {
        int64_t dims[MOST_AXES];
        bool shrinks = varied && i != full;
        size_t dropped = shrinks ? random_below(seed, shape.rank + 1) : 0;
        for (size_t axis = 0; axis < shape.rank; axis++)
            dims[axis] = shrinks && random_below(seed, 3) == 0 ? 1 : shape.dims[axis];
        operands[i] = array_random(row->n_operands == 3 && i == 0 ? types : type,
                                   (rill_shape){shape.rank - dropped, dims + dropped}, seed, true);
        tensors[i] = array_upload(&operands[i], varied ? seed : NULL);
    }
    for (size_t index = 0; index < expected.count; index++) {
        number v[3] = {0};
        for (size_t i = 0; i < row->n_operands; i++)
            v[i] = array_at(&operands[i], &expected, index);
        expected.values[index] = round_to(expected.type, row->exact(type, v[0], v[1], v[2]));
    }
    if (row->accepts & dtypes[type->dtype].kind)
        expect_array(row->call(tensors), &expected, ulps_for(row, type), 0, row->name);
    else
        FAILS(rill_eval(row->call(tensors)), RILL_ERR_INVALID, type->name);
    arrays_clear();
}

TEST_EVERYWHERE(each_op_matches_the_reference_in_each_dtype)
{
    const rill_shape shapes[] = {RILL_SHAPE_SCALAR, RILL_SHAPE(3, 0, 2), RILL_SHAPE(5, 131),
                                 RILL_SHAPE(7, 1, 3, 4)};
    uint64_t seed = 1;
    for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++) {
        for (const struct type *type = types; type < types + N_TYPES; type++) {
            if (!in_sample(&seed, 14))
                continue;
            check_op(row, type, RILL_SHAPE(1061), &seed, false);
            for (size_t i = 0; on_cpu() && i < COUNT_OF(shapes); i++)
                check_op(row, type, shapes[i], &seed, true);
        }
    }
}

TEST_EVERYWHERE(strided_and_broadcast_operands_are_read_in_order)
{
    const struct row *where = &rows[COUNT_OF(rows) - 1];
    uint64_t seed = 2;
    for (int i = 0; i < (!on_cpu() ? 4 : 100) * (test_full ? 10 : 1); i++) {
        int64_t dims[5];
        size_t rank = 1 + random_below(&seed, 5), longest = random_below(&seed, rank);
        for (size_t axis = 0; axis < rank; axis++)
            dims[axis] = 1 + (int64_t)random_below(&seed, axis == longest ? 700 : 4);
        check_op(where, &types[random_below(&seed, N_TYPES)], (rill_shape){rank, dims}, &seed,
                 true);
    }
    check_op(where, type_of(RILL_FLOAT32), RILL_SHAPE(301, 499), &seed,
             true); /* in several parts */
}

TEST_EVERYWHERE(each_cast_matches_the_reference)
{
    uint64_t seed = 3;
    for (const struct type *from = types; from < types + N_TYPES; from++) {
        for (const struct type *to = types; to < types + N_TYPES; to++) {
            if (!in_sample(&seed, 14))
                continue;
            struct array x = array_random(from, RILL_SHAPE(2000), &seed, true);
            struct array expected = array_new(to, RILL_SHAPE(2000));
            bool wraps = from->kind != 'f' && (to->kind == 'i' || to->kind == 'u');
            for (size_t i = 0; i < x.count; i++)
                expected.values[i] =
                    wraps ? wrap_to(to, low_bits(x.values[i])) : round_to(to, x.values[i]);
            expect_array(rill_astype(s, array_upload(&x, NULL), to->dtype), &expected, 0, 0,
                         from->name);
            arrays_clear();
        }
    }
}

TEST_EVERYWHERE(casts_saturate_and_round_once)
{
    uint32_t whole[3];
    rill_tensor *x = rill_from(s, RILL_FLOAT32, RILL_SHAPE(3), (float[]){0x1p32F, -1, NAN}, 12);
    OK(rill_read(rill_astype(s, x, RILL_UINT32), whole, sizeof whole));
    EXPECT(whole[0] == UINT32_MAX && whole[1] == 0 && whole[2] == 0);

    const double past_a_tie = 1 + 0x1p-11 + 0x1p-40; /* by way of float32, it would go down to 1 */
    x = rill_from(s, RILL_FLOAT64, RILL_SHAPE(1), &past_a_tie, 8);
    EXPECT_EQ(array_download(rill_astype(s, x, RILL_FLOAT16)).values[0], 1 + 0x1p-10);
    EXPECT_EQ(array_download(rill_full(s, RILL_FLOAT16, RILL_SHAPE(1), past_a_tie)).values[0],
              1 + 0x1p-10);
    x = rill_from(s, RILL_INT64, RILL_SHAPE(1), &(int64_t){(INT64_C(257) << 53) + 1}, 8);
    EXPECT_EQ(array_download(rill_astype(s, x, RILL_BFLOAT16)).values[0], INT64_C(258) << 53);

    x = rill_from(s, RILL_BOOL, RILL_SHAPE(3), (uint8_t[]){0, 2, 255}, 3);
    EXPECT_EQ(array_download(rill_sum(s, x, RILL_ALL_AXES, false)).values[0], 2);
}

TEST_EACH(float32_functions_keep_their_accuracy_over_their_whole_range, N_ISAS, ANYWHERE)
{
    enum { N = 1 << 16 };
    static uint32_t bits[N];
    start_variant(variant);
    for (uint32_t round = 0; round < (test_full ? 64 : 1); round++) {
        for (uint32_t i = 0; i < N; i++)
            bits[i] = i * (N + 1) + round * 1021;
        rill_tensor *x = rill_from(s, RILL_FLOAT32, RILL_SHAPE(N), bits, sizeof bits);
        struct array in = array_download(x), expected = array_new(in.type, RILL_SHAPE(N));
        for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++) {
            if (row->opcode < RILL_OP_SQRT || row->opcode > RILL_OP_TANH)
                continue;
            for (size_t i = 0; i < N; i++)
                expected.values[i] = round_to(in.type, row->exact(in.type, in.values[i], 0, 0));
            expect_array(row->call(&x), &expected, ulps_for(row, in.type), 0, row->name);
        }
        arrays_clear();
    }
}

TEST(dtypes_promote_as_in_the_array_api)
{
    static const rill_dtype cases[][3] = {
        {RILL_INT8, RILL_INT64, RILL_INT64},
        {RILL_UINT8, RILL_INT32, RILL_INT32},
        {RILL_UINT8, RILL_INT8, RILL_INT16},
        {RILL_UINT32, RILL_INT16, RILL_INT64},
        {RILL_UINT8, RILL_UINT64, RILL_UINT64},
        {RILL_FLOAT32, RILL_FLOAT64, RILL_FLOAT64},
        {RILL_BFLOAT16, RILL_FLOAT32, RILL_FLOAT32},
        {RILL_FLOAT16, RILL_FLOAT64, RILL_FLOAT64},
        {RILL_UINT64, RILL_INT8, 0},
        {RILL_INT32, RILL_FLOAT32, 0},
        {RILL_BOOL, RILL_UINT8, 0},
        {RILL_FLOAT16, RILL_BFLOAT16, 0},
    };
    start(NULL);
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        rill_tensor *a = rill_full(s, cases[i / 2][i % 2], RILL_SHAPE(2), 1);
        rill_tensor *sum = rill_add(s, a, rill_full(s, cases[i / 2][1 - i % 2], RILL_SHAPE(1), 1));
        EXPECT(rill_dtype_of(sum) == cases[i / 2][2]);
        if (cases[i / 2][2])
            EXPECT_EQ(array_download(sum).values[1], 2);
        else
            FAILS(rill_eval(sum), RILL_ERR_INVALID, "have no common dtype");
    }
}

TEST_IF(a_scalar_takes_the_dtype_that_it_meets, ON_EACH_DEVICE)
{
    start_variant(0);
    rill_tensor *bytes = rill_full(s, RILL_UINT8, RILL_SHAPE(2), 200), *tenth = rill_scalar(s, 0.1);
    EXPECT_EQ(array_download(tenth).values[0], 0.1F);
    EXPECT_EQ(
        array_download(rill_add(s, tenth, rill_full(s, RILL_FLOAT64, RILL_SHAPE(1), 0))).values[0],
        0.1);
    EXPECT_EQ(array_download(rill_add(s, bytes, rill_scalar(s, 100))).values[0], 44);
    EXPECT_EQ(rill_dtype_of(rill_add(s, tenth, tenth)), RILL_FLOAT32);
    FAILS(rill_eval(rill_add(s, bytes, tenth)), RILL_ERR_INVALID,
          "add: uint8 cannot hold the scalar 0.1");
    FAILS(rill_eval(rill_add(s, bytes, rill_scalar(s, 256))), RILL_ERR_INVALID, "256");
    FAILS(rill_eval(rill_less(s, rill_scalar(s, -1), bytes)), RILL_ERR_INVALID, "-1");
    FAILS(rill_eval(rill_full(s, RILL_INT64, RILL_SHAPE(1), 0x1p63)), RILL_ERR_INVALID,
          "cannot hold");
}
