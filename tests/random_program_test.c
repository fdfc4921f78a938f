/* Seeded random graphs of ops give the same bits however they are run. */
#include "graph/compile.h"
#include "tests/array.h"

#define F(op, ...) rill_##op(g->s, __VA_ARGS__)
#define PICK(list) ((list)[below(g, COUNT_OF(list))])

enum { N_INPUTS = 5, N_CONSTANTS = 3, N_OUTPUTS = 4, MOST_VALUES = 1024, MOST_ELEMENTS = 1 << 16 };

/* Each choice depends only on the seed, and on dtypes and shapes. */
struct generator {
    rill_scope *s;
    uint64_t state;
    bool evaluates, is_large, is_short, only_floats;
    rill_tensor *values[MOST_VALUES], *watched[N_INPUTS];
    rill_tensor *scalar; /* the last input */
    size_t n_values, n_watched;
};

static size_t below(struct generator *g, size_t limit)
{
    return random_below(&g->state, limit);
}

static int64_t up_to(struct generator *g, int64_t most)
{
    return (int64_t)below(g, (size_t)most + 1);
}

static int64_t count_of(rill_shape shape)
{
    int64_t count = 1;
    for (size_t i = 0; i < shape.rank; i++)
        count *= shape.dims[i];
    return count;
}

static rill_dtype any_dtype(struct generator *g)
{
    static const rill_dtype rare[] = {RILL_COMPLEX64, RILL_FLOAT8_E4M3FN, RILL_INT4, RILL_QINT8};
    size_t choice = below(g, 16);
    if (g->only_floats || choice < 6)
        return choice == 0 ? RILL_FLOAT64 : RILL_FLOAT32;
    return choice == 15 ? PICK(rare) : types[below(g, N_TYPES)].dtype;
}

/* Every op's result passes through here, so that it can be evaluated by itself. */
static rill_tensor *step(struct generator *g, rill_tensor *t)
{
    if (g->evaluates && rill_dtype_of(t))
        OK(rill_eval(t));
    return t;
}

#define DO(op, ...) step(g, F(op, __VA_ARGS__))

static rill_tensor *any_value(struct generator *g)
{
    size_t among = below(g, 3) ? MIN(g->n_values, 3) : g->n_values;
    return g->values[g->n_values - 1 - below(g, among)];
}

static int64_t any_axis(struct generator *g, rill_tensor *x)
{
    return (int64_t)below(g, MAX(rill_shape_of(x).rank, 1));
}

static int64_t size_of(rill_tensor *x, int64_t axis)
{
    rill_shape shape = rill_shape_of(x);
    return (size_t)axis < shape.rank ? shape.dims[axis] : 1;
}

/* Some value, cut or repeated to this shape. */
static rill_tensor *value_of_shape(struct generator *g, rill_shape shape, rill_dtype dtype)
{
    rill_tensor *x = any_value(g);
    int64_t has = count_of(rill_shape_of(x)), needs = count_of(shape);
    if (rill_dtype_of(x) != dtype && dtype)
        x = DO(astype, x, dtype);
    if (has > needs) {
        int64_t start = up_to(g, has - needs);
        x = DO(narrow, DO(reshape, x, RILL_SHAPE(has)), 0, start, start + needs);
    }
    if (has >= needs)
        return DO(reshape, x, shape);
    rill_tensor *wider = DO(broadcast_to, x, shape);
    return rill_dtype_of(wider) ? wider : DO(full, dtype ? dtype : RILL_FLOAT32, shape, 3);
}

static rill_tensor *partner(struct generator *g, rill_tensor *x)
{
    static const double numbers[] = {0.1, 2, -1, 3, 0, 1};
    rill_shape shape = rill_shape_of(x);
    size_t choice = below(g, 8), dropped = choice == 2 ? below(g, shape.rank + 1) : 0;
    if (choice < 2)
        return choice ? F(scalar, PICK(numbers)) : x;
    return value_of_shape(g, (rill_shape){shape.rank - dropped, shape.dims + dropped},
                          choice < 6 ? rill_dtype_of(x) : 0);
}

