#include "bench/tensors/cases.h"

#include "examples/bert.h"

#include <string.h>

#define F(op, ...) rill_##op(s, __VA_ARGS__)
#define N(number) F(scalar, number)

enum { ADDS = 10000, PARAMETERS = 4 };

static rill_program *program; /* of the present case, from its first call */

static void replace(rill_tensor **kept, rill_tensor *next)
{
    rill_retain(next);
    rill_release(*kept);
    *kept = next;
}

static rill_tensor *chained_adds(rill_scope *s, rill_tensor *in[])
{
    rill_tensor *x = in[0];
    for (int i = 0; i < ADDS; i++)
        x = F(add, x, in[1]);
    return x;
}

static rill_tensor *awaited_adds(rill_scope *s, rill_tensor *in[])
{
    for (int i = 1; i < ADDS; i++) {
        rill_eval(F(add, in[0], in[1]));
        rill_scope_clear(s);
    }
    return F(add, in[0], in[1]);
}

/* In float32, as PyTorch's is. */
static rill_tensor *histogram(rill_scope *s, rill_tensor *x, rill_tensor *weights, int64_t bins,
                              bool has_range)
{
    const double range[] = {-4, 4};
    return F(astype, F(histogram, x, weights, bins, has_range ? range : NULL, NULL), RILL_FLOAT32);
}

/* These three compute the vectors too, but give only what does not depend on a choice of signs. */
static rill_tensor *qr_diagonal(rill_scope *s, rill_tensor *x)
{
    rill_tensor *r, *q = F(qr, x, false, &r);
    return rill_eval(q) ? q : F(abs, F(diagonal, r, 0));
}

static rill_tensor *eigenvalues(rill_scope *s, rill_tensor *x)
{
    rill_tensor *vectors, *values = F(eigh, x, &vectors);
    return rill_eval(vectors) ? vectors : values;
}

static rill_tensor *singular_values(rill_scope *s, rill_tensor *x)
{
    rill_tensor *values, *vh, *u = F(svd, x, false, &values, &vh);
    return rill_eval(u) ? u : rill_eval(vh) ? vh : values;
}

static rill_runtime *runtime_of(const rill_scope *s)
{
    return rill_device_runtime(rill_scope_device(s));
}

/* The inputs are the images, their labels and the parameters. */
static rill_status step(rill_scope *s, rill_tensor *const in[], rill_tensor *next[], void *context)
{
    (void)context;
    rill_tensor *w[PARAMETERS], *gradients[PARAMETERS];
    for (size_t i = 0; i < PARAMETERS; i++)
        w[i] = F(watch, in[2 + i]);
    rill_tensor *hidden = F(relu, F(add, F(matmul, in[0], w[0]), w[1]));
    rill_tensor *losses = F(cross_entropy, F(add, F(matmul, hidden, w[2]), w[3]), in[1]);
    rill_grad(s, F(mean, losses, RILL_ALL_AXES, false), w, PARAMETERS, gradients);
    for (size_t i = 0; i < PARAMETERS; i++)
        next[i] = F(subtract, in[2 + i], F(multiply, gradients[i], N(0.01)));
    return RILL_OK;
}

static rill_tensor *end_step(rill_scope *s, rill_tensor *parameters[], rill_tensor *const next[])
{
    for (size_t i = 0; i < PARAMETERS; i++)
        replace(&parameters[i], next[i]);
    rill_scope_clear(s);
    for (size_t i = 1; i < PARAMETERS; i++)
        rill_eval(parameters[i]);
    return parameters[0];
}

static rill_tensor *train(rill_scope *s, rill_tensor *in[])
{
    rill_tensor *next[PARAMETERS];
    step(s, in, next, NULL);
    return end_step(s, in + 2, next);
}

static rill_tensor *train_program(rill_scope *s, rill_tensor *in[])
{
    if (!program &&
        (program = rill_program_new(runtime_of(s), step, 2 + PARAMETERS, PARAMETERS, NULL)))
        for (size_t i = 0; i < PARAMETERS; i++)
            rill_program_set_input(program, 2 + i, RILL_PORT(.flags = RILL_GIVEN_UP));
    rill_tensor *next[PARAMETERS] = {0};
    rill_program_run(s, program, in, next);
    return end_step(s, in + 2, next);
}

