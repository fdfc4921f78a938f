/* What `rill check` computes. A case's parts mostly differ only in their sizes, and so share a
 * program: short and ragged, past one work-group, and long enough for several passes. */
#include "tools/check.h"

#include <math.h>

enum {
    FLOAT = RILL_KIND_FLOAT,
    INEXACT = FLOAT | RILL_KIND_COMPLEX,
    INTEGER = RILL_KIND_SIGNED | RILL_KIND_UNSIGNED,
    NUMBER = INEXACT | INTEGER,
    ANY = NUMBER | RILL_KIND_BOOL,
    ORDERED = ANY & ~RILL_KIND_COMPLEX
};

/* [outer, extent, inner], large and small. The first ROWS have no inner axis. */
enum { ROWS = 3, BLOCKS = 6 };
static const int64_t blocks[BLOCKS][2][3] = {
    {{37, 5, 1}, {37, 5, 1}}, {{5, 1031, 1}, {2, 301, 1}},   {{2, 70001, 1}, {1, 1101, 1}},
    {{3, 37, 5}, {3, 7, 5}},  {{2, 301, 267}, {1, 131, 35}}, {{1, 20001, 3}, {1, 1101, 3}},
};

static rill_shape block(const struct trial *t, size_t part)
{
    return (rill_shape){3, blocks[part][t->small]};
}

/* ---- Moving ---- */

static rill_tensor *strided(struct trial *t)
{
    if (t->part > 1)
        return NULL;
    rill_scope *s = t->s;
    int64_t width = t->part ? t->small ? 301 : 17001 : 7;
    rill_tensor *x = values_mixed(t, RILL_SHAPE(3, 5, 2 * width));
    rill_tensor *a = rill_slice(s, rill_flip(s, x, RILL_AXES(0)), 2, 1, RILL_OPEN, 2);
    rill_tensor *b = rill_narrow(s, rill_select(s, x, 0, 1), 1, 1, width + 1);
    return rill_where(s, rill_not_equal(s, a, rill_narrow(s, b, 1, 0, 1)), a, b);
}

static rill_tensor *transposed(struct trial *t)
{
    rill_tensor *x = values_mixed(t, RILL_SHAPE(t->small ? 33 : 131, 2, t->small ? 17 : 70));
    return t->part
               ? NULL
               : rill_reshape(t->s, rill_permute_dims(t->s, x, RILL_AXES(2, 1, 0)), RILL_SHAPE(-1));
}

/* As many operands and axes as no device has arguments for. */
static rill_tensor *many_operands(struct trial *t)
{
    enum { RANK = 9 };
    if (t->part)
        return NULL;
    rill_tensor *x = values_between(t, RILL_SHAPE(2, 2, 2, 2, 2, 2, 2, 2, 2), 0, 1), *total = x;
    for (int64_t i = 1; i < 16; i++) {
        rill_tensor *moved = rill_moveaxis(t->s, x, RILL_AXES(i % RANK), RILL_AXES(i / RANK));
        total = rill_subtract(t->s, rill_flip(t->s, moved, RILL_AXES(i % RANK)), total);
    }
    return total;
}

static rill_tensor *placed(struct trial *t)
{
    if (t->part > 1)
        return NULL;
    int64_t width = t->part ? 301 : 3;
    rill_tensor *pieces[] = {values_mixed(t, RILL_SHAPE(5, width)),
                             values_mixed(t, RILL_SHAPE(5, width + 2))};
    return rill_concat(t->s, pieces, 2, 1);
}

static rill_tensor *generated(struct trial *t)
{
    return t->part
               ? NULL
               : rill_add(t->s, rill_arange(t->s, t->dtype, 100, -1, -1),
                          rill_isdtype(t->dtype, FLOAT)
                              ? rill_random_uniform(t->s, &t->stream, t->dtype, RILL_SHAPE(7, 101))
                              : rill_random_integers(t->s, &t->stream, t->dtype, RILL_SHAPE(7, 101),
                                                     3, 20));
}

static rill_tensor *gathered(struct trial *t)
{
    if (t->part >= BLOCKS)
        return NULL;
    rill_shape shape = block(t, t->part);
    rill_tensor *x = rill_flip(t->s, values_mixed(t, shape), RILL_AXES(1));
    if (t->part % 2)
        return rill_take(t->s, x, values_indices(t, RILL_SHAPE(77), shape.dims[1]), 1);
    return rill_take_along_axis(t->s, x, values_indices(t, shape, shape.dims[1]), 1);
}