/* In range, and known only at run time. */
static rill_tensor *indices_below(struct generator *g, rill_shape shape, int64_t limit)
{
    rill_tensor *any = value_of_shape(g, shape, RILL_INT64);
    return DO(remainder, any, F(full, RILL_INT64, RILL_SHAPE_SCALAR, (double)limit));
}

/* ---- The ops. One that is refused adds nothing to the graph. ---- */

static rill_tensor *map(struct generator *g, rill_tensor *x)
{
    static rill_tensor *(*const unary[])(rill_scope *, rill_tensor *) = {
        rill_negative, rill_abs,  rill_square,  rill_floor, rill_tanh,          rill_sin,
        rill_exp,      rill_relu, rill_sigmoid, rill_gelu,  rill_stop_gradient, rill_positive};
    static rill_tensor *(*const binary[])(rill_scope *, rill_tensor *, rill_tensor *) = {
        rill_add,      rill_add,     rill_subtract, rill_subtract, rill_multiply,
        rill_multiply, rill_maximum, rill_divide,   rill_less,     rill_bitwise_xor};
    size_t choice = below(g, 12);
    if (choice < 3)
        return step(g, PICK(unary)(g->s, x));
    if (choice == 3)
        return DO(astype, x, any_dtype(g));
    /* A program knows only the range of a scalar input, and may compute more widely what is made
     * from scalars alone. So this one meets a dtype at once. */
    if (choice == 5 && rill_isdtype(rill_dtype_of(x), RILL_KIND_FLOAT))
        return step(g, PICK(binary)(g->s, DO(astype, x, rill_dtype_of(x)), g->scalar));
    rill_tensor *y = partner(g, x);
    if (choice == 4)
        return DO(where, value_of_shape(g, rill_shape_of(x), RILL_BOOL), x, y);
    bool swaps = below(g, 2);
    return step(g, PICK(binary)(g->s, swaps ? y : x, swaps ? x : y));
}

static rill_tensor *bitcast(struct generator *g, rill_tensor *x)
{
    rill_dtype from = rill_dtype_of(x), to = types[1 + below(g, N_TYPES - 1)].dtype;
    if (!rill_isdtype(from, RILL_KIND_FLOAT | RILL_KIND_SIGNED | RILL_KIND_UNSIGNED))
        return x;
    if (rill_isdtype(from, RILL_KIND_FLOAT)) /* a NaN's bits may differ */
        x = DO(where, DO(isnan, x), F(zeros_like, x), x);
    int64_t bytes = count_of(rill_shape_of(x)) * (int64_t)rill_dtype_size(from);
    bool keeps_shape = rill_dtype_size(from) == rill_dtype_size(to);
    return DO(bitcast, x, to,
              keeps_shape ? rill_shape_of(x) : RILL_SHAPE(bytes / (int64_t)rill_dtype_size(to)));
}

static rill_tensor *view(struct generator *g, rill_tensor *x)
{
    int64_t axis = any_axis(g, x), size = size_of(x, axis), other = any_axis(g, x);
    int64_t start = up_to(g, size / 2), factor = 2 + up_to(g, 2);
    switch (below(g, 11)) {
    case 0: return DO(reshape, x, RILL_SHAPE(factor, -1));
    case 1: return DO(reshape, x, RILL_SHAPE(-1, factor, size));
    case 2:
    case 3: return DO(moveaxis, x, RILL_AXES(axis), RILL_AXES(other));
    case 4: return DO(matrix_transpose, x);
    case 5: return DO(slice, x, axis, start, size, factor / 2);
    case 6: return DO(flip, x, RILL_AXES(axis));
    case 7: return DO(select, x, axis, start);
    case 8:
        return DO(broadcast_to, DO(reshape, x, RILL_SHAPE(-1, 1, size)),
                  RILL_SHAPE(count_of(rill_shape_of(x)) / MAX(size, 1), factor, size));
    case 9: return DO(expand_dims, x, axis);
    default: return bitcast(g, x);
    }
}

