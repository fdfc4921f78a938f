/* No op or gradient needs much more memory than its operands and results, whatever their shapes. */
#include "tests/every_op.h"
#include "tests/peaks.h"
#include "tests/table.h"

#define F(op, ...) rill_##op(s, __VA_ARGS__)
#define X(...) peak_floats(RILL_FLOAT32, RILL_SHAPE(__VA_ARGS__))
#define HALVES(...) peak_floats(RILL_FLOAT16, RILL_SHAPE(__VA_ARGS__))
#define SPECTRA(...) peak_floats(RILL_COMPLEX64, RILL_SHAPE(__VA_ARGS__))
#define BELOW(limit, ...) peak_integers(RILL_INT64, limit, RILL_SHAPE(__VA_ARGS__))
#define BYTES(limit, ...) peak_integers(RILL_INT8, limit, RILL_SHAPE(__VA_ARGS__))
#define BOOLS(...) peak_integers(RILL_BOOL, 2, RILL_SHAPE(__VA_ARGS__))
#define LAYOUT RILL_FLOAT32, RILL_SHAPE(R, R)
#define STREAM     \
    &(rill_random) \
    {              \
        7          \
    }
#define KEY peak_integers(RILL_UINT64, 9, RILL_SHAPE(1))
#define LAST RILL_AXES(-1)

/* A side, and a square's elements. */
enum { R = 256, N = R * R };

/* [16, 64, 64], with gaps, and stored in another order. */
static rill_tensor *strided(void)
{
    return F(permute_dims, F(slice, X(64, 16, 80), 2, 8, 72, 1), RILL_AXES(1, 2, 0));
}

/* [16, 64, 64] again, with a diagonal that outweighs the rest. */
static rill_tensor *definite(void)
{
    return F(add, strided(), F(multiply, F(eye, RILL_FLOAT32, 64, 64, 0), F(scalar, 64)));
}

static rill_tensor *out[4];

/* `y`, with the first `n` of `out` as further results. */
static rill_tensor *with_out(size_t n, rill_tensor *y)
{
    for (size_t i = 0; i < n; i++)
        peak_result(out[i]);
    return y;
}

static rill_tensor *of_kind(unsigned accepts, rill_shape shape)
{
    return accepts & KIND_FLOAT     ? peak_floats(RILL_FLOAT32, shape)
           : accepts & KIND_INTEGER ? peak_integers(RILL_INT32, 8, shape)
           : accepts & KIND_BOOL    ? peak_integers(RILL_BOOL, 2, shape)
                                    : peak_floats(RILL_COMPLEX64, shape);
}

static struct use_of_memory {
    const char *op, *text;
    peak_fn *call;
} cases[512];
static size_t n_cases;

