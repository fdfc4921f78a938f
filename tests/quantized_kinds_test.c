/* The quantized kernels that a backend may take. quantized_plugin.c has those, and its device has
 * no maps, so under RILL_STRICT an op succeeds there only if it is taken whole. */
#include "tests/array.h"

enum { INTEGER_MATMUL, INTEGER_CONV, BLOCK_MATMUL, N_OPS };

/* A case is made again from its seed, for each device and each way of running it. */
struct trial {
    int op;
    uint64_t seed;
    bool as_views;
    rill_tensor *in[4];
    bool is_absent[4];
    int bits;
    rill_conv_options options;
};

static int64_t between(struct trial *t, int64_t least, int64_t most)
{
    return least + (int64_t)random_below(&t->seed, (size_t)(most - least + 1));
}

/* Random bytes, or small whole floats, whose sums are exact. As a view, it has an offset, and its
 * last two axes may be stored the other way round. */
static rill_tensor *operand(struct trial *t, rill_dtype dtype, rill_shape shape)
{
    int64_t dims[6] = {2};
    memcpy(dims + 1, shape.dims, shape.rank * sizeof *dims);
    bool is_turned = between(t, 0, 1) && shape.rank > 1 && t->as_views;
    if (is_turned) {
        dims[shape.rank] = shape.dims[shape.rank - 2];
        dims[shape.rank - 1] = shape.dims[shape.rank - 1];
    }
    size_t count = (size_t)rill_shape_count(shape), size = rill_dtype_size(dtype);
    size_t columns = shape.rank > 1 ? (size_t)shape.dims[shape.rank - 1] : 1;
    size_t rows = shape.rank > 1 ? (size_t)shape.dims[shape.rank - 2] : 1;
    uint8_t *bytes = calloc(2 * count, size), *own = bytes + count * size;
    for (size_t i = 0; i < count; i++) {
        size_t within = i % (rows * columns);
        size_t at = is_turned ? i - within + within % columns * rows + within / columns : i;
        if (dtype == RILL_FLOAT32)
            memcpy(own + at * size, &(float){(float)between(t, -4, 4)}, size);
        else
            own[at] = (uint8_t)between(t, 0, 255);
    }
    rill_tensor *x = t->as_views
                         ? rill_select(s,
                                       rill_from(s, dtype, (rill_shape){shape.rank + 1, dims},
                                                 bytes, 2 * count * size),
                                       0, 1)
                         : rill_from(s, dtype, shape, own, count * size);
    free(bytes);
    return is_turned ? rill_matrix_transpose(s, x) : x;
}

static rill_dtype small_dtype(struct trial *t)
{
    return (rill_dtype[]){RILL_INT8, RILL_UINT8, RILL_QINT8, RILL_INT4,
                          RILL_UINT4}[between(t, 0, 4)];
}

static int64_t or_one(struct trial *t, int64_t size)
{
    return between(t, 0, 2) ? size : 1;
}

static void make_operands(struct trial *t)
{
    rill_dtype a = small_dtype(t), b = small_dtype(t);
    int64_t m = between(t, 1, 4), n = between(t, 1, 4), k = between(t, 1, 21);
    int64_t of_a = or_one(t, 3), of_b = or_one(t, 3), groups = between(t, 1, 2);
    int64_t sizes[] = {or_one(t, of_a), or_one(t, m), or_one(t, of_b), or_one(t, n)};
    for (size_t i = t->op == BLOCK_MATMUL ? 3 : 2; i < 4; i++)
        t->is_absent[i] = !between(t, 0, 2);
    if (t->op == INTEGER_MATMUL) {
        t->in[0] = operand(t, a, RILL_SHAPE(2, of_a, m, k));
        t->in[1] = operand(t, b, RILL_SHAPE(of_b, k, n));
        t->in[2] = operand(t, a, RILL_SHAPE(sizes[0], sizes[1], 1));
        t->in[3] = operand(t, b, RILL_SHAPE(sizes[2], 1, sizes[3]));
    } else if (t->op == INTEGER_CONV) {
        t->options = *RILL_CONV(.stride = {of_a, 1}, .dilation = {1, of_b}, .pad_before = {2, 1},
                                .pad_after = {0, 3}, .groups = groups);
        t->in[0] = operand(t, a, RILL_SHAPE(2, groups * m, k, 5));
        t->in[1] = operand(t, b, RILL_SHAPE(groups * n, m, 3, 2));
        t->in[2] = operand(t, a, RILL_SHAPE(1));
        t->in[3] = operand(t, b, RILL_SHAPE(sizes[3] > 1 ? groups * n : 1));
    } else {
        t->bits = 2 << between(t, 0, 2);
        int64_t blocks = CEIL_DIV(k * t->bits, 8 * of_a);
        t->in[0] = operand(t, RILL_FLOAT32, RILL_SHAPE(m, k));
        t->in[1] = operand(t, RILL_UINT8, RILL_SHAPE(n, blocks, of_a));
        t->in[2] = operand(t, RILL_FLOAT32, RILL_SHAPE(n, blocks));
        t->in[3] = groups > 1
                       ? operand(t, RILL_FLOAT32, RILL_SHAPE(n, blocks))
                       : operand(t, RILL_UINT8, RILL_SHAPE(n, CEIL_DIV(blocks * t->bits, 8)));
    }
}