static rill_tensor *nearest(rill_scope *s, rill_tensor *in[])
{
    enum { BATCHES = 10 };
    int64_t rows = rill_dim(in[0], 0) / BATCHES;
    rill_tensor *halves = F(multiply, F(sum, F(square, in[1]), RILL_AXES(1), false), N(0.5));
    rill_tensor *images = F(matrix_transpose, in[1]), *found[BATCHES];
    for (int64_t i = 0; i < BATCHES; i++) {
        rill_scope *batch = rill_scope_inner(s);
        rill_tensor *products =
            rill_matmul(batch, rill_narrow(batch, in[0], 0, i * rows, (i + 1) * rows), images);
        found[i] = rill_scope_exit(
            batch, rill_argmax(batch, rill_subtract(batch, products, halves), 1, false));
    }
    return F(concat, found, BATCHES, 0);
}

static struct bert bert = {
    .width = 384, .heads = 12, .layers = 6, .epsilon = 1e-12, .activation = rill_gelu};

static rill_tensor *minilm(rill_scope *s, rill_tensor *in[])
{
    rill_tensor *rows;
    bert.weights = in + 2;
    bert_embed(s, in, &rows, &bert);
    return rows;
}

static rill_tensor *minilm_program(rill_scope *s, rill_tensor *in[])
{
    rill_tensor *rows = NULL;
    bert.weights = in + 2;
    program = program ? program : rill_program_new(runtime_of(s), bert_embed, 2, 1, &bert);
    rill_program_run(s, program, in, &rows);
    return rows;
}