static rill_tensor *reduction(struct generator *g, rill_tensor *x)
{
    static rill_tensor *(*const plain[])(rill_scope *, rill_tensor *, rill_axes, bool) = {
        rill_sum, rill_sum, rill_mean, rill_max, rill_any, rill_logsumexp};
    int64_t axis = any_axis(g, x);
    bool keeps = below(g, 2);
    switch (below(g, 12)) {
    case 0: return DO(var, x, RILL_AXES(axis), 0, keeps);
    case 1: return DO(argmax, x, axis, keeps);
    case 2: return DO(softmax, x, keeps ? axis : -1);
    case 3: return DO(layer_norm, x, keeps ? partner(g, x) : NULL, NULL, 1e-5);
    case 4: return DO(cumulative_sum, x, axis, keeps);
    case 5: return DO(vecdot, x, partner(g, x), -1);
    case 6: return DO(sum, x, RILL_ALL_AXES, keeps);
    default: return step(g, PICK(plain)(g->s, x, RILL_AXES(axis), keeps));
    }
}

static rill_tensor *product(struct generator *g, rill_tensor *x)
{
    int64_t k = size_of(x, (int64_t)rill_shape_of(x).rank - 1), n = 1 + up_to(g, 5);
    size_t choice = below(g, 8);
    if (k > 256 || count_of(rill_shape_of(x)) > 512 * k)
        return x;
    if (choice == 0)
        return DO(attention, x, x, x, NULL, n > 3, 0);
    if (choice == 1)
        return DO(matmul, x, DO(matrix_transpose, x));
    rill_tensor *y = value_of_shape(g, RILL_SHAPE(k, choice < 5 ? k : n), rill_dtype_of(x));
    return DO(matmul, x, y);
}

static rill_tensor *join(struct generator *g, rill_tensor *x)
{
    int64_t axis = any_axis(g, x);
    rill_tensor *y = value_of_shape(g, rill_shape_of(x), below(g, 4) ? rill_dtype_of(x) : 0);
    switch (below(g, 5)) {
    case 0: return DO(stack, LIST(x, y, x), axis);
    case 1: return DO(roll, x, 1, axis);
    case 2: return DO(tile, x, RILL_SHAPE(2));
    default: return DO(concat, LIST(y, x), axis);
    }
}

static rill_tensor *indexing(struct generator *g, rill_tensor *x)
{
    int64_t axis = any_axis(g, x), size = size_of(x, axis), length = 1 + up_to(g, size / 2);
    rill_tensor *part = F(narrow, x, axis, 0, length);
    if (size == 0 || !rill_dtype_of(part))
        return x;
    size_t choice = below(g, 8);
    if (choice == 0) {
        rill_tensor *indices, *values = DO(top_k, x, length, axis, &indices);
        if (rill_dtype_of(values) && g->n_values < MOST_VALUES - 1)
            g->values[g->n_values++] = step(g, indices);
        return values;
    }
    if (choice == 1)
        return DO(sort, x, axis, length & 1);
    if (choice == 2)
        return DO(take, x, indices_below(g, RILL_SHAPE(length), size), axis);
    rill_tensor *values = value_of_shape(g, rill_shape_of(part), rill_dtype_of(x));
    if (choice == 3)
        return DO(scatter, x, indices_below(g, rill_shape_of(part), size), values, axis);
    if (choice == 4)
        return DO(scatter_add, x, indices_below(g, rill_shape_of(part), size), values, axis);
    if (choice == 5)
        return DO(update_at, x, axis, indices_below(g, RILL_SHAPE_SCALAR, size - length + 1),
                  values);
    return DO(slice_update, x, axis, size - length, size, 1, values);
}

/* More steps, or more inputs, than one map can have. */
static rill_tensor *overflow(struct generator *g, rill_tensor *x)
{
    bool is_wide = below(g, 2);
    rill_tensor *y = x;
    for (int64_t i = 0, n = is_wide ? 12 + up_to(g, 24) : 40 + up_to(g, 120); i < n; i++) {
        rill_tensor *next = is_wide ? DO(add, y, partner(g, x)) : map(g, y);
        y = rill_dtype_of(next) ? next : y;
    }
    return y;
}