/* clang-format off */
#define CASE(op, ...) NUMBERED(__COUNTER__, op, #op "(" #__VA_ARGS__ ")", F(op, __VA_ARGS__))
#define CASE_AS(op, ...) NUMBERED(__COUNTER__, op, #__VA_ARGS__, (__VA_ARGS__))
#define NUMBERED(number, ...) DEFINE_CASE(number, __VA_ARGS__)
#define DEFINE_CASE(number, op, text, expression) \
    static rill_tensor *case_##number(void) { return expression; } \
    __attribute__((constructor)) static void enrol_case_##number(void) \
    { \
        cases[n_cases++] = (struct use_of_memory){#op, text, case_##number}; \
    }

#define OPERANDS_1(kinds) F(matrix_transpose, of_kind(kinds, RILL_SHAPE(R, R)))
#define OPERANDS_2(kinds) of_kind(kinds, RILL_SHAPE(16, 1, 16, 1)), of_kind(kinds, RILL_SHAPE(16, 1, 16))
#define OPERANDS_3(kinds) BOOLS(16), OPERANDS_2(kinds)
#define ELEMENTWISE(name, n, accepts, ...) CASE(name, OPERANDS_##n(KIND_##accepts))
ELEMENTWISE_OPS(ELEMENTWISE)

#define OVER_AXES RILL_AXES(0, 2)
#define OVER_AXIS 1
#define ONLY_AXES RILL_AXES(0)
#define ONLY_AXIS 0
#define REDUCTION(name, over, ...) \
    CASE(name, strided(), OVER_##over, false) \
    CASE(name, X(N), ONLY_##over, false) \
    CASE(name, HALVES(2, N), ONLY_##over, false)
REDUCTION_OPS(REDUCTION)

CASE(clip, X(R, 1), X(R), X(1))
CASE(astype, strided(), RILL_FLOAT16)
CASE(full, LAYOUT, 2)
CASE(zeros, LAYOUT)
CASE(ones, LAYOUT)
CASE(empty, LAYOUT)
CASE(full_like, strided(), 2)
CASE(zeros_like, strided())
CASE(ones_like, strided())
CASE(empty_like, strided())
CASE(arange, RILL_FLOAT16, 0, 1, 1.0 / N)
CASE(linspace, RILL_FLOAT16, 0, 1, N, true)
CASE(eye, RILL_BOOL, R, R, 1)
CASE(eye, RILL_BOOL, N, 2, 0)
CASE(random_bits, STREAM, RILL_SHAPE(N))
CASE(random_uniform, STREAM, RILL_FLOAT16, RILL_SHAPE(N))
CASE(random_normal, STREAM, RILL_FLOAT16, RILL_SHAPE(N))
CASE(random_integers, STREAM, RILL_INT8, RILL_SHAPE(N), -3, 4)
CASE(random_permutation, STREAM, N)
CASE(key_split, KEY, N)
CASE(key_bits, KEY, RILL_SHAPE(N))
CASE(key_uniform, KEY, RILL_FLOAT16, RILL_SHAPE(N))
CASE(key_normal, KEY, RILL_FLOAT16, RILL_SHAPE(N))
CASE(key_integers, KEY, RILL_INT8, RILL_SHAPE(N), -3, 4)
CASE(dropout, HALVES(R, R), KEY, 0.5)

CASE(reshape, strided(), RILL_SHAPE(-1))
CASE(broadcast_to, X(16, 1, 16, 1), RILL_SHAPE(16, 16, 16, 16))
CASE_AS(broadcast_arrays, F(broadcast_arrays, LIST(X(R, 1), X(R)), out), with_out(1, out[1]))
CASE_AS(meshgrid, F(meshgrid, LIST(X(R), X(R)), true, out), with_out(1, out[1]))
CASE(permute_dims, strided(), RILL_AXES(2, 0, 1))
CASE(matrix_transpose, strided())
CASE(moveaxis, strided(), RILL_AXES(2), RILL_AXES(0))
CASE(expand_dims, strided(), 1)
CASE(squeeze, X(R, 1, R), RILL_ALL_AXES)
CASE(flip, X(16, 16, 16, 4, 4), RILL_ALL_AXES)
CASE(slice, strided(), 1, RILL_OPEN, RILL_OPEN, -3)
CASE(narrow, strided(), 1, 1, 3)
CASE(select, strided(), 2, 1)
CASE_AS(unstack, F(unstack, X(N, 4), 1, out, 4), with_out(3, F(add, out[0], out[3])))
CASE(diagonal, strided(), 1)
CASE(bitcast, strided(), RILL_UINT8, RILL_SHAPE(4 * N))

CASE(concat, LIST(X(N, 1), X(N, 2), HALVES(N, 1)), 1)
CASE(stack, LIST(strided(), strided()), -1)
CASE(roll, strided(), 5, 1)
CASE(tile, X(2, 2, 2, 2), RILL_SHAPE(16, 16, 8, 2))
CASE(tile, strided(), RILL_SHAPE(2, 1, 2))
CASE(repeat, X(R, 1), F(scalar, R), 1)
CASE(repeat, X(R), BELOW(2 * R, R), 0)
CASE(repeat, BYTES(9, R), BELOW(2 * R, R), 0)
CASE(pad, strided(), RILL_SHAPE(1, 2, 3), RILL_SHAPE(3, 2, 1), RILL_PAD_CONSTANT, 0)
CASE(pad, X(14, 14, 14, 14), RILL_SHAPE(1, 1, 1, 1), RILL_SHAPE(1, 1, 1, 1), RILL_PAD_REFLECT, 0)
CASE(pad, X(N), RILL_SHAPE(1), RILL_SHAPE(1), RILL_PAD_EDGE, 0)
CASE(pad, BYTES(9, N), RILL_SHAPE(1), RILL_SHAPE(1), RILL_PAD_WRAP, 0)
CASE(tril, X(R, R), 0)
CASE(tril, BOOLS(2, R, R), 0)
CASE(triu, BOOLS(N, 1), 0)
CASE(triu, strided(), 1)

CASE(take, X(4, 4), BELOW(4, N), 0)
CASE(take, X(R, R), BELOW(R, R), 1)
CASE(take, strided(), BELOW(64, 2), 1)
CASE(take, BYTES(9, R), BYTES(99, N), 0)
CASE(take_along_axis, X(R, R), BELOW(R, 1, R), 1)
CASE(take_along_axis, X(1, N), BELOW(N, R, 1), 1)
CASE(take_along_axis, X(16, 1, 16, 16), BELOW(16, 1, 16, 16, 1), 2)
CASE(take_along_axis, BYTES(9, 16, 1, 16, 16), BELOW(16, 16, 16, 1, 1), 2)
CASE(scatter, X(R, R), BELOW(R, R / 2), X(R / 2, R), 0)
CASE(scatter, X(4, 4), BELOW(4, N), X(N, 4), 0)
CASE(scatter, X(4, R), BELOW(4, N / 4), X(R), 0)
CASE(scatter, X(4, 16, 16), BELOW(4, N / 4, 1, 16), X(16, 1), 0)
CASE(slice_update, X(R, R), 1, 3, -3, 2, X(R, 1))
CASE(narrow_at, X(R, R), 0, BELOW(4, 1), R / 2)
CASE(update_at, X(R, R), 1, BELOW(4, 1), X(R, R / 2))
CASE(scatter_add, X(4, 4), BELOW(4, N), X(N, 4), 0)
CASE(scatter_add, X(4, R), BELOW(4, N / 4), X(R), 0)
CASE(scatter_add, X(4, R), BELOW(4, N / 4), F(scalar, 1), 0)
CASE(scatter_add, X(4, R), BELOW(4, N / 4), X(N / 4, 1), 0)
CASE(scatter_add, X(4, 16, 16), BELOW(4, N / 4, 1, 16), X(16, 1), 0)
CASE(scatter_add, X(16, 16, 4), BELOW(4, 16, 1, N / 8), X(16, 1), 2)
CASE(one_hot, BELOW(R, R), R, RILL_BOOL)
CASE(one_hot, BYTES(2, N), 2, RILL_FLOAT32)

CASE(sort, strided(), 0, true)
CASE(sort, HALVES(N), 0, false)
CASE(argsort, strided(), 1, false)
CASE_AS(top_k, with_out(1, F(top_k, X(N), 2, 0, out)))
CASE_AS(top_k, with_out(1, F(top_k, strided(), 60, 1, out)))
CASE(searchsorted, X(R), strided(), true, BELOW(R, R))
CASE(searchsorted, X(N), X(2), false, NULL)
CASE(nonzero, BOOLS(16, 16, 16, 16))
CASE(nonzero, F(less, X(N), F(scalar, 0.501)))
CASE(unique_values, strided())
CASE(unique_values, BYTES(9, N))
CASE_AS(unique_counts, with_out(1, F(unique_counts, BYTES(9, N), out)))
CASE_AS(unique_inverse, with_out(1, F(unique_inverse, HALVES(N), out)))
CASE_AS(unique_all, with_out(3, F(unique_all, X(N), out, out + 1, out + 2)))

CASE(bincount, peak_integers(RILL_UINT8, 9, RILL_SHAPE(16, 64, 64)), strided(), 256)
CASE(histogram, strided(), X(64), 100, NULL, out)
CASE(histogram, HALVES(N), HALVES(N), 100, (double[]){0, 1}, out)
CASE(histogram_between, X(R, R), X(R, 1), F(linspace, RILL_FLOAT32, 0, 1, R, true))
CASE(count_nonzero, BOOLS(16, 64, 64), OVER_AXES, false)
CASE(array_equal, strided(), strided())
CASE(var, strided(), OVER_AXES, 1, false)
CASE(var, HALVES(2, N), ONLY_AXES, 0, false)
CASE(std, strided(), OVER_AXES, 1, true)
CASE(std, HALVES(2, N), ONLY_AXES, 0, false)
CASE(logsumexp, strided(), OVER_AXES, false)
CASE(logsumexp, HALVES(2, N), ONLY_AXES, false)
CASE(cumulative_sum, strided(), 0, true)
CASE(cumulative_prod, strided(), 1, true)
CASE(cumulative_prod, X(N), 0, false)
CASE(diff, strided(), 1, 2, strided(), NULL)
CASE(diff, X(N), 0, 100, NULL, NULL)

CASE(matmul, X(R, R), X(R, R, 1))
CASE(matmul, X(R, 1, R), X(1, R, R))
CASE(matmul, X(R, 1, R), X(R, R))
CASE(matmul, X(R), X(R, R, 2))
CASE(matmul, X(4, 1, 128, 128), X(R, 128, 1))
CASE(matmul, X(R, 1, 1, 128), X(4, 128, 128))
CASE(matmul, X(R, 1, 1, R), X(R, R, 1))
CASE(matmul, X(2, 2 * N), X(2 * N, 2))
CASE(matmul, BYTES(9, R, R), BYTES(9, R, R))
CASE(matmul, BYTES(9, 16, 1, 16, R), BYTES(9, 16, R, 16))
CASE(tensordot, X(R, R), X(R, R, 1), LAST, RILL_AXES(1))
CASE(tensordot, strided(), strided(), RILL_AXES(1, 0), RILL_AXES(2, 0))
CASE(vecdot, X(R, 1, R), X(R, R), -1)
CASE(vecdot, X(16, 1, 16, 1, R), X(16, 1, 16, R), -1)
CASE(vecdot, X(R, R, 1), X(R, 1, R), 0)
CASE(vecdot, BYTES(9, R, R, 1), BYTES(9, R, 1, R), 0)
CASE(einsum, "ij,bjk->bik", LIST(X(R, R), X(R, R, 1)))
CASE(einsum, "...ij,...jk", LIST(X(1, R, R), X(R, R, 1)))
CASE(einsum, "ii,i->i", LIST(X(R, R), X(R)))
CASE(einsum, "i,j,ij", LIST(X(R), X(R), X(R, R)))
CASE(einsum, "ij,jk,k", LIST(X(16 * R, 16), X(16, 16 * R), X(16 * R)))
CASE(einsum, "bi,oij,bj->bo", LIST(X(16 * R, 64), X(32, 64, 64), X(16 * R, 64)))
CASE(einsum, "ir,jr,kr->ijk", LIST(X(64, 8 * R), X(64, 8 * R), X(64, 8 * R)))
CASE(einsum, "ij,ik,il,jk,jl,kl", LIST(X(R, R), X(R, R), X(R, 128), X(R, R), X(R, 128), X(R, 128)))
CASE(outer, X(R), X(R))
CASE(cross, X(R, 1, 3), X(R, 3), -1)
CASE(cross, X(3, N), X(3, N), 0)

CASE(cholesky, definite(), true)
CASE_AS(qr, with_out(1, F(qr, X(N / 4, 4), false, out)))
CASE_AS(qr, with_out(1, F(qr, strided(), true, out)))
CASE_AS(qr, *out = F(qr, X(4, N / 4), false, out + 1), with_out(1, out[1]))
CASE_AS(eigh, *out = F(eigh, strided(), out + 1), with_out(1, out[1]))
CASE(eigvalsh, strided())
CASE_AS(eig, *out = F(eig, strided(), out + 1), with_out(1, out[1]))
CASE(eigvals, strided())
CASE_AS(svd, with_out(2, F(svd, strided(), true, out, out + 1)))
CASE_AS(svd, with_out(2, F(svd, X(N / 4, 4), false, out, out + 1)))
CASE(svdvals, X(4, N / 4))
CASE(solve, definite(), X(64))
CASE(solve, X(R, R), X(R, R, 1))
CASE(solve_triangular, definite(), X(16, 1, 64, 4), true)
CASE(inv, definite())
CASE(lstsq, X(N / 4, 4), X(N / 4), NULL, NULL)
CASE(lstsq, X(4, N / 4), X(4), NULL, NULL)
CASE(lstsq, X(R, R), X(R, R, 1), NULL, NULL)
CASE(pinv, X(N / 4, 4), NULL)
CASE(pinv, X(4, N / 4), NULL)
CASE(pinv, strided(), NULL)
CASE(matrix_rank, strided(), NULL)
CASE(det, strided())
CASE_AS(slogdet, *out = F(slogdet, definite(), out + 1), with_out(1, out[1]))
CASE(trace, strided(), 0)
CASE(vector_norm, strided(), OVER_AXES, false, 2)
CASE(vector_norm, HALVES(2, N), ONLY_AXES, false, 3)
CASE(matrix_norm, strided(), false, RILL_NORM_NUCLEAR)
CASE(matrix_norm, strided(), false, RILL_NORM_ONE)
CASE(matrix_power, strided(), 5)

CASE(fft, SPECTRA(N + 1), 0, 0, RILL_FFT_ORTHO)
CASE(fft, strided(), 0, 1, RILL_FFT_ORTHO)
CASE(ifft, SPECTRA(R, R), 300, 0, RILL_FFT_ORTHO)
CASE(rfft, strided(), 0, 0, RILL_FFT_ORTHO)
CASE(irfft, SPECTRA(R, R), 0, 1, RILL_FFT_ORTHO)
CASE(hfft, SPECTRA(R, R), 0, 0, RILL_FFT_ORTHO)
CASE(ihfft, X(N), 0, 0, RILL_FFT_ORTHO)
CASE(fftn, SPECTRA(16, 64, 64), RILL_SHAPE_SCALAR, RILL_ALL_AXES, RILL_FFT_ORTHO)
CASE(ifftn, SPECTRA(16, 16, 16, 16), RILL_SHAPE(16, 20), OVER_AXES, RILL_FFT_ORTHO)
CASE(rfftn, strided(), RILL_SHAPE_SCALAR, RILL_ALL_AXES, RILL_FFT_ORTHO)
CASE(irfftn, SPECTRA(16, 64, 64), RILL_SHAPE_SCALAR, RILL_ALL_AXES, RILL_FFT_ORTHO)
CASE(fftfreq, RILL_FLOAT16, N, 1)
CASE(rfftfreq, RILL_FLOAT32, N, 1)
CASE(fftshift, strided(), RILL_ALL_AXES)
CASE(ifftshift, X(16, 16, 16, 16), RILL_ALL_AXES)

CASE(softmax, strided(), 0)
CASE(softmax, HALVES(N, 2), 1)
CASE(log_softmax, strided(), 1)
CASE(log_softmax, HALVES(N, 2), 1)
CASE(layer_norm, strided(), X(16, 1, 64), X(64, 1), 1e-5)
CASE(layer_norm, HALVES(N, 2), HALVES(2), HALVES(2), 1e-5)
CASE(rms_norm, strided(), X(16, 1, 64), 1e-5)
CASE(rms_norm, HALVES(N, 2), HALVES(2), 1e-5)
CASE(cross_entropy, strided(), BELOW(64, 16, 64))
CASE(cross_entropy, HALVES(R, R), BELOW(R, R))
CASE(cross_entropy, X(N, 2), X(N, 2))
CASE(attention, X(R, 1, 32), X(8 * R, 32), X(8 * R, 32), NULL, false, 0)
CASE(attention, X(64, 1, 64, 4), X(64, 64, 4), X(64, 64, 1), BOOLS(64, 1, 1, 64), true, 0)
CASE(attention, X(16 * R, 2), X(16 * R, 2), X(16 * R, 2), BOOLS(16 * R, 1), false, 0)
CASE(cached_attention, X(2, 8 * R, 2), HALVES(8 * R, 2), HALVES(8 * R, 2), BELOW(8 * R, 2), BOOLS(8 * R), true, 0)
CASE(attention, X(R, 2), X(R, 2), X(R, R, 1), X(R), false, 0)

CASE(conv, strided(), X(64, 64, 9), X(64), RILL_CONV(.padding = {40}, .dilation = {10}))
CASE(conv, HALVES(1, 1, 40, 40, 40), HALVES(1, 1, 5, 5, 5), NULL, RILL_CONV(.padding = {2, 2, 2}))
CASE(conv, X(4 * R, 64, 1, 1), X(64, 1, 15, 15), NULL, RILL_CONV(.padding = {7, 7}, .groups = 64))
CASE(conv_transpose, X(4 * R, 64, 1, 1), X(64, 1, 16, 16), X(1), NULL)
CASE(conv_transpose, HALVES(1, 1, R, R), HALVES(1, 1, 20, 20), NULL, RILL_CONV(.stride = {2, 2}))
CASE(max_pool, HALVES(R, R), RILL_SHAPE(9, 9), RILL_POOL(.stride = {1, 1}, .padding = {4, 4}))
CASE(max_pool, BYTES(9, N, 2, 2, 2), RILL_SHAPE(9, 9, 9), RILL_POOL(.padding = {8, 8, 8}))
CASE(argmax_pool, X(N, 2, 2, 2), RILL_SHAPE(9, 9, 9), RILL_POOL(.padding = {8, 8, 8}))
CASE(avg_pool, strided(), RILL_SHAPE(9, 9, 9), RILL_POOL(.stride = {1, 1, 1}, .padding = {4, 4, 4}))
CASE(resize, strided(), RILL_SHAPE(900, 1, 70), RILL_RESIZE(.filter = RILL_CUBIC, .antialias = 1))
CASE(resize, BYTES(9, N), RILL_SHAPE(16 * N), NULL)
CASE(conv2d, X(1, 1, R, R), X(1, 1, 11, 11), NULL, NULL)
CASE(max_pool2d, strided(), 20, 20, RILL_WINDOW(.stride = {1, 1}))
CASE(avg_pool2d, strided(), 20, 20, RILL_WINDOW(.stride = {1, 1}))

CASE(quantize, strided(), X(64), NULL, RILL_INT8, RILL_QUANTIZATION(.axis = 1))
CASE(quantize, X(R, R), X(R, 8), BYTES(9, R, 8), RILL_INT8, RILL_QUANTIZATION(.axis = 1, .block = 33))
CASE(dequantize, BYTES(9, R, R), X(8, R), BYTES(9, 8, R), RILL_QUANTIZATION(.block = 33))
CASE(quantize_dynamic, strided(), out, out + 1)
CASE(integer_matmul, BYTES(9, R, R), BYTES(9, R, 1), BYTES(9, R, R, 1), NULL)
CASE(integer_matmul, BYTES(9, R, 4 * R), NULL, BYTES(9, 4 * R, R), BYTES(9, R))
CASE(integer_conv, BYTES(9, 4, 64, R, 32), BYTES(9, 1), BYTES(9, 2, 64, 3, 3), BYTES(9, 2), RILL_CONV(.padding = {1, 1}))
CASE(block_matmul, X(1, 8 * R), peak_integers(RILL_UINT8, 256, RILL_SHAPE(8 * R, 16, 32)), F(stop_gradient, X(8 * R, 16)), NULL, 2)
/* clang-format on */

static bool has_tiles(const char *op)
{
    static const char *const tiled[] = {
        "attention",      "cached_attention", "block_matmul", "einsum", "integer_conv",
        "integer_matmul", "scatter",          "scatter_add",  "conv",   "conv_transpose",
        "conv2d",         "argmax_pool",      "resize"};
    for (size_t i = 0; i < COUNT_OF(tiled); i++)
        if (strcmp(op, tiled[i]) == 0)
            return true;
    return false;
}

static const struct use *use_named(const char *name)
{
    const struct use *use = uses;
    while (strcmp(use->name, name) != 0)
        use++;
    return use;
}

/* These read values or draw from a stream, which a program cannot. */
static bool suits_a_program(const struct use_of_memory *c)
{
    return strncmp(c->op, "random", 6) != 0 && strncmp(c->op, "unique", 6) != 0 &&
           strcmp(c->op, "nonzero") != 0 &&
           !(strcmp(c->op, "repeat") == 0 && strstr(c->text, "BELOW"));
}

TEST_IF(ops_and_gradients_need_little_more_than_their_operands_and_results, NOT_SANITIZED)
{
    for (const struct use_of_memory *c = cases; c < cases + n_cases; c++)
        for (int order = 0; order <= use_named(c->op)->has_gradient; order++)
            expect_modest_peak(
                &(struct peak_case){c->text, c->call, order, has_tiles(c->op), suits_a_program(c)});
}

TEST(every_op_has_its_peak_measured)
{
    for (const struct use *use = uses; use < uses + n_uses; use++) {
        const struct use_of_memory *c = cases;
        while (c < cases + n_cases && strcmp(c->op, use->name) != 0)
            c++;
        EXPECT_THAT(c < cases + n_cases, "%s has no CASE in %s", use->name, __FILE__);
    }
}