static rill_tensor *scattered(struct trial *t)
{
    if (t->part >= BLOCKS)
        return NULL;
    rill_shape shape = block(t, t->part);
    rill_tensor *x = values_between(t, RILL_SHAPE(shape.dims[0], 11, shape.dims[2]), -1, 1);
    rill_tensor *indices = values_indices(t, RILL_SHAPE(shape.dims[1]), 11);
    return rill_scatter_add(t->s, x, indices, values_between(t, shape, -1, 1), 1);
}

/* Most of the indices meet others. */
static rill_tensor *assigned(struct trial *t)
{
    if (t->part >= BLOCKS)
        return NULL;
    rill_shape shape = block(t, t->part);
    rill_tensor *x = values_mixed(t, RILL_SHAPE(shape.dims[0], 11, shape.dims[2]));
    rill_tensor *indices = values_indices(t, t->part % 2 ? RILL_SHAPE(shape.dims[1]) : shape, 11);
    return rill_scatter(t->s, x, indices, values_mixed(t, shape), 1);
}

static rill_status update(rill_scope *s, rill_tensor *const in[], rill_tensor *out[], void *trial)
{
    size_t part = ((const struct trial *)trial)->part;
    rill_tensor *change = part == 0   ? in[1]
                          : part == 1 ? rill_matrix_transpose(s, in[1])
                                      : rill_matmul(s, in[1], in[1]);
    *out = rill_add(s, in[0], change);
    return RILL_OK;
}

/* A program overwrites its input with a map, a transposing map, and a product's `after` map. */
static rill_tensor *updated(struct trial *t)
{
    if (t->part > 2)
        return NULL;
    int64_t side = t->small ? 33 : 301;
    rill_tensor *y = NULL, *in[2];
    for (size_t i = 0; i < COUNT_OF(in); i++)
        in[i] = rill_square(t->s, values_between(t, RILL_SHAPE(side, side), 0.5, 1));
    rill_program *program = rill_program_new(rill_device_runtime(t->device), update, 2, 1, t);
    if (!program || rill_program_set_input(program, 0, RILL_PORT(.flags = RILL_GIVEN_UP)))
        y = rill_error(t->s, RILL_ERR_MEMORY, "there is no memory for a program");
    else
        rill_program_run(t->s, program, in, &y);
    rill_program_free(program);
    return y;
}

/* ---- Folding ---- */

static rill_tensor *addends(struct trial *t)
{
    rill_shape shape = block(t, t->part);
    return t->part % ROWS ? values_between(t, shape, 0.25, 0.75) : values_mixed(t, shape);
}

static rill_tensor *factors(struct trial *t)
{
    return values_between(t, block(t, t->part), 0.99, 1.01);
}

static rill_tensor *mixed(struct trial *t)
{
    return values_mixed(t, block(t, t->part));
}

/* Large values that cancel would make a sum depend on its order. */
static rill_tensor *uncancelled(struct trial *t)
{
    rill_tensor *x = addends(t);
    if (!rill_isdtype(t->dtype, FLOAT))
        return rill_isdtype(t->dtype, INEXACT) ? factors(t) : x;
    return rill_where(t->s, rill_isfinite(t->s, x), rill_abs(t->s, x), x);
}

#define ALONG(name, parts, op, operand, ...)                                 \
    static rill_tensor *name(struct trial *t)                                \
    {                                                                        \
        return t->part < (parts) ? op(t->s, operand(t), __VA_ARGS__) : NULL; \
    }
ALONG(sums, BLOCKS, rill_sum, uncancelled, RILL_AXES(1), false)
ALONG(means, BLOCKS, rill_mean, uncancelled, RILL_AXES(1), false)
ALONG(deviations, BLOCKS, rill_std, uncancelled, RILL_AXES(1), 1, false)
ALONG(products, BLOCKS, rill_prod, factors, RILL_AXES(1), false)
ALONG(maxima, BLOCKS, rill_max, mixed, RILL_AXES(1), false)
ALONG(minima, BLOCKS, rill_min, mixed, RILL_AXES(1), false)
ALONG(first_maxima, BLOCKS, rill_argmax, mixed, 1, false)
ALONG(first_minima, BLOCKS, rill_argmin, mixed, 1, false)
ALONG(running_sums, BLOCKS, rill_cumulative_sum, uncancelled, 1, false)
ALONG(running_products, BLOCKS, rill_cumulative_prod, factors, 1, false)