static rill_tensor *gradient(struct generator *g, rill_tensor *x)
{
    rill_tensor *gradients[N_INPUTS];
    if (!g->n_watched || rill_grad(g->s, x, g->watched, g->n_watched, gradients))
        return x;
    for (size_t i = 1; i < g->n_watched; i++)
        g->values[g->n_values++] = step(g, gradients[i]);
    return step(g, *gradients);
}

static rill_tensor *creation(struct generator *g, rill_tensor *x)
{
    switch (below(g, 5)) {
    case 0: return DO(arange, any_dtype(g), 0, 24, 1);
    case 1: return DO(full, any_dtype(g), rill_shape_of(x), 2);
    case 2: return DO(tril, x, 0);
    case 3: return DO(annotate, x, "label");
    default: return DO(to_reduced_precision, x);
    }
}

/* ---- Graphs ---- */

struct sample {
    uint64_t seed;
    bool evaluates;
    rill_tensor *constants[N_CONSTANTS];
};

static struct generator generator_of(rill_scope *scope, uint64_t seed, uint64_t stream)
{
    return (struct generator){scope, seed * 16 + stream, .is_large = seed % 8 == 7,
                              .is_short = !on_cpu(), .only_floats = seed % 3 == 0};
}

static rill_status generate(rill_scope *scope, rill_tensor *const in[], rill_tensor *out[],
                            void *context)
{
    static rill_tensor *(*const ops[])(struct generator *, rill_tensor *) = {
        map,  map,       map,       map,     map,     map,  map,      view,     view,     view,
        view, reduction, reduction, product, product, join, indexing, indexing, gradient, creation};
    const struct sample *sample = context;
    struct generator generator = generator_of(scope, sample->seed, 0), *g = &generator;
    g->evaluates = sample->evaluates;
    for (size_t i = 0; i < N_CONSTANTS; i++)
        g->values[g->n_values++] = sample->constants[i];
    g->scalar = in[N_INPUTS - 1];
    for (size_t i = 0; i < N_INPUTS - 1; i++) {
        rill_tensor *watched = below(g, 2) ? F(watch, in[i]) : NULL;
        if (rill_dtype_of(watched))
            g->watched[g->n_watched++] = watched;
        g->values[g->n_values++] = rill_dtype_of(watched) ? watched : in[i];
    }
    for (int64_t n = g->is_short ? 8 : 2 + up_to(g, 40); n > 0; n--) {
        rill_tensor *x = any_value(g);
        rill_tensor *y = (g->is_short || g->is_large || below(g, 60) ? PICK(ops) : overflow)(g, x);
        rill_shape shape = rill_shape_of(y);
        if (rill_dtype_of(y) && shape.rank < MOST_AXES && count_of(shape) <= MOST_ELEMENTS)
            g->values[g->n_values++] = y;
    }
    for (size_t i = 0; i < N_OUTPUTS; i++)
        out[i] = i ? g->values[below(g, g->n_values)] : g->values[g->n_values - 1];
    return RILL_OK;
}

/* Row-major, and sometimes a part of a larger buffer. `round` changes only the values. */
static rill_tensor *leaf(struct generator *g, uint64_t round)
{
    static const int64_t small[] = {1, 2, 3, 4, 4, 4, 6, 6, 8}, large[] = {4, 48, 64, 64, 200};
    int64_t dims[3];
    rill_shape shape = {g->is_large ? 2 : below(g, 8) ? 1 + below(g, 3) : 0, dims};
    for (size_t i = 0; i < shape.rank; i++)
        dims[i] = g->is_large ? PICK(large) : below(g, 50) ? PICK(small) : 0;
    int64_t skipped = below(g, 4) ? 0 : 1 + up_to(g, 4), count = count_of(shape) + skipped;
    float *numbers = calloc((size_t)count + 1, sizeof *numbers);
    uint64_t state = random_next(&g->state) + round;
    for (int64_t i = 0; i < count; i++)
        numbers[i] = (float)random_below(&state, 2000) / 250 - 3;
    rill_scope *inner = rill_scope_inner(g->s);
    rill_tensor *x =
        rill_from(inner, RILL_FLOAT32, RILL_SHAPE(count), numbers, (size_t)count * sizeof *numbers);
    free(numbers);
    x = rill_astype(inner, x, any_dtype(g));
    return rill_scope_exit(inner,
                           rill_reshape(inner, rill_narrow(inner, x, 0, skipped, count), shape));
}