static rill_status build(rill_scope *own, rill_tensor *const in[], rill_tensor *out[],
                         void *context)
{
    const struct trial *t = context;
    rill_tensor *third = t->is_absent[2] ? NULL : in[2], *fourth = t->is_absent[3] ? NULL : in[3];
    *out = t->op == INTEGER_MATMUL ? rill_integer_matmul(own, in[0], third, in[1], fourth)
           : t->op == INTEGER_CONV
               ? rill_integer_conv(own, in[0], third, in[1], fourth, &t->options)
               : rill_block_matmul(own, in[0], in[1], third, fourth, t->bits);
    return RILL_OK;
}

/* A program would copy a view, which the plugin cannot do. */
static struct array run_on(const char *device, int op, uint64_t seed, bool is_a_program)
{
    struct trial t = {op, seed, !is_a_program};
    rill_tensor *y;
    OK(rill_scope_set_device(s, rill_device_find(rt, device)));
    make_operands(&t);
    rill_program *program = rill_program_new(rt, build, 4, 1, &t);
    OK(is_a_program ? rill_program_run(s, program, t.in, &y) : build(s, t.in, &y, &t));
    rill_program_free(program);
    OK(rill_eval(y));
    OK(rill_scope_set_device(s, rill_device_find(rt, "cpu")));
    return array_download(rill_to(s, y, rill_scope_device(s)));
}

TEST_EACH(a_backend_that_takes_the_kernel_agrees_with_the_decomposition, N_OPS, ANYWHERE)
{
    start(RILL_OPTIONS(.strict = 1));
    uint64_t seeds = 1;
    for (int i = 0; i < 60; i++) {
        uint64_t seed = random_next(&seeds);
        struct array expected = run_on("cpu", variant, seed, false);
        for (int way = 1; way < 4; way++) {
            struct array y = run_on(way % 2 ? "images:0" : "cpu", variant, seed, way / 2);
            EXPECT_EQ(y.count, expected.count);
            for (size_t j = 0; j < y.count; j++)
                EXPECT_THAT(y.values[j] == expected.values[j], "case %d, way %d: %Lg is not %Lg", i,
                            way, y.values[j], expected.values[j]);
        }
        arrays_clear();
        rill_scope_clear(s);
    }
}

/* The two have the same operands, and differ only in which factor has the zero point. */
static rill_status one_zero_point(rill_scope *own, rill_tensor *const in[], rill_tensor *out[],
                                  void *context UNUSED)
{
    out[0] = rill_integer_matmul(own, in[0], in[2], in[1], NULL);
    out[1] = rill_integer_matmul(own, in[0], NULL, in[1], in[2]);
    return RILL_OK;
}

TEST(a_program_tells_the_zero_points_apart)
{
    start(RILL_OPTIONS(.device = "images:0"));
    rill_tensor *in[3], *out[2];
    for (int i = 0; i < 3; i++)
        in[i] = TENSOR(RILL_INT8, int8_t, RILL_SHAPE(1, 1), (int8_t)(7 >> i));
    rill_program *program = rill_program_new(rt, one_zero_point, 3, 2, NULL);
    OK(rill_program_run(s, program, in, out));
    rill_program_free(program);
    EXPECT_VALUES(out[0], 18);
    EXPECT_VALUES(out[1], 14);
}

/* The plugin declines float64. Scalars become operands of the dtypes that the kernel needs. */
TEST(scalars_suit_a_kernel_and_what_it_declines_is_decomposed)
{
    start(RILL_OPTIONS(.device = "images:0"));
    rill_tensor *q = TENSOR(RILL_UINT8, uint8_t, RILL_SHAPE(1, 1, 2), 3, 200);
    rill_tensor *half = rill_reshape(s, rill_scalar(s, 0.5), RILL_SHAPE(1, 1));
    EXPECT_VALUES(rill_integer_conv(s, q, rill_scalar(s, 2), q, rill_scalar(s, 0), NULL), 39603);
    for (int wide = 0; wide < 2; wide++) {
        rill_tensor *x = rill_astype(s, VECTOR(2, 4), wide ? RILL_FLOAT64 : RILL_FLOAT32);
        EXPECT_VALUES(rill_block_matmul(s, x, q, half, NULL, 8), 19);
    }
    rill_tensor *twos = rill_broadcast_to(s, rill_scalar(s, 2), RILL_SHAPE(2));
    EXPECT_VALUES(rill_block_matmul(s, twos, q, half, NULL, 8), -53);
}