static rill_tensor *sorted(struct trial *t)
{
    rill_shape shape = t->part < 2 * (size_t)ROWS ? block(t, t->part / 2) : RILL_SHAPE(1, 4099, 1);
    return t->part <= 2 * (size_t)ROWS ? rill_argsort(t->s, values_mixed(t, shape), 1, t->part % 2)
                                       : NULL;
}

/* A mask hides the start of each row, which for a long one is several chunks. */
static rill_tensor *softmaxes(struct trial *t)
{
    if (t->part >= ROWS)
        return NULL;
    rill_scope *s = t->s;
    int64_t rows = block(t, t->part).dims[0], extent = block(t, t->part).dims[1];
    rill_tensor *x = t->part ? values_between(t, RILL_SHAPE(rows, extent), 990, 1000)
                             : values_mixed(t, RILL_SHAPE(rows, extent));
    rill_tensor *hidden = rill_less(s, rill_arange(s, RILL_INT32, 0, (double)extent, 1),
                                    rill_scalar(s, (double)(t->part ? extent * 15 / 16 : 1)));
    return rill_softmax(s, rill_where(s, hidden, rill_scalar(s, -INFINITY), x), 1);
}

static rill_tensor *layer_norms(struct trial *t)
{
    if (t->part >= ROWS)
        return NULL;
    int64_t rows = block(t, t->part).dims[0], extent = block(t, t->part).dims[1];
    rill_tensor *x = values_between(t, RILL_SHAPE(rows, extent), 10, 20);
    rill_tensor *gain = values_between(t, RILL_SHAPE(extent), 0.5, 1);
    return rill_layer_norm(t->s, x, gain, values_between(t, RILL_SHAPE(extent), -1, 1), 0.01);
}

/* The squares of every other part overflow. */
static rill_tensor *rms_norms(struct trial *t)
{
    if (t->part >= ROWS)
        return NULL;
    rill_float_info info;
    rill_finfo(t->dtype, &info);
    double most = t->part % 2 ? 1 : info.max / 2;
    rill_shape shape = {2, block(t, t->part).dims};
    return rill_rms_norm(t->s, values_between(t, shape, most / 2, most), NULL, 0.01);
}

/* These have no kernels of their own on OpenCL. */
static rill_tensor *of_images(struct trial *t)
{
    rill_tensor *x = values_between(t, RILL_SHAPE(2, 4, 9, 11), 0.25, 0.75);
    if (t->part)
        return t->part > 1
                   ? NULL
                   : rill_resize(t->s, x, RILL_SHAPE(5, 17), RILL_RESIZE(.filter = RILL_LINEAR));
    rill_tensor *weights = values_between(t, RILL_SHAPE(4, 2, 3, 2), 0.25, 0.75);
    return rill_conv_transpose(
        t->s, x, weights, values_between(t, RILL_SHAPE(4), 0, 1),
        RILL_CONV(.stride = {2, 1}, .pad_before = {1, 2}, .dilation = {1, 2}, .groups = 2));
}

/* Each is a sum of three terms that fits, though that of the first two does not. */
static rill_tensor *overflowing(struct trial *t)
{
    rill_scope *s = t->s;
    rill_float_info info;
    rill_finfo(t->dtype, &info);
    int64_t side = t->part ? 37 : 2;
    rill_tensor *signs = rill_astype(s, rill_arange(s, RILL_INT32, 3, -2, -2), t->dtype);
    rill_tensor *a =
        rill_multiply(s, values_between(t, RILL_SHAPE(side, 3), 0.6 * info.max, 0.62 * info.max),
                      rill_sign(s, signs));
    rill_tensor *b = values_between(t, RILL_SHAPE(side, 3), 0.9, 1);
    switch (t->part) {
    case 0:
    case 1: return rill_matmul(s, a, rill_matrix_transpose(s, b));
    case 2: return rill_vecdot(s, a, b, 1);
    case 3: return rill_scatter_add(s, b, rill_zeros(s, RILL_INT64, RILL_SHAPE(3)), a, 1);
    default: return NULL;
    }
}