static void make_constants(struct sample *sample)
{
    struct generator generator = generator_of(s, sample->seed, 1);
    for (size_t i = 0; i < N_CONSTANTS; i++)
        sample->constants[i] = leaf(&generator, 0);
}

static void make_inputs(uint64_t seed, uint64_t round, rill_tensor *in[])
{
    struct generator generator = generator_of(s, seed, 2);
    for (size_t i = 0; i < N_INPUTS - 1; i++)
        in[i] = leaf(&generator, round);
    in[N_INPUTS - 1] = rill_scalar(s, 0.3 + (double)round);
}

/* ---- Comparing ---- */

/* Of its dtype, shape and bits. Every NaN counts as the same. */
static uint64_t fingerprint(rill_tensor *t, uint64_t seed, const char *way)
{
    rill_dtype dtype = rill_dtype_of(t);
    bool is_complex = rill_isdtype(dtype, RILL_KIND_COMPLEX);
    bool is_inexact = is_complex || rill_isdtype(dtype, RILL_KIND_FLOAT | RILL_KIND_FLOAT8);
    rill_shape shape = rill_shape_of(t);
    size_t n = (size_t)count_of(shape) << is_complex;
    uint64_t *words = calloc(n + 1, sizeof *words), hash = dtype;
    if (rill_isdtype(dtype, RILL_KIND_FLOAT)) /* an output is no longer weak */
        t = rill_astype(s, t, dtype);
    t = rill_astype(s, t,
                    is_complex             ? RILL_COMPLEX128
                    : is_inexact           ? RILL_FLOAT64
                    : dtype == RILL_UINT64 ? dtype
                                           : RILL_INT64);
    EXPECT_THAT(!rill_read(t, words, n * sizeof *words), "seed %lu, %s: %s", (unsigned long)seed,
                way, rill_last_error());
    for (size_t i = 0; i < shape.rank + n; i++) {
        uint64_t word = i < n ? words[i] : (uint64_t)shape.dims[i - n];
        hash ^= is_inexact && word << 1 > UINT64_C(0x7ff) << 53 ? 1 : word;
        hash = random_next(&hash);
    }
    free(words);
    return hash;
}

enum { N_ROUNDS = 2 };
struct expected {
    uint64_t outputs[N_ROUNDS][N_OUTPUTS];
};

static void expect_outputs(rill_tensor *const out[], const uint64_t expected[], uint64_t seed,
                           const char *way)
{
    for (size_t i = 0; i < N_OUTPUTS; i++)
        EXPECT_THAT(fingerprint(out[i], seed, way) == expected[i],
                    "seed %lu, %s: output %zu differs", (unsigned long)seed, way, i);
}

/* ---- The ways to run one ---- */

static void run_as_ops(uint64_t seed, bool evaluates, struct expected *expected)
{
    struct sample sample = {seed, evaluates};
    for (uint64_t round = 0; round < N_ROUNDS; round++) {
        rill_tensor *in[N_INPUTS], *out[N_OUTPUTS];
        make_constants(&sample);
        make_inputs(seed, round, in);
        /* With the rest of the graph gone, operands are dead and updates work in place. */
        rill_scope *inner = rill_scope_inner(s);
        OK(generate(inner, in, out, &sample));
        for (size_t i = 0; i < N_OUTPUTS; i++)
            rill_retain(out[i]);
        rill_scope_free(inner);
        for (size_t i = 0; evaluates && i < N_OUTPUTS; i++)
            expected->outputs[round][i] = fingerprint(out[i], seed, "op by op");
        expect_outputs(out, expected->outputs[round], seed, "held back");
        for (size_t i = 0; i < N_OUTPUTS; i++)
            rill_release(out[i]);
        rill_scope_clear(s);
    }
}