/* clang-format off */
#define EXPRESSIONS(X) \
    X(fused,           F(add, F(multiply, F(tanh, F(add, F(multiply, a, b), c)), N(0.5)), a)) \
    X(transpose,       F(reshape, F(matrix_transpose, a), RILL_SHAPE(-1))) \
    X(negative,        F(negative, a)) \
    X(sqrt,            F(sqrt, a)) \
    X(exp,             F(exp, a)) \
    X(log,             F(log, a)) \
    X(tanh,            F(tanh, a)) \
    X(sin,             F(sin, a)) \
    X(floor,           F(floor, a)) \
    X(isnan,           F(isnan, a)) \
    X(astype,          F(astype, a, rill_dtype_of(a) == RILL_FLOAT32 ? RILL_FLOAT64 : RILL_FLOAT32)) \
    X(add,             F(add, a, b)) \
    X(multiply,        F(multiply, a, b)) \
    X(divide,          F(divide, a, b)) \
    X(maximum,         F(maximum, a, b)) \
    X(less,            F(less, a, b)) \
    X(pow,             F(pow, a, b)) \
    X(remainder,       F(remainder, a, b)) \
    X(bitwise_xor,     F(bitwise_xor, a, b)) \
    X(where,           F(where, F(less, a, b), a, b)) \
    X(sum,             F(sum, a, RILL_ALL_AXES, false)) \
    X(sum_rows,        F(sum, a, RILL_AXES(1), false)) \
    X(sum_columns,     F(sum, a, RILL_AXES(0), false)) \
    X(max,             F(max, a, RILL_ALL_AXES, false)) \
    X(max_rows,        F(max, a, RILL_AXES(1), false)) \
    X(max_columns,     F(max, a, RILL_AXES(0), false)) \
    X(argmax_rows,     F(argmax, a, 1, false)) \
    X(argmax_columns,  F(argmax, a, 0, false)) \
    X(var_rows,        F(var, a, RILL_AXES(1), 0, false)) \
    X(count_nonzero,   F(count_nonzero, a, RILL_ALL_AXES, false)) \
    X(scan_rows,       F(cumulative_sum, a, 1, false)) \
    X(scan_columns,    F(cumulative_sum, a, 0, false)) \
    X(sort,            F(sort, a, 1, false)) \
    X(argsort,         F(argsort, a, 1, false)) \
    X(top_k,           F(top_k, a, rill_dim(a, 1) < 10 ? 1 : 10, 1, NULL)) \
    X(searchsorted,    F(searchsorted, a, b, false, NULL)) \
    X(bincount,        F(bincount, a, NULL, 256)) \
    X(bincount_summed, F(bincount, a, b, 256)) \
    X(histogram,       histogram(s, a, NULL, 256, true)) \
    X(histogram_fine,  histogram(s, a, NULL, 1 << 16, true)) \
    X(histogram_auto,  histogram(s, a, NULL, 256, false)) \
    X(histogram_summed, histogram(s, a, b, 256, true)) \
    X(histogram_edges, F(histogram_between, a, NULL, b)) \
    X(unique,          F(unique_values, a)) \
    X(nonzero,         F(nonzero, a)) \
    X(take_rows,       F(take, a, b, 0)) \
    X(take_columns,    F(take, a, b, 1)) \
    X(take_along_axis, F(take_along_axis, a, b, 1)) \
    X(scatter_add,     F(scatter_add, a, b, c, 0)) \
    X(concat_rows,     F(concat, in, 2, 0)) \
    X(concat_columns,  F(concat, in, 2, 1)) \
    X(tile,            F(tile, a, RILL_SHAPE(1, 2))) \
    X(roll,            F(roll, a, 1, 1)) \
    X(pad,             F(pad, a, RILL_SHAPE(1, 1), RILL_SHAPE(1, 1), RILL_PAD_CONSTANT, 0)) \
    X(tril,            F(tril, a, 0)) \
    X(full,            F(full_like, a, 3)) \
    X(arange,          F(arange, rill_dtype_of(a), 0, rill_dim(a, 0) * rill_dim(a, 1), 1)) \
    X(random_uniform,  F(random_uniform, &(rill_random){1}, rill_dtype_of(a), rill_shape_of(a))) \
    X(random_normal,   F(random_normal, &(rill_random){1}, rill_dtype_of(a), rill_shape_of(a))) \
    X(matmul,          F(matmul, a, b)) \
    X(vecdot,          F(vecdot, a, b, -1)) \
    X(softmax,         F(softmax, a, -1)) \
    X(layer_norm,      F(layer_norm, a, b, c, 1e-5)) \
    X(conv2d,          F(conv2d, a, b, NULL, RILL_WINDOW(.padding = {1, 1}))) \
    X(max_pool2d,      F(max_pool2d, a, 2, 2, NULL)) \
    X(cholesky,        F(cholesky, a, false)) \
    X(solve,           F(solve, a, b)) \
    X(qr,              qr_diagonal(s, a)) \
    X(eigh,            eigenvalues(s, a)) \
    X(svd,             singular_values(s, a)) \
    X(fft,             F(fft, a, 0, -1, RILL_FFT_BACKWARD)) \
    X(rfft,            F(rfft, a, 0, -1, RILL_FFT_BACKWARD)) \
    X(irfft,           F(irfft, a, 0, -1, RILL_FFT_BACKWARD)) \
    X(fft2,            F(fftn, a, RILL_SHAPE_SCALAR, RILL_ALL_AXES, RILL_FFT_BACKWARD))

#define DEFINE(name, expression) \
    static rill_tensor *case_##name(rill_scope *s, rill_tensor *in[]) \
    { \
        rill_tensor *a = in[0], *b = in[1], *c = in[2]; \
        (void)a, (void)b, (void)c; \
        return expression; \
    }
#define ENTRY(name, expression) {#name, case_##name},

EXPRESSIONS(DEFINE)

static const struct {
    const char *name;
    case_fn *run;
} cases[] = {
    {"chained_adds", chained_adds}, {"awaited_adds", awaited_adds}, {"train", train},
    {"nearest", nearest}, {"minilm", minilm}, {"train_program", train_program},
    {"minilm_program", minilm_program}, EXPRESSIONS(ENTRY)
};
/* clang-format on */

case_fn *case_named(const char *name)
{
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (!strcmp(name, cases[i].name))
            return cases[i].run;
    return NULL;
}

void case_end(void)
{
    rill_program_free(program);
    program = NULL;
}