/* The lengths have each radix, an odd prime of each size, and more terms than local memory holds.
 * Real numbers go one way, and complex ones each of the other three. */
static rill_tensor *transforms(struct trial *t)
{
    static const struct {
        int64_t outer, n, small_n, inner;
    } parts[] = {{37, 840, 120, 1}, {3, 45, 21, 5},       {70, 2, 2, 1},      {3, 1342, 44, 1},
                 {5, 134, 134, 3},  {1, 100003, 1031, 1}, {2, 20160, 4200, 2}};
    bool is_real = rill_isdtype(t->dtype, RILL_KIND_FLOAT);
    size_t ways = is_real ? 1 : 3, part = t->part / ways, way = t->part % ways;
    if (part >= COUNT_OF(parts))
        return NULL;
    int64_t n = t->small ? parts[part].small_n : parts[part].n;
    int64_t outer = t->small ? (parts[part].outer + 7) / 8 : parts[part].outer;
    rill_tensor *x = values_between(t, RILL_SHAPE(outer, n, parts[part].inner), -1, 1);
    return (is_real    ? rill_rfft
            : way == 0 ? rill_fft
            : way == 1 ? rill_ifft
                       : rill_irfft)(t->s, x, n, 1, RILL_FFT_ORTHO);
}

/* OpenCL allows its functions up to 16 ulp, and the CPU has errors of its own. */
/* clang-format off */
const struct check_case check_cases[] = {
    {"exact ops",   check_exact,       ANY,     "b i8 i64 u32 f16 f32 c64"},
    {"comparisons", check_comparisons, ANY,     "u8 i64 f32 c128"},
    {"functions",   check_functions,   INEXACT, "f32 f64 c64", 32},
    {"casts",       check_casts,       ANY,     "i64 f32 f64 c128"},
    {"strides",     strided,           ANY,     "i16 c128"},
    {"transpose",   transposed,        ANY,     "u8 f32"},
    {"16 operands", many_operands,     NUMBER,  "i32"},
    {"random",      generated,         NUMBER & ORDERED, "f32"},
    {"place",       placed,            ANY,     "bf16 c128"},
    {"gather",      gathered,          ANY,     "f32 c128"},
    {"scatter",     scattered,         NUMBER,  "i8 f32", 32, 1},
    {"assign",      assigned,          ANY,     "u8 f32"},
    {"in place",    updated,           FLOAT,   "f32", 64},
    {"sum",         sums,              ANY,     "i32 f32", 64},
    {"mean",        means,             INEXACT, "f32", 64},
    {"deviation",   deviations,        FLOAT,   "f32", 64},
    {"prod",        products,          ANY,     "c64", 2048},
    {"max",         maxima,            ORDERED, "f32", 0.5},
    {"min",         minima,            ORDERED, "i8", 0.5},
    {"argmax",      first_maxima,      ORDERED, "f32"},
    {"argmin",      first_minima,      ORDERED, "i64"},
    {"scan sum",    running_sums,      ANY,     "f32", 256},
    {"scan prod",   running_products,  ANY,     "u64", 2048},
    {"sort",        sorted,            ORDERED, "i64 f32"},
    {"softmax",     softmaxes,         FLOAT,   "f32", 64},
    {"layer norm",  layer_norms,       FLOAT,   "f32", 64, 1},
    {"rms norm",    rms_norms,         FLOAT,   "f32", 64},
    {"fft",         transforms,        INEXACT, "f32 c64", 16, 1},
    {"attention",   check_attention,   FLOAT,   "f32", 64},
    {"matmul",      check_products,    NUMBER,  "i32 f16 f32", 128},
    {"large",       check_large_products,   INEXACT, "f32", 128},
    {"int matmul",  check_integer_products, INTEGER, "i8"},
    {"4-bit",       check_block_products,   FLOAT,   "f32", 64, 200},
    {"conv",        check_convolutions,     FLOAT,   "f32", 64},
    {"pool",        check_poolings,    FLOAT,   "f32", 64},
    {"images",      of_images,         FLOAT,   "f32", 64},
    {"overflow",    overflowing,       FLOAT,   "f32", 64},
    {"64-bit",      check_wide_indices,     FLOAT,   "f32", 64},
};
/* clang-format on */

const size_t n_check_cases = COUNT_OF(check_cases);