static rill_status run_another(rill_scope *scope, rill_tensor *const in[], rill_tensor *out[],
                               void *program)
{
    return rill_program_run(scope, program, in, out);
}

/* Both rounds are in flight at once. */
static void run_as_a_program(uint64_t seed, const char *skipped, bool is_nested,
                             const struct expected *expected)
{
    char way[128];
    snprintf(way, sizeof way, "%s without \"%s\"", is_nested ? "nested" : "a program", skipped);
    struct sample sample = {seed};
    make_constants(&sample);
    rill_program *inner = rill_program_new(rt, generate, N_INPUTS, N_OUTPUTS, &sample);
    rill_program *outer = rill_program_new(rt, run_another, N_INPUTS, N_OUTPUTS, inner);
    OK(rill_program_set_options(inner, RILL_PROGRAM_OPTIONS(.skipped_passes = skipped)));
    for (size_t i = 0; i < N_INPUTS; i++) {
        const rill_port *port = RILL_PORT(.flags = (seed / 8 + i) % 3 ? RILL_GIVEN_UP : 0);
        OK(rill_program_set_input(inner, i, port));
        OK(rill_program_set_input(outer, i, port));
    }
    rill_tensor *in[N_INPUTS], *out[N_ROUNDS][N_OUTPUTS];
    for (uint64_t round = 0; round < N_ROUNDS; round++) {
        make_inputs(seed, round, in);
        rill_program_run(s, is_nested ? outer : inner, in, out[round]);
    }
    for (uint64_t round = 0; round < N_ROUNDS; round++)
        expect_outputs(out[round], expected->outputs[round], seed, way);
    rill_program_free(inner);
    rill_program_free(outer);
    rill_scope_clear(s);
}

#define PASS_NAME(name) #name,
#define PASS_IN_A_LIST(name) #name ","
static const char *const skips[] = {"", OPTIONAL_PASSES(PASS_IN_A_LIST),
                                    OPTIONAL_PASSES(PASS_NAME)};

static void try_seeds(uint64_t first, size_t n)
{
    struct expected *expected = calloc(n, sizeof *expected);
    start(RILL_OPTIONS(.workers = 1));
    for (size_t i = 0; i < n; i++) {
        run_as_ops(first + i, true, &expected[i]);
        run_as_ops(first + i, false, &expected[i]);
        for (size_t j = 0; j < COUNT_OF(skips); j++)
            run_as_a_program(first + i, skips[j], false, &expected[i]);
    }
    for (int is_traced = 0; is_traced < 2; is_traced++) {
        stop();
        start(RILL_OPTIONS(.workers = 3, .trace = is_traced ? scratch("trace.json") : NULL));
        for (size_t i = 0; i < n; i++) {
            run_as_ops(first + i, false, &expected[i]);
            run_as_a_program(first + i, "", i % 2 == (size_t)is_traced, &expected[i]);
            run_as_a_program(first + i, skips[1 + i % (COUNT_OF(skips) - 1)], false, &expected[i]);
        }
    }
    free(expected);
}

TEST_EACH(random_graphs_have_the_same_bits_in_every_way, 8, ANYWHERE)
{
    size_t n = test_full ? 1000 : 24;
    try_seeds((uint64_t)variant * n, n);
}

TEST_EACH(random_graphs_have_the_same_bits_on_opencl, 2, NEEDS_OPENCL)
{
    start(RILL_OPTIONS(.device = test_device));
    for (uint64_t seed = (uint64_t)variant; seed < (test_full ? 40 : 2); seed += 2) {
        struct expected expected;
        run_as_ops(seed, true, &expected);
        run_as_ops(seed, false, &expected);
        run_as_a_program(seed, "", false, &expected);
        run_as_a_program(seed, "fuse", true, &expected);
    }
}
